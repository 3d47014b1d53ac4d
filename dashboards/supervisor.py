"""What the supervisor has done, and what it leaves to a person. Its metrics name no agent."""

from grafana_foundation_sdk.builders import stat, table, timeseries
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import panels, tables
from dashboards import queries as q
from dashboards.board import Band, board
from dashboards.panels import Series
from dashboards.states import BAD, GOOD, WARNING, words
from dashboards.tables import Column

_NOT_RUNNING = "No supervisor is on"
_FAILED = 'outcome=~"unconfirmed|expired|refused"'
_ESCALATIONS = {
    "admin_message": "a message to you",
    "approval": "a message awaits your approval",
    "cycle": "agents wait on each other",
    "bottleneck": "several agents wait on one",
    "unknown_recipient": "a message has an unknown recipient",
    "undelivered": "a message was not delivered",
    "storm": "the rate limit was hit",
    "error": "an agent's error needs you",
}


def _metric(suffix: str, *matchers: str) -> str:
    return q.host(f"panewatch_supervisor_{suffix}", *matchers)


def _by_host(suffix: str, labels: str = "") -> str:
    return f"max by ({q.HOST}{labels and f', {labels}'}) ({_metric(suffix)})"


def _headlines() -> list[stat.Panel]:
    failed = q.over_range(f"sum({q.step(_metric('deliveries_total', _FAILED))})")
    return [
        panels.signal(
            "Open escalations",
            "Things that the supervisor leaves to you. `panewatch scan` lists them.",
            f"sum({_by_host('escalations', 'reason')})",
            WARNING,
            absent=_NOT_RUNNING,
        ),
        panels.signal(
            "Suspended",
            "Supervisors that are on but do nothing, because the audit cannot be written or the panes cannot be seen.",
            f"sum({_by_host('suspended')})",
            BAD,
            absent=_NOT_RUNNING,
        ),
        panels.signal(
            "Messages not delivered",
            "Messages that ended unconfirmed, expired or refused, within the time range.",
            failed,
            WARNING,
            absent=_NOT_RUNNING,
        ),
        panels.number(
            "Oldest queued message",
            "The age of the oldest message that is not yet delivered; 0 if there is none.",
            Series(f"floor(max({_metric('queue_age_seconds')}))"),
            "dtdurations",
            absent=_NOT_RUNNING,
        ).decimals(1),
    ]


def _supervisors() -> table.Panel:
    last_round = _metric("last_round_timestamp_seconds")
    return tables.table(
        "Supervisors",
        "Each host's mode. In manual it types only what you ask for. In dry-run it records what it would do, and "
        "types nothing.",
        {
            "on": f"{_by_host('mode', 'mode')} == 1",
            "suspended": _by_host("suspended"),
            "round": f"floor(clamp_min(max by ({q.HOST}) (timestamp({last_round}) - {last_round}), 0))",
            "queued": f"sum by ({q.HOST}) ({_by_host('queue_depth', 'status')})",
        },
        [
            *(tables.HOST, Column("mode", "Mode")),
            Column(
                "suspended",
                "Status",
                "none",
                mapping=words({"0": "running", "1": "suspended"}, {"0": GOOD, "1": BAD}),
                cell=tables.TINTED,
            ),
            *(tables.duration("round", "Since its last round"), tables.count("queued", "In queue")),
        ],
        order=["instance"],
        empty="No exporter is reporting",
    )


def _open_escalations() -> table.Panel:
    return tables.table(
        "Left to you",
        "Open escalations. `panewatch scan` on the host shows their text.",
        {"open": f"{_by_host('escalations', 'reason')} > 0"},
        [tables.HOST, Column("reason", "Why", mapping=words(_ESCALATIONS)), tables.count("open", "Open")],
        order=["-open", "instance"],
        empty="Nothing",
    )


def _per_minute(title: str, description: str, suffix: str, label: str, colours: dict[str, str]) -> timeseries.Panel:
    rate = f"60 * sum by ({label}) (rate({_metric(suffix)}[$__rate_interval]))"
    return panels.lines(title, description, [panels.by_label(rate, label)], "short", stacked=True, colours=colours)


def _gauge(title: str, description: str, suffix: str, label: str) -> timeseries.Panel:
    series = panels.by_label(f"sum by ({label}) ({_by_host(suffix, label)})", label)
    return panels.levels(title, description, [series], stacked=True)


def build() -> Dashboard:
    depth = _gauge("Queue depth", "Messages not yet delivered, by what holds them.", "queue_depth", "status")
    age = panels.lines(
        "Queue age",
        "The age of each host's oldest message that is not yet delivered.",
        [Series(_by_host("queue_age_seconds"), "{{instance}}")],
        "s",
    )
    deliveries = _per_minute(
        "Messages per minute",
        "Messages by how they ended.",
        "deliveries_total",
        "outcome",
        {"delivered": GOOD, "unconfirmed": WARNING, "expired": BAD, "refused": "purple", "dry_run": "blue"},
    )
    decisions = _per_minute(
        "Decisions per minute",
        "Dialogs allowed, denied or left to a person (ask), and housekeeping. In dry-run, what it would have done.",
        "decisions_total",
        "decision",
        {"allow": GOOD, "deny": BAD, "ask": WARNING, "nudge": "blue", "continue": "purple"},
    )
    answers = _per_minute(
        "Your answers per minute",
        "Answers from the page or a command, by how they ended. Keys were typed only for answered and unconfirmed.",
        "answers_total",
        "outcome",
        {"answered": GOOD, "unconfirmed": WARNING, "held": BAD},
    )
    escalations = _gauge("Escalations", "Open escalations, by reason.", "escalations", "reason")
    bands = [
        Band(4, [(6, headline) for headline in _headlines()]),
        Band(6, [(12, _open_escalations()), (12, _supervisors())]),
        Band(8, [(8, depth), (8, age), (8, deliveries)]),
        Band(8, [(8, answers), (8, decisions), (8, escalations)]),
    ]
    description = "What the supervisor has delivered and decided, and what it leaves to you."
    return board("supervisor", description, bands, agents=None, span="6h", refresh="30s")
