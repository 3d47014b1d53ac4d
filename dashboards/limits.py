"""The panels on how near each account is to its usage limits, and how full each context is."""

from dataclasses import replace

from grafana_foundation_sdk.builders import stat, table, timeseries

from dashboards import panels, tables
from dashboards import queries as q
from dashboards.states import BAD, words
from dashboards.tables import Column
from panewatch.model import State

_LIMIT = f"{q.HOST}, kind, account, window"
_READ_AT = q.host("panewatch_usage_limit_read_timestamp_seconds")
_WINDOWS = {"five_hour": "5-hour", "seven_day": "weekly"}
_NO_READING = "No usage limit was reported"


def _present(suffix: str) -> str:
    """A figure of each limit whose reading is fresh. Under remote write, one that has gone lingers for five minutes."""
    selector = q.host(f"panewatch_usage_limit_{suffix}")
    return f"max by ({_LIMIT}) ({selector} and timestamp({selector}) == timestamp({_READ_AT}))"


def _of_running_agents(suffix: str) -> str:
    exited = q.fresh(q.agent("state", q.label_is("state", State.EXITED)))
    return f"({q.by_agent(q.fresh(q.agent(suffix)))} unless on ({q.AGENT}) {exited} == 1)"


def nearest() -> stat.Panel:
    description = "The most that is used of any account's limit, among the readings that are fresh."
    return panels.fullness("Nearest limit", description, f"max({_present('ratio')})")


def fullest_context() -> stat.Panel:
    description = "The fullest context of a running agent, among those whose client has given the window's size."
    return panels.fullness("Fullest context", description, f"max{_of_running_agents('context_ratio')}")


def by_account() -> table.Panel:
    return tables.table(
        "Usage limits",
        "Each limit of each account. A reading that is stale shows only its age. Runs out is when the limit will be "
        "reached at the present rate, and is shown only if that is before it resets.",
        {
            "used": _present("ratio"),
            "resets": f"1000 * {_present('reset_timestamp_seconds')}",
            "forecast": f"1000 * {_present('forecast_timestamp_seconds')}",
            "age": q.seconds_since(f"max by ({_LIMIT}) ({_READ_AT})"),
        },
        [
            *(tables.HOST, Column("kind", "Client", width=72), Column("account", "Account")),
            Column("window", "Limit", width=110, mapping=words(_WINDOWS)),
            tables.fullness("used", "Used", absent="stale", width=124),
            *(tables.moment("resets", "Resets"), tables.moment("forecast", "Runs out", BAD)),
            tables.duration("age", "Read ago"),
        ],
        order=["instance", "kind", "account", "window"],
        empty=_NO_READING,
    )


def over_time(window: str) -> timeseries.Panel:
    """The two usual windows have a chart each, since the short one's many resets would hide the other."""
    ratio = q.host("panewatch_usage_limit_ratio", q.label_is("window", window))
    # Points may be further apart than a reading stays fresh, so each is the highest since the one before.
    highest = f"max by ({_LIMIT}) (max_over_time({ratio}[$__interval]))"
    series = [panels.per_host(highest, "{{kind}} {{account}}", ratio)]
    title = f"{_WINDOWS[window].capitalize()} limits"
    description = "How much of each account's limit was used. A gap is a time with no fresh reading."
    return panels.lines(title, description, series, "percentunit", empty=_NO_READING).max(1).interval("1m")


def contexts() -> table.Panel:
    return tables.table(
        "Contexts",
        "The input of each running agent's latest request. How full that is can be told only where the client has "
        "given the window's size.",
        {"full": _of_running_agents("context_ratio"), "tokens": _of_running_agents("context_tokens")},
        [
            *(tables.LINKED_AGENT, replace(tables.HOST, width=165), tables.fullness("full", "Full")),
            *(Column("tokens", "Tokens", "short", width=70, decimals=0), tables.HIDDEN_JOB),
        ],
        order=["-full", "-tokens"],
        empty="No context was reported",
    )
