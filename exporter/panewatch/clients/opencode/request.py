"""Tells what an OpenCode dialog asks. It cuts a long command or diff without a sign, so the pending call is used."""

import json
import os.path
import re
from collections.abc import Sequence

from msgspec.structs import replace

from panewatch.clients.fields import Fields
from panewatch.clients.opencode.dialogs import Dialog
from panewatch.clients.prompts import squeezed
from panewatch.clients.rules import Patterns
from panewatch.core.requests import hunk, unified_diff
from panewatch.model import FILE_CHANGES, Action, Option, Question, Request, ToolCall

_SURELY_WHOLE_ROWS = 3  # a dialog has room for more, even in a small pane
_DIFF_ROW = re.compile(r" *\d+ (?:([+-]) ?|  |$)(.*)")


def read_request(dialog: Dialog, pending: Sequence[ToolCall], patterns: Patterns) -> Request:
    """`tool` stays empty for a dialog that cannot be answered."""
    if dialog.reason == "question":
        return _questions(dialog, pending)
    request = Request(options=dialog.options)
    if not (dialog.options and dialog.rows and dialog.rows[0].startswith("  ")):
        return request
    # The heading is indented, and may be wrapped.
    length = next((index for index, row in enumerate(dialog.rows) if index and not _goes_on(row)), len(dialog.rows))
    heading, body = " ".join(row.strip() for row in dialog.rows[:length]), dialog.rows[length:]
    if patterns["command_heading"].match(heading):
        return _command(request, body, dialog.has_gap, pending)
    if found := patterns["edit_heading"].match(heading):
        return _edit(request, found["path"], body, pending)
    if found := patterns["tool_heading"].match(heading):
        call = _only([each for each in pending if each.tool == found["tool"]])
        command = f"{found['tool']} {json.dumps(call.arguments, ensure_ascii=False) if call else ''}".strip()
        return replace(request, tool=found["tool"], command=command, is_cut=not call, call_id=call.id if call else "")
    if patterns["fetch_heading"].match(heading):
        url = squeezed(body).removeprefix("URL:")
        call = _only([each for each in pending if url and Fields(each.arguments).text("url") == url])
        return replace(request, tool="webfetch", command=url, call_id=call.id if call else "")
    # Any other, such as for a folder outside the project, says in its heading what it is about.
    return replace(request, tool="permission", command="\n".join((heading[2:], *body)))


def _goes_on(row: str) -> bool:
    return row.startswith("    ") and not _DIFF_ROW.match(row)


def _only(calls: Sequence[ToolCall]) -> ToolCall | None:
    """The call, if all are alike. Its id is left out unless it is the only one."""
    if not calls or any(each.arguments != calls[0].arguments for each in calls):
        return None
    return calls[0] if len(calls) == 1 else replace(calls[0], id="")


def _command(request: Request, body: Sequence[str], has_gap: bool, pending: Sequence[ToolCall]) -> Request:
    drawn = "\n".join(body).removeprefix("$ ")
    shown, may_be_cut = squeezed(drawn), has_gap or len(body) > _SURELY_WHOLE_ROWS
    commands = [call for call in pending if shown and call.action is Action.COMMAND]
    same = [call for call in commands if squeezed(call.target) == shown]
    longer = [call for call in commands if call not in same and squeezed(call.target).startswith(shown)]
    if not (call := _only(same if same and not may_be_cut else same + longer)):
        return replace(request, tool="bash", command=drawn, is_cut=may_be_cut or bool(longer))
    arguments = Fields(call.arguments)
    place = f"It runs in {folder}." if (folder := arguments.text("workdir")) else ""
    described = arguments.text("description")
    return replace(request, tool="bash", command=call.target, description=described, warning=place, call_id=call.id)


def _edit(request: Request, path: str, body: Sequence[str], pending: Sequence[ToolCall]) -> Request:
    """The heading gives the path from the project's folder, or from HOME."""
    changes = [call for call in pending if call.action in FILE_CHANGES]
    names = [squeezed(os.path.normpath(each).lstrip("~./")) for each in path.split(", ")]
    call = _only([each for each in changes if any(f"/{squeezed(each.target)}".endswith(f"/{n}") for n in names)])
    if not call:
        rows = [f"{found[1] or ' '}{found[2]}" if (found := _DIFF_ROW.match(row)) else row for row in body]
        diff = unified_diff(path, "@@ as drawn @@", *rows)
        return replace(request, tool="edit", path=path, diff=diff, is_cut=len(body) > _SURELY_WHOLE_ROWS)
    arguments = Fields(call.arguments)
    if call.action is Action.WRITE:
        change = hunk("", arguments.text("content"), "the whole file, in place of anything that it holds")
    else:
        heading = "everywhere in the file" if arguments.values.get("replaceAll") else "once"
        change = hunk(arguments.text("oldString"), arguments.text("newString"), heading)
    diff = arguments.text("patchText") or unified_diff(path, change)
    return replace(request, tool=call.tool, path=path, diff=diff, call_id=call.id)


def _questions(dialog: Dialog, pending: Sequence[ToolCall]) -> Request:
    shown = squeezed(dialog.question.text) if dialog.question else ""
    asking = [call for call in pending if call.action is Action.QUESTION]
    call = _only([each for each in asking if any(shown in squeezed(one.text) for one in _logged(each))])
    questions = _logged(call) if call else (dialog.question,) if dialog.question else ()
    # One key answers a lone question. Several are answered in tabs, whose keys depend on what has been done there.
    is_lone = len(questions) == 1 and not (dialog.has_tabs or questions[0].takes_several)
    return Request(tool="question" if is_lone else "", questions=questions, call_id=call.id if call else "")


def _logged(call: ToolCall) -> tuple[Question, ...]:
    return tuple(
        Question(
            each.text("question"),
            each.text("header"),
            tuple(Option(one.text("label"), description=one.text("description")) for one in each.each("options")),
            each.values.get("multiple") is True,
        )
        for each in Fields(call.arguments).each("questions")
    )
