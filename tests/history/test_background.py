"""The exporter's updating of the index, and today's cost."""

import asyncio
import contextlib
import json
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest

from panewatch.config.load import load_settings
from panewatch.errors import UserError
from panewatch.server.history import child
from tests.faults.test_hanging_mount import enter, hanging  # noqa: F401
from tests.history.background import COST, configure, hurried, indexing_exporter, spend, token_of, workers_of
from tests.support.doctor import has
from tests.support.exporter import PANEWATCH, fetch, panewatch
from tests.support.faketime import SteppedClock
from tests.support.waiting import free_port, until

UP, FAILURES = "panewatch_history_index_up", "panewatch_history_index_failures_total"
BUDGET, PARTIAL = "panewatch_usage_daily_budget_dollars", "panewatch_usage_today_cost_partial"
ROUTE = "/api/history/index"


def status_of(exporter):
    return exporter.json(ROUTE, token_of(exporter))


def refreshed(exporter):
    """Asks for an update as the page does, and returns the status after it."""
    assert fetch(exporter.url + ROUTE, b"", token_of(exporter))[0] == 200
    return until(lambda: not (status := status_of(exporter))["updating"] and status, timeout=120)


def doctor(exporter, home):
    ports = {f"PANEWATCH_{name}_PORT": str(free_port()) for name in ("PROMETHEUS", "ALERTMANAGER", "GRAFANA")}
    places = ["--url", exporter.url, "--state-dir", exporter.state_dir, "--config", home / "config.toml"]
    return panewatch("doctor", *places, "--tmux-socket", home / "tmux.sock", env=ports).stdout


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_indexes_unasked_and_when_asked_and_names_a_damaged_log(home):
    spend(home, 3)
    spend(home, 40, at=time.time() - 86400)
    with indexing_exporter(home) as exporter:
        scrape = exporter.until(lambda scrape: scrape.value(UP) == 1, 120)
        assert [scrape.value(name) for name in (COST, PARTIAL, BUDGET, FAILURES)] == [3, 0, None, 0]
        # What the index reads is no fresh work.
        assert not scrape.value("panewatch_usage_cost_dollars_total")

        damaged = spend(home, 2)
        damaged.write_text("{not json\n" + damaged.read_text())
        spend(home, 1000, model="has-no-price")
        status = refreshed(exporter)
        assert (status["problemCount"], [each["location"] for each in status["problems"]]) == (1, [str(damaged)])
        today = exporter.json("/api/usage/today")
        assert (today["budgetDollars"], today["today"]["costDollars"], today["today"]["costPartial"]) == (None, 5, True)
        assert exporter.scrape().value("panewatch_history_index_problems") == 1
        assert has(doctor(exporter, home), "note", f"{damaged.name}: 1 record is damaged")
        assert [fetch(exporter.url + ROUTE, data)[0] for data in (None, b"")] == [401, 401]
        assert workers_of(exporter) == []


def test_with_the_background_off_only_the_page_updates_it_and_a_reload_changes_that(home):
    spend(home, 3)
    budget = "[usage]\ndaily_budget = 50\n"
    exporter = indexing_exporter(
        home, config=f"{budget}[history]\nbackground = false", command=hurried(SHORT_INTERVAL_SECONDS=0.5)
    )
    with exporter:
        assert has(doctor(exporter, home), "warn", "The daily budget is not watched")
        assert not (exporter.state_dir / "history.db").exists()
        assert refreshed(exporter)["updatedAt"]
        assert exporter.json("/api/usage/today") == {"budgetDollars": 50, "today": None}

        configure(home, "[usage]\ndaily_budget = 60\n[history]\ntext_days = 0")
        exporter.until(lambda scrape: (scrape.value(COST), scrape.value(BUDGET)) == (3, 60), 120)
        spend(home, 4)
        exporter.until(lambda scrape: scrape.value(COST) == 7, 120)
        assert exporter.scrape().value("panewatch_config_keys_awaiting_restart") == 0
        with contextlib.closing(sqlite3.connect(exporter.state_dir / "history.db")) as database:
            assert database.execute("SELECT title, answer FROM conversations").fetchall() == [("", "")] * 2


def test_after_midnight_the_cost_is_never_yesterdays(home):
    """The day is one of 25 hours, since the clocks go back in it."""
    ends_at = datetime(2031, 10, 26, 23, tzinfo=UTC).timestamp()
    for dollars, at in ((100, ends_at - 25 * 3600 - 1), (3, ends_at - 25 * 3600), (4, ends_at - 3700)):
        spend(home, dollars, at)
    clock = SteppedClock(home)
    clock.step(int(ends_at - 3600 - time.time()))
    with indexing_exporter(home, env={**clock.env, "TZ": "Europe/Berlin"}) as exporter:
        scrape = exporter.until(lambda scrape: scrape.value(COST), 120)
        assert (scrape.value(COST), scrape.value("panewatch_usage_today_end_timestamp_seconds")) == (7, ends_at)
        spend(home, 1, ends_at)
        clock.step(3601)
        assert exporter.scrape().value(COST) in (None, 1)
        assert exporter.until(lambda scrape: scrape.value(COST), 120).value(COST) == 1
        assert exporter.json("/api/usage/today")["today"]["day"] == "2031-10-27"


def test_a_failure_is_logged_once_and_tried_again(home):
    spend(home, 3)
    exporter = indexing_exporter(home, command=hurried(SHORT_INTERVAL_SECONDS=0.1))
    (exporter.state_dir / "history.db").mkdir(parents=True)
    with exporter:
        scrape = exporter.until(lambda scrape: (scrape.value(FAILURES) or 0) >= 2, 120)
        assert (scrape.value(UP), scrape.value(COST)) == (0, None)
        assert has(doctor(exporter, home), "warn", "The last update of the index failed.*history.db")
        (exporter.state_dir / "history.db").rmdir()
        exporter.until(lambda scrape: (scrape.value(UP), scrape.value(COST)) == (1, 3), 120)
    (complaint,) = [line for line in exporter.log.read_text().splitlines() if "was not updated" in line]
    assert "history.db: unable to open database file" in complaint


def test_a_damaged_index_is_made_anew_and_the_exporters_log_says_so(home):
    spend(home, 3)
    exporter = indexing_exporter(home)
    exporter.state_dir.mkdir()
    (exporter.state_dir / "history.db").write_text("not a database\n" * 400)
    with exporter:
        exporter.until(lambda scrape: scrape.value(COST) == 3, 120)
    assert exporter.log.read_text().count("WARNING The index is damaged") == 1


def test_an_update_that_hangs_is_ended_and_holds_up_nothing(home, enter):  # noqa: F811
    spend(home, 3)
    with hanging(enter, home / "claude"):
        exporter = indexing_exporter(home, command=[*enter, *hurried(STALL_SECONDS=3)])
        with exporter:
            exporter.until(lambda scrape: scrape.value(UP) == 0, 120)
            assert "made no progress for 3 s" in status_of(exporter)["failure"]
        assert exporter.process.returncode == 0
    assert "Traceback" not in exporter.log.read_text()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_the_worker_gives_way_shows_no_secret_and_ends_with_the_exporter(home, how):
    secret = "true s3cr3t"
    exporter = indexing_exporter(home, config=f"alert_command = {json.dumps(secret)}", command=PANEWATCH)
    exporter.state_dir.mkdir()
    # The worker waits a minute for this lock.
    with contextlib.closing(sqlite3.connect(exporter.state_dir / "history.db")) as database, exporter:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("BEGIN IMMEDIATE")
        assert json.loads(fetch(exporter.url + ROUTE, b"", token_of(exporter))[1])["updating"]
        (worker,) = until(lambda: workers_of(exporter))
        until(lambda: Path(f"/proc/{worker.pid}/oom_score_adj").read_text() == "1000\n")
        assert "s3cr3t" not in " ".join(worker.cmdline())
        exporter.stop(how)
        until(lambda: has_ended(worker), "the worker to end", 20)
    assert "WARNING" not in exporter.log.read_text() and "Traceback" not in exporter.log.read_text()


def test_an_update_begins_at_the_usual_priority_and_a_long_one_goes_on_at_the_lowest(home):
    script = """if True:
        import os, sys, time
        from panewatch.server.history import worker
        def long_update(settings, reporter):
            print(os.nice(0), file=sys.stderr)
            while os.nice(0) < 19 and time.process_time() < 30:
                pass
            print(os.nice(0), file=sys.stderr, flush=True)
            os._exit(0)
        worker._update, worker._CPU_SECONDS_AT_USUAL_PRIORITY = long_update, 0.3
        worker.main()
    """
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as worker:
        worker.stdin.write(pickle.dumps(None))
        worker.stdin.flush()
        assert [*map(int, worker.stderr.read().split())] == [os.nice(0), 19]


def test_a_worker_that_is_slow_to_end_is_waited_for_and_one_that_never_ends_is_named(home, monkeypatch):
    settings = load_settings({}, os.environ)

    async def update_after(seconds):
        updating = child.IndexChild()
        last = updating._process = await asyncio.create_subprocess_exec("sleep", seconds, stdin=subprocess.PIPE)
        try:
            return await updating.update(settings, lambda progress: None)
        finally:
            await child._end(last)

    assert asyncio.run(update_after("0.3")).problem_count == 0
    monkeypatch.setattr(child, "_LATE_EXIT_SECONDS", 0.1)
    with pytest.raises(UserError, match="hangs and cannot be ended"):
        asyncio.run(update_after("600"))


def test_a_worker_that_is_killed_is_a_failure_and_the_next_counts_everything(home):
    spend(home, 3)
    exporter = indexing_exporter(home)
    exporter.state_dir.mkdir()
    with contextlib.closing(sqlite3.connect(exporter.state_dir / "history.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("BEGIN IMMEDIATE")
        with exporter:
            until(lambda: workers_of(exporter))[0].kill()
            assert "was killed" in until(lambda: status_of(exporter)["failure"])
            database.rollback()
            assert refreshed(exporter)["failure"] is None
            assert exporter.scrape().value(COST) == 3
