"""Finds the parts of a Claude Code screen by where they stand: the input box, and the blocks of output above it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from panewatch.clients.rules import Rules
from panewatch.text.colours import without_colours

Pattern = re.Pattern[str]
Kind = Literal["spinner", "finished", "awaiting_agents", "bullet", "notice", "echo"]
_KINDS: tuple[Kind, ...] = ("awaiting_agents", "spinner", "finished", "bullet", "notice", "echo")
_FOOTER_LINES = 6
_ASIDE_LINES = 30


class Patterns:
    """The patterns of rules.toml, as attributes."""

    def __init__(self, patterns: Mapping[str, Pattern]) -> None:
        self.__dict__.update(patterns)

    def __getattr__(self, name: str) -> Pattern:
        raise AttributeError(f"rules.toml has no pattern `{name}`")

    @staticmethod
    @lru_cache(maxsize=4)
    def of(rules: Rules) -> "Patterns":
        return Patterns(rules.patterns)


class Box(NamedTuple):
    top: int  # the index of its first line
    draft: str
    footer: Sequence[str]


class Block(NamedTuple):
    """A line that starts at the left edge with one of the client's glyphs, and the lines that hang from it."""

    kind: Kind | None  # None for the lines above the first such line
    start: int
    lines: Sequence[str]

    @property
    def head(self) -> str:
        return self.lines[0] if self.lines else ""


def filled(all_lines: Sequence[str], patterns: Patterns) -> list[str]:
    """The lines that hold text, without colours, and with a wrapped spinner on one line. The rest expects these."""
    lines: list[str] = []
    for drawn in all_lines:
        line = without_colours(drawn)
        if not line.strip("│ "):
            continue
        if lines and lines[-1][0] in "·✢*✶✻✽✳" and line[0] == " " and _ends_spinner(lines[-1], line, patterns):
            line = f"{lines.pop()} {line.lstrip()}"
        lines.append(line)
    return lines


def _ends_spinner(start: str, rest: str, patterns: Patterns) -> bool:
    if kind_of(start, patterns) not in (None, "notice") or patterns.result.match(rest):
        return False
    return "(" in rest and bool(patterns.spinner.match(f"{start} {rest.lstrip()}"))


def find_box(lines: Sequence[str], patterns: Patterns) -> Box | None:
    """The lowest one."""
    # The nearest rule below, by its indentation: one in a draft or a status line stands further in than the box's own.
    rules: dict[int, int] = {}
    for index in range(len(lines) - 1, -1, -1):
        line = lines[index]
        if ("─" not in line and "━" not in line) or not patterns.rule.match(line):
            continue
        edge = line.lstrip()[0]
        indent = line.index(edge) if edge in "─━╭╰" else 0
        closing = rules.get(indent)
        below = lines[index + 1] if index + 1 < len(lines) else ""
        if patterns.viewer.match(below):
            return Box(index, "", lines[index + 1 :])
        if closing is not None and patterns.scrolled_draft.match(line):
            return Box(index, " ".join(lines[index + 1 : closing]), lines[closing + 1 :])
        if (prompt := patterns.prompt.match(below)) and edge != "╰":
            if closing is not None and (lines[closing].lstrip()[0] == "╰") == (edge == "╭"):
                return Box(index, " ".join(lines[index + 1 : closing]), lines[closing + 1 :])
            # The lower rule is off the pane, or a shell drew over it. But a menu can have a rule above its cursor too.
            is_chosen = prompt["draft"] and any(is_hint(each, patterns) for each in lines[index + 2 : index + 6])
            if not (is_chosen or patterns.option.match(below)):
                return Box(index, prompt["draft"] or "", lines[index + 2 :])
        rules[indent] = index
    return _topless_box(lines, patterns)


def _topless_box(lines: Sequence[str], patterns: Patterns) -> Box | None:
    """One whose upper rule is off the pane is known by its footer."""
    if not any(patterns.footer.match(line) for line in lines[-2:]):
        return None
    for index in range(len(lines) - 2, max(-1, len(lines) - 2 - _FOOTER_LINES), -1):
        if lines[index][0] == "❯" and not patterns.option.match(lines[index]):
            footer = [line for line in lines[index + 1 :] if not patterns.rule.match(line)]
            return Box(index, lines[index], footer) if not any(kind_of(line, patterns) for line in footer) else None
    return None


def is_hint(text: str, patterns: Patterns) -> bool:
    """Whether it names a dialog's keys. The wait for a usage limit names one too, and needs nobody."""
    return bool(patterns.dialog_hint.search(text)) and not patterns.limit_wait.search(text)


def without_asides(lines: Sequence[str], patterns: Patterns) -> Sequence[str]:
    """Less the recaps and surveys at the end, which look like output and may stand below a spinner."""
    end, has_keys = len(lines), False
    for index in range(len(lines) - 1, max(-1, len(lines) - 1 - _ASIDE_LINES), -1):
        line = lines[index]
        if line[0] == "※" or (has_keys and line[0] in "●⏺✦"):
            end, has_keys = index, False
        elif kind_of(line, patterns):
            break
        has_keys = has_keys or bool(patterns.survey_keys.match(line))
    return lines[:end]


def kind_of(line: str, patterns: Patterns) -> Kind | None:
    if line[0] == " " or line[0].isalnum():
        return None
    kind = next((kind for kind in _KINDS if getattr(patterns, kind).match(line)), None)
    if kind in (None, "notice") and not patterns.result.match(line) and patterns.retrying.match(line):
        return "spinner"
    return None if kind and patterns.furniture.match(line) else kind


def block_above(lines: Sequence[str], end: int, patterns: Patterns) -> Block:
    """The block that ends just before `end`."""
    for index in range(end - 1, -1, -1):
        if kind := kind_of(lines[index], patterns):
            return Block(kind, index, lines[index:end])
    return Block(None, 0, lines[:end])


def last_result(lines: Sequence[str], patterns: Patterns) -> str:
    """The text of the last `⎿` item, on one line."""
    for index in range(len(lines) - 1, -1, -1):
        if (mark := patterns.result.match(lines[index])) and not patterns.furniture.match(lines[index]):
            return joined([lines[index][mark.end() :], *lines[index + 1 :]], patterns)
    return ""


def joined(lines: Sequence[str], patterns: Patterns) -> str:
    return " ".join(line.strip() for line in without_furniture(lines, patterns))


def without_furniture(lines: Sequence[str], patterns: Patterns) -> Sequence[str]:
    end = len(lines)
    # A passing notice is set against the right edge, just above the box.
    while end > 1 and (patterns.furniture.match(lines[end - 1]) or lines[end - 1].startswith(" " * 16)):
        end -= 1
    return lines[:end]


def ends_in_shell(lines: Sequence[str], patterns: Patterns) -> bool:
    """Whether something else has written below the client. One line may be the status bar of a tmux inside ssh."""
    flush_left = [line for line in lines if line[0] != " "]
    return len(flush_left) > 3 or any(patterns.shell_prompt.search(line) for line in flush_left)
