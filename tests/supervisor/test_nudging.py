"""Who gets a nudge. tests/core/test_stops.py has each way in which an agent may have stopped."""

import json

from panewatch.config.supervision import Nudge
from panewatch.supervisor.auto_prompts import is_due
from tests.supervisor.builders import NOW, agent
from tests.support.exporter import fetch


def test_a_nudge_names_an_agent_as_its_team_does_or_in_full():
    twin = agent("shop.builder", shared_name="builder")
    patterns = ("builder", "shop.builder", "blog.builder", "qa")
    due = [is_due(Nudge(prompt="go", agent=each), twin, NOW - 9000, (), (), NOW) for each in patterns]
    assert due == [True, True, False, False]


def test_an_alert_nudges_no_agent_that_a_person_had_stopped_before_a_restart(simulation, supervise):
    names = ["stopped", "asking", "idle"]
    stopped, asking, idle = simulation.start_many(names)
    for each in (stopped, asking, idle):
        each.prompt()
    stopped.interrupt()
    asking.answer("Which one should I keep?")
    idle.answer()
    exporter = supervise('[supervision]\nnudge = {prompt = "go on", alerts = ["AgentStuck"]}', "act", "--stuck-after=1")
    idle.answer("@IDLE → @ALL: The schema has changed.")
    for each in (stopped, asking):
        exporter.until_audited(each.name, "message", "delivered")
        each.answer("Noted.")
    exporter.crash_and_restart()
    exporter.until(lambda scrape: scrape.states == dict.fromkeys(names, ("stuck", "idle")))

    token = {"Authorization": "Bearer " + (exporter.state_dir / "webhook-token").read_text().strip()}
    alerts = [{"status": "firing", "labels": {"alertname": "AgentStuck", "agent": name}} for name in names]
    assert fetch(f"{exporter.url}/api/alerts", json.dumps({"alerts": alerts}).encode(), token)[0] == 200
    exporter.until_audited("idle", "message", "delivered")
    assert [name for name in names if exporter.audited(name, "chore")] == ["idle"]
