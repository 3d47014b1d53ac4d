"""What the supervisor has done, and what it leaves to a person. Its metrics name no agent."""

from collections.abc import Mapping

from grafana_foundation_sdk.builders import stat, table, timeseries
from grafana_foundation_sdk.models.dashboard import Dashboard, DynamicConfigValue

from dashboards import counters, durations, panels, tables
from dashboards import queries as q
from dashboards.board import Band, board
from dashboards.panels import Series
from dashboards.states import BAD, GOOD, WARNING, words
from dashboards.tables import Column

_FAILED = 'outcome=~"unconfirmed|expired|refused"'
_GREY = "gray"
# The words and the colour for each value of a label. Green and red are kept for what went well and what failed.
Styles = Mapping[str, tuple[str, str]]
_ESCALATIONS: Styles = {
    "admin_message": ("a message to you", "blue"),
    "approval": ("a message to approve", "yellow"),
    "cycle": ("agents wait in a circle", "purple"),
    "bottleneck": ("several wait on one", "super-light-purple"),
    "unknown_recipient": ("a recipient is unknown", _GREY),
    "ambiguous_recipient": ("a recipient is ambiguous", "super-light-blue"),
    "undelivered": ("a delivery failed", WARNING),
    "storm": ("the rate limit was hit", "super-light-red"),
    "error": ("an agent has an error", BAD),
    "bad_config": ("the config is not valid", "dark-orange"),
    "restart_needed": ("a change needs a restart", "dark-blue"),
}
_QUEUE: Styles = {
    "queued": ("waits for a free pane", "blue"),
    "needs_approval": ("waits for you", WARNING),
    "confirming": ("being confirmed", "purple"),
}
_DELIVERIES: Styles = {
    "delivered": ("delivered", GOOD),
    "unconfirmed": ("unconfirmed", WARNING),
    "expired": ("expired", BAD),
    "refused": ("refused", "purple"),
    "dry_run": ("dry run", "blue"),
}
_DECISIONS: Styles = {
    "allow": ("allowed", GOOD),
    "deny": ("denied", BAD),
    "ask": ("left to you", WARNING),
    "nudge": ("nudged", "blue"),
    "continue": ("told to continue", "purple"),
}
_ANSWERS: Styles = {
    "answered": ("answered", GOOD),
    "unconfirmed": ("unconfirmed", WARNING),
    "held": ("held", BAD),
    "invalid": ("invalid", "yellow"),
    "changed": ("changed", "purple"),
    "gone": ("gone", "blue"),
    "duplicate": ("duplicate", _GREY),
}


def _metric(suffix: str, *matchers: str) -> str:
    return q.host(f"panewatch_supervisor_{suffix}", *matchers)


def _by_host(suffix: str, labels: str = "") -> str:
    return f"max by ({q.HOST}{labels and f', {labels}'}) ({_metric(suffix)})"


def _headlines() -> list[stat.Panel]:
    failed = f"sum({counters.events(_metric('deliveries_total', _FAILED))})"
    oldest = panels.number(
        "Oldest in the queue",
        "The age of the oldest message that is not yet delivered; 0 if there is none.",
        Series(f"floor(max({_metric('queue_age_seconds')}))"),
        "s",
    )
    return [
        panels.signal(
            "Open escalations",
            "Things that the supervisor leaves to you. `panewatch scan` lists them.",
            f"sum({_by_host('escalations', 'reason')})",
            panels.AMBER,
        ),
        panels.signal(
            "Suspended",
            "Supervisors that are on but do nothing, because the audit cannot be written or the panes cannot be seen.",
            f"sum({_by_host('suspended')})",
            panels.RED,
        ),
        panels.signal(
            "Not delivered",
            "Messages that ended unconfirmed, expired or refused, within the time range.",
            failed,
            panels.AMBER,
        ),
        durations.short(oldest),
    ]


def _supervisors() -> table.Panel:
    last_round = _metric("last_round_timestamp_seconds")
    status = words({"0": "running", "1": "suspended", "2": "silent"}, {"0": GOOD, "1": BAD, "2": BAD})
    return tables.table(
        "Supervisors",
        "Each host's mode. In manual it types only what you ask for. In dry-run it records what it would do, and "
        "types nothing. A silent host's exporter is down, stale or gone. Last round is how long ago that ended.",
        {
            "on": f"{_by_host('mode', 'mode')} == 1",
            "status": f"2 * ({q.HOSTS} unless {q.REPORTING_HOSTS}) or {_by_host('suspended')}",
            "round": f"floor(clamp_min(max by ({q.HOST}) (timestamp({last_round}) - {last_round}), 0))",
            "queued": f"sum by ({q.HOST}) ({_by_host('queue_depth', 'status')})",
        },
        [
            *(tables.HOST, Column("mode", "Mode", width=75)),
            Column("status", "Status", "none", width=95, mapping=status, cell=tables.TINTED),
            *(tables.duration("round", "Last round"), tables.count("queued", "Queue")),
        ],
        order=["instance"],
        empty="No host is reporting",
    )


def _open_escalations() -> table.Panel:
    phrases = words({reason: phrase for reason, (phrase, _) in _ESCALATIONS.items()})
    return tables.table(
        "Left to you",
        "Open escalations. `panewatch scan` on the host shows their text.",
        {"open": f"{_by_host('escalations', 'reason')} > 0"},
        [tables.HOST, Column("reason", "Why", width=188, mapping=phrases), tables.count("open", "Open")],
        order=["-open", "instance"],
        empty="Nothing from a reporting supervisor",
    )


def _styled(panel: timeseries.Panel, styles: Styles) -> timeseries.Panel:
    for value, (phrase, colour) in styles.items():
        panel.override_by_name(value, [*panels.coloured(colour), DynamicConfigValue("displayName", phrase)])
    return panel


def _counts(things: str, description: str, suffix: str, label: str, styles: Styles) -> timeseries.Panel:
    series = panels.by_label(counters.per_bar(f"sum by ({label}) {counters.step(_metric(suffix))}"), label)
    return _styled(panels.counts(f"{things} per $__interval", description, [series]), styles)


def _levels(title: str, description: str, suffix: str, label: str, styles: Styles) -> timeseries.Panel:
    at_end = f"last_over_time({_metric(suffix)}[$__interval] offset -$__interval)"
    series = panels.by_label(f"sum by ({label}) (max by ({q.HOST}, {label}) ({at_end}))", label)
    return _styled(panels.counts(title, f"{description} Each bar is as they stood at its end.", [series]), styles)


def _queue_age() -> timeseries.Panel:
    oldest = f"max by ({q.HOST}) (max_over_time({_metric('queue_age_seconds')}[$__rate_interval]))"
    description = "The age of each host's oldest message that is not yet delivered."
    return panels.lines("Queue age", description, [panels.by_label(oldest, "instance")], "s").axis_soft_max(50)


def build() -> Dashboard:
    deliveries = _counts("Messages", "Messages by how they ended.", "deliveries_total", "outcome", _DELIVERIES)
    decisions = _counts(
        "Decisions",
        "Dialogs allowed, denied or left to you, and prompts of its own. In dry-run, what it would have done.",
        "decisions_total",
        "decision",
        _DECISIONS,
    )
    answers = _counts(
        "Your answers",
        "Answers from the page or a command, by how they ended. Keys were typed only for answered and unconfirmed.",
        "answers_total",
        "outcome",
        _ANSWERS,
    )
    escalations = _levels("Escalations", "Open escalations, by reason.", "escalations", "reason", _ESCALATIONS)
    depth = _levels("Queue depth", "Messages not yet delivered, by what holds them.", "queue_depth", "status", _QUEUE)
    bands = [
        Band(3, [(6, headline) for headline in _headlines()]),
        Band(6, [(11, _open_escalations()), (13, _supervisors())]),
        Band(7, [(8, deliveries), (8, decisions), (8, answers)]),
        Band(7, [(8, depth), (8, _queue_age()), (8, escalations)]),
    ]
    description = "What the supervisor has delivered and decided, and what it leaves to you."
    return board("supervisor", description, bands, agents=None, span="6h", refresh="30s")
