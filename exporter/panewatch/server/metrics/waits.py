"""The metrics of how long needs wait."""

import time
from collections.abc import Callable, Sequence

from prometheus_client import CollectorRegistry, Histogram

from panewatch.hub import Hub
from panewatch.model import NEED_KINDS, Event, NeedEnded
from panewatch.server.metrics.family import Family, FamilyCollector

WAIT_METRIC = "panewatch_need_wait_seconds"
WAIT_HELP = "A histogram of how long needs stood before they ended."
BUCKETS = (5, 10, 15, 30, 45, 60, 120, 180, 300, 600, 900, 1800, 3600, 2 * 3600, 4 * 3600, 12 * 3600, 86400)
# A Prometheus that scrapes once a minute, as it does by default, still sees every wait.
_REMEMBERED_SECONDS = 120


class Waits:
    """Measures each need's wait. A histogram knows only the bucket of the longest, so that is exported beside it."""

    def __init__(self, hub: Hub, registry: CollectorRegistry, clock: Callable[[], float] = time.time) -> None:
        self._hub, self._clock = hub, clock
        # Each with the time at which it was seen to end. The list is replaced whole, since a scrape is on any thread.
        self._ended: list[tuple[float, NeedEnded]] = []
        self._histogram = Histogram(WAIT_METRIC, WAIT_HELP, ["kind"], buckets=BUCKETS, registry=registry)
        for kind in NEED_KINDS:
            # A series that began at 1 would hide the first wait from `increase`.
            self._histogram.labels(kind)
        registry.register(FamilyCollector([LONGEST_WAIT], lambda: self))
        hub.subscribe(self._observe)

    def longest(self) -> dict[tuple[str, ...], float]:
        now = self._clock()
        waits = [(need, now - need.since) for need, _ in self._hub.snapshot.needs()]
        waits += [(ended.need, ended.at - ended.need.since) for _, ended in self._lately_ended()]
        longest: dict[tuple[str, ...], float] = {(kind,): 0.0 for kind in NEED_KINDS}
        for need, seconds in waits:
            longest[need.kind,] = max(longest[need.kind,], seconds)
        return longest

    def _lately_ended(self) -> list[tuple[float, NeedEnded]]:
        oldest = self._clock() - _REMEMBERED_SECONDS
        return [(seen_at, ended) for seen_at, ended in self._ended if seen_at > oldest]

    def _observe(self, events: Sequence[Event]) -> None:
        newly_ended = [(self._clock(), event) for event in events if isinstance(event, NeedEnded)]
        if newly_ended:
            self._ended = self._lately_ended() + newly_ended
        for _, ended in newly_ended:
            self._histogram.labels(ended.need.kind).observe(ended.at - ended.need.since)


LONGEST_WAIT = Family(
    "panewatch_need_longest_wait_seconds",
    "The longest wait of the needs that are open or ended in the last 2 minutes, or 0. Use it with `max_over_time`.",
    Waits.longest,
    ("kind",),
)
