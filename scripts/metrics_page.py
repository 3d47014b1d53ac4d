"""Prints docs/reference/metrics.md from the metrics' declarations."""

from collections.abc import Iterable
from typing import Any

from panewatch.server.metrics.catalogue import AGENT_METRICS, EXPORTER_METRICS
from panewatch.server.metrics.family import Family
from panewatch.server.metrics.waits import WAIT_HELP, WAIT_METRIC
from panewatch.service import PARTS
from panewatch.stack.metrics import METRICS as SERVER_METRICS

_PAGE = """\
# Metrics

<!-- Generated from the declarations in the source by `make docs`. -->

A name that ends in `_total` is a counter, and any other a gauge unless it says so.
No prompt, command or screen text is ever a label.

## Agents

Each of these has the label `agent`. [How they are counted](../counting.md).

{agents}

## The exporter

On Linux there are also the usual `process_*` metrics.

{exporter}
"""


def _table(families: Iterable[Family[Any]]) -> str:
    rows = (f"| `{each.name}` | {' '.join(f'`{name}`' for name in each.labels)} | {each.help} |" for each in families)
    return "\n".join(["| Metric | Labels | Meaning |", "|---|---|---|", *rows])


if __name__ == "__main__":
    of_parts = [family for part in PARTS for family in getattr(part, "METRICS", ())] + [*SERVER_METRICS]
    # prometheus-client keeps this one, so only its name, help and labels are wanted here.
    waits = Family[None](WAIT_METRIC, WAIT_HELP, lambda _: None, ("kind",))
    print(_PAGE.format(agents=_table(AGENT_METRICS), exporter=_table([*EXPORTER_METRICS, waits, *of_parts])), end="")
