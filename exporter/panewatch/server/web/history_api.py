"""The routes of the page's History view: the digest, cost by day and by repository, and the search."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable
from datetime import tzinfo
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from panewatch.errors import UserError
from panewatch.history.index import opened_index
from panewatch.history.queries.checkpoint import Checkpoint, read_mark, set_looked
from panewatch.history.queries.dates import read_start
from panewatch.history.queries.periods import END_OF_TIME
from panewatch.history.queries.search import search
from panewatch.history.queries.zones import local_zone, named_zone
from panewatch.printable import cut
from panewatch.server.history_view import DigestStart, cost_view, digest_view, shown
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import needs_token
from panewatch.server.web.replies import json_reply, refusal

_MOST_DAYS, _USUAL_DAYS = 3660, 30
_MOST_CONVERSATIONS, _USUAL_CONVERSATIONS = 100, 20
_MOST_SKIPPED = 100_000_000
_LONGEST_TEXT = 500
_Body = TypeVar("_Body")


class _Looked(msgspec.Struct, forbid_unknown_fields=True):
    mark: str


class _Routes:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # Queries are CPU work, so together they would gain nothing, and would take the threads that scrapes need.
        self._one_at_a_time = asyncio.Lock()

    @needs_token
    async def digest(self, request: web.Request) -> web.Response:
        given, now = _parameters(request, "since", "zone"), time.time()
        zone = await _zone(given)
        since = read_start("`since`", given["since"], now, zone) if "since" in given else None
        if since is not None and since > now:
            raise UserError(f"`since` {given['since']!r} is in the future.")
        return await self._digest(since, None, now, zone)

    async def digest_again(self, request: web.Request) -> web.Response:
        """It is a POST only because a mark is too long for an address."""
        zone, start = await _zone(_parameters(request, "zone")), await _body(request, DigestStart)
        if (start.since is None) == (start.after is None):
            raise UserError("Give either `since` or `after`, as in the `start` of an earlier digest.")
        if start.since is not None and not 0 <= start.since <= END_OF_TIME:
            raise UserError(f"`since` is {start.since:g}, which is not a time in Unix seconds.")
        after = None if start.after is None else read_mark(start.after)
        return await self._digest(start.since, after, time.time(), zone)

    async def looked(self, request: web.Request) -> web.Response:
        mark = (await _body(request, _Looked)).mark
        looked_at = read_mark(mark).at

        def note(database: sqlite3.Connection) -> dict[str, float]:
            set_looked(database, mark)
            return {"lookedAt": looked_at}

        return await self._answer(note)

    async def cost(self, request: web.Request) -> web.Response:
        given, prices = _parameters(request, "days", "zone"), self._runtime.prices
        days, zone = _number(given, "days", _USUAL_DAYS, 1, _MOST_DAYS), await _zone(given)
        zone_name = str(zone) if "zone" in given else None
        return await self._answer(lambda database: cost_view(database, prices, days, time.time(), zone, zone_name))

    @needs_token
    async def conversations(self, request: web.Request) -> web.Response:
        given, prices = _parameters(request, "search", "limit", "offset"), self._runtime.prices
        words, offset = given.get("search", ""), _number(given, "offset", 0, 0, _MOST_SKIPPED)
        limit = _number(given, "limit", _USUAL_CONVERSATIONS, 1, _MOST_CONVERSATIONS)
        return await self._answer(
            lambda database: shown(search(database, prices, os.environ, words, limit=limit, offset=offset))
        )

    async def _digest(self, since: float | None, after: Checkpoint | None, now: float, zone: tzinfo) -> web.Response:
        prices = self._runtime.prices
        return await self._answer(lambda database: digest_view(database, prices, since, after, now, zone))

    async def _answer(self, query: Callable[[sqlite3.Connection], Any]) -> web.Response:
        """The request has been checked by now, so what fails here is the index."""
        settings = self._runtime.settings

        def run() -> msgspec.Raw:
            with opened_index(settings) as database:
                return msgspec.Raw(msgspec.json.encode(query(database)))

        try:
            async with self._one_at_a_time:
                return json_reply(await asyncio.to_thread(run))
        except UserError as error:
            return refusal(503, str(error))


def install(app: web.Application, runtime: Runtime) -> None:
    routes = _Routes(runtime)
    app.add_routes(
        [
            web.get("/api/history/digest", routes.digest),
            web.post("/api/history/digest", routes.digest_again),
            web.post("/api/history/looked", routes.looked),
            web.get("/api/history/cost", routes.cost),
            web.get("/api/history/conversations", routes.conversations),
        ]
    )


def _parameters(request: web.Request, *known: str) -> dict[str, str]:
    """A misspelt name is refused, since the answer would otherwise be for another period than was meant."""
    for name, value in request.query.items():
        if name not in known:
            raise UserError(f"There is no parameter {cut(name, 40)!r} here. Use one of: {', '.join(known)}.")
        if len(value) > _LONGEST_TEXT:
            raise UserError(f"`{name}` has more than {_LONGEST_TEXT} characters. Send fewer.")
    return dict(request.query)


def _number(given: dict[str, str], name: str, usual: int, least: int, most: int) -> int:
    text = given.get(name, str(usual))
    if not (text.isascii() and text.isdigit() and least <= int(text) <= most):
        raise UserError(f"`{name}` is {cut(text, 40)!r}. Give a whole number from {least} to {most}.")
    return int(text)


async def _zone(given: dict[str, str]) -> tzinfo:
    if "zone" not in given:
        return local_zone(os.environ)
    try:
        # For a name that is not there as it is written, it reads through the system's whole list.
        return await asyncio.to_thread(named_zone, given["zone"])
    except UserError as error:
        answer = refusal(400, str(error), code="unknown_zone")
        raise web.HTTPBadRequest(text=answer.text, content_type=answer.content_type) from None


async def _body(request: web.Request, form: type[_Body]) -> _Body:
    try:
        return msgspec.json.decode(await request.read(), type=form)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"The body is not the JSON that this route takes: {cut(str(error), 200)}.") from None
