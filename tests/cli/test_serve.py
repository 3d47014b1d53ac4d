import json
import re
import socket
from pathlib import Path

import pytest

from panewatch import __version__, cli
from tests.support.exporter import Exporter, panewatch
from tests.support.simulation import Simulation

RECORDINGS = Path(__file__).parents[1] / "recordings/claude/2.1.358"


def assert_one_line(done, *words):
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert [word for word in words if word not in done.stderr] == []


def test_help_lists_every_command_once_under_a_heading_and_cuts_no_summary():
    sections = panewatch("--help").stdout.partition("\nOptions:")[2].split("\n\n")[1:]
    listed = {section.partition(":")[0]: re.findall(r"(?m)^  (\S+)", section) for section in sections}
    assert listed["Respond"] == ["answer", "jump", "dismiss"] and len(listed) > 4
    assert sorted(name for names in listed.values() for name in names) == sorted(cli.panewatch.list_commands(None))
    assert "..." not in "".join(sections)


@pytest.mark.parametrize("group", ["history", "registry", "service"])
def test_a_groups_help_cuts_no_summary(group):
    commands = panewatch(group, "--help").stdout.partition("\nCommands:")[2]
    assert commands and "..." not in commands


def test_version_and_help():
    assert panewatch("--version").stdout == f"panewatch {__version__}\n"
    assert all(f"  {command} " in panewatch("--help").stdout for command in ("serve", "explain", "audit"))


def test_a_mistyped_command_gets_the_closest_one():
    mistyped, unlike_any = panewatch("stauts"), panewatch("xyzzy")
    assert mistyped.returncode == unlike_any.returncode == 2
    assert "No such command 'stauts'. Did you mean 'status'?" in mistyped.stderr
    assert unlike_any.stderr.endswith("No such command 'xyzzy'.\n")


def test_with_no_tmux_server_it_keeps_serving_and_finds_one_that_starts_later(tmux, home):
    with Simulation(tmux, home) as simulation, simulation.exporter() as exporter:
        assert exporter.scrape().value("panewatch_tmux_up") == 0
        assert not Path(tmux.socket).exists()
        simulation.start("api")
        assert exporter.until_state("api", "idle").value("panewatch_tmux_up") == 1
    assert exporter.process.returncode == 0


def test_no_tmux_at_all(home):
    assert_one_line(panewatch("serve", "--listen", "127.0.0.1:0", env={"PATH": str(home)}), "tmux", "Install")


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert_one_line(panewatch("serve", "--listen", address), address, "in use", "--listen")


def test_a_bad_config_key(home):
    (home / "config.toml").write_text("stuck_afer = 5\n")
    assert_one_line(panewatch("serve", "--config", home / "config.toml"), "stuck_afer", "stuck_after")


def test_explain_prints_a_line_for_each_target_in_order_whatever_fails(home):
    done = panewatch("explain", "--json", RECORDINGS / "plan-02", home / "missing", RECORDINGS / "files-06")
    plan, missing, files = map(json.loads, done.stdout.splitlines())
    assert (plan["state"], plan["reason"], missing["state"]) == ("waiting", "plan", None)
    assert any("plan_dialog" in line for line in plan["evidence"])
    assert (files["counters"]["files_read_total"], files["counters"]["files_written_total"]) == (4, 1)
    assert_one_line(done, "missing", "no recording")


def test_a_users_rules_mend_detection(home):
    (home / "case").mkdir()
    (home / "case/screen.txt").write_text("@@ Pondering\n" + "─" * 20 + "\n❯ \n" + "─" * 20)
    assert ": idle" in panewatch("explain", home / "case").stdout
    (home / ".config/panewatch/rules").mkdir(parents=True)
    (home / ".config/panewatch/rules/claude.toml").write_text("[patterns]\nspinner = '^@@ '\n")
    assert ": thinking" in panewatch("explain", home / "case").stdout


@pytest.mark.parametrize("with_exporter", [False, True])
def test_a_live_agent_and_its_recording_are_explained_alike(tmux, home, with_exporter):
    with Simulation(tmux, home) as simulation:
        agent = simulation.start("api")
        agent.prompt("Fix the cart")
        agent.use("Read", "cart.py")
        agent.call("Bash", "make", ask=True)
        exporter = Exporter(home, tmux.socket, simulation.claude_dir)
        flags = ["--url", exporter.url, "--state-dir", exporter.state_dir]
        flags += ["--tmux-socket", tmux.socket, "--claude-dir", simulation.claude_dir]
        try:
            if with_exporter:
                exporter.start().until_state("api", "waiting", "permission")
            assert panewatch("record", "API", home / "saved", *flags).returncode == 0
            assert_one_line(panewatch("record", "api", home / "saved", *flags), "not empty")
            assert_one_line(panewatch("explain", "apo", *flags), "apo", "api")
            live, saved = map(
                json.loads, panewatch("explain", "--json", "api", home / "saved", *flags).stdout.splitlines()
            )
        finally:
            exporter.stop()
    assert (live["state"], live["reason"], live["counters"]["files_read_total"]) == ("waiting", "permission", 1)
    assert all(live[key] == saved[key] for key in ("state", "reason", "evidence", "counters"))


def test_record_finds_an_agent_where_the_exporter_does_and_says_when_it_has_exited(tmux, home):
    with Simulation(tmux, home) as simulation:
        agent = simulation.start("api")
        with simulation.exporter() as exporter:
            exporter.until_state("api", "idle")
            assert panewatch("record", "api", home / "saved", "--url", exporter.url).returncode == 0
            assert (home / "saved/session.json").exists()
            assert panewatch("status", "--url", exporter.url).stdout.endswith("\nNo agent needs you.\n")
            agent.crash()
            exporter.until_state("api", "exited", "crashed")
            assert_one_line(panewatch("record", "api", home / "later", "--url", exporter.url), "api has exited")
