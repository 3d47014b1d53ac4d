"""The table `[notifications]`, and how several Apprise URLs are written in one variable."""

import re

from msgspec import Struct

from panewatch.model import NEED_KINDS

_TIME = r"([01]?\d|2[0-4])(?:[:.]([0-5]\d))?"
_HOURS = re.compile(rf"\s*{_TIME}\s*[-–—]\s*{_TIME}\s*", re.ASCII)
_DAY_MINUTES = 24 * 60


class Notifications(Struct, frozen=True, forbid_unknown_fields=True):
    kinds: tuple[str, ...] = tuple(kind for kind in NEED_KINDS if kind != "review")
    quiet_hours: str = ""  # in local time, such as 22:00-07:00
    private_text: bool = False
    limit_forecast: bool = True  # warn that a usage limit will be reached before its reset
    daily_budget: bool = True  # warn that `usage.daily_budget` is spent
    terminal: bool | None = None  # the bell and tmux's message line; left out, it is on under `up` only
    instance: str = ""  # this exporter's `instance` label, where that is neither its host's name nor its address

    def __post_init__(self) -> None:
        for kind in self.kinds:
            if kind not in NEED_KINDS:
                raise ValueError(f"`kinds` has {kind!r}, which is not one of {', '.join(NEED_KINDS)}")
        if self.quiet_hours:
            _quiet_minutes(self.quiet_hours)

    def is_quiet_at(self, hour: int, minute: int) -> bool:
        if not self.quiet_hours:
            return False
        start, end = _quiet_minutes(self.quiet_hours)
        return (hour * 60 + minute - start) % _DAY_MINUTES < (end - start) % _DAY_MINUTES


def _quiet_minutes(hours: str) -> tuple[int, int]:
    """Returns the minutes after midnight at which the quiet hours begin and end."""
    if found := _HOURS.fullmatch(hours):
        start, end = (int(found[at]) * 60 + int(found[at + 1] or 0) for at in (1, 3))
        if max(start, end) <= _DAY_MINUTES and (end - start) % _DAY_MINUTES:
            return start, end
    raise ValueError(f"`quiet_hours` is {hours!r}, but must be two different 24-hour times, such as '22:00-07:00'")


def split_urls(text: str) -> list[str]:
    """Splits at a comma or a space only where another URL begins, since an Apprise URL may hold both."""
    parts = re.split(r"[,\s]+(?=[A-Za-z][A-Za-z0-9+.-]*://)", text)
    return [url for part in parts if (url := part.strip(", \t\r\n"))]
