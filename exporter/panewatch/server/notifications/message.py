"""The words of a notification. All of it is plain text, which `markup` fits to each service."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from panewatch.model import Agent, Need
from panewatch.printable import cut, printable
from panewatch.text.local_time import local_time

_LONGEST_NAME = 80
_LONGEST_PRIVATE = 500
_LONGEST_LINE = 200
_LONGEST_LIST = 1000
_DIGEST_LINES = 8
_BY_KIND = {
    "permission": "asks for permission",
    "question": "asks you a question",
    "plan": "has a plan for you to approve",
    "trust": "asks whether to trust its folder",
    "dialog": "is waiting for you at a dialog",
    "error": "is held up by an error",
    "limit": "has hit a usage limit",
    "crashed": "has crashed",
    "asked": "has stopped to ask you something",
    "blocked": "says that it cannot go on",
    "looping": "keeps failing in the same way",
    "stalled": "looks busy, but nothing advances",
    "unfinished": "has stopped with tasks still open",
    "review": "has finished",
}
_BY_ERROR = {
    "retrying": "cannot reach its API, and keeps retrying",
    "auth": "is not logged in, or its key was refused",
    "billing": "is out of credit",
    "context": "has a conversation too long to go on",
}


class Notice(NamedTuple):
    """One need, usage warning or alert in words. No field holds a line break or a control character."""

    subject: str  # the agents that it is about, if any
    headline: str
    detail: str = ""
    need_id: str = ""  # only for a need that this exporter's page shows
    link: str = ""  # only for an alert


class Message(NamedTuple):
    title: str
    text: str
    link: str


def notice_of(need: Need, agents: Sequence[Agent], *, private_text: bool) -> Notice:
    agent, names = agents[0], ", ".join(_short(each.name, _LONGEST_NAME) for each in agents)
    if agent.lost_server or len(agents) > 1:
        return Notice(names, f"A tmux server has died under {cut(names, _LONGEST_LINE)}", need_id=need.id)
    place = (agent.repository or agent.project, agent.branch)
    where = ", ".join(_short(part, _LONGEST_NAME) for part in place if part)
    who = names if where in ("", names) else f"{names} ({where})"
    headline = f"{who} {_what_for(need, agent)}"
    return Notice(names, headline, _private_detail(need, agent) if private_text else "", need.id)


def message_of(notices: Sequence[Notice], page_url: str) -> Message:
    """Returns the message for one notice, or the digest of several, which come most urgent first."""
    first = notices[0]
    if len(notices) == 1:
        link = f"{page_url}/?need={quote(first.need_id)}" if first.need_id else first.link or f"{page_url}/"
        return Message(first.headline, first.detail, link)
    lines = [cut(": ".join(filter(None, (each.headline, each.detail))), _LONGEST_LINE) for each in notices]
    if rest := notices[_DIGEST_LINES:]:
        names = ", ".join(each.subject or each.headline for each in rest)
        lines[_DIGEST_LINES:] = [cut(f"And {len(rest)} more: {names}", _LONGEST_LIST)]
    what = "agents" if all(each.subject for each in notices) else "things"
    return Message(f"{len(notices)} {what} need you", "\n".join(lines), f"{page_url}/")


def trial_message(page_url: str) -> Message:
    return Message("A test from panewatch", "This is how you will hear that an agent needs you.", f"{page_url}/")


def _short(text: str, longest: int) -> str:
    """Cuts the middle, since long names often differ only at the end."""
    half = (longest - 1) // 2
    return printable(text if len(text) <= longest else f"{text[:half]}…{text[-half:]}")


def _what_for(need: Need, agent: Agent) -> str:
    if need.kind == "error" and agent.reason in _BY_ERROR:
        return _BY_ERROR[agent.reason]
    if need.kind == "permission" and agent.request and (agent.request.command or agent.request.diff):
        return f"asks for permission to {'run a command' if agent.request.command else 'change a file'}"
    if need.kind == "limit" and agent.limit_reset:
        return f"{_BY_KIND['limit']}, until {local_time(agent.limit_reset)}"
    return _BY_KIND[need.kind]


def _private_detail(need: Need, agent: Agent) -> str:
    asked = ""
    if request := agent.request:
        asked = " ".join(each.text for each in request.questions) or request.command or request.plan or request.path
    # An answer ends with what it asks for, so that end is what is kept.
    text = " ".join(need.text.split())
    ending = text if len(text) <= _LONGEST_PRIVATE else "…" + text[1 - _LONGEST_PRIVATE :]
    return printable(cut(asked, _LONGEST_PRIVATE) or ending)
