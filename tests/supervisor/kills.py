"""Teams write to each other while the exporter is killed at random. `make bench ARGS=messages` is the long run."""

import contextlib
import random
import re
import signal
import sqlite3
import time
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.supervisor.teams import pasted, start_team, supervised, until_read
from tests.support.waiting import until

ROLES = ("planner", "builder", "qa", "docs", "reviewer")
CONFIG = "[supervision]\nconfirm_within = 10\nrate_limit = 10_000\nbroadcast_limit = 10_000"
_SECONDS_APART = 0.2  # between answers, on average
_NUMBER = re.compile(r"number (\d+)")


class Outcome(NamedTuple):
    written: int
    written_while_down: int
    kills: int
    delivered: int  # once, to the right agent
    escalated: Counter  # of the rest, by what became of it, and the reason given
    lost: list
    doubled: list
    misdelivered: list


class _Fleet:
    """Three teams have a tmux session each. The fourth has one for each agent, and shares only its repository."""

    def __init__(self, simulation, dice, roles):
        self._dice, self._roles = dice, roles
        self.teams = {team: start_team(simulation, team, roles) for team in ("shop", "blog", "wiki")}
        self.teams["cli"] = [start_team(simulation, f"cli-{role}", [role], "cli")[0] for role in roles]
        self.meant = []  # (number, the name of the simulated agent that should get it)
        self._numbers = 0

    def write(self, most):
        """One answer, with at most that many messages."""
        dice = self._dice
        own, other = dice.sample(sorted(self.teams), 2)
        sender, to = dice.sample(range(len(self._roles)), 2)
        writer, lines, limit = self.teams[own][sender], [], len(self.meant) + most
        for _ in range(dice.choice((1, 1, 2))):
            form = dice.random()
            if form < 0.05:
                name, readers = "ALL", [each for each in self.teams[own] if each is not writer]
            elif form < 0.2:
                name, readers = self.teams[other][to].name.replace("/", "."), [self.teams[other][to]]
            else:
                name, readers = self._roles[to], [self.teams[own][to]]
            if len(self.meant) + len(readers) <= limit:
                self._numbers += 1
                self.meant += [(self._numbers, each.name) for each in readers]
                lines.append(f"@{self._roles[sender].upper()} → @{name.upper()}: this is number {self._numbers}")
        writer.answer("\n".join(["Done.", "", *lines]))

    def finish_turns(self):
        for simulated in (each for team in self.teams.values() for each in team):
            if simulated.busy:
                simulated.answer("Noted.")


def write_and_kill(simulation, count, seed, roles=ROLES):
    dice, killer = random.Random(seed), random.Random(seed + 1)
    fleet, exporter = _Fleet(simulation, dice, roles), supervised(simulation, CONFIG)
    simulation.listen()
    kills = while_down = 0
    try:
        until_read(exporter.start(), len(simulation.agents))
        change_at = time.monotonic() + killer.uniform(0.5, 3)
        while (before := len(fleet.meant)) < count:
            fleet.write(count - before)
            fleet.finish_turns()
            is_down = exporter.process.poll() is not None
            while_down += is_down * (len(fleet.meant) - before)
            time.sleep(dice.uniform(0, 2 * _SECONDS_APART))
            if time.monotonic() < change_at:
                continue
            if is_down:
                # Some lives are so short that the kill comes while it starts.
                exporter.start(ready=False)
                change_at = time.monotonic() + killer.uniform(0.5, 7)
            else:
                exporter.stop(signal.SIGKILL)
                kills, change_at = kills + 1, time.monotonic() + killer.uniform(0, 1.5)
        exporter.stop(signal.SIGKILL)
        until_read(exporter.start(), len(simulation.agents))
        until(lambda: fleet.finish_turns() or _is_drained(exporter), "the queue to empty", 60 + count)
    finally:
        exporter.stop()
    assert "Traceback" not in exporter.log.read_text(), exporter.log.read_text()
    return _judged(fleet.meant, simulation, exporter, while_down, kills + 1)


def _rows(exporter, file, sql):
    with contextlib.closing(sqlite3.connect(exporter.state_dir / file)) as database:
        return database.execute(sql).fetchall()


def _is_drained(exporter):
    open_messages = "SELECT id FROM messages WHERE status IN ('queued', 'typed', 'entered')"
    outbox = _rows(exporter, "agent-state.db", "SELECT id FROM outbox")
    return not outbox and not _rows(exporter, "supervisor.db", open_messages)


def _judged(meant, simulation, exporter, while_down, kills):
    """By the keys that each pane got, and not by what the exporter says that it did."""

    def got(only_entered):
        texts = pasted(simulation, only_entered).items()
        return Counter((int(_NUMBER.search(text)[1]), name) for name, each in texts for text in each)

    pastes, entered, told = got(False), got(True), defaultdict(list)
    for reason, text in _rows(
        exporter, "supervisor.db", "SELECT reason, text FROM escalations WHERE closed_at IS NULL"
    ):
        if number := _NUMBER.search(text):
            told[int(number[1])].append(f"{reason} ({re.sub(r'^Message [0-9]+ is ', '', text).partition('. ')[0]})")
    escalated, lost = Counter(), []
    for number, name in (each for each in meant if not entered[each]):
        if told[number]:
            escalated[f"{'pasted' if pastes[number, name] else 'never pasted'}; {told[number].pop()}"] += 1
        else:
            lost.append((number, name))
    return Outcome(
        *(len(meant), while_down, kills, sum(entered[each] == 1 for each in meant), escalated, lost),
        doubled=[each for each, times in pastes.items() if times > 1],
        misdelivered=sorted(pastes.keys() - set(meant)),
    )
