"""What must hold through every fault."""

import contextlib
import http.client
import os
import signal
import threading

from tests.support.simulation import scraped_counts, true_counts
from tests.support.waiting import until

FAST = ("--poll-interval", "0.1")
# Root reads any file, until it gives up that right.
BOUND_BY_MODES = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []


def one_turn(agent):
    """It moves every counter but the API errors, and ends idle."""
    agent.prompt("Mend the cart")
    agent.think(1.5)
    agent.use("Read", "cart.py")
    agent.use("Edit", "cart.py")
    agent.use("Write", "test_cart.py")
    agent.use("Bash", "make", "Exit code 2", failed=True)
    agent.answer()


def until_exact(exporter, agent, name=None):
    """Waits for the counters of `name` to be what `agent` really did."""
    truth, seen = true_counts(agent), None

    def is_exact():
        nonlocal seen
        seen = scraped_counts(exporter.scrape(), name or agent.name)
        return seen == truth

    until(is_exact, lambda: f"{agent.name} to count\n{truth}, not\n{seen}\n{exporter.log.read_text()[-2000:]}")


def still_follows(exporter, agent, name=None):
    """It sees a dialog open and close, and counts the turn."""
    agent.prompt()
    agent.call("Bash", "make deploy", ask=True)
    exporter.until_state(name or agent.name, "waiting", "permission")
    agent.approve()
    agent.result()
    agent.answer()
    exporter.until_state(name or agent.name, "idle")


def after_runs(exporter, job="poll", runs=3):
    """A scrape from after `job` has run again, so that what has not changed by then was not merely late."""

    def count(scrape):
        return scrape.value("panewatch_job_runs_total", job_name=job)

    before = count(exporter.scrape()) or 0
    return exporter.until(lambda scrape: (count(scrape) or 0) >= before + runs)


def no_traceback(exporter):
    assert "Traceback" not in (log := exporter.log.read_text()), log[-4000:]


@contextlib.contextmanager
def paused(exporter):
    """What happens inside, happens between two of its looks."""
    exporter.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        exporter.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def counters_never_fall(exporter):
    """Scrapes all the while, through restarts too, and fails if an agent's counter is ever lower than it has been."""
    highest, falls, done = {}, [], threading.Event()

    def look():
        for sample in exporter.scrape().samples:
            if sample.name.startswith("panewatch_agent_") and sample.name.endswith("_total"):
                series = (sample.name, *sorted(sample.labels.items()))
                if sample.value < highest.setdefault(series, sample.value):
                    falls.append((series, highest[series], sample.value))
                highest[series] = sample.value

    def watch():
        while not done.wait(0.05):
            with contextlib.suppress(OSError, http.client.HTTPException):
                look()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    look()
    assert highest
    assert not falls, falls[:10]
