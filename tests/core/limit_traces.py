"""Simulates the use of one window of a usage limit, and scores the forecasts that its readings give.

`python -m tests.core.limit_traces` prints the table in docs/reference/accuracy.md.
"""

import math
import statistics
from random import Random
from typing import NamedTuple

from panewatch.core.limit_window import with_readings
from panewatch.usage_limit import FIVE_HOURS, SEVEN_DAYS, LimitReading

START, HOUR, DAY = 1_700_000_000.0, 3600, 86_400


def steady(dice):
    """Yields the time and the relative cost of each response."""
    return _responses(dice, 0, 5 * HOUR, 40)


def bursts(dice):
    """Work of 10 to 60 minutes, at up to three times another stretch's pace, with pauses of 5 to 40 minutes."""
    at = 0
    while at < 5 * HOUR:
        end = min(at + dice.uniform(600, HOUR), 5 * HOUR)
        yield from _responses(dice, at, end, dice.uniform(20, 60))
        at = end + dice.uniform(300, 2400)


def working_days(dice):
    """Five days of 6 to 10 hours. The window begins on any day of the week."""
    first = dice.randrange(7)
    for day in (day for day in range(7) if (day + first) % 7 < 5):
        yield from _responses(dice, day * DAY, day * DAY + dice.uniform(6, 10) * HOUR, dice.uniform(400, 800))


def day_and_night(dice):
    return _responses(dice, 0, 7 * DAY, 2400)


KINDS = {steady: FIVE_HOURS, bursts: FIVE_HOURS, day_and_night: SEVEN_DAYS, working_days: SEVEN_DAYS}


def _responses(dice, at, end, mean_gap):
    while (at := at + dice.expovariate(1 / mean_gap)) < end:
        yield at, dice.lognormvariate(0, 0.7)


class Outcome(NamedTuple):
    beginnings: int  # how often a forecast appeared
    notice: float | None  # seconds from the first one until the limit was reached


def play(kind, demand, seed):
    """`demand` is what the window would use with no limit. Figures are whole percents, and up to 2 min late."""
    dice, minutes = Random(f"{kind.__name__} {demand} {seed}"), KINDS[kind]
    responses, used, logged, reached_at = [*kind(dice)], 0.0, [], None
    scale = demand / sum(cost for _, cost in responses)
    for at, cost in responses:
        if (used := used + cost * scale) >= 1:
            reached_at = START + at
            break
        logged.append((START + at + min(dice.expovariate(1 / 20), 120), math.floor(used * 100) / 100))
    window, beginnings = None, []
    for at, ratio in sorted(logged):
        stood = window and window.forecast_at
        window = with_readings(window, [LimitReading(minutes, ratio, START + minutes * 60, at, "log")], at)
        if window.forecast_at and not stood:
            beginnings.append(at)
    in_time = reached_at and beginnings and beginnings[0] < reached_at
    return Outcome(len(beginnings), reached_at - beginnings[0] if in_time else None)


def outcomes(kind, lowest, highest, count):
    return [play(kind, round(lowest + (highest - lowest) * (seed + 0.5) / count, 4), seed) for seed in range(count)]


if __name__ == "__main__":
    COUNT = 200
    for each in KINDS:
        light, near, over = (outcomes(each, *band, COUNT) for band in ((0.1, 0.7), (0.7, 0.95), (1.2, 3)))
        notices = [outcome.notice for outcome in over if outcome.notice]
        false = [f"{sum(bool(outcome.beginnings) for outcome in band) / COUNT:.1%}" for band in (light, near)]
        again = sum(outcome.beginnings > 1 for outcome in over) / COUNT
        cells = [*false, f"{len(notices) / COUNT:.1%}", f"{statistics.median(notices) / 60:.0f} min", f"{again:.1%}"]
        print(f"| {each.__name__} | {' | '.join(cells)} |")
