"""JSON replies. A refusal is `{"error": "The cause. The remedy."}`."""

from typing import Any

import msgspec
from aiohttp import web

from panewatch.printable import printable


def json_reply(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


def refusal(status: int, message: str, **more: Any) -> web.Response:
    return json_reply({"error": printable(message), **more}, status)
