"""Tells the rows that are new on a screen from those that have only moved."""

import zlib
from collections.abc import Sequence
from difflib import SequenceMatcher

from panewatch.core.facts import Row

_REMEMBERED = 400


def new_rows(seen: tuple[int, ...], rows: Sequence[Row]) -> tuple[Sequence[Row], tuple[int, ...]]:
    """The rows that are not among those in `seen`, and the checksums that are to be `seen` the next time."""
    rows = rows[-_REMEMBERED:]
    shown = tuple(zlib.crc32(row.text.encode(errors="replace")) for row in rows)
    # Someone may have scrolled back to any earlier part.
    if any(seen[start : start + len(shown)] == shown for start in range(len(seen) - len(shown) + 1)):
        return (), seen
    overlap = next((size for size in range(min(len(seen), len(shown)), 0, -1) if seen[-size:] == shown[:size]), 0)
    new = range(overlap, len(shown)) if overlap else _after_a_redraw(seen, shown)
    return [rows[index] for index in new], (seen + shown[overlap:])[-_REMEMBERED:]


def _after_a_redraw(seen: Sequence[int], shown: Sequence[int]) -> Sequence[int]:
    """Rows above the first known one are older ones in a taller pane. One in the place of another has only changed."""
    changes = SequenceMatcher(None, seen, shown, autojunk=False).get_opcodes()
    known = [place for place, change in enumerate(changes) if change[0] == "equal"]
    if not known:
        return range(len(shown))
    new: list[int] = []
    for place, (change, _, _, start, end) in enumerate(changes):
        if place > known[-1] or (place > known[0] and change == "insert"):
            new += range(start, end)
    return new
