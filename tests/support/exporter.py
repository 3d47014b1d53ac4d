import functools
import json
import os
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.price_cache import give_price_cache
from tests.support.waiting import free_port, until

PANEWATCH = [sys.executable, "-m", "panewatch"]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def panewatch(*args, env=None, **options):
    """Runs a command to its end. The `home` fixture has already given it a scratch HOME."""
    command = [*PANEWATCH, *map(str, args)]
    return subprocess.run(command, env={**os.environ, **(env or {})}, capture_output=True, text=True, **options)


def fetch(url, data=None, headers=None):
    """The status and the body, whatever the status."""
    try:
        with _direct.open(urllib.request.Request(url, data, headers or {}), timeout=20) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def answers(url):
    try:
        return fetch(url)[0] == 200
    except OSError:
        return False


@functools.lru_cache(maxsize=2048)
def _samples_in(family_text):
    """Parsing is slow, and few families change from one scrape to the next."""
    return [sample for family in text_string_to_metric_families(family_text) for sample in family.samples]


class Scrape:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in re.split(r"\n(?=# HELP )", text) for sample in _samples_in(family)]

    def select(self, name, **labels):
        return [each for each in self.samples if each.name == name and labels.items() <= each.labels.items()]

    def value(self, name, **labels):
        """The sum of the matching series, or None if there are none."""
        found = self.select(name, **labels)
        return sum(each.value for each in found) if found else None

    @property
    def states(self):
        """(state, reason) by agent."""
        reasons = {each.labels["agent"]: each.labels["reason"] for each in self.select("panewatch_agent_state_reason")}
        current = [each.labels for each in self.select("panewatch_agent_state") if each.value]
        return {labels["agent"]: (labels["state"], reasons.get(labels["agent"])) for labels in current}


class Exporter:
    """`panewatch serve` in a process of its own. It can be stopped and started again on the same port and state."""

    def __init__(self, folder, socket, claude_dir, *args, env=None, command=PANEWATCH):
        self.port, self.state_dir, self.log = free_port(), Path(folder) / "state", Path(folder) / "exporter.log"
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.port}"
        places = ["--listen", f"127.0.0.1:{self.port}", "--state-dir", self.state_dir]
        places += ["--tmux-socket", socket] * bool(socket) + ["--claude-dir", claude_dir] * bool(claude_dir)
        self.command = [*command, "serve", *map(str, [*places, *args])]
        self.env, self.process = env or {}, None

    def start(self, ready=True):
        give_price_cache(self.state_dir)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env={**os.environ, **self.env}, stdout=log, stderr=log)
        if ready:
            until(lambda: self.process.poll() is not None or answers(f"{self.url}/-/ready"), "the exporter", 90)
            assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(30)

    __enter__ = start

    def __exit__(self, *error):
        self.stop()

    def json(self, path, headers=None):
        return json.loads(fetch(self.url + path, headers=headers)[1])

    def scrape(self):
        return Scrape(fetch(f"{self.url}/metrics")[1])

    def until(self, condition, timeout=40):
        """Returns the first scrape for which `condition` is true."""
        last = None

        def check():
            nonlocal last
            last = self.scrape()
            return condition(last) and last

        return until(check, lambda: f"a scrape; saw {last.states}\n{self.log.read_text()[-2000:]}", timeout)

    def until_state(self, agent, state, reason=None, timeout=40):
        return self.until(lambda scrape: scrape.states.get(agent) == (state, reason), timeout)
