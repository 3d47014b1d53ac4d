"""Watches and answers a real Pi. The tests share one client, and run in their order."""

import tempfile
from pathlib import Path

import pytest

from tests.live.test_answering_others import TOOLS, Person
from tests.live.test_resume import launched
from tests.rig.mock_api import reply, text, tool
from tests.rig.pi import PiRig
from tests.rig.pi_scenarios import CURRENCIES
from tests.supervisor.supervised import Supervised
from tests.support.waiting import until


@pytest.fixture(scope="module")
def person():
    with tempfile.TemporaryDirectory(prefix="pw", ignore_cleanup_errors=True) as scratch:
        folder, socket = Path(scratch), Path(scratch) / "tmux.sock"
        with PiRig(TOOLS / "pi/node_modules/.bin/pi", folder / "pi", socket) as rig:
            rig.ask_first()
            member = f'[[supervision.agents]]\nname = "third"\nkind = "pi"\ndir = "{rig.project}"\n'
            exporter = Supervised(
                folder / "exporter", socket, None, f'{member}command = ["{rig.work}/bin/pi"]', "manual"
            )
            exporter.env = {"HOME": scratch, "PI_CODING_AGENT_DIR": str(rig.config / "agent")}
            with exporter:
                yield Person(rig, exporter)


def next_question(person, words):
    def is_asked(detail):
        return (
            (need := detail["needDetail"])
            and (need["kind"], need["text"]) == ("question", words)
            and need["replyForms"]
        )

    return person.wait_for(is_asked)["needDetail"]


def test_permissions_are_answered(person):
    rig, tall = person.rig, "\n".join(f"echo {number} >> tall.txt" for number in range(50))
    person.script([rig.risky_call("touch refused")], [rig.write_call("new.py", "A = 1\n")], [rig.risky_call(tall)])
    # Pi writes no log before its first response.
    person.pane.say("Go on")
    person.exporter.until_state("shop", "thinking")
    rig.api.release("turn 1")
    first = person.next_need(command="rm -rf dist; touch refused")
    assert set(first["replyForms"]) == {"yes", "no", "option"}
    person.answer(first, choice="no")

    write = person.next_need(path="new.py")
    assert write["request"]["diff"].endswith("\n+A = 1")
    assert person.try_answer(first, choice="yes")[0] == 409
    person.answer(write, choice="yes")

    person.answer(person.next_need(command=f"rm -rf dist; {tall}"), options=["Yes"])
    person.rest()
    assert (person.read("refused"), person.read("new.py"), person.read("tall.txt").count("\n")) == (None, "A = 1\n", 50)


def test_questions_are_answered_and_a_reply_is_never_a_command(person):
    select = tool("ask", how="select", title="Which currency?", options=CURRENCIES)
    words = "/new\nis what I would type, with @README.md"
    person.script([select], [tool("ask", how="input", title="What is it called?")])
    assert person.try_reply(words)[1]["outcome"] == "answered"
    person.rig.api.wait(f"turn {person.turns}")
    assert person.rig.last_message() == f"\\{words}"
    person.rig.api.release(f"turn {person.turns}")
    person.answer(next_question(person, "Which currency?"), options=CURRENCIES[-1:])
    person.answer(next_question(person, "What is it called?"), text="Corner Shop")
    person.rest()
    assert [*person.rig.api.results.values()][-2:] == [
        f"The user said: {each}" for each in (CURRENCIES[-1], "Corner Shop")
    ]


def test_two_agents_in_one_folder_keep_their_own_conversations(person):
    """The first begins a new conversation while the second, which has none, stands by."""
    rig, exporter = person.rig, person.exporter

    def has_conversation(name, log):
        (info,) = exporter.scrape().select("panewatch_agent_info", agent=name)
        return info.labels.get("session_id", "") == (log.stem.rpartition("_")[2] if log else "")

    other = rig.start()
    rig.tmux("set-option", "-p", "-t", other.pane, "@panewatch-name", "other")
    exporter.until_state("other", "idle")
    person.pane.say("/new")
    person.pane.expect("New session")
    for name, pane in (("shop", person.pane), ("other", other)):
        assert has_conversation("other", None)
        rig.api.push(reply(text(f"Which {name}?")))
        pane.say("Begin")
        pane.rest(f"Which {name}")
        until(lambda name=name, pane=pane: has_conversation(name, pane.transcript()), f"the conversation of {name}")

    def output(scrape, name):
        return scrape.value("panewatch_agent_tokens_total", agent=name, token_type="output")

    expected = (45 * (len(rig.api.served) - 1), 45)
    exporter.until(lambda scrape: (output(scrape, "shop"), output(scrape, "other")) == expected)


def test_it_is_resumed_and_started_by_name(person):
    rig, exporter = person.rig, person.exporter
    rig.tmux("kill-pane", "-t", rig.agents[1].pane)
    exporter.until_state("other", "exited", "quit")
    for command, name, shown in (("resume", "other", "Which other"), ("start", "third", rig.prompt)):
        launch = launched(exporter, command, name)[name]
        assert launch["outcome"] == "started", launch
        rig.agents.append(rig.agent_class(rig, launch["pane"]))
        rig.agents[-1].expect(shown)


def test_it_has_crashed_if_it_is_killed_at_a_dialog(person):
    person.kill_at_dialog()
    assert person.detail()["needDetail"]["kind"] == "crashed"
