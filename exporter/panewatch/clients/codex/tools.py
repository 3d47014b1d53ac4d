"""Turns Codex's tool calls and their outputs into entries.

Its current models call tools from JavaScript, and the log names such a call only once it has ended. So the calls are
foreseen from the script's text, to know what runs meanwhile, and are counted only when the log confirms them.
"""

import os.path
import re
from collections.abc import Iterator
from typing import Any, Literal

from panewatch.clients.codex.commands import changed_text, classify, command_line, patched_files, patched_lines
from panewatch.clients.fields import Fields
from panewatch.core import entries
from panewatch.core.entries import Entry
from panewatch.model import Action, ToolCall
from panewatch.text.deliveries import delivery_output
from panewatch.text.diffs import diff_lines, line_count

Outcome = Literal["ok", "failed", "rejected"]

_KEPT = 2000  # characters of a command or a failure
_SHELL_TOOLS = frozenset(("exec_command", "shell", "shell_command"))
_WAITING_TOOLS = frozenset(("write_stdin", "wait"))
_ACTIONS = {
    "request_user_input": Action.QUESTION,
    "read_file": Action.READ,
    "view_image": Action.READ,
    "list_dir": Action.SEARCH,
    "grep_files": Action.SEARCH,
}
_STATUSES: dict[str, Outcome] = {"completed": "ok", "failed": "failed"}
_STRING_VALUE = r"""["']?\s{0,8}:\s{0,8}(?:"((?:\\.|[^"\\])*)|'((?:\\.|[^'\\])*)|`((?:\\.|[^`\\])*))"""
_SCRIPTED_COMMAND = re.compile(rf"\bcmd{_STRING_VALUE}", re.DOTALL)
_SCRIPTED_WORDS = re.compile(rf"\bstep{_STRING_VALUE}", re.DOTALL)
_SCRIPTED_STEP = re.compile(r"""\bstatus["']?\s{0,8}:\s{0,8}["'`](\w+)""")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_STILL_RUNS = re.compile(r"^(?:Process|Script) running with ", re.MULTILINE)
_REFUSED = re.compile(r"\b(?:aborted|rejected|cancell?ed) by (?:the )?user|\buser (?:rejected|cancell?ed)|^aborted$")
_FAILED = re.compile(r"Script failed|apply_patch verification failed|failed to |unsupported call|unable to |\w+ failed")


def called(item: Fields, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    call_id, tool, source = item.text("call_id"), item.text("name"), item.text("input")
    arguments = Fields.within(item.text("arguments"))
    command = arguments.text("cmd") or arguments.text("command") or command_line(arguments.words("command"))
    patch = source or arguments.text("input") or command
    counts = True
    lines: list[tuple[int, int]] = []
    if tool == "exec":
        counts, steps = False, _foreseen(source, memo)
        if "update_plan(" in source:
            yield _tasks(_SCRIPTED_STEP.findall(source), _strings(_SCRIPTED_WORDS, source), at)
    elif tool in _WAITING_TOOLS:
        counts, steps = False, [_awaited(memo)]
    elif tool == "apply_patch" or command.startswith("apply_patch"):
        steps, lines = list(patched_files(patch)), patched_lines(patch)
    elif tool in _SHELL_TOOLS:
        steps = [(*classify(command), "")]
    else:
        steps = [(_ACTIONS.get(tool, Action.OTHER), arguments.text("path") or arguments.text("file_path"), "")]
        if tool == "update_plan":
            plan = arguments.each("plan")
            yield _tasks([step.text("status") for step in plan], [step.text("step") for step in plan], at)
    given = {"input": source} if source else arguments.values
    calls = [
        ToolCall(f"{call_id}:{index}", tool, action, target, given, memo.get("cwd", ""))
        for index, (action, target, _) in enumerate(steps or [(Action.OTHER, "", "")])
    ]
    for index, call in enumerate(calls):
        yield entries.Called(call, steps[index][2] if steps else "", at=at)
    open_calls = memo.setdefault("open", {})
    open_calls[call_id] = {"counts": counts, "steps": {call.id: [call.action, call.target[:_KEPT]] for call in calls}}
    if lines:
        open_calls[call_id]["lines"] = {call.id: [*each] for call, each in zip(calls, lines, strict=True)}
    elif tool in _SHELL_TOOLS or tool == "write_stdin":
        open_calls[call_id]["prints"] = True
    if len(open_calls) > entries.MOST_AT_ONCE:
        del open_calls[next(iter(open_calls))]


def _foreseen(script: str, memo: dict[str, Any]) -> list[tuple[Action, str, str]]:
    commands = _strings(_SCRIPTED_COMMAND, script)
    if "exec_command(" in script and commands:
        return [(*classify(command), "") for command in commands[: entries.MOST_AT_ONCE]]
    return [_awaited(memo)] if "write_stdin(" in script else []


def _strings(pattern: re.Pattern[str], script: str) -> list[str]:
    bodies = map("".join, pattern.findall(script))
    return [Fields.within(f'{{"text": "{body}"}}').text("text") or body for body in bodies]


def _awaited(memo: dict[str, Any]) -> tuple[Action, str, str]:
    """A command that outlasts its call is then polled for, and that is as good as running it."""
    action, target = memo.get("outlasting") or (Action.OTHER, "")
    return Action(action), target, ""


def answered(item: Fields, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    call_id, output = item.text("call_id"), item.prose("output")
    if not (call := memo.get("open", {}).pop(call_id, None)):
        return
    steps, told = call["steps"], Fields.within(output) if output.startswith("{") else Fields(None)
    # What a command printed cannot speak for the client.
    heading = output.partition("Output:\n")[0][:_KEPT]
    first = next(iter(steps.values()), None)
    if first and first[1] and (_STILL_RUNS.search(heading) or (not call["counts"] and '"session_id"' in output)):
        memo["outlasting"] = first
    stated = _EXIT_CODE.search(heading)
    code = int(stated[1]) if stated else told["metadata"].count("exit_code")
    outcome = _by_exit_code(code, first[0] if first else "")
    if _REFUSED.search(output[:_KEPT] if heading.startswith("Script failed") else "" if told else heading):
        outcome = "rejected"
    elif _FAILED.match(heading):
        outcome = "failed"
    failure = (output.partition("Output:\n")[2] or output)[-_KEPT:] if outcome == "failed" else ""
    refusal = output[:_KEPT] if outcome == "rejected" else ""
    printed = (
        delivery_output(told.text("output") or output.partition("Output:\n")[2] or output) if "prints" in call else ""
    )
    lines = call.get("lines", {}) if outcome == "ok" else {}
    for index, step_id in enumerate(steps):
        # A patch fails once, however many files it names.
        counts = call["counts"] and (outcome == "ok" or not index)
        added, removed = lines.get(step_id, (0, 0))
        yield entries.Result(
            step_id, outcome if counts else "rejected", failure or refusal, (), added, removed, printed, at=at
        )
    if outcome == "failed" and not call["counts"] and not call.get("has_failed"):
        yield entries.Called(ToolCall(call_id, "exec", Action.OTHER), at=at)
        yield entries.Result(call_id, outcome, failure, at=at)
    if agent := told.text("agent_id"):
        yield entries.BackgroundStarted(agent, is_agent=True, at=at)


def note_changes(call_id: str, changes: Fields, memo: dict[str, Any]) -> None:
    """Takes the lines of an open patch from Codex's own record of it, which knows what a deleted file held."""
    call = memo.get("open", {}).get(call_id, {})
    for step_id in call.get("lines", ()):
        if change := changes[os.path.normpath(os.path.join(memo.get("cwd", ""), call["steps"][step_id][1]))]:
            call["lines"][step_id] = [*_lines(change)]


def ran_in_script(item: Fields, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    """A call that has ended. One that the model made itself is counted by its output instead."""
    item_id, kind, open_calls = item.text("id"), item.text("type"), memo.get("open", {})
    if item_id in open_calls or item.text("source") == "user_shell":
        note_changes(item_id, item["changes"], memo)
        return
    lines: list[tuple[int, int]] = []
    outcome = _STATUSES.get(item.text("status"), "rejected")
    if kind == "CommandExecution":
        action, target = classify(command_line(item.words("command")))
        outcome = _by_exit_code(item.count("exit_code"), action) if item.count("exit_code") else outcome
        tool, steps = "exec_command", [(action, target, "")]
        yield from _no_longer_foreseen([action, target[:_KEPT]], open_calls, at)
    elif kind == "FileChange":
        changes = item["changes"]
        tool, steps = "apply_patch", [_change(path, changes[path]) for path in changes.values]
        lines = [_lines(changes[path]) for path in changes.values] if outcome == "ok" else []
    elif kind == "McpToolCall":
        tool, steps = item.text("tool"), [(Action.OTHER, "", "")]
        outcome = "rejected" if _REFUSED.match(item["error"].text("message")) else outcome
    elif kind == "ImageView":
        tool, steps, outcome = "view_image", [(Action.READ, item.text("path"), "")], "ok"
    else:
        return
    said = {"failed": item.text("aggregated_output")[-_KEPT:], "rejected": item.text("status")}.get(outcome, "")
    printed = delivery_output(item.text("aggregated_output"))
    for index, (action, target, written) in enumerate(steps if outcome == "ok" else steps[:1]):
        call = ToolCall(f"{item_id}:{index}", tool, action, target, cwd=memo.get("cwd", ""))
        # It may end long after its turn, and must not open that again.
        yield entries.Called(call, written, at=at, side=not open_calls)
        added, removed = lines[index] if lines else (0, 0)
        yield entries.Result(call.id, outcome, said, (), added, removed, printed, at=at, side=not open_calls)
    if outcome == "failed" and kind != "CommandExecution":
        for script in open_calls.values():
            script["has_failed"] = True


def _no_longer_foreseen(step: list[str], open_calls: dict[str, Any], at: float) -> Iterator[Entry]:
    for call in open_calls.values():
        for step_id, foreseen in call["steps"].items():
            if foreseen == step and not call["counts"]:
                del call["steps"][step_id]
                yield entries.Result(step_id, "rejected", at=at)
                return


def _change(path: str, change: Fields) -> tuple[Action, str, str]:
    action = Action.WRITE if change.text("type") == "add" else Action.EDIT
    return action, path, change.text("content") or changed_text(change.text("unified_diff"))


def _lines(change: Fields) -> tuple[int, int]:
    """The lines that one file's change adds and removes."""
    whole = line_count(change.text("content"))
    return {"add": (whole, 0), "delete": (0, whole)}.get(change.text("type")) or diff_lines(change.text("unified_diff"))


def _by_exit_code(code: int, action: str) -> Outcome:
    """A search that finds nothing ends with 1."""
    return "ok" if code == 0 or (code == 1 and action == Action.SEARCH) else "failed"


def _tasks(statuses: list[str], words: list[str], at: float) -> entries.Tasks:
    tasks = {str(index): each == "completed" for index, each in enumerate(statuses)}
    texts = dict(zip(tasks, words, strict=True)) if len(words) == len(tasks) else {}
    return entries.Tasks(tasks, whole=True, texts=texts, at=at)
