"""Agents that come and go, each with a new name, process, pane and conversation.

An exited agent is shown for ten minutes and its changes of state are kept for two hours, so nothing could level off in
a short run. The exporter is therefore run with those two periods divided by `haste`: a minute at a haste of 120 stands
for two hours. It also deletes old records that much more often, but at most every 2 s. With `--haste 1` it is the
exporter as shipped, holding every one of them at once.
"""

import contextlib
import random
import sqlite3
import sys
import time

from tests.bench.table import Figure
from tests.bench.world import MB, memory, private_simulation, say, scrape, whole_turn
from tests.support.waiting import until

_WAVE, _CHECKPOINTS, _PROJECTS = 250, 5, 20
_HASTY = """
from panewatch import jobs
from panewatch.core import step
from panewatch.storage import retention
step.EXITED_SHOWN_SECONDS /= {haste}
retention.TRANSITION_SECONDS /= {haste}
jobs._TIDY_SECONDS = max(jobs._TIDY_SECONDS / {haste}, 2)
from panewatch.cli import main
main()
"""


def churn(total, haste):
    columns, dice, between = {}, random.Random(7), max(1, total // _CHECKPOINTS)
    wave_size, came = min(_WAVE, between), 0
    command = [sys.executable, "-c", _HASTY.format(haste=haste)]
    with private_simulation() as simulation, simulation.exporter(command=command) as exporter:
        simulation.tmux.session("keeps-the-server")
        began = time.monotonic()
        while came < total:
            names = [f"agent-{number}" for number in range(came, min(total, came + wave_size))]
            wave = simulation.start_many(names, "wave", simulation.folder / f"project-{dice.randrange(_PROJECTS)}")
            for agent in wave:
                whole_turn(agent, dice, calls=3, bulk=0)
            until(lambda names=names: are_counted(exporter, names), "a wave of agents to be counted", 300)
            came += len(wave)
            if came >= between * (len(columns) + 1) or came == total:
                say(f"{came} agents have come")
                columns[f"After {came:,}"] = checkpoint(exporter, time.monotonic() - began, haste)
            for agent in wave:
                agent.quit()
                agent.pane.terminal.close()
            simulation.tmux("kill-session", "-t", "wave")
            simulation.agents.clear()
    return columns


def are_counted(exporter, names):
    time.sleep(0.3)
    counted = {line for line in scrape(exporter)[1].splitlines() if line.startswith("panewatch_agent_turns_total")}
    return all(f'panewatch_agent_turns_total{{agent="{name}"}} 1' in counted for name in names)


def checkpoint(exporter, seconds, haste):
    text, file = scrape(exporter)[1], exporter.state_dir / "agent-state.db"
    with contextlib.closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = sum(database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables)
    return [
        Figure("Time taken", seconds, "{:.0f} s"),
        Figure(f"… which stands for, at a haste of {haste:g}", seconds * haste / 3600, "{:.1f} h"),
        Figure("Agents shown", text.count("\npanewatch_agent_info{"), "{:,}"),
        Figure("Series", sum(not line.startswith("#") for line in text.splitlines()), "{:,}"),
        Figure("Resident memory", memory(exporter.process.pid)[0], "{:.0f} MB"),
        Figure("State folder", sum(each.stat().st_size for each in file.parent.iterdir()) / MB, "{:.1f} MB"),
        Figure("Rows in the database", rows, "{:,}"),
    ]
