"""The PromQL that the dashboards share. It reads the exporter's own series, and no recording rule."""

from dashboards.states import CODES
from panewatch.model import State

HOST = "job, instance"
AGENT = "job, instance, agent"  # a name alone is not enough: two hosts may each have an `api`

_HOST_MATCHERS = ('job=~"$job"', 'instance=~"$instance"')
# Grafana's escaping for a quoted string lets `"` through by default. A raw string needs only the regex escaped.
AGENT_MATCHER = "agent=~`${agent:regex}`"


def host(metric: str, *matchers: str) -> str:
    """A selector for the chosen hosts."""
    return f"{metric}{{{', '.join([*_HOST_MATCHERS, *matchers])}}}"


def agent(suffix: str, *matchers: str) -> str:
    """A selector of panewatch_agent_SUFFIX for the chosen agents."""
    return host(f"panewatch_agent_{suffix}", AGENT_MATCHER, *matchers)


def by_agent(expression: str) -> str:
    return f"max by ({AGENT}) ({expression})"


def label_is(label: str, value: str) -> str:
    return f'{label}="{value}"'


_SINCE = agent("state_since_timestamp_seconds")


def fresh(selector: str) -> str:
    """Only the series of each agent's last scrape.

    After a restart of Prometheus, or under remote write, a series whose labels have changed can linger for five
    minutes beside the one that replaced it.
    """
    return f"({selector} and timestamp({selector}) == on ({AGENT}) group_left () {by_agent(f'timestamp({_SINCE})')})"


def one_per_agent(selector: str, labels: str) -> str:
    """At most one series for each agent, with `labels` as they are now, so it is safe on either side of a join."""
    return f"topk by ({AGENT}) (1, max by ({AGENT}, {labels}) {fresh(selector)})"


def with_info(expression: str, labels: str) -> str:
    """Adds `labels` from each agent's newest info series. It always has one, so this is cheaper than `fresh`."""
    newest = f"group by ({AGENT}, {labels}) (topk by ({AGENT}) (1, timestamp({agent('info')})))"
    return f"({expression}) * on ({AGENT}) group_left ({labels}) {newest}"


def coded(expression: str) -> str:
    """Multiplies by the code of each series' `state`, since Grafana sorts and draws numbers, not labels."""
    codes = " or ".join(f'label_replace(vector({code}), "state", "{state}", "", "")' for state, code in CODES.items())
    return f"({expression}) * on (state) group_left () ({codes})"


_STATE = one_per_agent(agent("state"), "state")
STATE_AND_REASON = f"({one_per_agent(agent('state_reason'), 'state, reason')} or on ({AGENT}) {_STATE})"
# An agent that is `stuck` only by resting ranks with the idle ones, as on the live page.
_RESTING = f"{STATE_AND_REASON} and on ({AGENT}, reason) {agent('state_reason', label_is('reason', 'idle'))}"
URGENCY = f"{CODES[State.IDLE]} * ({_RESTING}) or {coded(STATE_AND_REASON)}"
SECONDS_IN_STATE = f"floor(clamp_min(time() - {by_agent(_SINCE)}, 0))"
PROGRESS = one_per_agent(agent("progress_ratio"), "source")
LISTED_PROGRESS = one_per_agent(agent("progress_ratio", 'source!="estimate"'), "source")
ACTIONS = " + ".join(by_agent(agent(f"{name}_total")) for name in ("files_written", "files_edited", "commands"))
# The exporter decides who needs a person. A `review` is the one quiet kind of need.
_NEED_SINCE = by_agent(fresh(agent("need_since_timestamp_seconds", 'kind!="review"')))
NEEDS_PERSON = f"group by ({AGENT}) ({_NEED_SINCE})"
SECONDS_IN_NEED = f"floor(clamp_min(time() - {_NEED_SINCE}, 0))"
# As on the live page, a need's age goes on through `stuck`.
SECONDS_WAITED = f"({SECONDS_IN_NEED} or {SECONDS_IN_STATE})"

_SEEN = f"present_over_time({host('panewatch_build_info')}[$__range])"
# The `job` variable's "All" matches every job in Prometheus, so series that any target has are narrowed to ours.
HOSTS = f"group by ({HOST}) ({_SEEN} or ({host('up')} == 0 and on (job) {_SEEN}))"
# An exporter that is too old to report needs must not pass for a calm one. This metric came with them.
REPORTING_HOSTS = f"group by ({HOST}) ({host('panewatch_stale')} == 0 and {host('panewatch_agents_failed')})"


def on_our_hosts(expression: str) -> str:
    return f"{expression} and on ({HOST}) {host('panewatch_build_info')}"


# A name's counters jump when its agent takes up an old conversation, when it passes to another agent, and when prices
# change. This timestamp then changes too. Whatever spans such a change is left out: it is no fresh work.
_HISTORY_READ = agent("history_read_timestamp_seconds")
_SAME_AGENT = "ignoring (model, token_type, state)"


def fresh_rate(selector: str) -> str:
    """The per-second rate of an agent's counter."""
    return f"(rate({selector}[$__rate_interval]) unless {_SAME_AGENT} changes({_HISTORY_READ}[$__rate_interval]) > 0)"


def step(selector: str) -> str:
    """How much a counter rose in one step of `over_range`."""
    return f"clamp_min({selector} - {selector} offset $__interval, 0)"


def time_step(selector: str) -> str:
    """As `step`, for seconds, which are counted even while an agent's history is being read."""
    return f"({step(selector)} unless {_SAME_AGENT} ({_HISTORY_READ} != {_HISTORY_READ} offset $__interval))"


def fresh_step(selector: str) -> str:
    """As `step`, less history. A series that begins later than its agent, as a second model's does, counts whole."""
    return (
        f"(({step(selector)} or {selector} * 1)"
        f" and {_SAME_AGENT} ({_HISTORY_READ} == {_HISTORY_READ} offset $__interval))"
    )


def over_range(steps: str) -> str:
    """Adds up steps over the time range. `increase` would do, but cannot leave a step out."""
    return f"sum_over_time(({steps})[$__range:$__interval])"


def cache_hit_ratio(labels: str) -> str:
    """The share of prompt tokens that were read from the cache, over the time range."""

    def tokens(types: str) -> str:
        return over_range(f"sum by ({labels}) {fresh_step(agent('tokens_total', types))}")

    prompt = 'token_type=~"input|cache_read|cache_write"'
    return f"{tokens(label_is('token_type', 'cache_read'))} / ({tokens(prompt)} > 0)"
