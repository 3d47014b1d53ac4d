"""The JSON API."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from panewatch.model import Agent, Transition
from panewatch.monitor.transitions import WHOLE_SECONDS
from panewatch.printable import printable
from panewatch.server.explanation import explanation
from panewatch.server.hosts.fleet import all_private_views, all_views
from panewatch.server.hosts.forwarding import far_transitions
from panewatch.server.runtime import Runtime
from panewatch.server.status_line import status_line
from panewatch.server.view import detail_of, health_of, limit_views_of, private_view_of, view_of
from panewatch.server.web.access import ACCESS, needs_token, token_wanted
from panewatch.server.web.app import had_first_look, not_ready
from panewatch.server.web.replies import json_reply, refusal
from panewatch.server.web.screen import LiveScreens


def install(app: web.Application, runtime: Runtime) -> None:
    hub, hosts, screens = runtime.hub, runtime.hosts, LiveScreens(runtime.hub)

    def once_ready(answer: Handler) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            return await answer(request) if await had_first_look(hub) else not_ready()

        return handle

    def for_one(answer: Callable[[web.Request, Agent], Awaitable[web.Response]]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            name, snapshot = request.match_info["name"], hub.snapshot
            if agent := snapshot.find(name):
                return await answer(request, agent)
            known = sorted(view.name for view in all_views(snapshot, hosts.agents()))
            return refusal(404, f"No agent is named {name[:200]!r}. Use one of the names under `known`.", known=known)

        return once_ready(handle)

    def about_one(describe: Callable[[web.Request, Agent], object]) -> Handler:
        async def answer(request: web.Request, agent: Agent) -> web.Response:
            return json_reply(describe(request, agent))

        return for_one(answer)

    async def last_hour(request: web.Request) -> web.Response:
        snapshot, start = hub.snapshot, time.time() - WHOLE_SECONDS
        named, by_name = request.query.getall("agent", []), {}
        for agent in filter(None, map(snapshot.find, named)) if named else snapshot.agents.values():
            encoded = msgspec.json.encode(_since(start, runtime.transitions(agent.name)))
            by_name[printable(agent.name)] = msgspec.Raw(encoded)
            # A busy fleet's hour is long, and other requests must not wait for all of it.
            await asyncio.sleep(0)
        return json_reply({**await far_transitions(request, hosts, named), **by_name})

    async def health(request: web.Request) -> web.Response:
        return json_reply(health_of(hub.snapshot, time.time(), runtime.settings.poll_interval, hosts.views()))

    async def limits(request: web.Request) -> web.Response:
        return json_reply(limit_views_of(hub.snapshot, time.time()))

    def record(request: web.Request, agent: Agent) -> object:
        return private_view_of(agent) if request.app[ACCESS].has_token(request) else view_of(agent)

    async def line(request: web.Request) -> web.Response:
        is_stale = hub.snapshot.is_stale(time.time(), runtime.settings.poll_interval)
        agents = all_views(hub.snapshot, hosts.agents()) if hosts.followed else hub.snapshot.by_urgency()
        return web.Response(text=status_line(agents, is_stale, hosts.views()) + "\n")

    async def listed(request: web.Request) -> web.Response:
        has_token = request.app[ACCESS].has_token(request)
        # A command sends its token only once it has been refused.
        if request.query.get("private") == "1" and not has_token:
            return token_wanted(request)
        return json_reply((all_private_views if has_token else all_views)(hub.snapshot, hosts.agents()))

    everyone = once_ready(listed)
    one = "/api/agents/{name:.+}"  # a name may hold slashes
    app.add_routes(
        [
            web.get("/api/health", health),
            web.get("/api/limits", once_ready(limits)),
            web.get("/api/transitions", once_ready(last_hour)),
            web.get("/api/status-line", once_ready(line)),
            web.get("/api/agents", everyone),
            web.get("/api/agents/", everyone),
            web.get(f"{one}/transitions", about_one(lambda _, agent: list(runtime.transitions(agent.name)))),
            web.get(f"{one}/evidence", needs_token(about_one(lambda _, agent: explanation(agent)))),
            web.get(f"{one}/detail", needs_token(about_one(lambda _, agent: detail_of(agent, hub.snapshot.clock)))),
            web.get(f"{one}/screen", needs_token(for_one(lambda _, agent: screens.reply(agent)))),
            web.get(one, about_one(record)),
        ]
    )


def _since(start: float, transitions: Sequence[Transition]) -> list[Transition]:
    """Those after `start`, and the one that was in force then."""
    recent = list(transitions)
    first_after = next((index for index, each in enumerate(recent) if each.at > start), len(recent))
    return recent[max(0, first_after - 1) :]
