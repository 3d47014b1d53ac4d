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

The exporter serves these Prometheus metrics at <http://127.0.0.1:3848/metrics>. A name that ends in `_total` is a
counter. The others are gauges, unless the table says otherwise. No label ever contains a prompt, a command or text
from a screen.

A [need](../states.md#needs) is one occasion on which an agent needs a person, such as a dialog or a crash.

## Agents

Each of these metrics also has the label `agent`. [Tokens and cost](../counting.md) explains how they are counted.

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
