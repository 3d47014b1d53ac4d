"""One real OpenCode, seen and answered through the exporter. It is slow to start, so the tests share it, in order."""

import json
import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.live.test_answering_others import Person
from tests.rig.mock_api import reply, text, tool
from tests.rig.opencode import OpenCodeRig
from tests.rig.opencode_scenarios import CURRENCY
from tests.rig.scenarios import turn
from tests.support.exporter import Exporter, panewatch
from tests.support.waiting import until

TOOLS = Path(os.environ.get("RIG_TOOLS", Path(__file__).parents[2] / ".tools"))


@pytest.fixture(scope="module")
def person():
    with tempfile.TemporaryDirectory(prefix="pw", ignore_cleanup_errors=True) as scratch:
        folder, socket = Path(scratch), Path(scratch) / "tmux.sock"
        with OpenCodeRig(TOOLS / "opencode/node_modules/.bin/opencode", folder / "opencode", socket) as rig:
            rig.ask_first()
            rig.api.title = "Mend the café's cart, in a title too long for the pane's"
            homes = {"HOME": scratch, "XDG_DATA_HOME": str(rig.data.parent)}
            with Exporter(folder / "exporter", socket, folder / "claude", "--supervisor", "manual", env=homes) as live:
                person = Person(rig, live)
                # It loads most of itself at the first prompt, which on a busy machine outlasts a reply's patience.
                turn(person.pane, "Say hello", reply(text("Hello to you.")))
                person.pane.expect("Hello to you")
                person.wait_for(lambda detail: detail["lastAnswer"] == "Hello to you.")
                yield person


def last_message(person):
    return json.dumps(person.rig.api.last_request["messages"][-1])


def test_a_turn_from_a_reply_through_a_yes_to_its_end(person):
    person.start(person.rig.risky_call("pytest -q"))
    status, _ = person.try_answer(person.next_need(command="pytest -q"), choice="yes")
    assert status == 202  # A yes is recorded only when its command ends.
    person.exporter.until_state("shop", "testing")
    person.rig.finish_command()
    person.rest()


def test_a_no_with_words_and_words_that_would_be_a_command(person):
    person.start(person.rig.write_call("new.py", "A = 1\n"), words="/new")
    need = person.next_need(path="new.py")
    assert need["request"]["diff"].endswith("\n+A = 1")
    person.answer(need, choice="no", text="Leave that out.\nUse the old one.\nThanks.")
    person.rest()
    assert r"Leave that out.\nUse the old one.\nThanks." in last_message(person)
    assert person.read("new.py") is None


def test_questions_take_an_option_words_or_a_no(person):
    person.start(*(tool("question", questions=[{**CURRENCY, "question": f"Currency {n}?"}]) for n in range(3)))
    for number, answer in enumerate([{"options": ["Dollar"]}, {"text": "2 yen"}, {"choice": "no"}]):
        asked = f"Currency {number}?"
        detail = person.wait_for(lambda it, asked=asked: (it["needDetail"] or {}).get("text") == asked)
        assert ["Go on", "Dollar", "2 yen"][number] in last_message(person)
        person.answer(detail["needDetail"], **answer)
    person.exporter.until_state("shop", "idle", "interrupted")


def test_a_subagent_is_refused_with_words_and_without(person):
    rig = person.rig
    calls = [rig.risky_call("touch one"), rig.risky_call("touch two")]
    rig.api.push(*map(reply, calls), lane="AUDIT")
    person.start(rig.delegate_call("AUDIT"))
    person.answer(person.next_need(command="touch one"), choice="no", text="Not that one")
    second = person.next_need(command="touch two")
    assert "Not that one" in last_message(person)
    person.answer(second, choice="no")
    person.rest()
    assert (person.read("one"), person.read("two")) == (None, None)


def test_its_tokens_are_exact_live_and_in_a_report(person):
    assert person.pane.info()["pane_title"].rstrip(".…") == f"OC | {person.rig.api.title[:37]}"
    responses = sum(each["lane"] is not None for each in person.rig.api.served)
    each_response = {"input": 120, "output": 45, "cache_read": 9000, "cache_write": 300}
    expected = {kind: responses * count for kind, count in each_response.items()}

    def counted():
        samples = person.exporter.scrape().select("panewatch_agent_tokens_total", agent="shop")
        return sum((Counter({each.labels["token_type"]: each.value}) for each in samples), Counter())

    until(lambda: counted() == expected, lambda: f"{expected}; saw {counted()}")
    done = panewatch("report", "--json", env={"XDG_DATA_HOME": str(person.rig.data.parent)})
    assert json.loads(done.stdout)["total"]["tokens"] == expected


def test_it_has_crashed_if_it_is_killed_at_a_dialog(person):
    person.kill_at_dialog()
    assert person.detail()["needDetail"]["kind"] == "crashed"
