"""Divides OpenCode's screen into its parts.

From the top: the output, then a panel that is the input box or a dialog, then a footer. A wide pane has a sidebar too.
The output scrolls within its own area, so whatever it quotes, the panel is the last block of rows with a bar.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from panewatch.clients.rules import Patterns

_SIDEBAR_PADDING = 2
_SIDEBAR_WIDTH = 42
_NARROWEST_MAIN = 30  # columns beside a sidebar
_WIDEST_MARGIN = 3  # to the left of a conversation's panel; the welcome's stands in the middle


class Layout(NamedTuple):
    output: Sequence[str]
    panel: Sequence[str]  # its rows, without the bar and the padding
    footer: Sequence[str]  # the rows below the panel that are not blank
    sidebar: Sequence[str]
    has_edge: bool  # only the input box has one, and only in a theme with a background
    is_centred: bool
    is_left_over: bool  # by a client that was killed
    overlay: str  # the first row of a window that the person has opened


def read_layout(all_lines: Sequence[str], patterns: Patterns) -> Layout:
    column = _sidebar_column(all_lines, patterns)
    halves = [_split(line, column) if column else (line, "") for line in all_lines]
    lines = [patterns["scrollbar"].sub("", main.rstrip()).rstrip() for main, _ in halves]
    sidebar = [side.strip() for _, side in halves if side]
    bars = [found.end() if (found := patterns["bar"].match(line)) else 0 for line in lines]
    end = next((index + 1 for index in range(len(lines) - 1, -1, -1) if bars[index]), 0)
    top = end
    while top and bars[top - 1] == bars[end - 1]:
        top -= 1
    margin = bars[end - 1] if end else 0
    below = [line for line in lines[end:] if line] if end else []
    # It never draws in the first column. A shell does, from wherever the cursor stood in the panel.
    is_overwritten = margin > 1 and top > 0 and bool(lines[top - 1][:1].strip())
    own = [*takewhile(lambda line: margin == 1 or line.startswith(" "), below)]
    has_edge = bool(below and patterns["edge"].match(below[0]))
    is_centred = margin > _WIDEST_MARGIN + 1
    width = column + _SIDEBAR_WIDTH if column else len(below[0]) + margin - 1 if has_edge else 0
    return Layout(
        output=lines[:top] if end else lines,
        panel=[line[margin:].removeprefix("  ") for line in lines[top:end]],
        footer=own[has_edge:],
        sidebar=sidebar,
        has_edge=has_edge,
        is_centred=is_centred,
        is_left_over=is_overwritten or own != below,
        overlay=_overlay(all_lines, width, patterns),
    )


def first_match(pattern: re.Pattern[str], lines: Sequence[str]) -> re.Match[str] | None:
    return next(filter(None, map(pattern.search, lines)), None)


def _sidebar_column(lines: Sequence[str], patterns: Patterns) -> int:
    """0 if there is none. Its last row names the version, but a plugin or a short pane may leave that out."""
    found = first_match(patterns["sidebar"], lines[-4:]) or first_match(patterns["sidebar_usage"], lines[:12])
    column = sum(map(_cells, found.string[: found.start()])) - _SIDEBAR_PADDING if found else 0
    return column if column >= _NARROWEST_MAIN else 0


def _split(line: str, column: int) -> tuple[str, str]:
    cells = 0
    for index, character in enumerate(line):
        if cells >= column:
            return line[:index], line[index:]
        cells += 1 if character < "\u0300" else _cells(character)
    return line, ""


def _cells(character: str) -> int:
    return 0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _overlay(lines: Sequence[str], width: int, patterns: Patterns) -> str:
    """A window stands in the middle of the pane, which one that an answer quotes does not."""
    for line in lines:
        found = patterns["overlay"].search(line) if "  esc" in line else None
        if found and (not width or abs(found.start() + found.end() - width) <= 3):
            return found[0].partition("  ")[0]
    return ""
