"""Tells which log is a client's by the token totals on its screen.

That is for a client that writes a log only once a response has ended, so that timing alone could give it to another.
"""

from collections.abc import Sequence
from typing import NamedTuple

from panewatch.clients.log import Cursor, LogInfo, LogSource
from panewatch.core.entries import Usage
from panewatch.core.facts import ShownTotals
from panewatch.system.cache import RecentCache

# A conversation is dated as its client finishes loading. A process's start is known only roughly.
_EARLIEST_SECONDS, _LATEST_SECONDS = -0.5, 20.0


class Candidate(NamedTuple):
    """A running client, and what its screen shows."""

    started_at: float
    location: str | None
    totals: ShownTotals | None  # None if they are hidden or cannot be read


class _Sum(NamedTuple):
    cursor: Cursor
    input: int
    output: int


class TotalsMatcher:
    def __init__(self, source: LogSource) -> None:
        self._source = source
        self._sums: RecentCache[str, _Sum] = RecentCache()

    def choose(self, logs: Sequence[LogInfo], me: Candidate, rivals: Sequence[Candidate]) -> LogInfo | None:
        """The log to take up, among those that nobody else has. `rivals` share its directory."""
        own = next((log for log in logs if log.location == me.location), None)
        newer = [log for log in logs if not own or log.modified > own.modified]
        if not newer or self._is_settled(me):
            return None
        seekers = [me, *(each for each in rivals if not self._is_settled(each))]
        mine = [log for log in newer if [each is me for each in self._owners(log, seekers)] == [True]]
        if own and not me.totals:
            # A log that was written beside its own is someone else's.
            mine = [log for log in mine if log.header.started_at >= own.modified]
        return max(mine, key=lambda log: log.modified, default=None)

    def _owners(self, log: LogInfo, seekers: Sequence[Candidate]) -> Sequence[Candidate]:
        def began_with(each: Candidate) -> bool:
            return not each.location and _EARLIEST_SECONDS <= log.header.started_at - each.started_at < _LATEST_SECONDS

        owners = [each for each in seekers if self._fits(each.totals, log.location)]
        owners = owners or [each for each in seekers if not each.totals]
        if not owners and len(seekers) == 1:
            # Another version may count in another way.
            return [each for each in seekers if each.totals and 0 not in each.totals.output and began_with(each)]
        return owners if len(owners) == 1 else [*filter(began_with, owners)]

    def _is_settled(self, candidate: Candidate) -> bool:
        return candidate.location is not None and self._fits(candidate.totals, candidate.location)

    def _fits(self, totals: ShownTotals | None, location: str) -> bool:
        """A long log is read a batch at a call, and fits nothing until its end has been reached."""
        if not totals:
            return False
        known = self._sums.get(location) or _Sum({}, 0, 0)
        try:
            batch = self._source.open_in_bulk(location).read(known.cursor)
        except OSError:
            return False
        if batch:
            used, before = [each for each in batch.entries if isinstance(each, Usage)], not batch.restarted
            known = self._sums[location] = _Sum(
                batch.cursor,
                known.input * before + sum(each.input for each in used),
                known.output * before + sum(each.output for each in used),
            )
        return not (batch and batch.has_more) and known.input in totals.input and known.output in totals.output
