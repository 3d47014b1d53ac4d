"""One size of fleet, a tenth of it busy."""

import contextlib
import itertools
import os
import random
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import libtmux
import psutil

from panewatch.server.history.updater import INTERVAL_SECONDS
from tests.bench import latency
from tests.bench.features import measured_exporter
from tests.bench.table import Figure
from tests.bench.typist import echo_delays
from tests.bench.world import (
    MB,
    SCRAPE_SECONDS,
    Load,
    cpu_seconds,
    helpers,
    memory,
    of_polling,
    private_simulation,
    say,
    scrape,
    until_caught_up,
    whole_turn,
)
from tests.support.report import until_indexed

PARTS = ("cpu", "idle", "latency", "scrape", "memory", "typing", "line")
TARGETS = {
    # "No measurable delay" to typing is taken to be 5 ms, a third of one frame of a display.
    100: {"cpu": 3, "ratio": 45, "event": 0.7, "to_idle": 1.5, "scrape": 50, "memory": 80, "typing_p99": 5},
    1000: {"cpu": 20, "ratio": 200, "event": 1, "scrape": 300, "poll_gap": 1, "memory": 200, "typing_worst": 100},
}


def fleet(size, parts, seconds, is_plain):
    targets, figures = TARGETS.get(size, {}), []
    if size < min(TARGETS):
        seconds /= 2  # It has no target, and the whole run is to take under ten minutes.
    with private_simulation() as simulation:
        say(f"{size} agents: starting")
        tmux, agents = simulation.tmux, simulation.start_many([f"agent-{number}" for number in range(size)])
        for agent in agents:
            whole_turn(agent, random.Random(agent.name), calls=3)
        busy = agents[::10]
        quiet = [agent for agent in agents if agent not in busy]
        with Load(busy) as load:
            load.start()
            time.sleep(1)
            before = server_load(tmux, seconds / 4) if "cpu" in parts else None
            unobserved = echo_delays(tmux, seconds / 3) if "typing" in parts else None
            with measured_exporter(simulation, is_plain) as exporter:
                until_caught_up(exporter, size)
                say(f"{size} agents: measuring")
                first_index = index_update_seconds(exporter)
                observed = load_with_index(exporter, tmux, seconds) if "cpu" in parts else None
                with scraped(exporter):
                    if "latency" in parts:
                        figures += latency_figures(*latency.measure(exporter, quiet, seconds / 3), targets)
                    if "typing" in parts:
                        figures += typing_figures(unobserved, echo_delays(tmux, seconds / 3), targets)
                if "scrape" in parts:
                    figures += scrape_figures(exporter, seconds / 6, targets)
                if "idle" in parts:
                    load.rest()
                    time.sleep(3)
                    own, server, _ = watched_load(exporter, tmux, min(seconds, SCRAPE_SECONDS))
                    figures.append(Figure("CPU with every agent idle, of a core", 100 * (own + server), "{:.1f}%"))
                if "memory" in parts:
                    scrape(exporter)
                    now, peak = memory(exporter.process.pid)
                    figures.append(Figure("Resident memory", now, "{:.0f} MB", targets.get("memory")))
                    figures.append(Figure("Resident memory, peak", peak, "{:.0f} MB"))
                    own = max(helper.memory_full_info().uss for helper in helpers(exporter.process.pid)) / MB
                    figures.append(Figure("Each file helper's own memory, besides", own, "{:.0f} MB"))
                if "line" in parts:
                    figures += line_figures(exporter)
            if "cpu" in parts:
                load.start()
                time.sleep(1)
                usual = statistics.mean([before, server_load(tmux, seconds / 4)])
                load.rest()
                figures = cpu_figures(*observed, usual, baseline_sweep(tmux, seconds / 10), targets) + figures
                figures.append(Figure("CPU for the first index, once", first_index, "{:.2f} s"))
    return figures


def line_figures(exporter, runs=20):
    def milliseconds(*command):
        before = sum(os.times()[2:4])
        for _ in range(runs):
            subprocess.run(command, capture_output=True, check=True)
        return 1000 * (sum(os.times()[2:4]) - before) / runs

    own = milliseconds(Path(sys.executable).with_name("panewatch"), "status", "--line", "--url", exporter.url)
    return [
        Figure("CPU for one `status --line`", own, "{:.0f} ms", 30),
        Figure("… of which Python's own start", milliseconds(sys.executable, "-c", "import re"), "{:.0f} ms"),
        Figure(
            "… or for the same line by curl",
            milliseconds("curl", "-sf", f"{exporter.url}/api/status-line"),
            "{:.0f} ms",
            30,
        ),
    ]


def server_load(tmux, seconds):
    pid = tmux.pid
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def watched_load(exporter, tmux, seconds):
    """Cores used by the exporter with its children and by the server, and sweeps a second."""
    pids = (exporter.process.pid, tmux.pid)
    sweeps = of_polling(scrape(exporter)[1], "runs_total")
    began, before = time.monotonic(), [cpu_seconds(pid) for pid in pids]
    scrapes = max(1, round(seconds / SCRAPE_SECONDS))
    for _ in range(scrapes):
        time.sleep(seconds / scrapes)
        text = scrape(exporter)[1]
    elapsed = time.monotonic() - began
    used = [cpu_seconds(pid) - earlier for pid, earlier in zip(pids, before, strict=True)]
    return [amount / elapsed for amount in (*used, of_polling(text, "runs_total") - sweeps)]


def load_with_index(exporter, tmux, seconds):
    """As `watched_load`, and then the cores that the index uses. It must have been updated just before.

    Updates are minutes apart, so one that fell into these seconds would count ten times over, and else not at all.
    """
    began = time.monotonic()
    watched = watched_load(exporter, tmux, seconds)
    elapsed = time.monotonic() - began
    with_news, with_next_to_none = index_update_seconds(exporter), index_update_seconds(exporter)
    return *watched, with_next_to_none / INTERVAL_SECONDS + max(0, with_news - with_next_to_none) / elapsed


def index_update_seconds(exporter):
    """Has the index updated now, and returns the CPU of the process that did it."""
    process = psutil.Process(exporter.process.pid)
    before = sum(process.cpu_times()[2:4])
    until_indexed(exporter)
    return sum(process.cpu_times()[2:4]) - before


def baseline_sweep(tmux, seconds):
    """CPU seconds to list the panes and capture each with libtmux. The fleet is still, which favours the baseline."""
    server, pid, sweeps = libtmux.Server(socket_path=tmux.socket), tmux.pid, 0
    before, end = cpu_seconds(os.getpid()) + cpu_seconds(pid), time.monotonic() + seconds
    while not sweeps or time.monotonic() < end:
        assert all([pane.capture_pane() for pane in server.panes] or [False])
        sweeps += 1
    return (cpu_seconds(os.getpid()) + cpu_seconds(pid) - before) / sweeps


@contextlib.contextmanager
def scraped(exporter):
    done = threading.Event()

    def keep_scraping():
        wait = 2
        while not done.wait(wait):
            scrape(exporter)
            wait = SCRAPE_SECONDS

    thread = threading.Thread(target=keep_scraping)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def cpu_figures(own, server, sweeps, index, usual, baseline, targets):
    total = own + index + max(0, server - usual)
    return [
        Figure("CPU, of a core", 100 * total, "{:.1f}%", targets.get("cpu")),
        Figure("… the exporter and its children", 100 * own, "{:.1f}%"),
        Figure("… the updates of the index", 100 * index, "{:.2f}%"),
        Figure("… the tmux server, watched", 100 * server, "{:.1f}%"),
        Figure("… less the server, unobserved", 100 * usual, "{:.1f}%"),
        Figure("Sweeps a second", sweeps, "{:.2f}"),
        Figure("CPU a sweep", 1000 * total / sweeps, "{:.1f} ms"),
        Figure("CPU a sweep, one libtmux capture a pane", 1000 * baseline, "{:,.0f} ms"),
        Figure("Times less than that baseline", baseline * sweeps / total, "{:.1f}", at_least=targets.get("ratio")),
    ]


def latency_figures(to_idle, others, targets):
    return [
        Figure("Change to WebSocket message, median", statistics.median(others), "{:.2f} s"),
        Figure("Change to WebSocket message, worst", max(others), "{:.2f} s", targets.get("event")),
        Figure("Move to idle, median", statistics.median(to_idle), "{:.2f} s"),
        Figure("Move to idle, worst", max(to_idle), "{:.2f} s", targets.get("to_idle")),
        Figure("Changes timed", len(others) + len(to_idle), "{}"),
    ]


def typing_figures(unobserved, observed, targets):
    summaries = (
        ("median", statistics.median, None),
        ("99th percentile", lambda delays: statistics.quantiles(delays, n=100, method="inclusive")[-1], "typing_p99"),
        ("worst", max, "typing_worst"),
    )
    figures = []
    for name, summary, target in summaries:
        usual, added = summary(unobserved), summary(observed) - summary(unobserved)
        figures.append(Figure(f"Key echo unobserved, {name}", 1000 * usual, "{:.1f} ms"))
        figures.append(Figure(f"Added to a key's echo, {name}", 1000 * added, "{:+.1f} ms", targets.get(target)))
    return figures


def scrape_figures(exporter, seconds, targets):
    """Scrapes a second apart, so that each finds new data, and then with no pause, to see whether polls are held up."""
    times, polls = [], set()
    for _ in range(max(2, round(seconds))):
        time.sleep(1)
        times.append(scrape(exporter)[0])
    end = time.monotonic() + seconds
    while time.monotonic() < end or len(polls) < 3:
        text = scrape(exporter)[1]
        polls.add(of_polling(text, "last_success_timestamp_seconds"))
    gap = max(later - earlier for earlier, later in itertools.pairwise(sorted(polls)))
    return [
        Figure("A scrape, median", 1000 * statistics.median(times), "{:.0f} ms", targets.get("scrape")),
        Figure("A scrape, worst", 1000 * max(times), "{:.0f} ms"),
        Figure("A scrape, uncompressed", len(text) / 1000, "{:,.0f} KB"),
        Figure("Longest gap between 0.5 s polls under unbroken scraping", gap, "{:.2f} s", targets.get("poll_gap")),
    ]
