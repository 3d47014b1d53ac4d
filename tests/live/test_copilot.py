"""A real GitHub Copilot CLI, watched and answered through the exporter. The tests share it, and run in order."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.live.test_answering_others import TOOLS, Person
from tests.live.test_resume import converse, launched
from tests.rig.common_scenarios import MCP_SERVER
from tests.rig.copilot import CopilotAgent, CopilotRig
from tests.rig.mock_api import tool
from tests.supervisor.supervised import Supervised

MEMBER = """
[[supervision.agents]]
name = "second"
kind = "copilot"
dir = "{0.project}"
command = ["{0.work}/bin/copilot"]
"""


@pytest.fixture(scope="module")
def person():
    with tempfile.TemporaryDirectory(prefix="pw", ignore_cleanup_errors=True) as scratch:
        folder, program = Path(scratch), TOOLS / "copilot/node_modules/.bin/copilot"
        with CopilotRig(program, folder / "copilot", folder / "tmux.sock") as rig:
            rig.add_mcp_server(MCP_SERVER)
            exporter = Supervised(folder / "exporter", rig.socket, None, MEMBER.format(rig), "manual")
            exporter.env = {**rig.client_environment(), "COPILOT_HOME": str(rig.config)}
            with exporter:
                yield Person(rig, exporter)


def tokens_of(exporter, name):
    found = Counter()
    for each in exporter.scrape().select("panewatch_agent_tokens_total", agent=name):
        found[each.labels["token_type"]] += each.value
    return +found


def session_of(exporter, name):
    return exporter.scrape().select("panewatch_agent_info", agent=name)[0].labels["session_id"]


def test_states_answers_and_tokens(person):
    rig = person.rig
    edit, write = rig.edit_call("src/users.py", "USERS = {}", "USERS = []"), rig.write_call("new.py", "A = 1\n")
    person.start(rig.shell_call("pytest -q"), edit, write, words="/new @README.md")
    assert person.try_answer(person.next_need(command="pytest -q"), choice="yes")[0] in (200, 202)
    person.exporter.until_state("shop", "testing")
    rig.finish_command()

    need = person.next_need(tool="edit")
    assert "\n-USERS = {}\n+USERS = []\n" in need["request"]["diff"] + "\n"
    person.answer(need, choice="yes")
    person.answer(person.next_need(tool="create"), choice="no", text="Leave that out.\nUse the old one.")
    person.rest()
    assert "Leave that out.\nUse the old one." in rig.last_message()
    assert r"\\/new \\@README.md" in json.dumps(rig.api.last_request)
    assert (person.read("src/users.py"), person.read("new.py")) == ("USERS = []\n", None)
    if rig.release >= (1, 0, 100):  # older versions log tokens only as they shut down
        each = {"input": 120, "output": 45, "cache_read": 9000, "cache_write": 300}
        person.wait_for(lambda _: tokens_of(person.exporter, "shop") == {kind: 4 * each[kind] for kind in each})


def test_an_mcp_call_a_url_a_path_and_a_named_option(person):
    rig = person.rig
    (rig.work / "bin/make").write_text('#!/bin/sh\necho run >> "$HOME/restocked"\n')
    # The temporary folder, in which the rig is, needs no leave.
    outside = Path(__file__).resolve()
    calls = [tool("shop-restock"), tool("view", path=str(outside)), *[rig.shell_call("mktemp kept.XXXX")] * 2]
    person.start(*calls, rig.shell_call(f"curl {rig.api.url}/docs"))
    person.answer(person.next_need(tool="shop-restock"), choice="yes")
    person.answer(person.next_need(path=str(outside)), choice="yes")
    need = person.next_need(command="mktemp kept.XXXX")
    person.answer(need, options=[need["request"]["options"][1]["label"]])
    assert person.try_answer(person.next_need(tool="URL access"), choice="yes")[0] in (200, 202)
    person.answer(person.next_need(tool="bash"), choice="no")
    person.wait_for(lambda detail: detail["reason"] == "interrupted")
    assert ((rig.home / "restocked").read_text(), len([*rig.project.glob("kept.*")])) == ("run\n", 2)


def test_a_question(person):
    if not person.rig.api.tools:  # A first request shows which form of question this version takes.
        person.start()
        person.rest()
    person.start(person.rig.question_call("Which currency?", "Euro", "Dollar", "Dollar (Canada)"))
    need = person.wait_for(lambda detail: (detail["needDetail"] or {}).get("replyForms") == ["option"])["needDetail"]
    assert (need["kind"], need["text"]) == ("question", "Which currency?")
    person.answer(need, options=["Dollar (Canada)"])
    person.rest()
    assert [*person.rig.api.results.values()][-1].endswith(": Dollar (Canada)")


def test_a_second_agent_in_the_folder_has_its_own_conversation_and_is_resumed(person):
    rig, exporter = person.rig, person.exporter
    rig.api.clear()
    first = session_of(exporter, "shop")
    for name, value in exporter.env.items():
        rig.tmux("set-environment", "-g", name, value)
    agent = CopilotAgent(rig, launched(exporter, "start")["second"]["pane"])
    rig.agents.append(agent)
    converse(exporter, "second", agent, "FIRST TASK")
    assert session_of(exporter, "shop") == first != session_of(exporter, "second") != ""
    assert exporter.json("/api/agents/second/detail", person.headers)["title"] == "FIRST TASK"

    rig.tmux("kill-pane", "-t", agent.pane)
    exporter.until_state("second", "exited", "quit")
    agent.pane = launched(exporter, "resume", "second")["second"]["pane"]
    request = converse(exporter, "second", agent, "NEXT STEP")
    assert "FIRST TASK" in request and "Go on" not in request


def test_it_has_crashed_if_it_is_killed_at_a_dialog(person):
    person.kill_at_dialog()
    assert person.detail()["needDetail"]["kind"] == "crashed"
