"""Answers real Codex and Gemini clients through the API. One client's tests share it, and leave it at rest."""

import json
import os
import signal
import tempfile
from pathlib import Path

import pytest

from tests.rig.codex import CodexRig
from tests.rig.common_scenarios import MCP_SERVER
from tests.rig.gemini import GeminiRig
from tests.rig.mock_api import reply, text
from tests.support.exporter import Exporter, fetch
from tests.support.waiting import until

# Another folder's `codex/` and `gemini/` may hold other versions.
TOOLS = Path(os.environ.get("RIG_TOOLS", Path(__file__).parents[2] / ".tools"))
WIDE, NARROW = (120, 40), (30, 12)


class Person:
    """Deals with one agent through the exporter alone."""

    def __init__(self, rig, exporter):
        self.rig, self.exporter, self.pane = rig, exporter, rig.start()
        rig.tmux("set-option", "-p", "-t", self.pane.pane, "@panewatch-name", "shop")
        self.headers = {"Authorization": f"Bearer {(exporter.state_dir / 'token').read_text().strip()}"}
        self.turns, self.seen_needs = 0, set()
        exporter.until_state("shop", "idle", timeout=90)

    def post(self, path, body):
        headers = {**self.headers, "Content-Type": "application/json"}
        status, said = fetch(self.exporter.url + path, json.dumps(body).encode(), headers)
        return status, json.loads(said)

    def detail(self):
        return self.exporter.json("/api/agents/shop/detail", self.headers)

    def wait_for(self, condition):
        def check():
            return (detail := self.detail()) and condition(detail) and detail

        return until(check, lambda: f"the agent; saw {self.detail()}\n{self.pane.screen()}")

    def try_reply(self, words):
        since = self.wait_for(lambda detail: detail["state"] in ("idle", "complete"))["since"]
        return self.post("/api/agents/shop/reply", {"text": words, "since": since})

    def script(self, *responses):
        """Queues a turn of these responses, each a list of calls, and a closing answer that `rest` waits for."""
        self.turns += 1
        self.rig.api.clear()
        first, *later = *responses, [text(f"That was part {self.turns}.")]
        self.rig.api.push(reply(*first, before=f"turn {self.turns}"), *(reply(*calls) for calls in later))

    def start(self, *calls, words="Go on"):
        self.script(*(each if isinstance(each, list) else [each] for each in calls))
        status, said = self.try_reply(words)
        assert (status, said.get("outcome")) == (200, "answered"), (said, self.pane.screen())
        self.wait_for(lambda detail: detail["state"] == "thinking")
        self.rig.api.release(f"turn {self.turns}")

    def rest(self):
        closing = f"That was part {self.turns}."
        self.wait_for(lambda detail: detail["lastAnswer"] == closing and detail["state"] in ("idle", "complete"))

    def next_need(self, **request):
        """Waits for a permission that has not been seen yet, and whose request has these fields."""

        def is_new(detail):
            need = detail["needDetail"]
            is_unseen = need and need["kind"] == "permission" and need["id"] not in self.seen_needs
            return is_unseen and need["request"] and request.items() <= need["request"].items()

        need = self.wait_for(is_new)["needDetail"]
        self.seen_needs.add(need["id"])
        return need

    def try_answer(self, need, **answer):
        return self.post(f"/api/needs/{need['id']}/answer", answer)

    def answer(self, need, **answer):
        status, said = self.try_answer(need, **answer)
        assert (status, said.get("outcome")) == (200, "answered"), (said, self.pane.screen())

    def kill_at_dialog(self):
        """Kills the client as it asks for permission, and waits until the exporter has called that a crash."""
        self.rig.api.clear()
        self.rig.api.push(reply(self.rig.risky_call("touch never")))
        self.pane.say("One last thing")
        self.next_need()
        os.killpg(self.pane.pid(), signal.SIGKILL)
        self.exporter.until_state("shop", "exited", "crashed")

    def resize(self, size):
        self.rig.tmux("resize-window", "-t", self.pane.pane, "-x", str(size[0]), "-y", str(size[1]))
        # Until the client has drawn anew, tmux shows its old rows, wrapped or cut. An older Codex draws no rule.
        self.pane.expect(rf"(?m)^(?!─).*\n─{{{size[0]}}}\n(?!─)|^› .*\n\n  gpt-")

    def read(self, name):
        file = self.rig.project / name
        return file.read_text() if file.exists() else None


@pytest.fixture(scope="module", params=[CodexRig, GeminiRig], ids=lambda each: each.kind)
def person(request):
    kind = request.param.kind
    with tempfile.TemporaryDirectory(prefix="pw", ignore_cleanup_errors=True) as scratch:
        folder, socket = Path(scratch), Path(scratch) / "tmux.sock"
        with request.param(TOOLS / kind / "node_modules/.bin" / kind, folder / kind, socket) as rig:
            rig.ask_first_with_mcp(MCP_SERVER)
            homes = {"HOME": scratch, "CODEX_HOME": str(rig.home / ".codex"), "GEMINI_CLI_HOME": str(rig.home)}
            with Exporter(folder / "exporter", socket, folder / "claude", "--supervisor", "manual", env=homes) as live:
                yield Person(rig, live)


def labels(need, effect):
    return [option["label"] for option in need["request"]["options"] if option["effect"] == effect]


def test_yes_allows_once_and_a_stale_answer_is_refused(person):
    rig, command = person.rig, "echo '<b>one</b>' >> once.txt"
    person.start(rig.risky_call(command), rig.risky_call(command))
    first = person.next_need(command=command)
    assert first["text"] == command
    assert set(first["replyForms"]) == {"yes", "no", "no_with_words", "option"}
    person.answer(first, choice="yes")

    second = person.next_need(command=command)
    status, said = person.try_answer(first, choice="yes")
    assert (status, said["code"]) == (409, "answered")
    person.answer(second, choice="no")
    person.wait_for(lambda detail: detail["reason"] == "interrupted")
    assert person.read("once.txt") == "<b>one</b>\n"


def test_an_edit_shows_its_diff_and_a_no_takes_words(person):
    rig = person.rig
    person.start(rig.edit_call("src/users.py", "USERS = {}", "USERS = []"), rig.write_call("new.py", "A = 1\n"))
    edit = person.next_need(path="src/users.py")
    assert edit["request"]["diff"].endswith("\n-USERS = {}\n+USERS = []")
    person.answer(edit, choice="yes")

    write = person.next_need(path="new.py")
    assert write["request"]["diff"].endswith("\n+A = 1")
    person.answer(write, choice="no", text="Leave that out.\nUse the old one.")
    person.rest()
    assert rig.last_message() == "Leave that out.\nUse the old one."
    assert (person.read("src/users.py"), person.read("new.py")) == ("USERS = []\n", None)


def test_a_named_option_allows_later_calls_too(person):
    person.start(*[person.rig.risky_call("mktemp -p . kept.XXXX")] * 2)
    need = person.next_need(command="mktemp -p . kept.XXXX")
    person.answer(need, options=labels(need, "widens")[:1])
    person.rest()
    assert len([*person.rig.project.glob("kept.*")]) == 2


def test_an_mcp_call_is_allowed_and_then_refused(person):
    rig = person.rig
    (rig.work / "bin/make").write_text('#!/bin/sh\necho run >> "$HOME/restocked"\n')
    person.start(rig.mcp_call(item="socks"), rig.mcp_call(item="hats"))
    first = person.next_need()
    person.answer(first, choice="yes")
    second = person.next_need()
    assert "hats" in second["request"]["command"]
    person.answer(second, choice="no")
    person.wait_for(lambda detail: detail["state"] in ("idle", "complete"))
    assert (rig.home / "restocked").read_text() == "run\n"


def test_twins_that_are_asked_at_once_are_two_needs(person):
    command = "printf x | tee -a twins.txt"
    person.start(person.rig.parallel_risky_calls(command, command))
    first = person.next_need(command=command)
    # A client may run and record nothing until the last dialog of a batch is answered.
    status, said = person.try_answer(first, choice="yes")
    assert status == 202 or (status, person.read("twins.txt")) == (200, "x"), said
    second = person.next_need(command=command)
    assert person.try_answer(first, choice="yes")[0] == 409
    person.answer(second, choice="yes")
    person.rest()
    assert person.read("twins.txt") == "xx"


def test_a_yes_to_a_command_that_runs_on_is_not_claimed(person):
    person.start(person.rig.risky_call("cargo build"))
    status, said = person.try_answer(person.next_need(command="cargo build"), choice="yes")
    assert (status, said.get("outcome")) == (202, "unconfirmed"), said
    person.rig.wait_command()
    person.rig.finish_command()
    person.rest()


def test_a_small_pane_is_answered_and_shows_the_whole_command(person):
    command, words = f"touch small.txt {'src/cart.py ' * 12}README.md", "Touch only the cart, please. " * 4 + "Thanks"
    person.resize(NARROW)
    person.start(person.rig.risky_call(command), person.rig.risky_call("rm small.txt"), words=words)
    person.answer(person.next_need(command=command), choice="yes")
    person.answer(person.next_need(command="rm small.txt"), choice="no")
    assert person.read("small.txt") == ""
    person.resize(WIDE)


def test_a_reply_stays_words(person):
    rig, is_codex = person.rig, person.rig.kind == "codex"
    long = "\n".join(f"{number}. Keep «é» and 🙂 as they are" for number in range(60))
    arrivals = {
        "/quit": "\\/quit",
        "!touch ran": "\\!touch ran",
        "?": "?" if is_codex else "\\?",
        "$imagegen it": "$\\imagegen it" if is_codex else "$imagegen it",
        "see @README.md": "see @README.md" if is_codex else "see \\@README.md",
        "./README.md": "`./README.md`",
        "ends in \\": "ends in \\",
        long: long,
    }
    for words, arrived in arrivals.items():
        person.start(words=words)
        person.rest()
        assert rig.last_message() == arrived
    assert person.read("ran") is None


def test_a_draft_or_shell_mode_takes_no_reply(person):
    for key, shown in (("§", "§"), ("!", r"(?m)^[› ]*!(?: +Type.*)?$")):
        person.pane.keys("-l", key)
        person.pane.expect(shown)
        status, said = person.try_reply("touch typed")
        assert (status, said["code"]) == (409, "held")
        assert "touch typed" not in person.pane.screen()
        person.pane.keys("BSpace")
        until(lambda: "§" not in person.pane.screen(), "the draft to go")
