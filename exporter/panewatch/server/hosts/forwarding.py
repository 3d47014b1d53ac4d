"""Hands each request about another host's agent or need to that host, which carries it out under its own settings."""

import asyncio
import socket
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from msgspec.structs import replace

from panewatch.config.addresses import segment
from panewatch.model import Transition
from panewatch.printable import cut
from panewatch.server.explanation import explanation
from panewatch.server.hosts.agents import FarAgent, host_and_far_id, names_here
from panewatch.server.hosts.messages import (
    FarDetail,
    FarExplanation,
    FarOutcome,
    FarRefusal,
    FarScreen,
    Unreadable,
    decoded,
)
from panewatch.server.hosts.requests import FarReply, NoReply, NotSent, ask
from panewatch.server.hosts.state import FollowedHost, Hosts
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import ACCESS, VIA_HEADER
from panewatch.server.web.replies import json_reply, refusal

_READ_SECONDS = 8.0
_STRIPS_SECONDS = 2.0  # This exporter's own agents are in the same reply.
_ORDER_SECONDS = 25.0
_ANSWER_SECONDS = 150.0
_LONGEST_MESSAGE = 2000


def forwarding(runtime: Runtime) -> Middleware:
    """It must come after the access rules, which apply to a far agent as they do to one of ours."""
    hosts = runtime.hosts

    @web.middleware
    async def forward(request: web.Request, handler: Handler) -> web.StreamResponse:
        resource, given = request.match_info.route.resource, request.match_info
        # What another host asks is about our own agents, so no request is handed on twice.
        if resource is None or VIA_HEADER in request.headers:
            return await handler(request)
        route, action = resource.canonical, resource.canonical.rpartition("/")[2]
        if route.startswith("/api/needs/{id}/") and (host := hosts.host_of_need(given["id"])):
            return await _for_need(request, host, action)
        is_far = route.startswith("/api/agents/{name}") and given["name"].casefold() not in runtime.hub.snapshot.agents
        if is_far and (agent := hosts.find(given["name"])):
            return await _for_agent(request, hosts.host_of(agent), agent, action)
        return await handler(request)

    return forward


async def far_transitions(request: web.Request, hosts: Hosts, names: Iterable[str]) -> dict[str, list[Transition]]:
    """The last hour of these agents, or with no names of all. Those of a host that gives no answer are left out."""
    names = list(names)
    wanted = [*filter(None, map(hosts.find, names))] if names else list(hosts.agents())

    async def of_host(host: FollowedHost) -> dict[str, list[Transition]]:
        shown = {agent.far_name: agent.record.name for agent in wanted if agent.record.host == host.name}
        if not shown:
            return {}
        query = "&".join(f"agent={segment(name)}" for name in shown) if names else ""
        try:
            reply = await ask(host, f"/api/transitions?{query}", _via(request), _STRIPS_SECONDS)
            sent = await asyncio.to_thread(decoded, reply.body, dict[str, list[Transition]])
        except (NotSent, NoReply, Unreadable):
            return {}
        return {shown[name]: _by_our_clock(host, each) for name, each in sent.items() if name in shown}

    found = await asyncio.gather(*map(of_host, hosts.followed.values() if VIA_HEADER not in request.headers else ()))
    return {name: transitions for each in found for name, transitions in each.items()}


async def _for_need(request: web.Request, host: FollowedHost, action: str) -> web.Response:
    need_id = request.match_info["id"]
    path = f"/api/needs/{segment(host_and_far_id(need_id)[1])}/{action}"
    if action == "answer":
        having = (agent for agent in host.agents.values() if agent.record.need and agent.record.need.id == need_id)
        return await _answer(request, host, next(having, None), path, await request.read())
    try:
        reply = await ask(host, path, _via(request), _ORDER_SECONDS, b"{}")
        return json_reply({"id": need_id}) if reply.status == 200 else _refused(host, reply)
    except NotSent:
        return _unavailable(host)
    except (NoReply, Unreadable):
        message = f"No word came back from {host.name}, so it is not known whether that was done."
        return refusal(504, f"{message} `panewatch needs` will show it.", code="unknown")


async def _for_agent(request: web.Request, host: FollowedHost, agent: FarAgent, action: str) -> web.Response:
    if action == "{name}":
        return json_reply(agent.private_view if request.app[ACCESS].has_token(request) else agent.view)
    path = f"/api/agents/{segment(agent.far_name)}/{action}"
    if action == "reply":
        return await _answer(request, host, agent, path, _by_its_clock(host, await request.read()))
    try:
        reply = await ask(host, path, _via(request), _READ_SECONDS)
        if reply.status != 200:
            return _refused(host, reply)
        return json_reply(await asyncio.to_thread(_READERS[action], host, agent, reply.body))
    except NotSent:
        return _unavailable(host)
    except NoReply:
        return refusal(503, f"No reply came from {host.name}. Try again in a moment.", code="away")
    except Unreadable:
        return refusal(502, f"The reply of {host.name} cannot be read. Install the same version on both machines.")


async def _answer(
    request: web.Request, host: FollowedHost, agent: FarAgent | None, path: str, body: bytes
) -> web.Response:
    """Only the host's own word counts as an outcome. It also refuses a second answer to the same need."""
    try:
        if not host.is_live or (agent and agent.record.out_of_date):
            raise NotSent
        reply = await ask(host, path, _via(request), _ANSWER_SECONDS, body)
        # Any other failure may have come after the keys.
        if reply.status in (400, 401, 403, 404, 409):
            return _refused(host, reply)
        outcome = decoded(reply.body, FarOutcome)
    except NotSent:
        cause = host.view.summary if host.view.is_in_doubt else f"{host.name} cannot be reached"
        return refusal(409, f"{cause}, so nothing was typed. Answer again when it is back.", code="away")
    except (NoReply, Unreadable):
        message = (
            f"No word came back from {host.name}, so it is not known whether the answer was typed. It is not sent "
            f"again. Once {host.name} is connected, look at the agent before you answer again."
        )
        return refusal(504, message, code="unknown")
    said = {"id": request.match_info.get("id"), "outcome": outcome.outcome, "message": _from(host, outcome.message)}
    return json_reply(said, 200 if outcome.outcome == "answered" else 202)


def _refused(host: FollowedHost, reply: FarReply) -> web.Response:
    refused = decoded(reply.body, FarRefusal)
    if refused.code == "off":
        return refusal(409, f"{host.answering_is_off} Nothing was typed.", code="off")
    more = {"code": refused.code} if refused.code else {}
    # Passed on as it is, its 401 would say that the caller's own key is wrong.
    status = reply.status if reply.status in (400, 404, 409, 503) else 502
    return refusal(status, _from(host, refused.error), **more)


def _unavailable(host: FollowedHost) -> web.Response:
    return refusal(503, f"{host.view.summary}. {host.detail or 'Try again in a moment.'}", code="away")


def _from(host: FollowedHost, message: str) -> str:
    return f"On {host.name}: {cut(message, _LONGEST_MESSAGE)}"


def _via(request: web.Request) -> str:
    """Says, for the far audit trail, which machine asks and for whom."""
    device = request.app[ACCESS].device_of(request)
    caller = f"device {device.id} ({device.name})" if device else "a holder of its token"
    return quote(f"{socket.gethostname().partition('.')[0]} for {caller}", errors="replace")


def _by_its_clock(host: FollowedHost, body: bytes) -> bytes:
    """A reply at the prompt names two times. A body that is faulty is left for the host to refuse."""
    try:
        sent = msgspec.json.decode(body, type=dict[str, Any])
        return msgspec.json.encode(
            sent | {key: sent[key] - host.clock_lag for key in sent.keys() & {"since", "lookedAt"}}
        )
    except (ValueError, TypeError, OverflowError, RecursionError):
        return body


def _by_our_clock(host: FollowedHost, transitions: Iterable[Transition]) -> list[Transition]:
    return [replace(each, at=each.at + host.clock_lag) for each in transitions]


def _transitions(host: FollowedHost, agent: FarAgent, body: bytes) -> object:
    return _by_our_clock(host, decoded(body, list[Transition]))


def _screen(host: FollowedHost, agent: FarAgent, body: bytes) -> object:
    screen = decoded(body, FarScreen)
    return replace(screen, taken_at=screen.taken_at + host.clock_lag)


def _detail(host: FollowedHost, agent: FarAgent, body: bytes) -> object:
    detail = host.shown(decoded(body, FarDetail), agent.record.name)
    if detail.reply_forms and (obstacle := host.obstacle(not detail.out_of_date)):
        detail = replace(detail, reply_forms=[], cannot_answer=obstacle)
    files = [
        replace(each, also_changed_by=names_here(host.name, each.also_changed_by)) for each in detail.changed_files
    ]
    return replace(
        detail, changed_files=files, last_activity=detail.last_activity and detail.last_activity + host.clock_lag
    )


def _evidence(host: FollowedHost, agent: FarAgent, body: bytes) -> object:
    record = agent.record
    return {
        **explanation(agent.as_agent()),
        **msgspec.to_builtins(decoded(body, FarExplanation)),
        "context_tokens": record.context_tokens,
        "background_tasks": record.background_tasks,
        "wake_timestamp_seconds": record.wakes_at,
        "open_command": record.open_command,
        "cost_is_partial": record.cost_is_partial,
        "unpriced_models": record.unpriced_models,
        "title": record.title,
        "read_failure": record.read_failure,
    }


_READERS = {"transitions": _transitions, "screen": _screen, "detail": _detail, "evidence": _evidence}
