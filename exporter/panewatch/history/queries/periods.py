"""Spans of time: the quarter hours by which the index counts, and the days, weeks and months of a time zone."""

import math
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple

from panewatch.core.figures import PERIOD_SECONDS

Unit = Literal["day", "week", "month"]
# The start of the year 9999, so that any earlier time has a day and a next month in every zone.
END_OF_TIME = 253_370_764_800


class Period(NamedTuple):
    """A span in Unix seconds, from `since` up to but not including `until`. None leaves that end open."""

    since: float | None = None
    until: float | None = None

    @property
    def is_all_time(self) -> bool:
        return self.since is None and self.until is None

    def widened(self) -> "Period":
        """Returns the whole quarter hours that it touches."""
        return Period(
            None if self.since is None else quarter_start(self.since),
            None if self.until is None else math.ceil(self.until / PERIOD_SECONDS) * PERIOD_SECONDS,
        )

    def bounds(self) -> tuple[float, float]:
        """Returns its ends for SQL. Records with no time, which are kept at 0, lie only within all time."""
        if self.is_all_time:
            return -math.inf, math.inf
        return max(1, self.since or 1), END_OF_TIME if self.until is None else min(self.until, END_OF_TIME)


ALL_TIME = Period()


def quarter_start(at: float) -> int:
    return int(at // PERIOD_SECONDS) * PERIOD_SECONDS


def day_start(day: date, zone: tzinfo) -> float:
    """Returns the first moment of a day. Where the clocks skip midnight, that is the moment of the change."""
    return datetime.combine(day, time(), zone).timestamp()


def days_of(unit: Unit, day: date) -> tuple[date, date]:
    """Returns the first day of the unit that holds `day`, and that of the next. A week begins on Monday."""
    if unit == "month":
        first = day.replace(day=1)
        return first, (first + timedelta(days=31)).replace(day=1)
    first = day - timedelta(days=day.weekday()) if unit == "week" else day
    return first, first + timedelta(days=7 if unit == "week" else 1)


def period_of(unit: Unit, day: date, zone: tzinfo) -> Period:
    """Returns the day, week or month that holds `day`."""
    first, following = days_of(unit, day)
    return Period(day_start(first, zone), day_start(following, zone))
