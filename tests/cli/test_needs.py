"""Needs from end to end: the records, the metrics, the routes and the commands."""

import json
import signal

import pytest

from tests.faults.checks import FAST, after_runs, no_traceback, paused
from tests.support.exporter import fetch, panewatch
from tests.support.simulation import Simulation
from tests.support.terminal import attached

SINCE = "panewatch_agent_need_since_timestamp_seconds"


@pytest.fixture
def simulation(tmux, home):
    with Simulation(tmux, home) as simulation:
        yield simulation


@pytest.fixture
def exporter(simulation):
    with simulation.exporter(*FAST) as exporter:
        yield exporter
    no_traceback(exporter)


def run(exporter, *words):
    return panewatch(*words, "--url", exporter.url, "--state-dir", exporter.state_dir)


def token(exporter):
    return {"Authorization": "Bearer " + (exporter.state_dir / "token").read_text()}


def needs(exporter):
    return json.loads(run(exporter, "needs", "--json").stdout)


def test_every_reader_gives_the_same_need(simulation, exporter):
    api, docs, done = simulation.start_many(["api", "docs", "done"])
    docs.prompt("Tidy the secret pages")
    docs.answer("Should I keep the secret page?")
    done.prompt()
    done.answer("Task complete.")
    api.call("Bash", "make secret", ask=True)
    scrape = exporter.until(lambda each: len(each.select(SINCE)) == 3)
    listed = needs(exporter)
    assert [(each["agent"], each["kind"]) for each in listed] == [
        ("api", "permission"),
        ("docs", "asked"),
        ("done", "review"),
    ]
    for need in listed:
        record = exporter.json(f"/api/agents/{need['agent']}")
        assert record["need"] == {key: need[key] for key in ("id", "kind", "since")}
        assert record["needsPerson"] == (need["kind"] != "review")
        assert scrape.value(SINCE, agent=need["agent"], kind=need["kind"]) == pytest.approx(need["since"], abs=1e-6)
    assert "make secret" in listed[0]["text"]
    assert " 2 need you: api, docs " in run(exporter, "status", "--line").stdout
    assert "2 things need you" in run(exporter, "scan").stdout

    assert fetch(f"{exporter.url}/api/needs")[0] == 401
    assert "secret" not in fetch(f"{exporter.url}/api/agents")[1] + scrape.text + exporter.log.read_text()
    assert exporter.json("/api/agents/docs", token(exporter))["title"] == "Tidy the secret pages"


def test_a_dialog_has_its_own_age_after_another_and_after_downtime(simulation, exporter):
    def next_dialog():
        agent.approve()
        agent.result()
        agent.call("Bash", "make", ask=True)
        return json.loads(agent.session_file.path.read_text())["statusUpdatedAt"] / 1000

    agent = simulation.start("api")
    agent.call("Bash", "make", ask=True)
    exporter.until_state("api", "waiting", "permission")
    with paused(exporter):
        opened_at = next_dialog()
    scrape = exporter.until(lambda each: each.value(SINCE) == pytest.approx(opened_at, abs=1e-6, rel=0))
    assert scrape.value("panewatch_need_wait_seconds_count", kind="permission") == 1
    before = needs(exporter)
    exporter.stop(signal.SIGKILL)
    assert needs(exporter.start()) == before
    exporter.stop(signal.SIGKILL)
    opened_at = next_dialog()
    record = exporter.start().json("/api/agents/api")
    assert (record["since"], record["need"]["since"]) == (opened_at, opened_at)
    assert record["need"]["id"] != before[0]["id"]


def test_a_crash_is_a_need_until_a_person_goes_to_its_pane(simulation, exporter, tmux, home):
    agent = simulation.start("api")
    exporter.until_state("api", "idle")
    agent.crash()
    exporter.until(lambda scrape: scrape.value(SINCE, kind="crashed"))
    exporter.stop()
    assert after_runs(exporter.start()).value(SINCE, kind="crashed")
    with attached(tmux, "api", home / "terminal.sock"):
        assert exporter.until(lambda scrape: not scrape.select(SINCE)).states == {"api": ("exited", "crashed")}


@pytest.mark.parametrize("is_down", [False, True])
def test_a_servers_death_is_one_need_until_it_is_dismissed(simulation, exporter, tmux, is_down):
    *working, resting = simulation.start_many(["a", "b", "c", "resting"])
    for agent in working:
        agent.prompt()
    exporter.until(lambda scrape: [state for state, _ in scrape.states.values()] == [*["thinking"] * 3, "idle"])
    with paused(exporter):
        # The real client removes its session file when its terminal goes.
        for agent in (*working, resting):
            agent.session_file.path.unlink()
        tmux("kill-server")
        if is_down:
            exporter.process.kill()
    if is_down:
        exporter.process.wait()
        exporter.start()
    exporter.until(lambda scrape: scrape.value("panewatch_agent_server_lost") == 3)
    (need,) = needs(exporter)
    assert (need["kind"], need["agents"]) == ("crashed", ["a", "b", "c"])
    assert (
        f"1 thing needs you:\n- The tmux server at {tmux.socket} went away under a, b, c"
        in run(exporter, "scan").stdout
    )
    assert fetch(f"{exporter.url}/api/needs/{need['id']}/dismiss", b"")[0] == 401
    assert run(exporter, "dismiss", "b").returncode == 0
    assert needs(exporter) == []
    assert fetch(f"{exporter.url}/api/needs/{need['id']}/dismiss", b"", token(exporter))[0] == 409
    again = run(exporter, "dismiss", need["id"])
    assert (again.returncode, "neither an open need nor an agent" in again.stderr) == (1, True)


def test_the_old_form_of_a_name_still_finds_an_agent(simulation, exporter, home):
    simulation.start("0", home / "shop").question()
    exporter.until_state("shop", "waiting", "question")
    assert exporter.json("/api/agents/0")["name"] == "shop"
    assert run(exporter, "explain", "0").stdout.startswith("shop: waiting (question)")
    assert run(exporter, "dismiss", "0").stdout == "Dismissed: shop (question).\n"


def test_with_no_exporter_it_looks_for_itself(simulation, tmux):
    simulation.start("api").question("Postgres or \x1b[31mSQLite?")
    flags = ["--url", "127.0.0.1:1", "--tmux-socket", tmux.socket, "--claude-dir", simulation.claude_dir]
    printed = panewatch("needs", *flags).stdout
    assert ("api: question, for " in printed, "SQLite?" in printed, "\x1b" in printed) == (True, True, False)
