"""Paging never stops in silence. One real `up` has each link broken in turn, and mended for the next test."""

import contextlib
import json
import shlex
import signal
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from tests.alerts.parts import ALERTS, Sink, Terminal, json_lines
from tests.deploy.support import ODD_NAME, Up, run
from tests.notifications.listener import Listener
from tests.support.disk import fill, small_disk
from tests.support.doctor import has
from tests.support.exporter import PANEWATCH, Scrape, fetch
from tests.support.simulation import Simulation
from tests.support.tmux import Tmux
from tests.support.waiting import until

LINKS = ("samples", "rules", "alertmanager", "webhook")
# It checks every second, and tells of a link that has been broken for 20 s in place of 60.
HURRIED_UP = """
from panewatch.__main__ import main
from panewatch.stack.health import paging_watch as watch
watch.DISK_CHECK_SECONDS = watch.PATH_CHECK_SECONDS = 1
watch.HEARTBEAT_OVERDUE_SECONDS, watch.Outage.BROKEN_CHECKS, watch.Outage.PENDING_CHECKS = 10, 20, 300
main()
"""
# For a link that is known to be broken, it does not wait for that to pass.
HURRIED_DOCTOR = """
from panewatch.__main__ import main
from panewatch.cli.checks import alerts
alerts.LONGEST_WAIT_SECONDS = 0
main()
"""


class Watched:
    """`up` on a small disk, with a channel, an `alert_command`, and an Alertmanager that also pages `pager`."""

    def __init__(self, folder, stack):
        self.tmux = Tmux(folder / "tmux.sock")
        stack.callback(self.tmux.close)
        self.tmux.session("main")
        self.simulation = stack.enter_context(Simulation(self.tmux, folder))
        self.agent = self.simulation.start("api")
        self.channel, self.pager = stack.enter_context(Listener()), stack.enter_context(Sink())
        self.commanded = folder / "commanded"

        config = yaml.safe_load((ALERTS / "alertmanager.yml").read_text())
        config["receivers"].append({"name": "pager", "webhook_configs": [{"url": self.pager.url}]})
        to_pager = {"matchers": ['severity="critical"'], "receiver": "pager", "group_wait": "0s", "continue": True}
        config["route"]["routes"][:0] = [to_pager, {"matchers": to_pager["matchers"], "group_wait": "0s"}]
        (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))

        self.enter, self.disk = stack.enter_context(small_disk(folder / ODD_NAME, megabytes=64))
        command = [*self.enter, sys.executable, "-c", HURRIED_UP]
        self.up = stack.enter_context(Up(folder, "prometheus", "alertmanager", state=ODD_NAME, command=command))
        self.up.claude_dir = self.simulation.claude_dir
        self.up.start(
            *("--without", "grafana", "--alertmanager-config", folder / "alertmanager.yml"),
            *("--notify", self.channel.json_url, "--notify-after", 0),
            *("--alert-command", f"cat >> {shlex.quote(str(self.commanded))}"),
        ).line("Live page")

    def doctor(self, hurried=False):
        up = self.up
        command = [sys.executable, "-c", HURRIED_DOCTOR] if hurried else PANEWATCH
        flags = ["--url", up.url("exporter"), "--state-dir", up.state, "--grafana-port", up.ports["grafana"]]
        flags += ["--tmux-socket", up.socket, "--claude-dir", up.claude_dir]
        done = run(*self.enter, *command, "doctor", *flags, env=up.env, check=False)
        assert (done.stderr, done.returncode) == ("", "\n  fail  " in done.stdout), done.stdout
        return done.stdout

    def scrape(self):
        return Scrape(fetch(f"{self.up.url('exporter')}/metrics")[1])

    def until_links(self, **expected):
        """Waits until the metric says so of each link. With none named, all must work."""

        def links():
            scrape = self.scrape()
            return {link: scrape.value("panewatch_alert_path_up", link=link) for link in LINKS}

        wanted = expected or dict.fromkeys(LINKS, 1)
        until(lambda: wanted.items() <= links().items(), lambda: f"{links()}\n{self.up.log.read_text()}", 120)

    def until_told(self, text):
        until(lambda: text in self.channel.text, lambda: f"{text!r} in {self.channel.text}", 120)

    def times_told(self, text):
        """By the channel, in the output of `up`, and through `alert_command`."""
        fired = [each for each in json_lines(self.commanded) if each["status"] == "firing"]
        return [told.count(text) for told in (self.channel.text, self.up.log.read_text(), json.dumps(fired))]

    def server(self, name):
        [process] = [each for each in self.up.descendants() if each.name() != "sh" and name in _config_flag(each)]
        return process

    @contextlib.contextmanager
    def changed(self, name, change):
        """Has a server reload its config with `change` made to it, and afterwards without."""
        file = self.disk / "stack" / name / "config" / f"{name}.yml"
        config = yaml.safe_load(before := file.read_text())
        change(config)
        try:
            file.write_text(yaml.safe_dump(config))
            self.server(f"{name}.yml").send_signal(signal.SIGHUP)
            yield
        finally:
            file.write_text(before)
            self.server(f"{name}.yml").send_signal(signal.SIGHUP)


def _config_flag(process):
    return next((word for word in process.cmdline() if word.startswith("--config.file")), "")


@pytest.fixture(scope="module")
def watched():
    with tempfile.TemporaryDirectory(prefix="pw") as folder, contextlib.ExitStack() as stack:
        yield Watched(Path(folder), stack)


def test_doctor_proves_the_path_from_the_start_and_pages_nobody(watched):
    report = watched.doctor()
    assert "  fail  " not in report, report
    if "All is well" not in report:  # Only a slow machine comes here.
        assert has(report, "warn", "(is starting|Not proved yet)"), report
        watched.until_links()
        report = watched.doctor()
    for proof in ("stores fresh samples", r"evaluates \d+ rules", "reach Alertmanager", "webhook, with the right"):
        assert has(report, "ok", proof), report
    assert report.endswith("All is well.\n")

    scrape = watched.scrape()
    assert scrape.value("panewatch_alert_heartbeat_timestamp_seconds")
    assert 0 < scrape.value("panewatch_disk_free_bytes") < 64 * 2**20
    assert scrape.value("panewatch_alerts_received_total") == 0
    assert not watched.channel.taken and not watched.pager.bodies and not watched.commanded.exists()


def test_a_disk_that_fills_is_told_once_and_needs_still_are(watched):
    watched.until_links()
    fill(watched.disk, leave=4_000_000)
    watched.until_told("The disk is nearly full, with 4 MB left")
    with Terminal(watched.tmux, "main") as terminal:
        terminal.until_shown("The disk is nearly full")  # though it attached later
        assert has(watched.doctor(hurried=True), "warn", "nearly full, with 4 MB left.*Make room")
        bells = terminal.bells
        fill(watched.disk)
        terminal.until_shown("The disk is full, so")
        assert terminal.bells > bells
    watched.until_told(f"Make room on the disk that holds {watched.up.state}")
    until(lambda: "PanewatchDiskFull" in json.dumps(watched.pager.bodies), "a page from Alertmanager")

    watched.agent.prompt()
    watched.agent.call("Bash", "make", ask=True)
    watched.until_told("asks for permission")
    watched.agent.interrupt()
    watched.until_links(samples=0)
    report = watched.doctor(hurried=True)
    assert has(report, "fail", "Its disk is full.*Make room") and has(report, "fail", "does not store the samples")

    (watched.disk / "filler").unlink()
    watched.until_links()
    until(lambda: "The disk has room again" in watched.up.log.read_text(), watched.up.log.read_text)
    assert watched.times_told("The disk is nearly full") == watched.times_told("The disk is full") == [1, 1, 1]
    assert watched.times_told("Alerting is broken") == [0, 0, 0]


def test_a_wrong_token_fails_doctor_at_once_and_is_told(watched):
    watched.until_links()
    file = watched.disk / "stack/alertmanager/config/webhook-token"
    token = file.read_text()
    file.write_text("wrong")
    try:
        report = watched.doctor()
        watched.until_told("Alerting is broken\nAlertmanager's alerts do not reach the exporter's webhook")
    finally:
        file.write_text(token)
    assert has(report, "ok", "reach Alertmanager") and has(report, "fail", "do not reach .* webhook.*`webhook-token`")
    until(lambda: "Alerting works again" in watched.up.log.read_text(), "the recovery")
    assert watched.times_told("Alerting is broken") == [1, 1, 1]


def test_a_config_with_no_heartbeat_or_a_silence_is_unproved_and_not_broken(watched):
    def as_released(config):
        routes = config["route"]["routes"]
        routes[:] = [route for route in routes if route.get("receiver") != "panewatch-heartbeat"]

    with watched.changed("alertmanager", as_released):
        watched.until_links(alertmanager=1, webhook=None)
        report = watched.doctor()
        assert has(report, "warn", "does not send Watchdog there.*Copy the route") and "  fail  " not in report

        url, now = f"{watched.up.url('alertmanager')}/api/v2", datetime.now(UTC)
        silence = {"matchers": [{"name": "alertname", "value": ".+", "isRegex": True}], "createdBy": "a"}
        silence |= {"comment": "b", "startsAt": now.isoformat(), "endsAt": (now + timedelta(hours=1)).isoformat()}
        assert fetch(f"{url}/silences", json.dumps(silence).encode(), {"Content-Type": "application/json"})[0] == 200
        assert has(watched.doctor(), "warn", "Watchdog is silenced")


def test_each_link_in_prometheus_is_named(watched):
    def break_two(config):
        del config["alerting"]
        config["scrape_configs"][0]["metrics_path"] = "/nothing"

    with watched.changed("prometheus", break_two):
        watched.until_links(samples=0, alertmanager=0)
        report = watched.doctor(hurried=True)
    assert has(report, "fail", "cannot scrape the exporter: .*404.*/targets")
    assert has(report, "fail", "not set to send alerts to .*Restart `panewatch up`")

    with watched.changed("prometheus", lambda config: config.pop("rule_files")):
        watched.until_links(rules=0)
        assert has(watched.doctor(hurried=True), "fail", "has not loaded panewatch's rules. Restart")
