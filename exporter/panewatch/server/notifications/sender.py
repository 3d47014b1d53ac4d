"""Starts `apprise_worker` for one message, and ends it. A URL reaches it through a pipe, never in its arguments."""

import asyncio
import contextlib
import os
import signal
import sys
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from hashlib import blake2b

import msgspec
from msgspec import Struct

import panewatch
from panewatch.errors import UserError
from panewatch.server.notifications.message import Message

DEADLINE_SECONDS = 45.0
_WORKER = "panewatch.server.notifications.apprise_worker"


class Receipt(Struct, frozen=True):
    """What to write in which database once the message has been taken."""

    file: str
    channel: str
    keys: tuple[str, ...]


class Delivery(Struct, frozen=True):
    message: Message
    receipt: Receipt | None = None


class Outcome(Struct, frozen=True):
    service: str = ""
    failure: str = ""


class SendFailed(Exception):
    """A message was not sent. The text is a clause that says why, and holds no part of the URL."""


class Channel:
    """One Apprise URL. Its name, such as `ntfy` or `ntfy-2`, is no secret."""

    def __init__(self, url: str, name: str) -> None:
        self.url, self.name = url, name
        self.key = blake2b(os.fsencode(url), digest_size=8).hexdigest()


class Sender:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self.service = ""

    async def load(self, url: str) -> None:
        self.service = (await self._ask(os.fsencode(url), DEADLINE_SECONDS)).service

    async def send(self, message: Message, receipt: Receipt | None = None, deadline: float = DEADLINE_SECONDS) -> None:
        await self._ask(Delivery(message, receipt), deadline)

    async def _ask(self, request: object, deadline: float) -> Outcome:
        assert self._process.stdin and self._process.stdout
        try:
            async with asyncio.timeout(deadline):
                self._process.stdin.write(msgspec.json.encode(request) + b"\n")
                outcome = msgspec.json.decode(await self._process.stdout.readline(), type=Outcome)
        except TimeoutError:
            raise SendFailed(f"it hung, and was given up after {deadline:g} s") from None
        except msgspec.DecodeError:
            raise SendFailed("Apprise ended without a result") from None
        if outcome.failure:
            raise SendFailed(outcome.failure)
        return outcome


@contextlib.asynccontextmanager
async def sender_for(url: str) -> AsyncIterator[Sender]:
    """Yields a sender that has loaded Apprise and accepted the URL. Raises SendFailed."""
    search_path = filter(None, (os.environ.get("PYTHONPATH"), os.path.dirname(panewatch.__path__[0])))
    try:
        process = await asyncio.create_subprocess_exec(
            # -P keeps out the modules of the working directory, which may be anyone's project.
            *(sys.executable, "-P", "-m", _WORKER),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(search_path)},
            start_new_session=True,
        )
    except OSError as error:
        raise SendFailed(f"no process could be started for it ({error.strerror})") from None
    try:
        sender = Sender(process)
        await sender.load(url)
        yield sender
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(b""), 2)


async def checked_channels(urls: Sequence[str]) -> list[Channel]:
    """Names each URL after its service, and sends nothing. Raises UserError for one that Apprise refuses."""

    async def service_of(url: str) -> str | SendFailed:
        try:
            async with sender_for(url) as sender:
                return sender.service
        except SendFailed as failure:
            return failure

    distinct, channels, named = list(dict.fromkeys(urls)), [], Counter[str]()
    for url, service in zip(distinct, await asyncio.gather(*map(service_of, distinct)), strict=True):
        if isinstance(service, SendFailed):
            which = f"URL number {urls.index(url) + 1} of `notify`" if len(urls) > 1 else "The URL in `notify`"
            remedy = "Correct --notify, PANEWATCH_NOTIFY or the config file. An example is ntfy://ntfy.sh/YOUR-TOPIC."
            raise UserError(f"{which} cannot be used: {service}. {remedy}")
        named[service] += 1
        channels.append(Channel(url, service if named[service] == 1 else f"{service}-{named[service]}"))
    return channels


async def send_to_each(channels: Sequence[Channel], message: Message) -> dict[str, str | None]:
    """Tries each channel once, all at the same time. Returns why it failed, or None, by its name."""

    async def failure_of(channel: Channel) -> str | None:
        try:
            async with sender_for(channel.url) as sender:
                await sender.send(message)
        except SendFailed as failure:
            return str(failure)
        return None

    failures = await asyncio.gather(*map(failure_of, channels))
    return {channel.name: failure for channel, failure in zip(channels, failures, strict=True)}
