"""The supervisor's part of the exporter. While it is off, that is one metric and routes that only read."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from panewatch.errors import UserError
from panewatch.server.metrics.family import FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import needs_token
from panewatch.server.web.app import had_first_look
from panewatch.server.web.replies import json_reply, refusal
from panewatch.supervisor.status import METRICS, SUMMARIES, Status

__all__ = ["METRICS", "install"]
_ROOT = "/api/supervisor"
_ORDERS = ("send", "show", "answer", "review", "clear", "start", "resume")


def install(app: web.Application, runtime: Runtime) -> None:
    off = Status(mode="off")
    worker = None
    if runtime.settings.supervisor == "off":
        app.router.add_routes(web.post(f"{_ROOT}/{order}", _is_off) for order in _ORDERS)
    else:
        from panewatch.supervisor.orders import Orders
        from panewatch.supervisor.worker import Worker

        worker = Worker(runtime)
        app.cleanup_ctx.append(worker.lifetime)
        orders = Orders(runtime, worker)
        app.router.add_routes(
            web.post(f"{_ROOT}/{order}", _handler(runtime, getattr(orders, order))) for order in _ORDERS
        )

    def status() -> Status:
        return worker.supervisor.status if worker else off

    runtime.registry.register(FamilyCollector(METRICS, status))
    readings = _Readings(runtime, status)
    for name in ("escalations", "scan", "audit", "patterns"):
        app.router.add_get(f"{_ROOT}/{name}", getattr(readings, name))


class _Readings:
    def __init__(self, runtime: Runtime, status: Callable[[], Status]) -> None:
        self._runtime, self._status = runtime, status

    async def escalations(self, request: web.Request) -> web.Response:
        status = self._status()
        public = [
            {"id": it.id, "reason": it.reason, "agents": it.agents, "since": it.since, "summary": SUMMARIES[it.reason]}
            for it in status.escalations
        ]
        return json_reply({"mode": status.mode, "suspended": bool(status.suspended), "escalations": public})

    @needs_token
    async def scan(self, request: web.Request) -> web.Response:
        from panewatch.supervisor.rounds import report

        await had_first_look(self._runtime.hub)
        status, snapshot, settings = self._status(), self._runtime.hub.snapshot, self._runtime.settings
        troubles = [f"The supervisor is suspended. {status.suspended}"] if status.suspended else []
        if snapshot.is_stale(time.time(), settings.poll_interval) and not troubles:
            troubles.append("The exporter has no fresh view of the panes, so this may be out of date.")
        return json_reply(report(snapshot, status.escalations, troubles, settings.supervision, time.time()))

    @needs_token
    async def audit(self, request: web.Request) -> web.Response:
        from panewatch.storage.supervisor_store import read_audit

        limit = request.query.get("limit", "50")
        if not (limit.isascii() and limit.isdigit() and len(limit) < 10):
            raise UserError("`limit` is not a number. Give one such as 50.")
        state_dir = self._runtime.settings.state_dir
        return json_reply(await asyncio.to_thread(read_audit, state_dir, int(limit), request.query.get("agent")))

    @needs_token
    async def patterns(self, request: web.Request) -> web.Response:
        from panewatch.supervisor.patterns import read_patterns

        return json_reply(await asyncio.to_thread(read_patterns, self._runtime.settings.state_dir))


@needs_token
async def _is_off(request: web.Request) -> web.Response:
    return refusal(409, "The supervisor is off. Start the exporter with --supervisor act, or dry-run to try it.")


def _handler(runtime: Runtime, order: Callable[[Any], Awaitable[Any]]) -> Handler:
    shape = get_type_hints(order)["body"]

    @needs_token
    async def handle(request: web.Request) -> web.Response:
        try:
            body = msgspec.json.decode(await request.read(), type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise UserError(f"The body is not what this route takes: {error}. Correct it.") from None
        await had_first_look(runtime.hub)
        return json_reply(await order(body))

    return handle
