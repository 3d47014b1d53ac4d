"""The real web application on a thread, showing whatever agents a test publishes."""

import asyncio
import contextlib
import http.client
import json
import threading
import time
from collections import defaultdict
from typing import NamedTuple

import aiohttp
from aiohttp import web
from msgspec.structs import replace
from prometheus_client import generate_latest

from panewatch.config.settings import Settings
from panewatch.core.needs import UNTIL_SEEN_KINDS
from panewatch.hub import Hub
from panewatch.model import Agent, Changed, Place, Removed, Snapshot, State
from panewatch.server import redis_events
from panewatch.server.hosts import service as hosts
from panewatch.server.runtime import Runtime
from panewatch.server.web import api, needs, page, socket
from panewatch.server.web.app import create_app
from panewatch.server.web.tokens import admin_token
from tests.support.exporter import Scrape
from tests.support.records import completed
from tests.support.waiting import free_port

HOSTILE_NAMES = (
    '<img src=x onerror="document.title=`pwned`">',
    "</script><b>bold</b> &amp; 'single' \"double\"",
    "[red]rich[/red] :smile: \\",
    "#[bg=red]#{pid}#(true)##S %H #",
    "team/a?b=c#d%2Fe {x}",
    "__proto__",
    "日本語 مرحبا Ünï 🙂",
)


def agent(name, state="working", reason=None, *, since=None, place=None, kind="claude", **fields):
    place = place or Place("/tmp/no such/tmux.sock", name, "main", "%1")
    since = 1_700_000_000.0 if since is None else since
    return completed(Agent(name=name, kind=kind, place=place, state=State(state), reason=reason, since=since, **fields))


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        assert self.headers["Content-Type"].startswith("application/json")
        return json.loads(self.body)


class Served:
    """It binds to loopback whatever `listen` says, so the rules for other addresses are tried without exposure."""

    def __init__(self, state_dir, *routes, parts=(), **settings):
        self.port, self.routes, self.parts = free_port(), routes, parts
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = Settings(state_dir=str(state_dir), **{"listen": f"127.0.0.1:{self.port}", **settings})
        self.transitions = defaultdict(list)
        self.hub, self._loop = Hub(), None

    def start(self):
        hub, self.hub = self.hub, Hub()
        self.hub.publish(hub.snapshot)
        runtime = Runtime(
            self.settings,
            self.hub,
            lambda: [generate_latest(runtime.registry)],
            self.transitions.__getitem__,
            self._dismiss,
            mark_seen=self._mark_seen,
        )
        app = create_app(runtime)
        for part in (api, needs, socket, page, redis_events, hosts, *self.parts):
            part.install(app, runtime)
        app.add_routes(self.routes)
        self._runner, self._loop = web.AppRunner(app), asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._runner.setup())
        self._run(web.TCPSite(self._runner, "127.0.0.1", self.port).start())
        return self

    def _dismiss(self, need_id):
        self._change_need(need_id, lambda each: replace(each, need=None, request=None))

    def _mark_seen(self, need_id):
        def seen(each):
            return replace(each, need=None) if each.need.kind in UNTIL_SEEN_KINDS else replace(each, need_is_seen=True)

        self._change_need(need_id, seen)

    def _change_need(self, need_id, change):
        """Does what the next poll would."""
        snapshot = self.hub.snapshot
        had_it = {key: each for key, each in snapshot.agents.items() if each.need and each.need.id == need_id}
        changed = {key: change(each) for key, each in had_it.items()}
        events = [Changed(each, had_it[key]) for key, each in changed.items()]
        self.hub.publish(replace(snapshot, agents={**snapshot.agents, **changed}), events)

    def stop(self):
        if self._loop:
            self._run(self._runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._loop = None

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(40)

    @contextlib.contextmanager
    def frozen(self):
        """Connections stay open, and nothing is answered."""
        thawed = threading.Event()
        self._loop.call_soon_threadsafe(thawed.wait)
        try:
            yield
        finally:
            thawed.set()

    def publish(self, *agents, age=-3600, **fields):
        """These become the whole fleet. Unless it is given an `age`, the snapshot does not go stale in a test."""
        before, after = self.hub.snapshot.agents, {each.name.casefold(): each for each in agents}
        events = [Removed(each) for key, each in before.items() if key not in after]
        events += [Changed(each, before.get(key)) for key, each in after.items() if each != before.get(key)]
        self.hub.publish(Snapshot(taken_at=time.time() - age, agents=after, **fields), events)

    @property
    def bearer(self):
        return {"Authorization": f"Bearer {admin_token(self.settings.state_dir)}"}

    def request(self, path, headers=None, method="GET", body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def metric(self, name):
        return Scrape(self.request("/metrics").body.decode()).value(name)


class Listener:
    """A WebSocket client that reads only when it is asked to."""

    def __init__(self, url, **options):
        self._url, self._options, self._runner = url, options, asyncio.Runner()

    def __enter__(self):
        async def connect():
            self._session = aiohttp.ClientSession()
            return await self._session.ws_connect(self._url, **self._options)

        try:
            self.socket = self._runner.run(connect())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._runner.run(self._session.close())
        self._runner.close()

    def frame(self):
        return self._runner.run(self.socket.receive(timeout=30))

    def next(self):
        frame = self.frame()
        assert frame.type is aiohttp.WSMsgType.TEXT, frame
        return json.loads(frame.data)

    def say(self, text):
        self._runner.run(self.socket.send_str(text))


@contextlib.contextmanager
def serving(state_dir):
    """Yields a function that starts a `Served`. All of them stop at the end."""
    with contextlib.ExitStack() as cleanup:

        def serve(*routes, **settings):
            served = Served(state_dir, *routes, **settings)
            cleanup.callback(served.stop)
            return served.start()

        yield serve
