"""Tells which pending call a Claude Code dialog is about, and from that what it asks.

Several calls may be pending, and the dialog's own may be missing: it may be logged as late as with its answer, or in a
teammate's log. So a call is used only if the dialog draws it, and draws no other call that would do something else.
"""

import os.path
import re
from collections.abc import Sequence
from itertools import dropwhile

from msgspec.structs import replace

from panewatch.clients.claude.call_requests import describe_call, edits_of
from panewatch.clients.claude.dialogs import menu_of, without_countdown
from panewatch.clients.claude.drawn_question import drawn_question
from panewatch.clients.claude.input import KEYBOARD, path_spellings
from panewatch.clients.claude.layout import Patterns
from panewatch.clients.claude.panel import Panel, read_panel
from panewatch.clients.keyboard import Dialog
from panewatch.clients.rules import dialog_text, screen_lines
from panewatch.core.facts import Screen
from panewatch.model import Action, Request, ToolCall
from panewatch.text.letters import letters

_FILE_QUESTION = re.compile(r"Doyouwantto(create|overwrite|makethiseditto)(.+)\?")
_FILE_TITLE = re.compile(r"(?:Create|Overwrite|Edit) file(?: · from .*)?")
_GUTTER = re.compile(r" *\d* *(?P<sign>[+-]?)")
# The client spells out a character that has no width, or draws a mark in its place. It drops a colour code.
_NOT_COMPARED = re.compile(r"<U\+[0-9A-F]{4,6}>|\ufffd|\x1b\[[\d;]*m")
_PLAN_HEADING = re.compile(r" *(?:Ready to code\?|Here is .*plan:)")
_LONG_WORD = re.compile(r"[^\W_]{5,}")
_SURELY_DRAWN = 30  # letters of a long text, however it is cut short


def read_request(text: str, screen: Screen, pending: Sequence[ToolCall], cwd: str, patterns: Patterns) -> Request:
    if screen.awaits_lead:
        return Request()
    panel = read_panel(lines := screen_lines(text))
    calls = [call for call in pending if _is_drawn(call, screen, panel, cwd)]
    is_new_file = bool(panel and _squeezed(panel.question).startswith("Doyouwanttocreate"))
    # Subagents may ask for the very same thing. What is asked is then known, though not by whom.
    if len({replace(describe_call(call), description="") for call in calls}) != 1:
        menu = menu_of(screen, lines, patterns) if screen.reason == "question" else None
        return drawn_question(menu, screen.options) if menu else _as_drawn(screen, panel)
    calls = [call for call in calls if letters(describe_call(call).description) in letters(screen.dialog)] or calls
    request = describe_call(calls[0], is_new_file)
    # Only the title tells a dialog from its queued twin. Without that, an answer to one could reach the other.
    has_hidden_twin = len(calls) > 1 and panel is not None and not panel.has_top
    return replace(
        request,
        warning="\n".join(filter(None, (request.warning, _notice(panel, calls[0], cwd) if panel else ""))),
        options=() if request.questions or has_hidden_twin else screen.options,
        call_id=calls[0].id if len(calls) == 1 else "",
    )


def _as_drawn(screen: Screen, panel: Panel | None) -> Request:
    if panel and screen.reason == "plan" and (rows := _plan_rows(panel)):
        is_whole = any(map(_PLAN_HEADING.fullmatch, panel.rows)) and not any(row.endswith(("↓", "↑")) for row in rows)
        return Request(plan=dialog_text(rows), is_cut=not is_whole, options=screen.options)
    is_cut = panel is not None and not (panel.has_top and letters(panel.title) in letters(screen.dialog))
    return Request(is_cut=is_cut and screen.reason == "permission", options=screen.options)


def _is_drawn(call: ToolCall, screen: Screen, panel: Panel | None, cwd: str) -> bool:
    if call.action is Action.QUESTION:
        return screen.reason in ("question", "dialog") and _draws_question(screen.dialog, call)
    if not panel:
        return False
    if call.action is Action.PLAN:
        return screen.reason == "plan" and _draws_plan(panel, call)
    if screen.reason not in ("permission", "dialog") or not panel.question:
        return False
    if call.action is Action.COMMAND:
        return _draws_command(panel, call, cwd)
    if call.action in (Action.WRITE, Action.EDIT):
        return _draws_change(panel, call, cwd)
    if call.action is Action.READ:
        return KEYBOARD.shows(_as_dialog(panel), call, cwd)
    return _draws_other(panel, call)


def _draws_question(dialog: str, call: ToolCall) -> bool:
    drawn, questions = letters(dialog), describe_call(call).questions
    for asked in filter(None, (letters(question.text) for question in questions)):
        if asked in drawn or (len(drawn) >= _SURELY_DRAWN and asked.endswith(drawn)):
            return True
    # The last page, from which the answers are sent, names each question only by its header.
    return len(questions) > 1 and all(each.header and letters(each.header) in drawn for each in questions)


def _draws_plan(panel: Panel, call: ToolCall) -> bool:
    """The client renders the Markdown, so only the words can be compared. The person may have edited the plan."""
    written, rows = letters(describe_call(call).plan), _plan_rows(panel)
    return bool(written and rows) and all(word in written for row in rows for word in _LONG_WORD.findall(row))


def _plan_rows(panel: Panel) -> list[str]:
    """A small pane has only the first heading, and one that has been scrolled has neither."""
    sections = panel._replace(rows=[*dropwhile(_PLAN_HEADING.fullmatch, panel.rows)]).sections
    return next(filter(None, sections), []) if len(sections) > 1 else []


def _draws_command(panel: Panel, call: ToolCall, cwd: str) -> bool:
    command = _as_printed(call.target)
    if panel.has_top:
        return KEYBOARD.shows(_as_dialog(panel), replace(call, target=command), cwd)
    *above, below = panel.sections
    drawn = _squeezed("".join(row.removeprefix(" │") for row in (above[-1] if above else below)))
    # Before 2.1 the description follows the command, with nothing between them.
    written = _squeezed(command + ("" if above else describe_call(call).description or "Run shell command"))
    is_whole = len(above) > 1
    is_end = written == drawn if is_whole else len(drawn) >= _SURELY_DRAWN and written.endswith(drawn)
    return is_end and panel.question == "Do you want to proceed?"


def _draws_change(panel: Panel, call: ToolCall, cwd: str) -> bool:
    asked, sections = _FILE_QUESTION.fullmatch(_squeezed(panel.question)), panel.sections
    if not asked or asked[2] != _squeezed(os.path.basename(call.target)) or len(sections) < 2:
        return False
    if panel.has_top and _after_path(panel, call, cwd) is None:
        return False
    # Version 1 has the path inside the diff's frame.
    body = sections[-2][1:] if panel.has_top and not _header(sections[0]) else sections[-2]
    rows = [(found["sign"], letters(_as_printed(row[found.end() :]))) for row in body if (found := _GUTTER.match(row))]
    if call.action is Action.WRITE:
        content = letters(_as_printed(str(call.arguments.get("content", ""))))
        new = [text for sign, text in rows if sign == "+" or asked[1] == "create"]
        return asked[1] != "makethiseditto" and all(text in content for text in new)
    # The dialog draws whole lines, where the call may name only a part of one.
    drawn, diff = "".join(text for _, text in rows), describe_call(call).diff.split("\n")[2:]
    changed = [letters(_as_printed(line)) for line in diff if line.startswith(("+", "-"))]
    in_sight = changed if panel.has_top else [text for text in changed if text][-1:]
    return bool(edits_of(call)) and all(text in drawn for text in in_sight)


def _header(section: Sequence[str]) -> list[str]:
    """Returns the rows above a diff, less the title's own words."""
    title = _FILE_TITLE.match(section[0].strip()) if section else None
    return [*filter(None, (section[0].strip()[title.end() :], *section[1:]))] if title else []


def _after_path(panel: Panel, call: ToolCall, cwd: str) -> list[str] | None:
    """Returns the rows between the file's path and its diff. None if the call's path is not drawn there."""
    sections = panel.sections
    header = _header(sections[0]) or (sections[1][:1] if len(sections) > 1 else [])
    spellings = set(map(_squeezed, path_spellings(call, cwd)))
    for count in range(1, len(header) + 1):
        if _squeezed("".join(header[:count])) in spellings:
            return header[count:]
    return None


def _draws_other(panel: Panel, call: ToolCall) -> bool:
    rows = [_squeezed(row) for section in panel.sections for row in section]
    if call.tool == "WebFetch":
        url, drawn = _squeezed(describe_call(call).command), "\n".join(rows)
        wrapped = "\n?".join(map(re.escape, url))
        return panel.title.startswith("Fetch") and bool(re.search(f'(?m)^(?:url:)?"?{wrapped}(?:"|$)', drawn))
    *server, name = call.tool.removeprefix("mcp__").split("__", 1)
    words = r"[\s_-]*".join(map(re.escape, re.split("[_-]+", name)))
    if not re.search(rf"(?im)(?:^|[—-] )\s*{words}\s*(?:Tool\b|\(|$)", "\n".join(panel.rows)):
        return False
    values = [*server, *(str(each) for each in call.arguments.values() if isinstance(each, str) or type(each) is int)]
    drawn = letters("".join(rows)).casefold()
    first_lines = (letters(value.partition("\n")[0]).casefold()[:_SURELY_DRAWN] for value in values)
    return not panel.title.startswith("Bash") and all(line in drawn for line in first_lines)


def _notice(panel: Panel, call: ToolCall, cwd: str) -> str:
    """Returns what the client adds of its own: a hook's reason, or where a symbolic link leads."""
    rows: Sequence[str] = ()
    if call.action is Action.COMMAND and len(panel.sections) > 1:
        rows = panel.sections[-1]
    elif call.action in (Action.WRITE, Action.EDIT) and panel.has_top:
        rows = _after_path(panel, call, cwd) or ()
    return without_countdown(" ".join(dialog_text(rows).split()))


def _as_dialog(panel: Panel) -> Dialog:
    """Unlike the keyboard's own reading, this holds while a person moves through the options."""
    return Dialog("permission", tuple(map(_as_printed, panel.rows)), panel.question, {}, panel.width)


def _as_printed(text: str) -> str:
    """Keeps only what is the same in a call and in its drawing."""
    return "".join(each for each in _NOT_COMPARED.sub("", text) if each.isprintable() or each in "\n\t")


def _squeezed(text: str) -> str:
    return "".join(_as_printed(text).split())
