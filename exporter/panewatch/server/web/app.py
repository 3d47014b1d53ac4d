"""The web application as every exporter has it: access rules, /metrics and health. The parts add the rest."""

import asyncio
import zlib

from aiohttp import web

from panewatch import __version__
from panewatch.hub import Hub
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import ACCESS, MAX_BODY_BYTES, Access, guard, needs_no_token, open_to_scrapers
from panewatch.server.web.replies import refusal

# The classic text format, which Prometheus 2 and 3 both take, whatever they say that they would prefer.
METRICS_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_HEADERS = {
    "Panewatch-Version": __version__,  # by which a command tells us from another program on our port
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    # No other site may frame an answer, or load one as a script or an image.
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def create_app(runtime: Runtime) -> web.Application:
    # Rendering is CPU work, so scrapes that overlap gain nothing by running together, and would slow the polling.
    one_at_a_time = asyncio.Lock()

    def render(compressed: bool) -> bytes:
        if not compressed:
            return b"".join(runtime.render_metrics())
        gzip = zlib.compressobj(level=1, wbits=16 + zlib.MAX_WBITS)
        return b"".join([*map(gzip.compress, runtime.render_metrics()), gzip.flush()])

    @open_to_scrapers
    async def metrics(request: web.Request) -> web.Response:
        compressed = takes_gzip(request)
        async with one_at_a_time:
            body = await asyncio.to_thread(render, compressed)
        headers = {"Content-Type": METRICS_CONTENT_TYPE, "Vary": "Accept-Encoding"}
        return web.Response(body=body, headers=headers | ({"Content-Encoding": "gzip"} if compressed else {}))

    @needs_no_token
    async def healthy(request: web.Request) -> web.Response:
        return web.Response(text="panewatch is healthy.\n")

    @needs_no_token
    async def ready(request: web.Request) -> web.Response:
        return web.Response(text="panewatch is ready.\n") if runtime.hub.snapshot.taken_at else not_ready()

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app[ACCESS] = Access(runtime.settings)
    app.on_response_prepare.append(_add_headers)
    app.add_routes([web.get("/metrics", metrics), web.get("/-/healthy", healthy), web.get("/-/ready", ready)])
    return app


async def had_first_look(hub: Hub) -> bool:
    """Waits a moment for it, because an empty list from before the first look would say that there are no agents."""
    for _ in range(60):
        if hub.snapshot.taken_at:
            return True
        await asyncio.sleep(0.05)
    return False


def not_ready() -> web.Response:
    return refusal(503, "The exporter is still starting. Try again in a moment.")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def takes_gzip(request: web.Request) -> bool:
    accepted = request.headers.get("Accept-Encoding", "")
    offers = (offer.partition(";q=") for offer in accepted.lower().replace(" ", "").split(","))
    return any(coding == "gzip" and (not weight or weight.strip("0.")) for coding, _, weight in offers)
