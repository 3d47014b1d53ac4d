"""The two routes by which a person answers: a need, or an agent at its prompt."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web
from msgspec import Struct

from panewatch.errors import UserError
from panewatch.model import Reply
from panewatch.printable import printable
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import ACCESS, needs_token
from panewatch.server.web.app import had_first_look, not_ready
from panewatch.server.web.replies import json_reply, refusal
from panewatch.supervisor.answers import Answers, Outcome
from panewatch.supervisor.attempt import NotAnswered
from panewatch.supervisor.bodies import decoded
from panewatch.supervisor.worker import Worker

_MOST_AT_ONCE = 32


class _AnswerBody(Reply, frozen=True):
    mark: str | None = None


class _ReplyBody(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    text: str
    since: float
    looked_at: float = 0.0  # when the caller read the record, by the exporter's clock


class AnswerRoutes:
    def __init__(self, runtime: Runtime, worker: Worker) -> None:
        self._hub, self._worker, self._answers = runtime.hub, worker, Answers(runtime, worker)
        # An answer goes on to its end even if the person's connection does not.
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE, "answer")

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)

    @needs_token
    async def answer(self, request: web.Request) -> web.Response:
        body, need_id = await decoded(request, _AnswerBody), request.match_info["id"]
        reply, caller = Reply(body.choice, body.options, body.text, body.questions), request.app[ACCESS].caller(request)
        return await self._respond(need_id, lambda: self._answers.to_need(need_id, reply, body.mark, caller))

    @needs_token
    async def reply(self, request: web.Request) -> web.Response:
        body, name = await decoded(request, _ReplyBody), request.match_info["name"]
        caller = request.app[ACCESS].caller(request)
        return await self._respond(
            None, lambda: self._answers.to_agent(name, body.text, body.since, body.looked_at, caller)
        )

    async def _respond(self, need_id: str | None, work: Callable[[], Outcome]) -> web.Response:
        if not await had_first_look(self._hub):
            return not_ready()
        counts = self._worker.supervisor.answers
        try:
            outcome, message = await asyncio.wrap_future(self._threads.submit(work))
        except NotAnswered as refused:
            counts["duplicate" if refused.code == "answered" else refused.code] += 1
            return refusal(409, str(refused), code=refused.code)
        except UserError:
            counts["invalid"] += 1
            raise
        counts[outcome] += 1
        body = {"id": need_id, "outcome": outcome, "message": printable(message)}
        return json_reply(body, 200 if outcome == "answered" else 202)
