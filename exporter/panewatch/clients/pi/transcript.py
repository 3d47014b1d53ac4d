"""Reads a session file of Pi: a header, and then one entry a line. A fork's file begins with copies of entries."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from panewatch.clients.api_errors import api_error
from panewatch.clients.fields import Fields
from panewatch.clients.log import Header
from panewatch.core import entries
from panewatch.core.entries import Entry
from panewatch.model import Action, ToolCall
from panewatch.text.deliveries import delivery_output
from panewatch.text.diffs import line_count, marked_lines
from panewatch.text.limits import error_reason

_KEPT = 2000  # characters of a failure
_ACTIONS = {
    "read": Action.READ,
    **dict.fromkeys(("grep", "find", "ls"), Action.SEARCH),
    "write": Action.WRITE,
    "edit": Action.EDIT,
    "bash": Action.COMMAND,
    **dict.fromkeys(("question", "questionnaire"), Action.QUESTION),
}
# An extension that stops a call gives a reason of its own, which is logged as any other failure is.
_STOPPED = (
    r"(?i)^(?:blocked|denied|declined|rejected|skipped due)\b|was blocked|\b(?:by (?:the )?user|user (?:has )?\w+ed)\b"
)
_COMMAND_ENDING = r"Command (exited with code|timed out|aborted)[^\n]*\Z"


def read_header(head: bytes) -> Header | None:
    first = Fields.within(head.partition(b"\n")[0].decode(errors="replace"))
    if first.text("type") != "session" or not first.text("id"):
        return None
    return Header(session_id=first.text("id"), cwd=first.text("cwd"), started_at=first.time("timestamp"))


def read_record(line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
    record = Fields.parse(line)
    at, message = record.time("timestamp"), record["message"]
    # An id is only unique within its file, and early versions wrote none. A copy keeps both the id and the time.
    key = f"{record.text('id')}@{record.text('timestamp')}"
    match record.text("type"), message.text("role"):
        case "message", "assistant":
            return list(_response(message, key, at, memo))
        case "message", "toolResult":
            return [_result(message, at, memo)]
        case "message", "user":
            memo.pop("failure", None)
            return [entries.Prompt(key, message.prose("content"), at=at)]
        case "session", _:
            return [entries.About(cwd=record.text("cwd"), model=record.text("modelId"), at=at)]
        case "model_change", _:
            return [entries.About(model=record.text("modelId"), at=at)]
        case "session_info", _:
            return [entries.Titled(record.text("name"), by_person=True, at=at)]
        case "compaction", _:
            return [entries.Compacted(at=at)]
    return ()


def _response(message: Fields, key: str, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    ending, parts = message.text("stopReason"), message.each("content")
    if usage := _usage(message, key, at):
        yield usage
    if any(part.text("type") == "thinking" for part in parts):
        # The log times the whole response, and not its thoughts.
        yield entries.Thought(key, max(at - (message.time("timestamp") or at), 0.0), at=at)
    if ending == "error":
        said = message.text("errorMessage")[:_KEPT] or "Unknown error"
        reason = error_reason(said)
        # Each attempt is logged, with no sign of whether another will follow. They count as one failure.
        first = memo.setdefault("failure", key)
        yield api_error(first, reason, said, at)
        return
    memo.pop("failure", None)
    if ending == "aborted":
        yield entries.Interrupted(at=at)
        return
    calls = [part for part in parts if part.text("type") == "toolCall"][: entries.MOST_AT_ONCE]
    if (text := message.prose("content")).strip():
        yield entries.Answer(key, text, not calls, at=at)
    elif not calls:
        yield entries.TurnEnded(at=at)
    # Some servers number their calls afresh in each response. A result always follows its own response.
    memo["response"], memo["written"] = key, {}
    for call in calls:
        tool, arguments = call.text("name"), call["arguments"]
        action, target = _ACTIONS.get(tool, Action.OTHER), arguments.text("command") or arguments.text("path")
        if action is Action.WRITE:
            memo["written"][call.text("id")] = line_count(arguments.text("content"))
        changes = (arguments, *arguments.each("edits"))
        written = "\n".join(each.text(name) for each in changes for name in ("content", "oldText", "newText")).strip()
        yield entries.Called(
            ToolCall(f"{key}:{call.text('id')}", tool, action, target, arguments.values), written, at=at
        )


def _usage(message: Fields, key: str, at: float) -> entries.Usage | None:
    usage = message["usage"]
    fresh, output, read, written = map(usage.count, ("input", "output", "cacheRead", "cacheWrite"))
    if message.text("api").startswith("google") and fresh >= read and fresh + output == usage.count("totalTokens"):
        fresh -= read  # Older versions log Google's own figure, which includes what was cached.
    if not (fresh or output or read or written):
        return None
    return entries.Usage(key, message.text("model"), fresh, output, read, written, at=at)


def _result(message: Fields, at: float, memo: dict[str, Any]) -> entries.Result:
    call_id, said = f"{memo.get('response', '')}:{message.text('toolCallId')}", message.prose("content")
    is_command = message.text("toolName") == "bash"
    printed = delivery_output(said) if is_command else ""
    if message.values.get("isError") is not True:
        added, removed = marked_lines(message["details"].text("diff"))
        added += Fields(memo.get("written")).count(message.text("toolCallId"))
        return entries.Result(call_id, "ok", lines_added=added, lines_removed=removed, printed=printed, at=at)
    ending = re.search(_COMMAND_ENDING, said[-_KEPT:]) if is_command else None
    was_stopped = ending[1] == "aborted" if ending else re.search(_STOPPED, said[:_KEPT].partition("\n")[0])
    return entries.Result(call_id, "rejected" if was_stopped else "failed", said[-_KEPT:], printed=printed, at=at)
