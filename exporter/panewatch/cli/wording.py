"""How the commands put a state, a time and a need into words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from panewatch.model import State
from panewatch.printable import printable
from panewatch.server.view import AgentView
from panewatch.text.local_time import local_time

_INDENT = "    "
_REPLIES = {"yes": "yes", "no": "no", "no_with_words": "no WORDS", "option": "OPTION", "text": "WORDS"}


def shown_state(agent: AgentView) -> State:
    """An agent that merely rests is idle to a person, however long it has rested."""
    return State.IDLE if agent.is_resting else agent.state


def state_in_words(agent: AgentView) -> str:
    state = f"{agent.state} ({agent.reason})" if agent.reason and not agent.is_resting else shown_state(agent)
    state = f"{state} until {local_time(agent.wakes_at)}" if agent.wakes_at else state
    return f"{state}, out of date" if agent.out_of_date else state


def indented(lines: Sequence[str]) -> list[str]:
    """Text from a conversation is always indented, so that none of its lines can pass for one of ours."""
    return [f"{_INDENT}{printable(part.expandtabs(4))}".rstrip() for line in lines for part in line.split("\n")]


def what_is_asked(need: Mapping[str, Any], most_lines: int | None = None) -> list[str]:
    """The indented lines for an item of `/api/needs`. `most_lines` shortens prose and diffs, but never a command."""
    request = need.get("request") or {}
    subject = list(_subject(request, most_lines))
    # A turn's question stands at its end.
    subject = subject or _shortened(need["text"], most_lines, keeps_end=need["kind"] != "review")
    options = [] if request.get("questions") else list(_options(request.get("options", ()), "-"))
    return indented([*subject, *["Options:"] * bool(options), *options])


def how_to_answer(need: Mapping[str, Any]) -> list[str]:
    if need.get("host") and need["cannotAnswer"]:
        return indented([need["cannotAnswer"]])
    replies = [_REPLIES[form] for form in need.get("replyForms", ()) if form in _REPLIES]
    return indented([f"Answer: panewatch answer {need['id']} {' | '.join(replies)}"]) if replies else []


def _subject(request: Mapping[str, Any], most_lines: int | None) -> Iterator[str]:
    if request.get("description"):
        yield request["description"]
    if request.get("command"):
        yield f"{request['tool'] or 'Run'}: " + request["command"].replace("\n", "\n  ")
    if request.get("path") and f"+++ {request['path']}\n" not in request["diff"]:
        yield f"{request['tool'] or 'File'}: {request['path']}"
    for key in ("diff", "plan"):
        yield from _shortened(request.get(key, ""), most_lines, keeps_end=False)
    for question in request.get("questions", ()):
        yield question["text"] + " (choose any)" * question["takesSeveral"]
        yield from _options(question["options"], "[ ]" if question["takesSeveral"] else "-")
    if request.get("isCut"):
        yield "(This was too long to keep whole. Its pane has all of it.)"
    if request.get("warning"):
        yield f"Warning: {request['warning']}"


def _options(options: Sequence[Mapping[str, str]], bullet: str) -> Iterator[str]:
    for option in options:
        about = f": {option['description']}" if option["description"] else ""
        yield f"  {bullet} {option['label']}{about}" + " [widens permissions]" * (option["effect"] == "widens")


def _shortened(text: str, most_lines: int | None, keeps_end: bool) -> list[str]:
    lines = text.strip("\n").split("\n") if text.strip() else []
    if most_lines is None or len(lines) <= most_lines + 1:
        return lines
    note = f"({len(lines) - most_lines} more lines; `panewatch show` has them)"
    return [note, *lines[-most_lines:]] if keeps_end else [*lines[:most_lines], note]
