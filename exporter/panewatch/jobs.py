"""Runs the engine's steps as APScheduler jobs, and keeps each one's record."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from panewatch.hub import Hub, JobRecord
from panewatch.monitor.engine import Engine

log = logging.getLogger(__name__)

_DISCOVER_SECONDS = 1.0
_SPECS_SECONDS = 5.0
_TIDY_SECONDS = 30.0
_CLOCK_STEP_SECONDS = 0.5


class _Every(BaseTrigger):  # type: ignore[misc]
    """Counts from now. The stock trigger would work through every run that a night's sleep has missed."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self._interval


class Jobs:
    def __init__(self, engine: Engine, hub: Hub, poll_interval: float) -> None:
        self._engine, self._hub, self._interval = engine, hub, poll_interval
        self._catch_up_until = 0.0
        self._waking, self._is_stopping = threading.Lock(), False
        self._clock_offset = time.time() - time.monotonic()
        # It would log each run, and warn of each that is skipped because the last is still going.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        # One thread writes the snapshot, so nothing in the engine needs a lock. Specs are parsed on another.
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(1), "specs": ThreadPoolExecutor(1)},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
            timezone=UTC,
        )
        # Each run costs the scheduler a little, so `transcripts` follows `poll` in its run, and `specs` is woken.
        self._scheduled = {
            "poll": (self._poll_and_catch_up, poll_interval),
            "discover": (self._discover_and_catch_up, _DISCOVER_SECONDS),
            "specs": (partial(self._run, "specs", self._parse_specs), _SPECS_SECONDS),
            "store": (partial(self._run, "store", engine.tidy), _TIDY_SECONDS),
        }
        # The keys never change, so each thread may replace its own job's record while a scrape reads them.
        hub.jobs = self._records = dict.fromkeys(("poll", "discover", "transcripts", "specs", "store"), JobRecord())
        first = datetime.now(UTC)
        for name, (run, seconds) in self._scheduled.items():
            executor = "specs" if name == "specs" else "default"
            self._scheduler.add_job(run, _Every(seconds), id=name, executor=executor, next_run_time=first)
        # Catching up fills the whole interval. If the next poll could not queue behind it, half would be skipped.
        self._scheduler.modify_job("poll", max_instances=2)

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        # The scheduler holds its lock while it waits for the jobs, so none may ask for it from here on.
        with self._waking:
            self._is_stopping = True
        self._scheduler.shutdown()

    def guard_clock(self) -> None:
        """APScheduler follows the wall clock, and after a step back would wait in silence for the old time."""
        offset, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        if offset - self._clock_offset > _CLOCK_STEP_SECONDS:
            log.info("The clock was set back by %.0f s.", offset - self._clock_offset)
            for name in self._scheduled:
                self._scheduler.modify_job(name, next_run_time=datetime.now(UTC))

    def _poll_and_catch_up(self) -> None:
        # That leaves time to save before the next poll.
        self._catch_up_until = time.monotonic() + 0.9 * self._interval
        self._run("poll", self._engine.poll)
        with self._waking:
            if self._engine.has_specs_to_parse and not self._is_stopping:
                self._scheduler.modify_job("specs", next_run_time=datetime.now(UTC))
        self._run("transcripts", self._read_backlog)

    def _discover_and_catch_up(self) -> None:
        """The long log of an agent that has just been found need not wait for the next poll."""
        self._run("discover", self._engine.discover)
        if self._engine.is_behind and time.monotonic() < self._catch_up_until:
            self._run("transcripts", self._read_backlog)

    def _read_backlog(self) -> None:
        # Even after a slow poll, it gets somewhere.
        now = time.monotonic()
        self._engine.read_backlog(max(min(self._catch_up_until, now + 0.5), now + 0.02))

    def _parse_specs(self) -> None:
        self._engine.parse_specs()
        self._engine.load_prices()

    def _run(self, name: str, step: Callable[[], None]) -> None:
        began, failed = time.monotonic(), False
        try:
            step()
        except Exception:
            log.exception("The job `%s` failed", name)
            failed = True
        took, last = time.monotonic() - began, self._records[name]
        success = last.last_success if failed else time.time()
        self._records[name] = JobRecord(last.runs + 1, last.errors + failed, last.seconds + took, took, success)
