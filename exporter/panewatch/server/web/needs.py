"""The routes for needs. It also starts the measuring of their waits."""

import asyncio
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from panewatch.model import Agent
from panewatch.server.hosts.fleet import all_needs
from panewatch.server.metrics.waits import LONGEST_WAIT, Waits
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import needs_token
from panewatch.server.web.app import had_first_look, not_ready
from panewatch.server.web.replies import json_reply, refusal

METRICS = (LONGEST_WAIT,)
_CHECK_SECONDS = 0.05


def install(app: web.Application, runtime: Runtime) -> None:
    hub = runtime.hub
    Waits(hub, runtime.registry)

    def having(need_id: str) -> list[Agent]:
        return [agent for agent in hub.snapshot.agents.values() if agent.need and agent.need.id == need_id]

    @needs_token
    async def listed(request: web.Request) -> web.Response:
        return json_reply(all_needs(hub.snapshot, runtime.hosts)) if await had_first_look(hub) else not_ready()

    def in_next_poll(order: Callable[[str], None], is_done: Callable[[Agent], bool]) -> Handler:
        """Makes a handler that answers once each agent that still has the need `is_done`."""

        async def handle(request: web.Request) -> web.Response:
            if not await had_first_look(hub):
                return not_ready()
            if not having(need_id := request.match_info["id"]):
                message = f"The need {need_id[:40]!r} is not open. `panewatch needs` lists those that are."
                return refusal(409, message, code="gone")
            order(need_id)
            for _ in range(int((5 + 2 * runtime.settings.poll_interval) / _CHECK_SECONDS)):
                await asyncio.sleep(_CHECK_SECONDS)
                if all(map(is_done, having(need_id))):
                    return json_reply({"id": need_id})
            return refusal(503, "The exporter is not polling, and will do this once it is. See its log.")

        return handle

    app.add_routes(
        [
            web.get("/api/needs", listed),
            web.post("/api/needs/{id}/dismiss", in_next_poll(runtime.dismiss, lambda agent: False)),
            web.post("/api/needs/{id}/seen", in_next_poll(runtime.mark_seen, lambda agent: agent.need_is_seen)),
        ]
    )
