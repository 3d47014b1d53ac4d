"""The supervisor with real clients. What reached a model is read from the client's own transcript."""

import json
import os
import re
import signal
import time
import uuid
from collections import Counter
from pathlib import Path

import pytest

from panewatch.clients.registry import load_clients
from panewatch.config.load import load_settings
from panewatch.config.supervision import Rule, Supervision
from panewatch.monitor.standalone import snapshot_once
from panewatch.storage.supervisor_store import SupervisorStore, read_audit
from panewatch.supervisor.dialogs import Dialogs
from panewatch.supervisor.keys import Keys
from tests.rig.driver import Rig
from tests.rig.mock_api import reply, text, think, tool
from tests.supervisor.supervised import Supervised
from tests.support.exporter import panewatch
from tests.support.waiting import until

TOOLS = Path(__file__).parents[2] / ".tools"
RULES = """
[supervision]
allow = [{command = "pytest -q"}, {write = "src/**"}]
deny = [{command = "cargo *"}]
"""


class Team:
    def __init__(self, rig, folder):
        self.rig, self.folder, self.sessions, self.exporter = rig, folder, {}, None

    def join(self, name, *arguments):
        self.sessions[name] = str(uuid.uuid4())
        agent = self.rig.start("--session-id", self.sessions[name], *arguments, ready=None)
        self.rig.tmux("set-option", "-p", "-t", agent.pane, "@panewatch-name", name)
        return agent

    def supervise(self, config="", mode="act"):
        if self.exporter:
            self.exporter.stop()
        self.exporter = Supervised(self.folder, self.rig.socket, self.rig.config, config, mode).start()
        return self.exporter

    def ready(self, *agents):
        for agent in agents:
            agent.expect("(?m)^❯", timeout=90)
            agent.until_reading_keys()

    def records(self, name):
        files = self.rig.config.glob(f"projects/*/{self.sessions[name]}.jsonl")
        return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]

    def prompts(self, name, holding):
        records = self.records(name)
        found = [each["message"]["content"] for each in records if each["type"] == "user"]
        found += [each["attachment"].get("prompt") for each in records if each["type"] == "attachment"]
        return [each for each in found if isinstance(each, str) and holding in each]

    @property
    def has_run_a_command(self):
        return (self.rig.home / "command.started").exists()


@pytest.fixture(params=["claude", "claude-old"])
def team(request, home):
    client = TOOLS / request.param / "node_modules/.bin/claude"
    with Rig(client, home / "rig", home / "rig.sock", path=os.environ["PATH"]) as rig:
        team = Team(rig, home / "exporter")
        yield team
        team.exporter.stop()
        rig.tmux("kill-server", check=False)
    assert "Traceback" not in team.exporter.log.read_text(), team.exporter.log.read_text()


def test_a_message_waits_out_a_dialog_and_a_draft_and_stays_text(team):
    api, builder = team.rig.api, team.join("builder")
    exporter = team.supervise()
    team.ready(builder)
    api.push(reply(tool("Bash", command="make build")), lane="BUILD")
    builder.say("BUILD it")
    exporter.until_state("builder", "waiting", "permission")
    # 2.0.77 soon overwrites its --session-id, so two in one folder are told apart only once one's log is known.
    exporter.need_of("builder")
    team.ready(planner := team.join("planner"))
    api.push(reply(text("@PLANNER → @BUILDER [SCHEMA]: 1 is the new schema")), lane="PLAN")
    planner.say("PLAN it")
    exporter.until_audited("builder", "message", "held", "dialog")
    exporter.rounds_pass(4)
    assert "Do you want to proceed?" in builder.screen() and not team.has_run_a_command

    # Stopped, so that the draft is there before the supervisor sees the dialog gone.
    exporter.stop(signal.SIGKILL)
    builder.keys("Escape")
    builder.expect("Interrupted")
    builder.keys("-l", "my own half a thou")
    builder.expect("my own half a thou")
    exporter.start().until_audited("builder", "message", "held", "draft")
    exporter.rounds_pass(4)
    assert not exporter.audited("builder", "key")
    builder.say("ght")
    exporter.until_audited("builder", "message", "delivered")
    assert team.prompts("builder", "half a") == ["my own half a thought"]

    # Short enough to show in the box, and long enough to be folded.
    odd = [
        "/exit",
        "!touch ran",
        "C-c Escape Enter \x03\x1b[201~\r/clear;",
        "@../outside/notes.txt \\",
        "é漢 x\n" * 400,
    ]
    for count, message in enumerate(odd, 2):
        exporter.send("builder", message)
        exporter.until_audited("builder", "message", "delivered", count=count)
    arrived = [
        each[each.index("@ADMIN → @BUILDER: ") + 19 : each.index(" [pw:")] for each in team.prompts("builder", "@ADMIN")
    ]
    assert arrived == [*odd[:2], "C-c Escape Enter \ufffd\ufffd[201~ /clear;", "\\" + odd[3], odd[4].strip()]
    assert not (team.rig.project / "ran").exists() and "in cents" not in json.dumps(team.records("builder"))
    assert len(team.prompts("builder", "@PLANNER → @BUILDER [SCHEMA]: 1 is the new schema")) == 1

    # A dialog that opens while the agent is busy must not be approved, whenever it comes.
    api.push(reply(think(gate="busy"), tool("Bash", command="make again")), lane="BUILD")
    builder.say("Once more")
    api.wait("busy")
    exporter.until_state("builder", "thinking")
    exporter.send("builder", "while you are busy")
    if team.rig.release >= (2, 1, 358):
        exporter.until_audited("builder", "key", "paste", count=7)
    else:
        exporter.until_audited("builder", "message", "held", "busy")
    api.release("busy")
    builder.expect("❯ 1. Yes")
    exporter.until_state("builder", "waiting", "permission")
    assert not team.has_run_a_command
    assert exporter.run("approve", "builder").returncode == 0
    team.rig.wait_command()
    team.rig.finish_command()
    exporter.until_audited("builder", "message", "delivered", count=7)
    assert len(team.prompts("builder", "while you are busy")) == 1


def test_dialogs_are_answered_only_by_rule(team):
    rig, builder = team.rig, team.join("builder")
    (rig.project / "src/link").symlink_to(rig.work / "outside")
    exporter = team.supervise(RULES, "off")
    team.ready(builder)

    def ask(name, **arguments):
        rig.api.push(reply(tool(name, **arguments)))
        builder.say(f"Step {time.monotonic_ns()}")
        builder.expect("Do you want to")

    def dismiss():
        builder.keys("Escape")
        exporter.until_state("builder", "idle", "interrupted")

    ask("Bash", command="pytest -q")
    exporter.until_state("builder", "waiting", "permission")
    exporter = team.supervise(RULES, "dry-run")
    exporter.until_audited("builder", "dialog", "allow")
    exporter.rounds_pass(3)
    assert "Do you want to" in builder.screen() and not team.has_run_a_command

    exporter = team.supervise(RULES)
    rig.wait_command()
    rig.api.push(reply(tool("Write", file_path=str(rig.project / "src/new.py"), content="x = 1\n" * 80)))
    rig.api.push(reply(tool("Bash", command="cargo publish")))
    rig.finish_command()
    exporter.until_state("builder", "idle", "interrupted", timeout=60)
    assert (rig.project / "src/new.py").exists() and not team.has_run_a_command

    ask("Bash", command="pytest -q; rm x")
    assert exporter.until_audited("builder", "dialog", "ask")[0]["subject"] == "command pytest -q; rm x"
    dismiss()
    ask("Write", file_path=str(rig.project / "src/link/x.txt"), content="out\n")
    assert exporter.until_audited("builder", "dialog", "ask", count=2)[1]["subject"].endswith("src/link/x.txt")
    exporter.rounds_pass(3)
    dismiss()
    assert exporter.keys_sent("builder") == ["1", "1", "Escape"]
    assert not (rig.work / "outside/x.txt").exists() and not team.has_run_a_command


def test_a_dialog_that_changes_after_the_decision_is_not_approved(team):
    """The real parts, run from here, so that a person can move on to the next dialog at the worst moment."""
    rig, builder = team.rig, team.join("builder")
    exporter = team.supervise(mode="off")
    team.ready(builder)
    rig.api.push(reply(tool("Bash", command="pytest -q")), reply(tool("Bash", command="make clean")))
    builder.say("Test, then clean")
    exporter.until_state("builder", "waiting", "permission")
    settings = load_settings({"tmux_socket": [rig.socket], "claude_dir": str(rig.config)}, os.environ)
    snapshot = until(lambda: (seen := snapshot_once(settings)).find("builder").pending and seen)

    class Overtaken(SupervisorStore):
        def record(self, agent, kind, action, subject="", why=""):
            super().record(agent, kind, action, subject, why)
            if (kind, action) == ("key", "1"):
                builder.keys("1")
                rig.wait_command()
                rig.finish_command()
                builder.expect(r"(?s)Bash command.*make clean.*❯ 1\. Yes")

    store, config = Overtaken(settings.state_dir, "act"), Supervision(allow=(Rule(command="pytest -q"),))
    dialogs = Dialogs(store, Keys(store, load_clients()), config, Counter(), lambda: snapshot)
    until(lambda: dialogs.attend(snapshot.by_urgency(), time.time()) and read_audit(settings.state_dir, 9))
    store.close()
    trail = read_audit(settings.state_dir, 9)
    assert [row.action for row in trail] == ["allow", "1", "withheld"] and "dialog changed" in trail[-1].why
    exporter.until_state("builder", "waiting", "permission")
    assert "Do you want to" in builder.screen() and not team.has_run_a_command


def test_suggestions_narrow_panes_plans_and_asking_no_more(team):
    rig = team.rig
    rig.size = (60, 20)
    rig.env["CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"] = "1"
    rig.api.title = "run the tests"
    builder = team.join("builder", "--permission-mode", "plan")
    exporter = team.supervise('[[supervision.allow]]\nwrite = "**"\nremember = true')
    team.ready(builder)
    exporter.send("builder", "wrapped " * 90)
    plan_file = until(lambda: re.search(r"/[\w/.-]+/plans/[\w-]+\.md", json.dumps(rig.api.last_request)))[0]
    builder.expect("Noted")
    rig.api.push(reply(tool("Write", file_path=plan_file, content="1. Write two files\n")), reply(tool("ExitPlanMode")))
    for name in ("a.py", "b.py"):
        rig.api.push(reply(tool("Write", file_path=str(rig.project / name), content="x\n")))
    exporter.send("builder", "go on")
    builder.expect("ctrl.g to edit")  # The session file may tell of the dialog before it is drawn.
    exporter.until_state("builder", "waiting", "plan")
    exporter.rounds_pass(1)
    assert not exporter.audited("builder", "dialog")
    approved = exporter.run("approve", "builder")
    assert approved.returncode == 0, approved.stderr + builder.screen()
    until((rig.project / "b.py").exists, builder.screen)
    assert [row["why"] for row in exporter.audited("builder", "dialog")] == ["by hand", 'allow write = "**", remember']
    assert "auto mode" not in builder.screen()

    if rig.release >= (2, 1, 358):  # 2.0.77 makes no suggestions here
        builder.expect("❯\xa0run the tests")
    exporter.send("builder", "hello")
    exporter.until_audited("builder", "message", "delivered", count=3)
    assert (len(team.prompts("builder", "wrapped " * 90)), team.prompts("builder", "run the tests")) == (1, [])


def test_a_killed_agent_is_resumed_into_its_own_conversation(team):
    rig, api, busy = team.rig, team.rig.api, team.join("busy")
    exporter = team.supervise(f'[[supervision.agents]]\nname = "builder"\ndir = "{rig.project}"')
    started = json.loads(exporter.run("start", "--json").stdout)
    assert started["outcome"] == "started", started
    team.sessions["builder"] = started["session_id"]
    exporter.send("builder", "BUILD the cart")
    exporter.until_audited("builder", "message", "delivered")
    until(lambda: "Noted." in json.dumps(team.records("builder")))

    team.ready(busy)
    api.push(reply(think(gate="busy"), text("Done.")), lane="OTHER")
    busy.say("OTHER work, in the newest file")
    api.wait("busy")
    os.kill(int(rig.tmux("display-message", "-p", "-t", started["pane"], "#{pane_pid}")), signal.SIGKILL)
    exporter.until(lambda scrape: scrape.states.get("builder", ("",))[0] == "exited")

    api.push(reply(text("@BUILDER IDENTITY CONFIRMED")), lane="BUILD")
    done = exporter.run("resume", "builder", "--ask", "--json")
    resumed = json.loads(done.stdout or json.dumps(done.stderr))
    assert (resumed["session_id"], resumed["confirmed_by"]) == (started["session_id"], "answer"), resumed
    conversation = json.dumps(api.last_request["messages"])
    assert "BUILD the cart" in conversation and "IDENTITY" in conversation and "OTHER work" not in conversation
    assert bool(exporter.audited("builder", "launch", "started", "by its session file")) == (rig.release >= (2, 1, 100))
    assert exporter.scrape().states["busy"] == ("thinking", None) and not exporter.audited("busy", "key")
    exported = panewatch("registry", "export", "--state-dir", exporter.state_dir).stdout
    assert {tuple(line.split()[1:]) for line in exported.splitlines()[1:]} == set(team.sessions.items())
