"""The state folder that commit b92f2da wrote, opened by today's exporter while its agents still run."""

import contextlib
import json
import os
import shutil
import sqlite3
import time
from pathlib import Path

import pytest

from panewatch.system.processes import this_system
from tests.faults.checks import FAST, after_runs, no_traceback
from tests.supervisor.supervised import Supervised
from tests.support.claude_records import answer, as_lines, boxed, dialog, prompt
from tests.support.exporter import fetch, panewatch

RELEASED = Path(__file__).parents[1] / "released/b92f2da"
SHOWN = json.loads((RELEASED / "shown.json").read_text())
THEN = "/tmp/released"
KEPT = ("name", "state", "reason", "since", "indicators", "tokens", "costDollars", "model", "contextTokens")


class Upgraded:
    """The folder names processes and paths that are long gone, so they are replaced by this test's own."""

    def __init__(self, tmux, home):
        self.home, self.state = home, home / "exporter/state"
        shutil.copytree(RELEASED / "state", self.state)
        shutil.copytree(RELEASED / "claude-dir", home / "claude-dir")
        (home / "claude").symlink_to("/bin/sleep")
        self.transcripts = {}
        with self.database() as database:
            for number, path, record in database.execute("SELECT id, path, record FROM conversations").fetchall():
                moved = (os.fsencode(self._moved(os.fsdecode(path))), self._moved(record), number)
                database.execute("UPDATE conversations SET path = ?, record = ? WHERE id = ?", moved)
            for name, record in database.execute("SELECT agent, record FROM agent_state").fetchall():
                record = self._revived(tmux, json.loads(self._moved(record)))
                database.execute("UPDATE agent_state SET record = ? WHERE agent = ?", (json.dumps(record), name))
        self.exporter = Supervised(home / "exporter", tmux.socket, home / "claude-dir", "", "act", *FAST)
        (home / "exporter/config.toml").write_text("stuck_after = 1e9\n[supervision]\nexpire_after = 1e9\n")

    @contextlib.contextmanager
    def database(self, name="agent-state.db"):
        with contextlib.closing(sqlite3.connect(self.state / name)) as connection, connection:
            yield connection

    def agents(self):
        self.exporter.until(lambda scrape: len(scrape.select("panewatch_agent_turns_total")) >= len(self.transcripts))
        return {agent["name"]: agent for agent in self.exporter.json("/api/agents")}

    def _moved(self, text):
        return text.replace(f"{THEN}/", f"{self.home}/")

    def _revived(self, tmux, record):
        name, process, sessions = record["name"], record["sighting"], self.home / "claude-dir/sessions"
        session = json.loads(self._moved((sessions / f"{process['pid']}.json").read_text()))
        (sessions / f"{process['pid']}.json").unlink()
        if record["timeline"]["state"] == "exited":
            return record
        self.transcripts[name] = Path(record["transcript"])
        (screen := self.home / f"{name}.txt").write_text(dialog() if session["status"] == "waiting" else boxed())
        Path(process["cwd"]).mkdir(parents=True, exist_ok=True)
        pane = tmux.session(name, f"cat {screen}; exec {self.home}/claude 600", process["cwd"])
        pid, server = tmux("display-message", "-p", "-t", pane, "#{pane_pid} #{pid}-#{start_time}").split()
        start = this_system().read(int(pid)).start
        (sessions / f"{pid}.json").write_text(json.dumps(session | {"pid": int(pid), "procStart": start}))
        process |= {"pid": int(pid), "process_start": start}
        return record | {"server": server, "place": record["place"] | {"pane": pane}}


@pytest.fixture
def upgraded(tmux, home):
    upgraded = Upgraded(tmux, home)
    yield upgraded
    upgraded.exporter.stop()
    no_traceback(upgraded.exporter)


def test_it_opens_whole(upgraded):
    with upgraded.database() as database:
        # A crash is shown for a day, and transitions are kept for two hours, so these are made a minute old.
        (record,) = database.execute("SELECT record FROM agent_state WHERE agent = 'crashed'").fetchone()
        record, crashed_at = json.loads(record), time.time() - 60
        record["timeline"] |= {"since": crashed_at, "advanced_at": crashed_at}
        database.execute("UPDATE agent_state SET record = ? WHERE agent = 'crashed'", (json.dumps(record),))
        shift = crashed_at - database.execute("SELECT max(at) FROM transitions").fetchone()[0]
        database.execute("UPDATE transitions SET at = at + ?", (shift,))
        events = database.execute("SELECT * FROM counted").fetchall()
    with upgraded.database("supervisor.db") as database:
        for table, column in (("audit", "at"), ("messages", "created_at")):
            database.execute(f"UPDATE {table} SET {column} = {column} + ?", (shift,))
        database.execute("UPDATE registry SET rank = rank + ?", (shift,))
    exporter = upgraded.exporter.start()
    agents = upgraded.agents()
    for then in SHOWN["agents"]:
        then = then | {"since": crashed_at} if then["name"] == "crashed" else then
        assert {key: agents[then["name"]][key] for key in KEPT} == {key: then[key] for key in KEPT}
        transitions = exporter.json(f"/api/agents/{then['name']}/transitions")
        assert transitions == [each | {"at": each["at"] + shift} for each in SHOWN["transitions"][then["name"]]]
    needs = {name: agent["need"]["kind"] for name, agent in agents.items() if agent["need"]}
    assert needs == {"api": "permission", "docs": "asked", "crashed": "crashed"}

    assert exporter.ask("audit")[: len(SHOWN["audit"])] == [
        each | {"at": each["at"] + shift} for each in SHOWN["audit"]
    ]
    assert panewatch("registry", "export", "--state-dir", upgraded.state).stdout.startswith(SHOWN["registry"])
    exporter.until(lambda scrape: scrape.value("panewatch_supervisor_queue_depth", status="queued") == 1)
    token = {"Authorization": "Bearer " + (upgraded.state / "webhook-token").read_text()}
    _, reply = fetch(f"{exporter.url}/api/alerts", json.dumps({"alerts": [SHOWN["alert"]]}).encode(), token)
    assert json.loads(reply)["repeat"] == 1
    with upgraded.database() as database:
        assert database.execute("SELECT * FROM counted").fetchall() == events
        assert database.execute("SELECT count(*) FROM figures").fetchone() == (6,)
    assert (upgraded.state / "agent-state.db.v1.backup").exists()


def test_reading_goes_on_from_the_saved_offset(upgraded):
    """What lies before it is made unreadable, but for the last bytes, by which the file is known."""
    transcript = upgraded.transcripts["docs"]
    read = transcript.read_bytes()
    transcript.write_bytes(b"?\n" * 100 + read[200:] + as_lines([prompt(), answer("Kept.")]).encode())
    upgraded.exporter.start().until(lambda scrape: scrape.value("panewatch_agent_turns_total", agent="docs") == 3)
    assert after_runs(upgraded.exporter).value("panewatch_transcript_malformed_lines_total") == 0


def test_a_price_that_is_added_afterwards_applies_to_what_was_stored(upgraded):
    with (upgraded.home / "exporter/config.toml").open("a") as config:
        config.write('[prices."house-model"]\ninput = 1e6\noutput = 0\ncache_read = 0\ncache_write = 0\n')
    scrape = upgraded.exporter.start().until(lambda each: each.select("panewatch_agent_turns_total", agent="api"))
    tokens = scrape.value("panewatch_agent_tokens_total", agent="api", model="house-model", token_type="input")
    assert scrape.value("panewatch_agent_cost_dollars_total", agent="api", model="house-model") == tokens > 0


@pytest.mark.parametrize(
    "damage",
    ["json_set(record, '$.counts.of_a_later_release', 7)", "'{\"counts\": 7'", "json_set(record, '$.tokens', 7)"],
)
def test_an_account_with_an_unknown_counter_or_none_that_can_be_read_is_shown_whole(upgraded, damage):
    with upgraded.database() as database:
        database.execute(f"UPDATE accounts SET record = {damage} WHERE name = 'docs'")
    upgraded.exporter.start()
    (then,) = [each for each in SHOWN["agents"] if each["name"] == "docs"]
    assert {key: upgraded.agents()["docs"][key] for key in KEPT} == {key: then[key] for key in KEPT}
