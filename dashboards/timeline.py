"""The timeline of states, which Fleet and Agent share."""

from grafana_foundation_sdk.builders import common, statetimeline
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models.dashboard import DataTransformerConfig, DynamicConfigValue

from dashboards import panels
from dashboards import queries as q
from dashboards.states import NEUTRAL, STATE_BY_CODE


def state_timeline(legend: str) -> statetimeline.Panel:
    # Not `fresh`, whose timestamps are slow over a range. Should two series overlap, the more urgent wins.
    states = f"({q.agent('state')} == 1)"
    reasons = f"({q.agent('state_reason')} and on ({q.AGENT}, state) {states})"
    shown = q.as_shown(f"{reasons} or on ({q.AGENT}, state) {states}")
    series = panels.per_host(f"min by ({q.AGENT}) ({q.coded(shown)})", legend, q.agent("info"))
    return (
        statetimeline.Panel()
        .title("State timeline")
        .description("The state at each scrape. One that begins and ends between two scrapes is not drawn.")
        .datasource(panels.DATA_SOURCE)
        .with_target(panels.query(series).range())
        # This drops the frame of an empty result, of which the panel would say "Data does not have a time field".
        .with_transformation(DataTransformerConfig("filterFieldsByName", options={"include": {"pattern": ".+"}}))
        .unit("none")
        .no_value("No agent recorded in this time range")
        # That message would otherwise also be a state, with a place in the legend.
        .override_by_field_type("number", [DynamicConfigValue("noValue", None)])
        .mappings([STATE_BY_CODE])
        # With colours by threshold, the panel would merge all states into one band.
        .color_scheme(panels.fixed(NEUTRAL))
        .merge_values(True)
        # Grafana cuts a name to the width of its stretch, as in "com".
        .show_value(style.VisibilityMode.NEVER)
        .row_height(0.8)
        .fill_opacity(100)
        .line_width(0)
        .legend(common.VizLegendOptions().show_legend(True).placement(style.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(style.TooltipDisplayMode.SINGLE).sort(style.SortOrder.NONE))
    )
