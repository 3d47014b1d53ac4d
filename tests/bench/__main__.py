import argparse
import os
import platform
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.bench.catch_up import catch_up
from tests.bench.churn import churn
from tests.bench.fleet import PARTS, fleet
from tests.bench.history_size import history_size
from tests.bench.long_runs import long_runs
from tests.bench.messages import messages
from tests.bench.page import page
from tests.bench.report import report
from tests.bench.table import markdown

USUAL_PARTS = (*PARTS, "page", "catch-up", "churn", "long-runs", "report")
EVERY_PART = (*USUAL_PARTS, "history", "messages")


def options():
    parser = argparse.ArgumentParser("make bench ARGS=...", description="Prints its figures as Markdown.")
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of: {', '.join(EVERY_PART)} (default: all but the last two)"
    )
    parser.add_argument("--agents", type=int, nargs="+", default=[10, 100, 1000], help="the sizes of fleet")
    parser.add_argument("--seconds", type=float, default=30, help="how long CPU is measured; other parts in proportion")
    parser.add_argument("--plain", action="store_true", help="with no channel, answering, other host or reader")
    parser.add_argument("--megabytes", type=int, default=500, help="the size of the transcript to catch up with")
    parser.add_argument("--history-megabytes", type=int, default=1500, help="how much is generated, for report")
    parser.add_argument("--transcripts", type=Path, nargs="+", default=[], help="folders of real ones to use instead")
    parser.add_argument("--churn", type=int, default=10_000, help="how many agents come and go")
    parser.add_argument("--haste", type=float, default=120, help="how many times shorter their memory is made")
    parser.add_argument("--minutes", type=float, default=15, help="how long Prometheus scrapes, for history")
    parser.add_argument("--messages", type=int, default=1000, help="how many messages the agents write")
    parser.add_argument("--seed", type=int, default=1, help="chooses those messages, and when the exporter is killed")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(EVERY_PART):
        parser.error(f"there is no part {min(unknown)!r}; use any of: {', '.join(EVERY_PART)}")
    if min(given.agents) < 2:
        parser.error("a fleet needs at least 2 agents")
    given.parts = given.parts or USUAL_PARTS
    return given


def machine():
    tmux = subprocess.run(["tmux", "-V"], capture_output=True, text=True, check=True).stdout.strip()
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, {tmux}, "
        f"Python {platform.python_version()}. Load average before the run: {os.getloadavg()[0]:.1f}."
    )


def main():
    given = options()
    if sys.platform != "linux":
        sys.exit("The benchmark reads /proc, so it runs only on Linux.")
    # Both this process and tmux hold a terminal for each pane.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory(prefix="pw") as home:
        kept = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
        os.environ.clear()
        os.environ.update(kept, HOME=home, TMUX_TMPDIR=home, SHELL="/bin/sh", LANG="C.UTF-8")
        print(machine(), flush=True)
        if parts := set(given.parts) & set(PARTS):
            columns = {f"{size:,} agents": fleet(size, parts, given.seconds, given.plain) for size in given.agents}
            print(markdown(columns), flush=True)
        if "page" in given.parts:
            print(markdown(page(max(given.agents), given.seconds, given.plain)), flush=True)
        if "catch-up" in given.parts:
            columns = {f"A {given.megabytes} MB transcript": catch_up(given.megabytes, given.plain)}
            print(markdown(columns), flush=True)
        if "churn" in given.parts:
            print(markdown(churn(given.churn, given.haste)), flush=True)
        if "long-runs" in given.parts:
            print(markdown(long_runs()), flush=True)
        if "report" in given.parts:
            print(*map(markdown, report(given.history_megabytes, given.transcripts)), sep="\n", flush=True)
        if "history" in given.parts:
            print(history_size(Path(home), given.minutes), flush=True)
        if "messages" in given.parts:
            print(markdown(messages(given.messages, given.seed)), flush=True)


if __name__ == "__main__":
    main()
