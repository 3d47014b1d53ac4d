import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.exporter import PANEWATCH, Scrape, fetch
from tests.support.waiting import free_port, until

REPOSITORY = Path(__file__).resolve().parents[2]
DEPLOY = REPOSITORY / "deploy"
TOOLS = REPOSITORY / ".tools/deploy/bin"
SERVERS = ("prometheus", "alertmanager", "grafana")
# Each of these characters means something to a glob, a shell, an ini file, YAML or a URL.
ODD_NAME = "my [state]: é *? $HOME ${HOME} 'a' \"b\" #c; 100%41 \\d"
_EVERYDAY_PROGRAMS = ("tmux", "sh", "rm", "sleep", "cat", "env", "ps", "stty", "ln")


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not installed: run `make tools`"
    return found


def real(server):
    return program(server, f"prometheus-{server}")


def run(*command, check=True, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def write_script(file, body):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)


def write_stand_in(file, name, *args):
    command = shlex.join([sys.executable, str(Path(__file__).with_name(f"{name}_stand_in.py")), *map(str, args)])
    write_script(file, f'exec {command} "$@"')


def with_docker(up, engine):
    write_stand_in(up.bin / "docker", "docker", up.folder / "docker.log", engine)
    return up


def server_process(up, name):
    return next(
        each for each in up.descendants() if is_running(each) and name in each.name().replace("prometheus-", "")
    )


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Up:
    """`panewatch up` on ports of its own, with a PATH that holds no server but those named, and no Docker."""

    def __init__(self, folder, *servers, state="state", command=PANEWATCH):
        self.folder, self.state, self.bin, self.log = folder, folder / state, folder / "bin", folder / "up.log"
        self.bin.mkdir(parents=True)
        for file in (*map(program, _EVERYDAY_PROGRAMS), *map(real, servers)):
            (self.bin / Path(file).name).symlink_to(file)
        self.ports = {}
        for name in ("exporter", *SERVERS):
            self.ports[name] = until(lambda: (port := free_port()) not in self.ports.values() and port)
        self.env = {"PATH": str(self.bin), "HOME": str(folder), "TMUX_TMPDIR": str(folder), "SHELL": "/bin/sh"}
        self.env["PANEWATCH_DOWNLOAD_MIRROR"] = "http://127.0.0.1:1"
        self.socket, self.claude_dir, self._command, self.process = (
            folder / "tmux.sock",
            folder / "claude",
            command,
            None,
        )

    def command(self, *args):
        flags = ["--listen", f"127.0.0.1:{self.ports['exporter']}", "--state-dir", self.state]
        flags += ["--tmux-socket", self.socket, "--claude-dir", self.claude_dir]
        flags += [f"--{name}-port={self.ports[name]}" for name in SERVERS]
        return [*self._command, "up", *map(str, [*flags, *args])]

    def run(self, *args):
        return run(*self.command(*args), check=False, env=self.env, cwd=self.folder)

    def start(self, *args):
        with self.log.open("w") as log:
            options = {"env": self.env, "cwd": self.folder, "stdout": log, "stderr": log, "start_new_session": True}
            self.process = subprocess.Popen(self.command(*args), **options)
        return self

    def url(self, name):
        return f"http://127.0.0.1:{self.ports[name]}"

    def line(self, start):
        """Waits for the one line that starts so."""

        def lines():
            ended = self.process.poll() is not None
            found = [line for line in self.log.read_text().splitlines() if line.startswith(start)]
            assert found or not ended, self.log.read_text()
            return found

        [line] = until(lines, lambda: f"{start!r} in:\n{self.log.read_text()}", 90)
        return line

    def address(self, title):
        return self.line(f"{title:<13} http").split()[-1]

    def api(self, path):
        return json.loads(fetch(f"{self.url('prometheus')}/api/v1/{path}")[1])["data"]

    def healthy_targets(self, count=1):
        def targets():
            healthy = [each for each in self.api("targets")["activeTargets"] if each["health"] == "up"]
            return len(healthy) == count and healthy

        return until(targets, lambda: self.api("targets"), 90)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self, how=signal.SIGINT):
        """Signals the process group, as a terminal does. Returns the exit status."""
        if self.process and self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, how)
            self.process.wait(90)
        return self.process and self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()


def deliver_an_alert(alertmanager, exporter):
    """Alertmanager is given an alert, and the exporter counts it: so the address and the token are right."""
    labels = {"alertname": "AgentWaiting", "job": "panewatch", "instance": "here", "agent": "a", "severity": "critical"}
    body = json.dumps([{"labels": labels, "annotations": {"summary": "a is waiting for you"}}]).encode()
    assert fetch(f"{alertmanager}/api/v2/alerts", body, {"Content-Type": "application/json"})[0] == 200

    def received():
        return Scrape(fetch(f"{exporter}/metrics")[1]).value("panewatch_alerts_received_total", status="firing")

    assert until(received, "the webhook", 60) == 1
