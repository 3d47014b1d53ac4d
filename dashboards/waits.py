"""The panels on how long needs wait. Their metrics name no agent, so they are about whole hosts."""

from grafana_foundation_sdk.builders import stat, table

from dashboards import counters, panels, tables
from dashboards import queries as q
from dashboards.panels import Series
from dashboards.tables import Column
from panewatch.server.metrics.waits import BUCKETS, LONGEST_WAIT, WAIT_METRIC

# Finished work may lie unread all night, and holds nothing up.
_NOT_REVIEW = 'kind!="review"'
# A short duration drops what is left over, and 110 seconds is not "at most 1m".
_UNIT = "s"
_MEDIAN = "Half of the needs that ended in the time range were over within this time."
_WORST = "The longest that a need had waited at any time in the range, whether or not it has ended."
_SCOPE = "It covers every agent of the chosen hosts."


def _ended(suffix: str, labels: str, *matchers: str) -> str:
    return f"sum by ({labels}) ({counters.events(q.host(f'{WAIT_METRIC}_{suffix}', *matchers))})"


def _worst(labels: str, *matchers: str) -> str:
    return f"(max by ({labels}) (max_over_time({q.host(LONGEST_WAIT.name, *matchers)}[$__range])) > 0)"


def _median_bound(labels: str, *matchers: str) -> str:
    """The upper edge of the bucket that holds the median, or the worst wait if that is shorter.

    `histogram_quantile(0.5, …)` would interpolate, and could give a wait longer than any that took place.
    """
    count = f"({_ended('count', labels, *matchers)} > 0)"
    holds_half = f"2 * {_ended('bucket', f'le, {labels}', *matchers)} >= bool ignoring (le) group_left () {count}"
    # It gives the last edge for whatever lies beyond that too.
    edge = f"(histogram_quantile(1, {holds_half}) < {BUCKETS[-1]})"
    worst = _worst(labels, *matchers)
    return f"({worst} < {edge} or {edge} or {worst} and {count})"


def median() -> stat.Panel:
    description = f"{_MEDIAN} Reviews are left out. {_SCOPE}"
    series = Series(f"ceil{_median_bound('', _NOT_REVIEW)}")
    return panels.number("Median wait (at most)", description, series, _UNIT)


def worst() -> stat.Panel:
    series = Series(f"ceil{_worst('', _NOT_REVIEW)}")
    return panels.number("Worst wait", f"{_WORST} Reviews are left out. {_SCOPE}", series, _UNIT)


def by_kind() -> table.Panel:
    return tables.table(
        "Waits, by kind of need",
        f"Median: {_MEDIAN} Worst: {_WORST} Reviews come last. {_SCOPE}",
        {
            "worst": f"ceil{_worst('kind')}",
            "median": f"ceil{_median_bound('kind')}",
            "ended": f"{_ended('count', 'kind')} > 0 or 0 * {_worst('kind')}",
            "rank": f"{_worst('kind', _NOT_REVIEW)} or 0 * {_worst('kind')}",
        },
        [
            Column("kind", "Kind"),
            tables.count("ended", "Ended"),
            Column("median", "Median (at most)", _UNIT, width=135),
            Column("worst", "Worst", _UNIT, width=95),
        ],
        order=["-rank"],
        empty="No need was recorded in this time range",
    )
