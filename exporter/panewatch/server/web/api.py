"""The JSON API."""

import time
from collections.abc import Awaitable, Callable, Sequence

from aiohttp import web
from aiohttp.typedefs import Handler

from panewatch.model import Agent, Transition
from panewatch.printable import printable
from panewatch.server.explanation import explanation
from panewatch.server.runtime import Runtime
from panewatch.server.status_line import status_line
from panewatch.server.view import health_of, private_view_of, view_of
from panewatch.server.web.access import ACCESS, needs_token
from panewatch.server.web.app import had_first_look, not_ready
from panewatch.server.web.replies import json_reply, refusal

STRIP_SECONDS = 3600


def install(app: web.Application, runtime: Runtime) -> None:
    hub = runtime.hub

    def once_ready(answer: Callable[[web.Request], web.Response]) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            return answer(request) if await had_first_look(hub) else not_ready()

        return handle

    def about_one(describe: Callable[[web.Request, Agent], object]) -> Handler:
        def answer(request: web.Request) -> web.Response:
            name, snapshot = request.match_info["name"], hub.snapshot
            if agent := snapshot.find(name):
                return json_reply(describe(request, agent))
            known = sorted(printable(agent.name) for agent in snapshot.agents.values())
            return refusal(404, f"No agent is named {name[:200]!r}. Use one of the names under `known`.", known=known)

        return once_ready(answer)

    def last_hour(request: web.Request) -> web.Response:
        snapshot, start = hub.snapshot, time.time() - STRIP_SECONDS
        named = request.query.getall("agent", [])
        chosen = filter(None, map(snapshot.find, named)) if named else snapshot.agents.values()
        return json_reply({printable(each.name): _since(start, runtime.transitions(each.name)) for each in chosen})

    async def health(request: web.Request) -> web.Response:
        return json_reply(health_of(hub.snapshot, time.time(), runtime.settings.poll_interval))

    def record(request: web.Request, agent: Agent) -> object:
        return private_view_of(agent) if request.app[ACCESS].has_token(request) else view_of(agent)

    def line(request: web.Request) -> web.Response:
        is_stale = hub.snapshot.is_stale(time.time(), runtime.settings.poll_interval)
        return web.Response(text=status_line(hub.snapshot.by_urgency(), is_stale) + "\n")

    everyone = once_ready(lambda request: json_reply([record(request, each) for each in hub.snapshot.by_urgency()]))
    one = "/api/agents/{name:.+}"  # a name may hold slashes
    app.add_routes(
        [
            web.get("/api/health", health),
            web.get("/api/transitions", once_ready(last_hour)),
            web.get("/api/status-line", once_ready(line)),
            web.get("/api/agents", everyone),
            web.get("/api/agents/", everyone),
            web.get(f"{one}/transitions", about_one(lambda _, agent: list(runtime.transitions(agent.name)))),
            web.get(f"{one}/evidence", needs_token(about_one(lambda _, agent: explanation(agent)))),
            web.get(one, about_one(record)),
        ]
    )


def _since(start: float, transitions: Sequence[Transition]) -> list[Transition]:
    """Those after `start`, and the one that was in force then."""
    recent = list(transitions)
    first_after = next((index for index, each in enumerate(recent) if each.at > start), len(recent))
    return recent[max(0, first_after - 1) :]
