"""Reads the usage limits that Codex logs with each count of tokens."""

from panewatch.clients.fields import Fields
from panewatch.clients.limit_fields import moment, number, readings_of
from panewatch.usage_limit import FIVE_HOURS, SEVEN_DAYS, LimitReading

# Any other id names an allowance of its own, such as one model's, whose windows are as long as the subscription's.
_SUBSCRIPTION_IDS = ("", "codex")
_LONGEST_MINUTES = 366 * 24 * 60


def logged_limits(limits: Fields, at: float) -> list[LimitReading]:
    """`limits` is an event's `rate_limits`. Which window is the primary one depends on the plan."""
    if limits.text("limit_id").lower() not in _SUBSCRIPTION_IDS:
        return []
    windows = (limits["primary"], limits["secondary"])
    return [
        reading
        for each in windows
        if each
        for reading in readings_of(_minutes(each), number(each, "used_percent"), _reset(each, at), at, "log")
    ]


def _minutes(window: Fields) -> int:
    """Older versions give 299 and 10079."""
    minutes = window.count("window_minutes")
    usual = next((each for each in (FIVE_HOURS, SEVEN_DAYS) if abs(each - minutes) <= 1), minutes)
    return usual if usual <= _LONGEST_MINUTES else 0


def _reset(window: Fields, at: float) -> float | None:
    seconds = number(window, "resets_in_seconds")
    is_sound = seconds is not None and seconds <= _LONGEST_MINUTES * 60
    return moment(window, "resets_at") or (round(at + (seconds or 0)) if is_sound else None)
