"""Notices the same call failing the same way, again and again."""

import re
import zlib

from msgspec import Struct

from panewatch.model import ToolCall

FAILURES_IN_A_LOOP = 5
# An agent that has done this many other things since has found its way out.
_RESULTS_TO_MOVE_ON = 5
_MOST_FAILURES = 16
# Timings, clock times, addresses and process ids differ between two runs of the same failure.
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|(?<!\d)\d+(?:[.:]\d+)+|(?<!\d)\d+ ?m?s\b|\d{4,}")
_COMPARED = 2000


class Failure(Struct):
    way: int
    times: int
    results_since: int = 0


class Loops(Struct):
    failures: dict[int, Failure] = {}  # by call

    @property
    def is_looping(self) -> bool:
        return any(
            each.times >= FAILURES_IN_A_LOOP and each.results_since < _RESULTS_TO_MOVE_ON
            for each in self.failures.values()
        )

    def forget(self) -> None:
        self.failures.clear()

    def note(self, call: ToolCall, failure: str | None) -> None:
        """`failure` is the error's text, or None for a success."""
        if failure is None and not self.failures:
            return
        for each in self.failures.values():
            each.results_since += 1
        # A model words a command's description anew each time.
        arguments = {key: value for key, value in call.arguments.items() if key not in ("description", "timeout")}
        known_as = _digest(f"{call.tool} {call.target} {arguments!a}")
        before = self.failures.pop(known_as, None)
        if failure is not None:
            way = _digest(_INCIDENTAL.sub("", failure[:_COMPARED] + failure[_COMPARED:][-_COMPARED:]))
            self.failures[known_as] = Failure(way, before.times + 1 if before and before.way == way else 1)
            if len(self.failures) > _MOST_FAILURES:
                del self.failures[next(iter(self.failures))]


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
