"""Tells what a Gemini CLI permission dialog asks, from its frame and from the pending call, where that is logged."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from panewatch.clients.fields import Fields
from panewatch.clients.numbered import Menu
from panewatch.clients.prompts import squeezed
from panewatch.clients.rules import Patterns
from panewatch.core.requests import hunk, unified_diff
from panewatch.model import Action, Request, ToolCall

_BATCH = re.compile(r"(?<! ) ++\d++ of \d++$")
_EDIT_HEADING = re.compile(r"\? +(?:Edit *(?:Create (?P<new>.+)|(?P<old>.+?):)|WriteFile *Writing to (?P<written>.+))")
_DIFF_ROW = re.compile(r" *\d+(?: (.*))?")
_QUESTION_ROWS = 4


class _Frame(NamedTuple):
    """The parts of a dialog that shows a command or a diff in a frame of its own."""

    heading: str
    rows: Sequence[str]
    is_cut: bool
    below: Sequence[str]  # warnings and the question


def read_request(menu: Menu, pending: Sequence[ToolCall], patterns: Patterns) -> Request:
    """`tool` stays empty for a dialog that is not known."""
    frame, request = _frame(menu.rows, patterns), Request(options=menu.options)
    rows = [row for row in frame.below if row]
    # The question is the last of them, since what the model wrote stands above it.
    for index in range(len(rows) - 1, -1, -1):
        question = " ".join(rows[index : index + _QUESTION_ROWS])
        if found := patterns["mcp_question"].match(question):
            return _mcp_call(request, found["server"], found["tool"], rows[:index], pending)
        if patterns["fetch_question"].match(question):
            return _fetch(request, rows[:index])
        if patterns["command_question"].match(question):
            return _command(replace(request, warning=" ".join(rows[:index])), frame, pending)
        if patterns["edit_question"].match(question):
            return _edit(replace(request, warning=" ".join(rows[:index])), frame, pending)
    return request


def _frame(rows: Sequence[str], patterns: Patterns) -> _Frame:
    top = next((index for index, row in enumerate(rows) if row.startswith("╭")), -1)
    bottom = next((index for index, row in enumerate(rows) if row.startswith("╰")), -1)
    inside = [row[2:].removesuffix("│").rstrip() for row in rows[top + 1 : max(bottom, 0)]]
    shown = [row for row in inside if not patterns["elided"].match(row)]
    is_cut = top < 0 or not shown or shown != inside or bool(rows[bottom].strip("╰─╯"))
    return _Frame(_BATCH.sub("", rows[0]) if top > 0 else "", shown, is_cut, rows[bottom + 1 :])


def _only(fitting: Sequence[ToolCall], pending: Sequence[ToolCall], is_checked: bool) -> ToolCall | None:
    """Gives the call, if all that fit are alike. With nothing drawn to check it by, no other may be pending."""
    calls = fitting if is_checked else pending
    return fitting[0] if fitting and all(call.arguments == fitting[0].arguments for call in calls) else None


def _command(request: Request, frame: _Frame, pending: Sequence[ToolCall]) -> Request:
    request, shown = replace(request, tool="run_shell_command"), squeezed(frame.rows)
    commands = [(call, squeezed(call.target)) for call in pending if call.action is Action.COMMAND]
    fitting = [call for call, command in commands if (shown in command if frame.is_cut else shown == command)]
    if not (call := _only(fitting, pending, bool(shown))):
        return replace(request, command="\n".join(frame.rows), is_cut=frame.is_cut)
    arguments = Fields(call.arguments)
    place = f"It runs in {folder}." if (folder := arguments.text("dir_path")) else ""
    warning = f"{request.warning} {place}".strip()
    return replace(request, command=call.target, description=arguments.text("description"), warning=warning)


def _edit(request: Request, frame: _Frame, pending: Sequence[ToolCall]) -> Request:
    heading = _EDIT_HEADING.match(frame.heading)
    path = heading[heading.lastgroup or 0] if heading else ""
    # The heading shortens a long path in its middle, and a narrow pane cuts off its end.
    name = "" if "…" in path or "..." in PurePosixPath(path).name else PurePosixPath(path).name
    edits = [call for call in pending if call.action in (Action.EDIT, Action.WRITE)]
    call = _only([each for each in edits if name in ("", PurePosixPath(each.target).name)], pending, bool(name))
    tool = call.tool if call else "write_file" if heading and heading["written"] else "replace"
    request = replace(request, tool=tool, path=call.target if call else path)
    # What is drawn is the change that would be made, which the client may have adjusted to fit the file.
    numbered = [found[1] or "" for row in frame.rows if (found := _DIFF_ROW.fullmatch(row))]
    if call and (frame.is_cut or len(numbered) < len(frame.rows) or _creates(call, numbered)):
        return replace(request, diff=unified_diff(request.path, _logged_hunk(call)))
    diff = unified_diff(request.path, "@@ as drawn @@", *_drawn_lines(frame.rows)) if frame.rows else ""
    return replace(request, diff=diff, is_cut=frame.is_cut)


def _creates(call: ToolCall, drawn: Sequence[str]) -> bool:
    """A new file is drawn with no signs, so one that holds a list would look as if its lines were being deleted."""
    arguments = Fields(call.arguments)
    return squeezed(drawn) == squeezed(arguments.text("content") or arguments.text("new_string"))


def _logged_hunk(call: ToolCall) -> str:
    arguments = Fields(call.arguments)
    if call.action is Action.WRITE:
        return hunk("", arguments.text("content"), "the whole file, in place of anything that it holds")
    heading = "everywhere in the file" if arguments.values.get("allow_multiple") else "once"
    return hunk(arguments.text("old_string"), arguments.text("new_string"), heading)


def _drawn_lines(rows: Sequence[str]) -> list[str]:
    """A change has a column of signs after the lines' numbers. A new file has none."""
    signs = {(found[1] or "")[:2].rstrip() for row in rows if (found := _DIFF_ROW.fullmatch(row))} - {""}
    has_signs = bool(signs) and signs <= {"+", "-"}
    lines: list[str] = []
    for row in rows:
        if found := _DIFF_ROW.fullmatch(row):
            text = found[1] or ""
            lines.append(f"{text[:1] or ' '}{text[2:]}" if has_signs else f"+{text}")
        elif row.startswith("═"):
            lines.append("@@ further on @@")
        elif lines:
            lines[-1] += f" {row.strip()}"
    return lines


def _mcp_call(request: Request, server: str, tool: str, rows: Sequence[str], pending: Sequence[ToolCall]) -> Request:
    """The dialog shows the arguments only in its heading, as far as they fit."""
    name = re.sub(r"[^\w.:-]", "_", f"mcp_{server}_{tool}")
    call = _only([each for each in pending if each.tool == name], pending, is_checked=True)
    drawn = next((row.partition(" MCP Server) ")[2] for row in rows if row.startswith("?")), "")
    arguments = json.dumps(call.arguments, ensure_ascii=False) if call else _BATCH.sub("", drawn)
    return replace(request, tool=name, command=f"{server}.{tool} {arguments}".strip(), is_cut=call is None)


def _fetch(request: Request, rows: Sequence[str]) -> Request:
    """Other tools ask the same question, to change the mode or take up a skill. Those are not answered."""
    heading = next((index for index, row in enumerate(rows) if row.startswith("?")), None)
    if heading is None or not rows[heading].lstrip("? ").startswith("WebFetch"):
        return request
    return replace(request, tool="web_fetch", command="\n".join(rows[heading + 1 :]))
