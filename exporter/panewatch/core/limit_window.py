"""Decides which reading stands for one window of one account, and keeps the trace that its forecast rests on."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from panewatch.core.limit_forecast import Sample, forecast, rising
from panewatch.usage_limit import LimitReading

# A client's clock may be a little ahead of ours, as in a container.
_CLOCK_SLACK_SECONDS = 60.0
# A reading that is this little below the one that stands, and this soon after it, is of a response that began earlier.
_LATE_RATIO, _LATE_SECONDS = 0.05, 300.0
# A fall that is larger, or lasts longer, is real: the plan has changed, or the maker has cleared the count.
_FALL_RATIO, _FALL_SECONDS = 0.15, 900.0
# The screen drops the fraction of a percent.
_ROUNDING_RATIO = 0.011
# Two reports of one reset differ by this much, where a client counts the seconds up to it.
_JITTER_SECONDS = 120.0
_KEPT_SECONDS = 86_400.0


class LimitWindow(Struct, frozen=True):
    reading: LimitReading
    trace: tuple[Sample, ...] = ()
    forecast_at: float | None = None

    def is_forgotten(self, now: float) -> bool:
        """Whether it reset more than a day ago, or was read at a time that a clock since set back has yet to reach."""
        reading = self.reading
        ends_at = reading.resets_at or reading.read_at + reading.minutes * 60
        return now > ends_at + _KEPT_SECONDS or reading.read_at > now + _CLOCK_SLACK_SECONDS


def with_readings(window: LimitWindow | None, readings: Iterable[LimitReading], now: float) -> LimitWindow | None:
    """Takes in readings of the window's length, which may come in any order and any number of times."""
    standing, trace = (window.reading, [*window.trace]) if window else (None, [])
    stands = window is not None and window.forecast_at is not None
    for reading in sorted((each for each in readings if _is_good(each, now)), key=lambda each: each.read_at):
        is_newer = standing is None or reading.read_at >= standing.read_at
        if standing and _is_same_window(standing, reading):
            if is_newer and trace and _has_fallen(trace[-1], reading):
                trace, stands = [], False
            if is_newer and not _is_late(standing, reading):
                standing = replace(reading, resets_at=_steady_reset(standing, reading))
        elif is_newer:
            standing, trace, stands = reading, [], False
        else:
            continue
        sample = Sample(reading.read_at, reading.ratio)
        if not (is_newer and trace and sample.ratio < trace[-1].ratio):
            trace.append(sample)
            trace = trace if is_newer else rising(trace)
    if not standing:
        return None
    trace = rising(trace)
    if window and (standing, trace) == (window.reading, [*window.trace]):
        return window
    return LimitWindow(
        standing, tuple(trace), forecast(trace, standing.resets_at, stands) if standing.resets_at else None
    )


def _is_good(reading: LimitReading, now: float) -> bool:
    """A client repeats a window's last figure after that has reset."""
    has_reset = reading.resets_at is not None and reading.resets_at <= reading.read_at
    return 0 < reading.read_at <= now + _CLOCK_SLACK_SECONDS and not has_reset


def _is_same_window(standing: LimitReading, reading: LimitReading) -> bool:
    length = standing.minutes * 60
    if standing.resets_at and reading.resets_at:
        # The screen may give a reset only to the hour.
        return abs(standing.resets_at - reading.resets_at) < min(3600, length / 2)
    if resets_at := standing.resets_at or reading.resets_at:
        return all(resets_at - length <= each.read_at < resets_at for each in (standing, reading))
    return abs(standing.read_at - reading.read_at) < length


def _is_late(standing: LimitReading, reading: LimitReading) -> bool:
    return 0 < standing.ratio - reading.ratio <= _LATE_RATIO and reading.read_at - standing.read_at < _LATE_SECONDS


def _has_fallen(highest: Sample, reading: LimitReading) -> bool:
    fall = highest.ratio - reading.ratio
    return fall > _FALL_RATIO or (fall > _ROUNDING_RATIO and reading.read_at - highest.at > _FALL_SECONDS)


def _steady_reset(standing: LimitReading, reading: LimitReading) -> float | None:
    """Keeps one window's reset from wandering, since a notification knows the window by it."""
    if not (standing.resets_at and reading.resets_at):
        return standing.resets_at or reading.resets_at
    is_jitter = standing.source != "screen" and abs(standing.resets_at - reading.resets_at) <= _JITTER_SECONDS
    return standing.resets_at if is_jitter or reading.source == "screen" else reading.resets_at
