"""The kinds of chart that the dashboards use, each with its options settled once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models.dashboard import (
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColor,
    FieldColorModeId,
    Threshold,
    ThresholdsMode,
)
from grafana_foundation_sdk.models.prometheus import QueryEditorMode

from dashboards import queries
from dashboards.states import BAD, NEUTRAL, WARNING

DATA_SOURCE = style.DataSourceRef(type_val="prometheus", uid="${datasource}")
# This stays true when no host reports, which "No errors" would not.
_NOTHING = "Nothing was recorded"
# Over a long range, a short history can lie wholly between two points of a line.
_NO_POINT = "Nothing was recorded at the times drawn"
# The colours of a `signal`. Grafana writes black on the first and white on the second, in either theme.
AMBER, RED = "#FFB938", "#C4162A"
_BARS = 60
# The shares of a limit, a budget or a context from which it is coloured.
NEARLY_FULL = [Threshold(0.75, WARNING), Threshold(0.9, BAD)]


class Series(NamedTuple):
    expression: str
    legend: str = ""


def by_label(expression: str, label: str) -> Series:
    return Series(expression, "{{" + label + "}}")


def per_host(expression: str, legend: str, among: str) -> Series:
    """Adds the host to the legend, if the selector `among` has series from several hosts within the time range."""
    hosts = f"group by ({queries.HOST}) (present_over_time({among}[$__range] @ end()))"
    named = f'label_join({hosts}, "suffix", " · ", "none", "instance") and on () count({hosts}) > 1'
    suffixes = f"({named} or on ({queries.HOST}) {hosts})"
    return Series(f"({expression}) * on ({queries.HOST}) group_left (suffix) {suffixes}", legend + "{{suffix}}")


def query(series: Series, index: int = 0) -> prometheus.Dataquery:
    return (
        prometheus.Dataquery()
        .datasource(DATA_SOURCE)
        .ref_id(chr(ord("A") + index))
        .editor_mode(QueryEditorMode.CODE)
        .expr(series.expression)
        .legend_format(series.legend or "__auto")
    )


def fixed(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(FieldColorModeId.FIXED).fixed_color(colour)


def coloured(colour: str) -> list[DynamicConfigValue]:
    return [DynamicConfigValue("color", FieldColor(FieldColorModeId.FIXED, colour))]


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def in_order(names: Sequence[str]) -> list[DataTransformerConfig]:
    """Prometheus returns series in no promised order, so tiles and bars would change places."""
    return [
        DataTransformerConfig("joinByField", options={"byField": "Time", "mode": "outer"}),
        DataTransformerConfig("organize", options={"indexByName": {name: at for at, name in enumerate(names)}}),
    ]


def number(title: str, description: str, series: Series, unit: str, *, absent: str = "–") -> stat.Panel:
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .with_target(query(series).instant())
        .unit(unit)
        .no_value(absent)
        .reduce_options(_last_value())
        .graph_mode(style.BigValueGraphMode.NONE)
        .color_scheme(fixed(NEUTRAL))
    )


def highlighted(panel: stat.Panel, colour: str) -> stat.Panel:
    """Colours a panel's number, and leaves its words for no data plain."""
    return _by_thresholds(panel, [Threshold(None, NEUTRAL), Threshold(0, colour)])


def _by_thresholds(panel: stat.Panel, steps: list[Threshold]) -> stat.Panel:
    thresholds = dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps)
    return panel.color_scheme(dashboard.FieldColor().mode(FieldColorModeId.THRESHOLDS)).thresholds(thresholds)


def fullness(title: str, description: str, expression: str) -> stat.Panel:
    """A share of something that runs out."""
    panel = number(title, description, Series(expression), "percentunit").decimals(0)
    return _by_thresholds(panel, [Threshold(None, NEUTRAL), *NEARLY_FULL])


def signal(title: str, description: str, expression: str, colour: str) -> stat.Panel:
    """A count that should be 0, and lights up in `colour` when it is not."""
    panel = number(title, description, Series(expression), "none")
    panel.color_mode(style.BigValueColorMode.BACKGROUND_SOLID)
    return _by_thresholds(panel, [Threshold(None, "transparent"), Threshold(1, colour)])


def bars(title: str, description: str, expression: str, label: str, unit: str) -> bargauge.Panel:
    """A bar for each value of `label`."""
    return (
        bargauge.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .with_target(query(by_label(expression, label)).instant())
        .unit(unit)
        .min(0)
        .reduce_options(_last_value())
        .orientation(style.VizOrientation.HORIZONTAL)
        .display_mode(style.BarGaugeDisplayMode.BASIC)
        # With no data there is one empty bar, which would fill the panel.
        .sizing(style.BarGaugeSizing.MANUAL)
        .max_viz_height(22)
        .value_mode(style.BarGaugeValueMode.TEXT)
        .name_placement(style.BarGaugeNamePlacement.LEFT)
        .legend(common.VizLegendOptions().show_legend(False))
        .text(common.VizTextDisplayOptions().title_size(12).value_size(14))
        # Without this a lone bar is drawn with no name.
        .display_name(f"${{__field.labels.{label}}}")
        .color_scheme(fixed("blue"))
    )


def _legend() -> common.VizLegendOptions:
    return (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(style.LegendDisplayMode.LIST)
        .placement(style.LegendPlacement.BOTTOM)
    )


def lines(
    title: str,
    description: str,
    series: Sequence[Series],
    unit: str,
    *,
    stacked: bool = False,
    colours: Mapping[str, str] | None = None,
    empty: str = _NO_POINT,
) -> timeseries.Panel:
    """`colours` goes by a series' whole legend, so that two hosts' series never share one: see `per_host`."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .targets([query(each, index).range() for index, each in enumerate(series)])
        .unit(unit)
        .min(0)
        .no_value(empty)
        # A tooltip would otherwise show that sentence for each series with a gap.
        .override_by_field_type("number", [DynamicConfigValue("noValue", "–")])
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
        # In a stack, a series at zero would draw its line and points along the top of the others.
        .line_width(0 if stacked else 2)
        .show_points(style.VisibilityMode.NEVER if stacked else style.VisibilityMode.AUTO)
        .fill_opacity(85 if stacked else 8)
        .stacking(common.StackingConfig().mode(style.StackingMode.NORMAL if stacked else style.StackingMode.NONE))
        .legend(_legend())
        .tooltip(common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI).sort(style.SortOrder.DESCENDING))
    )
    for legend, colour in (colours or {}).items():
        panel.override_by_name(legend, coloured(colour))
    return panel


def averages(title: str, description: str, series: Sequence[Series], unit: str) -> timeseries.Panel:
    """A chart of rates, each over a minute or more."""
    return lines(title, description, series, unit).interval("1m")


def levels(
    title: str,
    description: str,
    series: Sequence[Series],
    *,
    stacked: bool,
    colours: Mapping[str, str] | None = None,
    empty: str = _NO_POINT,
) -> timeseries.Panel:
    """A chart of whole numbers, which hold until they change."""
    return (
        lines(title, description, series, "none", stacked=stacked, colours=colours, empty=empty)
        .line_interpolation(style.LineInterpolation.STEP_AFTER)
        .decimals(0)
        # A chart of zeros would otherwise have an axis up to 100.
        .axis_soft_max(4)
    )


def counts(
    title: str,
    description: str,
    series: Sequence[Series],
    unit: str = "none",
    *,
    colours: Mapping[str, str] | None = None,
    empty: str = _NOTHING,
) -> timeseries.Panel:
    """Stacked bars, each for a stretch of time, as from `counters.per_bar`. With no `unit`, they are whole numbers.

    A rate would draw one error as "4 a minute". A bar is a minute or more, and `$__interval` in `title` says how long.
    """
    # What never happened stays out of the legend too.
    happened = [Series(f"({each.expression}) > 0", each.legend) for each in series]
    panel = (
        lines(title, description, happened, unit, stacked=True, colours=colours, empty=empty)
        .draw_style(style.GraphDrawStyle.BARS)
        .bar_width_factor(0.8)
        .interval("1m")
        .max_data_points(_BARS)
    )
    if unit == "currencyUSD":
        return panel.decimals(2)
    return panel.decimals(0).axis_soft_max(4) if unit == "none" else panel


def days(
    title: str,
    description: str,
    series: Sequence[Series],
    unit: str,
    *,
    colours: Mapping[str, str] | None = None,
    empty: str = _NOTHING,
) -> timeseries.Panel:
    """As `counts`, with a bar for each day. Grafana begins those at midnight in the viewer's time zone."""
    # With fewer points allowed, a bar would be a week long over a range of some months.
    return counts(title, description, series, unit, colours=colours, empty=empty).interval("1d").max_data_points(1000)
