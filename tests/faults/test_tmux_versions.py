"""Where versions of tmux differ: in how they print `$`, and in which servers they reach."""

import json
import os
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from panewatch.system.panes import Server
from tests.faults.checks import FAST, after_runs
from tests.supervisor.supervised import Supervised
from tests.support.exporter import panewatch
from tests.support.simulation import Simulation
from tests.support.terminal import attached
from tests.support.tmux import TMUX_PROGRAMS, Tmux
from tests.support.waiting import free_port, until

DOCKERFILE = Path(__file__).parents[2] / "deploy/Dockerfile"


def path_with(version):
    program = shutil.which(TMUX_PROGRAMS[version])
    assert program, "run `make tools`"
    return {"PATH": f"{os.path.dirname(program)}:{os.environ['PATH']}"}


def test_a_dollar_is_read_as_it_was_typed(each_tmux, home):
    tmux, text = each_tmux.tmux, r"$a \$b ${c} $_ $1 $"
    (folder := home / "app$id").mkdir()
    pane = tmux.session("pay$day", f"printf %s '{text}'; exec cat", folder)
    tmux("rename-window", "-t", pane, "${w}$1")
    tmux("set-option", "-p", "-t", pane, "@panewatch-spec", text)
    tmux("select-pane", "-t", pane, "-T", "a $title")
    server = Server(tmux.socket)
    server.wants_commands = True
    server.sweep({})
    capture = until(lambda: (found := server.capture({pane: 0})[pane]).text.strip() and found)
    seen = server.panes[pane]
    assert (seen.place.session, seen.place.window) == ("pay$day", "${w}$1")
    assert (seen.spec_option, seen.path) == (text, str(folder))
    assert (capture.text.strip(), capture.title) == (text, "a $title")


def test_an_agent_with_a_dollar_has_its_name_its_spec_and_its_pane(each_tmux, home):
    agent = each_tmux.start("api")
    (agent.cwd / "$route.md").write_text("- [x] a\n- [ ] b")
    each_tmux.tmux("rename-session", "-t", agent.pane.id, "pay$day")
    each_tmux.tmux("set-option", "-p", "-t", agent.pane.id, "@panewatch-spec", "$route.md")
    each_tmux.tmux("set-option", "-p", "-t", agent.pane.id, "@panewatch-name", "$api")
    with each_tmux.exporter(*FAST) as exporter:
        exporter.until(lambda each: each.value("panewatch_agent_progress_ratio", agent="$api", source="spec") == 0.5)
        # It gets as far as looking for a client to move, so it has found the pane.
        assert "No tmux client is attached" in panewatch("jump", "$api", "--url", exporter.url, input="").stderr


@pytest.mark.parametrize("version", TMUX_PROGRAMS)
def test_the_images_tmux_watches_each_server(version, home):
    ours = re.search(r"^ARG TMUX_VERSION=(.+)$", DOCKERFILE.read_text(), re.MULTILINE)[1]
    with closing(Tmux(home / "tmux.sock", TMUX_PROGRAMS[version])) as tmux, Simulation(tmux, home) as simulation:
        agent = simulation.start("api")
        agent.prompt()
        agent.question()
        with simulation.exporter(*FAST, env=path_with(ours)) as exporter:
            assert exporter.until_state("api", "waiting", "question").value("panewatch_tmux_up") == 1


def test_a_server_that_is_too_new_never_looks_like_none(home):
    (folder := home / f"tmux-{os.getuid()}").mkdir(0o700)
    cause = r"server runs, but tmux 3\.4 at \S+ cannot talk to one of 3\.6 or later\. Put tmux 3\.6"
    with closing(Tmux(folder / "default", TMUX_PROGRAMS["3.6a"])) as tmux, Simulation(tmux, home) as simulation:
        simulation.start("api").prompt()
        exporter = simulation.exporter(*FAST, env=path_with("3.6a"))
        with exporter:
            exporter.until_state("api", "thinking")
            jump = panewatch("jump", "api", "--url", exporter.url, env=path_with("3.4"), input="")
            assert re.search(cause, jump.stderr)
        exporter.env = path_with("3.4")
        with exporter:
            scrape = after_runs(exporter, runs=8)
            assert (scrape.value("panewatch_stale"), scrape.value("panewatch_tmux_server_up")) == (1, 0)
            assert scrape.states == {"api": ("thinking", None)}
            assert len(re.findall(cause, exporter.log.read_text())) == 1

            # These find the socket by themselves.
            env = path_with("3.4") | {"PANEWATCH_LISTEN": f"127.0.0.1:{free_port()}"}
            env |= {f"PANEWATCH_{name}_PORT": str(free_port()) for name in ("PROMETHEUS", "ALERTMANAGER", "GRAFANA")}
            doctor, status = panewatch("doctor", env=env), panewatch("status", env=env).stdout
            assert doctor.returncode == 1 and re.search(rf"fail .*default gave no listing.*\n.*{cause}", doctor.stdout)
            assert "No tmux server" not in doctor.stdout and "No pane" not in doctor.stdout
            assert "tmux does not answer" in status and "No agents" not in status
            assert "tmux does not answer" in panewatch("show", "api", env=env).stderr

            # As when a service has an older PATH than the person's shell.
            doctor = panewatch("doctor", "--url", exporter.url, env=env | path_with("3.6a")).stdout
            assert re.search(r"fail .*cannot read the tmux server.*\n.*before 3\.6.*tmux-new/bin/tmux first", doctor)

            tmux.close()
            exporter.until_state("api", "exited", "crashed")
            exporter.until(lambda each: each.value("panewatch_stale") == 0)


def test_jump_names_a_mismatch_and_leaves_the_person_attached(home):
    with closing(Tmux(home / "old.sock", TMUX_PROGRAMS["3.4"])) as old, Simulation(old, home) as simulation:
        simulation.start("api").prompt()
        with closing(Tmux(home / "new.sock", TMUX_PROGRAMS["3.6a"])) as new, simulation.exporter(*FAST) as exporter:
            exporter.until_state("api", "thinking")
            new.session("home")
            with attached(new, "home", home / "terminal.sock") as person:
                for ours, cause in (("3.6a", "is tmux 3.4, to which tmux 3.6a"), ("3.4", "cannot talk to one of 3.6")):
                    env = path_with(ours) | {"TMUX": f"{new.socket},1,0"}
                    assert cause in panewatch("jump", "api", "--url", exporter.url, env=env, input="").stderr
                assert new("list-clients", "-F", "#{client_tty}") == person.tty


def test_the_supervisor_finds_a_client_on_a_path_with_a_dollar(each_tmux, home):
    (folder := home / "my$bin").mkdir()
    (folder / "client").symlink_to(shutil.which("touch"))
    each_tmux.tmux.session("agents")
    each_tmux.tmux("set-environment", "-g", "PATH", str(folder))
    config = '[[supervision.agents]]\nname = "api"\ndir = "~"\ncommand = ["client", "--", "opened"]\n'
    with Supervised(home / "exporter", each_tmux.tmux.socket, each_tmux.claude_dir, config) as exporter:
        said = exporter.run("start", "api").stderr
        assert "not found on PATH" not in said
        until((home / "opened").exists, f"the window: {said}")


def test_the_supervisor_opens_a_window_in_a_session_with_a_dollar(each_tmux, home):
    session = each_tmux.tmux("display-message", "-p", "-t", each_tmux.tmux.session("pay$day"), "#{session_id}")
    command = json.dumps(["sh", "-c", "tmux display-message -p -t $TMUX_PANE '#{session_id}' >opened"])
    config = f'[[supervision.agents]]\nname = "api"\ndir = "~"\ncommand = {command}\nsession = "pay$day"\n'
    with Supervised(home / "exporter", each_tmux.tmux.socket, each_tmux.claude_dir, config) as exporter:
        said = exporter.run("start", "api").stderr
        opened = until(lambda: (home / "opened").exists() and (home / "opened").read_text(), f"the window: {said}")
    assert opened.strip() == session
