import re
import subprocess

import pytest
import yaml

from tests.alerts.parts import ALERTS, Alertmanager, Sink
from tests.alerts.test_rules import ALERT_RULES
from tests.support.waiting import until

PLAIN, SLACK, PAGERDUTY = CONFIGS = [
    ALERTS / f"{n}.yml" for n in ("alertmanager", "examples/slack", "examples/pagerduty")
]
LINK = "https://desk.example/?need=3fa1"
ENDED = {"startsAt": "2020-01-01T00:00:00Z", "endsAt": "2020-01-01T00:01:00Z"}


def amtool(*args):
    done = subprocess.run(["amtool", *map(str, args)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def posted(name, agent=None, instance="desk", job="panewatch", since=None, **annotations):
    labels = {"alertname": name, "job": job, "instance": instance, "agent": agent, "since": since}
    labels["severity"] = ALERT_RULES[name]["labels"]["severity"]
    return {"labels": {key: value for key, value in labels.items() if value}, "annotations": annotations}


def quickened(file, folder, sink, others, token="made-up"):
    """The config with short waits. Its webhook is `sink`, and Slack and PagerDuty are `others`."""
    folder.mkdir(exist_ok=True)
    for name, text in {"webhook-token": token, "slack-url": others.url, "pagerduty-key": "made-up"}.items():
        (folder / name).write_text(text)
    text = re.sub(r"(group_wait|group_interval): \w+", r"\1: 1s", file.read_text())
    text = re.sub(r"(slack-url|pagerduty-key)", lambda found: str(folder / found[1]), text)
    text = text.replace("http://127.0.0.1:3848", sink.url)
    return Alertmanager(folder, f"global:\n  pagerduty_url: {others.url}\n{text}")


@pytest.mark.parametrize("config", CONFIGS, ids=lambda file: file.stem)
def test_where_each_alert_goes(config):
    amtool("check-config", config)
    for name, rule in ALERT_RULES.items():
        severity, suffix = rule["labels"]["severity"], "-firing-only" * (name == "AgentCrashed")
        expected = ["nowhere"] if severity == "none" else [f"panewatch{suffix}"]
        if name == "Watchdog":
            expected = ["panewatch-heartbeat"]
        if config is SLACK and severity in ("warning", "info"):
            expected = ["panewatch-notices"]
        if config is PAGERDUTY and severity == "critical":
            expected.insert(0, f"pagerduty{suffix}")
        found = amtool(
            "config", "routes", "test", f"--config.file={config}", f"alertname={name}", f"severity={severity}"
        )
        assert found.split(",") == expected, name


def test_the_examples_keep_the_plain_routes_and_inhibitions():
    plain, slack, pagerduty = (yaml.safe_load(file.read_text()) for file in CONFIGS)
    assert plain["inhibit_rules"] == slack["inhibit_rules"] == pagerduty["inhibit_rules"]
    assert slack["route"]["routes"][-1].pop("receiver") == "panewatch-notices"
    assert plain["route"] == slack["route"] == pagerduty["route"] | {"routes": pagerduty["route"]["routes"][1:-1]}


def test_worse_alerts_inhibit_lesser_ones(home):
    inhibited = [
        posted("AgentWaiting", "a", "dead"),
        posted("PanewatchStale", instance="dead"),
        posted("AgentStuck", "a", "laptop"),
        posted("PanewatchStale"),
        posted("AgentIdle", "a"),
    ]
    heard = [
        posted("PanewatchDown", instance="dead"),
        posted("PanewatchAsleep", instance="laptop"),
        posted("TmuxUnreachable"),
        posted("AgentWaiting", "a"),
        posted("AgentSpendHigh", "a"),
        posted("AgentIdle", "b"),
        posted("AgentIdle", "a", "other"),
        posted("UsageLimitReached", instance=None),
    ]

    def named(alerts):
        return {frozenset(each["labels"].items()) for each in alerts}

    with Sink() as sink, quickened(PLAIN, home, sink, sink) as server:
        server.post(*heard, *inhibited)
        until(lambda: named(server.alerts("inhibited=false")) == named(heard), lambda: server.alerts("inhibited=false"))
        assert named(server.alerts()) == named(heard + inhibited)


def test_a_limit_and_an_outage_are_one_notification_each(home):
    limits = [posted("UsageLimitReached", instance=None, job=job) for job in ("desks", "pods")]
    errors = [posted("AgentError", f"a{number}", f"host{number % 3}") for number in range(30)]
    with Sink() as sink, quickened(PLAIN, home, sink, sink) as server:
        server.post(*limits, *errors)
        until(lambda: sum(len(body["alerts"]) for body in sink.bodies) >= 32, lambda: sink.bodies)
    sizes = sorted((body["groupLabels"]["alertname"], len(body["alerts"])) for body in sink.bodies)
    assert sizes == [("AgentError", 30), ("UsageLimitReached", 2)]


def test_the_end_of_a_crash_is_not_announced_but_the_next_crash_is(home):
    crash, wait = posted("AgentCrashed", "a"), posted("AgentWaiting", "b")

    def sent(name):
        return [body["status"] for body in sink.bodies if body["groupLabels"]["alertname"] == name]

    with Sink() as sink, quickened(PLAIN, home, sink, sink) as server:
        server.post(crash)
        until(lambda: sent("AgentCrashed"))
        server.post(crash | ENDED)
        # Two whole rounds of another alert, by when the crash's end has been dealt with.
        for rounds in (1, 2):
            server.post(wait)
            until(lambda rounds=rounds: sent("AgentWaiting").count("firing") == rounds)
            server.post(wait | ENDED)
            until(lambda rounds=rounds: sent("AgentWaiting").count("resolved") == rounds)
        server.post(crash)
        until(lambda: len(sent("AgentCrashed")) > 1)
    assert sent("AgentCrashed") == ["firing", "firing"]


def example_bodies(config, home):
    """What the service is sent when a page fires, and when it ends."""
    texts = {"summary": "<!here> is waiting", "description": "It asks.", "command": "tmux -S '/a b' attach 2>x"}
    page = posted("AgentWaiting", "<!here>", url=LINK, **texts)
    with Sink() as sink, Sink() as service, quickened(config, home, sink, service) as server:
        server.post(page)
        until(lambda: service.bodies and sink.bodies, (home / "alertmanager.log").read_text)
        server.post(page | ENDED)
        until(lambda: len(service.bodies) == 2, (home / "alertmanager.log").read_text)
    return service.bodies


def test_what_slack_is_sent(home):
    firing, resolved = (body["attachments"][0] for body in example_bodies(SLACK, home))
    assert firing["title"] == firing["fallback"] == "&lt;!here&gt; is waiting"
    assert firing["text"] == "&lt;!here&gt; on desk: It asks.\n```tmux -S '/a b' attach 2&gt;x```\n"
    assert firing["title_link"] == LINK
    assert resolved["title"] == "Resolved: &lt;!here&gt; is waiting"


def test_what_pagerduty_is_sent(home):
    firing, resolved = example_bodies(PAGERDUTY, home)
    assert (firing["event_action"], firing["routing_key"]) == ("trigger", "made-up")
    assert firing["payload"]["summary"] == "<!here> is waiting. It asks."
    assert firing["payload"]["custom_details"]["panes"].endswith("\n<!here> on desk: tmux -S '/a b' attach 2>x\n")
    assert firing["links"] == [{"href": LINK, "text": "Open in panewatch"}]
    assert (resolved["event_action"], resolved["dedup_key"]) == ("resolve", firing["dedup_key"])


def test_any_text_reaches_pagerduty_as_text(home):
    texts = ["007", "%1", "a: b", "- a", "'a", '"a": "b"', "a\nb: c\n---\n- d", "# a", "[a]", "{{ a }}", "null", "a:"]
    pages = [posted("AgentWaiting", text, summary=text, command=text) for text in texts]
    with Sink() as sink, Sink() as service, quickened(PAGERDUTY, home, sink, service) as server:
        server.post(*pages, posted("PanewatchDown", instance="far", summary="down"))
        until(lambda: len(service.bodies) > len(texts), (home / "alertmanager.log").read_text)
    details = {body["payload"]["summary"]: body["payload"]["custom_details"] for body in service.bodies}
    heading = "To go to a pane, run its command on its host.\n"
    assert details["down. "]["panes"] == heading
    for text in texts:
        assert details[f"{text}. "]["panes"] == f"{heading}{text} on desk: {text}\n"
        assert f"\n - agent = {text}\n" in details[f"{text}. "]["firing"]
    assert not any(body.get("links") for body in service.bodies)


def test_a_large_group_fits_slack_and_pagerduty(home):
    names = [f"agent-{number:03}-{'<' * 20}" for number in range(300)]
    crashes = [posted("AgentCrashed", name, summary=f"{name} has crashed", command="x" * 200) for name in names]
    with Sink() as sink, Sink() as slack, Sink() as pagerduty:
        for config, service in ((SLACK, slack), (PAGERDUTY, pagerduty)):
            with quickened(config, home / config.stem, sink, service) as server:
                server.post(*crashes)
                until(lambda service=service: "(300 alerts)" in str(service.bodies), lambda: sink.bodies)
    text, event = slack.bodies[-1]["attachments"][0]["text"], pagerduty.bodies[-1]["payload"]
    assert "agent-030-" in text and "<" not in text and len(text) < 8000
    assert "agent-029-" in event["summary"] and len(event["summary"]) <= 1024
    assert all(name in event["custom_details"]["panes"] for name in names)


def test_slack_hears_of_a_notice_again_while_another_of_its_group_goes_on(home):
    first, other, again = (posted("AgentUnknown", agent, since=since) for agent, since in ("a1", "b1", "a2"))
    with Sink() as sink, Sink() as slack, quickened(SLACK, home, sink, slack) as server:
        server.post(first, other)
        until(lambda: slack.bodies and "a on desk" in str(slack.bodies[-1]) and "b on desk" in str(slack.bodies[-1]))
        before = len(slack.bodies)
        server.post(first | ENDED)
        until(lambda: any(alert["status"] == "resolved" for body in sink.bodies for alert in body["alerts"]))
        server.post(again)
        until(lambda: len(slack.bodies) > before)
    assert ["a on desk" in str(body) for body in slack.bodies[before:]] == [True]
