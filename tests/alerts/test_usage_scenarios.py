"""The alerts about limits and the budget, at every evaluation of a story. Times are minutes."""

import pytest

from tests.alerts.scenario import FOREVER, Scenario, value_at

HOUR = 3600


@pytest.fixture
def story(tmp_path):
    return Scenario(tmp_path)


def add_limit(host, reset, has_forecast=True, account="default"):
    """Both are timelines. While `reset`, in seconds, is None, the reading is stale."""

    def forecast(minute):
        return 1 if value_at(reset, minute) and value_at(has_forecast, minute) else None

    labels = {"kind": "claude", "account": account, "window": "five_hour"}
    host.metric("panewatch_usage_limit_read_timestamp_seconds", 0, **labels)
    host.metric("panewatch_usage_limit_reset_timestamp_seconds", reset, **labels)
    host.metric("panewatch_usage_limit_forecast_timestamp_seconds", forecast, **labels)


def limit_alert(start, end, until, account="default"):
    labels = {"kind": "claude", "account": account, "window": "five_hour", "until": str(until)}
    return "UsageLimitForecast", "@desk", start, end, labels


def add_cost(host, cost, ends_at, budget=50):
    host.metric("panewatch_usage_today_cost_dollars", cost)
    host.metric("panewatch_usage_today_end_timestamp_seconds", lambda m: value_at(cost, m) and value_at(ends_at, m))
    host.metric("panewatch_usage_daily_budget_dollars", budget)


def test_a_window_is_one_alert_through_flapping_staleness_jitter_and_a_restart(story):
    host = story.host(link={0: "up", 7: "down", 9: "up"})
    add_limit(host, {0: 720, 3: 722.5, 4: None, 6: 717, 12: None}, {0: False, 1: True, 2: False, 3: True})
    add_limit(host, HOUR, {0: False, 5: True}, account="work")
    add_limit(host, HOUR, False, account="calm")
    add_limit(host, None, account="stale")
    story.fires(limit_alert(1, 12, 720), limit_alert(5, FOREVER, HOUR, "work"))


def test_an_exact_reset_after_a_rough_one_is_no_new_window_but_the_next_is(story):
    add_limit(story.host(), {0: 240, 2: 540, 9: None, 11: 6 * HOUR})
    story.fires(limit_alert(0, 4, 240), limit_alert(11, FOREVER, 6 * HOUR))


def test_a_window_that_gives_way_early_ends_for_good(story):
    add_limit(story.host(), {0: HOUR, 3: 5 * HOUR, 5: None, 8: 5 * HOUR}, {0: True, 3: False, 10: True})
    story.fires(limit_alert(0, 3, HOUR), limit_alert(10, FOREVER, 5 * HOUR))


def test_samples_that_linger_past_the_reset_or_midnight_start_nothing(story):
    host = story.host()
    add_limit(host, 120, {0: False, 2: True})
    add_cost(host, {0: 1, 2: 60}, 120)
    story.fires(until=4)


def test_the_budget_is_one_alert_a_day_through_a_restart(story):
    host = story.host(link={0: "up", 4: "down", 5: "up"})
    add_cost(host, {0: 49, 1: 50, 2: 51, 5: None, 6: 52, 8: None, 9: 1, 12: 70}, {0: 480, 8: 86880})
    today, tomorrow = ((2, 8, {"until": "480"}), (12, FOREVER, {"until": "86880"}))
    story.fires(("DailyBudgetExceeded", "@desk", *today), ("DailyBudgetExceeded", "@desk", *tomorrow))


@pytest.mark.parametrize("link", ["down", "silent", "removed"])
def test_they_outlast_an_outage_but_not_the_targets_removal(story, link):
    host = story.host(link={0: "up", 2: link})
    add_limit(host, HOUR)
    add_cost(host, 60, HOUR)
    end = 2 if link == "removed" else FOREVER
    down = {"down": 5, "silent": 6.25}
    story.fires(
        limit_alert(0, end, HOUR),
        ("DailyBudgetExceeded", "@desk", 0, end, {"until": str(HOUR)}),
        ("PanewatchDown", "@desk", down.get(link, FOREVER), FOREVER),
    )
