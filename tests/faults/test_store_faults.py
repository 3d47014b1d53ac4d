import contextlib
import signal
import sqlite3
import subprocess

import pytest

from tests.faults.checks import FAST, counters_never_fall, no_traceback, one_turn, paused, still_follows, until_exact
from tests.support.disk import fill, small_disk
from tests.support.exporter import PANEWATCH
from tests.support.waiting import free_port

DATABASE = "agent-state.db"


@pytest.fixture
def stopped(simulation):
    """An exporter that has saved an agent's counts, and stopped."""
    agent = simulation.start("api")
    one_turn(agent)
    with simulation.exporter(*FAST) as exporter:
        until_exact(exporter, agent)
    yield exporter, agent
    exporter.stop()


def refusal(command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def test_on_a_full_disk_states_go_on_and_no_count_is_lost(simulation):
    agent = simulation.start("api")
    one_turn(agent)
    with (
        small_disk(simulation.exporter().state_dir) as (enter, disk),
        simulation.exporter(*FAST, command=[*enter, *PANEWATCH]) as exporter,
        counters_never_fall(exporter),
    ):
        until_exact(exporter, agent)
        fill(disk)
        exporter.until(lambda scrape: one_turn(agent) or scrape.value("panewatch_store_up") == 0)
        still_follows(exporter, agent)

        (disk / "filler").unlink()
        exporter.until(lambda scrape: scrape.value("panewatch_store_up") == 1)
        until_exact(exporter, agent)
        exporter.stop(signal.SIGKILL)
        until_exact(exporter.start(), agent)
    no_traceback(exporter)
    assert 1 <= exporter.log.read_text().count("full") <= 3


def test_starting_on_a_full_disk_is_refused_with_the_cause(simulation):
    exporter = simulation.exporter()
    with small_disk(exporter.state_dir) as (enter, disk):
        fill(disk)
        message = refusal([*enter, *exporter.command])
    assert str(exporter.state_dir) in message
    assert "full" in message or "No space" in message


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database\n" * 400,
        lambda data: data[:4096] + b"\xa5" * (len(data) - 4096),
        lambda data: data[: len(data) // 2 + 100],
    ],
    ids=["overwritten", "pages", "cut-short"],
)
def test_a_damaged_database_is_set_aside_whole(stopped, damage):
    exporter, agent = stopped
    database = exporter.state_dir / DATABASE
    damaged = damage(database.read_bytes())
    database.write_bytes(damaged)

    until_exact(exporter.start(), agent)
    assert exporter.scrape().value("panewatch_store_up") == 1
    (aside,) = [file for file in exporter.state_dir.iterdir() if file.is_file() and file.read_bytes() == damaged]
    assert aside.name in exporter.log.read_text()
    no_traceback(exporter)


def test_damage_under_a_running_exporter_loses_and_doubles_nothing(stopped):
    exporter, agent = stopped
    with counters_never_fall(exporter.start()):
        until_exact(exporter, agent)
        with paused(exporter):
            # The index in shared memory is among them, so it cannot go on trusting the pages that it has cached.
            for file in exporter.state_dir.glob(f"{DATABASE}*"):
                with file.open("r+b") as opened:
                    opened.write(b"\xa5" * file.stat().st_size)
        still_follows(exporter, agent)
        until_exact(exporter, agent)
        assert list(exporter.state_dir.glob(f"{DATABASE}.damaged-*"))
        exporter.until(lambda scrape: scrape.value("panewatch_store_up") == 1)
        exporter.stop(signal.SIGKILL)
        until_exact(exporter.start(), agent)
    no_traceback(exporter)


def test_a_database_from_a_newer_version_is_refused_and_left_alone(stopped):
    exporter, _ = stopped
    database = exporter.state_dir / DATABASE
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 9999")
    before = database.read_bytes()
    message = refusal(exporter.command)
    assert "newer" in message
    assert str(database) in message
    assert database.read_bytes() == before


def test_a_second_exporter_is_refused_and_the_first_goes_on(stopped):
    exporter, agent = stopped
    exporter.start()
    message = refusal([*exporter.command, "--listen", f"127.0.0.1:{free_port()}"])
    assert str(exporter.state_dir) in message
    assert "--state-dir" in message
    still_follows(exporter, agent)
    until_exact(exporter, agent)


def test_a_person_who_locks_the_database_does_not_stop_the_watching(stopped):
    exporter, agent = stopped
    exporter.start()
    with contextlib.closing(sqlite3.connect(exporter.state_dir / DATABASE, timeout=30)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        still_follows(exporter, agent)
    until_exact(exporter, agent)
    no_traceback(exporter)
