"""Reads a Copilot CLI log, `events.jsonl`, which has one event a line. A subagent's events are among them."""

from collections.abc import Iterator, Sequence
from typing import Any

from panewatch.clients.api_errors import api_error
from panewatch.clients.copilot import tools, usage
from panewatch.clients.fields import Fields
from panewatch.clients.log import Header
from panewatch.core import entries
from panewatch.core.entries import Entry, Malformed
from panewatch.text.limits import error_reason

_REASONS = {"authentication": "auth", "rate_limit": "rate_limit", "context_limit": "context"}
_LONGEST_ERROR = 2000


def read_header(head: bytes) -> Header | None:
    try:
        record = Fields.parse(head.partition(b"\n")[0])
    except Malformed:
        return None
    start = record["data"]
    if record.text("type") != "session.start" or not start.text("sessionId"):
        return None
    return Header(
        session_id=start.text("sessionId"), cwd=start["context"].text("cwd"), started_at=start.time("startTime")
    )


def read_record(line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
    record = Fields.parse(line)
    kind, data, record_id, at = record.text("type"), record["data"], record.text("id"), record.time("timestamp")
    side = bool(record.text("agentId") or data.text("parentToolCallId"))
    if not side:
        memo["model"] = (
            data.text("model") or data.text("newModel") or data.text("selectedModel") or memo.get("model", "")
        )
    match kind:
        case "tool.execution_start":
            return [*tools.called(data, at, side, memo)]
        case "tool.execution_complete":
            # In older versions, nothing else names the model.
            about = [] if side else [entries.About(model=data.text("model"), at=at)]
            return [*tools.ended(data, at, side, memo), *about]
        case "assistant.message":
            return [*_message(data, record_id, at, side, memo)]
        case "session.usage_record":
            memo["response_ms"] = 0 if side else data["usage"].count("duration")
            return [usage.of_response(data["usage"], record_id, at, side, memo)]
        case "session.compaction_complete":
            used = usage.of_compaction(data["compactionTokensUsed"], record_id, at, memo)
            return [used, entries.Compacted(at=at, side=side)] if data.values.get("success") else [used]
        case "subagent.started":
            return [entries.BackgroundStarted(data.text("toolCallId"), is_agent=True, at=at)]
        case "subagent.completed" | "subagent.failed":
            return [entries.BackgroundEnded(data.text("toolCallId"), at=at)]
    return (
        ()
        if side
        else [*_turn_event(kind, data, record_id, at, memo), *_session_event(kind, data, record_id, at, memo)]
    )


def _message(message: Fields, record_id: str, at: float, side: bool, memo: dict[str, Any]) -> Iterator[Entry]:
    usage.note_message(message, memo)
    thought = message.text("reasoningText") or message.text("reasoningOpaque")
    # Older versions repeat the last reasoning in every later message of the turn.
    mark, key = [len(thought), thought[-80:]], "side_thought" if side else "thought"
    if thought and memo.get(key) != mark:
        # The log times the whole response, and not its reasoning.
        seconds = 0.0 if side else memo.get("response_ms", 0) / 1000 or at - (memo.get("asked_at") or at)
        yield entries.Thought(record_id, seconds, at=at, side=side)
    memo[key] = mark
    if side:
        return
    memo["has_answered"] = not message.each("toolRequests")
    if message.text("content").strip():
        yield entries.Answer(record_id, message.text("content"), None if memo["has_answered"] else False, at=at)


def _turn_event(kind: str, data: Fields, record_id: str, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    """What the client calls a turn is one request to the model, with the calls that it makes."""
    match kind:
        case "user.message":
            memo.pop("thought", None)
            is_own = data.text("source") not in ("", "user") or data.values.get("isAutopilotContinuation")
            yield entries.Prompt(record_id, data.text("content"), typed=not is_own, at=at)
        case "assistant.turn_start":
            memo["asked_at"], memo["has_answered"] = at, False
            if memo.pop("was_notified", None):
                yield entries.Prompt(record_id, "", typed=False, at=at)
        case "system.notification":
            memo["was_notified"] = True
        case "assistant.turn_end" if memo.pop("has_answered", None):
            yield entries.TurnEnded(at=at)
        case "session.task_complete" if data.values.get("success") is not False:
            yield entries.Answer(record_id, f"Task complete. {data.text('summary')}", final=True, at=at)
        case "abort":
            yield entries.Interrupted(at=at)
        case "session.error":
            text = data.text("message")[:_LONGEST_ERROR]
            reason = _REASONS.get(data.text("errorType")) or error_reason(text, data.count("statusCode") or None)
            yield api_error(record_id, reason, text, at)


def _session_event(kind: str, data: Fields, record_id: str, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    match kind:
        case "session.start" | "session.resume" | "session.context_changed" | "session.model_change":
            if kind == "session.resume":
                memo.pop("run_output", None)
            place = data["context"] or data
            branch = place.text("branch") if place.text("cwd") else None
            version, model = data.text("copilotVersion"), data.text("newModel") or data.text("selectedModel")
            yield entries.About(version=version, model=model, cwd=place.text("cwd"), branch=branch, at=at)
        case "session.shutdown":
            yield entries.About(model=data.text("currentModel"), at=at)
            yield from usage.of_shutdown(data, record_id, at, memo)
