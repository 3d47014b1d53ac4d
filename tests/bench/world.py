"""The agents that are watched, and the meters that every part shares."""

import contextlib
import gzip
import http.client
import multiprocessing
import random
import re
import sys
import tempfile
import time
from pathlib import Path

import psutil

from panewatch.demo.transcript import filler
from tests.support.simulation import Simulation
from tests.support.tmux import Tmux
from tests.support.waiting import until

PROMPT_BYTES = 90_000  # what the real client records with each prompt
FRAME_SECONDS = 0.1  # how often it redraws its spinner
SCRAPE_SECONDS = 15
MB = 1e6
_TOOLS = ("Read", "Read", "Grep", "Edit", "Write", "Bash", "Bash")


def say(news):
    print(f"  {news}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def private_simulation():
    with (
        tempfile.TemporaryDirectory(prefix="pw") as folder,
        contextlib.closing(Tmux(Path(folder) / "tmux.sock")) as tmux,
        Simulation(tmux, folder) as simulation,
    ):
        yield simulation


def turn(agent, dice, calls=10, bulk=PROMPT_BYTES):
    """Yields after each step. A result has 200 bytes to 20 KB and is recorded twice, as the real client records it."""
    agent.bulk = bulk
    agent.prompt("Carry on with the next task")
    for _ in range(calls):
        agent.think()
        yield
        agent.call(dice.choice(_TOOLS), f"src/part{dice.randrange(50)}.py")
        yield
        output = filler(int(200 * 100 ** dice.random()))
        agent.result(output, stdout=output)
    agent.answer("The change is in place, and I have noted what is left.")


def whole_turn(agent, dice, **options):
    for _ in turn(agent, dice, **options):
        pass


class Load:
    """Keeps agents busy from a process of its own, so that it holds up no measurement that is made in this one."""

    def __init__(self, agents):
        forked = multiprocessing.get_context("fork")
        self._agents, self._wanted, self._resting = agents, forked.Event(), forked.Event()
        self._process = forked.Process(target=self._run, daemon=True)

    def __enter__(self):
        self._process.start()
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.join()

    def start(self):
        self._wanted.set()

    def rest(self):
        self._wanted.clear()
        assert self._resting.wait(60)

    def _run(self):
        dice = random.Random(1)
        while self._resting.set() or self._wanted.wait():
            self._resting.clear()
            turns = {agent: turn(agent, dice, dice.randint(1, 10)) for agent in self._agents}
            while self._wanted.is_set():
                began = time.monotonic()
                for agent in self._agents:
                    # A step about every two seconds.
                    if not agent.busy or dice.random() < FRAME_SECONDS / 2:
                        if next(turns[agent], "ended"):
                            turns[agent] = turn(agent, dice)
                    else:
                        agent.tick()
                time.sleep(max(0, began + FRAME_SECONDS - time.monotonic()))
            for steps in turns.values():
                list(steps)


def cpu_seconds(pid):
    """With those of its children that have ended, and of the exporter's file helper."""
    return sum(sum(process.cpu_times()[:4]) for process in (psutil.Process(pid), *helpers(pid)))


def helpers(pid):
    found = []
    for child in psutil.Process(pid).children() if "serve" in psutil.Process(pid).cmdline() else ():
        with contextlib.suppress(psutil.Error):
            found += [child] * any("file_worker" in word for word in child.cmdline())
    return found


def memory(pid):
    """Resident megabytes, now and at their peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return [int(re.search(rf"{key}:\s*(\d+)", status)[1]) * 1024 / MB for key in ("VmRSS", "VmHWM")]


def scrape(exporter):
    """Asks as Prometheus does. Returns the seconds until the last byte, and the text."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", exporter.port, timeout=120)) as connection:
        began = time.monotonic()
        connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
        response = connection.getresponse()
        body = response.read()
        seconds = time.monotonic() - began
    assert response.status == 200, body
    return seconds, (gzip.decompress(body) if response.getheader("Content-Encoding") == "gzip" else body).decode()


def of_polling(text, metric):
    """Parsing a whole scrape of 1,000 agents would take longer than the scrape."""
    series = f'\npanewatch_job_{metric}{{job_name="poll"}} '
    return float(text[text.index(series) + len(series) :].partition("\n")[0])


def until_caught_up(exporter, count):
    def counted():
        time.sleep(0.5)
        return scrape(exporter)[1].count("\npanewatch_agent_turns_total{") >= count

    until(counted, f"{count} agents to be counted", 300)
