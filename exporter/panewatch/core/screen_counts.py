"""Counts an agent that has no log by the rows on its screen, and squares that with a log that turns up later."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from panewatch.core.figures import COUNT_NAMES
from panewatch.core.observation import Moment, Observation
from panewatch.core.scrolling import new_rows
from panewatch.model import Counters, State

Counts = Mapping[str, float]


class ScreenCounts(Struct, frozen=True, kw_only=True):
    rows: tuple[int, ...] | None = ()  # checksums of the rows seen; None once the client has had a log
    first_rows_are_history: bool = False
    unconfirmed: Counts = {}  # seen, while a log may yet turn up
    unconfirmed_clock: float | None = None
    counted: Counts = {}  # for the present client
    logged_before: Counts = {}  # what logs had counted for the agent when the present client began
    carried: Counts = {}  # what earlier clients in the pane showed and no log bore out

    def after(self, seen: Observation, patience: float, now: Moment) -> "ScreenCounts":
        """Rows count once no log has turned up for `patience` seconds."""
        if self.rows is None:
            return self
        if seen.log:
            return replace(self, rows=None, unconfirmed={}, unconfirmed_clock=None)
        counts = self
        if seen.rows is not None and seen.screen:
            new, rows = new_rows(self.rows, seen.rows)
            amounts = (
                ()
                if self.first_rows_are_history and not self.rows
                else (dict([each]) for row in new for each in row.counts)
            )
            is_starting = not seen.screen.is_client or seen.screen.state is State.WAITING
            counts = replace(
                self,
                rows=rows,
                unconfirmed=added(self.unconfirmed, *amounts),
                first_rows_are_history=self.first_rows_are_history and is_starting,
            )
        if not counts.unconfirmed:
            return counts
        since = now.clock if counts.unconfirmed_clock is None else counts.unconfirmed_clock
        if now.clock - since < patience and not counts.counted:
            return replace(counts, unconfirmed_clock=since)
        counted = added(counts.counted, counts.unconfirmed)
        return replace(counts, counted=counted, unconfirmed={}, unconfirmed_clock=None)

    def for_next_client(self, logged: Counters, resumes: bool) -> "ScreenCounts":
        return replace(
            self,
            rows=self.rows or (),
            # What the last client left on the screen was counted from its log, as are a resumed conversation's rows.
            first_rows_are_history=resumes or self.rows is None,
            counted={},
            logged_before={name: getattr(logged, name) for name in COUNT_NAMES},
            carried=self.beyond(logged),
        )

    def beyond(self, logged: Counters) -> Counts:
        """What the screen has shown and the logs have not."""
        logged_since = {name: getattr(logged, name) - self.logged_before.get(name, 0) for name in self._known()}
        return added(self.carried, {name: max(self.counted[name] - each, 0) for name, each in logged_since.items()})

    def totals(self, logged: Counters) -> Counters:
        if not (self.counted or self.carried):
            return logged
        more = {name: amount for name, amount in self.beyond(logged).items() if name in COUNT_NAMES}
        sums = {name: getattr(logged, name) + amount for name, amount in more.items()}
        return replace(
            logged, **{name: each if name == "thinking_seconds" else int(each) for name, each in sums.items()}
        )

    def _known(self) -> list[str]:
        return [name for name in self.counted if name in COUNT_NAMES]


def added(*counts: Counts) -> Counts:
    total: dict[str, float] = {}
    for each in counts:
        for name, amount in each.items():
            total[name] = total.get(name, 0) + amount
    return total
