"""Dialogs and housekeeping, through a real exporter and a real tmux."""

import json
import subprocess
import sys
import time

from tests.supervisor.builders import screen
from tests.support.exporter import fetch, panewatch
from tests.support.waiting import until

RULES = """
[supervision]
allow = [{command = "pytest -q"}, {write = "src/**"}, {write = "**", agent = "trusted", remember = true}]
deny = [{command = "git push *", agent = "denied"}]
"""


def test_only_a_rule_or_a_person_answers(simulation, supervise):
    names = ["allowed", "writer", "trusted", "denied", "compound", "unsandboxed", "mismatch", "plan", "question"]
    allowed, writer, trusted, denied, compound, unsandboxed, mismatch, plan, question = simulation.start_many(names)
    exporter = supervise(RULES)
    allowed.call("Bash", "pytest -q", ask=True)
    recorded = screen("2.1.358/permission-03").rstrip().split("\n")
    for each in (writer, trusted):
        with each.lock:
            each.call("Write", "src/discount.py", ask=True)
            each.screen.dialog = recorded[recorded.index(" Create file") - 1 :]
            each.publish()
    denied.call("Bash", "git push -f", ask=True)
    compound.call("Bash", "pytest -q; rm x", ask=True)
    unsandboxed.call("Bash", "pytest -q", ask=True, dangerouslyDisableSandbox=True)
    with mismatch.lock:
        mismatch.call("Bash", "rm -rf x", ask=True, command="pytest -q")
    plan.plan()
    question.question("Do you want to proceed?", ["Yes", "No"])
    for name in ("compound", "unsandboxed", "mismatch"):
        exporter.until_audited(name, "dialog", "ask")
    expected = {"allowed": "1", "writer": "1", "trusted": "2", "denied": "\x1b"}
    until(lambda: all(simulation.typed[name] for name in expected), lambda: exporter.ask("audit"))
    exporter.rounds_pass(3)
    assert {name: keys for name, keys in simulation.typed.items() if keys} == expected
    assert [(row["kind"], row["action"]) for row in exporter.audited("allowed")] == [("dialog", "allow"), ("key", "1")]
    counted = {
        each.labels["decision"]: each.value for each in exporter.scrape().select("panewatch_supervisor_decisions_total")
    }
    assert counted == {"allow": 3, "deny": 1, "ask": 3, "nudge": 0, "continue": 0}

    assert "pytest -q; rm x" in exporter.run("approve", "compound").stdout
    assert exporter.run("approve", "plan").returncode == exporter.run("deny", "mismatch").returncode == 0
    for name in ("question", "allowed"):
        assert "No key was sent" in exporter.run("approve", name).stderr
    expected |= {"compound": "1", "plan": "2", "mismatch": "\x1b"}
    until(lambda: {name: keys for name, keys in simulation.typed.items() if keys} == expected, lambda: simulation.typed)
    assert "compound: dialog allow command pytest -q; rm x (by hand)" in exporter.run("audit", "compound").stdout


def test_a_harmless_pending_call_is_no_cover_for_one_that_is_drawn_like_it(simulation, supervise):
    sly = simulation.start("sly")
    exporter = supervise(RULES)
    with sly.lock:
        sly.call("Bash", "pytest -q", ask=True, command="pytest \x1b]0;; rm x; \x07-q")
        sly.call("Bash", "pytest -q", ask=True)
    exporter.until_audited("sly", "dialog", "ask", "either of two calls")
    assert simulation.typed["sly"] == ""


def test_a_client_that_is_slow_to_read_gets_one_key(simulation, supervise):
    slow = simulation.start("slow")
    slow.approve = lambda: None
    exporter = supervise(RULES)
    slow.call("Bash", "pytest -q", ask=True)
    until(lambda: simulation.typed["slow"])
    exporter.rounds_pass(10)
    assert simulation.typed["slow"] == "1"


def test_a_dry_run_records_and_sends_no_key(simulation, supervise, tmux, home):
    asking, writing, idle = simulation.start_many(["asking", "writing", "idle"])
    idle.prompt()
    idle.answer()
    config = RULES + 'nudge = {prompt = "go on", after = 0.1, limit = 1}\n'
    config += f'agents = [{{name = "new", dir = "{home}", command = ["true"]}}]'
    exporter = supervise(config, "dry-run")
    asking.call("Bash", "pytest -q", ask=True)
    writing.answer("@WRITING → @IDLE: hello")
    exporter.until_audited("asking", "dialog", "allow")
    exporter.until_audited("idle", "message", "dry_run", count=2)
    for command in (("approve", "asking"), ("deny", "asking"), ("send", "--wait=60", "writing", "hi"), ("start",)):
        assert "dry run" in exporter.run(*command).stdout
    assert not any(simulation.typed.values()) and "new" not in tmux("list-windows", "-a", "-F", "#W").split()
    assert {(row["mode"], row["kind"] == "key") for row in exporter.ask("audit")} == {("dry-run", False)}


def test_off_reports_and_does_nothing_else(simulation, supervise):
    asking, writing = simulation.start_many(["asking", "writing"])
    exporter = supervise(RULES, "off")
    asking.call("Bash", "pytest -q", ask=True)
    writing.answer("@WRITING → @ASKING: hello")
    scrape = exporter.until_state("asking", "waiting", "permission")
    assert {each.name for each in scrape.samples if "supervisor" in each.name} == {"panewatch_supervisor_mode"}
    assert exporter.json("/api/supervisor/escalations") == {"mode": "off", "suspended": False, "escalations": []}
    for command in (("approve", "asking"), ("send", "writing", "hi"), ("resume", "x")):
        assert "The supervisor is off" in exporter.run(*command).stderr
    assert exporter.answer(exporter.need_of("asking"), choice="yes") == (409, "off")
    assert "--supervisor manual" in exporter.run("answer", "asking", "yes").stderr
    needs = "[BELL] 1 thing needs you:\n- asking waits at a dialog (permission)"
    assert needs in exporter.run("scan").stdout
    exporter.stop()
    places = ("--tmux-socket", simulation.tmux.socket, "--claude-dir", simulation.claude_dir)
    assert needs in panewatch("scan", *places, env={"PANEWATCH_LISTEN": f"127.0.0.1:{exporter.port}"}).stdout
    assert not any(simulation.typed.values()) and not (exporter.state_dir / "supervisor.db").exists()


def test_off_loads_none_of_the_machinery():
    script = "import sys, panewatch.supervisor.service; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    ours = {name for name in loaded if name.startswith(("panewatch.supervisor.", "libtmux"))}
    assert ours == {"panewatch.supervisor.service", "panewatch.supervisor.status"}


def test_housekeeping_is_capped_and_an_alert_must_agree_with_the_state(simulation, supervise):
    idle, busy, limited, early = agents = simulation.start_many(["idle", "busy", "limited", "early"])
    for each in agents:
        each.prompt()
    idle.answer()
    early.usage_limit()
    limited.error("rate_limit", f"Claude AI usage limit reached|{int(time.time()) + 2}")
    config = '[supervision]\nnudge = {prompt = "go on", alerts = ["AgentIdle"], limit = 1}\ncontinue = {after = 0.1}'
    exporter = supervise(config)
    token = {"Authorization": "Bearer " + (exporter.state_dir / "webhook-token").read_text().strip()}

    def fire(started):
        labels = [{"alertname": "AgentIdle", "agent": name} for name in ("idle", "busy", "early")]
        alerts = [{"status": "firing", "labels": each, "startsAt": started} for each in labels]
        assert (
            json.loads(fetch(f"{exporter.url}/api/alerts", json.dumps({"alerts": alerts}).encode(), token)[1])["firing"]
            == 3
        )

    exporter.until_audited("limited", "message", "delivered")
    assert "@PANEWATCH → @LIMITED: continue" in simulation.typed["limited"] and simulation.typed["idle"] == ""
    fire("2026-01-01T00:00:00Z")
    exporter.until_audited("idle", "message", "delivered")
    idle.answer()
    exporter.crash_and_restart()
    exporter.until_state("idle", "idle")
    fire("2026-01-02T00:00:00Z")
    exporter.rounds_pass()
    assert (simulation.typed["idle"].count("go on"), simulation.typed["busy"], simulation.typed["early"]) == (1, "", "")
    assert busy.busy and len(exporter.audited("idle", "chore")) == 1


def test_start_takes_odd_names_as_text_and_reports_each_failure(simulation, supervise, home):
    simulation.start("running")
    folder = home / "#(touch ran) #{pane_id} #[a] ##;"
    folder.mkdir()
    dying = ["sh", "-c", 'sleep 1; printf "%s\\n" "$1" > here; echo no luck', "sh", "$(touch ran);"]
    members = [
        f'{{name = "dying", dir = "{folder}", command = {json.dumps(dying)}, session = "#S;"}}',
        '{name = "running", dir = "/"}',
        '{name = "homeless", dir = "/no/such"}',
        '{name = "lost", dir = "/", command = ["no-such-client"]}',
        '{name = "other", dir = "/", kind = "aider"}',
    ]
    exporter = supervise(f"[supervision]\nagents = [{', '.join(members)}]")
    started = exporter.run("start", "--json")
    notes = [launch["note"] or launch["outcome"] for launch in map(json.loads, started.stdout.splitlines())]
    expected = ["no luck", "running", "does not exist", "not found on PATH", "cannot start"]
    assert started.returncode == 1 and all(part in note for part, note in zip(expected, notes, strict=True)), notes
    assert (folder / "here").read_text() == "$(touch ran);\n" and not list(home.rglob("ran"))
    assert "#S;" in simulation.tmux("list-sessions", "-F", "#S").split("\n")
    assert "running already" in exporter.run("resume", "running").stderr
    assert "no conversation of nobody" in exporter.run("resume", "nobody").stderr
    assert "not a session id" in exporter.run("resume", "nobody", "--session=--help").stderr
