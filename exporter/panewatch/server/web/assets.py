"""The page's scripts, styles and icons. They are the package's own, so anyone may have them."""

import gzip
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable

from aiohttp import web
from aiohttp.typedefs import Handler

from panewatch.server.web.access import needs_no_token
from panewatch.server.web.app import takes_gzip

STATIC = files(__package__) / "static"
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def routes(folder: Traversable = STATIC, path: str = "/static") -> Iterator[web.RouteDef]:
    """One route for each file, so no request can name any other."""
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from routes(entry, f"{path}/{entry.name}")
        elif content_type := _TYPES.get(entry.name.rpartition(".")[2]):
            yield web.get(f"{path}/{entry.name}", _handler(entry, content_type))


def _handler(file: Traversable, content_type: str) -> Handler:
    @needs_no_token
    async def handle(request: web.Request) -> web.Response:
        body = file.read_bytes()
        tag = hashlib.sha256(body).hexdigest()[:16]
        # A browser asks each time whether its copy still holds, so it never mixes two releases' modules.
        headers = {"ETag": f'W/"{tag}"', "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
        if any(held.value == tag for held in request.if_none_match or ()):
            return web.Response(status=304, headers=headers)
        if takes_gzip(request):
            body, headers["Content-Encoding"] = gzip.compress(body, 5), "gzip"
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=headers)

    return handle
