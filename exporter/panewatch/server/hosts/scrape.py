"""What Prometheus needs of another host: its metrics, passed through, and an address for the links in its alerts."""

import asyncio
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from panewatch.server.hosts.agents import id_here
from panewatch.server.hosts.connection import Connection
from panewatch.server.hosts.errors import Unreachable
from panewatch.server.hosts.requests import body_of
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import needs_metrics_key, needs_no_token
from panewatch.server.web.app import METRICS_CONTENT_TYPE
from panewatch.server.web.replies import refusal

MAX_METRICS_BYTES = 64 * 1024 * 1024
_SCRAPE_SECONDS = 10


def install(app: web.Application, runtime: Runtime) -> None:
    # The host may keep its metrics closed, so they are not as open here as our own.
    @needs_metrics_key
    async def metrics(request: web.Request) -> web.Response:
        name = request.match_info["host"]
        if not (host := runtime.hosts.followed.get(name)):
            return refusal(404, f"No host is named {name[:100]!r}. /api/hosts lists them.")
        # A duplicate's agents would be counted twice.
        if not (connection := host.connection) or host.status == "duplicate":
            return refusal(503, host.view.in_full)
        try:
            return web.Response(body=await _metrics_of(connection), headers={"Content-Type": METRICS_CONTENT_TYPE})
        except (Unreachable, aiohttp.ClientError, OSError) as error:
            return refusal(502, str(connection.explain(error)))

    @needs_no_token
    async def page(request: web.Request) -> web.Response:
        need = request.query.get("need")
        query = f"?{urlencode({'need': id_here(request.match_info['host'], need)})}" if need else ""
        # Relative, for a proxy's prefix.
        return web.Response(status=302, headers={"Location": f"../../{query}"})

    app.add_routes([web.get("/hosts/{host}/metrics", metrics), web.get("/hosts/{host}/", page)])


async def _metrics_of(connection: Connection) -> bytes:
    name = connection.host.name
    async with asyncio.timeout(_SCRAPE_SECONDS), connection.session.get(connection.url("/metrics")) as response:
        if response.status != 200:
            raise Unreachable("refused", f"{name} answered {response.status} when asked for its metrics.")
        if (body := await body_of(response, MAX_METRICS_BYTES)) is None:
            raise Unreachable("refused", f"The metrics of {name} are over {MAX_METRICS_BYTES // 2**20} MB.")
    return body
