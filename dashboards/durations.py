"""Short durations, such as 8s, 38s, 4m and 2h, in Grafana's own unit so that a column of them still sorts."""

from grafana_foundation_sdk.builders import stat
from grafana_foundation_sdk.models.dashboard import (
    DashboardRangeMapOptions,
    RangeMap,
    ValueMapping,
    ValueMappingResult,
)

UNIT = "clocks"


def _one_digit(count: int, seconds: int, letter: str) -> ValueMapping:
    shown = ValueMappingResult(text=f"{count}{letter}")
    return RangeMap(DashboardRangeMapOptions(count * seconds, (count + 1) * seconds - 0.000001, shown))


# Left to itself, the unit writes "000ms", "08s" and "04m".
UNPADDED = [
    *(_one_digit(count, 1, "s") for count in range(10)),
    *(_one_digit(count, 60, "m") for count in range(1, 10)),
]


def short(panel: stat.Panel) -> stat.Panel:
    """Shows a panel's seconds as a short duration."""
    return panel.unit(UNIT).decimals(0).mappings(UNPADDED)
