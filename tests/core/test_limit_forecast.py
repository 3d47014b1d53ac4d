"""The forecast of a usage limit, and the reading that stands."""

from random import Random

import pytest
from hypothesis import given, strategies

from panewatch.core.limit_window import with_readings
from panewatch.usage_limit import FIVE_HOURS, SEVEN_DAYS, LimitReading
from tests.core import limit_traces
from tests.core.limit_traces import DAY, HOUR, KINDS, START

RESET = START + 4 * HOUR


def reading(minute, percent, resets_at=RESET, source="log", minutes=FIVE_HOURS):
    return LimitReading(minutes, percent / 100, resets_at, START + minute * 60, source)


def ramp(first, last, duration, **fields):
    """A reading at each percent, evenly spread."""
    return [reading(duration * (each - first) / (last - first), each, **fields) for each in range(first, last + 1)]


def after(*readings):
    window = None
    for each in readings:
        window = with_readings(window, [each], START + 7 * DAY)
    return window


def test_a_steady_rise_gives_the_time_at_which_it_reaches_the_limit():
    assert after(*ramp(40, 70, 30)).forecast_at == pytest.approx(START + 60 * 60)


def test_readings_in_any_order_and_repeated_give_the_same_forecast():
    readings = ramp(40, 70, 30) * 2
    Random(1).shuffle(readings)
    assert after(*readings).reading == reading(30, 70)
    assert after(*readings).forecast_at == pytest.approx(START + 60 * 60)


@pytest.mark.parametrize(
    "readings",
    [
        pytest.param([reading(0, 93)], id="one reading"),
        pytest.param(ramp(40, 70, 30, resets_at=START + 55 * 60), id="it resets first"),
        pytest.param(ramp(40, 70, 30, resets_at=None), id="its reset is unknown"),
        pytest.param([*ramp(40, 70, 239), reading(240, 90, RESET + 60)], id="at the moment of its reset"),
        pytest.param(ramp(70, 100, 30), id="it has been reached"),
        pytest.param([reading(0, 96), reading(20, 97)], id="a tick of one percent"),
        pytest.param(ramp(50, 70, 2), id="two minutes of evidence"),
        pytest.param([*ramp(30, 70, 5), reading(40, 71)], id="a burst that is over"),
        pytest.param(ramp(0, 3, 15, resets_at=START + 7 * DAY, minutes=SEVEN_DAYS), id="a burst at 3% of a week"),
        pytest.param(ramp(55, 70, 480, resets_at=START + 2 * DAY, minutes=SEVEN_DAYS), id="a day's work, two to go"),
    ],
)
def test_no_forecast(readings):
    assert after(*readings).forecast_at is None


def test_the_end_of_a_week_that_is_hours_away_is_forecast_from_hours():
    window = after(*ramp(85, 92, 140, resets_at=START + 2 * DAY, minutes=SEVEN_DAYS))
    assert window.forecast_at == pytest.approx(START + 300 * 60)


def test_a_forecast_ends_when_the_pace_drops_for_good_and_with_its_window():
    rush = ramp(40, 70, 30)
    assert after(*rush, reading(45, 71)).forecast_at
    assert after(*rush, reading(200, 72)).forecast_at is None
    assert after(*rush, reading(250, 2, RESET + 5 * HOUR)).forecast_at is None


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_light_use_is_never_warned_of_and_heavy_use_once_and_in_time(kind):
    assert {each.beginnings for each in limit_traces.outcomes(kind, 0.1, 0.7, 12)} == {0}
    heavy = limit_traces.outcomes(kind, 1.2, 3, 12)
    assert {each.beginnings for each in heavy} == {1}
    assert min(each.notice for each in heavy) > 5 * 60


@pytest.mark.parametrize(
    ("second", "stands"),
    [
        pytest.param(reading(11, 52), reading(11, 52), id="newer"),
        pytest.param(reading(9, 60), reading(10, 50), id="older"),
        pytest.param(reading(11, 48), reading(10, 50), id="logged late"),
        pytest.param(reading(11, 10), reading(11, 10), id="a larger plan"),
        pytest.param(reading(11, 51, RESET + 3), reading(11, 51), id="a reset that was counted in seconds"),
        pytest.param(reading(11, 51, RESET - 1500, "screen"), reading(11, 51, source="screen"), id="a rough reset"),
        pytest.param(reading(11, 51, None), reading(11, 51), id="no reset"),
        pytest.param(reading(300, 51, None), reading(300, 51, None), id="no reset, in a later window"),
        pytest.param(reading(250, 49, RESET + 5 * HOUR), reading(250, 49, RESET + 5 * HOUR), id="the next window"),
        pytest.param(reading(250, 99), reading(10, 50), id="repeated after its reset"),
        pytest.param(reading(20_000, 99, None), reading(10, 50), id="from the future"),
    ],
)
def test_which_reading_stands(second, stands):
    assert after(reading(10, 50), second).reading == stands


@given(
    strategies.lists(
        strategies.builds(
            reading,
            strategies.integers(0, 300),
            strategies.integers(0, 100),
            strategies.sampled_from([RESET, RESET, RESET + 60, RESET - 1800, RESET + 5 * HOUR, None]),
            strategies.sampled_from(["log", "screen"]),
        )
    )
)
def test_whatever_is_read_the_figure_is_a_clients_and_a_forecast_is_before_the_reset(readings):
    if window := after(*readings):
        assert (window.reading.read_at, window.reading.ratio) in {(each.read_at, each.ratio) for each in readings}
        assert window.forecast_at is None or window.trace[-1].at < window.forecast_at < window.reading.resets_at


def test_the_trace_stays_short():
    window = with_readings(None, [reading(each / 100, each / 200) for each in range(1, 20_000)], START + DAY)
    assert len(window.trace) <= 200
