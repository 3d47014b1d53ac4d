"""A paste arrives whole or not at all, and never touches the person's buffers, in each version of tmux."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest

from panewatch.supervisor import keys
from panewatch.supervisor.old_buffers import OldBuffers
from panewatch.supervisor.pane import SIGNATURE
from panewatch.system import tmux as system
from tests.supervisor.supervised import Supervised
from tests.support.simulation import Simulation
from tests.support.tmux import TMUX_PROGRAMS, Tmux
from tests.support.waiting import until

# Like the clients, it asks for bracketed pastes and for every key in the extended form.
RECORDER = r"""
import os, sys, tty
tty.setraw(0)
with open(sys.argv[1], "wb", buffering=0) as file:
    os.write(1, b"\x1b[?2004h\x1b[>4;2mready")
    while True:
        file.write(os.read(0, 65536))
"""
# It stands in for tmux on the exporter's PATH. Once armed, it kills the exporter at the chosen call after a look.
KILLER = """#!/bin/sh
case "$*" in *if-shell*|*source-file*) ;; *) exec {tmux} "$@" ;; esac
[ -e {armed} ] || exec {tmux} "$@"
script=$(case "$*" in *" -") cat ;; esac)
run() {{ printf '%s\\n' "$script" | {tmux} "$@"; }}
case "$* $script" in *if-shell*) rm {armed} ;; *) run "$@"; exit ;; esac
{death}
"""
DEATHS = {
    "before": "kill -9 $PPID",
    "midway": 'kill -9 $PPID; script=$(printf %s "$script" | head -c $((${#script} - 40))); run "$@"',
    "after": 'run "$@"; kill -9 $PPID',
}


@pytest.fixture(params=TMUX_PROGRAMS)
def tmux(request, home, monkeypatch):
    program = TMUX_PROGRAMS[request.param]
    if isinstance(program, Path):
        assert program.exists(), "run `make tools`"
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    server = Tmux(home / "tmux.sock", system.tmux_program())
    yield server
    server.close()


class Recorder:
    """A pane that keeps each byte, in a server whose person has a full set of buffers and copies new ones elsewhere."""

    def __init__(self, tmux, home):
        self.tmux, self._file = tmux, home / "arrived"
        (home / "recorder.py").write_text(RECORDER)
        tmux.session("other")
        tmux("set-option", "-s", "extended-keys", "on")
        self.pane = tmux.session("one", f"exec {sys.executable} {home}/recorder.py {self._file}")
        until(lambda: "ready" in tmux("capture-pane", "-p", "-t", self.pane))
        self.signature = tmux("display-message", "-p", "-t", self.pane, SIGNATURE)
        tmux("set-option", "-s", "buffer-limit", "2", ";", "set-buffer", "older", ";", "set-buffer", "mine")
        for hook in ("after-set-buffer", "after-load-buffer", "after-paste-buffer"):
            tmux("set-hook", "-g", hook, "set-option -g @clipboard changed")

    def paste(self, text, seen_at=None):
        seen_at = seen_at or time.time() + 60
        return keys.paste_if_unchanged(self.tmux.socket, self.pane, self.signature, seen_at, text)

    def arrived(self):
        self.tmux("copy-mode", "-q", "-t", self.pane, ";", "send-keys", "-t", self.pane, "END")
        return until(lambda: (data := self._file.read_bytes()).endswith(b"\x1b[4~") and data)[:-4].decode()

    def is_untouched(self):
        is_copied = self.tmux("show-options", "-gqv", "@clipboard")
        return buffers(self.tmux) == ["mine", "older"] and not is_copied


@pytest.fixture
def recorder(tmux, home):
    return Recorder(tmux, home)


def buffers(tmux):
    return tmux("list-buffers", "-F", "#{buffer_sample}").splitlines()


@pytest.mark.parametrize("text", ["Enter C-c -l ; } ' \" #{pane_id} $HOME ~ \\\n%if\n", "é漢👩‍👩‍👧\u0378\n" * 2000])
def test_text_arrives_as_one_bracketed_paste(recorder, text):
    assert recorder.paste(text)
    assert recorder.arrived() == f"\x1b[200~{text}\x1b[201~"
    assert recorder.is_untouched()


def test_a_paste_that_is_dropped_leaves_nothing(recorder, tmux, monkeypatch):
    assert not recorder.paste("late", time.time() - 2)
    monkeypatch.setattr(keys, "_DEADLINE_SECONDS", 1.6)
    os.kill(tmux.pid, signal.SIGSTOP)
    with pytest.raises(system.TmuxHung):
        recorder.paste("hung", time.time())
    os.kill(tmux.pid, signal.SIGCONT)
    monkeypatch.setattr(keys, "_DEADLINE_SECONDS", 60)
    tmux("copy-mode", "-t", recorder.pane)
    assert not recorder.paste("in copy mode")
    assert recorder.arrived() == ""
    tmux("kill-pane", "-t", recorder.pane)
    assert not recorder.paste("gone")
    assert "gone" not in tmux("capture-pane", "-p", "-t", "other")
    assert recorder.is_untouched()


def test_an_exporter_that_is_killed_in_a_paste_leaves_the_buffers_as_they_were(tmux, home):
    (home / "bin").mkdir()
    killer, armed = home / "bin/tmux", home / "armed"
    with Simulation(tmux, home) as simulation:
        simulation.listen()
        simulation.start_many(DEATHS)
        tmux("set-buffer", "mine", ";", "set-buffer", "-b", "panewatch-41", "what the last release left")
        exporter = Supervised(home / "exporter", tmux.socket, simulation.claude_dir)
        exporter.env["PATH"] = f"{killer.parent}{os.pathsep}{os.environ['PATH']}"
        for name, death in DEATHS.items():
            killer.write_text(KILLER.format(tmux=tmux.program, armed=armed, death=death))
            killer.chmod(0o755)
            with exporter:
                exporter.until_state(name, "idle")
                until(lambda: buffers(tmux) == ["mine"])
                armed.touch()
                if name == "midway":
                    since = exporter.json(f"/api/agents/{name}")["since"]
                    with pytest.raises(OSError, match=r"closed|reset"):
                        exporter.reply(name, "a person's answer " * 50, since)
                else:
                    exporter.run("send", "--wait=0", name, "an agent's message")
                assert exporter.process.wait(60) == -signal.SIGKILL
            assert buffers(tmux) == ["mine"]
        until(lambda: simulation.typed["after"].endswith("]\x1b[201~"))
        assert (simulation.typed["before"], simulation.typed["midway"]) == ("", "")


def test_only_the_buffers_that_the_last_release_left_are_removed(tmux):
    tmux.session("one")
    tmux("set-buffer", "mine")
    for name in ("panewatch-notes", "panewatch-41", "my panewatch-42", "panewatch-4194304"):
        tmux("set-buffer", "-b", name, name)
    old = OldBuffers()
    old.remove({tmux.socket: "hung"})
    assert len(buffers(tmux)) == 5
    old.remove({tmux.socket + "-gone": "up", tmux.socket: "up"})
    assert buffers(tmux) == ["my panewatch-42", "panewatch-notes", "mine"]
