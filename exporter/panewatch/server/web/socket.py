"""The WebSocket: a snapshot, then each change."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Sequence

from aiohttp import WSCloseCode, WSMsgType, web

from panewatch.hub import Hub
from panewatch.model import Event
from panewatch.server.metrics.family import Family, FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.view import change_messages, snapshot_message
from panewatch.server.web.app import had_first_look, not_ready
from panewatch.server.web.replies import refusal

log = logging.getLogger(__name__)
# Room for several changes to each of 1,000 agents. Readers share the messages, so this does not grow with their number.
MAX_BACKLOG_BYTES = 4 * 1024 * 1024


class _Reader:
    """One connection, and what it has yet to be sent."""

    def __init__(self, request: web.Request, socket: web.WebSocketResponse) -> None:
        self._request, self._socket = request, socket
        self._backlog: deque[bytes] = deque()
        self._backlog_bytes = 0
        self._has_more = asyncio.Event()
        self._dropped = False

    def offer(self, messages: Sequence[bytes]) -> None:
        if self._dropped:
            return
        if self._backlog_bytes > MAX_BACKLOG_BYTES:
            log.warning("Dropped the WebSocket reader at %s, which fell too far behind", self._request.remote)
            self._drop()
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

    async def say_goodbye(self) -> None:
        try:
            await asyncio.wait_for(self._socket.close(code=WSCloseCode.GOING_AWAY), 1.0)
        except TimeoutError:
            self._drop()

    def _drop(self) -> None:
        """Cuts the connection, since a closing frame would wait behind all that it has not read."""
        self._dropped = True
        self._backlog.clear()
        if self._request.transport:
            self._request.transport.abort()


class Stream:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._loop: asyncio.AbstractEventLoop | None = None
        self.readers: tuple[_Reader, ...] = ()  # replaced whole, because the polling thread reads it

    def hand_on(self, events: Sequence[Event]) -> None:
        # Whoever connects after this moment has these events in their snapshot, and must not be set back by them.
        if (readers := self.readers) and self._loop:
            self._loop.call_soon_threadsafe(_deliver, events, readers)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(heartbeat=30, compress=False, max_msg_size=64 * 1024)
        if not socket.can_prepare(request):
            return refusal(426, "This address is a WebSocket. Connect with a WebSocket client, or GET /api/agents.")
        if not await had_first_look(self._hub):
            return not_ready()
        await socket.prepare(request)
        reader = _Reader(request, socket)
        self._loop = asyncio.get_running_loop()
        self.readers = (*self.readers, reader)
        sending = asyncio.create_task(reader.send_forever())
        try:
            reader.offer([snapshot_message(self._hub.snapshot)])
            async for _ in socket:  # Reading answers pings and notices the end. What a client says means nothing.
                pass
        finally:
            self.readers = tuple(each for each in self.readers if each is not reader)
            sending.cancel()
        return socket

    async def close(self, app: web.Application) -> None:
        await asyncio.gather(*(reader.say_goodbye() for reader in self.readers))


def _deliver(events: Sequence[Event], readers: Sequence[_Reader]) -> None:
    if messages := [message for _, message in change_messages(events)]:
        for reader in readers:
            reader.offer(messages)


STREAM = web.AppKey("stream", Stream)
METRICS: tuple[Family[Stream], ...] = (
    Family("panewatch_websocket_clients", "Open WebSocket connections.", lambda stream: len(stream.readers)),
)


def install(app: web.Application, runtime: Runtime) -> None:
    stream = app[STREAM] = Stream(runtime.hub)
    runtime.hub.subscribe(stream.hand_on)
    runtime.registry.register(FamilyCollector(METRICS, lambda: stream))
    app.router.add_get("/ws", stream.handle)
    app.on_shutdown.append(stream.close)
