"""Reads the framed dialog that ends a Copilot CLI screen."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from panewatch.clients.numbered import Menu, option_of
from panewatch.clients.rules import Patterns

_FRAMED = re.compile(r" ?│ ?(.*?) *│?")
_NUMBERED = re.compile(r"([❯> ]) ?(\d{1,2})\. (\S.*)")  # a label that wraps may lose a blank
_ESCAPE = re.compile(r" +\(Esc(?: to stop)?\)$")


class Frame(NamedTuple):
    rows: Sequence[str]  # above the options
    labels: Sequence[str]
    cursor: int | None  # the index of a label
    hint: str
    is_whole: bool  # its first option is in sight


def frame_of(lines: Sequence[str], patterns: Patterns) -> Frame | None:
    """`lines` has no blank ones. It reads from the foot upwards, so no text of the model's can pass for an option."""
    rows: list[str] = []
    for line in reversed(lines[:-1] if lines and lines[-1].startswith(("╰─", " ╰─")) else lines):
        if not (framed := _FRAMED.fullmatch(line)):
            break
        rows.insert(0, framed[1])
    while rows and not rows[-1]:
        rows.pop()
    if not rows:
        return None
    start = max((index + 1 for index, row in enumerate(rows) if not row), default=0)
    hint = " ".join(row.strip() for row in rows[start:])
    if not any(map(_NUMBERED.fullmatch, rows[start:])):
        frame = _with_options(rows[: max(start - 1, 0)], hint)
        # Whatever its words, a paragraph below options that have a cursor is their hint.
        if frame.cursor is not None or patterns["hint"].search(hint):
            return frame
    return _with_options(rows, "")


def _with_options(rows: Sequence[str], hint: str) -> Frame:
    """The options end the rows. A long label wraps, and one that fills its row may leave a blank one."""
    entries: list[tuple[str, int, str]] = []
    end, wrapped = len(rows), ""
    for index in range(len(rows) - 1, -1, -1):
        if not rows[index]:
            if not entries:
                break
            continue
        if not (found := _NUMBERED.fullmatch(rows[index])) or (entries and int(found[2]) != entries[0][1] - 1):
            wrapped = f" {rows[index].strip()}{wrapped}"
            continue
        entries.insert(0, (found[1], int(found[2]), found[3] + wrapped))
        end, wrapped = index, ""
        if found[2] == "1":
            break
    cursor = next((index for index, entry in enumerate(entries) if entry[0] != " "), None)
    return Frame(rows[:end], [entry[2] for entry in entries], cursor, hint, bool(entries) and entries[0][1] == 1)


def menu_of(frame: Frame, patterns: Patterns) -> Menu | None:
    """Reads the options of a permission dialog. Its refusal is a field for words, so only Esc gives a plain no."""
    if not frame.is_whole or frame.cursor is None:
        return None
    options = [option_of(number, _ESCAPE.sub("", each), patterns, True) for number, each in enumerate(frame.labels, 1)]
    keys = ["Escape" if _ESCAPE.search(each) else str(number) for number, each in enumerate(frame.labels, 1)]
    if any(key == "Escape" and option.effect != "refuse" for key, option in zip(keys, options, strict=True)):
        return None  # The person has begun to type into it.
    if frame.labels[frame.cursor].endswith("(Esc to stop)"):
        keys = [key if key == "Escape" else "" for key in keys]  # A digit would be typed into the field.
    return Menu(rows=tuple(frame.rows), options=tuple(options), keys=tuple(keys), cancel_key="Escape")
