import json
import os
import re
import shlex
import signal
import time
import uuid
from pathlib import Path

import pytest

from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.monitor.engine import Engine
from tests.support.claude_records import as_lines, boxed
from tests.support.price_cache import give_price_cache
from tests.support.waiting import until


class Watch:
    """The real engine on the test's own tmux, run one step at a time."""

    def __init__(self, tmux, home):
        self.tmux, self.home, self.claude_dir = tmux, home, home / "client"
        self.engine, self.events = None, []

    def start(self, **settings):
        self.stop()
        give_price_cache(self.home)
        self.hub = Hub()
        self.hub.subscribe(self.events.extend)
        chosen = Settings(**{"tmux_socket": (self.tmux.socket,), "claude_dir": str(self.claude_dir), **settings})
        self.engine = Engine(chosen, os.environ, self.hub, self.home / "agent-state.db")
        return self

    def stop(self):
        if self.engine:
            self.engine.close()
            self.engine = None

    def step(self):
        engine = self.engine or self.start().engine
        engine.poll()
        engine.discover()
        engine.read_backlog(time.monotonic() + 0.1)
        engine.parse_specs()
        return self.hub.snapshot

    def until(self, name, condition=lambda agent: True):
        def check():
            return (agent := self.step().find(name)) and condition(agent) and agent

        return until(check, lambda: f"{name} among {self.hub.snapshot.agents}")

    def until_state(self, name, state, reason=None):
        return self.until(name, lambda agent: (agent.state, agent.reason) == (state, reason))

    def until_names(self, *names):
        def shown():
            return sorted(agent.name for agent in self.step().agents.values())

        until(lambda: shown() == sorted(names), lambda: f"{names}, not {shown()}")
        return self.hub.snapshot

    def stays(self, name, condition, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            assert condition(agent := self.step().find(name)), agent
            time.sleep(0.1)

    def client(self, session, *arguments, **options):
        return StandIn(self, session, arguments, **options)


class StandIn:
    """A process with a client's name and nothing else, whose screen and files the test writes."""

    def __init__(self, watch, session, arguments, cwd=None, program="claude", place=(), wrap="{}; read done"):
        self.watch, self.tmux = watch, watch.tmux
        self.cwd = Path(cwd or watch.home / "projects" / session)
        self.cwd.mkdir(parents=True, exist_ok=True)
        self.folder = watch.home / uuid.uuid4().hex[:8]
        self.folder.mkdir()
        (self.folder / program).write_text(
            f'#!/bin/sh\necho $$ >{self.folder}/pid\nwhile read job; do eval "$job"; done\n'
        )
        (self.folder / program).chmod(0o755)
        self.command = shlex.join([str(self.folder / program), *arguments])
        command = "stty -echo; " + wrap.format(self.command)
        if place:
            self.pane = self.tmux(*place, "-dP", "-F", "#{pane_id}", "-t", f"{session}:", "-c", self.cwd, command)
        else:
            self.pane = self.tmux.session(session, command, self.cwd)
        self.session_id = str(uuid.uuid4())
        self.wait_for_start()

    def wait_for_start(self):
        file = self.folder / "pid"
        self.pid = int(until(lambda: file.exists() and file.read_text()))
        file.unlink()
        self.show(boxed())

    def show(self, screen):
        self.print("\x1b[H\x1b[2J\x1b[3J" + screen)

    def print(self, text):
        with open(self.tmux("display-message", "-p", "-t", self.pane, "#{pane_tty}"), "w") as terminal:
            terminal.write(text)

    def run(self, job):
        self.tmux("send-keys", "-t", self.pane, job, "Enter")

    @property
    def transcript(self):
        return (
            self.watch.claude_dir
            / "projects"
            / re.sub(r"[^A-Za-z0-9]", "-", str(self.cwd))
            / f"{self.session_id}.jsonl"
        )

    def write(self, *records):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            file.write(as_lines(each | {"cwd": str(self.cwd), "sessionId": self.session_id} for each in records))

    @property
    def session_file(self):
        return self.watch.claude_dir / "sessions" / f"{self.pid}.json"

    def announce(self, status="idle", **fields):
        self.session_file.parent.mkdir(parents=True, exist_ok=True)
        about = {"pid": self.pid, "sessionId": self.session_id, "cwd": str(self.cwd), "status": status}
        self.session_file.write_text(json.dumps(about | fields))
        return self

    def kill(self, how=signal.SIGKILL):
        os.kill(self.pid, how)


@pytest.fixture
def watch(tmux, home):
    watching = Watch(tmux, home)
    yield watching
    watching.stop()
