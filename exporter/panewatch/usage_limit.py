"""The records of how much of a subscription's usage limit has been used. Times are Unix seconds."""

from typing import Literal

from msgspec import Struct

# `log`: the client logs the figure. `hit`: it logged that the limit stopped it. `cache`: it keeps it in a file.
LimitSource = Literal["log", "hit", "screen", "cache", "statusline"]

DEFAULT_ACCOUNT = "default"  # that of a client's usual folder
FIVE_HOURS, SEVEN_DAYS = 300, 10_080  # in minutes
_NAMES = {FIVE_HOURS: ("five_hour", "5-hour"), SEVEN_DAYS: ("seven_day", "weekly")}
# The account may be in use elsewhere, so a reading holds only for a twentieth of its window, and an hour at most.
_FRESH_SHARE, _LONGEST_FRESH_SECONDS = 1 / 20, 3600.0


def window_in_words(minutes: int) -> str:
    return _NAMES[minutes][1] if minutes in _NAMES else f"{minutes}-minute"


class LimitReading(Struct, frozen=True, gc=False):
    """One figure, as a client gave it. The fields are those of `UsageLimit`."""

    minutes: int
    ratio: float
    resets_at: float | None
    read_at: float
    source: LimitSource


class UsageLimit(Struct, frozen=True, kw_only=True):
    """The reading that stands for one window of one account."""

    kind: str  # the client's
    account: str
    minutes: int  # the window's length
    ratio: float  # used, from 0 to 1
    resets_at: float | None  # None if the client did not say
    read_at: float  # when the client learned the figure, which may be long before panewatch did
    source: LimitSource
    forecast_at: float | None = None  # when it will be reached at the present rate, if that is before its reset

    @property
    def window(self) -> str:
        """The window's name in a label or in JSON."""
        return _NAMES[self.minutes][0] if self.minutes in _NAMES else f"{self.minutes}_minutes"

    @property
    def window_in_words(self) -> str:
        """The window's name as it stands before the word "limit"."""
        return window_in_words(self.minutes)

    @property
    def fresh_until(self) -> float:
        stale_at = self.read_at + min(self.minutes * 60 * _FRESH_SHARE, _LONGEST_FRESH_SECONDS)
        return stale_at if self.resets_at is None else min(stale_at, self.resets_at)

    def is_fresh(self, now: float) -> bool:
        """Whether `ratio` and `forecast_at` may be shown as present."""
        return now < self.fresh_until
