"""Exporters on threads that follow one another over HTTP, and a host that sends whatever a test gives it."""

import asyncio
import contextlib
import json
import time
from pathlib import Path

import pytest
from aiohttp import web
from msgspec import to_builtins
from msgspec.structs import replace

from panewatch.server.hosts import follower
from panewatch.server.view import page_view_of
from panewatch.server.web import socket
from panewatch.server.web.tokens import admin_token
from tests.support.exporter import panewatch
from tests.support.waiting import free_port, until
from tests.web.served import Served


class Machine(Served):
    def __init__(self, folder, *routes, **settings):
        super().__init__(folder, *routes, **settings)
        self.folder = Path(folder)

    def follow(self, **others):
        """Call it before `start`."""
        (self.folder / "host-tokens").mkdir(parents=True, exist_ok=True)
        for name, other in others.items():
            (self.folder / "host-tokens" / name).write_text(admin_token(other.folder))
        hosts = tuple(f"{name}={other.url}" for name, other in others.items())
        self.settings = replace(self.settings, host=hosts)
        return self

    def get(self, path):
        return self.request(path, self.bearer).json

    def post(self, path, **body):
        return self.request(path, self.bearer, "POST", json.dumps(body))

    def agents(self):
        return {each["name"]: each for each in self.get("/api/agents")}

    def until_agents(self, *names):
        until(lambda: set(self.agents()) == set(names), lambda: f"{names}; saw {[*self.agents()]}, {self.hosts()}")
        return self.agents()

    def hosts(self):
        return {each["name"]: each for each in self.get("/api/hosts")}

    def until_host(self, name, status):
        return until(
            lambda: (host := self.hosts()[name])["status"] == status and host, lambda: f"{status}; saw {self.hosts()}"
        )

    def line(self):
        return self.request("/api/status-line").body.decode().strip()

    def run(self, command, *args):
        return panewatch(command, "--url", self.url, "--state-dir", self.folder, *args)


class ScriptedHost:
    """It speaks as an exporter does, but its `records`, its `health` and its `replies` by path are the test's."""

    def __init__(self, machine):
        """It borrows the machine's thread, and answers under a prefix of its address."""
        self.folder, self.url = machine.folder, f"{machine.url}/scripted"
        self.records, self.health, self.replies, self.outbox, self.asked = [], {}, {}, [], []
        self.clock_ahead, self.is_silent = 0, False
        machine.routes = (web.get("/scripted/ws", self._socket), web.route("*", "/scripted/{path:.*}", self._reply))

    async def _reply(self, request):
        path = request.rel_url.raw_path.removeprefix("/scripted")
        if request.method == "POST":
            self.asked.append((path, await request.json()))
        status, body = self.replies.get(path, (200, []))
        return web.json_response(body, status=status)

    async def _socket(self, request):
        stream = web.WebSocketResponse()
        await stream.prepare(request)
        await stream.receive()
        self.outbox.insert(0, {"type": "snapshot", "agents": self.records})
        closed = asyncio.create_task(stream.receive())
        with contextlib.suppress(ConnectionError):
            while not closed.done():
                now = time.time() + self.clock_ahead
                health = {"type": "health", "now": now, "takenAt": now, "stale": False, "servers": {}, "signedIn": True}
                if not self.is_silent:
                    await stream.send_json({**health, "exporterId": "far", "supervisor": "manual", **self.health})
                    while self.outbox:
                        await stream.send_json(self.outbox.pop(0))
                await asyncio.sleep(0.05)
        return stream


def record_of(agent, **changes):
    return {**to_builtins(page_view_of(agent)), **changes}


@pytest.fixture
def machine(home, monkeypatch):
    """Makes a `Machine` that has yet to be started. They are stopped in the reverse order."""
    monkeypatch.setattr(socket, "HEALTH_SECONDS", 0.1)
    monkeypatch.setattr(follower, "FIRST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(follower, "LONGEST_RETRY_SECONDS", 0.2)
    with contextlib.ExitStack() as cleanup:

        def make(*agents, **settings):
            made = Machine(home / f"state-{free_port()}", **{"supervisor": "manual", **settings})
            made.publish(*agents)
            cleanup.callback(made.stop)
            return made

        yield make
