"""No message is lost, doubled or replayed when a real exporter stops."""

import contextlib
import signal
import sqlite3
import time

import pytest

from tests.supervisor.kills import ROLES, write_and_kill
from tests.supervisor.teams import pasted, supervised, until_read
from tests.support.disk import fill, small_disk
from tests.support.exporter import PANEWATCH
from tests.support.simulation import Simulation
from tests.support.waiting import until


def outbox(exporter):
    with contextlib.closing(sqlite3.connect(exporter.state_dir / "agent-state.db")) as database:
        return database.execute("SELECT * FROM outbox").fetchall()


def restart_in(exporter, mode):
    exporter.stop()
    exporter.command[exporter.command.index("--supervisor") + 1] = mode
    exporter.start()


def test_among_teams_and_random_kills_each_message_is_delivered_once_or_escalated(tmux, home):
    with Simulation(tmux, home) as simulation:
        outcome = write_and_kill(simulation, 60, seed=1, roles=ROLES[:3])
    assert (outcome.lost, outcome.doubled, outcome.misdelivered) == ([], [], [])
    # Only a kill between a message's record and its paste may cost one.
    assert outcome.delivered >= 60 - outcome.kills and outcome.kills >= 2, outcome


def test_what_is_read_and_not_yet_queued_outlasts_a_kill_and_is_taken_once(simulation, supervise):
    a, _, c = simulation.start_many(["a", "b", "c"])
    exporter = supervise()
    exporter.rounds_pass(1)
    with contextlib.closing(sqlite3.connect(exporter.state_dir / "supervisor.db", isolation_level=None)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        a.answer("@A → @B: read")
        [row] = until(lambda: outbox(exporter))
        exporter.stop(signal.SIGKILL)
    a.answer("@A → @B: unread")
    a.clear()
    a.answer("@A → @B: in a new conversation")
    c.answer("@C → @B: last words")
    c.quit()
    exporter.start().until_audited("b", "message", "delivered", count=4)
    until(lambda: not outbox(exporter))
    exporter.stop()

    # As if the kill had come after it was queued, and before it left the outbox.
    with contextlib.closing(sqlite3.connect(exporter.state_dir / "agent-state.db")) as database, database:
        database.execute("INSERT INTO outbox VALUES (?, ?)", row)
    exporter.start()
    until(lambda: not outbox(exporter))
    assert len(exporter.audited("b", "message", "queued")) == 4
    of_a = [f"@A → @B: {text}" for text in ("read", "unread", "in a new conversation")]
    # Each sender's are in order.
    assert sorted(pasted(simulation)["b"], key=lambda text: text[:2]) == [*of_a, "@C → @B: last words"]


def test_after_a_long_stop_a_message_is_escalated_and_history_is_not_replayed(simulation, supervise):
    age = 0
    simulation.machine.clock = lambda: time.time() - age
    a, _ = simulation.start_many(["a", "b"])
    exporter = supervise("[supervision]\nexpire_after = 600")
    exporter.stop()
    with contextlib.closing(sqlite3.connect(exporter.state_dir / "agent-state.db")) as database, database:
        database.execute("UPDATE totals SET value = value - 7200 WHERE name = 'outbox_since:act'")
        earlier = "json_set(record, ?1, json_extract(record, ?1) - 7200)"
        database.execute(f"UPDATE agent_state SET record = {earlier}", ["$.client.process.started_at"])
    resumed = simulation.start("resumed")
    for simulated, age in ((a, 3600), (resumed, 3600), (resumed, 60), (resumed, 0)):
        simulated.answer(f"@{simulated.name} → @B: {age} s old")
    exporter.start().until_audited("b", "message", "delivered")
    assert pasted(simulation) == {"b": ["@RESUMED → @B: 0 s old"]}
    assert [row["subject"] for row in exporter.audited("resumed", "message", "ignored")] == ["3600 s old"]
    assert [each["text"] for each in exporter.call("/api/supervisor/escalations")[1]["escalations"]] == [
        "Not delivered, as it was written 1 h ago, which is over `expire_after`: @A → @B: 3600 s old",
        "Not delivered, as it was written before the supervisor watched this conversation: @RESUMED → @B: 60 s old",
    ]


def test_turning_it_on_delivers_nothing_from_before(simulation, supervise):
    a, _ = simulation.start_many(["a", "b"])
    exporter = supervise()
    exporter.rounds_pass(1)
    with contextlib.closing(sqlite3.connect(exporter.state_dir / "supervisor.db", isolation_level=None)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        a.answer("@A → @B: left in the outbox")
        until(lambda: outbox(exporter))
        exporter.stop(signal.SIGKILL)
    for count, mode in enumerate(("off", "dry-run"), 1):
        restart_in(exporter, mode)
        exporter.stop()
        a.answer(f"@A → @B: after a run in {mode}")
        restart_in(exporter, "act")
        a.answer(f"@A → @B: new {count}")
        exporter.until_audited("b", "message", "delivered", count=count)
    assert pasted(simulation) == {"b": ["@A → @B: new 1", "@A → @B: new 2"]}
    assert len(exporter.escalated("undelivered")) == 1


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_message_outlasts_a_full_disk(simulation, is_killed):
    a, _ = simulation.start_many(["a", "b"])
    exporter = supervised(simulation)
    with small_disk(exporter.state_dir) as (enter, disk):
        exporter.command[: len(PANEWATCH)] = [*enter, *PANEWATCH]
        exporter.state_dir = disk
        with exporter:
            until_read(exporter, 2)
            fill(disk)
            exporter.until(lambda scrape: a.use("Read", "a.py") or scrape.value("panewatch_store_up") == 0)
            a.answer("@A → @B: hello")
            exporter.until(lambda scrape: scrape.value("panewatch_supervisor_suspended") == 1)
            if is_killed:
                exporter.stop(signal.SIGKILL)
            (disk / "filler").unlink()
            if is_killed:
                exporter.start()
            exporter.until_audited("b", "message", "delivered")
            assert len(exporter.audited("b", "message", "queued")) == 1
    assert pasted(simulation) == {"b": ["@A → @B: hello"]}
