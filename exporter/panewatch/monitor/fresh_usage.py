"""The counters of fresh work by client, model and repository, which must suit a plain `increase` in Prometheus."""

import json
import math
import time
from collections.abc import Callable, Mapping

from msgspec import Struct

from panewatch.core.figures import Figures, Prices, counters_of
from panewatch.core.observation import Moment
from panewatch.model import DOLLARS, TOKEN_TYPES, UsageKey
from panewatch.printable import printable
from panewatch.storage.agent_store import AgentStore, StoredConversation

# `increase` misses a series' first value, so a new one stays at 0 until even a scrape once a minute has seen it.
AT_ZERO_SECONDS = 75.0
# Work that is this recent when a conversation is opened still counts, so that a restart loses none.
_LATE_SECONDS = 600.0
_UNUSED_SECONDS = 7 * 86400.0
_MOST_SERIES = 1000
_PREFIX, _SINCE = "usage:", "usage_since"


class _Series(Struct):
    """One counter. Its times are of the clock that stands still during sleep and downtime."""

    amount: float = 0.0
    rises_at: float = 0.0
    used_at: float = 0.0


class FreshUsage:
    """Work is priced once, as it is added, so a price that changes later moves nothing."""

    def __init__(self, store: AgentStore, prices: Prices, booted_at: float) -> None:
        self._store, self._prices = store, prices
        self._since = store.total(_SINCE) or time.time()
        self._series = _load(store)
        # A power cut can take back the last saves, and `increase` reads a counter that fell a little as a huge rise.
        if booted_at > store.total("saved_at"):
            for key in [*self._series]:
                self._forget(key)
        self._saved = {key: each.amount for key, each in self._series.items()}
        self._unsaved: set[UsageKey] = set()
        self._noted: list[tuple[str, StoredConversation, Figures]] = []
        self._shown: Mapping[UsageKey, float] = {}
        self._due = 0.0  # the clock at which what is shown changes next
        store.note_total(_SINCE, self._since)

    def fresh_from(self, held_since: float | None, now: Moment) -> float:
        """The time before which work is history, in a conversation that is first read now."""
        return max(self._since, held_since or 0.0, now.wall - _LATE_SECONDS)

    def note(self, agent: str, conversation: StoredConversation, fresh: Figures) -> None:
        """Keeps it for `update`, since a new agent's log is read before its repository is known."""
        if fresh.tokens:
            self._noted.append((agent, conversation, fresh))

    def update(self, repository_of: Callable[[str], str | None], now: Moment) -> Mapping[UsageKey, float]:
        """Adds what was noted, and returns the counters to show. A save of the store must follow each call.

        Only amounts that an earlier save has kept are shown, so that no crash makes a counter fall.
        """
        if self._unsaved and self._store.is_up:
            self._saved |= {key: self._series[key].amount for key in self._unsaved if key in self._series}
            self._unsaved, self._due = set(), 0.0
        for agent, conversation, fresh in self._noted:
            self._add(conversation.kind, repository_of(agent) or conversation.repository, fresh, now.clock)
        # Many agents add to the same few series.
        for key in self._unsaved if self._noted else ():
            self._note(key)
        self._noted = []
        if now.clock >= self._due:
            self._show(now.clock)
        return self._shown

    def note_all(self) -> None:
        self._store.note_total(_SINCE, self._since)
        for key in self._series:
            self._note(key)

    def _add(self, kind: str, repository: str, fresh: Figures, clock: float) -> None:
        used = counters_of(fresh, self._prices)
        for model, tokens in used.tokens.items():
            labels = (kind, model, printable(repository))
            if (*labels, TOKEN_TYPES[0]) not in self._series and len(self._series) >= _MOST_SERIES:
                labels = (kind, "other", "other")
            cost = {DOLLARS: used.dollars[model]} if model in used.dollars else {}
            for measure, amount in {**tokens, **cost}.items():
                series = self._series.setdefault(key := (*labels, measure), _Series(rises_at=clock + AT_ZERO_SECONDS))
                series.amount, series.used_at = series.amount + amount, clock
                self._unsaved.add(key)
        self._due = 0.0

    def _show(self, clock: float) -> None:
        for key in [key for key, each in self._series.items() if clock >= each.used_at + _UNUSED_SECONDS]:
            self._forget(key)
            self._saved.pop(key, None)
        series = sorted(self._series.items())
        self._shown = {key: self._saved.get(key, 0.0) if clock >= each.rises_at else 0.0 for key, each in series}
        changes = (each.rises_at if clock < each.rises_at else each.used_at + _UNUSED_SECONDS for _, each in series)
        self._due = min(changes, default=math.inf)

    def _forget(self, key: UsageKey) -> None:
        del self._series[key]
        self._note(key)

    def _note(self, key: UsageKey) -> None:
        series = self._series.get(key)
        for field in _Series.__struct_fields__:
            self._store.note_total(_PREFIX + json.dumps([*key, field]), getattr(series, field, None))


def _load(store: AgentStore) -> dict[UsageKey, _Series]:
    found: dict[UsageKey, _Series] = {}
    for name, value in store.totals_under(_PREFIX).items():
        try:
            kind, model, repository, measure, field = map(str, json.loads(name))
        except (ValueError, TypeError):
            store.note_total(_PREFIX + name, None)
            continue
        if field in _Series.__struct_fields__:
            setattr(found.setdefault((kind, model, repository, measure), _Series()), field, value)
    return found
