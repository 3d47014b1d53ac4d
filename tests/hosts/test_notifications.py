"""What a person is told of other hosts, through a real channel, with and without Alertmanager's word of the same."""

import json
from types import SimpleNamespace

import pytest

from panewatch.config.notifications import Notifications
from panewatch.config.settings import StackSettings
from panewatch.server.alerts import receiver
from panewatch.server.alerts.payload import parse_alerts
from panewatch.server.hosts.alerts import alert_here
from panewatch.server.notifications import host_notices, notifier, schedule
from panewatch.server.notifications import service as notifications
from panewatch.server.notifications.overlap import overlap_of
from panewatch.server.web.tokens import webhook_token
from tests.alerts.parts import Terminal, json_lines
from tests.hosts import fleet
from tests.notifications.listener import Listener
from tests.support.waiting import until
from tests.web.pages import asking_to_run, needing
from tests.web.served import agent

machine = fleet.machine


class Supervisor:
    """A part that notes the alerts which the supervisor would act on."""

    def __init__(self):
        self.heard = []

    def install(self, app, runtime):
        runtime.alert_listeners.append(lambda alert: self.heard.append(alert["labels"]["instance"]))


@pytest.fixture
def phone(monkeypatch):
    monkeypatch.setattr(schedule, "_SETTLE_SECONDS", 0)
    monkeypatch.setattr(schedule, "_GATHER_SECONDS", 0)
    monkeypatch.setattr(notifier, "_TICK_SECONDS", 0.05)
    with Listener() as listener:
        yield listener


def alert(name, summary, instance="build", notes=(), **labels):
    labels |= {"alertname": name, "instance": instance, "severity": "critical"}
    return {"status": "firing", "labels": labels, "annotations": {"summary": summary, **dict(notes)}}


def waiting(name, instance="build"):
    notes = {"need": f"{name}-need", "kind": "permission", "url": "http://127.0.0.1:3848/?need=x", "command": "tmux"}
    return alert("AgentWaiting", f"{name} is waiting for you", instance, notes, agent=name)


def post(near, *alerts):
    headers = {"Authorization": f"Bearer {webhook_token(near.folder)}"}
    assert near.request("/api/alerts", headers, "POST", json.dumps({"alerts": alerts})).status == 200


def titles_up_to_now(near, phone):
    """A last alert shows that nothing else was due, which would have gone before it or with it."""
    last = f"The end {len(phone.taken)}"
    post(near, alert(last, last, instance=""))
    phone.until_told(last)
    assert phone.taken[-1]["title"] == last
    return [each["title"] for each in phone.taken if not each["title"].startswith("The end")]


def test_a_need_and_an_outage_are_each_told_once(machine, phone, monkeypatch, home):
    monkeypatch.setattr(host_notices, "SHORTEST_GRACE_SECONDS", 3600)
    far, supervisor, log = machine(asking_to_run("api", cwd="/work/shop")).start(), Supervisor(), home / "alerts.jsonl"
    settings = {"notify": (phone.json_url,), "notify_after": 0, "alert_command": f"cat >> {log}"}
    settings["stack"] = StackSettings(scrape=("gpu=127.0.0.1:1",))
    near = machine(agent("api"), parts=(notifications, receiver, supervisor), **settings).follow(build=far).start()
    need = "build/api (shop) asks for permission to run a command"
    phone.until_told(f"{need}\n{near.url}/?need=build.api-need")

    post(
        near,
        waiting("api"),
        waiting("ended"),
        {**waiting("api", "gpu"), "labels": {"instance": "gpu", "severity": "none"}},
    )
    until(lambda: len(json_lines(log)) == 3)
    (handed_on,) = (each for each in json_lines(log) if each["labels"].get("agent") == "api")
    assert handed_on["annotations"] == {
        "summary": "build/api is waiting for you",
        "kind": "permission",
        "need": "build.api-need",
        "url": f"{near.url}/?need=build.api-need",
        "command": near.agents()["build/api"]["jumpCommand"],
    }
    assert supervisor.heard == []
    for restarted in (far, near):
        restarted.stop()
        restarted.start()
        near.until_host("build", "up")
    assert titles_up_to_now(near, phone) == [need]

    far.stop()
    near.until_host("build", "away")
    post(near, alert("PanewatchDown", "panewatch on build is down"))
    phone.until_told("The host build is away")
    monkeypatch.setattr(host_notices, "SHORTEST_GRACE_SECONDS", 0)
    near.stop()
    near.start()
    assert titles_up_to_now(near, phone) == [need, "The host build is away"]
    assert supervisor.heard == ["", ""]

    far.publish(asking_to_run("api"), asking_to_run("web"))
    far.start()
    phone.until_told("build/web asks")
    far.stop()
    until(lambda: phone.text.count("The host build is away") == 2, "the next outage", 90)
    assert phone.text.count("build/api") == 1


def test_a_need_that_only_prometheus_sees_is_told_and_not_again_when_its_host_is_back(
    machine, phone, monkeypatch, tmux
):
    monkeypatch.setattr(host_notices, "SHORTEST_GRACE_SECONDS", 3600)
    far = machine(asking_to_run("api"))
    settings = {"notify": (phone.json_url,), "notify_after": 0, "notifications": Notifications(terminal=True)}
    near = machine(parts=(notifications, receiver), **settings).follow(build=far).start()
    tmux.session("elsewhere")
    near.publish(servers={str(tmux.socket): "up"})
    with Terminal(tmux, "elsewhere") as terminal:
        post(near, waiting("api"))
        terminal.until_shown("panewatch: build/api is waiting for you")
        phone.until_told(f"{near.url}/?need=build.api-need")
        far.start()
        near.until_agents("build/api")
        post(near, {**waiting("api"), "status": "resolved"})
        assert titles_up_to_now(near, phone) == ["build/api is waiting for you"]
        terminal.until_shown("panewatch: The end")
        assert terminal.bells == 2


def test_alerts_that_give_no_id_are_matched_to_far_needs_too(machine):
    crashed = (needing(name, "exited", "crashed", "crashed", need_id="lost") for name in "ab")
    far, parts = machine(*crashed, needing("c", "error", "rate_limit", "limit")).start(), []
    near = machine(parts=[SimpleNamespace(install=lambda app, runtime: parts.append(runtime))]).follow(build=far)
    near.start().until_agents("build/a", "build/b", "build/c")

    def reported(sent):
        (parsed,), hosts = parse_alerts(json.dumps({"alerts": [sent]})), parts[0].hosts
        return overlap_of(alert_here(parsed, hosts, near.url), near.hub.snapshot, near.settings, hosts)[1:]

    assert reported(alert("AgentCrashed", "A server has died", notes={"kind": "crashed"})) == (True, ("build.lost",))
    assert reported(alert("UsageLimitReached", "Stopped 1 agent", "")) == (True, ("build.c-need",))
    assert reported(alert("UsageLimitReached", "Stopped 2 agents", "")) == (False, ())
    assert [need["agents"] for need in near.get("/api/needs")] == [["build/c"], ["build/a", "build/b"]]
