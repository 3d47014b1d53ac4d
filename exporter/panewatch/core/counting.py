"""Adds each event to a name's counters, once."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from panewatch.core import entries
from panewatch.model import TOKEN_TYPES, Action, Counters, State, ToolCall
from panewatch.printable import printable

_FILE_COUNTERS = {Action.READ: "files_read", Action.WRITE: "files_written", Action.EDIT: "files_edited"}
_MOST_MODELS = 32
_NO_TOKENS = (0, 0, 0, 0, 0)
_MOST_TOKENS = 2**40


class Seen(Protocol):
    """What has been counted, in any file and any run."""

    def is_new(self, key: str) -> bool:
        """True once."""

    def amounts(self, key: str) -> Sequence[int] | None: ...
    def remember(self, key: str, amounts: Sequence[int]) -> None: ...


class Prices(Protocol):
    def cost(
        self, model: str, *, input: int, output: int, cache_read: int, cache_write: int, cache_write_1h: int
    ) -> float | None: ...


class Account(Struct):
    """All that a name has counted. Nothing in it ever falls."""

    counts: dict[str, float] = {}  # by field of Counters
    tokens: dict[str, list[int]] = {}  # by model, in the order of TOKEN_TYPES
    dollars: dict[str, float] = {}
    state_seconds: dict[State, float] = {}
    history_read_at: float | None = None

    def counters(self) -> Counters:
        whole = {name: int(amount) for name, amount in self.counts.items() if name != "thinking_seconds"}
        return Counters(
            **whole,
            thinking_seconds=self.counts.get("thinking_seconds", 0.0),
            tokens={model: dict(zip(TOKEN_TYPES, each, strict=True)) for model, each in self.tokens.items()},
            dollars=dict(self.dollars),
        )


class Tally:
    def __init__(self, account: Account, advanced: dict[str, float], seen: Seen, prices: Prices) -> None:
        """`advanced` is what was counted from the screen, and so must not be again when a transcript turns up."""
        self._account, self._advanced, self._seen, self._prices = account, advanced, seen, prices

    def count(self, entry: entries.Entry, side: bool, answered: tuple[ToolCall, entries.Result] | None) -> None:
        if answered:
            self._count_call(*answered)
        if isinstance(entry, entries.Usage):
            self._count_tokens(entry)
        elif isinstance(entry, entries.Result):
            if entry.outcome == "failed" and self._seen.is_new("failure " + entry.call_id):
                self._add("tool_errors", 1)
        elif isinstance(entry, entries.Thought):
            if self._seen.is_new("thought " + entry.id):
                self._add("thinking_blocks", 1)
                self._add("thinking_seconds", entry.seconds)
        elif isinstance(entry, entries.Prompt):
            if entry.typed and not side and self._seen.is_new("turn " + entry.id):
                self._add("turns", 1)
        elif isinstance(entry, entries.ApiError) and self._seen.is_new("error " + entry.id):
            self._add("api_errors", 1)

    def count_from_screen(self, counts: Mapping[str, float]) -> None:
        for name, amount in counts.items():
            self._account.counts[name] = self._account.counts.get(name, 0) + amount
            self._advanced[name] = self._advanced.get(name, 0) + amount

    def _add(self, name: str, amount: float) -> None:
        if self._advanced.get(name):
            repaid = min(self._advanced[name], amount)
            self._advanced[name] -= repaid
            amount -= repaid
        self._account.counts[name] = self._account.counts.get(name, 0) + max(amount, 0)

    def _count_call(self, call: ToolCall, result: entries.Result) -> None:
        if call.action is Action.COMMAND:
            name = "commands" if result.outcome != "rejected" else None
        else:
            name = _FILE_COUNTERS.get(call.action) if result.outcome == "ok" else None
        if name and self._seen.is_new("call " + call.id):
            self._add(name, 1)

    def _count_tokens(self, usage: entries.Usage) -> None:
        key = "usage " + usage.id
        before = tuple(self._seen.amounts(key) or _NO_TOKENS)
        reported = (usage.input, usage.output, usage.cache_read, usage.cache_write, usage.cache_write_1h)
        if reported == before or (after := tuple(map(max, before, reported))) == before or max(after) > _MOST_TOKENS:
            return
        self._seen.remember(key, after)
        model, tokens = usage.model, self._account.tokens
        if model not in tokens:
            model = printable(model[:200]) or "unknown"
            model = model if model in tokens or len(tokens) < _MOST_MODELS else "other"
        totals = tokens.setdefault(model, [0] * len(TOKEN_TYPES))
        for index in range(len(totals)):
            totals[index] += after[index] - before[index]
        if (cost := self._cost(model, after)) is not None:
            added = cost - (self._cost(model, before) or 0.0) if before != _NO_TOKENS else cost
            self._account.dollars[model] = self._account.dollars.get(model, 0.0) + max(added, 0.0)

    def _cost(self, model: str, tokens: Sequence[int]) -> float | None:
        fresh, output, read, written, for_an_hour = tokens
        return self._prices.cost(
            model, input=fresh, output=output, cache_read=read, cache_write=written, cache_write_1h=for_an_hour
        )
