"""Tables: instant queries, merged on the labels that they share, with each column declared once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from grafana_foundation_sdk.builders import table as builder
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models.dashboard import DataTransformerConfig, DynamicConfigValue, ValueMapping
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from dashboards import durations
from dashboards.panels import DATA_SOURCE, RANGE_STEPS, Series, coloured, fixed, query
from dashboards.states import NEUTRAL, REASON_IN_WORDS, STATE_BY_NAME, WARNING, words

# Grafana would otherwise format a label that looks like a number, so that the agent `007` became `7`.
_TEXT = "string"
FILLED = style.TableColoredBackgroundCellOptions(style.TableCellBackgroundDisplayMode.BASIC)
TINTED = style.TableColorTextCellOptions()
_BAR = style.TableBarGaugeCellOptions(style.BarGaugeDisplayMode.BASIC, style.BarGaugeValueMode.TEXT)


@dataclass(frozen=True)
class Column:
    field: str  # a label, or the name of one of the table's queries
    title: str
    unit: str = _TEXT
    width: int | None = None
    decimals: int | None = None
    mapping: ValueMapping | None = None
    cell: style.TableCellOptions | None = None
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
        return f"Value #{name}" if len(expressions) > 1 else "Value"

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
        .max_data_points(RANGE_STEPS)
        .with_transformation(DataTransformerConfig("merge", options={}))
        .unit(_TEXT)
        .no_value(empty)
        .min_width(80)
        # Grafana breaks a line at a space or a hyphen.
        .override_by_field_type("string", [DynamicConfigValue("custom.wrapText", True)])
        .color_scheme(fixed(NEUTRAL))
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


def _width_for(title: str) -> int:
    """The width of a column of numbers: enough for its heading, and for "12.3 K"."""
    return max(62, 16 + round(7.5 * len(title)))


# A link is filled in with encodeURI unless told otherwise, which lets & and # through.
_ROW = "&".join(f"var-{label}=${{__data.fields.{label}:percentencode}}" for label in ("job", "instance", "agent"))
_AGENT_PAGE = {
    "title": "Open this agent",
    "url": f"/d/panewatch-agent?${{datasource:queryparam}}&{_ROW}&${{__url_time_range}}",
}

AGENT = Column("agent", "Agent")
LINKED_AGENT = replace(
    AGENT, more=[DynamicConfigValue("links", [_AGENT_PAGE]), DynamicConfigValue("custom.minWidth", 140)]
)
HOST = Column("instance", "Host")
# There for the link alone. Grafana 12 renamed the option that hides a column.
HIDDEN_JOB = Column(
    "job", "Job", more=[DynamicConfigValue("custom.hidden", True), DynamicConfigValue("custom.hideFrom.viz", True)]
)
STATE = Column("state", "State", width=95, mapping=STATE_BY_NAME, cell=FILLED)
REASON = Column("reason", "Why", width=190, mapping=REASON_IN_WORDS)
PROJECT = Column("project", "Project")
PROGRESS = Column(
    "progress",
    "Progress",
    "percentunit",
    width=150,
    decimals=0,
    cell=_BAR,
    more=[DynamicConfigValue("min", 0), DynamicConfigValue("max", 1), *coloured("blue")],
)
PROGRESS_SOURCE = Column(
    "source",
    "From",
    width=90,
    mapping=words({"spec": "task spec", "todo": "task list", "estimate": "estimate"}, {"estimate": WARNING}),
    cell=TINTED,
)
