"""The time spent watching."""

import time

from panewatch.core.observation import Moment


class WatchClock:
    def __init__(self, watched_before: float, poll_interval: float) -> None:
        self._seconds, self._interval = watched_before, poll_interval
        self._read_at = time.monotonic()
        self._offset = time.time() - self._read_at

    def was_set_back(self) -> bool:
        """The wall clock, since this was last asked."""
        before, self._offset = self._offset, time.time() - time.monotonic()
        return before - self._offset > 1.0

    def now(self) -> Moment:
        gap = time.monotonic() - self._read_at
        self._read_at += gap
        # A longer gap is sleep, or a stopped process. Nobody watched then, and the agents did not run either.
        self._seconds += gap if gap < max(10.0, 3 * self._interval) else 0.0
        return Moment(time.time(), self._seconds)
