"""The PromQL that the dashboards share. It reads the exporter's own series, and no recording rule."""

from dashboards.states import CODES, CRASHED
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


def by_host(metric: str, *matchers: str) -> str:
    return f"max by ({HOST}) ({host(metric, *matchers)})"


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


def relabel(expression: str, label: str, value: str, source: str = "", pattern: str = "") -> str:
    """Sets `label` to `value` on every series, or only on those whose label `source` matches `pattern`."""
    return f'label_replace({expression}, "{label}", "{value}", "{source}", "{pattern}")'


_STATE_CODES = " or ".join(relabel(f"vector({code})", "state", state) for state, code in CODES.items())
# 0 for each state, while there is any agent.
NONE_IN_EACH_STATE = f"0 * ({_STATE_CODES}) and on () {agent('info')}"


def coded(expression: str) -> str:
    """Multiplies by the code of each series' `state`, since Grafana sorts and draws numbers, not labels."""
    return f"({expression}) * on (state) group_left () ({_STATE_CODES})"


def as_shown(states_and_reasons: str) -> str:
    """Renames the state of an agent that has crashed, and of one that is `stuck` only by having rested for long."""
    return relabel(
        relabel(states_and_reasons, "state", CRASHED, "reason", CRASHED), "state", State.IDLE, "reason", "idle"
    )


_REASON = one_per_agent(agent("state_reason"), "state, reason")
STATE_AND_REASON = as_shown(f"{_REASON} or on ({AGENT}) {one_per_agent(agent('state'), 'state')}")
LISTED_PROGRESS = one_per_agent(agent("progress_ratio", 'source!="estimate"'), "source")


def seconds_since(timestamps: str) -> str:
    return f"floor(clamp_min(time() - {timestamps}, 0))"


# The exporter decides who needs a person. A `review` is the one quiet kind of need.
_NEED_SINCE = one_per_agent(agent("need_since_timestamp_seconds", 'kind!="review"'), "kind")
NEEDS_PERSON = f"group by ({AGENT}) ({_NEED_SINCE})"
SECONDS_IN_NEED = seconds_since(_NEED_SINCE)
# As on the live page, a need's age goes on through `stuck`.
SECONDS_WAITED = f"({by_agent(SECONDS_IN_NEED)} or {seconds_since(by_agent(_SINCE))})"


def _needs_with_reason() -> str:
    errors = f"({SECONDS_IN_NEED} and on (kind) {relabel('vector(1)', 'kind', 'error')})"
    by_kind = f'label_join({SECONDS_IN_NEED}, "reason", "", "kind")'
    return f"({errors} * on ({AGENT}) group_left (reason) {_REASON} or on ({AGENT}) {by_kind})"


# Each need's age. Its label `reason` is its kind, or for an `error` the state's reason, which says more.
NEEDS_WITH_REASON = _needs_with_reason()


def _need_links() -> str:
    page = f"group by ({HOST}, url) (topk by ({HOST}) (1, timestamp({host('panewatch_page_info')})))"
    needs = f"{one_per_agent(agent('need_info'), 'need')} * on ({HOST}) group_left (url) {page}"
    return f'label_join({needs}, "link", "/?need=", "url", "need")'


# The label `link` is each open need's address on its own host's live page.
NEED_LINKS = _need_links()

_SEEN = f"present_over_time({host('panewatch_build_info')}[$__range])"
# The `job` variable's "All" matches every job in Prometheus, so series that any target has are narrowed to ours.
HOSTS = f"group by ({HOST}) ({_SEEN} or ({host('up')} == 0 and on (job) {_SEEN}))"
# An exporter that is too old to report needs must not pass for a calm one. This metric came with them.
REPORTING_HOSTS = f"group by ({HOST}) ({host('panewatch_stale')} == 0 and {host('panewatch_agents_failed')})"


def on_our_hosts(expression: str) -> str:
    return f"{expression} and on ({HOST}) {host('panewatch_build_info')}"
