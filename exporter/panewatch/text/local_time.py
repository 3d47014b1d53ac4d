"""Puts times into words, in this machine's time zone."""

import re
import time
from datetime import UTC, datetime

# The form in which the alert rules write a time, since Prometheus knows no other zone.
_UTC_TIME = re.compile(r"\b\d{4}-\d\d-\d\d \d\d:\d\d UTC\b")


def local_time(seconds: float) -> str:
    """Returns the time, with the day unless that is today."""
    moment = time.localtime(seconds)
    return time.strftime("%H:%M" if moment[:3] == time.localtime()[:3] else "%b %d %H:%M", moment)


def with_local_times(text: str) -> str:
    """Rewrites each time such as `2026-01-31 15:00 UTC`."""

    def rewritten(found: re.Match[str]) -> str:
        try:
            return local_time(datetime.strptime(found[0], "%Y-%m-%d %H:%M UTC").replace(tzinfo=UTC).timestamp())
        except (ValueError, OverflowError, OSError):
            return found[0]

    return _UTC_TIME.sub(rewritten, text)
