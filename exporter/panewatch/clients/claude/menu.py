"""Reads the list of choices at the foot of a Claude Code dialog, by where each row stands."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from panewatch.clients.claude.input import columns

_CURSOR = re.compile(r"( *)❯ +\S")
# An arrow in place of the cursor says that more choices are out of sight.
_NUMBERED = re.compile(r"( *)(?:([❯↑↓]) | {2})(\d{1,2})\.(?: +|$)(?:\[(.)\](?: |$))?")
_BUTTON = re.compile(r"(?: *+(❯))? ++(Next|Submit)")
_EDGE = re.compile(r" {0,2}[─▔╌]{3}")
MORE_OPTIONS = re.compile(r" +(?:[↑↓] \d+ more$|(?:[↑↓] \d+ more lines? · )?\+\d+ more option)")
_RIGHT_MARGIN = 4


class Item(NamedTuple):
    number: int  # 0 where none is drawn
    rows: tuple[str, ...]  # its label and its description, as they are wrapped
    at: int  # the index of its first row on the screen
    column: int  # where its label begins
    has_cursor: bool = False
    is_ticked: bool | None = None  # None unless several can be chosen

    @property
    def text(self) -> str:
        return " ".join(self.rows)


class Menu(NamedTuple):
    head: tuple[str, ...]  # the dialog's rows above the choices, as far as they are on the screen
    items: tuple[Item, ...]
    foot: tuple[str, ...]
    width: int
    has_top: bool  # the dialog's upper rule is on the screen
    is_partial: bool  # some choices are scrolled out of sight

    @property
    def current(self) -> Item | None:
        return next((item for item in self.items if item.has_cursor), None)

    def item(self, number: int) -> Item | None:
        return next((item for item in self.items if item.number == number), None)


def read_menu(rows: Sequence[str], has_keys: bool = True) -> Menu | None:
    """Reads the lowest list on the screen. `rows` are plain text, with the blank ones, and without an input box.

    No cursor is drawn unless the dialog `has_keys`, which a draft in the box keeps from it.
    """
    rows = [" " + row[1:].rstrip("│ ") if row[:1] == "│" else row for row in rows]
    anchor = _anchor(rows, has_keys)
    if anchor is None:
        return None
    width = max(map(columns, (row for row in rows if _EDGE.match(row) or row[:1] == "╰")), default=0)
    width = width or max(map(columns, rows))
    items, end = _numbered(rows, anchor) if _NUMBERED.match(rows[anchor]) else _unnumbered(rows, anchor, width)
    # The cursor may have been that of an echoed prompt, with the dialog's own list further down.
    if not items or any(found and found[3] == "1" for found in map(_NUMBERED.match, rows[end:])):
        return None
    start = items[0].at
    top = max((at for at in range(start) if rows[at][:3] in ("───", "▔▔▔") or rows[at][:1] == "╭"), default=-1)
    foot = tuple(row for row in rows[end:] if row)
    has_arrow = any((found := _NUMBERED.match(rows[item.at])) and found[2] in ("↑", "↓") for item in items)
    is_partial = has_arrow or items[0].number > 1 or any(map(MORE_OPTIONS.match, foot))
    head = tuple(row for row in rows[top + 1 : start] if row and not MORE_OPTIONS.match(row))
    return Menu(head, tuple(items), foot, width, top >= 0, is_partial)


def unwrapped(item: Item, width: int) -> list[str]:
    """Gives an item's lines as they were before the client wrapped them."""
    lines = [item.rows[0]]
    for above, row in pairwise(item.rows):
        if _wraps(above, row, width - item.column):
            lines[-1] += joint(above, row, width - item.column) + row
        else:
            lines.append(row)
    return lines


def joint(above: str, row: str, room: int) -> str:
    """Gives what stood where a line was wrapped: a space, unless a word too long for any row was cut."""
    word = above.rpartition(" ")[2] + row.partition(" ")[0]
    return "" if columns(above) >= room - _RIGHT_MARGIN and columns(word) > room - 1 else " "


def _wraps(above: str, row: str, room: int) -> bool:
    return columns(f"{above} {row.partition(' ')[0]}") > room - _RIGHT_MARGIN


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip(" "))


def _anchor(rows: Sequence[str], has_keys: bool) -> int | None:
    """Finds a row that surely begins one of the choices."""
    pattern = _CURSOR if has_keys else _NUMBERED
    lowest = next((at for at in range(len(rows) - 1, -1, -1) if pattern.match(rows[at])), None)
    return _owner(rows, lowest) if lowest is not None and has_keys else lowest


def _owner(rows: Sequence[str], cursor: int) -> int:
    """Finds the numbered choice that the cursor's row hangs from, as a button or a line of typed text does."""
    is_button = _BUTTON.fullmatch(rows[cursor])
    depth = _indent(rows[cursor].replace("❯", " ", 1) if is_button else rows[cursor])
    above = next((at for at in range(cursor - 1, -1, -1) if rows[at] and _indent(rows[at]) < depth), None)
    found = _NUMBERED.match(rows[above]) if above is not None else None
    return above if above is not None and found and found.start(3) < depth else cursor


def _numbered(rows: Sequence[str], anchor: int) -> tuple[list[Item], int]:
    column = next(found.start(3) for found in [_NUMBERED.match(rows[anchor])] if found)

    def begins(at: int) -> re.Match[str] | None:
        found = _NUMBERED.match(rows[at])
        return found if found and found.start(3) == column else None

    def hangs(at: int) -> bool:
        return not rows[at] or _indent(rows[at]) > column + 1 or bool(_BUTTON.fullmatch(rows[at]))

    start = anchor
    for at in range(anchor, -1, -1):
        if found := begins(at):
            start = at
            if found[3] == "1":
                break
        elif not hangs(at):
            break
    items: list[Item] = []
    end = start
    while end < len(rows) and ((found := begins(end)) or hangs(end)):
        if found:
            if items and int(found[3]) != items[-1].number + 1:
                return [], end
            is_ticked = found[4] != " " if found[4] else None
            items.append(Item(int(found[3]), (rows[end][found.end() :],), end, found.end(), found[2] == "❯", is_ticked))
        elif rows[end]:
            items[-1] = items[-1]._replace(rows=(*items[-1].rows, rows[end].strip()))
        end += 1
    last = max(at for at in range(start, end) if rows[at])
    if items[-1].is_ticked is not None and (button := _BUTTON.fullmatch(rows[last])):
        items[-1] = items[-1]._replace(rows=items[-1].rows[:-1])
        items.append(Item(0, (button[2],), last, button.start(2), bool(button[1])))
    return items, end


def _unnumbered(rows: Sequence[str], cursor: int, width: int) -> tuple[list[Item], int]:
    """Reads choices that stand in one column, between two blank rows."""
    column = _indent(rows[cursor]) + 2
    start, end = cursor, cursor + 1
    while start and rows[start - 1] and _indent(rows[start - 1]) == column:
        start -= 1
    while end < len(rows) and rows[end] and _indent(rows[end]) >= column:
        end += 1
    items: list[Item] = []
    for at in range(start, end):
        row = rows[at][column:].strip()
        # A choice begins with a capital, which the rest of a wrapped one seldom does.
        is_rest = items and not row[0].isupper() and _wraps(items[-1].rows[-1], row, width - column)
        if at != cursor and (is_rest or _indent(rows[at]) > column):
            items[-1] = items[-1]._replace(rows=(*items[-1].rows, row))
        else:
            items.append(Item(0, (row,), at, column, at == cursor))
    return (items if len(items) > 1 else []), end
