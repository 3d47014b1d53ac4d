"""Tells what Claude Code's tool calls and their results mean."""

import re
from typing import Any

from msgspec import Raw

from panewatch.clients.claude import edits, schedules, usage
from panewatch.clients.claude.records import Block, Record, text_of, value_of
from panewatch.core.entries import (
    MOST_AT_ONCE,
    BackgroundEnded,
    BackgroundStarted,
    Called,
    Entry,
    Result,
    Tasks,
    TeammateStarted,
)
from panewatch.model import LONGEST_TASK, Action, ToolCall
from panewatch.text.deliveries import delivery_output, may_deliver

ACTIONS = {
    **dict.fromkeys(("Read", "NotebookRead"), Action.READ),
    **dict.fromkeys(("Grep", "Glob", "LS", "WebSearch", "WebFetch"), Action.SEARCH),
    "Write": Action.WRITE,
    **dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit"), Action.EDIT),
    **dict.fromkeys(("Bash", "PowerShell"), Action.COMMAND),
    **dict.fromkeys(("Agent", "Task"), Action.DELEGATE),
    "AskUserQuestion": Action.QUESTION,
    **dict.fromkeys(("ExitPlanMode", "EnterPlanMode", "exit_plan_mode"), Action.PLAN),
}
_CHANGES_FILE = frozenset(tool for tool, action in ACTIONS.items() if action in (Action.WRITE, Action.EDIT))
_RUNS_COMMAND = frozenset(tool for tool, action in ACTIONS.items() if action is Action.COMMAND)
_STOPS_TASK = ("KillShell", "KillBash", "TaskStop")
# Calls whose effect is known only with their result, and so are remembered until then.
_FOLLOWED = frozenset(
    (
        *("WebSearch", "TodoWrite", "TaskCreate", "TaskUpdate", "Agent", "Task", "Workflow", "BashOutput"),
        *(*_STOPS_TASK, *_CHANGES_FILE, *schedules.TOOLS),
    )
)
_UNFOLLOWED: tuple[str, Any] = ("", None)
_REJECTED = re.compile(r"The user doesn't want to|\[Request interrupted|User rejected|\[Tool call did not complete")
_SENT_TO_BACKGROUND = re.compile(rb'"backgroundTaskId"')
_HAS_ANSWERS = re.compile(rb'{\s*"(?:questions|answers)"')
_SHORT_RESULT_BYTES = 4096


def called(block: Block, cwd: str, at: float, side: bool, memo: dict[str, Any]) -> Called:
    call_id, tool = block.id or "", block.name or ""
    arguments = block.input if isinstance(block.input, dict) else {}
    action, is_command = ACTIONS.get(tool) or Action.OTHER, tool in _RUNS_COMMAND
    target = arguments.get("command") if is_command else _path(arguments)
    if not isinstance(target, str):
        target = ""
    changes_file = tool in _CHANGES_FILE
    if tool in _FOLLOWED or (is_command and may_deliver(target)):
        followed = memo.setdefault("calls", {})
        followed[call_id] = [tool, edits.lines_in_call(arguments, side) if changes_file else _effect(tool, arguments)]
        if texts := _task_texts(tool, arguments):
            followed[call_id].append(texts)
        if len(followed) > MOST_AT_ONCE:
            del followed[next(iter(followed))]
    call = ToolCall(call_id, tool, action, target, arguments, cwd)
    return Called(call, _written(arguments) if changes_file else "", at=at, side=side)


def answered(block: Block, record: Record, at: float, side: bool, memo: dict[str, Any]) -> list[Entry]:
    call_id = block.tool_use_id or ""
    tool, effect, *texts = memo["calls"].pop(call_id, _UNFOLLOWED) if "calls" in memo else _UNFOLLOWED
    printed = delivery_output(text_of(value_of(block.content))) if tool in _RUNS_COMMAND else ""
    if block.is_error:
        text = text_of(value_of(block.content))
        rejected = record.tool_denial_kind or _REJECTED.match(text)
        return [Result(call_id, "rejected" if rejected else "failed", text, printed=printed, at=at, side=side)]
    raw = record.tool_use_result
    if tool in _CHANGES_FILE:
        added, removed = edits.lines_in_result(raw) or effect
        return [Result(call_id, "ok", lines_added=added, lines_removed=removed, at=at, side=side)]
    entries: list[Entry] = [Result(call_id, "ok", answers=_answers(raw), printed=printed, at=at, side=side)]
    if not tool and not (len(raw) < _SHORT_RESULT_BYTES and _SENT_TO_BACKGROUND.search(memoryview(raw))):
        return entries
    details = value_of(raw)
    details = details if isinstance(details, dict) else {}
    if shell := details.get("backgroundTaskId"):
        entries.append(BackgroundStarted(str(shell), False, at=at, side=side))
    elif details.get("isAsync"):
        entries.append(BackgroundStarted(str(details.get("agentId")), True, at=at, side=side))
    elif details.get("status") == "async_launched":
        entries.append(BackgroundStarted(str(details.get("taskId")), True, at=at, side=side))
    elif details.get("status") == "teammate_spawned":
        in_pane = details.get("tmux_pane_id", "in-process") != "in-process"
        entries.append(TeammateStarted(str(details.get("team_name")), in_pane, at=at, side=side))
    elif tool in schedules.TOOLS:
        entries.append(schedules.scheduled(tool, effect, details, at, side, memo))
    elif tool in _STOPS_TASK or (tool == "BashOutput" and details.get("status", "running") != "running"):
        entries.append(BackgroundEnded(effect, at=at, side=side))
    elif tool == "TaskCreate" and isinstance(task := details.get("task"), dict):
        task_id = str(task.get("id"))
        entries.append(Tasks({task_id: False}, texts={task_id: str(task.get("subject") or "")}, at=at, side=side))
    elif tool == "WebSearch":
        entries += usage.searched(call_id, details, at, memo)
    elif tool == "TodoWrite" or (tool == "TaskUpdate" and details.get("success", True)):
        entries.append(Tasks(effect, whole=tool == "TodoWrite", texts=texts[0] if texts else {}, at=at, side=side))
    return entries


def _answers(result: Raw) -> tuple[str, ...]:
    """Reads what the person answered to a question. A reader that began after the call does not know its tool."""
    details = value_of(result) if _HAS_ANSWERS.match(memoryview(result)) else None
    answers = details.get("answers") if isinstance(details, dict) else None
    return tuple(map(str, answers.values())) if isinstance(answers, dict) else ()


def _path(arguments: dict[str, Any]) -> Any:
    return arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path")


def _written(arguments: dict[str, Any]) -> str:
    texts = (change.get(key) for change in edits.changes(arguments) for key in ("content", "old_string", "new_string"))
    return "\n".join(text for text in texts if isinstance(text, str))


def _task_texts(tool: str, arguments: dict[str, Any]) -> dict[str, str]:
    worded = {}
    if tool == "TodoWrite" and isinstance(todos := arguments.get("todos"), list):
        worded = {str(index): each.get("content") for index, each in enumerate(todos) if isinstance(each, dict)}
    elif tool == "TaskUpdate":
        worded = {str(arguments.get("taskId")): arguments.get("subject")}
    return {task: text[:LONGEST_TASK] for task, text in worded.items() if isinstance(text, str)}


def _effect(tool: str, arguments: dict[str, Any]) -> Any:
    if tool == "TodoWrite":
        todos = arguments.get("todos")
        listed = enumerate(todos if isinstance(todos, list) else ())
        return {str(index): each.get("status") == "completed" for index, each in listed if isinstance(each, dict)}
    if tool == "TaskUpdate":
        status = arguments.get("status")
        return {str(arguments.get("taskId")): None if status == "deleted" else status == "completed"} if status else {}
    if tool in schedules.TOOLS:
        return schedules.argument(tool, arguments)
    return str(arguments.get("task_id") or arguments.get("shell_id") or arguments.get("bash_id"))
