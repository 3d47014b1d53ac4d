"""Tells what a tool call in OpenCode's database did."""

import re
from collections.abc import Iterator

from panewatch.clients.fields import Fields
from panewatch.core import entries
from panewatch.core.entries import Entry
from panewatch.model import Action, ToolCall
from panewatch.text.deliveries import delivery_output
from panewatch.text.diffs import diff_lines, line_count

_KEPT = 2000  # characters of a failure
_ACTIONS = {
    "read": Action.READ,
    **dict.fromkeys(("glob", "grep", "list"), Action.SEARCH),
    "write": Action.WRITE,
    **dict.fromkeys(("edit", "multiedit"), Action.EDIT),
    "bash": Action.COMMAND,
    "question": Action.QUESTION,
    "plan_exit": Action.PLAN,
    "task": Action.DELEGATE,
}
_REFUSED = re.compile(r"(?:Error: )?The user (?:rejected permission|dismissed)|\w+(?:Rejected|Corrected)Error\(")
_ABORTED = "Tool execution aborted"
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: *(.+)$", re.MULTILINE)


def call_entries(part_id: str, part: Fields, began: float) -> Iterator[Entry]:
    arguments, at = part["state"]["input"], part["state"]["time"].time("start") or began
    written = "\n".join(map(arguments.text, ("content", "oldString", "newString", "patchText"))).strip()
    for call in _calls(part_id, part):
        yield entries.Called(call, written, at=at)


def result_entries(part_id: str, part: Fields, began: float) -> Iterator[Entry]:
    state = part["state"]
    details, error, at = state["metadata"], state.text("error"), state["time"].time("end") or began
    calls = _calls(part_id, part)
    for index, call in enumerate(calls):
        printed = delivery_output(state.text("output")) if call.action is Action.COMMAND else ""
        if _REFUSED.match(error):
            yield entries.Result(call.id, "rejected", error[:_KEPT], at=at)
        elif error == _ABORTED or (error and index):
            # A patch that fails is one error, however many files it names.
            yield entries.Result(call.id, "rejected", at=at)
        elif state.text("status") == "error" or details.values.get("exit") or call.tool == "invalid":
            yield entries.Result(call.id, "failed", (error or state.text("output"))[-_KEPT:], printed=printed, at=at)
        else:
            added, removed = _lines(call, details, index)
            answers = _answers(details) if call.action is Action.QUESTION else ()
            yield entries.Result(call.id, "ok", "", answers, added, removed, printed, at=at)
    if part.text("tool") == "todowrite" and state.text("status") == "completed":
        todos = dict(enumerate(state["input"].each("todos")))
        kept = {str(index): todo for index, todo in todos.items() if todo.text("status") != "cancelled"}
        done = {key: todo.text("status") == "completed" for key, todo in kept.items()}
        yield entries.Tasks(done, whole=True, texts={key: todo.text("content") for key, todo in kept.items()}, at=at)


def _calls(part_id: str, part: Fields) -> list[ToolCall]:
    """A patch counts as one call for each file."""
    tool, arguments = part.text("tool"), part["state"]["input"]
    if files := _PATCHED_FILE.findall(arguments.text("patchText")):
        return [
            ToolCall(f"{part_id}:{index}", tool, Action.WRITE if how == "Add" else Action.EDIT, path, arguments.values)
            for index, (how, path) in enumerate(files[: entries.MOST_AT_ONCE])
        ]
    action = _ACTIONS.get(tool, Action.OTHER)
    target = arguments.text("command" if action is Action.COMMAND else "filePath")
    return [ToolCall(part_id, tool, action, target, arguments.values)]


def _lines(call: ToolCall, details: Fields, index: int) -> tuple[int, int]:
    """What a write replaces is not recorded, so it only adds."""
    if files := details.each("files")[index:]:
        return files[0].count("additions"), files[0].count("deletions")
    if call.action is Action.WRITE:
        return line_count(Fields(call.arguments).text("content")), 0
    return diff_lines(details.text("diff")) if call.action is Action.EDIT else (0, 0)


def _answers(details: Fields) -> tuple[str, ...]:
    given = details.values.get("answers")
    return (
        tuple(", ".join(map(str, each)) for each in given if isinstance(each, list)) if isinstance(given, list) else ()
    )
