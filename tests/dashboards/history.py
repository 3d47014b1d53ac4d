"""A made-up past for a real Prometheus. It has no staleness markers, so a series that ends lingers for five minutes,
as it does after a restart of Prometheus or when a laptop stops sending."""

import json
import subprocess
import zlib
from collections import defaultdict

from panewatch.model import State
from tests.support.records import need_kind

SCRAPE_INTERVAL = 15
NOW = 1_700_002_800


def minutes_ago(minutes):
    return NOW - int(60 * minutes)


def scrapes(first, last=0):
    """The times of the scrapes from `first` minutes ago to `last`, both included."""
    return range(minutes_ago(first), minutes_ago(last) + 1, SCRAPE_INTERVAL)


def need_id(agent, since):
    return f"{zlib.crc32(f'{agent} {since}'.encode()):08x}"


class History:
    def __init__(self):
        self._series = defaultdict(dict)

    def add(self, metric, labels, times, value):
        """`value` is a number, or a function of the time."""
        pairs = ",".join(f"{name}={json.dumps(text, ensure_ascii=False)}" for name, text in sorted(labels.items()))
        self._series[f"{metric}{{{pairs}}}"].update({at: value(at) if callable(value) else value for at in times})

    def host(self, job, instance, times, stale=0, reports_needs=True, page=None, **target_labels):
        labels = {"job": job, "instance": instance, **target_labels}
        self.add("up", labels, times, 1)
        self.add("panewatch_build_info", {**labels, "version": "1.10"}, times, 1)
        self.add("panewatch_page_info", {**labels, "url": page or "http://127.0.0.1:3848"}, times, 1)
        self.add("panewatch_stale", labels, times, stale)
        self.add("panewatch_agents_failed", labels, times if reports_needs else (), 0)
        return Host(self, labels)

    def write(self, prometheus):
        file = prometheus.folder / "history.txt"
        lines = (
            f"{name} {value} {at}\n" for name, values in self._series.items() for at, value in sorted(values.items())
        )
        file.write_text("".join(lines) + "# EOF\n", encoding="utf-8")
        command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", file, prometheus.data]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


class Host:
    def __init__(self, history, labels):
        self._history, self._labels = history, labels

    def add(self, agent, suffix, times, value, **labels):
        self._history.add(f"panewatch_agent_{suffix}", {**self._labels, "agent": agent, **labels}, times, value)

    def agent(self, name, times, state, reason=None, since=None, need_since=None, **info):
        self.add(name, "info", times, 1, **{"project": "shop", "session": "work", "pane": "%1", **info})
        self.add(name, "state_since_timestamp_seconds", times, since or times[0])
        for each in State:
            self.add(name, "state", times, int(each == state), state=each)
        if kind := need_kind(state, reason):
            self.add(name, "need_since_timestamp_seconds", times, need_since or since or times[0], kind=kind)
            self.add(name, "need_info", times, 1, need=need_id(name, need_since or since or times[0]))
        if reason:
            self.add(name, "state_reason", times, 1, state=state, reason=reason)
