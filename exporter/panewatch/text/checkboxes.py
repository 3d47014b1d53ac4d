"""Counts the checkboxes of a Markdown task list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_TICKS = "xXｘＸхХ✓✔✅☑√🗸🗹"  # the last pair of letters is Cyrillic
# Markdown has taken off the bullets that it knows; these are the ones that it leaves, as in `-[x]` or `1.2 [x]`.
_BULLET = r"(?:[-+*•‣◦▪–—](?!\*)|\d[\d.]*+\)?|[a-z][.)])"
_BOX = re.compile(
    rf"""[\s>\ufeff\u200b]*+ (?P<bullets>(?:{_BULLET}\s*+){{0,200}}+) [*_~]{{0,4}}+
    \[ (?P<inside>[ \t\xa0\u3000]{{0,3}}+ (?P<mark>[^\s\d\[\]])? [\ufe0e\ufe0f]? [ \t\xa0]{{0,3}}+) \]
    (?! \([^\s()]*+(?:\)|\s["']) | \[[a-z\d _-]*+\](?!\() | :\s*+(?:\w++://|[<#/.]) )  # a link
    (?P<optional>\\?\*(?=[\s\d]|$))?""",
    re.VERBOSE,
)
_TABLE_RULE = re.compile(r"[\s|:]*+-[-\s|:]*+")
_CELL_BREAK = re.compile(r"(?<!\\)\||<br ?/?>|<li>", re.IGNORECASE)
_NOT_TEXT = re.compile(r"<!--.*?(?:-->|$)|[\s*_~]++")
_FRONT_MATTER = re.compile(r"\s*+(---|\+\+\+)[ \t]*+\n(?=(?>(?:#.*+\n|[ \t]*+\n)*)[\w\"'][\w\"' .-]{0,40}+[:=])")


@dataclass(frozen=True, slots=True)
class TaskCount:
    done: int
    total: int


class _Box(NamedTuple):
    done: bool
    optional: bool
    bulleted: bool
    has_text: bool


def count_tasks(text: str) -> TaskCount:
    if not has_checkbox(text):
        return TaskCount(0, 0)
    # Imported late, so that an exporter with no task list never pays for markdown-it.
    from panewatch.text.blocks import Place, visit_text

    tasks, indented = [0, 0], [0, 0]

    def tally(place: Place, block: str) -> None:
        counts = indented if place is Place.INDENTED else tasks
        for box in _boxes(block.split("\n"), starts_item=place is Place.ITEM):
            if box.has_text and (box.done or not box.optional):
                counts[0] += box.done
                counts[1] += 1

    visit_text(_without_front_matter(text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")), tally)
    # To Markdown an indented list is code. Where a file has no other tasks, its writer meant otherwise.
    return TaskCount(*(tasks if tasks[1] else indented))


def has_checkbox(fragment: str) -> bool:
    """Whether a piece of a file, which may start or end in mid-line, has something that could be a task's box."""
    return any(
        _box(piece.lstrip("#> \t"), in_item=False)
        for line in fragment.splitlines()
        if "[" in line
        for piece in _CELL_BREAK.split(line)
    )


def _without_front_matter(text: str) -> str:
    opening = _FRONT_MATTER.match(text)
    if not opening:
        return text
    closing = re.compile(rf"^(?:{re.escape(opening[1])}|\.\.\.)[ \t]*+$", re.MULTILINE).search(text, opening.end())
    return text[closing.end() :] if closing else text


def _boxes(lines: list[str], *, starts_item: bool) -> Iterator[_Box]:
    """The boxes of one paragraph or heading, a table included."""
    boxes = [_box(line, in_item=starts_item and not number) for number, line in enumerate(lines)]
    in_table = False
    for number, (line, box) in enumerate(zip(lines, boxes, strict=True)):
        following = lines[number + 1] if number + 1 < len(lines) else ""
        box_follows = bool(following and boxes[number + 1])
        if "|" in following and _TABLE_RULE.fullmatch(following):
            in_table = True  # and this is its header, where a box is a legend
        elif "|" in line and (in_table or line.lstrip().startswith("|")):
            yield from _row_boxes(line)
        elif box:
            follows_prose = number and not boxes[number - 1] and not lines[number - 1].rstrip(" *_").endswith(":")
            # Otherwise it is a sentence that was wrapped just before a box.
            if box.bulleted or box_follows or not follows_prose:
                yield box._replace(has_text=box.has_text or (_is_text(following) and not box_follows))


def _row_boxes(row: str) -> list[_Box]:
    cells = _CELL_BREAK.split(row)
    boxes = [_box(cell, in_item=False) for cell in cells]
    named = any(_is_text(cell) for cell, box in zip(cells, boxes, strict=True) if not box)
    return [box._replace(has_text=named or box.has_text) for box in boxes if box]


def _box(line: str, *, in_item: bool) -> _Box | None:
    found = _BOX.match(line)
    if not found:
        return None
    mark, rest, bulleted = found["mark"], line[found.end() :], in_item or bool(found["bullets"])
    done = bool(mark) and mark in _TICKS
    if not done and not found["inside"].isspace():
        # `[]string`, `[a]bc` and a heading's `[A]` are no boxes, so an unusual one needs the look of a task.
        set_apart = bool(found["optional"]) or not rest[:1].strip()
        if not set_apart or (not bulleted and (mark.isalpha() if mark else not rest)):
            return None
    return _Box(done, bool(found["optional"]), bulleted, _is_text(rest))


def _is_text(text: str) -> bool:
    return bool(_NOT_TEXT.sub("", text))
