"""Forecasts when a usage limit will be reached, from how its use has risen.

The present rate is that of the shortest stretch, up to the latest reading, in which use rose by half of what is
left. So a forecast reaches ahead only twice as far as its evidence: a burst early in a window gives none, and near
the limit a few points are enough.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_SHARE_OF_WHAT_IS_LEFT = 1 / 2
_LEAST_RATIO = 0.5
# A client may give whole percents, so any rise may be one point smaller than it looks.
_POINT = 0.01
_LEAST_RISE = 3 * _POINT
_SHORTEST_SECONDS = 600.0
# To begin, a forecast must fall within the first share of the time until the reset. The second will do if the rate over
# the whole trace, with its pauses, agrees.
_SURE_SHARE, _LIKELY_SHARE = 0.25, 0.7
# Nobody is taken to work without a break for longer. A forecast further off rests on whole days, with their nights.
_SITTING_SECONDS, _DAY_SECONDS = 5 * 3600.0, 86_400.0
_ROUNDING = 1e-9


class Sample(NamedTuple):
    at: float
    ratio: float


def rising(samples: Iterable[Sample]) -> list[Sample]:
    """Returns the first and the last sample at each whole percent, in order of time.

    A figure comes at the start of a response and is logged at its end, so one below an earlier one is only late.
    """
    kept: list[Sample] = []
    for sample in sorted(samples):
        if kept and (sample.ratio < kept[-1].ratio or sample == kept[-1]):
            continue
        if len(kept) > 1 and _percent(kept[-2]) == _percent(sample):
            kept.pop()
        kept.append(sample)
    return kept


def forecast(trace: Sequence[Sample], resets_at: float, stands: bool) -> float | None:
    """Returns when the limit will be reached, if that is before its reset.

    `trace` is what `rising` made of one window's readings. `stands` says that the last call gave a time.
    """
    latest = trace[-1]
    if not _LEAST_RATIO <= latest.ratio < 1 or resets_at <= latest.at:
        return None
    start, until_reset = _start_of_stretch(trace), resets_at - latest.at
    if not (stands or (start and _is_evident(trace, start, until_reset))):
        return None
    # Once it stands, a lull does not end it while the rate over the whole trace would still reach the limit.
    estimates = (_seconds_left(trace, each) for each in (start, trace[0]) if each)
    return next((latest.at + seconds for seconds in estimates if seconds < until_reset), None)


def _is_evident(trace: Sequence[Sample], start: Sample, until_reset: float) -> bool:
    present, overall = (_seconds_left(trace, each, doubt=_POINT) / until_reset for each in (start, trace[0]))
    return _goes_on(trace, start) and (present < _SURE_SHARE or max(present, overall) < _LIKELY_SHARE)


def _percent(sample: Sample) -> int:
    return int(sample.ratio * 100 + _ROUNDING)


def _start_of_stretch(trace: Sequence[Sample]) -> Sample | None:
    latest = trace[-1]
    highest = latest.ratio - max((1 - latest.ratio) * _SHARE_OF_WHAT_IS_LEFT, _LEAST_RISE) + _ROUNDING
    early_enough = (each for each in reversed(trace) if latest.at - each.at >= _SHORTEST_SECONDS)
    return next((each for each in early_enough if each.ratio <= highest), None)


def _seconds_left(trace: Sequence[Sample], start: Sample, doubt: float = 0.0) -> float:
    """At the rate since `start`, with `doubt` taken off the rise."""
    latest = trace[-1]

    def at_rate(since_ratio: float, seconds: float) -> float:
        rise = latest.ratio - since_ratio - doubt
        return (1 - latest.ratio) / rise * seconds if rise > 0 else math.inf

    if (soon := at_rate(start.ratio, latest.at - start.at)) <= _SITTING_SECONDS:
        return soon
    whole_days = math.ceil((latest.at - start.at) / _DAY_SECONDS) * _DAY_SECONDS
    return max(at_rate(_ratio_at(trace, latest.at - whole_days), whole_days), _SITTING_SECONDS)


def _goes_on(trace: Sequence[Sample], start: Sample) -> bool:
    """Tells a rise that goes on from a burst that is over: a fair part of it came in the later half of the stretch."""
    latest = trace[-1]
    return latest.ratio - _ratio_at(trace, (start.at + latest.at) / 2) >= (latest.ratio - start.ratio) / 3


def _ratio_at(trace: Sequence[Sample], at: float) -> float:
    """The last that was read by then. Before the trace begins it is the first, so no rise is made up."""
    return next((each for each in reversed(trace) if each.at <= at), trace[0]).ratio
