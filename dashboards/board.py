"""What every dashboard has: its variables, its links and its grid."""

from collections.abc import Sequence
from typing import NamedTuple

from grafana_foundation_sdk.builders import dashboard as builder
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models.dashboard import (
    Dashboard,
    DashboardCursorSync,
    DashboardLinkType,
    GridPos,
    Panel,
    VariableHide,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

from dashboards import counters, queries
from dashboards.panels import DATA_SOURCE

_BOARDS = ("fleet", "agent", "efficiency", "usage", "supervisor")


class Band(NamedTuple):
    """Panels side by side, with their widths out of 24."""

    height: int
    panels: Sequence[tuple[int, Builder[Panel]]]
    heading: str = ""


def _variable(label: str, selector: str) -> builder.QueryVariable:
    values = f"label_values({selector}, {label})"
    return (
        builder.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATA_SOURCE)
        .query(values)
        .definition(values)
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.ALPHABETICAL_CASE_INSENSITIVE_ASC)
    )


def _any_of(variable: builder.QueryVariable, everything: str) -> builder.QueryVariable:
    everyone = VariableOption(selected=True, text=["All"], value=["$__all"])
    return variable.multi(True).include_all(True).all_value(everything).current(everyone)


def one_agent() -> builder.QueryVariable:
    return _variable("agent", queries.host("panewatch_agent_info"))


def many_agents() -> builder.QueryVariable:
    # `.*` also matches an alert about a whole host, which has no agent.
    return _any_of(one_agent(), ".*")


def _link(name: str) -> builder.DashboardLink:
    # The other variables stay behind: carried from one agent's page, they would hide the rest of the fleet.
    url = f"/d/panewatch-{name}?${{datasource:queryparam}}"
    return builder.DashboardLink(name.capitalize()).type(DashboardLinkType.LINK).url(url)


def board(
    name: str, description: str, bands: Sequence[Band], *, agents: builder.QueryVariable | None, span: str, refresh: str
) -> Dashboard:
    source = builder.DatasourceVariable("datasource").label("Data source").type("prometheus")
    page = (
        builder.Dashboard(f"panewatch / {name.capitalize()}")
        .uid(f"panewatch-{name}")
        .description(description)
        .tags(["panewatch"])
        .readonly()
        .time(f"now-{span}", "now")
        .refresh(refresh)
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .links([_link(other) for other in _BOARDS if other != name])
        # What is chosen says enough, and the label would cost the header a line.
        .with_variable(source.hide(VariableHide.HIDE_LABEL))
        .with_variable(_any_of(_variable("job", "panewatch_build_info"), ".+"))
        .with_variable(_any_of(_variable("instance", 'panewatch_build_info{job=~"$job"}'), ".+"))
    )
    if agents:
        page.with_variable(agents)
    page.with_variable(counters.step_variable())
    for band in bands:
        if band.heading:
            page.with_row(builder.Row(band.heading))
        for width, panel in band.panels:
            page.with_panel(_Sized(panel, width, band.height))
    built = page.build()
    for number, each in enumerate(built.panels or (), start=1):
        each.id_val = number
    for link in built.links or ():
        # The SDK always tucks a link away in a menu. With no placement, Grafana shows it above the panels.
        link.placement = None  # type: ignore[assignment]
    return built


class _Sized(Builder[Panel]):
    """Each kind of panel has a `span` and a `height` of its own in the SDK, with no type in common."""

    def __init__(self, panel: Builder[Panel], width: int, height: int) -> None:
        self._panel, self._size = panel, GridPos(w=width, h=height)

    def build(self) -> Panel:
        panel = self._panel.build()
        panel.grid_pos = self._size
        return panel
