"""Who needs a person now, and what everyone else is doing."""

from dataclasses import replace

from grafana_foundation_sdk.builders import common, dashboard, stat, table
from grafana_foundation_sdk.models.common import (
    BigValueColorMode,
    BigValueJustifyMode,
    BigValueTextMode,
    VizOrientation,
)
from grafana_foundation_sdk.models.dashboard import (
    Dashboard,
    DynamicConfigValue,
    FieldColorModeId,
    Threshold,
    ThresholdsConfig,
    ThresholdsMode,
)

from dashboards import durations, panels, tables
from dashboards import queries as q
from dashboards.board import Band, board, many_agents
from dashboards.panels import Series
from dashboards.states import COLOURS, NEED_BY_KIND, SHOWN_COLOURS, tint, tints
from dashboards.tables import Column
from dashboards.timeline import state_timeline
from panewatch.model import State

_WHO_NEEDS_YOU = "at a dialog, asking you something, held up by an error or a limit, stuck with work left, or crashed"
# With no exporter reporting there is no number at all: 0 would say that all is well.
_OR_ZERO = f" or 0 * count({q.REPORTING_HOSTS})"
_SEVERITIES = {"critical": COLOURS[State.ERROR], "warning": COLOURS[State.WAITING], "info": COLOURS[State.IDLE]}
# Grafana breaks no name that lacks a hyphen or a space, so this is wide enough for about 36 letters.
_NAME_WIDTH = 262
_AGENT = replace(tables.LINKED_AGENT, width=_NAME_WIDTH)
_MOST_NAMED = 3  # silent hosts, for which their tile has room
_TILE_TEXT = common.VizTextDisplayOptions().value_size(32)


def _firing(severities: str) -> str:
    """When each of our firing alerts began."""

    def chosen(metric: str, *matchers: str) -> str:
        # One usage limit is one alert for a whole job, with no instance or agent.
        whole_job = f'{metric}{{job=~"$job", instance="", {", ".join(matchers)}}}'
        return f"({q.host(metric, q.AGENT_MATCHER, *matchers)} or {whole_job})"

    began, firing = chosen("ALERTS_FOR_STATE", severities), chosen("ALERTS", 'alertstate="firing"')
    our_jobs = f"present_over_time({q.host('panewatch_build_info')}[1d])"
    # Each need is an alert of its own, and an agent's last can linger for a while beside its present one.
    return f"max without (since, burst) ({began} and ignoring (alertstate) {firing} and on (job) {our_jobs})"


def _headlines() -> list[stat.Panel]:
    alerts = _firing('severity=~"critical|warning"')
    longest = panels.number(
        "Longest wait", "The age of the oldest need that is open.", Series(f"max({q.SECONDS_IN_NEED})"), "s"
    )
    tiles = [
        panels.signal(
            "Need you",
            f"Agents that are {_WHO_NEEDS_YOU}.",
            f"count({q.NEEDS_PERSON}){_OR_ZERO}",
            panels.AMBER,
        ),
        durations.short(longest),
        panels.number(
            "Alerts",
            "Critical alerts and warnings that are firing. The last panel lists them.",
            Series(f"count({alerts}){_OR_ZERO}"),
            "none",
        ),
    ]
    return [tile.text(_TILE_TEXT) for tile in tiles]


def _silent_hosts() -> stat.Panel:
    silent = f"({q.HOSTS} unless {q.REPORTING_HOSTS})"
    names = f'label_join({silent}, "verdict", "", "instance") and on () count({silent}) <= {_MOST_NAMED}'
    many = f'label_join(count_values("hosts", count({silent})), "verdict", " hosts: see Efficiency", "hosts", "none")'
    none = q.relabel(f"0 * count({q.HOSTS})", "verdict", "Every host is reporting")
    no_hosts = q.relabel("vector(0)", "verdict", "No host has reported")
    return (
        panels.signal(
            "Silent hosts",
            "Hosts whose exporter is down or stale, or has gone away within the time range. Their agents are missing "
            f"from this page, or out of date. More than {_MOST_NAMED} are named on the Efficiency dashboard.",
            f"group by (verdict) ({names}) or on () {many} or on () {none} or on () {no_hosts}",
            panels.RED,
        )
        .display_name("${__field.labels.verdict}")
        .text_mode(BigValueTextMode.NAME)
        .orientation(VizOrientation.HORIZONTAL)
        .text(common.VizTextDisplayOptions().value_size(15))
    )


def _lit_above_zero(colour: str) -> list[DynamicConfigValue]:
    steps = [Threshold(None, "transparent"), Threshold(1, colour)]
    return [DynamicConfigValue("thresholds", ThresholdsConfig(ThresholdsMode.ABSOLUTE, steps))]


def _counts() -> stat.Panel:
    panel = (
        panels.number(
            "Agents by state",
            "How many agents are in each state now. Those that crashed are counted apart from those that quit, and one "
            "that is `stuck` only by having rested for long counts as idle.",
            Series(f"count by (state) ({q.STATE_AND_REASON}) or {q.NONE_IN_EACH_STATE}", "{{state}}"),
            "none",
            absent="No agent is reporting",
        )
        .transformations(panels.in_order([*SHOWN_COLOURS]))
        .text_mode(BigValueTextMode.VALUE_AND_NAME)
        .color_mode(BigValueColorMode.BACKGROUND_SOLID)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps([Threshold(None, "transparent")]))
        .justify_mode(BigValueJustifyMode.CENTER)
        .orientation(VizOrientation.VERTICAL)
        .wide_layout(False)
        .text(common.VizTextDisplayOptions().title_size(12).value_size(24))
    )
    for state, colour in SHOWN_COLOURS.items():
        panel.override_by_name(state, _lit_above_zero(tint(colour)))
    return panel


def _needs_you_now() -> table.Panel:
    return tables.table(
        "Needs you now",
        f"Agents that are {_WHO_NEEDS_YOU}, the longest wait first. A name leads to the agent's dashboard. The live "
        "page shows what it asks, and takes your answer.",
        {
            "wait": q.with_info(q.NEEDS_WITH_REASON, "pane"),
            "links": f"{q.NEED_LINKS} and on ({q.AGENT}) {q.NEEDS_PERSON}",
        },
        [
            _AGENT,
            Column("kind", "Need", width=96, mapping=NEED_BY_KIND, cell=tables.PILL),
            tables.REASON,
            *(tables.duration("wait", "For"), tables.HOST, Column("pane", "Pane", width=62)),
            *(*tables.NEED_LINK, tables.HIDDEN_JOB),
        ],
        order=["-wait", "agent"],
        empty="No agent on a reporting host needs you",
    )


def _agents() -> table.Panel:
    files = {name: q.by_agent(q.agent(f"files_{name}_total")) for name in ("written", "edited", "read")}
    return tables.table(
        "All agents",
        "One row per agent, most urgent first. Only an agent with a task spec or a task list has progress. The files "
        "and the thinking time are those of its whole life, not of the time range.",
        {
            "rank": q.coded(q.STATE_AND_REASON),
            "needs": f"{q.NEEDS_PERSON} or 0 * {q.SECONDS_WAITED}",
            "age": q.SECONDS_WAITED,
            "progress": q.LISTED_PROGRESS,
            **files,
            "thinking": q.by_agent(q.agent("thinking_seconds_total")),
        },
        [
            *(_AGENT, tables.HOST, tables.STATE, replace(tables.duration("age", "For"), width=50), tables.PROGRESS),
            *(Column(name, name.capitalize(), "short", width) for name, width in zip(files, (66, 60, 60), strict=True)),
            *(replace(tables.duration("thinking", "Thinking"), width=74), tables.HIDDEN_JOB),
        ],
        order=["-needs", "rank", "-age", "agent"],
        empty="No agent is reporting",
    )


def _alerts() -> table.Panel:
    # The severity `none` marks the rules' own bookkeeping.
    ages = q.relabel(q.seconds_since(_firing('severity!="none"')), "rank", str(len(_SEVERITIES)))
    for rank, severity in enumerate(_SEVERITIES):
        ages = q.relabel(ages, "rank", str(rank), "severity", severity)
    return tables.table(
        "Firing alerts",
        "Alerts on the jobs that scrape panewatch, silenced ones too, the most severe first.",
        {"age": ages},
        [
            Column("severity", "Severity", width=80, mapping=tints(_SEVERITIES), cell=tables.PILL),
            *(Column("alertname", "Alert"), replace(tables.AGENT, width=_NAME_WIDTH), tables.HOST),
            tables.duration("age", "For"),
        ],
        order=["rank", "-age"],
        empty="No alert is firing",
    )


def build() -> Dashboard:
    bands = [
        Band(3, [*zip((5, 5, 4), _headlines(), strict=True), (10, _silent_hosts())]),
        Band(8, [(24, _needs_you_now())]),
        Band(3, [(24, _counts())]),
        Band(13, [(24, state_timeline("{{agent}}").per_page(20))]),
        Band(17, [(24, _agents())]),
        Band(8, [(24, _alerts())]),
    ]
    description = "Which agents need you, why, and for how long."
    return board("fleet", description, bands, agents=many_agents(), span="1h", refresh="10s")
