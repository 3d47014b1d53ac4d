"""A connection to another machine's exporter, over ssh or HTTP, with that exporter's token."""

import contextlib
import os
import ssl
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp

from panewatch.config.hosts import Host
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.hosts.errors import Unreachable
from panewatch.server.hosts.ssh import Tunnel, open_tunnel
from panewatch.server.web.tokens import ADMIN_FILE, read_token

__all__ = ["Connection", "Unreachable", "connect", "token_file"]

CONNECT_SECONDS = 5
ANSWER_SECONDS = 10


class Connection:
    def __init__(self, host: Host, session: aiohttp.ClientSession, tunnel: Tunnel | None) -> None:
        self.host = host
        self.session = session  # it sends the token, and takes a redirect for a failure
        self.token = ""
        self.version = ""  # the far panewatch's
        self._tunnel = tunnel

    def url(self, path: str) -> str:
        """`path` is already encoded."""
        return ("http://localhost" if self._tunnel else self.host.address) + path

    def explain(self, error: Exception) -> Unreachable:
        """Puts the failure of a request in the person's terms."""
        if isinstance(error, Unreachable):
            return error
        if self._tunnel and (failure := self._tunnel.failure()):
            return failure
        if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ConnectionTimeoutError):
            return Unreachable("hung", f"panewatch at {self._place} does not answer. See its log, and restart it.")
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = getattr(error.certificate_error, "verify_message", "it is not valid").rstrip(".")
            remedy = "Use the name that it was made for. To trust your own authority, set SSL_CERT_FILE to its file."
            return Unreachable("refused", f"The certificate of {self._place} cannot be trusted: {cause}. {remedy}")
        if isinstance(error, ssl.SSLError):
            return Unreachable("refused", f"What answers at {self._place} does not speak TLS. Try http://.")
        if isinstance(error, aiohttp.ClientResponseError):
            return self._not_panewatch()
        return Unreachable("away", f"Nothing answers at {self._place}. Check that `panewatch serve` runs there.")

    async def check_is_panewatch(self) -> None:
        """Asks with no token, so that another program on the port never gets it."""
        timeout = aiohttp.ClientTimeout(total=ANSWER_SECONDS, sock_connect=CONNECT_SECONDS)
        try:
            async with self.session.get(self.url("/-/healthy"), timeout=timeout) as response:
                self.version = printable(response.headers.get("Panewatch-Version", ""))[:40]
        except (aiohttp.ClientError, OSError) as error:
            raise self.explain(error) from None
        if response.status in (502, 503, 504):
            raise self.explain(ConnectionError())
        if not self.version:
            raise self._not_panewatch()
        if response.status == 403:
            remedy = "Start it with that address as --public-url, or that name as --allow-host."
            raise Unreachable("refused", f"panewatch at {self._place} does not know itself by that name. {remedy}")
        if response.status != 200:
            raise Unreachable("refused", f"panewatch at {self._place} answered {response.status}. Check the address.")

    @property
    def _place(self) -> str:
        if self._tunnel and self.host.ssh:
            return f"{self._tunnel.address} on {self.host.ssh.destination}"
        return self.host.address

    def _not_panewatch(self) -> Unreachable:
        return Unreachable("refused", f"What answers at {self._place} is not panewatch. Check the address.")


@contextlib.asynccontextmanager
async def connect(host: Host, settings: Settings) -> AsyncIterator[Connection]:
    """Makes one attempt, which has a deadline, and raises Unreachable if it fails. Leaving it ends ssh."""
    async with contextlib.AsyncExitStack() as stack:
        tunnel = await stack.enter_async_context(open_tunnel(host.ssh)) if host.ssh else None
        token = tunnel.token if tunnel else _copied_token(host, settings)
        # A request on a kept connection that has died cannot be told from one that was carried out and then cut off.
        connector = (
            aiohttp.UnixConnector(tunnel.socket, force_close=True) if tunnel else aiohttp.TCPConnector(force_close=True)
        )
        session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), middlewares=(_refuse_redirect,)
        )
        connection = Connection(host, await stack.enter_async_context(session), tunnel)
        await connection.check_is_panewatch()
        connection.token = token
        session.headers["Authorization"] = f"Bearer {token}"
        yield connection


async def _refuse_redirect(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """No route that we use redirects, and following one would hand the token to another address."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.ClientResponseError(response.request_info, (), status=response.status, message="a redirect")
    return response


def token_file(host: Host, settings: Settings) -> Path:
    """Where the person puts the token of a host that has an http:// or https:// address."""
    return Path(settings.state_dir, "host-tokens", host.name)


def _copied_token(host: Host, settings: Settings) -> str:
    file = token_file(host, settings)
    remedy = f"Copy the file `{ADMIN_FILE}` from the state folder of {host.name} to {file}."
    if not os.path.lexists(file):
        raise Unreachable("refused", f"The token of {host.name} is missing. {remedy}")
    try:
        return read_token(file, remedy)
    except UserError as error:
        raise Unreachable("refused", str(error)) from None
