import contextlib
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.faults.checks import FAST, no_traceback, one_turn, still_follows, until_exact
from tests.support.exporter import PANEWATCH
from tests.support.waiting import until


@pytest.fixture
def enter():
    """The words that run a command in a mount namespace of the test's own."""
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", "echo ready; read -r end"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "ready\n"
        yield ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]


@contextlib.contextmanager
def hanging(enter, folder):
    command = [*enter, sys.executable, Path(__file__).with_name("hanging_mount.py"), folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mount:
        assert mount.stdout.readline() == "mounted\n"
        yield


def test_a_project_that_hangs_holds_up_nobody_and_is_named(simulation, enter):
    remote, local = simulation.start_many(["remote", "local"])
    (remote.cwd / "TASKS.md").write_text("- [x] one\n- [ ] two\n")
    with simulation.exporter(*FAST, "--spec-refresh", "0.5", command=[*enter, *PANEWATCH]) as exporter:
        exporter.until(lambda scrape: scrape.value("panewatch_agent_tasks", agent="remote") == 2)
        with hanging(enter, remote.cwd):
            exporter.until(lambda scrape: scrape.value("panewatch_agents_failed") == 1)
            for agent in (local, remote):
                still_follows(exporter, agent)
                until_exact(exporter, agent)
            failures = {each["name"]: each["readFailure"] for each in exporter.json("/api/agents")}
            assert failures == {"local": None, "remote": "its working directory does not answer"}
            assert "remote is only partly seen" in exporter.log.read_text()

            flags = [
                "--url",
                "127.0.0.1:1",
                "--tmux-socket",
                simulation.tmux.socket,
                "--claude-dir",
                simulation.claude_dir,
            ]
            alone = subprocess.run([*enter, *PANEWATCH, "status", "--json", *flags], capture_output=True, timeout=60)
            assert {each["name"]: each["readFailure"] for each in json.loads(alone.stdout)} == failures

            exporter.stop()
            assert exporter.process.returncode == 0
            still_follows(exporter.start(), local)
            exporter.until(lambda scrape: scrape.value("panewatch_agents_failed") == 1)
        exporter.until(lambda scrape: scrape.value("panewatch_agents_failed") == 0)
        exporter.until(lambda scrape: scrape.value("panewatch_agent_tasks", agent="remote") == 2)
    no_traceback(exporter)


def test_a_clients_folder_that_hangs_leaves_its_agents_their_screens(simulation, enter, home):
    agent = simulation.start("api")
    one_turn(agent)
    with hanging(enter, simulation.claude_dir), simulation.exporter(*FAST, command=[*enter, *PANEWATCH]) as exporter:
        exporter.until(lambda scrape: scrape.value("panewatch_agents_failed") == 1)
        still_follows(exporter, agent)
    assert exporter.process.returncode == 0
    no_traceback(exporter)


def test_a_config_file_that_hangs_is_reported_and_holds_up_nothing(simulation, enter, home):
    agent = simulation.start("api")
    (home / "etc").mkdir()
    (home / "etc/config.toml").touch()
    exporter = simulation.exporter(*FAST, "--config", home / "etc/config.toml", command=[*enter, *PANEWATCH])
    with exporter, hanging(enter, home / "etc"):
        exporter.until(lambda scrape: scrape.value("panewatch_config_last_reload_successful") == 0)
        assert "its file system does not answer" in exporter.log.read_text()
        still_follows(exporter, agent)
        exporter.stop()
        assert exporter.process.returncode == 0
    no_traceback(exporter)


def test_the_helper_is_started_again_if_it_is_killed(simulation):
    agent = simulation.start("api")
    with simulation.exporter(*FAST, "--spec-refresh", "0.5") as exporter:
        exporter.until_state("api", "idle")

        def helpers():
            """The monitor's, and the one that reads the config file."""
            return [each for each in psutil.Process(exporter.process.pid).children() if is_helper(each)]

        until(lambda: len(helpers()) == 2)
        for helper in helpers():
            helper.kill()
        (agent.cwd / "TASKS.md").write_text("- [x] one\n")
        exporter.until(lambda scrape: scrape.value("panewatch_agent_tasks") == 1)
        until(lambda: len(helpers()) == 2)
    no_traceback(exporter)


def is_helper(process):
    with contextlib.suppress(psutil.Error):
        return "file_worker" in " ".join(process.cmdline())
