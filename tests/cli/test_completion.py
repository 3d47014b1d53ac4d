"""Tab, in a real bash."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support.exporter import PANEWATCH
from tests.support.simulation import Simulation
from tests.support.terminal import Terminal
from tests.support.waiting import free_port, until
from tests.web.served import agent, serving

# What is typed before Tab, and the name that it must become.
NAMES = {
    "ord": "order-export",
    "sub": "sub $(touch ran) `touch ran`; touch ran",
    "quo": "quotes ' \" \\ !! * , ~ #",
    "my\\ sh": "my shop",
    "team:": "team:a=b",
    "日": "日本語",
}


@pytest.fixture
def served(home):
    with serving(home / "state") as serve:
        yield serve()


def offered(line, shell="bash", seconds=120, **env):
    """Unless `seconds` says otherwise, the time limit is one that a busy machine keeps to."""
    script = f"from panewatch.cli import completion, main; completion._LONGEST_SECONDS = {seconds}; main()"
    words = {"COMP_WORDS": f"panewatch {line}", "COMP_CWORD": str(len(line.split(" ")))}
    env = {**os.environ, "_PANEWATCH_COMPLETE": f"{shell}_complete", **words, **env}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_bash_completes_any_name_as_one_word_and_runs_none_of_it(served, home):
    served.publish(*map(agent, NAMES.values()), agent("my blog"))
    program = home / "bin/panewatch"
    program.parent.mkdir()
    # It completes as the real one does, but when it is run it only notes its last argument.
    real = f'[ "$1" = show ] || exec {shlex.join(PANEWATCH)} "$@"'
    program.write_text(f'#!/bin/sh\n{real}\nshift $(($# - 1)); printf "%s\\n" "$1" >>{home}/given\n')
    program.chmod(0o755)
    (home / "rc").write_text(f'cd {home}; PS1="ready> "; eval "$(panewatch completion bash)"\n')
    bash = ["env", f"PATH={program.parent}:{os.environ['PATH']}", f"HOME={home}", "bash", "--rcfile", str(home / "rc")]
    (given := home / "given").touch()
    with Terminal(home / "terminal.sock", bash) as terminal:
        terminal.until_shown("ready>")
        for count, typed in enumerate(NAMES, 1):
            terminal.press("panewatch sho", "Tab", f"--url 127.0.0.1:{served.port} {typed}", "Tab", "Enter")
            until(lambda count=count: given.read_text().count("\n") == count, lambda: terminal.screen)
    assert given.read_text().splitlines() == list(NAMES.values())
    assert not (home / "ran").exists()


def test_a_target_may_be_a_need_and_a_name_is_never_a_flag(served):
    served.publish(asking := agent("api", "waiting", "plan"), agent("--url=elsewhere"))
    assert offered("dismiss ", PANEWATCH_URL=served.url) == ["plain,api", f"plain,{asking.need.id}"]
    assert offered("wait api --until co", PANEWATCH_URL=served.url) == ["plain,complete"]
    assert offered("jump A", "zsh", PANEWATCH_URL=served.url) == ["plain", "api", "_"]


def test_a_bad_setting_or_a_hung_exporter_leaves_it_silent(served):
    served.publish(agent("api"))
    assert offered("show ", PANEWATCH_URL=served.url, PANEWATCH_CONFIG="/no/such.toml") == []
    with served.frozen():
        assert offered("show ", seconds=0.5, PANEWATCH_URL=served.url) == []


def test_with_no_exporter_it_looks_for_itself(tmux, home):
    with Simulation(tmux, home) as simulation:
        simulation.start("api").question()
        line = f"dismiss --url 127.0.0.1:{free_port()} "
        places = {"PANEWATCH_TMUX_SOCKET": tmux.socket, "PANEWATCH_CLAUDE_DIR": str(simulation.claude_dir)}
        assert offered(line, **places) == ["plain,api"]
