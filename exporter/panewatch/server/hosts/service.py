"""The exporter's part for other hosts: their followers, their route and their metric."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from aiohttp import web

from panewatch.model import Changed, Event
from panewatch.server.hosts import scrape
from panewatch.server.hosts.follower import Follower
from panewatch.server.hosts.forwarding import forwarding
from panewatch.server.hosts.state import Hosts
from panewatch.server.metrics.family import Family, FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.web.replies import json_reply

HOSTS = web.AppKey("hosts", Hosts)
METRICS: tuple[Family[Hosts], ...] = (
    Family(
        "panewatch_host_up",
        "1 while all agents of a host that `--host` names are known. 0 while it is away, hung, refused or unreadable.",
        lambda hosts: {
            (host.name,): int(host.status == "up") for host in hosts.followed.values() if host.status != "duplicate"
        },
        ("host",),
    ),
)


def install(app: web.Application, runtime: Runtime) -> None:
    hosts = app[HOSTS] = runtime.hosts

    async def listed(request: web.Request) -> web.Response:
        return json_reply(hosts.views())

    async def lifetime(app: web.Application) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()

        def hear(events: Sequence[Event]) -> None:
            if any(isinstance(each, Changed) and each.previous is None and "/" in each.agent.name for each in events):
                loop.call_soon_threadsafe(hosts.yield_names)

        runtime.hub.subscribe(hear)
        followers = [asyncio.create_task(Follower(host, runtime).run()) for host in hosts.followed.values()]
        yield
        for follower in followers:
            follower.cancel()
        await asyncio.gather(*followers, return_exceptions=True)

    runtime.registry.register(FamilyCollector(METRICS, lambda: hosts))
    app.router.add_get("/api/hosts", listed)
    scrape.install(app, runtime)
    if hosts.followed:
        app.cleanup_ctx.append(lifetime)
        app.middlewares.append(forwarding(runtime))
