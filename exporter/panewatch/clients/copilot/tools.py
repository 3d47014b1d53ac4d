"""Reads the tool calls in a Copilot CLI log, and their results."""

import re
from collections.abc import Iterator
from typing import Any

from panewatch.clients.fields import Fields
from panewatch.core import entries
from panewatch.core.entries import Entry
from panewatch.model import Action, ToolCall
from panewatch.text.deliveries import delivery_output
from panewatch.text.diffs import line_count, marked_lines

_KEPT = 2000  # characters of a failure
_MOST_REMEMBERED = 200
_ACTIONS = {
    "view": Action.READ,
    **dict.fromkeys(("grep", "rg", "glob"), Action.SEARCH),
    "create": Action.WRITE,
    "edit": Action.EDIT,
    **dict.fromkeys(("bash", "powershell"), Action.COMMAND),
    "ask_user": Action.QUESTION,
    "exit_plan_mode": Action.PLAN,
    "task": Action.DELEGATE,
}
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_EXIT_CODE = re.compile(r"with exit code (-?\d{1,9})>\s*\Z")
_HUNKS = re.compile(r"^@@.*", re.MULTILINE | re.DOTALL)


def called(start: Fields, at: float, side: bool, memo: dict[str, Any]) -> Iterator[Entry]:
    call_id, tool, arguments = start.text("toolCallId"), start.text("toolName"), start["arguments"]
    if tool == "apply_patch":
        patch = start.text("arguments") or arguments.text("input") or arguments.text("patch")
        if calls := [*_patched_files(call_id, patch, at, side)]:
            _remember(call_id, {"files": [marked_lines(each.written) for each in calls]}, memo)
            yield from calls
            return
    if tool == "sql" and not side and "todos" in arguments.text("query").lower():
        _remember(call_id, {"query": arguments.text("query")}, memo)
    elif tool == "create":
        # Older versions give a diff with one line too many.
        _remember(call_id, {"files": [(line_count(arguments.text("file_text")), 0)]}, memo)
    elif _ACTIONS.get(tool) is Action.COMMAND:
        _remember(call_id, {"is_command": True}, memo)
    target = arguments.text("command") or arguments.text("path") or arguments.text("url")
    written = "\n".join(map(arguments.text, ("file_text", "old_str", "new_str"))).strip()
    call = ToolCall(call_id, tool, _ACTIONS.get(tool, Action.OTHER), target, arguments.values)
    yield entries.Called(call, written, at=at, side=side)


def _patched_files(call_id: str, patch: str, at: float, side: bool) -> Iterator[entries.Called]:
    """A patch is taken as one call for each of its files."""
    parts = _PATCHED_FILE.split(patch.replace("*** End Patch", ""))
    for number, (how, path, body) in enumerate(zip(parts[1::3], parts[2::3], parts[3::3], strict=True)):
        action, hunks = Action.WRITE if how == "Add" else Action.EDIT, body.strip("\n")
        call = ToolCall(_part_id(call_id, number), "apply_patch", action, path, {"hunks": hunks})
        yield entries.Called(call, hunks, at=at, side=side)


def _part_id(call_id: str, number: int) -> str:
    return f"{call_id}:{number}" if number else call_id


def _remember(call_id: str, facts: dict[str, Any], memo: dict[str, Any]) -> None:
    """A result does not name its tool. A call that was interrupted has no result, so the oldest are forgotten."""
    calls = memo.setdefault("calls", {})
    calls[call_id] = facts
    if len(calls) > _MOST_REMEMBERED:
        del calls[next(iter(calls))]


def ended(end: Fields, at: float, side: bool, memo: dict[str, Any]) -> Iterator[Entry]:
    call_id, said = end.text("toolCallId"), end["result"].text("content")
    known = memo.get("calls", {}).pop(call_id, {})
    files = known.get("files") or [_changed_lines(end["result"].text("detailedContent"))]
    printed = delivery_output(said) if known.get("is_command") else ""
    code = _EXIT_CODE.search(said[-100:]) if known.get("is_command") else None
    has_failed = end.values.get("success") is not True or bool(code and int(code[1]))
    for number, (added, removed) in enumerate(files):
        part = _part_id(call_id, number)
        if end["error"].text("code") in ("denied", "rejected") or (has_failed and number):
            # A patch that fails is one error, however many files it has.
            yield entries.Result(part, "rejected", end["error"].text("message")[-_KEPT:], at=at, side=side)
        elif has_failed:
            # The last line numbers the shell, which would make each failure look new.
            failure = end["error"].text("message") or said.rpartition("\n<")[0] or said
            yield entries.Result(part, "failed", failure[-_KEPT:], printed=printed, at=at, side=side)
        else:
            yield entries.Result(
                part, "ok", lines_added=added, lines_removed=removed, printed=printed, at=at, side=side
            )
    if "query" in known and not has_failed:
        yield from _todos(known["query"], at, memo)


def _changed_lines(diff: str) -> tuple[int, int]:
    hunks = _HUNKS.search(diff) if diff.startswith("\ndiff --git ") else None
    return marked_lines(hunks[0]) if hunks else (0, 0)


def _todos(query: str, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    # Most logs have no list, and a report should not wait for this import.
    from panewatch.clients.copilot.todos import after_query

    before = memo.get("todos", [])
    memo["todos"] = rows = after_query(before, query)
    if rows != before:
        tasks = {key: status == "done" for key, _, status in rows}
        yield entries.Tasks(tasks, whole=True, texts={key: title for key, title, _ in rows}, at=at)
