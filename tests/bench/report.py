"""`panewatch report` beside ccusage on the same months of transcripts, and live agents while the exporter indexes."""

import asyncio
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.against_ccusage.layout import find_sessions, lay_out
from tests.bench import latency
from tests.bench.table import Figure
from tests.bench.world import MB, private_simulation, say, until_caught_up
from tests.support.ccusage import daily_command, environment
from tests.support.exporter import PANEWATCH
from tests.support.past_conversations import PastConversations
from tests.support.report import until_indexed

_RUNS = 3
_GROWTH = 0.01  # of the history, which is about a day of it
_AGENTS = 20
_NOISE = 1.2  # time that grew with the square of the history would show as 4
# A process's peak memory includes that of the one which started it, so a small one has to start it.
_METER = """
import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    cpu: float  # with that of its children
    seconds: float
    megabytes: float  # of its largest process, at the peak
    tokens: int


def report(megabytes, real_folders):
    """Returns two tables. With `real_folders`, their transcripts of Claude Code stand in for generated ones."""
    with tempfile.TemporaryDirectory(prefix="pw") as folder:
        home = Path(folder)
        if shutil.disk_usage(home).free < 2 * megabytes * MB:
            sys.exit(f"{home} has too little room for {megabytes} MB of transcripts. Set TMPDIR.")
        past, columns, highest_rate = PastConversations(home / ".claude"), {}, None
        copies = [each for found in find_sessions(real_folders).values() for each in found if each.kind == "claude"]
        if real_folders and not copies:
            sys.exit("Those folders hold no transcript of Claude Code.")
        for share in (0.25, 1):
            if copies:
                shutil.rmtree(past.folder, ignore_errors=True)
                lay_out(copies[: round(share * len(copies)) or 1], home)
            else:
                past.grow_to(share * megabytes * MB)
            size = _megabytes_in(past.folder)
            say(f"reporting on {size:,.0f} MB")
            figures, cpu = _beside_ccusage(home, past, size, is_whole=share == 1)
            figures.append(Figure("Reading: CPU for 100 MB", rate := 100 * cpu / size, "{:.2f} s", highest_rate))
            columns[f"{size:,.0f} MB, {'real' if copies else 'generated'}"] = figures
            highest_rate = rate * _NOISE
        say("timing live agents")
        return columns, _live_delays(past.folder)


def _beside_ccusage(home, past, size, is_whole):
    """Returns the figures, and the CPU that went into reading. The targets are for the whole history."""
    state_dir = home / "state"
    ours = [*PANEWATCH, "report", "--json", "--state-dir", state_dir]
    ccusage, first = [], []
    # In turns, so that a change in the host's load falls on both.
    for _ in range(_RUNS):
        ccusage.append(_measure(daily_command(), home))
        shutil.rmtree(state_dir, ignore_errors=True)
        first.append(_measure(ours, home))
    ccusage, first, index_size = _median(ccusage), _median(first), _megabytes_in(state_dir)
    again, grown = _median([_measure(ours, home) for _ in range(_RUNS)]), []
    assert first.tokens == again.tokens == ccusage.tokens, (first, again, ccusage)
    for _ in range(_RUNS):
        goal = past.size + _GROWTH * size * MB
        for session in past.sessions[-5:]:
            session.go_on(_GROWTH * size * MB / 10)
        past.grow_to(goal)
        grown.append(_measure(ours, home))
    assert grown[-1].tokens == _measure(daily_command(), home).tokens
    grown = _median(grown)

    def against_ccusage(label, run, target):
        yield Figure(f"{label}: CPU", run.cpu, "{:.2f} s")
        yield Figure(f"{label}: times ccusage's", run.cpu / ccusage.cpu, "{:.3f}", target if is_whole else None)

    return [
        Figure("Tokens, the same by both", first.tokens, "{:,}"),
        Figure("ccusage: CPU", ccusage.cpu, "{:.2f} s"),
        Figure("ccusage: time", ccusage.seconds, "{:.2f} s"),
        Figure("ccusage: peak memory", ccusage.megabytes, "{:.0f} MB"),
        *against_ccusage("The first report", first, 2),
        Figure("The first report: time", first.seconds, "{:.2f} s"),
        Figure("The first report: peak memory", first.megabytes, "{:.0f} MB", 200),
        *against_ccusage("With nothing new", again, 0.1),
        *against_ccusage(f"After {_GROWTH:.0%} more", grown, 0.1),
        Figure("Later reports: peak memory", max(again.megabytes, grown.megabytes), "{:.0f} MB", 200),
        Figure("The index", index_size, "{:.1f} MB"),
    ], first.cpu - again.cpu


def _measure(command, home):
    began = time.monotonic()
    metered = [sys.executable, "-S", "-c", _METER, *command]
    done = subprocess.run(metered, env=environment(home), cwd=home, capture_output=True, text=True)
    seconds = time.monotonic() - began
    assert done.returncode == 0, done.stderr
    (cpu, kibibytes), printed = done.stderr.splitlines()[-1].split(), json.loads(done.stdout)
    tokens = (printed.get("total") or printed["totals"])["totalTokens"]
    return Run(float(cpu), seconds, int(kibibytes) * 1024 / MB, tokens)


def _median(runs):
    return Run(*map(statistics.median, zip(*runs, strict=True)))


def _megabytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / MB


def _live_delays(history):
    """The same agents are timed with the exporter at rest, and while it makes its first index. The two take turns."""
    delays = {"At rest": [], "While indexing": []}
    with private_simulation() as simulation:
        agents = simulation.start_many([f"agent-{number}" for number in range(_AGENTS)])
        for agent in agents:
            agent.prompt()
            agent.answer()
        for project in (history / "projects").iterdir():
            (simulation.claude_dir / "projects" / project.name).symlink_to(project)
        (config := simulation.folder / "config.toml").write_text("[history]\nbackground = false\n")
        with simulation.exporter("--config", config) as exporter:
            until_caught_up(exporter, len(agents))
            for _ in range(_RUNS):
                for file in exporter.state_dir.glob("history.db*"):
                    file.unlink()
                seconds, meanwhile = asyncio.run(_probe_during(exporter, agents, until_indexed, exporter))
                delays["While indexing"] += meanwhile
                delays["At rest"] += asyncio.run(_probe_during(exporter, agents, time.sleep, seconds))[1]
    return {
        heading: [
            Figure("Changes of state", len(each), "{}"),
            Figure("Change to event, median", statistics.median(each), "{:.2f} s"),
            Figure("Change to event, worst", max(each), "{:.2f} s", 0.7),
        ]
        for heading, each in delays.items()
        if each
    }


async def _probe_during(exporter, agents, work, argument):
    """Returns how long `work` took, and the delays of the changes that began meanwhile."""
    async with latency.feed_of(exporter) as feed:
        ended = None
        probing = asyncio.create_task(latency.probe(feed, agents, lambda: ended is None))
        await asyncio.sleep(1)
        began = time.monotonic()
        await asyncio.to_thread(work, argument)
        ended = time.monotonic()
        delays = await probing
    del delays["idle"]
    return ended - began, [delay for each in delays.values() for at, delay in each if began <= at < ended]
