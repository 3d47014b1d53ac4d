"""The Usage dashboard on made-up histories with known answers."""

from dataclasses import replace

import pytest

from panewatch.model import State
from tests.dashboards.grafana import panels
from tests.dashboards.history import NOW, minutes_ago, scrapes

RECENT, HALF_HOUR = scrapes(5), scrapes(30)
MIDNIGHT = NOW - NOW % 86400


def adder(history, job, instance, times):
    host = history.host(job, instance, times)

    def add(suffix, value, times=times, **labels):
        history.add(f"panewatch_{suffix}", {"job": job, "instance": instance, **labels}, times, value)

    return host, add


def step_at(when, amount, before=0):
    return lambda at: before + amount * (at >= when)


def limits(history):
    for instance, used in (("laptop", 0.8), ("server", 0.1)):
        _, add = adder(history, "limits", instance, RECENT)
        limit = {"kind": "claude", "account": "default", "window": "five_hour"}
        add("usage_limit_ratio", used, **limit)
        add("usage_limit_read_timestamp_seconds", NOW - 38, **limit)
        add("usage_limit_reset_timestamp_seconds", NOW + 3600, **limit)
        # The server's forecast was withdrawn a minute ago, and lingers.
        forecast_times = RECENT if instance == "laptop" else scrapes(5, 1)
        add("usage_limit_forecast_timestamp_seconds", NOW + 600, forecast_times, **limit)
    stale = {"kind": "codex", "account": "work", "window": "seven_day"}
    add("usage_limit_ratio", 0.95, scrapes(5, 1), **stale)
    add("usage_limit_reset_timestamp_seconds", NOW + 7200, scrapes(5, 1), **stale)
    add("usage_limit_read_timestamp_seconds", minutes_ago(61), **stale)


def contexts(history):
    host, _ = adder(history, "contexts", "laptop", RECENT)
    for name, state, ratio in (
        ("full", State.WORKING, 0.8),
        ("gone", State.EXITED, 0.9),
        ("unsized", State.IDLE, None),
    ):
        host.agent(name, RECENT, state)
        host.add(name, "context_tokens", RECENT, 160_000)
        host.add(name, "context_ratio", RECENT if ratio else (), ratio)


def today(history):
    for instance, cost, budget in (("laptop", 30, 40), ("server", 100, None)):
        _, add = adder(history, "today", instance, RECENT)
        add("usage_today_cost_dollars", cost)
        add("usage_today_cost_partial", int(not budget))
        add("usage_daily_budget_dollars", budget, RECENT if budget else ())


def spend(history):
    """Each host has an old total. One restarts its machine, and one has a model with no price."""
    shop = {"kind": "claude", "model": "opus", "repository": "shop"}
    host, add = adder(history, "spend", "laptop", HALF_HOUR)
    add("usage_cost_dollars_total", step_at(minutes_ago(10), 3, before=500), **shop)
    for token_type, tokens in {"input": 50, "cache_write": 50, "cache_read": 300, "output": 200}.items():
        add("usage_tokens_total", step_at(minutes_ago(10), tokens, before=9000), **shop, token_type=token_type)
    # Its agent adds 12 lines, and later resumes a conversation of 5,000.
    host.add("api", "history_read_timestamp_seconds", HALF_HOUR, step_at(minutes_ago(5), 1))
    for change, lines in {"added": 12, "removed": 2}.items():
        work, jump = step_at(minutes_ago(10), lines, before=700), step_at(minutes_ago(5), 5000)
        host.add("api", "lines_total", HALF_HOUR, lambda at, work=work, jump=jump: work(at) + jump(at), change=change)
    host.add("api", "need_seconds_total", HALF_HOUR, step_at(minutes_ago(10), 720))
    _, add = adder(history, "spend", "server", HALF_HOUR)
    add("usage_cost_dollars_total", 70, scrapes(30, 20), **shop)
    add("usage_cost_dollars_total", step_at(minutes_ago(10), 2), scrapes(15), **shop)
    add("usage_tokens_total", step_at(minutes_ago(10), 100), kind="codex", model="spark", token_type="output")


def two_days(history):
    _, add = adder(history, "days", "laptop", range(MIDNIGHT - 86400 - 600, NOW + 1, 60))
    late, early = step_at(MIDNIGHT - 300, 7), step_at(MIDNIGHT + 300, 2)
    add("usage_cost_dollars_total", lambda at: late(at) + early(at), kind="claude", model="opus", repository="shop")


def bare(history):
    """An agent behind ssh, on a host with no index."""
    history.host("bare", "laptop", RECENT).agent("far", RECENT, State.WORKING)


SCENES = [limits, contexts, today, spend, two_days, bare]


def test_each_limit_of_each_host_is_a_row_and_a_stale_one_shows_only_its_age(page):
    usage = page.open("usage", job="limits")
    assert usage.table("Usage limits", "Host", "Client", "Account", "Limit", "Used", "Read ago") == [
        ("laptop", "claude", "default", "5-hour", "80%", "38s"),
        ("server", "claude", "default", "5-hour", "10%", "38s"),
        ("server", "codex", "work", "weekly", "stale", "1h"),
    ]
    moments = [(row["Resets"].value, row["Runs out"].value) for row in usage.rows("Usage limits")]
    assert moments == [(1000 * (NOW + 3600), 1000 * (NOW + 600)), (1000 * (NOW + 3600), None), (None, None)]
    assert usage.number("Nearest limit").text == "80%"
    latest = {name: cell.text for name, cell in usage.latest("5-hour limits").items()}
    assert latest == {"claude default · laptop": "80%", "claude default · server": "10%"}


def test_a_context_of_unknown_size_has_no_share_and_an_exited_agent_no_row(page):
    usage = page.open("usage", job="contexts")
    assert usage.table("Contexts", "Agent", "Full", "Tokens") == [("full", "80%", "160 K"), ("unsized", "–", "160 K")]
    assert usage.number("Fullest context").text == "80%"


def test_a_budget_is_held_against_its_own_host_and_a_partial_cost_says_so(page):
    usage = page.open("usage", job="today")
    assert usage.table("Today, by host (estimate)", "Host", "Cost", "Cost is", "Budget", "Used") == [
        ("server", "$100.00", "partial", "–", "–"),
        ("laptop", "$30.00", "whole", "$40.00", "75%"),
    ]
    assert usage.number("Budget used (estimate)").text == "75%"
    for hosts, expected in ((["laptop", "server"], {"at least": "$130.00"}), (["laptop"], {"so far": "$30.00"})):
        tile = page.open("usage", job="today", instance=hosts).latest("Today (estimate)")
        assert {name: cell.text for name, cell in tile.items()} == expected


def test_totals_are_the_work_of_the_range_over_all_hosts(page):
    usage = page.open("usage", job="spend")
    # `increase` reaches half a scrape beyond the first sample of a series that began within the range.
    for title, total in {"Cost (estimate)": 5, "Tokens": 700, "Cache hit ratio": 0.75, "Waited": 0.2}.items():
        assert usage.number(title).value == pytest.approx(total, rel=0.005), title
    assert {name: cell.value for name, cell in usage.latest("Lines changed").items()} == {"added": 12, "removed": 2}
    names = {"Repository": ("shop", "(no repository)"), "Model": ("opus", "spark"), "Client": ("claude", "codex")}
    for heading, (priced, unpriced) in names.items():
        rows = usage.rows(f"By {heading.lower()} (estimate)")
        assert [(row[heading].text, row["Cost"].value, row["Tokens"].value) for row in rows] == [
            (priced, pytest.approx(5, rel=0.005), pytest.approx(600, rel=0.005)),
            (unpriced, None, 100),
        ]


def test_work_on_either_side_of_midnight_is_in_its_own_days_bar(page):
    chart = "Cost by day (estimate)"
    usage = page.open("usage", job="days")
    assert usage.over(7 * 86400, chart).bars(chart) == {"shop": pytest.approx([7, 2], rel=0.005)}
    assert usage.over(365 * 86400, chart).interval == 86400
    lines = replace(page.open("usage", job="spend"), interval=86400).bars("Lines changed by day")
    assert lines == {"added": [12], "removed": [2]}


def test_what_is_not_known_is_never_shown_as_0(page):
    usage = page.open("usage", job="bare")
    with_data = [title for title, panel in panels("usage").items() if any(map(usage.has_data, panel["targets"]))]
    assert with_data == ["Tokens with no price"]
    assert usage.table("Tokens with no price", "Model") == [("(none)",)]
