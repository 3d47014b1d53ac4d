"""The committed dashboards, opened as nearly as they can be without a Grafana server."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from tests.support.prometheus import Prometheus

ROOT = Path(__file__).parents[2]
MODULES = ROOT / ".tools/grafana/node_modules"
BOARDS = {file.stem: json.loads(file.read_text()) for file in sorted((ROOT / "dashboards/json").glob("*.json"))}
# An exporter alone has none of these panels' metrics, so test_under_up.py sees that their queries have data.
ONLY_UNDER_UP = ("Servers", "From a rule to the receiver")
COLOURS = {
    "thinking": "#8F6FE8",
    "reading": "#4FB6D8",
    "working": "#3D7FE0",
    "testing": "#2BB3A3",
    "waiting": "#F2A61F",
    "complete": "#4CAF62",
    "idle": "#8A93A3",
    "stuck": "#E8692C",
    "error": "#E03E4E",
    "exited": "#5A6070",
    "unknown": "#B9A89A",
}
SHOWN_COLOURS = {**COLOURS, "crashed": "#D6249F"}


def panels(board):
    return {panel["title"]: panel for panel in BOARDS[board]["panels"] if panel["type"] != "row"}


class GrafanaData:
    """grafana.cjs, in one Node process."""

    def __enter__(self):
        assert MODULES.is_dir(), "@grafana/data is not installed: run `make tools`"
        self._node = subprocess.Popen(
            ["node", Path(__file__).with_suffix(".cjs")],
            env={**os.environ, "NODE_PATH": str(MODULES)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        return self

    def __exit__(self, *error):
        self._node.communicate(timeout=30)

    def __call__(self, command, argument):
        print(json.dumps([command, argument]), file=self._node.stdin, flush=True)
        answer = json.loads(self._node.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer["result"]


class Cell(NamedTuple):
    value: Any
    text: str
    colour: str | None
    link: str | None


@dataclass(frozen=True)
class Page:
    """A dashboard with a time range that ends `at`. A variable that is not in `chosen` is at "All"."""

    grafana: GrafanaData
    prometheus: Prometheus
    at: float
    seconds: int
    step: int
    board: str = "fleet"
    chosen: dict[str, list[str]] = field(default_factory=dict)
    interval: int | None = None  # the time between a chart's points or bars, if it is longer than `step`

    def open(self, board, **chosen):
        lists = {name: [values] if isinstance(values, str) else values for name, values in chosen.items()}
        return replace(self, board=board, chosen=lists)

    def over(self, seconds, chart=None):
        """With another time range, and the steps that Grafana would choose for it and for the bars of `chart`."""
        (step,) = [each for each in BOARDS[self.board]["templating"]["list"] if each["name"] == "step"]
        bars = chart and panels(self.board)[chart]
        return replace(
            self,
            seconds=seconds,
            step=int(self.grafana("interval", [seconds, step["auto_count"], step["auto_min"]])),
            interval=bars and int(self.grafana("interval", [seconds, bars["maxDataPoints"], bars["interval"]])),
        )

    def fill_in(self, expression):
        variables = {each["name"]: each for each in BOARDS[self.board]["templating"]["list"]}
        interval = self.interval or self.step
        durations = {
            "__range": self.seconds,
            "step": self.step,
            "__interval": interval,
            "__rate_interval": 4 * interval,
        }

        def value(found):
            name, form = found["bare"] or found["name"], found["form"]
            if name in durations:
                return f"{durations[name]}s"
            if name not in self.chosen:
                return variables[name]["allValue"]
            escaped = [self.grafana("escapeRegex", each) for each in self.chosen[name]]
            if form != "regex":  # the data source's own form, for a quoted string
                escaped = [each.replace("\\/", "/").replace("\\", "\\\\") for each in escaped]
            return escaped[0] if len(escaped) == 1 else f"({'|'.join(escaped)})"

        return re.sub(r"\$(?P<bare>\w+)|\$\{(?P<name>\w+):(?P<form>\w+)\}", value, expression)

    def choices(self, variable):
        (query,) = [each["query"] for each in BOARDS[self.board]["templating"]["list"] if each["name"] == variable]
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", query).groups()
        window = {"start": self.at - self.seconds, "end": self.at}
        return self.prometheus.api(f"label/{label}/values", {"match[]": self.fill_in(selector), **window})

    def run(self, target):
        expression = self.fill_in(target["expr"])
        if target["instant"]:
            return self.prometheus.query(expression, self.at)
        # Grafana moves both ends of a chart back to a multiple of its interval.
        interval = self.interval or self.step
        start, end = (at - at % interval for at in (self.at - self.seconds, self.at))
        return self.prometheus.query_range(expression, start, end, interval)

    def has_data(self, target):
        """A chart may leave its zeros out, and they are data too."""
        expression = target["expr"] if target["instant"] else target["expr"].removesuffix(" > 0")
        return bool(self.run({**target, "expr": expression}))

    def _frames(self, title):
        panel = panels(self.board)[title]
        frames = self.grafana("draw", {"panel": panel, "results": [self.run(target) for target in panel["targets"]]})
        return [[(each["name"], [Cell(**cell) for cell in each["cells"]]) for each in frame] for frame in frames]

    def rows(self, title):
        """A table's rows, each a dict of its visible cells by heading."""
        (frame,) = self._frames(title) or [[]]
        columns = dict(frame)
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]

    def series(self, title):
        """The cells of each series of any other panel, by its name."""
        named = [(name, cells) for frame in self._frames(title) for name, cells in frame if name != "Time"]
        assert len(dict(named)) == len(named), f"two series of {title} have the same name"
        return dict(named)

    def bars(self, title):
        """The heights of the bars that a chart draws, by the name of their series."""
        return {name: [cell.value for cell in cells if cell.value] for name, cells in self.series(title).items()}

    def table(self, title, *headings):
        """A table's rows, each as the texts under `headings`."""
        return [tuple(row[heading].text for heading in headings) for row in self.rows(title)]

    def latest(self, title):
        return {name: cells[-1] for name, cells in self.series(title).items()}

    def number(self, title):
        """The one cell of a stat panel, or None if it has no data."""
        cells = list(self.latest(title).values())
        assert len(cells) <= 1
        return cells[0] if cells else None
