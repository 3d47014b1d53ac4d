"""Accepts connections, closes those that are idle, and keeps their number within the process's descriptors.

asyncio's own server accepts all that come, and would leave no descriptor with which to run tmux or open a transcript.
"""

import asyncio
import contextlib
import logging
import resource
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from panewatch.server.web.loopback import is_loopback
from panewatch.server.web.replies import refusal
from panewatch.server.web.tls import Certificate

log = logging.getLogger(__name__)
# Not a usual scrape interval, or a connection would often close just as Prometheus uses it again.
IDLE_SECONDS = 20.0
_MAX_CONNECTIONS = 2048
_GRACE_SECONDS = 0.5  # in which a newcomer can send its request before it may have to give way
_RETRY_SECONDS = 0.05
_TLS_FIRST_BYTE = b"\x16"


def connection_limit() -> int:
    """How many connections may be open: half of the descriptors."""
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _MAX_CONNECTIONS if descriptors == resource.RLIM_INFINITY else min(descriptors // 2, _MAX_CONNECTIONS)


@dataclass
class _Connection:
    socket: socket.socket
    is_from_this_machine: bool
    idle_since: float = field(default_factory=time.monotonic)
    transport: asyncio.Transport | None = None
    request: web.Request | None = None  # the one being handled
    unsent_bytes: int = 0

    @property
    def is_idle(self) -> bool:
        """Whether it is the caller that is being waited for, as against the exporter being at work for it."""
        return self.request is None or not self.request.content.is_eof()

    def note_progress(self) -> None:
        """A caller that is still taking in a long answer is not idle."""
        unsent = self.transport.get_write_buffer_size() if self.transport and not self.transport.is_closing() else 0
        if unsent != self.unsent_bytes:
            self.unsent_bytes, self.idle_since = unsent, time.monotonic()


class Connections:
    def __init__(self, certificate: Certificate | None) -> None:
        self._certificate = certificate
        self._open: dict[int, _Connection] = {}  # by descriptor
        self._starting: set[asyncio.Task[None]] = set()

    async def serve(self, listener: socket.socket, make_protocol: Callable[[], asyncio.Protocol]) -> None:
        """Accepts connections until it is cancelled."""
        listener.setblocking(False)
        closing = asyncio.create_task(self._close_idle_forever())
        try:
            while True:
                await _readable(listener)
                await self._make_room()
                try:
                    accepted, (peer, *_) = listener.accept()
                    accepted.setblocking(False)
                    is_near = is_loopback(peer) or peer == accepted.getsockname()[0]
                except OSError as error:
                    log.debug("Could not accept a connection: %s", error)
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
                connection = self._open[accepted.fileno()] = _Connection(accepted, is_near)
                task = asyncio.create_task(self._start(connection, make_protocol))
                self._starting.add(task)
                task.add_done_callback(self._starting.discard)
        finally:
            for task in (closing, *self._starting):
                task.cancel()

    def middleware(self) -> Middleware:
        """Notes which connections have a request in hand, and holds other machines to TLS where there is TLS."""

        @web.middleware
        async def follow(request: web.Request, handler: Handler) -> web.StreamResponse:
            underlying = request.get_extra_info("socket")
            connection = self._open.get(underlying.fileno()) if underlying else None
            if self._certificate and not request.secure and not (connection and connection.is_from_this_machine):
                return refusal(400, "This exporter speaks HTTPS to other machines. Begin the address with https://.")
            if connection is None:
                return await handler(request)
            connection.request, connection.idle_since = request, time.monotonic()
            try:
                return await handler(request)
            finally:
                connection.request, connection.idle_since = None, time.monotonic()

        return follow

    async def _start(self, connection: _Connection, make_protocol: Callable[[], asyncio.Protocol]) -> None:
        accepted, context = connection.socket, None
        try:
            # One port takes both, so that programs on this machine need not know the certificate's name.
            if self._certificate:
                await _readable(accepted)
                if accepted.recv(1, socket.MSG_PEEK) == _TLS_FIRST_BYTE:
                    context = self._certificate.context()
            loop = asyncio.get_running_loop()
            connection.transport, _ = await loop.connect_accepted_socket(make_protocol, accepted, ssl=context)
        except OSError as error:
            log.debug("A connection ended before its first request: %s", error)
        finally:
            if connection.transport is None:
                # asyncio may still be taking the socket off the loop, which it does in the next turn.
                asyncio.get_running_loop().call_soon(accepted.close)

    async def _make_room(self) -> None:
        """Waits until one more connection fits. If need be, it closes the one that has been idle for longest."""
        while len(self._open) >= connection_limit() and len(self._still_open()) >= connection_limit():
            idle = (each for each in self._open.values() if each.is_idle)
            oldest = min(idle, key=lambda each: each.idle_since, default=None)
            if oldest and time.monotonic() - oldest.idle_since > _GRACE_SECONDS:
                self._close(oldest)
            else:
                await asyncio.sleep(_RETRY_SECONDS)

    async def _close_idle_forever(self) -> None:
        while True:
            await asyncio.sleep(IDLE_SECONDS / 10)
            for connection in self._still_open():
                connection.note_progress()
                if connection.is_idle and time.monotonic() - connection.idle_since > IDLE_SECONDS:
                    self._close(connection)

    def _still_open(self) -> list[_Connection]:
        self._open = {number: each for number, each in self._open.items() if each.socket.fileno() == number}
        return list(self._open.values())

    def _close(self, connection: _Connection) -> None:
        """Whatever reads or writes the socket, at whatever stage, then finds it ended and closes it."""
        del self._open[connection.socket.fileno()]
        with contextlib.suppress(OSError):
            connection.socket.shutdown(socket.SHUT_RDWR)


async def _readable(watched: socket.socket) -> None:
    loop, ready, number = asyncio.get_running_loop(), asyncio.Event(), watched.fileno()
    loop.add_reader(number, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(number)
