"""Finds the parts of a Copilot CLI screen: the blocks of output, the input box and its footer."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from panewatch.clients.rules import Patterns

_SCROLLBAR = re.compile(r"(?<=.{12})┃$")
_SIDEBAR = re.compile(r" [^│]{11,60}│")
_ECHO_EDGE = re.compile(r" ?[▄▀]{6}")
_FOOTER_LINES = 24  # an older version lists its shortcuts there
_SIDEBAR_LINES = 6


class Layout(NamedTuple):
    output: Sequence[str]
    box: Sequence[str]  # with its edges
    footer: Sequence[str]


def content_lines(lines: Sequence[str]) -> list[str]:
    """Drops the sidebar that lists conversations, the scrollbar and blank lines."""
    if len(lines) >= _SIDEBAR_LINES and all(map(_SIDEBAR.match, lines[-_SIDEBAR_LINES:])):
        lines = [line[found.end() :] for line in lines if (found := _SIDEBAR.match(line))]
    return [bare for line in lines if (bare := _SCROLLBAR.sub("", line).rstrip())]


def layout_of(lines: Sequence[str], patterns: Patterns) -> Layout | None:
    """None unless the screen ends in the input box and its footer. A box that an answer quotes is indented."""
    for bottom in range(len(lines) - 1, max(len(lines) - 2 - _FOOTER_LINES, 0), -1):
        if patterns["box_bottom"].match(lines[bottom]):
            top = next((index for index in range(bottom - 1, -1, -1) if patterns["box_top"].match(lines[index])), None)
            if top is None or not patterns["prompt"].match(lines[top + 1]):
                return None
            return Layout(lines[:top], lines[top : bottom + 1], lines[bottom + 1 :])
        if lines[bottom][0] in "│╰":
            return None
    return None


def blocks_of(output: Sequence[str]) -> list[list[str]]:
    """Each begins with its sign. The first may have lost its start above the top of the pane."""
    blocks: list[list[str]] = []
    is_shaded = False
    for line in output:
        if _ECHO_EDGE.match(line):
            is_shaded = "▄" in line
        elif not blocks or is_shaded or not (line.startswith("  ") or line.lstrip().startswith("│")):
            blocks.append([line.strip() if is_shaded or not line.startswith("  ") else line])
            is_shaded = False
        else:
            blocks[-1].append(line)
    return blocks
