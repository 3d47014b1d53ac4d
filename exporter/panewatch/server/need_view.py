"""A need as a holder of the token gets it: what is asked, and how it can be answered."""

from collections.abc import Sequence
from typing import Any

import msgspec

from panewatch.clients.answerable import reply_forms, why_unanswerable
from panewatch.core.digest import digest
from panewatch.model import Agent, Need, Option, Request, Snapshot
from panewatch.printable import printable
from panewatch.text.visible import visible


def needs_of(snapshot: Snapshot) -> list[dict[str, Any]]:
    """Returns the open needs, most urgent first."""
    return [need_view_of(need, agents) for need, agents in snapshot.needs()]


def need_view_of(need: Need, agents: Sequence[Agent]) -> dict[str, Any]:
    """Describes a need. It has several `agents` only if their tmux server died."""
    agent = agents[0]
    request = agent.request
    return {
        "id": need.id,
        "kind": need.kind,
        "since": need.since,
        "agent": printable(agent.name),
        "agents": [printable(each.name) for each in agents],
        "text": visible(need.text),
        "options": [printable(option.label) for option in request.choices] if request else [],
        "request": _request_view(request) if request else None,
        "replyForms": list(reply_forms(agent)),
        "cannotAnswer": why_unanswerable(agent),
        "mark": mark_of(agent),
        "isSeen": agent.need_is_seen,
        "host": None,
        "outOfDate": False,
    }


def mark_of(agent: Agent) -> str:
    """Returns a digest of what the agent asks, or nothing if it has no need. A pane's new width does not change it."""
    if not (need := agent.need):
        return ""
    asked = ascii(msgspec.to_builtins(agent.request)).replace(" ", "")
    return digest(need.id, need.kind, "".join(need.text.split()), asked)


def _request_view(request: Request) -> dict[str, Any]:
    return {
        "tool": printable(request.tool),
        "command": visible(request.command),
        "path": visible(request.path),
        "description": visible(request.description),
        "warning": visible(request.warning),
        "diff": visible(request.diff),
        "plan": visible(request.plan),
        "isCut": request.is_cut,
        "options": _option_views(request.options),
        "questions": [
            {
                "text": visible(question.text),
                "header": printable(question.header),
                "options": _option_views(question.options),
                "takesSeveral": question.takes_several,
            }
            for question in request.questions
        ],
    }


def _option_views(options: Sequence[Option]) -> list[dict[str, str]]:
    return [
        {"label": printable(each.label), "effect": each.effect, "description": visible(each.description)}
        for each in options
    ]
