"""The listening socket, and the connections that it accepts."""

import asyncio
import contextlib
import errno
import socket
from collections.abc import AsyncIterator

from aiohttp import web

from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.server.web.connections import Connections
from panewatch.server.web.tls import Certificate


def listening(settings: Settings) -> socket.socket:
    host, port = settings.address
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(
                f"{settings.listen} is already in use. If panewatch runs there, `panewatch open` shows its page. "
                "Otherwise stop what listens there, or choose another address with --listen."
            ) from None
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise UserError(f"Cannot listen on {settings.listen}: {cause}. Choose another address with --listen.") from None


@contextlib.asynccontextmanager
async def serving(app: web.Application, listener: socket.socket, settings: Settings) -> AsyncIterator[None]:
    connections = Connections(Certificate(settings) if settings.tls_cert or settings.tls_key else None)
    app.middlewares.insert(0, connections.middleware())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    assert runner.server
    # A burst of callers then waits its turn, and is not refused.
    listener.listen(socket.SOMAXCONN)
    accepting = asyncio.create_task(connections.serve(listener, runner.server))
    try:
        yield
    finally:
        accepting.cancel()
        await asyncio.wait([accepting])
        listener.close()
        await runner.cleanup()
