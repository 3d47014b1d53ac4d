"""Makes a reading of a usage limit from the fields in which a client gives one."""

from panewatch.clients.fields import Fields
from panewatch.usage_limit import LimitReading, LimitSource

_LATEST_SECONDS = 1e10  # in the year 2286; a larger time is in milliseconds, or nonsense


def number(fields: Fields, key: str) -> float | None:
    """Returns None for anything but a finite number from 0 up."""
    value = fields.values.get(key)
    return float(value) if isinstance(value, int | float) and type(value) is not bool and 0 <= value < 1e15 else None


def moment(fields: Fields, key: str) -> float | None:
    """Reads a time in Unix seconds, Unix milliseconds or ISO 8601."""
    seconds = number(fields, key) or (fields.time(key) if fields.text(key) else 0.0)
    seconds = seconds / 1000 if seconds >= _LATEST_SECONDS else seconds
    return seconds if 0 < seconds < _LATEST_SECONDS else None


def readings_of(
    minutes: int, percent: float | None, resets_at: float | None, read_at: float | None, source: LimitSource
) -> list[LimitReading]:
    """Returns one reading, or none if its window, its figure or its time is unknown."""
    if not minutes or percent is None or not read_at:
        return []
    return [LimitReading(minutes, round(min(percent / 100, 1.0), 6), resets_at, read_at, source)]
