"""The panels on today's cost and the daily budget, and on the index of conversations from which that cost comes."""

from grafana_foundation_sdk.builders import common, stat, table
from grafana_foundation_sdk.models.common import BigValueTextMode

from dashboards import counters, health, panels, tables
from dashboards import queries as q
from dashboards.states import WARNING, words
from dashboards.tables import Column

_COST = q.by_host("panewatch_usage_today_cost_dollars")
_PARTIAL = q.by_host("panewatch_usage_today_cost_partial")
_BUDGET = q.by_host("panewatch_usage_daily_budget_dollars")
_USED = f"{_COST} / ({_BUDGET} > 0)"
_ABOUT = "All conversations since each host's own midnight, at list prices, whether or not they ran in tmux."


def cost() -> stat.Panel:
    partial = q.relabel(f"sum({_COST}) and on () {_PARTIAL} == 1", "note", "at least")
    series = panels.by_label(f"{partial} or on () {q.relabel(f'sum({_COST})', 'note', 'so far')}", "note")
    return (
        panels.number("Today (estimate)", f"{_ABOUT} A model with no known price is left out.", series, "currencyUSD")
        .decimals(2)
        .text_mode(BigValueTextMode.VALUE_AND_NAME)
        .text(common.VizTextDisplayOptions().title_size(12))
    )


def budget_used() -> stat.Panel:
    description = (
        "Today's cost as a share of the daily budget, on the host that has used most of its own, if any has one."
    )
    return panels.fullness("Budget used (estimate)", description, f"max({_USED})")


def by_host() -> table.Panel:
    is_partial = words({"0": "whole", "1": "partial"}, {"1": WARNING})
    return tables.table(
        "Today, by host (estimate)",
        f"{_ABOUT} The cost is partial if a model has no known price. Set daily_budget under [usage] for a budget.",
        {
            "cost": _COST,
            "partial": _PARTIAL,
            "budget": _BUDGET,
            "used": _USED,
            "ends": f"1000 * {q.by_host('panewatch_usage_today_end_timestamp_seconds')}",
        },
        [
            *(tables.HOST, Column("cost", "Cost", "currencyUSD", width=100, decimals=2)),
            Column("partial", "Cost is", "none", width=80, mapping=is_partial, cell=tables.TINTED),
            Column("budget", "Budget", "currencyUSD", width=100, decimals=2),
            *(tables.fullness("used", "Used", width=170), tables.moment("ends", "Day ends")),
        ],
        order=["-cost"],
        empty="No host has reported today's cost",
    )


def index() -> table.Panel:
    def figure(suffix: str) -> str:
        return q.by_host(f"panewatch_history_index_{suffix}")

    return tables.table(
        "Index of conversations",
        "Today's cost is as old as the index's last good update. Failures are those in the time range. Problems are "
        "logs that are not counted in full, which `panewatch doctor` names.",
        {
            "works": figure("up"),
            "age": q.seconds_since(figure("last_success_timestamp_seconds")),
            "took": figure("duration_seconds"),
            "pending": figure("pending_bytes"),
            "failures": f"sum by ({q.HOST}) ({counters.events(q.host('panewatch_history_index_failures_total'))})",
            "problems": figure("problems"),
        },
        [
            *(tables.HOST, health.verdict("works", "Index", "ok", "failing"), tables.duration("age", "Updated ago")),
            *(Column("took", "Took", "s", width=95), Column("pending", "Left to read", "bytes", width=110)),
            *(tables.count("failures", "Failures"), tables.count("problems", "Problems")),
        ],
        order=["works", "instance"],
        empty="No host has reported on its index",
    )
