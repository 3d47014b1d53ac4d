import asyncio
import contextlib
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from panewatch.server.alerts.command import AlertCommand
from panewatch.server.alerts.history import History
from panewatch.server.alerts.payload import parse_alerts
from panewatch.server.web.tokens import admin_token
from tests.alerts.parts import Webhook, alert, json_lines, stored
from tests.support.waiting import until


def parsed(*alerts):
    return parse_alerts(json.dumps({"alerts": alerts}).encode())


def test_only_the_webhooks_own_token_opens_it(home):
    body = json.dumps({"alerts": [alert()]}).encode()
    with Webhook(home) as webhook:
        assert [webhook.post(body, token)[0] for token in ("", "wrong", admin_token(webhook.state_dir))] == [401] * 3
        assert webhook.heard == stored(webhook.state_dir) == []
        assert webhook.post(body)[0] == 200


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "truncated"),
        (b"alerts=1", "malformed"),
        (b"[]", "Expected `object`"),
        (b"{}", "missing required field `alerts`"),
        (b'{"alerts": [{"status": "firing", "labels": {}}, {"status": "on", "labels": {}}]}', "$.alerts[1].status"),
        (b'{"alerts": [{"status": "firing", "labels": {"agent": 1}}]}', "$.alerts[0].labels"),
        (b'{"alerts": [{"status": "firing", "labels": {"agent": "\\ud800 long enough"}}]}', "malformed"),
        (b'{"alerts": [{"status": "firing", "labels": {"agent": "\xff"}}]}', "This is not an Alertmanager webhook"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_whole_with_its_cause(home, body, cause):
    with Webhook(home) as webhook:
        status, reply = webhook.post(body)
        assert (status, webhook.heard, stored(webhook.state_dir)) == (400, [], [])
        assert cause in reply["error"]


def test_news_is_told_from_repeats_across_a_restart(home):
    log, later = home / "log", alert(start="2026-01-02T00:00:00Z")
    with Webhook(home, alert_command=f"cat >> {log}") as webhook:
        assert webhook.send(alert()) == {"firing": 1}
        assert webhook.send(alert(summary="reworded"), alert("other")) == {"repeat": 1, "firing": 1}
        assert webhook.heard == [alert(), alert("other")]
        until(lambda: len(json_lines(log)) == 2)
    with Webhook(home, alert_command=f"cat >> {log}") as webhook:
        assert webhook.send(alert(status="resolved"), alert("other")) == {"resolved": 1, "repeat": 1}
        assert webhook.send(alert(status="resolved"), later) == {"repeat": 1, "firing": 1}
        assert webhook.heard == [later]
        counts = webhook.scrape().select("panewatch_alerts_received_total")
        assert {each.labels["status"]: each.value for each in counts} == {"firing": 1, "resolved": 1, "repeat": 2}
        until(lambda: len(json_lines(log)) == 4)
    assert json_lines(log) == [alert(), alert("other"), alert(status="resolved"), later]
    rows = [("builder", "resolved", 2), ("other", "firing", 1), ("builder", "firing", 0)]
    assert stored(webhook.state_dir, "agent, status, repeats") == rows


def test_an_alert_that_fires_again_after_its_resolution_is_news(home):
    with Webhook(home) as webhook:
        tallies = [webhook.send(alert(status=status)) for status in ("firing", "resolved", "firing")]
    assert tallies == [{"firing": 1}, {"resolved": 1}, {"firing": 1}]


@pytest.mark.parametrize("label", ["since", "burst"])
def test_a_need_is_one_alert_though_prometheus_starts_it_again(home, label):
    def started(day, status="firing"):
        sent = alert(status=status, start=f"2026-01-0{day}T00:00:00Z")
        return sent | {"labels": sent["labels"] | {label: "1767225600"}}

    with Webhook(home) as webhook:
        assert webhook.send(started(1)) == {"firing": 1}
    with Webhook(home) as webhook:
        assert [webhook.send(started(2)), webhook.send(started(2, "resolved"))] == [{"repeat": 1}, {"resolved": 1}]
    assert stored(webhook.state_dir, "status") == [("resolved",)]


def test_alerts_without_fingerprints_are_told_apart_by_their_labels(home):
    one, two = ({"status": "firing", "labels": {"agent": name}, "annotations": None} for name in "ab")
    with Webhook(home) as webhook:
        assert webhook.send(one, two, one) == {"firing": 2, "repeat": 1}


def test_copies_that_arrive_together_are_news_once(home):
    with Webhook(home) as webhook, ThreadPoolExecutor(8) as pool:
        list(pool.map(webhook.send, [alert()] * 8))
    assert webhook.heard == [alert()]
    assert stored(webhook.state_dir, "repeats") == [(7,)]


def test_a_listener_that_fails_spoils_nothing(home):
    with Webhook(home) as webhook:
        webhook.runtime.alert_listeners.insert(0, lambda sent: sent["no such key"])
        webhook.send(alert())
    assert webhook.heard == [alert()]


def test_text_stays_text_for_the_command_and_the_database(home):
    sent = alert(f"'); DROP TABLE alerts; $(touch {home}/ran) `touch {home}/ran`\n\x00\x1b✅")
    with Webhook(home, alert_command=f"cat >> {home}/log") as webhook:
        webhook.send(sent)
        assert until(lambda: json_lines(home / "log")) == [sent]
    assert stored(webhook.state_dir, "agent") == [(sent["labels"]["agent"],)]
    assert not (home / "ran").exists()


def test_a_database_that_takes_no_write_loses_nothing(home, caplog):
    with Webhook(home) as webhook, contextlib.closing(sqlite3.connect(webhook.state_dir / "agent-state.db")) as other:
        other.execute("CREATE TRIGGER full BEFORE INSERT ON alerts BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
        assert [webhook.send(alert()), webhook.send(alert())] == [{"firing": 1}, {"repeat": 1}]
        assert (webhook.heard, stored(webhook.state_dir)) == ([alert()], [])
        assert "disk is full" in caplog.text
        other.execute("DROP TRIGGER full")
        webhook.send(alert("other"))
        assert stored(webhook.state_dir, "agent, repeats") == [("builder", 1), ("other", 0)]


def test_it_works_with_no_usable_database_at_all(home):
    (home / "state" / "agent-state.db").mkdir(parents=True)
    with Webhook(home) as webhook:
        assert [webhook.send(alert()), webhook.send(alert())] == [{"firing": 1}, {"repeat": 1}]


def test_the_history_keeps_those_last_heard_of(home):
    async def tell(names):
        history = History(home / "agent-state.db", kept=3)
        await history.load()
        news = [history.note(each, now) for now, each in enumerate(parsed(*map(alert, names)))]
        await history.save()
        return news

    assert asyncio.run(tell("abcadab")) == [True, True, True, False, True, False, True]
    assert stored(home, "agent") == [("a",), ("b",), ("d",)]


def test_a_command_that_fails_is_counted(home, caplog):
    with Webhook(home, alert_command="no-such-program") as webhook:
        webhook.send(alert(description="unread" * 50_000))
        until(lambda: webhook.scrape().value("panewatch_alert_command_failures_total") == 1)
    assert "alert_command ended with status 127" in caplog.text


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_command_that_hangs_is_killed_with_its_children_and_the_next_runs(home):
    async def run():
        script = f"if grep -q hangs; then sleep 600 & echo $! > {home}/pid; wait; else touch {home}/next; fi"
        command = AlertCommand(script, deadline=3)
        for each in parsed(alert("hangs"), alert()):
            command.submit(each)
        await command.close(grace=60)
        return command.failures

    assert asyncio.run(run()) == 1
    assert (home / "next").exists()
    until(lambda: has_ended(home / "pid"))


def test_a_running_command_holds_up_neither_the_reply_nor_shutdown(home):
    with Webhook(home, alert_command=f"echo $$ > {home}/draft; mv {home}/draft {home}/pid; exec sleep 600") as webhook:
        webhook.send(alert())
        until((home / "pid").exists)
        assert not has_ended(home / "pid")
    assert has_ended(home / "pid")
