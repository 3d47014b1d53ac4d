"""How near the limits are, and what the agents used, cost and changed from day to day."""

from grafana_foundation_sdk.builders import common, stat, table, timeseries
from grafana_foundation_sdk.models.common import VizOrientation
from grafana_foundation_sdk.models.dashboard import Dashboard, VariableHide

from dashboards import costs, counters, limits, panels, tables, today
from dashboards import queries as q
from dashboards.board import Band, board, many_agents
from dashboards.panels import Series
from dashboards.states import BAD, GOOD, WARNING
from dashboards.tables import Column

_FRESH = "Only work that was done while the exporter watched it."
_PRICES = "At list prices. A model with no known price is left out."
_LINES = "Lines that writes and edits added and removed. An agent with no transcript is left out."
_WAITED = "Time during which agents needed a person, added up over the agents. Waiting for review does not count."
_EMPTY = "No usage was recorded in this time range"
_RANGE, _BAR = "[$__range]", "[$__interval] offset -$__interval"
_LINE_STEPS = f"sum by (change) {counters.fresh_step(q.agent('lines_total'))}"
_WAIT_STEPS = f"sum{counters.time_step(q.agent('need_seconds_total'))}"


def _dollars(labels: str, window: str = _RANGE) -> str:
    return f"sum by ({labels}) (increase({q.host('panewatch_usage_cost_dollars_total')}{window}))"


def _tokens(labels: str, window: str = _RANGE, *matchers: str) -> str:
    return f"sum by ({labels}) (increase({q.host('panewatch_usage_tokens_total', *matchers)}{window}))"


def _named(expression: str, label: str) -> str:
    return q.relabel(expression, label, f"(no {label})", label)


def _totals() -> list[tuple[int, stat.Panel]]:
    cached = _tokens("", _RANGE, q.label_is("token_type", "cache_read"))
    prompt = _tokens("", _RANGE, 'token_type!="output"')
    about_cache = "The share of prompt tokens that were read from the cache."
    lines = (
        panels.number("Lines changed", _LINES, panels.by_label(counters.over_range(_LINE_STEPS), "change"), "locale")
        .transformations(panels.in_order(["added", "removed"]))
        .orientation(VizOrientation.VERTICAL)
        .wide_layout(False)
        .text(common.VizTextDisplayOptions().title_size(12))
        .override_by_name("added", panels.coloured(GOOD))
        .override_by_name("removed", panels.coloured(BAD))
    )
    cost = panels.number("Cost (estimate)", f"{_FRESH} {_PRICES}", Series(_dollars("")), "currencyUSD")
    share = panels.number("Cache hit ratio", about_cache, Series(f"{cached} / ({prompt} > 0)"), "percentunit")
    waited = panels.number("Waited", _WAITED, Series(f"{counters.over_range(_WAIT_STEPS)} / 3600"), "suffix:h")
    return [
        (6, cost.decimals(2)),
        (4, panels.number("Tokens", f"{_FRESH} Cache reads count too.", Series(f"round({_tokens('')})"), "short")),
        (5, share.decimals(0)),
        (5, lines),
        (4, waited.decimals(1)),
    ]


def _ranking(label: str, heading: str) -> table.Panel:
    return tables.table(
        f"By {heading.lower()} (estimate)",
        f"{_FRESH} Cost is at list prices, and leaves out a model with no known price.",
        {"cost": _named(f"{_dollars(label)} > 0", label), "tokens": _named(f"round({_tokens(label)}) > 0", label)},
        [
            Column(label, heading),
            tables.dollars("cost", "Cost", width=130),
            Column("tokens", "Tokens", "short", width=78),
        ],
        order=["-cost", "-tokens"],
        empty=_EMPTY,
    )


def _cost_by_day() -> timeseries.Panel:
    series = [panels.by_label(_named(_dollars("repository", _BAR), "repository"), "repository")]
    return panels.days("Cost by day (estimate)", f"{_FRESH} {_PRICES}", series, "currencyUSD", empty=_EMPTY)


def _tokens_by_day() -> timeseries.Panel:
    series = [panels.by_label(_tokens("token_type", _BAR), "token_type")]
    return panels.days("Tokens by day", _FRESH, series, "short", empty=_EMPTY)


def _lines_by_day() -> timeseries.Panel:
    series = [panels.by_label(counters.per_bar(_LINE_STEPS), "change")]
    return panels.days("Lines changed by day", _LINES, series, "short", colours={"added": GOOD, "removed": BAD})


def _waited_by_day() -> timeseries.Panel:
    series = [Series(f"{counters.per_bar(_WAIT_STEPS)} / 3600", "agent-hours")]
    return panels.days("Time waited by day", _WAITED, series, "suffix:h", colours={"agent-hours": WARNING})


def build() -> Dashboard:
    bands = [
        Band(3, [(6, today.cost()), (7, today.budget_used()), (5, limits.nearest()), (6, limits.fullest_context())]),
        Band(7, [(24, limits.by_account())]),
        Band(6, [(24, limits.over_time("five_hour"))]),
        Band(8, [(9, limits.over_time("seven_day")), (15, limits.contexts())]),
        Band(3, _totals(), "In the time range"),
        Band(8, [(13, _cost_by_day()), (11, _ranking("repository", "Repository"))]),
        Band(8, [(13, _tokens_by_day()), (11, _ranking("model", "Model"))]),
        Band(7, [(7, _lines_by_day()), (7, _waited_by_day()), (10, _ranking("kind", "Client"))]),
        Band(5, [(24, today.by_host())], "Behind the costs"),
        Band(5, [(24, costs.unpriced())]),
        Band(5, [(24, today.index())]),
    ]
    # The usage metrics name no agent, so a choice of agents would narrow only a few of the panels.
    everyone = many_agents().hide(VariableHide.HIDE_VARIABLE)
    description = "How near the usage limits are, and what the agents used, cost and changed from day to day."
    return board("usage", description, bands, agents=everyone, span="7d", refresh="1m")
