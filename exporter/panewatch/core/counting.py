"""Adds each event of a log to a conversation's figures, once."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import add, sub
from typing import Protocol

from msgspec.structs import astuple

from panewatch.core import entries
from panewatch.core.figures import PERIOD_SECONDS, PROMPT_SIZES, Figures, Terms
from panewatch.model import Action, ToolCall
from panewatch.printable import printable

_FILE_COUNTERS = {Action.READ: "files_read", Action.WRITE: "files_written", Action.EDIT: "files_edited"}
_NO_TOKENS = (0, 0, 0, 0, 0)
_KINDS = len(_NO_TOKENS)
_MOST_TOKENS = 2**40


class CountedEvents(Protocol):
    """What has been counted, in any log and any run."""

    marked_since: float  # responses that were counted before this time were remembered without their marks

    def is_new(self, key: str) -> bool:
        """True once."""

    def amounts(self, key: str) -> Sequence[int] | None: ...
    def remember(self, key: str, amounts: Sequence[int]) -> None: ...


def likely_keys(batch: Iterable[entries.Entry]) -> Iterator[str]:
    """Most of what counting these entries will ask of `CountedEvents`, for one that can look them up ahead."""
    for entry in batch:
        if type(entry) is entries.Usage:
            yield "usage " + entry.id
        elif type(entry) is entries.Result:
            yield "call " + entry.call_id
        elif type(entry) is entries.Thought:
            yield "thought " + entry.id


@lru_cache(maxsize=256)
def _terms(model: str, period: int, prompt_above: int, tier: str, region: str) -> Terms:
    return Terms(printable(model[:200]) or "unknown", period, prompt_above, tier, region)


class EventCounter:
    def __init__(self, figures: Figures, counted: CountedEvents) -> None:
        self._figures, self._counted = figures, counted

    def count(self, entry: entries.Entry, side: bool, answered: tuple[ToolCall, entries.Result] | None) -> bool:
        """`side` marks a subagent's entry. `answered` is the call and result that this entry has paired, if any.

        Returns whether that call has been counted now.
        """
        is_new_call = answered is not None and self._count_call(*answered)
        # An `isinstance` that fails is slow for a Struct, and most of these fail.
        if type(entry) is entries.Usage:
            self._count_tokens(entry)
        elif type(entry) is entries.Result:
            if entry.outcome == "failed" and self._counted.is_new("failure " + entry.call_id):
                self._add("tool_errors", 1)
        elif type(entry) is entries.Thought:
            if self._counted.is_new("thought " + entry.id):
                self._add("thinking_blocks", 1)
                self._add("thinking_seconds", entry.seconds)
        elif type(entry) is entries.Prompt:
            if entry.typed and not side and self._counted.is_new("turn " + entry.id):
                self._add("turns", 1)
        elif type(entry) is entries.ApiError and self._counted.is_new("error " + entry.id):
            self._add("api_errors", 1)
        return is_new_call

    def _add(self, name: str, amount: float) -> None:
        self._figures.counts[name] = self._figures.counts.get(name, 0) + max(amount, 0)

    def _count_call(self, call: ToolCall, result: entries.Result) -> bool:
        if call.action is Action.COMMAND:
            name = "commands" if result.outcome != "rejected" else None
        else:
            name = _FILE_COUNTERS.get(call.action) if result.outcome == "ok" else None
        if not name or not self._counted.is_new("call " + call.id):
            return False
        self._add(name, 1)
        if result.lines_added or result.lines_removed:
            self._add("lines_added", result.lines_added)
            self._add("lines_removed", result.lines_removed)
        return True

    def _count_tokens(self, usage: entries.Usage) -> None:
        key = "usage " + usage.id
        known, marks = self._counted.amounts(key), astuple(usage.marks) if usage.marks else ()
        if known and usage.marks and known[_KINDS:] != marks:
            key, known = self._find_among_others(usage, usage.marks, key, known)
        after: tuple[int, ...]
        added: tuple[int, ...]
        after = added = (usage.input, usage.output, usage.cache_read, usage.cache_write, usage.cache_write_1h)
        if known or min(after) < 0:
            added = tuple(map(sub, after, known or _NO_TOKENS))
            if min(added) < 0:
                after = tuple(map(max, known or _NO_TOKENS, after))
                added = tuple(map(sub, after, known or _NO_TOKENS))
        searches = usage.searches and self._new_searches(key, usage.searches)
        if (added == _NO_TOKENS and not searches) or max(after) > _MOST_TOKENS:
            return
        self._counted.remember(key, after + (tuple(known[_KINDS:]) if known else marks))
        size = PROMPT_SIZES[(bisect_left(PROMPT_SIZES, usage.last_prompt or _prompt_size(after)) or 1) - 1]
        period = int(usage.at // PERIOD_SECONDS) * PERIOD_SECONDS
        terms = _terms(usage.model, period, size, usage.tier, usage.region)
        tokens = self._figures.tokens
        tokens[terms] = [*map(add, tokens.get(terms, _NO_TOKENS), added)]
        if searches:
            self._figures.searches[terms] = self._figures.searches.get(terms, 0) + searches

    def _find_among_others(
        self, usage: entries.Usage, marks: entries.Marks, key: str, known: Sequence[int] | None
    ) -> tuple[str, Sequence[int] | None]:
        """The key and row of a response whose id has been seen. The first to bear an id has the plain key."""
        # Among the many responses of a relay, prompts of one size recur, but seldom on one day.
        for more in (f" {marks.day} {marks.prompt} {marks.repeat}", f" {marks.request}"):
            if not known or self._is_copy(usage, marks, known):
                break
            key += more
            known = self._counted.amounts(key)
        return key, known

    def _is_copy(self, usage: entries.Usage, marks: entries.Marks, known: Sequence[int]) -> bool:
        largest_prompt = _prompt_size(known)
        if len(known) == _KINDS:
            # A row without marks stands for all that bore this id until then, and holds the highest of their figures.
            was_seen = usage.at <= self._counted.marked_since and marks.prompt <= largest_prompt
            return was_seen or (not marks.repeat and marks.prompt in (largest_prompt, 0))
        first = entries.Marks(*known[_KINDS:])
        if marks.repeat != first.repeat:
            return False
        has_same_prompt = marks.prompt in (first.prompt, largest_prompt, 0)
        if marks.request and first.request:
            # A side question's log replays the conversation under new request ids.
            return marks.request == first.request or (usage.side and has_same_prompt)
        return has_same_prompt

    def _new_searches(self, response_key: str, reported: int) -> int:
        key = "searches " + response_key
        (before,) = self._counted.amounts(key) or (0,)
        if not before < reported <= _MOST_TOKENS:
            return 0
        self._counted.remember(key, (reported,))
        return reported - before


def _prompt_size(tokens: Sequence[int]) -> int:
    return tokens[0] + tokens[2] + tokens[3]
