"""The exporter, tmux and the agents share one faked wall clock, as they would share a real one."""

import contextlib
import time

import pytest

from tests.faults.checks import (
    FAST,
    after_runs,
    counters_never_fall,
    no_traceback,
    one_turn,
    paused,
    still_follows,
    until_exact,
)
from tests.support import faketime
from tests.support.simulation import Simulation
from tests.support.tmux import Tmux

HOUR = 3600


@pytest.fixture
def clock(home):
    return faketime.SteppedClock(home)


@pytest.fixture
def simulation(home, clock):
    with contextlib.closing(Tmux(home / "tmux.sock", clock.wrap("tmux"))) as tmux, Simulation(tmux, home) as simulation:
        simulation.machine.clock = clock.now
        yield simulation


@pytest.mark.parametrize(
    ("step", "sleeps"), [(8 * HOUR, True), (8 * HOUR, False), (-8 * HOUR, False)], ids=["sleep", "forward", "back"]
)
def test_time_that_nobody_lived_through_is_not_counted(simulation, clock, step, sleeps):
    began = time.monotonic()
    idle, thinking, building, active = simulation.start_many(["idle", "thinking", "building", "active"])
    one_turn(idle)
    thinking.prompt()
    building.prompt()
    building.call("Bash", "make")
    states = {"idle": ("idle", None), "thinking": ("thinking", None), "building": ("working", None)}
    with (
        simulation.exporter(*FAST, env=clock.env, command=faketime.PANEWATCH) as exporter,
        counters_never_fall(exporter),
    ):
        exporter.until(lambda scrape: scrape.states == states | {"active": ("idle", None)})
        with paused(exporter) if sleeps else contextlib.nullcontext():
            clock.step(step)

        after_runs(exporter, "discover", 2)
        active.prompt()
        active.retry()  # only the screen shows this
        exporter.until_state("active", "error", "retrying")
        active.answer()
        still_follows(exporter, active)
        until_exact(exporter, active)
        scrape = exporter.until(lambda scrape: scrape.value("panewatch_stale") == 0)

        lived = time.monotonic() - began
        assert states.items() <= scrape.states.items()
        assert abs(scrape.value("panewatch_job_last_success_timestamp_seconds", job_name="poll") - clock.now()) < lived
        for name in states:
            assert 0 < scrape.value("panewatch_agent_state_seconds_total", agent=name) <= lived
    no_traceback(exporter)
    assert len(exporter.log.read_text().splitlines()) < 20


def test_a_sleep_through_which_the_monotonic_clock_runs_is_not_counted(simulation):
    """So it is for a paused virtual machine."""
    asleep, began = 10.5, time.monotonic()
    simulation.start("api").prompt()
    with simulation.exporter(*FAST) as exporter:
        exporter.until_state("api", "thinking")
        with paused(exporter):
            time.sleep(asleep)
        counted = after_runs(exporter).value("panewatch_agent_state_seconds_total", agent="api")
        assert counted <= time.monotonic() - began - asleep


def test_no_wait_begins_in_the_future_after_the_clock_steps_back(simulation, clock):
    simulation.start("api").question()
    with simulation.exporter(*FAST, env=clock.env, command=faketime.PANEWATCH) as exporter:
        exporter.until_state("api", "waiting", "question")
        clock.step(-8 * HOUR)
        for metric in ("state_since", "last_activity"):
            name = f"panewatch_agent_{metric}_timestamp_seconds"
            exporter.until(lambda scrape, name=name: 0 <= clock.now() - scrape.value(name) < HOUR, timeout=20)


def test_an_agent_still_becomes_stuck_after_the_clock_steps_back(simulation, clock):
    agent = simulation.start("api")
    agent.prompt()
    agent.question()
    with simulation.exporter(*FAST, "--stuck-after", "3", env=clock.env, command=faketime.PANEWATCH) as exporter:
        exporter.until_state("api", "waiting", "question")
        agent.approve()
        agent.answer()
        exporter.until(lambda scrape: scrape.states["api"][0] in ("idle", "stuck"))
        clock.step(-8 * HOUR)
        exporter.until_state("api", "stuck", "idle")
