"""A team's lead, and its teammates."""

import pytest
from msgspec.structs import replace

from panewatch.core.facts import Launch, Team
from panewatch.model import State, Task
from tests.core.agent import PROCESS, SteppedAgent
from tests.support.claude_records import AWAITS_LEAD, answer, boxed, call, from_teammate, prompt, used

TEAM = Team(name="session-1", has_panes=True, at_work=1)


def lead(pane="%2"):
    task = used("TaskCreate", details={"task": {"id": "1"}})
    spawned = used("Agent", details={"status": "teammate_spawned", "team_name": "session-1", "tmux_pane_id": pane})
    agent = SteppedAgent().writes(prompt(), *task, *spawned, answer("I will wait for its report."))
    return agent.status("busy").shows(boxed("● I will wait for its report.")).sees(tasks=[Task("Audit", False)])


@pytest.fixture
def teammate():
    launch = Launch(teammate_id="qa@session-1", lead_session_id="one")
    return SteppedAgent(process=replace(PROCESS, launch=launch)).writes(from_teammate("Migrate the orders"))


@pytest.mark.parametrize("team", [TEAM, None], ids=["by the team's file", "by its transcript"])
def test_a_lead_rests_while_a_teammate_works_in_another_pane(team):
    agent = lead().sees(team=team)
    agent.step()
    shown = agent.wait(3000).step()
    assert (shown.state, shown.background_tasks, shown.need) == (State.IDLE, 1, None)


def test_a_team_that_has_all_come_to_rest_with_tasks_open_is_unfinished():
    agent = lead().sees(team=TEAM)
    agent.step()
    assert agent.wait(3000).sees(team=replace(TEAM, at_work=0)).step().need is None
    assert agent.wait(300).step().need.kind == "unfinished"


def test_a_lead_in_a_turn_of_its_own_is_busy():
    agent = lead().sees(team=TEAM).writes(from_teammate("Done"), call("Bash", command="pytest"))
    assert agent.shows(boxed("✻ Checking… (2s · ↓ 9 tokens)")).step().state is State.TESTING


def test_a_lead_whose_teammate_works_in_its_own_process_is_working():
    assert lead(pane="in-process").step().state is State.WORKING


def test_a_task_that_a_teammate_finished_is_finished_for_the_lead():
    agent = lead().sees(team=replace(TEAM, at_work=0))
    assert agent.step().progress.done == 0
    shown = agent.sees(tasks=[]).wait(3000).step()
    assert (shown.progress.done, shown.progress.open, shown.need) == (1, 0, None)


@pytest.mark.parametrize(("has_watched_lead", "need"), [(True, None), (False, "permission")])
def test_an_approval_is_the_leads_need_if_the_lead_is_watched(teammate, has_watched_lead, need):
    shown = teammate.shows(AWAITS_LEAD).sees(has_watched_lead=has_watched_lead).step()
    assert (shown.state, shown.reason, shown.need and shown.need.kind) == (State.WAITING, "permission", need)


def test_a_quoted_approval_is_none(teammate):
    quoted = boxed("● It showed this:", "  │ ✽ Waiting for team lead approval   │")
    assert teammate.writes(answer("It showed this")).shows(quoted).step().state is State.IDLE


def test_a_teammates_question_is_for_its_lead_until_a_person_speaks_to_it(teammate):
    question = "Which table should I begin with?"
    teammate.writes(answer(question)).shows(boxed(f"● {question}")).step()
    shown = teammate.wait(3000).step()
    assert (shown.state, shown.need) == (State.IDLE, None)
    assert teammate.writes(prompt("Ask me instead"), answer(question)).step().need.kind == "asked"
