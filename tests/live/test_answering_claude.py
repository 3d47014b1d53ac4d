"""Claude Code answered through the exporter's routes. What came of it is read from the scripted API and the project."""

import contextlib
import json
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.heavy_use.scenarios.limits import subscribe
from tests.heavy_use.scenarios.teams import TEAMS, spawn
from tests.heavy_use.steps import ask
from tests.live import dialogs
from tests.live.dialogs import DATABASE, EXTRAS, PATIENCE, mode_of, prompts_received, result_of
from tests.rig.mock_api import reply, text
from tests.rig.scenarios import bash
from tests.supervisor.supervised import Supervised
from tests.support.exporter import fetch
from tests.support.waiting import until

REFUSED = "doesn't want to proceed"
CURRENCY = ask("Which currency are prices in?", "Currency", ["Euro", "Yen"])


class Inbox:
    """An exporter in `manual` that watches one rig, and the person who answers through it."""

    def __init__(self, rig, folder):
        self.rig, self._answered = rig, set()
        self.exporter = Supervised(folder, rig.socket, rig.config, "", "manual").start()

    def call(self, path, body=None):
        token = (self.exporter.state_dir / "token").read_text().strip()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        status, said = fetch(self.exporter.url + path, body and json.dumps(body).encode(), headers)
        return status, json.loads(said)

    @contextlib.contextmanager
    def client(self, *arguments, trusted=True, **options):
        self.rig.configure(trusted)
        agent = self.rig.start(*arguments, **options)
        self.rig.tmux("set-option", "-p", "-t", agent.pane, "@panewatch-name", f"agent{agent.pane[1:]}")
        agent.name = f"agent{agent.pane[1:]}"
        try:
            yield agent
        finally:
            self.rig.api.clear()
            self.rig.api.ends_late = False
            self._end(agent)

    def _end(self, agent):
        """Waits for the end of the session's clients, since one that is ending writes over the next one's settings."""
        panes = self.rig.tmux("list-panes", "-s", "-t", agent.pane, "-F", "#{pane_pid}").split()
        shells = [psutil.Process(int(pid)) for pid in panes]
        processes = [each for shell in shells for each in (shell, *shell.children(recursive=True))]
        self.rig.tmux("kill-session", "-t", agent.pane)
        until(lambda: not any(map(_is_alive, processes)), "the client to end", PATIENCE)

    def need(self, agent, kind, holding=""):
        """Waits for a need of the agent's that has not been answered, and whose request mentions `holding`."""

        def needs():
            return [each for each in self.call("/api/needs")[1] if each["agent"] == agent.name]

        def found():
            new = (each for each in needs() if each["id"] not in self._answered and each["kind"] == kind)
            return next((each for each in new if each["request"] and holding in json.dumps(each)), None)

        return until(found, lambda: f"a {kind} need; saw {needs()}\n{agent.screen()}", PATIENCE)

    def answer(self, agent, kind, holding="", expected=200, **reply):
        need = self.need(agent, kind, holding)
        status, said = self.call(f"/api/needs/{need['id']}/answer", {**reply, "mark": need["mark"]})
        if status in (400, 409) and self.need(agent, kind, holding)["mark"] != need["mark"]:
            # The dialog was seen before its call was logged. A person would look again, as the page tells them to.
            return self.answer(agent, kind, holding, expected, **reply)
        assert status == expected, f"{said}\n{need}\n{agent.screen()}"
        self._answered.add(need["id"])
        return need

    def refusal(self, agent, need, **reply):
        """Returns the message with which an answer is refused, having checked that no key was sent."""
        before = len(self.exporter.audited(agent.name, "key"))
        status, said = self.call(f"/api/needs/{need['id']}/answer", reply)
        assert status in (400, 409), said
        assert len(self.exporter.audited(agent.name, "key")) == before
        return said["error"]

    def at_rest(self, agent):
        def record():
            found = self.call(f"/api/agents/{agent.name}")[1]
            return found.get("state") in ("idle", "complete") and "to interrupt" not in agent.screen() and found

        return until(record, lambda: f"the agent to rest\n{agent.screen()}", PATIENCE)

    def say(self, agent, words):
        """Replies at the prompt, and returns what the API received."""
        answer = f"Heard {len(self.rig.api.served)}."
        self.rig.api.push(reply(text(answer)))
        status, said = self.call(
            f"/api/agents/{agent.name}/reply", {"text": words, "since": self.at_rest(agent)["since"]}
        )
        assert status == 200, f"{said}\n{agent.screen()}"
        agent.expect(answer, PATIENCE)
        until(
            lambda: self.call(f"/api/agents/{agent.name}/detail")[1]["lastAnswer"] == answer, "the exporter to see it"
        )
        return [each for each in prompts_received(agent) if not each.startswith("<system")][-1].strip()


def _is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _inbox(client):
    with tempfile.TemporaryDirectory(prefix="pw") as folder, dialogs.rig_for(Path(folder), client) as rig:
        rig.tmux("new-session", "-d", "sh")  # A server that ends with its last client would be a crash.
        inbox = Inbox(rig, Path(folder) / "exporter")
        yield inbox
        inbox.exporter.stop()
        rig.tmux("kill-server", check=False)
        assert "Traceback" not in inbox.exporter.log.read_text(), inbox.exporter.log.read_text()


@pytest.fixture(scope="module")
def inbox():
    yield from _inbox("claude")


@pytest.fixture
def old_inbox():
    yield from _inbox("claude-old")


def resize(agent, width, height):
    agent.rig.tmux("resize-window", "-t", agent.pane, "-x", str(width), "-y", str(height))
    agent.expect(rf"(?m)^─{{{width}}}$")


def test_permissions_of_every_tool(inbox):
    project = inbox.rig.project
    with inbox.client("--mcp-config", dialogs.MCP_SERVERS) as agent:
        call = dialogs.ask_to_run(agent, "touch one")
        need = inbox.answer(agent, "permission", "touch one", choice="yes")
        assert [each["effect"] for each in need["request"]["options"]] == ["once", "widens", "widens", "refuse"]
        assert REFUSED not in result_of(agent, call) and (project / "one").exists()

        call = dialogs.ask_to_write(agent, "src/new.py", "x = 1\n")
        inbox.answer(agent, "permission", "new.py", choice="no", text="1 file is enough\n/clear @README.md")
        assert result_of(agent, call).endswith("the user said:\n1 file is enough\n/clear @README.md")
        assert not (project / "src/new.py").exists()

        call = dialogs.ask_to_edit(agent, "src/users.py", "{}", "[]")
        inbox.answer(agent, "permission", "users.py", choice="yes")
        assert REFUSED not in result_of(agent, call) and (project / "src/users.py").read_text() == "USERS = []\n"

        refused = dialogs.ask_to_read_outside(agent)
        inbox.answer(agent, "permission", "notes.txt", choice="no")

        # This dialog has no field for words, so they follow as a prompt.
        call = dialogs.ask_to_fetch(agent)
        inbox.answer(agent, "permission", "/docs", choice="no", text="Read the README instead")
        assert REFUSED in result_of(agent, call) and REFUSED in result_of(agent, refused)
        assert "Read the README instead" in prompts_received(agent)

        call = dialogs.ask_in_subagent(agent, "touch by-subagent")
        inbox.answer(agent, "permission", "by-subagent", choice="yes")
        assert REFUSED not in result_of(agent, call) and (project / "by-subagent").exists()

        inbox.at_rest(agent)
        dialogs.ask_for_mcp_tool(agent)
        inbox.answer(agent, "permission", "onfirm", choice="yes")
        agent.expect("Which warehouse", PATIENCE)
        form = inbox.need(agent, "question", "warehouse")
        assert form["replyForms"] == [] and inbox.refusal(agent, form, choice="yes")
        agent.keys("Escape")
        inbox.at_rest(agent)
        assert mode_of(agent) == "manual" and not (project / ".claude/settings.local.json").exists()

        # Only the option itself, by name, widens anything.
        dialogs.ask_to_write(agent, "src/wide.py", "x = 1\n")
        inbox.answer(agent, "permission", "wide.py", options=[inbox.need(agent, "permission", "wide.py")["options"][1]])
        until(lambda: mode_of(agent) == "accept edits", "the mode that was chosen")


def test_questions_in_a_wide_pane_and_in_a_small_one(inbox):
    with inbox.client() as agent:
        declined = dialogs.ask_questions(agent, DATABASE)
        inbox.answer(agent, "question", choice="no")

        call = dialogs.ask_questions(agent, DATABASE)
        inbox.answer(agent, "question", options=["SQLite"])
        assert '"="SQLite"' in result_of(agent, call) and REFUSED in result_of(agent, declined)

        call = dialogs.ask_questions(agent, DATABASE)
        inbox.answer(agent, "question", text="2 of them:\nMariaDB and Redis")
        assert '"="2 of them:\nMariaDB and Redis"' in result_of(agent, call)

        call = dialogs.ask_questions(agent, EXTRAS)
        inbox.answer(agent, "question", options=["Cache", "Search"])
        assert '"="Cache, Search"' in result_of(agent, call)

        inbox.at_rest(agent)
        resize(agent, 40, 12)
        call = dialogs.ask_questions(agent, DATABASE, EXTRAS)
        inbox.answer(agent, "question", questions=[{"options": ["SQLite"]}, {"options": ["Search"], "text": "Mail"}])
        assert '"="SQLite"' in result_of(agent, call) and '"="Search, Mail"' in result_of(agent, call)

        # The command is taller than the pane.
        inbox.at_rest(agent)
        resize(agent, 40, 24)
        command = "\n".join(f"touch tall-{number}" for number in range(60))
        call = dialogs.ask_to_run(agent, command)
        assert inbox.answer(agent, "permission", "tall-59", choice="yes")["request"]["command"] == command
        assert REFUSED not in result_of(agent, call) and len([*inbox.rig.project.glob("tall-*")]) == 60


def test_a_dialog_that_the_person_has_begun_to_answer_is_left_to_them(inbox):
    with inbox.client() as agent:
        dialogs.ask_to_run(agent, "touch amended")
        need = inbox.need(agent, "permission", "amended")
        agent.keys("Tab")
        agent.expect("what to do next")
        assert inbox.refusal(agent, need, choice="yes") and inbox.refusal(agent, need, choice="no")
        assert not (inbox.rig.project / "amended").exists()


def test_a_plan_is_sent_back_refused_and_approved_without_auto_mode(inbox):
    with inbox.client("--permission-mode", "plan") as agent:
        call = dialogs.offer_plan(agent)
        inbox.answer(agent, "plan", "Add discounts", choice="no", text="Use cents")
        assert result_of(agent, call).endswith("the user said:\nUse cents")

        inbox.at_rest(agent)
        refused = dialogs.open_dialog(agent, dialogs.LEAVE_PLAN_MODE)
        inbox.answer(agent, "plan", choice="no")
        assert mode_of(agent) == "plan"

        call = dialogs.open_dialog(agent, dialogs.LEAVE_PLAN_MODE)
        need = inbox.answer(agent, "plan", choice="yes")
        assert [each["effect"] for each in need["request"]["options"]] == ["widens", "once", "refuse"]
        assert "approved your plan" in result_of(agent, call) and REFUSED in result_of(agent, refused)
        assert mode_of(agent) == "manual"


def unlogged(agent, call):
    assert call not in agent.transcript().read_text()
    return call


def test_permissions_and_plans_whose_calls_are_logged_only_with_the_answer(inbox):
    project = inbox.rig.project
    with inbox.client("--permission-mode", "plan") as agent:
        inbox.rig.api.ends_late = True
        call = unlogged(agent, dialogs.offer_plan(agent))
        inbox.answer(agent, "plan", "Add discounts", choice="no", text="Use cents")
        assert result_of(agent, call).endswith("the user said:\nUse cents")

        inbox.at_rest(agent)
        call = unlogged(agent, dialogs.open_dialog(agent, dialogs.LEAVE_PLAN_MODE))
        inbox.answer(agent, "plan", "Add discounts", choice="yes")
        assert "approved your plan" in result_of(agent, call) and mode_of(agent) == "manual"

        inbox.at_rest(agent)
        call = unlogged(agent, dialogs.ask_to_run(agent, "touch late"))
        assert "touch late" in inbox.answer(agent, "permission", "touch late", choice="yes")["text"]
        assert REFUSED not in result_of(agent, call) and (project / "late").exists()

        inbox.at_rest(agent)
        call = unlogged(agent, dialogs.ask_to_write(agent, "src/late.py", "x = 1\n"))
        assert "x = 1" in inbox.answer(agent, "permission", "late.py", choice="no", text="Not there")["text"]
        assert result_of(agent, call).endswith("the user said:\nNot there")

        # Nothing shows the start of this command, so it can only be refused.
        inbox.at_rest(agent)
        unlogged(agent, dialogs.ask_to_run(agent, "\n".join(f"touch late-{number}" for number in range(60))))
        need = inbox.need(agent, "permission", "late-59")
        assert need["request"]["isCut"] and inbox.refusal(agent, need, choice="yes")
        inbox.answer(agent, "permission", "late-59", choice="no")
        assert not [*project.glob("late-*")]


def test_questions_whose_calls_are_logged_only_with_the_answer(inbox):
    with inbox.client() as agent:
        inbox.rig.api.ends_late = True
        declined = unlogged(agent, dialogs.ask_questions(agent, DATABASE))
        inbox.answer(agent, "question", "Postgres", choice="no")

        call = unlogged(agent, dialogs.ask_questions(agent, DATABASE))
        assert inbox.answer(agent, "question", "Postgres", options=["SQLite"])["options"] == ["Postgres", "SQLite"]
        assert '"="SQLite"' in result_of(agent, call) and REFUSED in result_of(agent, declined)

        inbox.at_rest(agent)
        call = unlogged(agent, dialogs.ask_questions(agent, EXTRAS))
        inbox.answer(agent, "question", "Queue", options=["Cache"], text="Mail")
        assert '"="Cache, Mail"' in result_of(agent, call)

        # Each is a need of its own. Only the last answer can be confirmed, and none can be given twice.
        inbox.at_rest(agent)
        call = unlogged(agent, dialogs.ask_questions(agent, EXTRAS, DATABASE, CURRENCY))
        first = inbox.answer(agent, "question", "Queue", expected=202, options=["Cache", "Search"])
        second = inbox.answer(agent, "question", "Postgres", expected=202, text="MariaDB")
        assert all("answered already" in inbox.refusal(agent, need, text="Again") for need in (first, second))
        inbox.answer(agent, "question", "Euro", options=["Yen"])
        assert all(f'"="{each}"' in result_of(agent, call) for each in ("Cache, Search", "MariaDB", "Yen"))


def test_a_reply_stays_the_persons_words(inbox):
    long = "\n".join(f"{number}. /clear é漢 " + "word " * 25 * number + "end" for number in range(1, 6))
    with inbox.client() as agent:
        assert inbox.say(agent, "/clear") == "\\/clear"
        assert inbox.say(agent, "!touch ran") == "!touch ran"
        assert inbox.say(agent, "exit") == "exit."
        assert inbox.say(agent, "1 is in @../outside/notes.txt :smile") == "1 is in \\@../outside/notes.txt :smile"
        assert inbox.say(agent, long) == long
        assert not (inbox.rig.project / "ran").exists() and "in cents" not in json.dumps(inbox.rig.api.last_request)

        since = inbox.at_rest(agent)["since"]
        agent.keys("-l", "my own thought")
        agent.expect("my own thought")
        status, said = inbox.call(f"/api/agents/{agent.name}/reply", {"text": "More", "since": since})
        assert status == 409 and "half typed" in said["error"]


def test_a_teammates_request_is_answered_in_its_leads_pane(inbox):
    with inbox.client("--teammate-mode", "tmux", env=TEAMS, size=(200, 50)) as lead:
        starting = reply(spawn("auditor", "AUDIT-AS-TEAMMATE"))
        call = dialogs.open_dialog(lead, bash("touch by-teammate"), starting, lane="AUDIT-AS-TEAMMATE")
        inbox.rig.api.push(reply(bash("touch refused")), lane="AUDIT-AS-TEAMMATE")
        inbox.answer(lead, "permission", "by-teammate", choice="yes")
        assert REFUSED not in result_of(lead, call) and (inbox.rig.project / "by-teammate").exists()

        inbox.answer(lead, "permission", "touch refused", choice="no", text="One file is enough")
        until(lambda: "One file is enough" in str(inbox.rig.api.results), "the teammate to be told", PATIENCE)
        assert not (inbox.rig.project / "refused").exists()


def test_trust_and_other_menus_take_only_a_named_option(inbox):
    rig = inbox.rig
    environment = dict(rig.env)
    headers = subscribe(rig, five=0.5, seven=1.0, status="rejected", claim="seven_day")
    try:
        with inbox.client(trusted=False, ready="(?i)trust") as agent:
            assert inbox.refusal(agent, inbox.need(agent, "trust"), choice="yes")
            inbox.answer(agent, "trust", options=["Yes, I trust this folder"])
            assert mode_of(agent) == "manual"

        rig.write(".mcp.json", dialogs.MCP_SERVERS)
        with inbox.client(ready="MCP server") as agent:
            inbox.answer(agent, "dialog", "MCP server", options=["Continue without using this MCP server"])
            assert mode_of(agent) == "manual"

            dialogs.hit_weekly_limit(agent, headers)
            menu = inbox.need(agent, "limit", "Upgrade")
            assert menu["replyForms"] == ["option"]
            inbox.answer(agent, "limit", options=[menu["options"][1]])
            agent.expect("(?i)continuing automatically")
    finally:
        rig.env, rig.api.headers = environment, {}
        (rig.project / ".mcp.json").unlink(missing_ok=True)


def test_the_older_client(old_inbox):
    inbox = old_inbox
    with inbox.client() as agent:
        call = dialogs.ask_to_run(agent, "touch one")
        inbox.answer(agent, "permission", "touch one", choice="yes")
        assert REFUSED not in result_of(agent, call) and (inbox.rig.project / "one").exists()

        inbox.at_rest(agent)
        call = dialogs.ask_to_run(agent, "touch two")
        inbox.answer(agent, "permission", "touch two", choice="no", text="# One is enough")
        assert REFUSED in result_of(agent, call) and not (inbox.rig.project / "two").exists()
        assert "# One is enough" in map(str.strip, prompts_received(agent))

        inbox.at_rest(agent)
        call = dialogs.ask_questions(agent, DATABASE, EXTRAS)
        assert inbox.refusal(
            agent, inbox.need(agent, "question"), questions=[{"text": "Redis"}, {"options": ["Queue"]}]
        )
        inbox.answer(agent, "question", questions=[{"options": ["SQLite"]}, {"options": ["Cache", "Queue"]}])
        assert '"="SQLite"' in result_of(agent, call) and '"="Cache, Queue"' in result_of(agent, call)
        assert mode_of(agent) == "manual"
