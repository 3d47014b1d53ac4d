"""PromQL for how much a counter rose, over the time range or over one bar of a chart.

The rise is a sum of short steps, so that a step in which an agent's counters jumped can be left out.
"""

from grafana_foundation_sdk.builders.dashboard import IntervalVariable
from grafana_foundation_sdk.models.dashboard import VariableHide, VariableOption

from dashboards import queries as q

# A name's counters jump when its agent takes up an old conversation, when it passes to another agent, and when prices
# change. This timestamp then changes too. Whatever spans such a change is left out: it is no fresh work.
_HISTORY_READ = q.agent("history_read_timestamp_seconds")
_SAME_AGENT = "ignoring (model, token_type, state, change)"


def step_variable() -> IntervalVariable:
    """`$step` is 30 seconds for a range of a day, a minute for a week, and 2 minutes for 30 days.

    `$__interval` would be half an hour there, and lose every agent that ran for less. A fixed step would load more
    samples over a year than Prometheus allows.
    """
    return (
        IntervalVariable("step")
        .hide(VariableHide.HIDE_VARIABLE)
        .values("30s")
        .auto(True)
        .step_count(13_000)
        .min_interval("30s")
        .current(VariableOption(text="auto", value="$__auto_interval_step"))
    )


def step(selector: str) -> str:
    """How much one of the exporter's own counters rose in a step. They begin again at 0 when it restarts."""
    before = f"{selector} offset $step"
    since_first_scrape = f"{selector} - min_over_time({selector}[$step])"
    return f"({selector} - {before} >= 0 or 1 * ({selector} < {before}) or {since_first_scrape})"


def _agent_step(selector: str) -> str:
    return f"clamp_min({selector} - {selector} offset $step, 0)"


def time_step(selector: str) -> str:
    """How much an agent's count of seconds rose in a step. These are counted even while its history is being read."""
    return f"({_agent_step(selector)} unless {_SAME_AGENT} ({_HISTORY_READ} != {_HISTORY_READ} offset $step))"


def fresh_step(selector: str) -> str:
    """How much any other counter of an agent rose in a step, less history.

    A series that begins later than its agent, as a second model's does, counts whole.
    """
    return (
        f"(({_agent_step(selector)} or {selector} * 1)"
        f" and {_SAME_AGENT} ({_HISTORY_READ} == {_HISTORY_READ} offset $step))"
    )


def _total(steps: str, window: str) -> str:
    # Prometheus 2 takes in both edges of a window, so without the offset two bars would share a step.
    return f"sum_over_time(({steps})[{window}:$step] offset -1ms)"


def over_range(steps: str) -> str:
    """Adds up steps over the time range."""
    return _total(steps, "$__range")


def per_bar(steps: str) -> str:
    """Adds up steps over each bar of `panels.counts`.

    A bar begins at its time, so that the last one holds what has only just happened.
    """
    return f"last_over_time({_total(steps, '$__interval')}[$step:$step] offset -$__interval)"


def events(selector: str) -> str:
    """How many events one of the exporter's own counters counted in the time range, up to the last scrape."""
    return f"round(increase({selector}[$__range]))"


def cache_hit_ratio(labels: str) -> str:
    """The share of prompt tokens that were read from the cache, over the time range."""

    def tokens(types: str) -> str:
        return over_range(f"sum by ({labels}) {fresh_step(q.agent('tokens_total', types))}")

    prompt = 'token_type=~"input|cache_read|cache_write"'
    return f"{tokens(q.label_is('token_type', 'cache_read'))} / ({tokens(prompt)} > 0)"
