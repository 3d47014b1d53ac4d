"""Recognises a dialog or a picker at the foot of a Claude Code screen."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from panewatch.clients.claude.layout import Patterns, ends_in_shell, is_hint, kind_of
from panewatch.clients.claude.menu import MORE_OPTIONS, Menu, read_menu
from panewatch.clients.rules import dialog_text
from panewatch.core.facts import Screen
from panewatch.model import State
from panewatch.text.colours import without_colours

# Options may wrap, or each have a description, so they need not be on neighbouring lines.
_OPTION_GAP = 8
_HINT_LINES = 14
_QUESTION_LINES = 5
_TRUST_LINES = 24
_TALLEST = 60
_IN_QUEUE = re.compile(r" ([1-9]\d{0,3}) of \d+$")
_COUNTDOWN = re.compile(r"(automatically\s+block\s+this\s+request)\s+in\s[^,]{1,40}(?=,)")


class _Choices(NamedTuple):
    first: int
    last: int
    rule: str


def read_dialog(all_lines: Sequence[str], patterns: Patterns) -> Screen | None:
    """`all_lines` has no blank ones, and no input box."""
    drawn = all_lines[-_TALLEST:]
    lines = [_unframed(line) for line in drawn]
    found = (*_menu(lines, patterns), *_hint(lines, patterns), *_panel(drawn, patterns))
    choices = next((each for each in found if not _has_output(drawn[each.last + 1 :], patterns)), None)
    if not choices:
        return None
    top = next((index for index in range(choices.first, -1, -1) if patterns.rule.match(drawn[index])), None)
    # A killed client's last frame stays, with the shell's prompt drawn over it or under it.
    is_live = not ends_in_shell([line for line in lines[choices.last + 1 :] if line[0] != "╰"], patterns) and not any(
        line[0] != " " and patterns.shell_prompt.search(line) for line in lines[top or choices.first :]
    )
    state, reason, rule, line = _named(lines, choices, patterns)
    # Other clients draw menus and hints too.
    has_cursor = any(line.lstrip().startswith("❯ ") for line in lines[max(0, choices.first - _OPTION_GAP) :])
    has_keys = top is not None and drawn[top][0] in "─▔" and "·" in lines[choices.last]
    is_own = choices.rule != "panel" and (has_cursor or has_keys)
    asked = without_countdown(dialog_text(lines[top or 0 : choices.first]))
    # Subagents may queue the very same request. Only its place in the title then tells one dialog from the next.
    place = _IN_QUEUE.search(lines[top + 1]) if top is not None and top + 1 < len(lines) else None
    return Screen(
        state=state,
        reason=reason,
        rule=rule,
        line=line.strip(),
        dialog=asked,
        is_client=is_live and is_own,
        decisions=int(place[1]) - 1 if place else 0,
    )


def menu_of(screen: Screen, all_lines: Sequence[str], patterns: Patterns) -> Menu | None:
    """Reads the choices of the dialog that `screen` tells of, unless it is one that the person opened."""
    is_dialog = screen.state is State.WAITING or screen.rule == "limit_dialog"
    if not is_dialog or screen.behind or screen.awaits_lead:
        return None
    rows = [*map(without_colours, all_lines)]
    held = next((at for at in range(len(rows) - 1, -1, -1) if patterns.held_dialog.match(rows[at])), None)
    menu = read_menu(rows[:held], has_keys=held is None)
    # A picker at start-up, such as that of sessions to resume, holds the agent up but has no plain options.
    return None if menu and menu.head and patterns.picker_title.match(menu.head[0]) else menu


def without_countdown(text: str) -> str:
    """Drops the time left from auto mode's warning, so that a dialog reads the same from one second to the next."""
    return _COUNTDOWN.sub(r"\1 soon", text)


class Overlay(NamedTuple):
    """A dialog that the person opened, and that holds up nothing."""

    top: int  # the index of the rule above it
    is_picker: bool


def find_overlay(lines: Sequence[str], patterns: Patterns) -> Overlay | None:
    """For a screen that has a dialog. In doubt it is no overlay, since a missed dialog costs more."""
    edges = (at for at in range(len(lines) - 2, -1, -1) if lines[at][0] in "─▔╭" and patterns.rule.match(lines[at]))
    if (top := next(edges, None)) is None:
        return None
    title = _unframed(lines[top + 1])
    if patterns.view_title.match(title):
        return Overlay(top, is_picker=False)
    # A picker at start-up has neither, and does hold the agent up.
    follows_command = "▔" in lines[top] or (top > 0 and lines[top - 1].startswith(("❯ /", "> /")))
    is_picker = patterns.picker_title.match(title) or any(map(patterns.picker_hint.search, lines[-2:]))
    return Overlay(top, is_picker=True) if follows_command and is_picker else None


def awaited_approval(body: Sequence[str], patterns: Patterns) -> Screen | None:
    """The frame that ends a teammate's output while its lead's pane shows its dialog."""
    frame = [*takewhile(lambda line: line[0] in "│╰" or line.startswith(" " * 16), reversed(body))]
    if not (line := next(filter(patterns.awaits_lead.match, frame), None)):
        return None
    asked = dialog_text([each for each in frame[: frame.index(line)][::-1] if each[0] == "│"])
    return Screen(state=State.WAITING, reason="permission", rule="awaits_lead", dialog=asked, awaits_lead=True)


def _named(lines: Sequence[str], choices: _Choices, patterns: Patterns) -> tuple[State, str, str, str]:
    start = choices.first
    while start > max(0, choices.first - _QUESTION_LINES) and not _is_edge(lines[start - 1], patterns):
        start -= 1
    text = "\n".join(lines[start:])
    if limit := patterns.limit_dialog.search(text):
        return State.ERROR, "rate_limit", "limit_dialog", _reset_notice(lines[: choices.first]) or limit[0]
    if question := patterns.question_dialog.search(text):
        return State.WAITING, "question", "question_dialog", question[0]
    # The lowest words are the client's own. Above them stands a command, a diff or a plan, which may say anything.
    wordings = [
        (found.start(), reason, found[0])
        for reason in ("plan", "permission")
        for found in getattr(patterns, f"{reason}_dialog").finditer(text)
    ]
    if wordings:
        _, reason, words = max(wordings)
        return State.WAITING, reason, f"{reason}_dialog", words
    top = next((at for at in range(choices.first, -1, -1) if patterns.rule.match(lines[at])), 0)
    if trust := patterns.trust_dialog.search("\n".join(lines[max(top, choices.first - _TRUST_LINES) :])):
        return State.WAITING, "trust", "trust_dialog", trust[0]
    return State.WAITING, "dialog", choices.rule, lines[choices.last]


def _reset_notice(lines: Sequence[str]) -> str:
    """The time or its zone may be on the next line."""
    for index in range(len(lines) - 1, -1, -1):
        if "reset" in lines[index]:
            wrapped = takewhile(lambda line: line.startswith("    "), lines[index + 1 : index + 3])
            return " ".join(line.strip() for line in (lines[index], *wrapped))
    return ""


def _menu(lines: Sequence[str], patterns: Patterns) -> Iterator[_Choices]:
    """The lowest run of options that has a cursor, or that answers one of the client's own questions."""
    options = [(index, found) for index, line in enumerate(lines) if (found := patterns.option.match(line))]
    cursor = next((at for at in range(len(options) - 1, -1, -1) if _is_live(lines, *options[at], patterns)), None)
    if cursor is None:
        return
    first = last = cursor
    while first and " 1. " not in f" {lines[options[first][0]]}":
        if options[first][0] - options[first - 1][0] > _OPTION_GAP:
            break
        first -= 1
    while last + 1 < len(options) and options[last + 1][0] - options[last][0] <= _OPTION_GAP:
        last += 1
    top, bottom = options[first][0], options[last][0]
    # A numbered list in an echoed prompt looks the same, but the work goes on below it.
    is_echo = lines[top][0] in "❯>" and any(kind_of(line, patterns) == "spinner" for line in lines[bottom:])
    asks = any(patterns.permission_dialog.search(line) for line in lines[max(0, top - 2) : top])
    has_more = any(map(MORE_OPTIONS.match, lines[bottom:]))  # A short pane may have room for just one.
    if (first < last or asks or has_more) and not is_echo:
        yield _Choices(top, bottom, "option")


def _is_live(lines: Sequence[str], index: int, option: re.Match[str], patterns: Patterns) -> bool:
    if option["cursor"]:
        return True
    return index > 0 and "1. Yes" in lines[index] and bool(patterns.own_question.match(lines[index - 1]))


def _hint(lines: Sequence[str], patterns: Patterns) -> Iterator[_Choices]:
    """The lowest line that says which keys to press. It may wrap."""
    for index in range(len(lines) - 1, max(-1, len(lines) - 1 - _HINT_LINES), -1):
        hint = " ".join(line.strip() for line in lines[index : index + 2])
        if is_hint(hint, patterns) and not kind_of(lines[index], patterns) and not _is_quoted(lines, index, patterns):
            above = range(max(0, index - _OPTION_GAP), index)
            yield _Choices(next((at for at in above if patterns.option.match(lines[at])), index), index, "dialog_hint")
            return


def _is_quoted(lines: Sequence[str], index: int, patterns: Patterns) -> bool:
    """Whether the line belongs to an answer or a tool's output, with no edge or cursor of a dialog between."""
    for line in lines[index::-1]:
        if patterns.rule.match(line) or line.lstrip().startswith(("❯", ">", "╌")):
            return False
        if kind := kind_of(line, patterns):
            return kind == "bullet"
    return False


def _panel(lines: Sequence[str], patterns: Patterns) -> Iterator[_Choices]:
    """Indented text under a rule, where the box should be: it names no keys, or its foot is off the pane."""
    top = max((at for at, line in enumerate(lines) if line[0] not in " ╌" or line[-1] == "▔"), default=len(lines))
    text = lines[top + 1 :]
    if len(text) < 2 or not patterns.rule.match(lines[top]) or any(map(patterns.footer.match, text)):
        return
    above = lines[top - 1] if top else ""
    # A footer is indented by two, and a dialog's title by one.
    has_title = lines[top][0] == "─" and text[0][:2] != "  "
    has_cursor = any(patterns.option.match(line) and "❯" in line for line in text)
    if "▔" in lines[top] or above.startswith(("❯ /", "> /")) or has_title or has_cursor:
        yield _Choices(len(lines) - 1, len(lines) - 1, "panel")


def _has_output(below: Sequence[str], patterns: Patterns) -> bool:
    return any(kind_of(line, patterns) in ("bullet", "finished", "notice") or line in ("❯", ">") for line in below)


def _unframed(line: str) -> str:
    return (" " + line[1:].rstrip("│ ")) if line[0] == "│" else line


def _is_edge(line: str, patterns: Patterns) -> bool:
    return line.lstrip().startswith(("╌", "─", "╰", "▔")) or kind_of(line, patterns) is not None
