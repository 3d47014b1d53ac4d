"""Divides a screen of Pi into its output, its frame and its footer.

The frame is what stands between the last two rules: the input box, or a dialog in its place.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from panewatch.clients.rules import Patterns


class Layout(NamedTuple):
    output: Sequence[str]
    top_rule: str  # empty if the frame's top is out of sight
    frame: Sequence[str]
    bottom_rule: str
    below: Sequence[str]  # suggestions, widgets and the footer


def read_layout(lines: Sequence[str], patterns: Patterns) -> Layout | None:
    rules = [index for index, line in enumerate(lines) if patterns["rule"].match(line)]
    if not rules:
        return None
    bottom, top = rules[-1], rules[-2] if len(rules) > 1 else -1
    inside = paragraphs(lines[top + 1 : bottom])
    if len(inside) == 1 and not lines[top + 1] and patterns["hint"].search(joined(inside[0])):
        # A hint alone belongs to a dialog that holds an editor, which has two rules of its own.
        top = rules[-4] if len(rules) > 3 else -1
    output, top_rule = (lines[:top], lines[top]) if top >= 0 else ((), "")
    return Layout(output, top_rule, lines[top + 1 : bottom], lines[bottom], lines[bottom + 1 :])


def is_input_box(layout: Layout, patterns: Patterns) -> bool:
    """A dialog has a blank row or a hint at its foot. The box is never so tall that its top is out of sight."""
    if not layout.top_rule or not layout.frame:
        return False
    last = paragraphs(layout.frame)[-1:]
    is_spaced = not layout.frame[0] and not layout.frame[-1]
    has_hint = "" in layout.frame and any(each[0][0] == " " and patterns["hint"].search(joined(each)) for each in last)
    return not last or not (is_spaced or has_hint)


def has_gone(layout: Layout, patterns: Patterns) -> bool:
    """Pi leaves its last frame in the pane. If it quit, a blank row divides that from the shell's prompt."""
    footer = next((index for index, line in enumerate(layout.below) if patterns["footer"].search(line)), None)
    others = (line for index, line in enumerate(layout.below) if index != footer)
    return any(map(patterns["shell"].match, others)) or (footer is not None and "" in layout.below[footer:])


def paragraphs(lines: Sequence[str]) -> list[list[str]]:
    return [list(group) for is_filled, group in groupby(lines, bool) if is_filled]


def joined(lines: Sequence[str]) -> str:
    """Undoes the wrapping of a paragraph."""
    return " ".join(line.strip() for line in lines)
