"""Reads a Gemini CLI session log: one JSON document up to 0.38, and since then lines that add or repeat a message."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from panewatch.clients.api_errors import api_error
from panewatch.clients.fields import Fields
from panewatch.clients.log import Header
from panewatch.core import entries
from panewatch.core.entries import Entry
from panewatch.model import Action, ToolCall
from panewatch.text.deliveries import delivery_output
from panewatch.text.diffs import diff_lines
from panewatch.text.limits import error_reason

_REMEMBERED = 128  # messages and calls, since each is logged again whenever it changes
_KEPT = 2000  # characters of a failure
_LONG_HEAD = 200_000
_HEADER_FIELD = re.compile(rb'(?:^\{|,|\n  )"(sessionId|projectHash|startTime|kind)": ?"([^"\\]{1,200})"')
_USER_MESSAGE = re.compile(rb'"type": ?"user",\s*+"content": ?(?!\[\{"text":"<session_context>)')
_NOT_A_PROMPT = re.compile(r"<(?:session|hook)_context>|/[\w:-]+(?:\s|$)|\?|System: Please continue|$")
_CANCELLED = re.compile(r"Request cancelled|User cancelled")
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,9})$", re.MULTILINE)
_ACTIONS = {
    **dict.fromkeys(("read_file", "read_many_files"), Action.READ),
    **dict.fromkeys(("list_directory", "glob", "grep_search", "search_file_content"), Action.SEARCH),
    "write_file": Action.WRITE,
    "replace": Action.EDIT,
    "run_shell_command": Action.COMMAND,
    "ask_user": Action.QUESTION,
    "exit_plan_mode": Action.PLAN,
}


def read_header(path: Path, head: bytes) -> Header | None:
    """The head may be a document cut short, so it is searched and not parsed."""
    top = head if head.startswith(b"{\n") else head.partition(b"\n")[0]
    found = Fields({key.decode(): value.decode(errors="replace") for key, value in _HEADER_FIELD.findall(top)[::-1]})
    # A log is begun at every start, even if another is then resumed.
    if not found.text("sessionId") or (len(head) < _LONG_HEAD and not _USER_MESSAGE.search(head)):
        return None
    return Header(
        session_id=found.text("sessionId"),
        cwd=found.text("projectHash"),
        started_at=found.time("startTime"),
        parent_id=path.parent.name if found.text("kind") == "subagent" else None,
    )


def read_record(line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
    record = Fields.parse(line)
    if messages := record.each("messages") or record["$set"].each("messages"):
        ids = [message.text("id") for message in messages]
        start = ids.index(memo["last"]) if memo.get("last") in ids else 0
        return [entry for message in messages[start:] for entry in _message(message, memo)]
    if record["$set"].text("sessionId"):
        memo["reopened"] = {}
    elif record["$patch"].words("removeIds") and memo.pop("reopened", None) is not None:
        return [entries.Compacted(at=memo.get("at", 0.0))]
    return list(_message(record, memo)) if record.text("id") else ()


def _message(message: Fields, memo: dict[str, Any]) -> Iterator[Entry]:
    kind, message_id, at = message.text("type"), message.text("id"), message.time("timestamp")
    text = message.prose("content")
    memo["last"] = message_id
    is_new = _is_new(message_id, memo)
    if kind == "gemini" and not message.text("model"):
        return  # the client made it up, or copied it from before a compression
    if kind == "user" and (not is_new or _NOT_A_PROMPT.match(text)):
        return
    if kind == "user" and "reopened" in memo:
        # Compression logs the prompts that it keeps under new ids. Only what follows tells them from a resumed turn.
        memo["reopened"] = {"id": message_id, "text": text, "at": at}
        return
    if held := memo.pop("reopened", None):
        memo["at"] = held["at"]
        yield entries.Prompt(held["id"], held["text"], at=held["at"])
    if kind == "user":
        yield entries.Prompt(message_id, text, at=at)
    elif kind == "gemini":
        yield from _response(message, is_new, memo)
    elif kind == "error" and is_new and text.startswith("[API Error"):
        reason = error_reason(text)
        yield api_error(message_id, reason, text, at)
    elif kind == "info" and is_new and _CANCELLED.match(text):
        yield entries.Interrupted(at=at)
    memo["at"] = max(at, memo.get("at", 0.0))


def _response(message: Fields, is_new: bool, memo: dict[str, Any]) -> Iterator[Entry]:
    message_id, at, text = message.text("id"), message.time("timestamp"), message.prose("content")
    if tokens := message["tokens"]:
        # Its input includes what was cached. Thoughts are billed as output, and a tool's own prompt as input.
        fresh = max(tokens.count("input") - tokens.count("cached"), 0) + tokens.count("tool")
        output = tokens.count("output") + tokens.count("thoughts")
        yield entries.Usage(message_id, message.text("model"), fresh, output, tokens.count("cached"), at=at)
    if is_new and message.each("thoughts"):
        # The log times the whole response, and not its thoughts.
        yield entries.Thought(message_id, max(at - (memo.get("at") or at), 0.0), at=at)
    calls = message.each("toolCalls")
    # Each call is remembered twice: as begun, and as ended.
    memo["room"] = max(memo.get("room", 0), 2 * min(len(calls), entries.MOST_AT_ONCE))
    if is_new and text.strip():
        yield entries.Answer(message_id, text, False if calls else None, at=at)
    for call in calls:
        yield from _call(call, f"{message_id}:{call.text('id')}", memo)


def _call(call: Fields, call_id: str, memo: dict[str, Any]) -> Iterator[Entry]:
    tool, arguments, status, at = call.text("name"), call["args"], call.text("status"), call.time("timestamp")
    if _is_new(call_id, memo):
        target = arguments.text("command") or arguments.text("file_path") or arguments.text("absolute_path")
        written = "\n".join(arguments.text(key) for key in ("content", "old_string", "new_string")).strip()
        known = ToolCall(call_id, tool, _ACTIONS.get(tool, Action.OTHER), target, arguments.values)
        yield entries.Called(known, written, at=at)
    if status not in ("success", "error", "cancelled") or not _is_new(f"{call_id} ended", memo):
        return
    memo["at"] = at
    responses = [part["functionResponse"]["response"] for part in call.each("result")]
    whole = "\n".join(response.text("error") or response.text("output") for response in responses)
    said, printed = whole[-_KEPT:], delivery_output(whole) if tool == "run_shell_command" else ""
    codes = _EXIT_CODE.findall(said) if tool == "run_shell_command" else []
    if status == "cancelled":
        yield entries.Result(call_id, "rejected", said or status, at=at)
        yield entries.Interrupted(at=at)
    elif status == "error" or any(map(int, codes[-1:])):
        yield entries.Result(call_id, "failed", said.partition("Process Group PGID")[0], printed=printed, at=at)
    else:
        added, removed = _lines(call["resultDisplay"])
        yield entries.Result(call_id, "ok", lines_added=added, lines_removed=removed, printed=printed, at=at)
        if tool == "write_todos":
            statuses = (todo.text("status") for todo in arguments.each("todos"))
            tasks = {str(index): each == "completed" for index, each in enumerate(statuses) if each != "cancelled"}
            texts = {str(index): todo.text("description") for index, todo in enumerate(arguments.each("todos"))}
            yield entries.Tasks(tasks, whole=True, texts={key: texts[key] for key in tasks}, at=at)


def _lines(shown: Fields) -> tuple[int, int]:
    """The lines that the model added and removed. The diff also has what the person changed before allowing it."""
    figures = shown["diffStat"]
    if "model_added_lines" in figures.values:
        return figures.count("model_added_lines"), figures.count("model_removed_lines")
    return diff_lines(shown.text("fileDiff"))


def _is_new(key: str, memo: dict[str, Any]) -> bool:
    """What is still being repeated stays remembered."""
    seen = memo.setdefault("seen", {})
    is_new, seen[key] = seen.pop(key, True), False
    if len(seen) > _REMEMBERED + memo.get("room", 0):
        del seen[next(iter(seen))]
    return bool(is_new)
