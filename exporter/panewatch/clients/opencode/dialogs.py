"""Reads the permission dialog or the question that stands in the place of OpenCode's input box."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple

from panewatch.clients.opencode.layout import Layout, first_match
from panewatch.clients.rules import Patterns
from panewatch.model import Option, Question

ONCE, ALWAYS, REJECT = Option("Allow once", "once"), Option("Allow always", "widens"), Option("Reject", "refuse")
_MOST_ROWS_BELOW = 2
_PADDING_ROWS = 2
_SEVERAL = " (select all that apply)"


class Dialog(NamedTuple):
    reason: Literal["permission", "question"]
    rows: Sequence[str]  # what it asks, without its buttons and hints
    options: tuple[Option, ...] = ()  # a permission's; none once it has gone on to ask for words or a confirmation
    question: Question | None = None  # the one in sight
    has_tabs: bool = False  # it has several questions, or one that takes several answers
    own_answer: str | None = None  # what is typed under the last option; None if it has no such option
    is_certain: bool = True  # it is plainly OpenCode's
    has_gap: bool = False  # it has more blank rows together than its padding, and they may push the rest out of sight


def read_dialog(layout: Layout, patterns: Patterns) -> Dialog | None:
    """A pane that is too small cuts off a dialog's top or its foot, so either is enough."""
    rows = [row for row in layout.panel if row]
    if not rows or layout.is_left_over or len(layout.footer) > _MOST_ROWS_BELOW:
        return None
    if first_match(patterns["signature"], layout.footer):
        return None
    buttons = first_match(patterns["buttons"], rows[:-6:-1])
    # A header, or the end of a prompt, may touch the dialog in a very small pane.
    heading = first_match(patterns["permission"], rows)
    is_question = patterns["question"].search(rows[-1])
    if (heading or buttons) and not is_question:
        start = rows.index(heading.string) if heading else 0
        end = len(rows) - 1 - rows[::-1].index(buttons.string) if buttons else len(rows)
        is_asking = buttons.string.lstrip().startswith(ONCE.label) if buttons else False
        if heading and patterns["asks_permission"].match(heading.string):
            start, is_asking = start + 1, True
        asked = rows[start:end] if buttons else [row for row in rows[start:] if not patterns["hints"].match(row)]
        has_gap = "\n" * (_PADDING_ROWS + 2) in "\n".join(layout.panel)
        return Dialog("permission", asked, (ONCE, ALWAYS, REJECT) if is_asking else (), has_gap=has_gap)
    is_certain = bool(first_match(patterns["question"], rows))
    is_cut_short = not layout.footer and bool(layout.panel[-1]) and _lists_options(layout.panel)
    if is_certain or is_cut_short or first_match(patterns["question_tabs"], rows[:1]):
        return _question(rows, patterns)._replace(is_certain=is_certain)
    return None


def _lists_options(panel: Sequence[str]) -> bool:
    return any(not above and row.startswith("1. ") for above, row in pairwise(panel[1:]))


def _question(all_rows: Sequence[str], patterns: Patterns) -> Dialog:
    has_tabs = bool(patterns["question_tabs"].match(all_rows[0]))
    rows = [*takewhile(lambda row: not patterns["hints"].match(row), all_rows[has_tabs:])]
    # The question itself may hold a numbered list.
    start = max((index for index, row in enumerate(rows) if row.startswith("1. ")), default=len(rows))
    options: list[tuple[str, list[str]]] = []
    for row in rows[start:]:
        if found := patterns["option"].match(row):
            options.append((found["label"], []))
        elif options:
            options[-1][1].append(row.strip())
    own = " ".join(options.pop()[1]) if options and patterns["own_answer"].match(options[-1][0]) else None
    text = " ".join(rows[:start])
    offered = tuple(Option(label, description=" ".join(below)) for label, below in options)
    question = Question(text.removesuffix(_SEVERAL), options=offered, takes_several=text.endswith(_SEVERAL))
    return Dialog("question", rows[:start], question=question if offered else None, has_tabs=has_tabs, own_answer=own)
