"""Real parts for the tests: the receiver on a port, a person's terminal, and Alertmanager."""

import asyncio
import contextlib
import fcntl
import json
import os
import pty
import sqlite3
import struct
import subprocess
import termios
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest

from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.model import Snapshot
from panewatch.server.alerts.receiver import install
from panewatch.server.runtime import Runtime
from panewatch.server.web.app import create_app
from panewatch.server.web.tokens import webhook_token
from tests.support.exporter import Scrape, answers, fetch
from tests.support.waiting import free_port, until

ALERTS = Path(__file__).parents[2] / "alerts"
RULE_FILES = sorted((ALERTS / "rules").glob("*.yml"))


def stored(state_dir, columns="alertname, agent, status, repeats"):
    with contextlib.closing(sqlite3.connect(state_dir / "agent-state.db")) as database:
        return database.execute(f"SELECT {columns} FROM alerts ORDER BY rowid").fetchall()


def json_lines(file):
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []


class Webhook:
    """The exporter's web application with only the receiver in it. `heard` is what its listeners were told."""

    def __init__(self, folder, sockets=(), **settings):
        self.state_dir, self.heard, self._port = folder / "state", [], free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        registry, hub = CollectorRegistry(), Hub()
        hub.publish(Snapshot(taken_at=1, servers=dict.fromkeys(sockets, "up")))
        settings = Settings(listen=f"127.0.0.1:{self._port}", state_dir=str(self.state_dir), **settings)
        self.runtime = Runtime(
            settings,
            hub,
            lambda: [generate_latest(registry)],
            lambda name: (),
            lambda need: None,
            lambda need: None,
            registry,
        )
        self.runtime.alert_listeners.append(self.heard.append)

    def __enter__(self):
        app = create_app(self.runtime)
        install(app, self.runtime)
        self._loop, self._runner = asyncio.new_event_loop(), web.AppRunner(app)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", self._port).start())
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result(60)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def post(self, body, token=None):
        headers = {"Authorization": f"Bearer {webhook_token(self.state_dir) if token is None else token}"}
        status, reply = fetch(f"{self.url}/api/alerts", body, headers)
        return status, json.loads(reply)

    def send(self, *alerts):
        """The tally, without its zeros."""
        status, tally = self.post(json.dumps({"version": "4", "alerts": alerts, "addedLater": 1}).encode())
        assert status == 200, tally
        return {outcome: count for outcome, count in tally.items() if count}

    def scrape(self):
        return Scrape(fetch(f"{self.url}/metrics")[1])


def alert(agent="builder", status="firing", *, severity="critical", start="2026-01-01T00:00:00Z", **annotations):
    return {
        "status": status,
        "labels": {"alertname": "AgentWaiting", "agent": agent, "severity": severity},
        "annotations": {"summary": f"{agent} is waiting for you"} | annotations,
        "startsAt": start,
        "endsAt": "0001-01-01T00:00:00Z",
        "fingerprint": agent.encode().hex(),
    }


class Terminal:
    """A tmux client attached on a pseudo-terminal. `seen` is all that the terminal has been sent."""

    def __init__(self, tmux, session):
        self._tmux, self._session, self.seen = tmux, session, b""

    def __enter__(self):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 400, 0, 0))
        command = [self._tmux.program, "-u", "-S", self._tmux.socket, "attach", "-t", self._session]
        environment = {**os.environ, "TERM": "screen"}
        self._client = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, env=environment)
        tty = os.ttyname(slave)
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        until(lambda: tty in self._tmux("list-clients", "-F", "#{client_tty}").split(), "the client to attach")
        return self

    def __exit__(self, *error):
        self._client.kill()
        self._client.wait()
        self._reader.join(10)
        os.close(self._master)

    def _read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self._master, 65536):
                self.seen += chunk

    def type(self, keys):
        os.write(self._master, keys)

    def until_shown(self, text):
        until(lambda: text.encode() in self.seen, lambda: f"{text!r} in {self.seen[-1500:]!r}")

    @property
    def bells(self):
        return self.seen.count(b"\a")


class Alertmanager:
    """The real server with `config`, which is text."""

    def __init__(self, folder, config):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "alertmanager.yml").write_text(config)
        self.folder, self.url = folder, f"http://127.0.0.1:{free_port()}"

    def __enter__(self):
        command = [
            "prometheus-alertmanager",
            f"--config.file={self.folder / 'alertmanager.yml'}",
            f"--storage.path={self.folder / 'data'}",
            f"--web.listen-address={self.url.removeprefix('http://')}",
            "--cluster.listen-address=",
        ]
        log = self.folder / "alertmanager.log"
        with log.open("a") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            until(lambda: answers(f"{self.url}/-/ready"), log.read_text, 90)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()

    def post(self, *alerts):
        status, reply = fetch(
            f"{self.url}/api/v2/alerts", json.dumps(alerts).encode(), {"Content-Type": "application/json"}
        )
        assert status == 200, reply

    def alerts(self, query=""):
        return json.loads(fetch(f"{self.url}/api/v2/alerts?{query}")[1])


class Sink(ThreadingHTTPServer):
    """Stands in for Slack and PagerDuty, and keeps each JSON body in `bodies`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *args):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.bodies, self.url = [], f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
