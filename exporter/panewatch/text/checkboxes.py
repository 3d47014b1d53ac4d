"""Counts the checkboxes of a Markdown task list."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from panewatch.model import LONGEST_TASK, MOST_TASKS, Task
from panewatch.text.boxes import Box, is_label, is_text, read_box

if TYPE_CHECKING:
    from panewatch.text.blocks import Block

_TABLE_RULE = re.compile(r"[\s|:]*+-[-\s|:]*+")
_COLUMN_BREAK = re.compile(r"(?<!\\)\|")
_LINE_BREAK = re.compile(r"<br ?/?>|<li>", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\s*+(---|\+\+\+)[ \t]*+\n(?=(?>(?:#.*+\n|[ \t]*+\n)*)[\w\"'][\w\"' .-]{0,40}+[:=])")
_STATUS_HEADER = re.compile(r"\W*+(?:status|done|completed?)\W*+", re.IGNORECASE)
_LEGEND_TITLE = re.compile(
    r"[\W_]*+(?:(?:task|status|progress|checkbox)\ ){0,2}(?:legend|key|markers|symbols|notation|indicators)[\W_]*+",
    re.IGNORECASE,
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*+m")  # in a list that a program printed into the file
_NO_COLUMN = -1


@dataclass(frozen=True, slots=True)
class TaskCount:
    done: int
    total: int
    tasks: tuple[Task, ...] = field(default=(), compare=False, repr=False)  # the first of those that were counted


def count_tasks(text: str) -> TaskCount:
    text = _COLOUR_CODE.sub("", text)
    if not has_checkbox(text):
        return TaskCount(0, 0)
    # Imported late, so that an exporter with no task list never pays for markdown-it.
    from panewatch.text.blocks import visit_text

    plain, indented = _Tally(), _Tally()
    text = _without_front_matter(text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    visit_text(text, lambda block: (indented if block.is_indented else plain).add(block))
    # To Markdown an indented list is code. Where a file has no other tasks, its writer meant otherwise.
    count = plain.finish()
    return count if count.total else indented.finish()


def has_checkbox(fragment: str) -> bool:
    """Whether a piece of a file, which may start or end in mid-line, has something that could be a task's box."""
    return any(
        read_box(piece.lstrip("#> \t"), in_item=False)
        for line in fragment.splitlines()
        if "[" in line
        for cell in _COLUMN_BREAK.split(line)
        for piece in _LINE_BREAK.split(cell)
    )


class _Group:
    """The boxes of one list, or of one paragraph or table outside any. They tell how each other is meant."""

    def __init__(self, number: int, lead_in: str) -> None:
        self.number, self._is_called_legend = number, bool(_LEGEND_TITLE.fullmatch(lead_in))
        self._marks: Counter[str] = Counter()
        self._boxes: list[tuple[Box, int]] = []  # each with its column
        self._columns_with_boxes: set[int] = set()

    def add(self, box: Box, column: int) -> None:
        self._marks[box.mark] += 1
        if not box.is_doubtful and not box.is_defined:
            self._columns_with_boxes.add(column)
        if box.is_task and (box.is_doubtful or not box.is_defined):
            self._boxes.append((box, column))

    def tasks(self) -> list[Task]:
        if self._is_called_legend and all(times == 1 for times in self._marks.values()):
            return []
        return [
            Task(box.title.strip()[:LONGEST_TASK], box.done and not box.is_doubtful)
            for box, column in self._boxes
            if column in self._columns_with_boxes
        ]


class _Tally:
    def __init__(self) -> None:
        self._tasks: list[Task] = []
        self._group, self._last_line = _Group(-1, ""), ""
        self._untitled: Box | None = None  # it ended the last block, so the next may hold its title

    def add(self, block: "Block") -> None:
        lines = block.text.split("\n")
        if self._untitled and block.continues_item and is_text(lines[0]) and not has_checkbox(lines[0]):
            self._group.add(self._untitled._replace(title=lines[0]), _NO_COLUMN)
        self._untitled = None
        if block.group != self._group.number:
            self._end_group()
            has_own_title = len(lines) > 1 and _LEGEND_TITLE.fullmatch(lines[0])
            self._group = _Group(block.group, lines[0] if has_own_title else self._last_line)
        self._last_line = lines[-1]
        if "[" not in block.text:
            return
        for box, column in _boxes(lines, starts_item=block.starts_item):
            if box.title:
                self._group.add(box, column)
            elif column == _NO_COLUMN and len(lines) == 1:
                self._untitled = box

    def finish(self) -> TaskCount:
        self._end_group()
        return TaskCount(sum(task.done for task in self._tasks), len(self._tasks), tuple(self._tasks[:MOST_TASKS]))

    def _end_group(self) -> None:
        self._tasks += self._group.tasks()


def _without_front_matter(text: str) -> str:
    opening = _FRONT_MATTER.match(text)
    if not opening:
        return text
    closing = re.compile(rf"^(?:{re.escape(opening[1])}|\.\.\.)[ \t]*+$", re.MULTILINE).search(text, opening.end())
    return text[closing.end() :] if closing else text


def _boxes(lines: list[str], *, starts_item: bool) -> Iterator[tuple[Box, int]]:
    """The boxes of one paragraph or heading, a table included, each with its column."""
    boxes = [read_box(line, in_item=starts_item and not number) for number, line in enumerate(lines)]
    in_table, status_columns = False, set[int]()
    for number, (line, box) in enumerate(zip(lines, boxes, strict=True)):
        following = lines[number + 1] if number + 1 < len(lines) else ""
        box_follows = bool(following and boxes[number + 1])
        if "|" in following and _TABLE_RULE.fullmatch(following):
            in_table = True  # and this is its header, where a box is a legend
            status_columns = {column for column, cell in enumerate(_cells(line)) if _STATUS_HEADER.fullmatch(cell)}
        elif "|" in line and (in_table or line.lstrip().startswith("|")):
            for each, column in _row_boxes(line):
                yield (each._replace(is_doubtful=False) if column in status_columns else each), column
        elif box:
            follows_prose = number and not boxes[number - 1] and not lines[number - 1].rstrip(" *_").endswith(":")
            follows_title = number > 1 and (earlier := boxes[number - 2]) is not None and not earlier.title
            # Otherwise it is a sentence that was wrapped just before a box.
            if box.bulleted or box_follows or follows_title or not follows_prose:
                has_title_below = not box.title and is_text(following) and not box_follows
                yield (box._replace(title=following) if has_title_below else box), _NO_COLUMN


def _cells(row: str) -> list[str]:
    return _COLUMN_BREAK.split(row.lstrip().removeprefix("|"))


def _row_boxes(row: str) -> Iterator[tuple[Box, int]]:
    pieces = [(piece, column) for column, cell in enumerate(_cells(row)) for piece in _LINE_BREAK.split(cell)]
    boxes = [read_box(piece, in_item=False) for piece, _ in pieces]
    texts = [piece for (piece, _), box in zip(pieces, boxes, strict=True) if not box and is_text(piece)]
    title = next((text for text in texts if not is_label(text)), texts[0] if texts else "")
    for box, (_, column) in zip(boxes, pieces, strict=True):
        if box:
            yield box._replace(title=box.title or title), column
