import contextlib
import json
import os
import shlex
import shutil
import signal
import sqlite3
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from panewatch.system.panes import accepts
from tests.supervisor.supervised import Supervised
from tests.support.claude_records import boxed
from tests.support.tmux import Tmux
from tests.support.waiting import until


class Client(NamedTuple):
    pane: str
    pid: int
    cwd: Path
    folder: Path

    @property
    def session_id(self):
        return json.loads((self.folder / f"sessions/{self.pid}.json").read_text())["sessionId"]

    @property
    def has_ended(self):
        try:
            return psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True


class Machine:
    """A tmux server in tmux's own folder, stand-in clients, and an exporter on whose PATH they are not."""

    def __init__(self, home):
        self.home, self.clients = home, []
        (sockets := home / f"tmux-{os.getuid()}").mkdir(mode=0o700)
        self.tmux = Tmux(sockets / "work")
        (home / "bin").mkdir()
        shutil.copy(Path(__file__).with_name("stand_in.sh"), home / "bin/claude")
        (home / "screen").write_text(boxed())
        self.exporter = Supervised(home / "exporter", None, None, "", "manual", "--poll-interval", "0.2")

    def open(self, session, window=None, *flags, cwd=None, beside=None, account=None, shell=False, prompt="Hello"):
        cwd = self.home / "code" / (cwd or f"{session}-{window}")
        cwd.mkdir(parents=True, exist_ok=True)
        variables = [f"PATH={self.home}/bin:{os.environ['PATH']}", *[f"CLAUDE_CONFIG_DIR={account}"] * bool(account)]
        command = shlex.join(["env", *variables, "claude", *flags])
        command = f"{command}; exec sh" if shell else f"exec {command}"
        if beside:
            where = ["split-window", "-t", beside.pane]
        elif session in self.tmux("list-sessions", "-F", "#S", check=False).split("\n"):
            where = ["new-window", "-t", f"={session}:"]
        else:
            where = ["new-session", "-s", session, "-x", "120", "-y", "40"]
        named = ["-n", window] if window and not beside else []
        pane, pid = self.tmux(*where, *named, "-dP", "-F", "#{pane_id} #{pane_pid}", "-c", cwd, command).split()
        until(lambda: "shortcuts" in self.tmux("capture-pane", "-p", "-t", pane), "the client's prompt")
        pid = psutil.Process(int(pid)).children()[0].pid if shell else int(pid)
        self.clients.append(client := Client(pane, pid, cwd, account or self.home / ".claude"))
        if prompt:
            self.type(client, prompt)
            until(lambda: [*client.folder.glob(f"projects/*/{client.session_id}.jsonl")], "its transcript")
        return client

    def type(self, client, line):
        self.tmux("send-keys", "-t", client.pane, line, "Enter")

    def running(self):
        """The saved records of the agents that run and whose history has been read, by pane."""
        with contextlib.closing(sqlite3.connect(self.exporter.state_dir / "agent-state.db")) as database:
            rows = database.execute("SELECT record FROM agent_state WHERE state != 'exited'").fetchall()
        records = (json.loads(text) for (text,) in rows)
        return {each["place"]["pane"]: each for each in records if each.get("history_read_at")}

    def until_seen(self, *clients):
        """Until those run, each in its present conversation, and no others."""
        wanted = {client.pane: client.session_id for client in clients}

        def seen():
            return {pane: each["client"].get("session_id") for pane, each in self.running().items()}

        until(lambda: seen() == wanted, lambda: f"{wanted}; saw {seen()}")

    def kill_server(self):
        self.tmux("kill-server", check=False)
        until(lambda: not accepts(self.tmux.socket) and all(each.has_ended for each in self.clients), "tmux's end")
        shutil.rmtree(Path(self.tmux.socket).parent, ignore_errors=True)

    def resume(self, *flags, status=0):
        done = self.exporter.run("resume", "--json", *flags)
        assert done.returncode == status, done.stdout + done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def plan(self, *flags):
        return [each["agent"] for each in self.resume("--all", "--dry-run", *flags)]

    def take_calls(self):
        """Each start of a client since this was last asked: its directory's name, its folder and its arguments."""
        file = self.home / "calls"
        calls = [line.split("|") for line in file.read_text().splitlines()]
        file.write_text("")
        return sorted((Path(cwd).name, folder, arguments) for cwd, folder, arguments in calls)

    def layout(self):
        fields = "#S #I #{?automatic-rename,-,#W} #{b:pane_current_path} #{@panewatch-name}"
        return sorted(self.tmux("list-panes", "-a", "-F", fields).split("\n"))


@pytest.fixture
def machine(home):
    machine = Machine(home)
    yield machine
    machine.exporter.stop(signal.SIGKILL)
    machine.tmux.close()
    assert "Traceback" not in machine.exporter.log.read_text(), machine.exporter.log.read_text()
