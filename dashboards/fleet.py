"""Who needs a person now, and what everyone else is doing."""

from grafana_foundation_sdk.builders import common, stat, table
from grafana_foundation_sdk.models.common import BigValueTextMode, VizOrientation
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import panels, tables
from dashboards import queries as q
from dashboards.board import Band, board, many_agents
from dashboards.panels import Series
from dashboards.states import BAD, COLOURS, WARNING, words
from dashboards.tables import Column
from panewatch.model import State

_WHO_NEEDS_YOU = "at a dialog, asking you something, held up by an error or a limit, stuck with work left, or crashed"
_FADED = "#80808055"


def _need_you() -> stat.Panel:
    # With no exporter reporting there is no number at all: 0 would say that all is well.
    count = f"count({q.NEEDS_PERSON}) or 0 * count({q.REPORTING_HOSTS})"
    return panels.signal(
        "Need you", f"Agents that are {_WHO_NEEDS_YOU}.", count, COLOURS[State.WAITING], absent="No data"
    )


def _silent_hosts() -> stat.Panel:
    return panels.signal(
        "Silent hosts",
        "Hosts whose exporter is down or stale, or has gone away within the time range. Their agents are missing from "
        "this page, or out of date. The Efficiency dashboard names them.",
        f"count({q.HOSTS} unless {q.REPORTING_HOSTS}) or 0 * count({q.HOSTS})",
        BAD,
        absent="No data",
    )


def _counts() -> stat.Panel:
    series = Series(f"sum by (state) (max by ({q.AGENT}, state) {q.fresh(q.agent('state'))})", "{{state}}")
    panel = (
        panels.number("Agents by state", "How many agents are in each state now.", series, "none", absent="No agents")
        .transformations(panels.in_order([*COLOURS]))
        .text_mode(BigValueTextMode.VALUE_AND_NAME)
        .orientation(VizOrientation.VERTICAL)
        .wide_layout(False)
        .mappings([words({"0": "0"}, {"0": _FADED})])
        .text(common.VizTextDisplayOptions().title_size(13))
    )
    for state, colour in COLOURS.items():
        panel.override_by_name(state, panels.coloured(colour))
    return panel


def _needs_you_now() -> table.Panel:
    waits = f"({q.STATE_AND_REASON} and on ({q.AGENT}) {q.NEEDS_PERSON}) * on ({q.AGENT}) group_left ()"
    return tables.table(
        "Needs you now",
        f"Agents that are {_WHO_NEEDS_YOU}, the longest wait first, with the tmux session and pane of each.",
        {"wait": q.with_info(f"{waits} {q.SECONDS_IN_NEED}", "session, pane")},
        [
            *(tables.LINKED_AGENT, tables.HOST, tables.STATE, tables.REASON, tables.duration("wait", "For")),
            *(Column("session", "Session"), Column("pane", "Pane", width=70), tables.HIDDEN_JOB),
        ],
        order=["-wait"],
        empty="No agent on a reporting host needs you",
    )


def _alerts() -> table.Panel:
    def chosen(metric: str, matcher: str) -> str:
        # One usage limit is one alert for a whole job, with no instance or agent.
        return f'({q.host(metric, q.AGENT_MATCHER, matcher)} or {metric}{{job=~"$job", instance="", {matcher}}})'

    began = chosen("ALERTS_FOR_STATE", 'severity!="none"')
    firing = chosen("ALERTS", 'alertstate="firing"')
    our_jobs = f"present_over_time({q.host('panewatch_build_info')}[1d])"
    began += f" and ignoring (alertstate) {firing} and on (job) {our_jobs}"
    return tables.table(
        "Firing alerts",
        "Alerts on the jobs that scrape panewatch, silenced ones too, and how long the cause of each has held.",
        {"age": f"floor(time() - max by (alertname, {q.AGENT}, severity) ({began}))"},
        [
            Column("alertname", "Alert"),
            *(tables.AGENT, tables.HOST),
            Column(
                "severity",
                "Severity",
                width=80,
                mapping=words({"critical": "critical", "warning": "warning"}, {"critical": BAD, "warning": WARNING}),
                cell=tables.TINTED,
            ),
            tables.duration("age", "For"),
        ],
        order=["-age"],
        empty="None",
    )


def _agents() -> table.Panel:
    return tables.table(
        "All agents",
        "One row per agent, most urgent first. Only an agent with a task list has progress. Actions are writes, edits "
        "and commands. The counts are for the agent's whole life, not the time range, and tokens include cache reads.",
        {
            "rank": q.with_info(q.URGENCY, "project"),
            "needs": f"{q.NEEDS_PERSON} or 0 * {q.SECONDS_IN_STATE}",
            "age": q.SECONDS_WAITED,
            "progress": q.LISTED_PROGRESS,
            "actions": q.ACTIONS,
            "written": q.by_agent(q.agent("files_written_total")),
            "edited": q.by_agent(q.agent("files_edited_total")),
            "read": q.by_agent(q.agent("files_read_total")),
            "thinking": q.by_agent(q.agent("thinking_seconds_total")),
            "tokens": f"sum by ({q.AGENT}) {q.fresh(q.agent('tokens_total'))}",
        },
        [
            *(tables.LINKED_AGENT, tables.HOST, tables.PROJECT, tables.STATE, tables.REASON),
            *(tables.duration("age", "For"), tables.PROGRESS, tables.PROGRESS_SOURCE),
            tables.count("actions", "Actions"),
            *(tables.count("written", "Written"), tables.count("edited", "Edited"), tables.count("read", "Read")),
            *(Column("thinking", "Thinking", "s", width=95), tables.count("tokens", "Tokens"), tables.HIDDEN_JOB),
        ],
        order=["-needs", "rank", "-age"],
        empty="No agents",
    )


def build() -> Dashboard:
    bands = [
        Band(4, [(3, _need_you()), (3, _silent_hosts()), (18, _counts())]),
        Band(9, [(15, _needs_you_now()), (9, _alerts())]),
        Band(22, [(24, _agents())]),
        Band(18, [(24, panels.state_timeline().per_page(40))]),
    ]
    description = "Which agents need you, why, and for how long."
    return board("fleet", description, bands, agents=many_agents(), span="1h", refresh="10s")
