"""Adds each event of a log to a conversation's figures, once."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import add, sub
from typing import Protocol

from panewatch.core import entries
from panewatch.core.figures import PERIOD_SECONDS, PROMPT_SIZES, Figures, Terms
from panewatch.model import Action, ToolCall
from panewatch.printable import printable

_FILE_COUNTERS = {Action.READ: "files_read", Action.WRITE: "files_written", Action.EDIT: "files_edited"}
_NO_TOKENS = (0, 0, 0, 0, 0)
_MOST_TOKENS = 2**40


class CountedEvents(Protocol):
    """What has been counted, in any log and any run."""

    def is_new(self, key: str) -> bool:
        """True once."""

    def amounts(self, key: str) -> Sequence[int] | None: ...
    def remember(self, key: str, amounts: Sequence[int]) -> None: ...


def likely_keys(batch: Iterable[entries.Entry]) -> Iterator[str]:
    """Most of what counting these entries will ask of `CountedEvents`, for one that can look them up ahead."""
    for entry in batch:
        if isinstance(entry, entries.Usage):
            yield "usage " + entry.id
        elif isinstance(entry, entries.Result):
            yield "call " + entry.call_id
        elif isinstance(entry, entries.Thought):
            yield "thought " + entry.id


@lru_cache(maxsize=256)
def _terms(model: str, period: int, prompt_above: int, tier: str, region: str) -> Terms:
    return Terms(printable(model[:200]) or "unknown", period, prompt_above, tier, region)


class EventCounter:
    def __init__(self, figures: Figures, counted: CountedEvents) -> None:
        self._figures, self._counted = figures, counted

    def count(self, entry: entries.Entry, side: bool, answered: tuple[ToolCall, entries.Result] | None) -> None:
        """`side` marks a subagent's entry. `answered` is the call and result that this entry has paired, if any."""
        if answered:
            self._count_call(*answered)
        if isinstance(entry, entries.Usage):
            self._count_tokens(entry)
        elif isinstance(entry, entries.Result):
            if entry.outcome == "failed" and self._counted.is_new("failure " + entry.call_id):
                self._add("tool_errors", 1)
        elif isinstance(entry, entries.Thought):
            if self._counted.is_new("thought " + entry.id):
                self._add("thinking_blocks", 1)
                self._add("thinking_seconds", entry.seconds)
        elif isinstance(entry, entries.Prompt):
            if entry.typed and not side and self._counted.is_new("turn " + entry.id):
                self._add("turns", 1)
        elif isinstance(entry, entries.ApiError) and self._counted.is_new("error " + entry.id):
            self._add("api_errors", 1)

    def _add(self, name: str, amount: float) -> None:
        self._figures.counts[name] = self._figures.counts.get(name, 0) + max(amount, 0)

    def _count_call(self, call: ToolCall, result: entries.Result) -> None:
        if call.action is Action.COMMAND:
            name = "commands" if result.outcome != "rejected" else None
        else:
            name = _FILE_COUNTERS.get(call.action) if result.outcome == "ok" else None
        if name and self._counted.is_new("call " + call.id):
            self._add(name, 1)

    def _count_tokens(self, usage: entries.Usage) -> None:
        key = "usage " + usage.id
        before = tuple(self._counted.amounts(key) or _NO_TOKENS)
        reported = (usage.input, usage.output, usage.cache_read, usage.cache_write, usage.cache_write_1h)
        if reported == before or (after := tuple(map(max, before, reported))) == before or max(after) > _MOST_TOKENS:
            return
        self._counted.remember(key, after)
        size = PROMPT_SIZES[max(bisect_left(PROMPT_SIZES, after[0] + after[2] + after[3]) - 1, 0)]
        period = int(usage.at // PERIOD_SECONDS) * PERIOD_SECONDS
        terms = _terms(usage.model, period, size, usage.tier, usage.region)
        tokens = self._figures.tokens
        tokens[terms] = [*map(add, tokens.get(terms, _NO_TOKENS), map(sub, after, before))]
