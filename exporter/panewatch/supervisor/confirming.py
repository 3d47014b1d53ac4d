"""Decides whether a client's records show the answer that was typed, and the right one. It does no I/O."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from panewatch.core.entries import Called, Entry, Interrupted, Prompt, Result
from panewatch.core.facts import Session
from panewatch.model import Action, Reply, Request, ToolCall
from panewatch.text.letters import composed, letters

Meaning = Literal["yes", "no", "questions", "other", "prompt"]


class Finding(NamedTuple):
    agrees: bool
    problem: str = ""  # what the records show instead, if they disagree
    # A log trails the screen and the session file, so what rests on an absence must stand for this long first.
    after_seconds: float = 0.0


def meaning_of(reply: Reply, request: Request) -> Meaning:
    """What a reply to a dialog amounts to."""
    if reply.choice or reply.questions:
        return reply.choice or "questions"
    effects = {option.effect for option in request.options if option.label in reply.options}
    return "no" if "refuse" in effects else "yes" if effects & {"once", "widens"} else "other"


def calls_asked_about(request: Request, pending: Sequence[ToolCall]) -> list[ToolCall]:
    """The pending calls that a dialog may be about."""
    if request.call_id:
        return [call for call in pending if call.id == request.call_id]
    alike = [call for call in pending if is_like(call, request)]
    return alike or list(pending if len(pending) == 1 and not request.questions else ())


def is_like(call: ToolCall, request: Request) -> bool:
    """Whether the call would be drawn as this request is. A screen wraps a command, and may shorten a path."""
    target, command = _comparable(call.target), _comparable(request.command)
    if not (call.target and (request.command or request.path)):
        return call.tool == request.tool
    if request.command:
        # A command that only reads or searches may be logged by what it looks at.
        is_look = call.action in (Action.READ, Action.SEARCH) and target in command
        return target == command or is_look or (request.is_cut and command in target)
    return any(target.endswith(_comparable(path)) for path in request.path.split("\n"))


def prompt_finding(text: str, after: Sequence[Entry]) -> Finding | None:
    """None while the records show nothing yet."""
    prompts = [entry.text for entry in after if isinstance(entry, Prompt) and entry.typed]
    return Finding(True) if any(_holds(prompt, text) for prompt in prompts) else None


def dialog_finding(
    reply: Reply, request: Request, calls: Sequence[ToolCall], after: Sequence[Entry], moved: Session | None
) -> Finding | None:
    """None while the records show nothing yet. `moved` is the session file, if its status has changed since the key."""
    meaning, results = meaning_of(reply, request), _own_results(request, calls, after)
    ran = [result for result in results if result.outcome != "rejected"]
    # A log may also close a call as `rejected`, with no text, only to say that it does not count.
    was_refused = any(result.outcome == "rejected" and result.text for result in results) or any(
        isinstance(entry, Interrupted) and not entry.side for entry in after
    )
    if was_refused and len(calls) > 1:
        ran = []  # That was its twin, which had been allowed before.
    if meaning == "no":
        if ran:
            return Finding(False, "its records show that the call went ahead")
        if reply.text:
            refusals = [result.text for result in results]
            is_recorded = any(_holds(refusal, reply.text) for refusal in refusals)
            return Finding(True) if is_recorded else prompt_finding(reply.text, after)
        if was_refused:
            return Finding(True)
        return Finding(True, after_seconds=1.0) if results or (moved and not (calls or request.tool)) else None
    if ran:
        return _answers_finding(reply, request, ran[0]) if meaning == "questions" else Finding(True)
    if was_refused:
        return Finding(True) if meaning == "other" else Finding(False, "its records show a refusal")
    if moved and meaning != "questions":
        # An allowed command has no result until it ends. But a client that is idle may well have been refused.
        return Finding(True, after_seconds=3.0 if moved.status == "idle" and calls else 1.0)
    return None


def _own_results(request: Request, calls: Sequence[ToolCall], after: Sequence[Entry]) -> list[Result]:
    """Some clients log a call only once it has ended. A call made after a refusal is another, however like it is."""
    own, results = {request.call_id, *(call.id for call in calls)}, []
    is_refused, is_unknown = False, not (calls or request.command or request.path)
    for entry in after:
        if isinstance(entry, Called) and not is_refused and (is_unknown or is_like(entry.call, request)):
            own.add(entry.call.id)
        elif isinstance(entry, Result) and entry.call_id in own:
            results.append(entry)
            is_refused |= entry.outcome == "rejected" and bool(entry.text)
        is_refused |= isinstance(entry, Interrupted | Prompt) and not entry.side
    return results


def _answers_finding(reply: Reply, request: Request, result: Result) -> Finding:
    if result.outcome != "ok":
        return Finding(False, "its records show that the question failed")
    # Their order is the client's own, both among the questions and among the labels of one.
    given = sorted(_parts(",".join((*each.options, each.text))) for each in reply.questions)
    recorded = sorted(map(_parts, result.answers))
    agrees = all(each in recorded for each in given) if request.questions_before else given == recorded
    if recorded and not agrees:
        return Finding(False, "its records show another answer")
    return Finding(True)


def _parts(answer: str) -> list[str]:
    """A client joins labels with commas, and may quote them. Other signs count, since they tell C++ from C#."""
    return sorted(filter(None, re.sub(r'[\s"\\]', "", composed(answer)).split(",")))


def _holds(recorded: str, typed: str) -> bool:
    return _comparable(typed) in _comparable(recorded)


def _comparable(text: str) -> str:
    return letters(composed(text))
