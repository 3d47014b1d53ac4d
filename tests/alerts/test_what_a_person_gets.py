"""Real panes, to every place where a person reads: Slack, PagerDuty, a channel and a terminal.

The rules and the routes are the shipped ones, with shorter waits. The agents' own exporter is told of their alerts by
the Slack example, and a second exporter, to which they are another host's, by the PagerDuty example.
"""

import contextlib
import re
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from panewatch.server.web.tokens import admin_token, webhook_token
from tests.alerts.parts import Sink, Terminal, json_lines, stored
from tests.alerts.test_alertmanager import PAGERDUTY, SLACK, quickened
from tests.alerts.test_end_to_end import quick_rules
from tests.notifications.listener import Listener, ask_permission
from tests.support.exporter import PANEWATCH, Exporter, fetch
from tests.support.prometheus import Prometheus
from tests.support.simulation import Simulation
from tests.support.tmux import Tmux
from tests.support.waiting import until

ZONE = "Asia/Kolkata"
PAGE = "https://desk.example"


@contextlib.contextmanager
def host(folder, tmux, claude_dir, config, *flags, settings="", zone=ZONE, command=PANEWATCH):
    """An exporter with a channel, a terminal and an `alert_command`, and an Alertmanager that also tells a service."""
    folder.mkdir()
    log, file = folder / "alerts.jsonl", folder / "config.toml"
    file.write_text(f"[notifications]\nterminal = true\n{settings}")
    tmux.session("elsewhere")
    with Listener() as phone, Sink() as service, Terminal(tmux, "elsewhere") as terminal:
        flags = ("--config", file, "--notify", phone.json_url, "--alert-command", f"cat >> {log}", *flags)
        with (
            Exporter(folder, tmux.socket, claude_dir, *flags, env={"TZ": zone}, command=command) as exporter,
            quickened(config, folder / "alertmanager", exporter, service, webhook_token(exporter.state_dir)) as server,
        ):

            def heard(name):
                return [each for each in json_lines(log) if each["labels"]["alertname"] == name]

            parts = {"phone": phone, "terminal": terminal, "exporter": exporter, "alertmanager": server}
            yield SimpleNamespace(**parts, service=service.bodies, heard=heard)


@pytest.fixture
def stack(home, tmux):
    """Yields the agents' maker, their own host, the other host, and Prometheus."""
    rules = list(quick_rules(home))
    for file in rules:
        file.write_text(re.sub(r"time\(\) - 40\b", "time() - 12", file.read_text()))
    with (
        Simulation(tmux, home) as simulation,
        contextlib.closing(Tmux(home / "other.sock")) as other_tmux,
        host(home / "own", tmux, simulation.claude_dir, SLACK, "--notify-after", 10, "--public-url", PAGE) as own,
        host(home / "other", other_tmux, home / "no-agents", PAGERDUTY) as other,
    ):
        addresses = [each.alertmanager.url.removeprefix("http://") for each in (own, other)]
        token = admin_token(own.exporter.state_dir)
        job = {"job_name": "panewatch", "static_configs": [{"targets": [f"127.0.0.1:{own.exporter.port}"]}]}
        config = {
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": addresses}]}]},
            "scrape_configs": [job | {"authorization": {"credentials": token}}],
        }
        own.headers = {"Authorization": f"Bearer {token}"}
        with Prometheus(home / "prometheus", rule_files=rules, config=config) as prometheus:
            yield simulation, own, other, prometheus


def named(message):
    return sorted(set(re.findall(r"agent-\d\d", str(message))))


def test_thirty_crashes_are_one_notification_and_a_later_crash_is_another(stack):
    simulation, own, other, prometheus = stack
    names = [f"agent-{number:02}" for number in range(31)]
    agents = simulation.start_many(names)
    for agent in agents:
        agent.prompt()
    own.exporter.until(lambda scrape: [state for state, _ in scrape.states.values()] == ["thinking"] * 31)
    inboxes = {"Slack": own.service, "PagerDuty": other.service, "own": own.phone.taken, "other": other.phone.taken}

    for agent in agents[:15]:
        agent.crash()
    # The rest come after a scrape and an evaluation.
    prometheus.until("agent:panewatch_crash_burst:timestamp")
    for agent in agents[15:30]:
        agent.crash()
    until(lambda: all(inboxes.values()), lambda: inboxes, 120)

    for need in own.exporter.json("/api/needs", own.headers)[:10]:
        assert fetch(f"{own.exporter.url}/api/needs/{need['id']}/dismiss", b"{}", own.headers)[0] == 200
    until(lambda: len(own.alertmanager.alerts("filter=alertname=AgentCrashed")) == 20, timeout=90)
    agents[30].crash()
    until(lambda: all(names[30] in str(each) for each in inboxes.values()), lambda: inboxes, 120)

    for where, messages in inboxes.items():
        assert [named(each) for each in messages] == [names[:30], names[30:]], where
    first, later = other.service
    assert named(first["payload"]["summary"]) == names[:30]
    assert first["dedup_key"] != later["dedup_key"]
    for each in (own, other):
        assert each.phone.taken[0]["title"] == "30 agents need you"
        until(lambda each=each: len(each.heard("AgentCrashed")) >= 31)
        assert sorted(alert["labels"]["agent"] for alert in each.heard("AgentCrashed")) == names
        each.terminal.until_shown(f"panewatch: {names[30]}")
        assert b"has crashed (and 29 more)." in each.terminal.seen
        assert each.terminal.bells == 2


def test_each_need_is_told_once_in_local_time_and_the_end_of_a_notice_is_not(stack):
    simulation, own, other, _ = stack
    builder, asker, finisher, limited = simulation.start_many(["builder", "asker", "finisher", "limited"])

    def slack(text):
        return [each for body in own.service for each in body["attachments"] if text in each["title"]]

    def pagerduty(text):
        return [(body["event_action"], body["dedup_key"]) for body in other.service if text in str(body["payload"])]

    def statuses(name):
        return [each["status"] for each in own.heard(name)]

    # Alone, since each message on a terminal replaces the last.
    limited.prompt()
    reset = limited.usage_limit()
    local, utc = (f"{datetime.fromtimestamp(reset, ZoneInfo(zone)):%H:%M}" for zone in (ZONE, "UTC"))
    for each in (own, other):
        each.phone.until_told(local)
        each.terminal.until_shown(local)
        assert "UTC" not in each.phone.text and b"UTC" not in each.terminal.seen
    assert f"<!date^{reset:.0f}^" in until(lambda: slack("usage limit"))[0]["text"]
    until(lambda: pagerduty(f"{utc} UTC"), lambda: other.service)

    ask_permission(builder)
    asker.prompt()
    asker.answer("Should I use Postgres or SQLite?")
    finisher.prompt()
    finisher.answer("Done. All the tests pass.")
    until(lambda: slack("finisher has finished") and pagerduty("builder") and pagerduty("asker"), timeout=90)
    (first,) = [each for each in own.exporter.json("/api/needs", own.headers) if each["agent"] == "builder"]
    assert until(lambda: slack("builder"))[0]["title_link"] == f"{PAGE}/?need={first['id']}"
    for each in (own, other):
        each.phone.until_told("builder")

    finisher.prompt()
    builder.approve()
    builder.result()
    builder.call("Bash", "make deploy", ask=True)
    until(lambda: statuses("AgentComplete") == ["firing", "resolved"], lambda: statuses("AgentComplete"), 90)
    until(lambda: ("AgentComplete", "resolved") in stored(own.exporter.state_dir, "alertname, status"))
    finisher.answer("Done. All the tests pass again.")
    until(lambda: len(slack("finisher")) > 1 and len(pagerduty("builder")) > 2, lambda: other.service, 90)

    assert [each["title"] for each in slack("finisher")] == ["finisher has finished"] * 2
    (_, answered), *rest = pagerduty("builder")
    assert dict(rest)["resolve"] == answered != dict(rest)["trigger"]
    assert not pagerduty("finisher")
    for each in (own, other):
        until(lambda each=each: each.phone.text.count("builder") > 1, lambda each=each: each.phone.text, 90)
        assert [each.phone.text.count(text) for text in ("usage limit", "asker", "builder")] == [1, 1, 2]
        assert "finisher" not in each.phone.text and b"esolved" not in each.terminal.seen
    assert f"{PAGE}/?need=" in other.phone.text
