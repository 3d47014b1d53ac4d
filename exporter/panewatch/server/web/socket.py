"""The WebSocket: a snapshot, then each change.

A reader that says hello is also sent the exporter's health every few seconds, by which it can tell a calm fleet from a
dead connection. The usage limits and today's cost come with that. If its hello holds a key, its records hold the
private text too. One that asks with `?own=1`, as another exporter does, gets no other host's agents.
"""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from panewatch.model import Changed, Event
from panewatch.server.hosts.fleet import all_page_views, all_views
from panewatch.server.hosts.state import FarChange
from panewatch.server.metrics.family import Family, FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.view import change_messages, health_of, limit_views_of, page_view_of
from panewatch.server.web.access import ACCESS, Access
from panewatch.server.web.app import had_first_look, not_ready
from panewatch.server.web.connections import connection_limit
from panewatch.server.web.replies import refusal

log = logging.getLogger(__name__)
# Room for several changes to each of 1,000 agents. Readers share the messages, so this does not grow with their number.
MAX_BACKLOG_BYTES = 4 * 1024 * 1024
HEALTH_SECONDS = 2.0


class _Hello(msgspec.Struct):
    type: Literal["hello"]
    key: str | None = None


class _Reader:
    """One connection, and what it has yet to be sent."""

    def __init__(self, request: web.Request, socket: web.WebSocketResponse) -> None:
        self._request, self._socket = request, socket
        self._backlog: deque[bytes] = deque()
        self._backlog_bytes = 0
        self._has_more = asyncio.Event()
        self._dropped = False
        self._closing: asyncio.Task[None] | None = None
        self.wants_far_agents = request.query.get("own") != "1"
        self.wants_health = False
        self.is_signed_in = False
        self.device_ids: set[str] = set()  # by whose cookie or key it reads

    def offer(self, messages: Sequence[bytes]) -> None:
        if self._dropped:
            return
        if self._backlog_bytes > MAX_BACKLOG_BYTES:
            log.warning("Dropped the WebSocket reader at %s, which fell too far behind", self._request.remote)
            self.drop()
            return
        self._backlog.extend(messages)
        self._backlog_bytes += sum(map(len, messages))
        self._has_more.set()

    async def send_forever(self) -> None:
        with contextlib.suppress(ConnectionError):
            while await self._has_more.wait():
                while self._backlog:
                    message = self._backlog.popleft()
                    self._backlog_bytes -= len(message)
                    await self._socket.send_frame(message, WSMsgType.TEXT)
                self._has_more.clear()

    async def say_goodbye(self, code: WSCloseCode = WSCloseCode.GOING_AWAY) -> None:
        try:
            await asyncio.wait_for(self._socket.close(code=code), 1.0)
        except TimeoutError:
            self.drop()

    def sign_out(self) -> None:
        """Sends nothing more, not even what is queued, and closes."""
        self._dropped = True
        self._backlog.clear()
        self._closing = asyncio.create_task(self.say_goodbye(WSCloseCode.POLICY_VIOLATION))

    def drop(self) -> None:
        """Cuts the connection, since a closing frame would wait behind all that it has not read."""
        self._dropped = True
        self._backlog.clear()
        if self._request.transport:
            self._request.transport.abort()


class Stream:
    def __init__(self, runtime: Runtime, access: Access) -> None:
        self._hub, self._poll_interval, self._access = runtime.hub, runtime.settings.poll_interval, access
        self._runtime = runtime
        self._loop: asyncio.AbstractEventLoop | None = None
        self.readers: tuple[_Reader, ...] = ()  # replaced whole, because the polling thread reads it

    def hand_on(self, events: Sequence[Event]) -> None:
        # Whoever connects or signs in after this moment has these events in their snapshot, and must not be set back.
        if (readers := [(each, each.is_signed_in) for each in self.readers]) and self._loop:
            self._loop.call_soon_threadsafe(_deliver, events, readers)

    def hand_on_far(self, changes: Sequence[FarChange], has_host_changed: bool) -> None:
        readers = [each for each in self.readers if each.wants_far_agents]
        own = {agent.name for agent in self._hub.snapshot.agents.values()} if readers else set()
        messages = {kind: [*_far_messages(changes, own, kind)] for kind in {each.is_signed_in for each in readers}}
        for reader in readers:
            health = [self._health_message(reader)] if has_host_changed and reader.wants_health else []
            reader.offer([*messages[reader.is_signed_in], *health])

    async def handle(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(heartbeat=30, compress=False, max_msg_size=64 * 1024)
        if not socket.can_prepare(request):
            return refusal(426, "This address is a WebSocket. Connect with a WebSocket client, or GET /api/agents.")
        if not await had_first_look(self._hub):
            return not_ready()
        await socket.prepare(request)
        reader = _Reader(request, socket)
        if not self._access.may_view(request):  # It was signed out while it waited.
            await reader.say_goodbye(WSCloseCode.POLICY_VIOLATION)
            return socket
        devices = (self._access.device_of(request), self._access.viewer_of(request))
        reader.device_ids = {device.id for device in devices if device}
        self._add(reader)
        tasks = [asyncio.create_task(each) for each in (reader.send_forever(), self._send_health_forever(reader))]
        try:
            reader.offer([self._snapshot_message(reader)])
            async for frame in socket:  # Reading also answers pings, and notices the end.
                if frame.type is WSMsgType.TEXT:
                    self._hear(reader, frame.data)
        finally:
            self._remove(reader)
            for task in tasks:
                task.cancel()
        return socket

    def sign_out(self, device_ids: set[str]) -> None:
        for reader in self.readers:
            if reader.device_ids & device_ids:
                reader.sign_out()

    async def close(self, app: web.Application) -> None:
        await asyncio.gather(*(reader.say_goodbye() for reader in self.readers))

    def _add(self, reader: _Reader) -> None:
        """WebSockets last, so they get only half of the connections. The oldest that is not signed in gives way."""
        if len(self.readers) >= connection_limit() // 2:
            leaving = min(self.readers, key=lambda each: (each.is_signed_in, each.wants_health))
            leaving.drop()
            self._remove(leaving)
        self._loop = asyncio.get_running_loop()
        self.readers = (*self.readers, reader)

    def _remove(self, reader: _Reader) -> None:
        self.readers = tuple(each for each in self.readers if each is not reader)

    def _hear(self, reader: _Reader, text: str) -> None:
        try:
            key = msgspec.json.decode(text, type=_Hello).key or ""
        except (ValueError, RecursionError):
            return  # Whatever else a reader says means nothing.
        if device := self._access.devices.with_key(key):
            reader.device_ids.add(device.id)
        was_signed_in, reader.is_signed_in = reader.is_signed_in, device is not None or self._access.is_token(key)
        reader.wants_health = True
        reader.offer([self._health_message(reader)])
        if reader.is_signed_in != was_signed_in:
            reader.offer([self._snapshot_message(reader)])

    def _snapshot_message(self, reader: _Reader) -> bytes:
        far = self._runtime.hosts.agents() if reader.wants_far_agents else ()
        records = (all_page_views if reader.is_signed_in else all_views)(self._hub.snapshot, far)
        return msgspec.json.encode({"type": "snapshot", "agents": records})

    async def _send_health_forever(self, reader: _Reader) -> None:
        while True:
            await asyncio.sleep(HEALTH_SECONDS)
            if reader.wants_health:
                reader.offer([self._health_message(reader)])

    def _health_message(self, reader: _Reader) -> bytes:
        snapshot, now = self._hub.snapshot, time.time()
        hosts = self._runtime.hosts.views() if reader.wants_far_agents else []
        health = msgspec.to_builtins(health_of(snapshot, now, self._poll_interval, hosts))
        usage = {
            "limits": limit_views_of(snapshot, now),
            "today": self._runtime.today_cost(),
            "budgetDollars": self._runtime.settings.usage.daily_budget or None,
        }
        if not reader.wants_far_agents:
            health |= {"exporterId": self._runtime.exporter_id, "supervisor": self._runtime.settings.supervisor}
        return msgspec.json.encode({"type": "health", **health, **usage, "signedIn": reader.is_signed_in})


def _deliver(events: Sequence[Event], readers: Sequence[tuple[_Reader, bool]]) -> None:
    """`readers` holds each reader, and whether it was signed in when the events came."""
    for is_private in {was_signed_in for _, was_signed_in in readers}:
        messages = [*_private_messages(events)] if is_private else [message for _, message in change_messages(events)]
        for reader, was_signed_in in readers:
            if messages and reader.is_signed_in == was_signed_in == is_private:
                reader.offer(messages)


def _private_messages(events: Sequence[Event]) -> Iterator[bytes]:
    for event in events:
        if isinstance(event, Changed):
            record = page_view_of(event.agent)
            if event.previous is None or record != page_view_of(event.previous):
                yield msgspec.json.encode({"type": "agent", "agent": record["name"], **record})
        else:
            yield from (message for _, message in change_messages([event]))


def _far_messages(changes: Sequence[FarChange], own_names: set[str], is_private: bool) -> Iterator[bytes]:
    for before, after in changes:
        name = after.record.name if after else None
        # A name that it has given up to one of our own agents now stands for that one.
        if before and before.record.name != name and before.record.name not in own_names:
            yield msgspec.json.encode({"type": "removed", "agent": before.record.name, "state": before.record.state})
        if after and (is_private or not before or before.view != after.view):
            record = msgspec.to_builtins(after.record if is_private else after.view)
            yield msgspec.json.encode({"type": "agent", "agent": name, **record})


STREAM = web.AppKey("stream", Stream)
METRICS: tuple[Family[Stream], ...] = (
    Family("panewatch_websocket_clients", "Open WebSocket connections.", lambda stream: len(stream.readers)),
)


def install(app: web.Application, runtime: Runtime) -> None:
    stream = app[STREAM] = Stream(runtime, app[ACCESS])
    app[ACCESS].devices.sign_out_listeners.append(stream.sign_out)
    runtime.hub.subscribe(stream.hand_on)
    runtime.hosts.listeners.append(stream.hand_on_far)
    runtime.registry.register(FamilyCollector(METRICS, lambda: stream))
    app.router.add_get("/ws", stream.handle)
    app.on_shutdown.append(stream.close)
