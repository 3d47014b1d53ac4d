"""Tells what a Copilot CLI dialog asks, from its frame and from the pending call that fits it."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import PurePath

from msgspec.structs import replace

from panewatch.clients.fields import Fields
from panewatch.clients.numbered import Menu
from panewatch.clients.prompts import squeezed
from panewatch.clients.rules import Patterns
from panewatch.core.requests import hunk, unified_diff
from panewatch.model import FILE_CHANGES, Action, Option, Question, Request, ToolCall
from panewatch.text.letters import letters

_DIFF_ROW = re.compile(r" *\d+(?: ([-+ ])(?:   (.*))?)?")
_ENOUGH_LETTERS = 20  # of a question, to know it on the screen


def permission_request(menu: Menu, pending: Sequence[ToolCall], cwd: str, patterns: Patterns) -> Request:
    """`tool` stays empty for a dialog that is not known."""
    rows, request = [*menu.rows], Request(options=menu.options)
    while rows and not rows[-1]:
        rows.pop()
    start = max((index + 1 for index, row in enumerate(rows) if not row or row[0] == "╰"), default=0)
    asked, rows = rows[start:], rows[:start]
    question = " ".join(asked)
    shown, is_cut = _inner_frame(rows)
    remarks = " ".join(row for row in _below_title(rows) if row and row[0] not in "╭│╰")
    if patterns["command_question"].match(question):
        return _command(replace(request, warning=remarks), shown, is_cut, pending)
    if found := patterns["edit_question"].match(question):
        return _edit(request, _unwrapped(found["path"], asked[1:]), rows, pending, cwd)
    if patterns["path_question"].match(question) and patterns["path_notice"].match(remarks) and not is_cut:
        return replace(request, tool="path access", path="\n".join(shown), warning=remarks)
    if patterns["url_question"].match(question):
        return replace(request, tool="URL access", command="".join(shown), warning=remarks, is_cut=is_cut)
    if patterns["mcp_question"].match(question) and not is_cut:
        return _mcp_call(request, rows[0] if _has_title(rows) else "", shown, pending)
    return request


def _unwrapped(path: str, later_rows: Sequence[str]) -> str:
    """A long path is broken wherever the row ends."""
    for piece in (row.removesuffix("?") for row in later_rows):
        path = path.replace(f" {piece}", piece, 1)
    return path


def _has_title(rows: Sequence[str]) -> bool:
    return len(rows) > 1 and rows[1].startswith("───")


def _below_title(rows: Sequence[str]) -> Sequence[str]:
    """A long title takes several rows."""
    return rows[next((index + 1 for index, row in enumerate(rows) if row.startswith("───")), 0) :]


def _inner_frame(rows: Sequence[str]) -> tuple[list[str], bool]:
    """Gives the rows of the first, and whether its start is out of sight."""
    end = next((index for index, row in enumerate(rows) if row.startswith("╰")), 0)
    shown = [row[2:].removesuffix("│").rstrip() for row in rows[:end] if row.startswith("│")]
    return shown, not any(row.startswith("╭") for row in rows[:end])


def _only(pending: Sequence[ToolCall], fits: Callable[[ToolCall], bool]) -> ToolCall | None:
    """Gives the call that fits, unless another one that fits would do something else."""
    fitting = [*filter(fits, pending)]
    return fitting[0] if fitting and all(call.arguments == fitting[0].arguments for call in fitting) else None


def _command(request: Request, shown: Sequence[str], is_cut: bool, pending: Sequence[ToolCall]) -> Request:
    drawn, commands = squeezed(shown), [call for call in pending if call.action is Action.COMMAND]
    call = _only(
        commands, lambda each: squeezed(each.target).endswith(drawn) if is_cut else squeezed(each.target) == drawn
    )
    if not call:
        return replace(request, tool="bash", command="\n".join(shown), is_cut=is_cut)
    return replace(request, tool=call.tool, command=call.target, description=Fields(call.arguments).text("description"))


def _edit(request: Request, path: str, rows: Sequence[str], pending: Sequence[ToolCall], cwd: str) -> Request:
    names = squeezed(path), squeezed(str(PurePath(cwd, path)))
    edits = [call for call in pending if call.action in FILE_CHANGES]
    if call := _only(edits, lambda each: squeezed(str(PurePath(cwd, each.target))) in names):
        diff = unified_diff(call.target, _logged_hunk(call), is_new=call.action is Action.WRITE)
        return replace(request, tool=call.tool, path=call.target, diff=diff)
    lines: list[str] = []
    for row in _below_title(rows):
        if found := _DIFF_ROW.fullmatch(row):
            lines.append(f"{found[1] or ' '}{found[2] or ''}")
        elif lines and row:
            lines[-1] += f" {row.strip()}"
    diff = unified_diff(path, "@@ as drawn @@", *lines) if lines else ""
    return replace(request, tool="edit", path=path, diff=diff, is_cut=not _has_title(rows))


def _logged_hunk(call: ToolCall) -> str:
    arguments = Fields(call.arguments)
    if call.tool == "apply_patch":
        return arguments.text("hunks")
    if call.action is Action.WRITE:
        return hunk("", arguments.text("file_text"), "a new file")
    return hunk(arguments.text("old_str"), arguments.text("new_str"), "once")


def _mcp_call(request: Request, title: str, shown: Sequence[str], pending: Sequence[ToolCall]) -> Request:
    """The dialog has the tool's name and arguments. Its log has the server's name too."""
    drawn = Fields.within("".join(shown)).values
    call = _only(pending, lambda each: each.action is Action.OTHER and "-" in each.tool and each.arguments == drawn)
    if call and call.tool.rpartition("-")[2].lower() in title.lower():
        return replace(request, tool=call.tool, command=f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}")
    return replace(request, tool=title, command="\n".join((title, *shown)))


def question_request(drawn: str, pending: Sequence[ToolCall]) -> Request:
    """An older version asks one question with choices, and a newer one has a form of fields."""
    if not (call := _only(pending, lambda each: each.action is Action.QUESTION and _is_drawn(_asked(each), drawn))):
        return Request()
    arguments = Fields(call.arguments)
    fields = arguments["requestedSchema"]["properties"]
    if len(fields.values) <= 1:
        choices = arguments.words("choices") or [label for name in fields.values for label in _choices(fields[name])]
        return Request(tool=call.tool, questions=(Question(_asked(call), options=tuple(map(Option, choices))),))
    questions = (
        Question(fields[name].text("title") or name, options=tuple(map(Option, _choices(fields[name]))))
        for name in fields.values
    )
    return Request(tool=call.tool, questions=(Question(_asked(call)), *questions))


def _asked(call: ToolCall) -> str:
    return Fields(call.arguments).text("question") or Fields(call.arguments).text("message")


def _choices(field: Fields) -> list[str]:
    return field.words("enumNames") or field.words("enum") or [each.text("title") for each in field.each("oneOf")]


def _is_drawn(text: str, drawn: str) -> bool:
    """A small pane shows only one end of it."""
    written, shown = letters(text), letters(drawn)
    return written[:_ENOUGH_LETTERS] in shown or written[-_ENOUGH_LETTERS:] in shown


def plan_request(pending: Sequence[ToolCall]) -> Request:
    call = _only(pending, lambda each: each.action is Action.PLAN)
    return Request(tool=call.tool, plan=Fields(call.arguments).text("summary")) if call else Request()
