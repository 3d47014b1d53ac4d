"""Reads what Claude Code itself draws of its usage limits and its context.

An agent may print the same words, so each is taken only from its own place: the row just above the input box, the
settings panel, or the output of a `/context` that the person typed.
"""

from collections.abc import Iterator, Sequence

from panewatch.clients.claude.context import printed_size
from panewatch.clients.claude.dialogs import find_overlay
from panewatch.clients.claude.layout import Box, Patterns, block_above
from panewatch.core.facts import Screen, ShownLimit, ShownUsage
from panewatch.text.colours import without_colours
from panewatch.usage_limit import FIVE_HOURS, SEVEN_DAYS

# A notice ends this near to the right end of the box.
_MARGIN_COLUMNS = 4
_ROWS_OF_A_LIMIT = 3


def read_shown_usage(
    screen: Screen, all_lines: Sequence[str], lines: Sequence[str], box: Box | None, patterns: Patterns
) -> ShownUsage | None:
    """`screen` is all else that was made of `all_lines`, and `lines` are those of them that hold text."""
    if screen.behind:
        return _in_panel(lines, patterns)
    return _above_box(all_lines, lines, box, patterns) if box and screen.is_client else None


def _above_box(all_lines: Sequence[str], lines: Sequence[str], box: Box, patterns: Patterns) -> ShownUsage | None:
    notice = _notice(all_lines, lines, box, patterns)
    used, left = patterns.limit_notice.match(notice), patterns.compaction_notice.search(notice)
    command = block_above(lines, box.top, patterns)
    size = printed_size(command.lines[1:], 0.0) if patterns.context_command.match(command.head) else None
    if not (used or left or size):
        return None
    return ShownUsage(
        limits=(_shown(used["percent"], bool(used["weekly"]), notice[used.end() :]),) if used else (),
        context_window=size.tokens if size else None,
        until_compaction=min(int(left["percent"] or left["percent_last"]), 100) / 100 if left else None,
    )


def _in_panel(lines: Sequence[str], patterns: Patterns) -> ShownUsage | None:
    """Reads the Usage tab, on a screen that has a dialog."""
    overlay = find_overlay(lines, patterns)
    rows = [line.strip("│ ") for line in lines[overlay.top + 1 :]] if overlay else []
    if not rows or not patterns.usage_panel.match(rows[0]) or not (limits := tuple(_panel_limits(rows, patterns))):
        return None
    return ShownUsage(limits=limits, are_fetched=not any(map(patterns.usage_not_fetched.search, rows)))


def _notice(all_lines: Sequence[str], lines: Sequence[str], box: Box, patterns: Patterns) -> str:
    """A notice is set against the right edge and touches the box, where output leaves a row free."""
    line = lines[box.top - 1] if box.top else ""
    if "%" not in line or line[0] != " " or len(line) < len(lines[box.top]) - _MARGIN_COLUMNS:
        return ""
    drawn = [without_colours(each) for each in all_lines]
    row = len(drawn) - 1 - drawn[::-1].index(line) if line in drawn else None
    return line.strip() if row is not None and drawn[row + 1] == lines[box.top] else ""


def _panel_limits(rows: Sequence[str], patterns: Patterns) -> Iterator[ShownLimit]:
    for index, row in enumerate(rows):
        if heading := patterns.usage_heading.match(row):
            own = [row[heading.end() :], *rows[index + 1 : index + _ROWS_OF_A_LIMIT]]
            # While it loads, or where it gives no reset, the next heading follows sooner.
            own = own[: next((at for at, each in enumerate(own) if each.startswith("Current ")), len(own))]
            if used := next(filter(None, map(patterns.usage_figure.search, own)), None):
                yield _shown(used["percent"], bool(heading["weekly"]), " ".join(own))


def _shown(percent: str, is_weekly: bool, rest: str) -> ShownLimit:
    start = rest.lower().find("resets")
    return ShownLimit(
        SEVEN_DAYS if is_weekly else FIVE_HOURS, min(float(percent) / 100, 1.0), rest[start:] * (start >= 0)
    )
