"""Tables: instant queries, merged on the labels that they share, with each column declared once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from grafana_foundation_sdk.builders import table as builder
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models.dashboard import (
    DashboardSpecialValueMapOptions,
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColor,
    FieldColorModeId,
    SpecialValueMap,
    SpecialValueMatch,
    Threshold,
    ThresholdsConfig,
    ThresholdsMode,
    ValueMapping,
    ValueMappingResult,
)
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from dashboards import durations
from dashboards.panels import DATA_SOURCE, NEARLY_FULL, Series, coloured, fixed, query
from dashboards.states import NEUTRAL, REASON_IN_WORDS, STATE_BY_NAME, words

# Grafana would otherwise format a label that looks like a number, so that the agent `007` became `7`.
_TEXT = "string"
_NARROWEST = 62
PILL = {"type": "pill"}  # the SDK does not know this kind of cell yet
TINTED = style.TableColorTextCellOptions()
BAR = style.TableBarGaugeCellOptions(style.BarGaugeDisplayMode.BASIC, style.BarGaugeValueMode.TEXT)
# A row with no value would otherwise seem to be at 0.
_NO_BAR = SpecialValueMap(
    DashboardSpecialValueMapOptions(SpecialValueMatch.NULL, ValueMappingResult(color="transparent"))
)


@dataclass(frozen=True)
class Column:
    field: str  # a label, or the name of one of the table's queries
    title: str
    unit: str = _TEXT
    width: int | None = None
    decimals: int | None = None
    mapping: ValueMapping | None = None
    cell: style.TableCellOptions | Mapping[str, str] | None = None
    more: Sequence[DynamicConfigValue] = ()

    def properties(self) -> list[DynamicConfigValue]:
        values = {
            "unit": self.unit,
            # The panel's own noValue is the message for an empty table.
            "noValue": "–",
            "decimals": self.decimals,
            "mappings": self.mapping and [self.mapping],
            "custom.width": self.width,
            "custom.cellOptions": self.cell,
        }
        return [*(DynamicConfigValue(key, value) for key, value in values.items() if value is not None), *self.more]


def _merged(queries: Sequence[str], fields: Sequence[str]) -> list[DataTransformerConfig]:
    """Merging alone would leave bare headings where no query has a row. Grouping then leaves no table at all."""
    labels = {"job", "instance", "agent", *fields} - {*queries}
    groups = {
        **{label: {"operation": "groupby"} for label in labels},
        **{f"Value #{name}": {"operation": "aggregate", "aggregations": ["last"]} for name in queries},
    }
    return [DataTransformerConfig("merge", options={}), DataTransformerConfig("groupBy", options={"fields": groups})]


def table(
    title: str,
    description: str,
    expressions: Mapping[str, str],
    columns: Sequence[Column],
    *,
    order: Sequence[str],
    empty: str,
) -> builder.Panel:
    """`order` names the fields to sort by, the weightiest first; a leading `-` puts the largest on top."""
    targets = [
        query(Series(expression)).ref_id(name).format(PromQueryFormat.TABLE).instant()
        for name, expression in expressions.items()
    ]

    def field(name: str) -> str:
        if name not in expressions:
            return name
        return f"Value #{name} (last)" if len(expressions) > 1 else "Value"

    # Grafana sorts by one field at a time, but stably.
    sorts = [{"sort": [{"field": field(name.lstrip("-")), "desc": name.startswith("-")}]} for name in reversed(order)]
    layout = {
        "includeByName": {field(column.field): True for column in columns},
        "indexByName": {field(column.field): index for index, column in enumerate(columns)},
        "renameByName": {field(column.field): column.title for column in columns},
    }
    panel = (
        builder.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .targets([*targets])
        .unit(_TEXT)
        .no_value(empty)
        .min_width(_NARROWEST)
        # Grafana breaks a line at a space or a hyphen.
        .override_by_field_type("string", [DynamicConfigValue("custom.wrapText", True)])
        .color_scheme(fixed(NEUTRAL))
    )
    if len(expressions) > 1:
        panel.transformations(
            _merged([*expressions], [*(each.field for each in columns), *(name.lstrip("-") for name in order)])
        )
    for sort in sorts:
        panel.with_transformation(DataTransformerConfig("sortBy", options=sort))
    panel.with_transformation(DataTransformerConfig("organize", options=layout))
    for column in columns:
        panel.override_by_name(column.title, column.properties())
    return panel


def duration(field: str, title: str) -> Column:
    unpadded = DynamicConfigValue("mappings", durations.UNPADDED)
    return Column(field, title, durations.UNIT, width=_width_for(title), decimals=0, more=[unpadded])


def count(field: str, title: str) -> Column:
    return Column(field, title, "short", width=_width_for(title))


def moment(field: str, title: str, colour: str = NEUTRAL) -> Column:
    """A time within a week from now. Its query gives milliseconds."""
    plain = SpecialValueMap(DashboardSpecialValueMapOptions(SpecialValueMatch.NULL, ValueMappingResult(color=NEUTRAL)))
    return Column(field, title, "time:ddd HH:mm", width=95, mapping=plain, cell=TINTED, more=coloured(colour))


def fullness(field: str, title: str, *, absent: str = "–", width: int = 104) -> Column:
    """A bar for a share of something that runs out."""
    scale = {
        "min": 0,
        "max": 1,
        "noValue": absent,
        "color": FieldColor(FieldColorModeId.THRESHOLDS),
        "thresholds": ThresholdsConfig(ThresholdsMode.ABSOLUTE, [Threshold(None, "blue"), *NEARLY_FULL]),
    }
    more = [DynamicConfigValue(key, value) for key, value in scale.items()]
    return Column(field, title, "percentunit", width=width, decimals=0, mapping=_NO_BAR, cell=BAR, more=more)


def dollars(field: str, title: str, width: int | None = None) -> Column:
    """A bar for a cost, against the largest in its column."""
    scale = [DynamicConfigValue("min", 0), DynamicConfigValue("fieldMinMax", True), *coloured("blue")]
    return Column(field, title, "currencyUSD", width=width, decimals=2, mapping=_NO_BAR, cell=BAR, more=scale)


def _width_for(title: str) -> int:
    """The width of a column of numbers: enough for its heading, and for "12.3 K"."""
    return max(_NARROWEST, 14 + round(8.3 * len(title)))


# A link is filled in with encodeURI unless told otherwise, which lets & and # through.
_ROW = "&".join(f"var-{label}=${{__data.fields.{label}:percentencode}}" for label in ("job", "instance", "agent"))
_AGENT_PAGE = {
    "title": "Open this agent",
    "url": f"/d/panewatch-agent?${{datasource:queryparam}}&{_ROW}&${{__url_time_range}}",
}
_NEED_PAGE = {"title": "Open this need on the live page", "url": "${__data.fields.link:raw}", "targetBlank": True}
# Grafana 12 renamed the option that hides a column.
_HIDDEN = [DynamicConfigValue("custom.hidden", True), DynamicConfigValue("custom.hideFrom.viz", True)]

# A column with no width gets an equal share of what the others leave.
AGENT = Column("agent", "Agent")
LINKED_AGENT = replace(AGENT, more=[DynamicConfigValue("links", [_AGENT_PAGE])])
HOST = Column("instance", "Host")
HIDDEN_JOB = Column("job", "Job", more=_HIDDEN)  # there for the link alone
STATE = Column("state", "State", width=80, mapping=STATE_BY_NAME, cell=PILL)
REASON = Column("reason", "Why", width=190, mapping=REASON_IN_WORDS)
NEED_LINK = (
    # The link is on the value of the query `links`: on a label, Grafana's filter buttons would cover it.
    Column(
        "links",
        "Live page",
        "none",
        width=82,
        mapping=words({"1": "open ↗"}),
        more=[DynamicConfigValue("links", [_NEED_PAGE])],
    ),
    # With no need, the link must come out empty, and not as a dash.
    Column("link", "Link", more=[*_HIDDEN, DynamicConfigValue("noValue", None)]),
)
PROGRESS = Column(
    "progress",
    "Progress",
    "percentunit",
    width=104,
    decimals=0,
    mapping=_NO_BAR,
    cell=BAR,
    more=[DynamicConfigValue("min", 0), DynamicConfigValue("max", 1), *coloured("blue")],
)
PROGRESS_SOURCE = Column("source", "From", width=80, mapping=words({"spec": "task spec", "todo": "task list"}))
