"""Reports add up the index by time and by name."""

import contextlib
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from panewatch.config.settings import Settings
from panewatch.core.figures import Figures, Terms, counters_of
from panewatch.history.index import open_index
from panewatch.history.queries.periods import ALL_TIME, Period
from panewatch.history.queries.report import GROUPINGS, period_totals, report
from panewatch.prices import PriceTable
from tests.history.made_index import MILLION, PRICES, MadeIndex, at, session_id

NOON = at("2026-03-04T12:00Z")


def inputs(index, by, period=ALL_TIME, zone=UTC):
    return {row.key: row.tokens.input for row in report(index.database, PRICES, by, period, zone).rows}


@pytest.mark.parametrize(
    ("zone", "start", "quarters"),
    [
        ("Europe/Berlin", "2026-03-28T00:00+01:00", {"2026-03-28": 96, "2026-03-29": 92, "2026-03-30": 96}),
        ("Europe/Berlin", "2026-10-24T00:00+02:00", {"2026-10-24": 96, "2026-10-25": 100, "2026-10-26": 96}),
        ("Asia/Kathmandu", "2026-01-01T00:00+05:45", {"2026-01-01": 96, "2026-01-02": 96}),
        ("Australia/Lord_Howe", "2026-10-03T00:00+10:30", {"2026-10-03": 96, "2026-10-04": 94, "2026-10-05": 96}),
        # Midnight is skipped, comes twice, and a whole day is left out.
        ("America/Havana", "2025-03-08T00:00-05:00", {"2025-03-08": 96, "2025-03-09": 92, "2025-03-10": 96}),
        ("America/Havana", "2025-11-01T00:00-04:00", {"2025-11-01": 96, "2025-11-02": 100, "2025-11-03": 96}),
        ("America/Santiago", "2025-04-05T00:00-03:00", {"2025-04-05": 100, "2025-04-06": 96}),
        ("Pacific/Apia", "2011-12-29T00:00-10:00", {"2011-12-29": 96, "2011-12-31": 96}),
    ],
)
def test_a_day_holds_its_own_quarter_hours_across_a_change_of_clocks(index, zone, start, quarters):
    for quarter in range(sum(quarters.values())):
        index.use(1, at(start) + 900 * quarter, input=1)
    assert inputs(index, "day", zone=ZoneInfo(zone)) == quarters


def test_a_week_begins_on_monday_and_a_month_on_its_first(index):
    for amount, day in enumerate(("2025-12-28T23:45Z", "2025-12-29T00:00Z", "2026-01-04T23:45Z", "2026-03-01T00:00Z")):
        index.use(1, at(day), input=10**amount)
    assert inputs(index, "week") == {"2025-12-22": 1, "2025-12-29": 110, "2026-02-23": 1000}
    assert inputs(index, "month") == {"2025-12": 11, "2026-01": 100, "2026-03": 1000}


@pytest.mark.parametrize("by", GROUPINGS)
def test_every_grouping_has_the_same_total_which_is_the_sum_of_its_rows(index, by):
    index.use(1, NOON, input=MILLION, cache_read=5)
    index.use(1, NOON + 40 * 86400, "large", "fix", output=MILLION)
    index.use(2, 0, input=2 * MILLION)
    index.use(2, 1e13, input=MILLION)
    index.work(2, NOON - 86400, turns=3, lines_added=7)
    made = report(index.database, PRICES, by, ALL_TIME, UTC)
    assert (made.total.total_tokens, made.total.turns, made.total.lines_added) == (5 * MILLION + 5, 3, 7)
    assert made.total.cost_dollars == pytest.approx(24.000005)
    assert sum(row.total_tokens for row in made.rows) == made.total.total_tokens
    assert sum(row.cost_dollars for row in made.rows) == pytest.approx(made.total.cost_dollars)
    assert sum(row.turns for row in made.rows) == (0 if by == "model" else 3)


def test_rows_by_name_come_by_falling_cost_and_a_branch_is_of_one_repository(index):
    index.use(1, NOON, input=1)
    index.use(1, NOON, "large", "fix", input=2)
    index.use(2, NOON, input=8)
    assert list(inputs(index, "repository").items()) == [("blog", 8), ("shop", 3)]
    assert inputs(index, "model") == {"small": 9, "large": 2}
    assert inputs(index, "conversation") == {session_id(1): 3, session_id(2): 8}
    branches = report(index.database, PRICES, "branch", ALL_TIME, UTC).rows
    assert [(row.repository, row.key) for row in branches] == [("blog", "main"), ("shop", "fix"), ("shop", "main")]


def test_tokens_with_no_time_have_a_row_and_a_period_says_that_it_left_them_out(index):
    index.use(1, 0, input=5)
    index.use(1, NOON, input=1)
    assert inputs(index, "day") == {"2026-03-04": 1, "": 5}
    for period in (Period(since=0), Period(until=NOON + 900)):
        made = report(index.database, PRICES, "repository", period, UTC)
        assert (made.total.total_tokens, made.undated_tokens) == (1, 5)


@pytest.mark.parametrize("by", ["day", "repository"])
def test_a_period_counts_the_quarter_hours_that_it_touches(index, by):
    for quarter in range(4):
        index.use(1, NOON + 900 * quarter, input=10**quarter)
    assert sum(inputs(index, by, Period(NOON + 900, NOON + 1800)).values()) == 10
    made = report(index.database, PRICES, by, Period(NOON + 1000, NOON + 1801), UTC)
    assert (made.since, made.until, made.total.tokens.input) == (NOON + 900, NOON + 2700, 110)
    assert period_totals(index.database, PRICES, Period(since=NOON + 1800)).tokens.input == 1100


def test_a_model_with_no_price_is_named_and_never_costs_nothing(index):
    index.use(1, NOON, "house", input=MILLION)
    index.use(2, NOON, "house", input=MILLION)
    index.use(2, NOON, input=MILLION)
    index.use(2, NOON, "<synthetic>")
    made = report(index.database, PRICES, "repository", ALL_TIME, UTC)
    assert [(row.cost_dollars, row.unpriced_models) for row in made.rows] == [(1, ["house"]), (None, ["house"])]
    assert (made.total.cost_dollars, made.total.unpriced_tokens) == (1, 2 * MILLION)


def test_cost_is_that_of_the_live_counts_on_the_same_terms(index):
    prices, figures = PriceTable({}), Figures()
    for terms in (
        Terms("claude-sonnet-4-5", int(NOON)),
        Terms("claude-sonnet-4-5", int(NOON), prompt_above=200_000),
        Terms("claude-opus-4-6", int(NOON), prompt_above=200_000),
        Terms("claude-opus-4-6", int(NOON) + 30 * 86400, prompt_above=200_000),
        Terms("claude-opus-4-6", int(NOON), tier="fast", region="us"),
    ):
        figures.tokens[terms], figures.searches[terms] = [1000, 200, 30_000, 4000, 1500], 2
        amounts = {"input": 1000, "output": 200, "cache_read": 30_000, "cache_write": 4000, "cache_write_1h": 1500}
        own = {"prompt_above": terms.prompt_above, "tier": terms.tier, "region": terms.region}
        index.use(1, terms.period, terms.model, searches=2, **amounts, **own)
    rows = report(index.database, prices, "model", ALL_TIME, UTC).rows
    assert {row.key: row.cost_dollars for row in rows} == pytest.approx(counters_of(figures, prices).dollars, rel=1e-12)


def test_a_report_does_not_see_what_is_written_while_it_is_made(index, tmp_path):
    index.use(1, NOON, input=1)
    index.use(1, NOON + 86400, input=1)

    class WritingMeanwhile:
        def cost(self, model, **_):
            MadeIndex(other).use(1, NOON + 86400, input=100)
            return 0.0

    with contextlib.closing(open_index(Settings(state_dir=str(tmp_path)))) as other:
        assert report(index.database, WritingMeanwhile(), "day", ALL_TIME, UTC).total.tokens.input == 2
    assert period_totals(index.database, PRICES).tokens.input == 202
