"""Describes what a Claude Code tool call would do if it were allowed."""

import json
from collections.abc import Mapping
from typing import Any

from panewatch.core.requests import hunk, unified_diff
from panewatch.model import Action, Option, Question, Request, ToolCall


def describe_call(call: ToolCall, is_new_file: bool = False) -> Request:
    """Only the dialog tells whether a write `is_new_file`."""
    tool, arguments = call.tool, call.arguments
    if call.action is Action.COMMAND:
        warning = "It asks to run outside the sandbox." if arguments.get("dangerouslyDisableSandbox") else ""
        return Request(tool=tool, command=call.target, description=_text(arguments, "description"), warning=warning)
    if call.action is Action.WRITE:
        whole = hunk("", _text(arguments, "content"), "a new file" if is_new_file else "the whole file is replaced by")
        return Request(tool=tool, path=call.target, diff=unified_diff(call.target, whole, is_new=is_new_file))
    if call.action is Action.EDIT and (hunks := [_hunk(edit) for edit in edits_of(call)]):
        return Request(tool=tool, path=call.target, diff=unified_diff(call.target, *hunks))
    if call.action is Action.READ:
        return Request(tool=tool, path=call.target)
    if call.action is Action.QUESTION:
        return Request(tool=tool, questions=tuple(map(_question, _objects(arguments, "questions"))))
    if call.action is Action.PLAN:
        return Request(tool=tool, plan=_text(arguments, "plan"))
    if tool == "WebFetch":
        return Request(tool=tool, command=_text(arguments, "url"), description=_text(arguments, "prompt"))
    written = json.dumps(arguments, ensure_ascii=False, indent=2) if arguments else ""
    return Request(tool=tool, command=f"{tool} {written}".strip())


def edits_of(call: ToolCall) -> list[Mapping[str, Any]]:
    """Returns each replacement of text that the call would make. An edit of a notebook has none."""
    edits = _objects(call.arguments, "edits") or [call.arguments]
    return (
        edits if all(isinstance(edit.get(key), str) for edit in edits for key in ("old_string", "new_string")) else []
    )


def _hunk(edit: Mapping[str, Any]) -> str:
    heading = "everywhere that it occurs" if edit.get("replace_all") else "in one place"
    return hunk(edit["old_string"], edit["new_string"], heading)


def _question(asked: Mapping[str, Any]) -> Question:
    options = (Option(_text(each, "label"), "other", _text(each, "description")) for each in _objects(asked, "options"))
    return Question(_text(asked, "question"), _text(asked, "header"), tuple(options), asked.get("multiSelect") is True)


def _objects(fields: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    value = fields.get(key)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _text(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""
