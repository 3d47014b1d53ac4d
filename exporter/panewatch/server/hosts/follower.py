"""Keeps the connection to one host, reads its WebSocket, and says what state the host is in."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from typing import NoReturn

import aiohttp
from msgspec import Raw

from panewatch import __version__
from panewatch.printable import cut, printable
from panewatch.server.hosts.connection import ANSWER_SECONDS, Connection, Unreachable, connect, token_file
from panewatch.server.hosts.messages import (
    LONGEST_NAME,
    MOST_AGENTS,
    MOST_BYTES,
    MOST_RECORD_BYTES,
    FarHealth,
    FarRecord,
    Unreadable,
    decoded,
    envelope_of,
    name_in,
)
from panewatch.server.hosts.state import FollowedHost
from panewatch.server.hosts.view import HostStatus
from panewatch.server.runtime import Runtime

log = logging.getLogger(__name__)
# A host tells its health every 2 s.
SILENCE_SECONDS = 10.0
_LOADING_SECONDS = 60.0  # for its list of agents, which may be megabytes on a slow line
FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 30.0
# Logins that keep failing get an address banned, as by fail2ban.
_REFUSED_LOGIN_RETRY_SECONDS = 300.0
_STEADY_SECONDS = 5.0
_OTHER_VERSION_RETRY_SECONDS = 15.0
# A smaller difference between the clocks cannot be told from a slow line, and is left alone.
_SKEW_SECONDS = 2.0
_SAME_VERSION = "Install the same version on both machines, and restart it."


class _Duplicate(Exception):
    """The host's agents are shown already, under another name."""


class Follower:
    def __init__(self, host: FollowedHost, runtime: Runtime) -> None:
        self._host, self._hosts, self._runtime = host, runtime.hosts, runtime
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._refusals = 0
        self._sizes: dict[str, int] = {}  # of its records
        self._lags: deque[float] = deque(maxlen=8)

    async def run(self) -> None:
        """Follows the host until it is cancelled, or the host turns out to be a duplicate."""
        host = self._host
        while True:
            try:
                await self._follow()
            except Unreachable as failure:
                self._note_lost(failure.kind, str(failure))
            except _Duplicate as duplicate:
                host.records, host.has_listed = {}, True
                self._note_lost("duplicate", f"{duplicate} Remove {host.name} from `host`.")
                return
            except Exception:
                log.exception("Following the host %s failed", host.name)
                self._note_lost("away", "Following it failed. This exporter's log has the cause.")
            await asyncio.sleep(self._next_wait())

    def _next_wait(self) -> float:
        wait, self._retry_seconds = self._retry_seconds, min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)
        self._refusals = self._refusals + 1 if self._host.status == "refused" and self._host.host.ssh else 0
        return min(60.0 * self._refusals, _REFUSED_LOGIN_RETRY_SECONDS) or wait

    async def _follow(self) -> NoReturn:
        host = self._host
        async with connect(host.host, self._runtime.settings) as connection:
            host.connection = connection
            try:
                while True:
                    with contextlib.suppress(Unreadable):
                        await self._check_version(connection)
                        await self._read(connection)
                    # The connection stays, since Prometheus can scrape any version through it.
                    cause = f"It has panewatch {host.version}, and this one, {__version__}, cannot read its agents."
                    self._note_lost("other_version", f"{cause} {_SAME_VERSION}")
                    await asyncio.sleep(_OTHER_VERSION_RETRY_SECONDS)
            except (aiohttp.ClientError, OSError, Unreachable) as error:
                failure = connection.explain(error)
                # Noted here too, since ending ssh takes a moment.
                self._note_lost(failure.kind, str(failure))
                raise failure from None
            finally:
                host.connection = None

    async def _check_version(self, connection: Connection) -> None:
        """The first release does not answer a hello, which would pass for a hang. It also lacks this route."""
        timeout = aiohttp.ClientTimeout(total=ANSWER_SECONDS)
        async with connection.session.get(connection.url("/api/hosts"), allow_redirects=False, timeout=timeout) as got:
            self._host.version = printable(got.headers.get("Panewatch-Version", connection.version))[:40]
        if got.status == 401:
            raise self._wrong_token()
        if got.status == 404:
            raise Unreadable
        if got.status != 200:
            raise ConnectionError

    async def _read(self, connection: Connection) -> NoReturn:
        opened, loop = time.monotonic(), asyncio.get_running_loop()
        timeout = aiohttp.ClientWSTimeout(ws_close=0.1)
        async with (
            asyncio.timeout(SILENCE_SECONDS) as deadline,
            contextlib.AsyncExitStack() as stack,
        ):
            try:
                opening = connection.session.ws_connect(
                    connection.url("/ws?own=1"), max_msg_size=MOST_BYTES, timeout=timeout
                )
                socket = await stack.enter_async_context(opening)
            except aiohttp.WSServerHandshakeError as error:
                if error.status >= 500:
                    raise Unreachable("hung", "It has not yet had its first look at tmux. See its log.") from None
                raise Unreachable("refused", "No WebSocket gets through to it. Make its proxy pass them on.") from None
            deadline.reschedule(loop.time() + _LOADING_SECONDS)
            await socket.send_json({"type": "hello", "key": connection.token})
            health = await self._load(socket)
            while True:
                deadline.reschedule(loop.time() + SILENCE_SECONDS)
                health = await self._read_changes(socket, health)
                self._note_health(health)
                if time.monotonic() - opened > _STEADY_SECONDS:
                    self._retry_seconds = FIRST_RETRY_SECONDS

    async def _load(self, socket: aiohttp.ClientWebSocketResponse) -> FarHealth:
        """A hello is answered by the health, and then by the private records. What comes before those is public."""
        health = None
        while True:
            envelope = envelope_of(data := await _receive(socket))
            if envelope.type == "health":
                health = self._checked(data)
            elif envelope.type == "snapshot" and health:
                break
        host, records = self._host, await asyncio.to_thread(lambda: [*map(_record_in, envelope.agents)])
        host.records, host.unreadable, self._sizes = {}, set(), {}
        for sent, record in zip(envelope.agents, records, strict=True):
            self._keep(record.name if record else name_in(sent), record, len(sent))
        host.has_listed = True
        self._lags.clear()
        self._note_health(health, is_news=True)
        return health

    async def _read_changes(self, socket: aiohttp.ClientWebSocketResponse, health: FarHealth) -> FarHealth:
        """Takes changes until the next health comes."""
        host = self._host
        while (envelope := envelope_of(data := await _receive(socket))).type != "health":
            if envelope.type == "snapshot" or not (name := printable(envelope.agent)):
                raise Unreadable
            was_all_read = not host.unreadable
            self._take_change(name, data if envelope.type == "agent" else None)
            if was_all_read == (not host.unreadable):
                self._hosts.refresh(host, [name])
            else:
                self._set(*self._status_by(health), is_news=True)
        return self._checked(data)

    def _take_change(self, name: str, data: bytes | None) -> None:
        """With no `data`, the agent has left."""
        host = self._host
        host.unreadable.discard(cut(name, LONGEST_NAME))
        if data is None:
            host.records.pop(name, None)
            self._sizes.pop(name, None)
        else:
            self._keep(name, _record_in(data), len(data))
        if len(host.records) + len(host.unreadable) > MOST_AGENTS or sum(self._sizes.values()) > MOST_BYTES:
            raise _too_much()

    def _keep(self, name: str, record: FarRecord | None, size: int) -> None:
        """An agent of the host's own hosts is left out, so that hosts which name each other do not loop."""
        if not record or record.name != name:
            self._host.unreadable.add(cut(name, LONGEST_NAME))
        elif not record.host:
            self._host.records[name], self._sizes[name] = record, size

    def _checked(self, data: bytes) -> FarHealth:
        health = decoded(data, FarHealth)
        if not health.signed_in:
            raise self._wrong_token()
        if health.exporter_id == self._runtime.exporter_id:
            raise _Duplicate("It is this very exporter, whose agents are shown under their own names.")
        # The name that comes first in the settings wins, so that ids are the same after a restart.
        for earlier in self._hosts.followed.values():
            if earlier is self._host:
                break
            if earlier.exporter_id == health.exporter_id:
                raise _Duplicate(f"It is the same exporter as {earlier.name}.")
        return health

    def _note_health(self, health: FarHealth, *, is_news: bool = False) -> None:
        host, now = self._host, time.time()
        before = (host.is_live, host.hung_sockets, host.supervisor, host.clock_lag)
        # The message that was quickest on its way says most about the clocks.
        self._lags.append(now - health.now)
        if abs((lag := min(self._lags)) - host.clock_lag) > _SKEW_SECONDS:
            host.clock_lag = round(lag)
        host.exporter_id, host.supervisor = health.exporter_id, health.supervisor
        host.taken_at = min(health.taken_at, health.now) + lag
        host.hung_sockets = frozenset(socket for socket, status in health.servers.items() if status == "hung")
        # One tmux server that hangs makes a host stale, but what it says of its other servers still holds.
        is_polling = bool(host.hung_sockets) and health.now - health.taken_at < SILENCE_SECONDS
        host.is_live = not health.stale or is_polling
        is_news |= before != (host.is_live, host.hung_sockets, host.supervisor, host.clock_lag)
        self._set(*self._status_by(health), is_news=is_news)

    def _status_by(self, health: FarHealth) -> tuple[HostStatus, str | None]:
        host = self._host
        if host.hung_sockets:
            sockets = cut(", ".join(sorted(host.hung_sockets)), 300)
            return "hung", f"Its tmux does not answer at {sockets}. Run `panewatch doctor` there."
        if health.stale:
            return "hung", "It has stopped looking at tmux. Run `panewatch doctor` there."
        if host.unreadable:
            cause = f"It has panewatch {host.version}, and this one, {__version__}, cannot read all of its agents."
            return "other_version", f"{cause} {_SAME_VERSION}"
        if host.version != __version__:
            return "up", f"It has panewatch {host.version}, and this one is {__version__}."
        return "up", None

    def _note_lost(self, status: HostStatus, detail: str) -> None:
        host = self._host
        was_live, host.is_live, host.exporter_id = host.is_live, False, None
        self._set(status, detail, is_news=was_live)

    def _set(self, status: HostStatus, detail: str | None, *, is_news: bool) -> None:
        """With `is_news`, its agents are shown anew even if the status is as it was."""
        host, before = self._host, (self._host.status, self._host.detail)
        # One outage may have several causes in turn.
        if (status == "up") != (host.status == "up"):
            host.since = time.time()
        host.status, host.detail = status, detail
        if status != before[0]:
            log.log(logging.INFO if status == "up" else logging.WARNING, "%s", host.view.in_full)
        if is_news or before != (status, detail):
            self._hosts.refresh(host)

    def _wrong_token(self) -> Unreachable:
        host = self._host.host
        if host.ssh:
            remedy = "Restart panewatch there, or give the address its state folder."
            return Unreachable("refused", f"It does not take the token that ssh has read. {remedy}")
        file = token_file(host, self._runtime.settings)
        return Unreachable("refused", f"It does not take the token in {file}. Copy its file `token` there again.")


async def _receive(socket: aiohttp.ClientWebSocketResponse) -> bytes:
    # Messages that are waiting would otherwise be read with no turn for anything else.
    await asyncio.sleep(0)
    frame = await socket.receive()
    if frame.type is aiohttp.WSMsgType.TEXT:
        return str(frame.data).encode()
    if isinstance(frame.data, aiohttp.WebSocketError) and frame.data.code == aiohttp.WSCloseCode.MESSAGE_TOO_BIG:
        raise _too_much()
    raise Unreadable if frame.type is aiohttp.WSMsgType.BINARY else ConnectionError


def _too_much() -> Unreachable:
    limits = f"{MOST_AGENTS:,} agents or {MOST_BYTES >> 20} MB"
    return Unreachable("refused", f"It sends more than {limits}. Watch a fleet of that size with Prometheus.")


def _record_in(data: bytes | Raw) -> FarRecord | None:
    try:
        return decoded(data, FarRecord) if len(data) <= MOST_RECORD_BYTES else None
    except Unreadable:
        return None
