"""Decides how long to wait before a server is started again, and what to tell the person meanwhile."""

import re

HEALTHY_SECONDS = 60.0
_LONGEST_DELAY = 60
_MOST_CAUSES_TOLD = 3


class Backoff:
    """A server's failures since it last ran for `HEALTHY_SECONDS`."""

    def __init__(self) -> None:
        self.delay = 0  # seconds to wait after the latest
        self._causes_told: set[str] = set()
        self._is_thought_down = False
        self._has_come_back = False

    def add(self, cause: str) -> bool:
        """Notes a failure, and returns whether it is news."""
        self.delay = min(2 * self.delay or 1, _LONGEST_DELAY)
        kind = re.sub(r"\d+", "", cause)  # A cause may hold a time or a pid.
        is_new_kind = kind not in self._causes_told and len(self._causes_told) < _MOST_CAUSES_TOLD
        if self._is_thought_down and not is_new_kind:
            return False
        self._causes_told.add(kind)
        self._is_thought_down = True
        return True

    def note_running(self, seconds: float) -> bool:
        """Notes for how long it has answered, and returns whether that is news. One that fell twice must first last."""
        is_healthy = seconds >= HEALTHY_SECONDS
        is_news = self._is_thought_down and (is_healthy or not self._has_come_back)
        if is_news:
            self._is_thought_down, self._has_come_back = False, True
        if is_healthy:
            self.delay, self._causes_told, self._has_come_back = 0, set(), False
        return is_news
