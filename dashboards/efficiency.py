"""How long needs wait, where the fleet's time and money went, and how the exporters are."""

from collections.abc import Callable

from grafana_foundation_sdk.builders import bargauge, common, stat, table, timeseries
from grafana_foundation_sdk.models.common import VizOrientation
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import costs, counters, health, panels, reach, tables, waits
from dashboards import queries as q
from dashboards.board import Band, board, many_agents
from dashboards.panels import Series
from dashboards.states import CRASHED, SHOWN_COLOURS, WARNING
from dashboards.tables import Column
from panewatch.model import BUSY_STATES, State

_LOST = "Time in the range during which agents needed a person. Finished work that waits for review does not count."
_NO_AGENT = "No agent was recorded in this time range"


def _steps(suffix: str, labels: str, *matchers: str) -> str:
    return f"sum by ({labels}) {counters.time_step(q.agent(suffix, *matchers))}"


def _hours() -> stat.Panel:
    def hours(steps: str, legend: str) -> Series:
        return Series(f"{counters.over_range(steps)} / 3600", legend)

    lost = hours(_steps("need_seconds_total", ""), "lost waiting")
    busy = hours(_steps("state_seconds_total", "", f'state=~"{"|".join(sorted(BUSY_STATES))}"'), "at work")
    description = f"Lost: {_LOST} At work: time spent thinking, reading, working or testing."
    return (
        panels.number("Agent-hours", description, lost, "suffix:h")
        .with_target(panels.query(busy, 1).instant())
        .decimals(1)
        .orientation(VizOrientation.VERTICAL)
        .wide_layout(False)
        .text(common.VizTextDisplayOptions().title_size(12))
    )


def _headlines() -> list[tuple[int, stat.Panel]]:
    return [
        (7, panels.highlighted(waits.median(), WARNING)),
        (5, panels.highlighted(waits.worst(), WARNING)),
        (6, _hours()),
        (6, costs.total()),
    ]


def _by_state(of_states: Callable[..., str]) -> str:
    """Adds up series by state, with crashes apart from quits. `of_states` takes matchers, and gives those series."""
    crashes = q.agent("state_reason", q.label_is("reason", CRASHED))
    crashed = f"sum({of_states(q.label_is('state', State.EXITED))} and on ({q.AGENT}) {crashes})"
    others = f"sum by (state) ({of_states()} unless on ({q.AGENT}, state) {crashes})"
    return f"({others} or {q.relabel(crashed, 'state', CRASHED)})"


def _time_by_state() -> bargauge.Panel:
    steps = _by_state(lambda *matchers: counters.time_step(q.agent("state_seconds_total", *matchers)))
    hours = f"{counters.over_range(steps)} / 3600"
    panel = panels.bars(
        "Time by state", "Agent-hours in each state, within the time range.", hours, "state", "suffix:h"
    )
    for state, colour in SHOWN_COLOURS.items():
        panel.override_by_name(state, panels.coloured(colour))
    return panel.decimals(2).no_value(_NO_AGENT).transformations(panels.in_order([*SHOWN_COLOURS]))


def _states_over_time() -> timeseries.Panel:
    counts = _by_state(lambda *matchers: q.agent("state", *matchers))
    # A step in which none has crashed counts towards the average too.
    agents = f"avg_over_time(({counts} or {q.NONE_IN_EACH_STATE})[$__interval:$step] offset -$__interval)"
    return panels.counts(
        "Agents by state",
        "The average number of agents in each state, over as much of each bar's time as had any agent.",
        [panels.by_label(agents, "state")],
        "short",
        colours=SHOWN_COLOURS,
        empty=_NO_AGENT,
    ).transformations(panels.in_order([*SHOWN_COLOURS]))


def _lost_by_agent() -> table.Panel:
    return tables.table(
        "Time lost, by agent",
        _LOST,
        {"lost": f"round({counters.over_range(_steps('need_seconds_total', q.AGENT))}) > 0"},
        [tables.LINKED_AGENT, tables.HOST, Column("lost", "Lost", "s", width=95), tables.HIDDEN_JOB],
        order=["-lost"],
        empty="No lost time was recorded in this time range",
    )


def build() -> Dashboard:
    bands = [
        Band(3, _headlines()),
        Band(10, [(11, waits.by_kind()), (13, _states_over_time())]),
        Band(8, [(11, costs.by_repository()), (13, costs.over_time())], "Cost"),
        Band(6, [(11, costs.by_model()), (8, costs.unpriced()), (5, costs.cache_hit_ratio())]),
        Band(10, [(9, _time_by_state()), (15, _lost_by_agent())], "Time"),
        Band(5, [(18, reach.channels()), (6, reach.devices())], "Reaching you"),
        Band(4, [(24, reach.alert_path())]),
        Band(6, [(24, health.exporters())], "The exporter's own health"),
        Band(6, [(24, health.reading())]),
        Band(5, [(24, health.config())]),
        Band(5, [(24, health.other_hosts())]),
        Band(6, [(12, health.servers()), (12, health.failed_runs())]),
        Band(10, [(12, panel) for panel in health.job_times()]),
        Band(6, [(12, panel) for panel in health.resources()]),
    ]
    description = "How long needs wait, where the agents' time and money went, and the health of the exporters."
    return board("efficiency", description, bands, agents=many_agents(), span="24h", refresh="1m")
