"""Real panes, and the real `panewatch up` with its Prometheus and Alertmanager. Only the waits are shortened."""

import json
import re
import shutil
import sys
import time
import urllib.parse

import pytest

from tests.alerts.parts import ALERTS, json_lines
from tests.deploy.support import Up
from tests.support.exporter import answers
from tests.support.simulation import Simulation
from tests.support.waiting import free_port, until

# It is longer than Prometheus takes to find Alertmanager.
WAIT_SECONDS = 8
SHORTER = {
    r"\bfor: \d\w+": f"for: {WAIT_SECONDS}s",
    r"keep_firing_for: \w+": "keep_firing_for: 3s",
    r"\b(interval|group_wait|group_interval): \w+": r"\1: 1s",
    r"time\(\) - 90": "time() - 8",
    r"time\(\) - 45": "time() - 3",
    r"\) - 20\n": ") - 3\n",
}
PANEWATCH_WITH_SHORT_WAITS = """
import os, pathlib, socket, sys
from panewatch.cli import main
from panewatch.stack import assets
from panewatch.stack.provision import prometheus
assets._PACKAGE = pathlib.Path(sys.argv.pop(1))
prometheus.SCRAPE_INTERVAL = "2s"
socket.gethostname = lambda: os.environ["HOST_NAME"]
main()
"""


class QuickUp(Up):
    def __init__(self, folder):
        command = [sys.executable, "-c", PANEWATCH_WITH_SHORT_WAITS, str(folder)]
        super().__init__(folder, "prometheus", "alertmanager", command=command)
        self._heard = folder / "heard.jsonl"
        for file in shutil.copytree(ALERTS, folder / "bundled/alerts").rglob("*.yml"):
            text = file.read_text()
            for wait, shorter in SHORTER.items():
                text = re.sub(wait, shorter, text)
            file.write_text(text)

    def start(self, *args, host_name="desk"):
        self.env["HOST_NAME"], self.started_at = host_name, time.time()
        super().start("--without=grafana", f"--alert-command=cat >> {self._heard}", *args)
        until(lambda: answers(f"{self.url('prometheus')}/-/ready"), self.log.read_text, 120)

    def query(self, expression):
        return self.api(f"query?{urllib.parse.urlencode({'query': expression})}")["result"]

    def until(self, expression):
        return until(lambda: self.query(expression), expression, 120)

    def first_fired(self, labels):
        """A query for when these alerts first fired in this run. Those of the last run linger, with their old times."""
        return f'min_over_time((timestamp(ALERTS{{alertstate="firing", {labels}}}) > {self.started_at})[10m:1s])'

    def until_sent_again(self, labels):
        """Waits until the alert has fired in this run for longer than Alertmanager waits to notify."""
        self.until(f"{self.first_fired(labels)} < time() - 4")

    def heard(self, **labels):
        """What reached the receiver, in order."""
        return [alert for alert in json_lines(self._heard) if labels.items() <= alert["labels"].items()]

    def pages(self, count, **labels):
        """Waits for that many, and returns all that there are."""

        def firing():
            found = [alert for alert in self.heard(**labels) if alert["status"] == "firing"]
            return len(found) >= count and found

        return until(firing, lambda: f"{count} for {labels} in {json.dumps(self.heard())}", 120)


@pytest.fixture
def up(home):
    with QuickUp(home / "up") as up:
        yield up


@pytest.fixture
def simulation(home, tmux):
    with Simulation(tmux, home) as simulation:
        yield simulation


def ask(agent, command):
    agent.call("Bash", command, ask=True)


def answer(agent):
    agent.approve()
    agent.result()


def test_each_dialog_that_stands_gets_one_page_and_no_other_does(up, simulation):
    up.socket, up.claude_dir = simulation.tmux.socket, simulation.claude_dir
    agents = twice, answered, still_open, brisk = simulation.start_many(["twice", "answered", "still-open", "brisk"])
    for agent in agents:
        agent.prompt()
    for agent in (twice, answered, still_open):
        ask(agent, "make first")
    up.start()

    # Dialogs follow one another for twice the wait, and each is answered as soon as Prometheus knows of it.
    up.until('panewatch_agent_info{agent="brisk"}')
    stood, began = {}, time.monotonic()
    while time.monotonic() < began + 2 * WAIT_SECONDS or len(stood) < 3:
        ask(brisk, f"make step{len(stood)}")
        known = f'ALERTS{{alertname="AgentWaiting", agent="brisk", since!~"{"|".join(stood)}"}}'
        since = up.until(known)[0]["metric"]["since"]
        answer(brisk)
        stood[since] = time.time() - float(since)

    # A paged dialog is answered, and the next opens at once.
    [first] = up.pages(1, agent="twice")
    answer(twice)
    ask(twice, "make second")
    _, second = up.pages(2, agent="twice")
    assert second["annotations"]["need"] not in ("", first["annotations"]["need"])
    assert second["annotations"]["url"] == f"{up.url('exporter')}/?need={second['annotations']['need']}"
    until(lambda: len(up.heard(agent="twice", since=first["labels"]["since"])) == 2, "the first page to end", 120)

    # One is answered while `up` restarts, and another stays open.
    up.pages(1, agent="answered")
    [standing] = up.pages(1, agent="still-open")
    up.stop()
    answer(answered)
    up.start()
    up.until_sent_again(f'agent="still-open", since="{standing["labels"]["since"]}"')
    # The dialog that was answered must have no alert, though Prometheus still shows its series.
    # Only a scrape that fell just as the exporter ended would have ended that.
    up.until('absent_over_time(ALERTS{alertname="AgentWaiting", agent="answered"}[3s])')
    ask(answered, "make second")
    _, after = up.pages(2, agent="answered")
    assert float(after["labels"]["since"]) > up.started_at
    assert up.heard(agent="still-open") == [standing]
    assert len(up.pages(2, agent="twice")) == 2

    answer(still_open)
    until(lambda: len(up.heard(agent="still-open")) == 2, "the page to end", 120)
    assert up.heard(agent="still-open")[1]["status"] == "resolved"
    # On a very busy machine, one of the brisk dialogs may really have stood that long.
    brief = {since for since, seconds in stood.items() if seconds < WAIT_SECONDS - 3}
    assert brief
    assert not brief & {alert["labels"]["since"] for alert in up.heard(agent="brisk")}


def test_a_host_that_is_no_longer_scraped_is_not_down(up, simulation):
    far_agent = simulation.start("far-agent")
    far_agent.prompt()
    ask(far_agent, "make deploy")
    was_down, stays_down = (f"--scrape={name}=127.0.0.1:{free_port()}" for name in ("was-down", "stays-down"))
    with simulation.exporter() as far:
        # As at the near end of a tunnel, the address that is scraped is not the one that the far host knows.
        up.start(f"--scrape=far.away=localhost:{far.port}", was_down, stays_down, host_name="old-name")
        [page] = up.pages(1, agent="far-agent")
        assert page["annotations"]["url"] == f"http://localhost:{far.port}/?need={page['annotations']['need']}"
        up.pages(1, alertname="PanewatchDown", instance="was-down")
        # These labels and no more are what earlier releases stored.
        [scraped] = up.until('up{instance="far.away"}')
        assert scraped["metric"] == {"__name__": "up", "job": "panewatch", "instance": "far.away"}
        up.stop()

    up.start(stays_down, host_name="new-name")
    up.until_sent_again('alertname="PanewatchDown", instance="stays-down"')
    removed = 'instance=~"far.away|was-down|old-name"'
    up.until(f"count(count_over_time(instance:panewatch_silent:timestamp{{{removed}}}[5m]) > {WAIT_SECONDS + 2}) == 3")
    assert not up.query(up.first_fired(removed))
