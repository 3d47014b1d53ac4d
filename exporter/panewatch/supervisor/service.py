"""The supervisor's part of the exporter. While it is off, that is one metric and routes that only read."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import structs

from panewatch.errors import UserError
from panewatch.model import TYPING_MODES
from panewatch.printable import printable
from panewatch.server.metrics.family import FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import ACCESS, needs_token
from panewatch.server.web.app import had_first_look
from panewatch.server.web.replies import json_reply, refusal
from panewatch.supervisor.status import METRICS, SUMMARIES, Escalation, Status, scan_command

__all__ = ["METRICS", "install"]
_ROOT = "/api/supervisor"
_COMMANDS = ("send", "show", "answer", "review", "clear")
_LAUNCH_COMMANDS = ("start", "resume")


def install(app: web.Application, runtime: Runtime) -> None:
    off = Status(mode="off")
    worker = None
    if runtime.settings.supervisor == "off":
        app.router.add_routes(web.post(f"{_ROOT}/{command}", _is_off) for command in (*_COMMANDS, *_LAUNCH_COMMANDS))
    else:
        from panewatch.supervisor.commands import Commands
        from panewatch.supervisor.launch_commands import LaunchCommands
        from panewatch.supervisor.reloading import follow_reload
        from panewatch.supervisor.worker import Worker

        worker = Worker(runtime)
        app.cleanup_ctx.append(worker.lifetime)
        runtime.reload_listeners.append(functools.partial(follow_reload, runtime, worker))
        for commands, names in (
            (Commands(runtime, worker), _COMMANDS),
            (LaunchCommands(runtime, worker), _LAUNCH_COMMANDS),
        ):
            app.router.add_routes(
                web.post(f"{_ROOT}/{name}", _handler(runtime, getattr(commands, name))) for name in names
            )

    answer = reply = _while_typing(runtime, None)
    if worker and runtime.settings.supervisor in TYPING_MODES:
        from panewatch.supervisor.answer_routes import AnswerRoutes

        routes = AnswerRoutes(runtime, worker)
        app.on_shutdown.append(worker.stop_waiting)
        app.cleanup_ctx.append(routes.lifetime)
        answer, reply = _while_typing(runtime, routes.answer), _while_typing(runtime, routes.reply)
    app.router.add_routes([web.post("/api/needs/{id}/answer", answer), web.post("/api/agents/{name:.+}/reply", reply)])

    def status() -> Status:
        if not worker or worker.supervisor.status.mode == "off":
            return off
        return structs.replace(worker.supervisor.status, answers=worker.supervisor.answers)

    runtime.registry.register(FamilyCollector(METRICS, status))
    readings = _Readings(runtime, status)
    for name in ("escalations", "pending", "scan", "audit", "patterns"):
        app.router.add_get(f"{_ROOT}/{name}", getattr(readings, name))


class _Readings:
    def __init__(self, runtime: Runtime, status: Callable[[], Status]) -> None:
        self._runtime, self._status = runtime, status

    async def escalations(self, request: web.Request) -> web.Response:
        status, has_token = self._status(), request.app[ACCESS].has_token(request)
        shown = [_escalation_view(each, has_token) for each in status.escalations]
        hint = {"command": scan_command(self._runtime.settings, "--clear")} if shown else {}
        return json_reply({"mode": status.mode, "suspended": bool(status.suspended), "escalations": shown, **hint})

    @needs_token
    async def pending(self, request: web.Request) -> web.Response:
        """The agents to which a message is on its way."""
        agents = filter(None, map(self._runtime.hub.snapshot.find, self._status().recipients))
        return json_reply({"agents": sorted(printable(agent.name) for agent in agents)})

    @needs_token
    async def scan(self, request: web.Request) -> web.Response:
        from panewatch.supervisor.scan_report import report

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


def _escalation_view(escalation: Escalation, with_text: bool) -> dict[str, Any]:
    view = {key: getattr(escalation, key) for key in ("id", "reason", "agents", "since")}
    view |= {"summary": SUMMARIES[escalation.reason], "canClear": escalation.can_clear}
    return view | {"text": printable(escalation.text)} if with_text else view


@needs_token
async def _is_off(request: web.Request) -> web.Response:
    remedy = "Start the exporter with --supervisor manual to type only what you ask for, or with act or dry-run."
    return refusal(409, f"The supervisor is off. {remedy}", code="off")


def _while_typing(runtime: Runtime, handler: Handler | None) -> Handler:
    """The mode is read for each request, since a reload may weaken it."""

    @needs_token
    async def handle(request: web.Request) -> web.StreamResponse:
        mode = runtime.settings.supervisor
        if handler and mode in TYPING_MODES:
            return await handler(request)
        cause = "The supervisor is off" if mode == "off" else "The supervisor is on a dry run"
        remedy = "To answer from here, start the exporter with --supervisor manual."
        return refusal(409, f"{cause}, so nothing was typed. {remedy}", code="off")

    return handle


def _handler(runtime: Runtime, command: Callable[[Any], Awaitable[Any]]) -> Handler:
    from panewatch.supervisor.bodies import decoded

    shape = get_type_hints(command)["body"]

    @needs_token
    async def handle(request: web.Request) -> web.StreamResponse:
        if runtime.settings.supervisor == "off":
            return await _is_off(request)
        body = await decoded(request, shape)
        await had_first_look(runtime.hub)
        return json_reply(await command(body))

    return handle
