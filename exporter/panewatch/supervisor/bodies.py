"""Reads the body of a request to the supervisor."""

from typing import TypeVar

import msgspec
from aiohttp import web

from panewatch.errors import UserError

Body = TypeVar("Body")


async def decoded(request: web.Request, shape: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"The body is not what this route takes: {error}. Correct it.") from None
