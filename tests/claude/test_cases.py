"""Small inputs that were once read wrongly, and recordings of heavy use. Each `case.json` has the right answer."""

import json
from pathlib import Path

import pytest

from panewatch.collect.specfile import read_spec
from panewatch.server.explanation import explanation

TESTS = Path(__file__).parents[1]
CASES = sorted((TESTS / "cases").glob("*/"))
HEAVY_USE = sorted((TESTS / "recordings/heavy-use").glob("*/"))
# Pickers that the person opened, and a limit after which the client goes on by itself.
NEED_NOBODY = {*(f"overlays_idle-0{number}" for number in range(1, 5)), "limit_session-03", "limit_session-04"}


def label(folder):
    return json.loads((folder / "case.json").read_text())


def having(key):
    return [pytest.param(each, id=each.name) for each in CASES if key in label(each) or (each / key).exists()]


def assert_state(agent, case):
    if agent.state not in case.get("also", ()):
        assert (agent.state, agent.reason) == (case["state"], case.get("reason", agent.reason)), agent.evidence


def test_no_case_goes_unchecked():
    checked = {each.id for key in ("state", "total", "totals.json") for each in having(key)}
    assert checked == {each.name for each in CASES}
    assert len(HEAVY_USE) == 140


@pytest.mark.parametrize("folder", having("state"))
def test_the_state(judge_folder, folder):
    assert_state(judge_folder(folder), label(folder))


@pytest.mark.parametrize("folder", having("total"))
def test_the_tasks(folder):
    count, case = read_spec(str(folder / "tasks.md")), label(folder)
    assert (count.done, count.total) == (case["done"], case["total"])


@pytest.mark.parametrize("folder", having("totals.json"))
def test_the_totals(judge_folder, folder):
    counted, truth = explanation(judge_folder(folder))["counters"], json.loads((folder / "totals.json").read_text())
    assert {name: counted.get(name) for name in truth} == {name: pytest.approx(each) for name, each in truth.items()}


@pytest.mark.parametrize("folder", HEAVY_USE, ids=lambda folder: folder.name)
def test_heavy_use(judge_folder, folder):
    case = label(folder)
    agent = judge_folder(folder, stuck_after=case.get("stuck_after", 300))
    assert_state(agent, case)
    is_held_up = case["state"] in ("waiting", "error") or case.get("reason") == "asked"
    assert agent.needs_person == (is_held_up and folder.name not in NEED_NOBODY)
