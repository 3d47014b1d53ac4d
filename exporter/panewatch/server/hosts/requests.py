"""One request to another host, and what is known of it when no good reply comes."""

import asyncio
from typing import NamedTuple

import aiohttp
from yarl import URL

from panewatch.server.hosts.messages import MOST_BYTES, Unreadable
from panewatch.server.hosts.state import FollowedHost
from panewatch.server.web.access import VIA_HEADER


class NotSent(Exception):
    """The request never left this machine."""


class NoReply(Exception):
    """The request may or may not have been carried out."""


class FarReply(NamedTuple):
    status: int
    body: bytes


async def ask(host: FollowedHost, path: str, via: str, seconds: float, body: bytes | None = None) -> FarReply:
    """Makes a GET, or a POST of `body`, and never repeats it. `path` and `via` are already encoded."""
    if not (connection := host.connection) or not host.exporter_id or connection.session.closed:
        raise NotSent
    try:
        async with (
            asyncio.timeout(seconds),
            connection.session.request(
                "GET" if body is None else "POST",
                URL(connection.url(path), encoded=True),
                data=body,
                headers={VIA_HEADER: via, "Content-Type": "application/json"},
                allow_redirects=False,
            ) as response,
        ):
            if (received := await body_of(response, MOST_BYTES)) is None:
                raise Unreadable
            return FarReply(response.status, received)
    except aiohttp.ClientConnectorError:
        raise NotSent from None
    except (aiohttp.ClientError, OSError):
        raise NoReply from None


async def body_of(response: aiohttp.ClientResponse, most_bytes: int) -> bytes | None:
    """None as soon as it is known to be longer than that."""
    received = bytearray()
    async for chunk in response.content.iter_any():
        received += chunk
        if len(received) > most_bytes:
            return None
    return bytes(received)
