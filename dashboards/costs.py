"""The panels on where the money went."""

from grafana_foundation_sdk.builders import stat, table, timeseries

from dashboards import counters, panels, tables
from dashboards import queries as q
from dashboards.panels import Series
from dashboards.tables import Column

_STEP = counters.fresh_step(q.agent("cost_dollars_total"))
_ABOUT = "Spend at list prices, within the time range. A model with no known price is left out."
_EMPTY = "No spend was recorded in this time range"


def total() -> stat.Panel:
    series = Series(counters.over_range(f"sum{_STEP}"))
    return panels.number("Cost (estimate)", _ABOUT, series, "currencyUSD").decimals(2)


def _ranking(label: str, description: str, spend: str) -> table.Panel:
    return tables.table(
        f"Cost by {label} (estimate)",
        description,
        {"cost": f"{spend} > 0"},
        [Column(label, label.capitalize()), tables.dollars("cost", "Cost")],
        order=["-cost"],
        empty=_EMPTY,
    )


def by_repository() -> table.Panel:
    info = q.agent("info")
    # A series whose labels have changed can linger, but only the new one has samples in this step.
    candidates = f"max by ({q.AGENT}, repository) (count_over_time({info}[$step] offset -1ms) or 0 * {info})"
    repository = f"group by ({q.AGENT}, repository) (topk by ({q.AGENT}) (1, {candidates}))"
    steps = f"sum by ({q.AGENT}) {_STEP} * on ({q.AGENT}) group_left (repository) {repository}"
    spend = counters.over_range(f"sum by (repository) ({steps})")
    named = q.relabel(spend, "repository", "(no repository)", "repository")
    return _ranking("repository", f"{_ABOUT} A repository's worktrees count together.", named)


def by_model() -> table.Panel:
    return _ranking("model", _ABOUT, counters.over_range(f"sum by (model) {_STEP}"))


def over_time() -> timeseries.Panel:
    series = [panels.by_label(counters.per_bar(f"sum by (model) {_STEP}"), "model")]
    return panels.counts("Cost every $__interval (estimate)", _ABOUT, series, "currencyUSD", empty=_EMPTY)


def unpriced() -> table.Panel:
    tokens = f"sum by (model) (max by ({q.HOST}, model) ({q.host('panewatch_unpriced_tokens_total')}))"
    none = q.relabel(f"0 * count({q.REPORTING_HOSTS})", "model", "(none)")
    return tables.table(
        "Tokens with no price",
        "All that the chosen hosts have ever counted for each model that has no price, whatever the time range. Every "
        "cost leaves them out. Add the price under [prices] in the config file, and restart the exporter.",
        {"tokens": f"{tokens} or on () {none}"},
        [Column("model", "Model"), tables.count("tokens", "Tokens")],
        order=["-tokens"],
        empty="No host is reporting",
    )


def cache_hit_ratio() -> stat.Panel:
    description = "The share of prompt tokens that were read from the cache, within the time range."
    series = Series(counters.cache_hit_ratio(""))
    return panels.number("Cache hit ratio", description, series, "percentunit").decimals(0)
