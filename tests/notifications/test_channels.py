"""A real exporter, real tmux and a listener on loopback, with no Prometheus."""

import asyncio
import contextlib
import signal
import sqlite3
import subprocess
import time

import psutil
import pytest

from panewatch.server.notifications.message import trial_message
from panewatch.server.notifications.sender import SendFailed, sender_for
from panewatch.server.web.tokens import admin_token
from tests.notifications.listener import SECRET, Listener, ask_permission
from tests.support import faketime
from tests.support.exporter import fetch, panewatch
from tests.support.simulation import Simulation
from tests.support.waiting import free_port, until

SENT, FAILURES = "panewatch_notifications_sent_total", "panewatch_notification_failures_total"
PENDING = "panewatch_notifications_pending"


def need_id(exporter, name):
    return until(lambda: exporter.json(f"/api/agents/{name}").get("need"))["id"]


def test_each_need_is_told_once_through_a_kill_and_a_storm_is_one_digest(home, tmux):
    subprocess.run(["git", "init", "-q", "-b", "fix-tax", home / "shop"], check=True)
    with Listener() as hook, Listener() as ntfy, Simulation(tmux, home) as simulation:
        builder, done = simulation.start("builder", home / "shop"), simulation.start("done")
        storm = simulation.start_many([f"storm-{number}" for number in range(10)])
        flags = ("--notify-after", 0, "--public-url", "https://desk.example/watch/")
        with simulation.exporter(*flags, env={"PANEWATCH_NOTIFY": f"{hook.json_url},{ntfy.ntfy_url}"}) as exporter:
            done.prompt()
            done.answer("All done, and the tests pass.")
            ask_permission(builder)
            for listener in (hook, ntfy):
                listener.until_told("builder")
            exporter.stop(signal.SIGKILL)
            for simulated in storm:
                ask_permission(simulated)
            exporter.start()
            for listener in (hook, ntfy):
                listener.until_told("storm")
                lone, digest = listener.taken
                assert lone["title"] == "builder (shop, fix-tax) asks for permission to run a command"
                assert lone["message"] == f"https://desk.example/watch/?need={need_id(exporter, 'builder')}"
                assert digest["title"] == "10 agents need you"
                assert all(digest["message"].count(simulated.name) for simulated in storm)
                assert "db-reset" not in listener.text and "done" not in listener.text
            assert exporter.json("/api/agents/done")["need"]["kind"] == "review"
            assert ntfy.taken[0]["topic"] == SECRET
            exporter.until(lambda scrape: scrape.value(SENT, channel="json") == scrape.value(SENT, channel="ntfy") == 1)


def test_channels_that_fail_or_hang_hold_up_nothing_and_keep_their_secret(home, tmux):
    with Listener(500) as failing, Listener(None) as hanging, Listener() as sound, Simulation(tmux, home) as simulation:
        answered, standing, seen = simulation.start_many(["answered", "standing", "seen"])
        (home / "config.toml").write_text("[notifications]\nprivate_text = true\n")
        flags = ["--config", home / "config.toml", "--notify-after", 0, "--log-level", "debug"]
        flags += ["--notify", failing.ntfy_url, "--notify", hanging.json_url, "--notify", sound.json_url]
        with simulation.exporter(*flags) as exporter:
            for simulated in (answered, standing, seen):
                ask_permission(simulated, f"make {simulated.name}")
            for name in ("answered", "standing", "seen"):
                sound.until_told(f"make {name}")
            scrape = exporter.until(lambda scrape: scrape.value(FAILURES, channel="ntfy") >= 2 and hanging.attempts, 90)
            assert scrape.value("panewatch_notification_channel_up", channel="ntfy") == 0
            assert scrape.value("panewatch_notification_channel_up", channel="json-2") == 1
            assert scrape.value(PENDING, channel="json") == scrape.value(PENDING, channel="ntfy") == 3

            answered.approve()
            token = {"Authorization": f"Bearer {admin_token(exporter.state_dir)}"}
            assert fetch(f"{exporter.url}/api/needs/{need_id(exporter, 'seen')}/seen", b"{}", token)[0] == 200
            exporter.until(lambda scrape: scrape.value(PENDING, channel="ntfy") == 1)
            ports = {f"PANEWATCH_{name}_PORT": str(free_port()) for name in ("PROMETHEUS", "ALERTMANAGER", "GRAFANA")}
            report = panewatch("doctor", "--url", exporter.url, env=ports).stdout
            assert "warn  The channel ntfy is failing: it answered with status 500" in report
            assert "All is well" not in report
            shown = [report, scrape.text, fetch(f"{exporter.url}/api/notifications")[1]]
            children = psutil.Process(exporter.process.pid).children()
            for child in children:
                with contextlib.suppress(psutil.Error):
                    shown += child.cmdline()

            told = sound.text
            exporter.stop()
            assert exporter.process.returncode == 0
            assert not psutil.wait_procs(children, timeout=20)[1]
            failing.status = hanging.status = 200
            exporter.start()
            for listener in (failing, hanging):
                listener.until_told("standing")
                assert [each["message"].split("\n")[0] for each in listener.taken] == ["make standing"]
            assert sound.text == told
    shown += [file.read_text("latin-1") for file in (exporter.log, *exporter.state_dir.rglob("*")) if file.is_file()]
    assert not [text for text in shown if SECRET in text]
    assert "Cannot notify through ntfy" in exporter.log.read_text()


def test_what_is_open_when_quiet_hours_end_is_told_then_though_nothing_can_be_stored(home, tmux):
    clock = faketime.SteppedClock(home)
    (home / "config.toml").write_text('[notifications]\nquiet_hours = "22:00-07:00"\n')
    # A zone in which it is now between 23:00 and midnight.
    env = clock.env | {"TZ": f"AAA{time.gmtime().tm_hour - 23:+d}"}
    with Listener() as phone, Simulation(tmux, home) as simulation:
        ends, stands, later = simulation.start_many(["ends", "stands", "later"])
        flags = ("--config", home / "config.toml", "--notify", phone.json_url, "--notify-after", 0)
        with simulation.exporter(*flags, env=env, command=faketime.PANEWATCH) as exporter:
            with contextlib.closing(sqlite3.connect(exporter.state_dir / "notifications.db")) as database:
                database.execute("CREATE TRIGGER full BEFORE INSERT ON sent BEGIN SELECT RAISE(FAIL, 'disk full'); END")
            ask_permission(ends)
            ask_permission(stands)
            first = exporter.until(lambda scrape: scrape.value(PENDING) == 2)
            # Long enough, by the exporter's own count, for a message that was not held back to have been sent.
            waited = "panewatch_agent_need_seconds_total"
            exporter.until(lambda scrape: scrape.value(waited, agent="ends") > first.value(waited, agent="ends") + 5)
            ends.approve()
            exporter.until(lambda scrape: scrape.value(PENDING) == 1)
            assert exporter.json("/api/notifications")["isQuiet"] and not phone.attempts

            clock.step(8 * 3600)
            phone.until_told("stands")
            until(lambda: not exporter.json("/api/notifications")["storeUp"])
            ask_permission(later)
            phone.until_told("later")
            assert [each["title"].split()[0] for each in phone.taken] == ["stands", "later"]


def test_a_send_that_outlasts_its_deadline_is_killed():
    async def send(url):
        async with sender_for(url) as sender:
            await sender.send(trial_message("http://page"), deadline=1)

    before = psutil.Process().children()
    with Listener(None) as hanging, pytest.raises(SendFailed, match="it hung"):
        asyncio.run(send(hanging.json_url))
    assert psutil.Process().children() == before


def test_apprise_is_not_loaded_without_a_channel(home, tmux):
    with Simulation(tmux, home).exporter(env={"PYTHONPROFILEIMPORTTIME": "1"}) as exporter:
        assert exporter.json("/api/notifications")["channels"] == []
    imported = [line.rpartition("|")[2].strip() for line in exporter.log.read_text().splitlines()]
    assert "panewatch.server.notifications.sender" in imported and "apprise" not in imported
    assert not (exporter.state_dir / "notifications.db").exists()


def test_a_bad_url_stops_the_exporter_and_is_not_shown(home, tmux):
    exporter = Simulation(tmux, home).exporter("--notify", "json://127.0.0.1:1", "--notify", f"slack://{SECRET}")
    done = subprocess.run(exporter.command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert done.stderr.startswith("panewatch: URL number 2 of `notify` cannot be used: a part that slack:// needs")
    assert SECRET not in done.stdout + done.stderr


def test_notify_tries_each_channel_and_reports_on_each(home, tmux):
    nowhere = {"PANEWATCH_LISTEN": f"127.0.0.1:{free_port()}"}
    with Listener() as sound, Listener(403) as failing:
        urls = f"{sound.json_url} {failing.ntfy_url}, json://127.0.0.1:{free_port()}/{SECRET}"
        done = panewatch("notify", "--test", env=nowhere | {"PANEWATCH_NOTIFY": urls})
        assert (done.returncode, done.stderr) == (1, "")
        assert done.stdout.splitlines() == [
            "json: sent.",
            "ntfy: failed: it answered with status 403.",
            "json-2: failed: the connection was refused.",
        ]
        with Simulation(tmux, home).exporter("--notify", sound.ntfy_url) as exporter:
            done = panewatch("notify", "--test", "--url", exporter.url, "--state-dir", exporter.state_dir)
            assert (done.returncode, done.stdout) == (0, "ntfy: sent.\n")
            assert fetch(f"{exporter.url}/api/notifications/test", b"{}")[0] == 401
        assert [each["title"] for each in sound.taken] == ["A test from panewatch"] * 2
    done = panewatch("notify", "--test", env=nowhere)
    assert done.returncode == 1 and "No channel is set" in done.stderr
