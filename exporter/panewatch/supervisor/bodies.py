"""Reads the body of a request to the supervisor."""

from typing import Annotated, TypeVar

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from panewatch.errors import UserError

Shape = TypeVar("Shape")
Name = Annotated[str, Meta(min_length=1, max_length=200)]


class Body(Struct, frozen=True, forbid_unknown_fields=True):
    """The body of a request to the supervisor."""


async def decoded(request: web.Request, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"The body is not what this route takes: {error}. Correct it.") from None
