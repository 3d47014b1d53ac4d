import pytest
from msgspec.structs import replace

from panewatch.core.facts import Launch, Screen
from panewatch.core.observation import Project
from panewatch.model import NeedEnded, NeedOpened, Option, Progress, Question, Request, Snapshot, State
from tests.core.agent import PLACE, PROCESS, START, SteppedAgent
from tests.support.claude_records import answer, api_error, boxed, call, dialog, prompt, result, used

DAY = 86400
SPINNING = boxed("❯ Fix it", "✻ Clauding… (2s · thinking)")
RETRYING = boxed("❯ Fix it", "✻ API error · retrying in 27s · attempt 1/10")


def asking(command):
    return dialog().replace("make build", command)


@pytest.fixture
def agent():
    """At work, and seen to be."""
    working = SteppedAgent().status("busy").shows(SPINNING).writes(prompt())
    assert working.step().need is None
    return working.wait(10)


def ends_turn(agent, text):
    return agent.writes(answer(text)).status("idle").shows(boxed(f"● {text}"))


def opens_dialog(agent, command="make"):
    agent.writes(called := call("Bash", command=command)).status("waiting", "permission").shows(asking(command))
    return called


def outcomes(agent):
    return [(each.need.kind, each.outcome) for each in agent.events if isinstance(each, NeedEnded)]


def test_a_question_is_a_need_at_once_and_keeps_its_age_through_stuck(agent):
    asked_at = agent.now
    first = ends_turn(agent, "Which one should I keep?").wait(0.4).step()
    assert (first.state, first.needs_person, first.need.kind, first.need.since) == ("idle", True, "asked", asked_at)
    later = agent.wait(400).step()
    assert (later.state, later.underlying_state, later.underlying_reason) == ("stuck", "idle", "asked")
    assert later.need == first.need
    assert agent.writes(prompt()).status("busy").shows(SPINNING).step().need is None
    assert outcomes(agent) == [("asked", "moved_on")]


def test_open_tasks_do_not_restart_a_question(agent):
    agent.sees(project=Project(spec=Progress("spec", 0.5, 1, 1, "/p/TASKS.md", own=True)))
    first = ends_turn(agent, "Which one?").step()
    later = agent.wait(400).step()
    assert (later.reason, later.need) == ("unfinished", first.need)


def test_two_questions_with_no_poll_between_are_two_needs(agent):
    first = ends_turn(agent, "Which one?").step().need
    second = ends_turn(agent.wait(30).writes(prompt()), "Which one?").step().need
    assert (second.id != first.id, second.since) == (True, agent.now)


def test_a_rule_that_says_blocked_opens_a_need_at_once():
    screen = Screen(state=State.IDLE, reason="blocked", rule="gave_up")
    assert SteppedAgent().sees(screen=screen).step().need.kind == "blocked"


def test_an_agent_that_merely_rests_or_was_stopped_needs_nobody(agent):
    assert ends_turn(agent, "There.").step().need is None
    assert (agent.wait(400).step().state, agent.step().need) == ("stuck", None)
    agent.sees(presence="suspended").step()
    stopped = agent.wait(400).step()
    assert (stopped.reason, stopped.underlying_reason, stopped.need) == ("idle", "suspended", None)


def test_a_stall_and_unfinished_work_date_from_the_last_advance(agent):
    assert agent.wait(280).step().need is None
    stalled = agent.wait(20).step().need
    assert (stalled.kind, stalled.since) == ("stalled", START)
    rested_at = agent.now
    ends_turn(agent.writes(*used("TodoWrite", todos=[{"status": "pending"}])), "There.").step()
    unfinished = agent.wait(301).step().need
    assert (unfinished.kind, unfinished.since) == ("unfinished", rested_at)


def test_a_loop_is_one_need_while_it_goes_on(agent):
    needs = [agent.wait(5).writes(*used("Bash", "boom", command="make")).step().need for _ in range(8)]
    assert needs[:4] == [None] * 4
    assert {(each.id, each.kind) for each in needs[4:]} == {(needs[4].id, "looping")}


def test_retries_need_a_person_after_three_minutes_and_their_failure_is_the_same_need(agent):
    began = agent.now
    assert agent.shows(RETRYING).step().need is None
    assert agent.wait(179).step().need is None
    need = agent.wait(1).step().need
    assert (need.kind, need.since) == ("error", began)
    failed = agent.wait(60).writes(api_error("API Error: 500")).status("idle").shows(boxed()).step()
    assert (failed.reason, failed.need.id, failed.need.since) == ("api", need.id, began)


def test_a_usage_limit_is_a_need_of_its_own_kind(agent):
    agent.writes(api_error("You've hit your limit · resets 3pm (UTC)")).status("idle").shows(boxed())
    assert agent.step().need.kind == "limit"


@pytest.mark.parametrize("command", ["make", "make deploy"], ids=["the same", "another"])
@pytest.mark.parametrize("has_session_file", [True, False])
def test_a_dialog_right_after_another_is_its_own_need(agent, command, has_session_file):
    def step():
        return (agent if has_session_file else agent.sees(session=None)).step()

    called = opens_dialog(agent)
    first = step().need
    opens_dialog(agent.wait(60).writes(result(called)), command)
    second = step()
    assert second.need.id != first.id
    assert (second.need.since, second.since) == (agent.now, agent.now)
    assert [type(each) for each in agent.events] == [NeedOpened, NeedEnded, NeedOpened]


def test_a_queued_dialog_that_leaves_the_session_file_alone_is_its_own_need(agent):
    calls = [call("Read", file_path=name) for name in ("/a", "/b")]
    first = agent.writes(*calls).status("waiting", "permission").shows(asking("/a")).step().need
    second = agent.wait(60).writes(result(calls[0])).shows(asking("/b")).step().need
    assert (second.id != first.id, second.since) == (True, agent.now)
    assert agent.wait(5).step().need == second


def shows_questions(agent, *texts, options=("Euro", "Dollar")):
    request = Request(questions=tuple(Question(each, options=tuple(map(Option, options))) for each in texts))
    return agent.sees(session=None, screen=Screen(state=State.WAITING, reason="question"), request=request)


def test_a_question_that_is_drawn_before_the_last_ones_answer_is_logged_is_its_own_need(agent):
    first = shows_questions(agent.writes(called := call("AskUserQuestion")), "Which currency?").step().need
    answered_at = agent.wait(60).now
    second = shows_questions(agent.wait(0.2), "And for refunds?").step().need
    assert (second.id != first.id, second.text) == (True, "And for refunds?")
    agent.wait(0.5).writes(result(called), call("AskUserQuestion"), at=answered_at)
    assert agent.step().need == second


def test_a_question_keeps_its_need_when_the_log_adds_the_dialogs_other_questions(agent):
    first = shows_questions(agent, "Which currency?").step().need
    assert shows_questions(agent.wait(0.5), "Which currency?", "And for refunds?").step().need.id == first.id


def test_a_form_whose_words_change_by_themselves_is_one_need(agent):
    steps = (shows_questions(agent.wait(1), f"Pick a file, {count} found", options=()).step() for count in range(3))
    assert len({each.need.id for each in steps}) == 1


def test_behind_ssh_the_screen_tells_two_dialogs_apart():
    agent = SteppedAgent(process=replace(PROCESS, where="remote", pid=None, folder=""))
    first = agent.shows(asking("make")).step().need
    assert agent.wait(60).shows(asking("make deploy")).step().need.id != first.id


@pytest.mark.parametrize(
    "order", ["screen session log", "screen log session", "session screen log", "log session screen"]
)
@pytest.mark.parametrize("follows_another", [False, True])
def test_evidence_that_arrives_piece_by_piece_makes_one_need(agent, order, follows_another):
    earlier = []
    if follows_another:
        earlier = [result(opens_dialog(agent, "ls"))]
        agent.step()
    opened_at, before = agent.wait(60).now, len(agent.events)
    pieces = {
        "screen": lambda: agent.shows(asking("make")),
        "session": lambda: agent.status("waiting", "permission"),
        "log": lambda: agent.writes(*earlier, call("Bash", command="make"), at=opened_at),
    }
    for piece in order.split():
        pieces[piece]().step()
        agent.wait(0.3)
    assert len([each for each in agent.events[before:] if isinstance(each, NeedOpened)]) == 1
    assert 0 <= agent.wait(10).step().need.since - opened_at < 1


@pytest.mark.parametrize("has_session_file", [True, False])
def test_a_resize_or_a_subagents_work_makes_no_new_need(agent, has_session_file):
    opens_dialog(agent, "make build deploy")
    first = (agent if has_session_file else agent.sees(session=None)).step().need
    agent.wait(30).writes(*(each | {"isSidechain": True} for each in used("Read", file_path="a"))).step()
    agent.wait(30).sees(screen_size="40x24").step()
    agent.wait(0.5).shows(asking("make bui…")).step()
    assert {agent.wait(5).step().need.id for _ in range(3)} == {first.id}


def test_a_restart_keeps_a_needs_id_and_age(agent):
    opens_dialog(agent)
    before = agent.step()
    after = agent.restart(after=3600).step()
    assert (after.need, after.since) == (before.need, before.since)


@pytest.mark.parametrize("had_another", [False, True])
@pytest.mark.parametrize("has_session_file", [True, False])
def test_a_dialog_that_opened_while_the_exporter_was_down_has_its_own_age(agent, had_another, has_session_file):
    earlier = [result(opens_dialog(agent, "ls"))] if had_another else []
    (agent if has_session_file else agent.sees(session=None)).step()
    opened_at = agent.restart(after=1000).now
    opens_dialog(agent.writes(*earlier))
    agent.now += 2000
    shown = (agent if has_session_file else agent.sees(session=None)).step()
    assert (shown.need.since, shown.since) == (opened_at, opened_at)


def test_a_need_waits_for_the_log_that_tells_its_age(agent):
    conversation = agent.writes(call("Bash", command="make"), at=START + 20).seen.conversation
    agent.sees(session=None).shows(asking("make")).restart(after=1000)
    assert agent.sees(conversation=None, is_catching_up=True).step().need is None
    assert agent.wait(3).sees(conversation=conversation, is_catching_up=False).step().need.since == START + 20


def test_a_dismissed_need_stays_so_until_there_is_another(agent):
    called = opens_dialog(agent)
    assert agent.sees(dismissed="someone else's").step().need
    assert agent.sees(dismissed=agent.step().need.id).step().need is None
    assert agent.restart(after=60).step().need is None
    opens_dialog(agent.writes(result(called)))
    assert agent.step().need
    assert outcomes(agent) == [("permission", "dismissed")]


def test_finished_work_waits_quietly_until_it_is_seen(agent):
    done = ends_turn(agent, "Task complete.").step()
    assert (done.need.kind, done.needs_person) == ("review", False)
    assert agent.wait(60).sees(last_input_at=agent.now).step().need is None
    assert agent.wait(600).sees(last_input_at=None).step().need is None
    assert outcomes(agent) == [("review", "seen")]


def test_a_pane_on_show_with_nobody_at_it_is_not_seen(agent):
    agent.sees(last_input_at=agent.now).step()
    assert agent.wait(60).sees(presence="gone").step().need.kind == "crashed"
    assert agent.wait(5).step().need
    assert agent.sees(last_input_at=agent.now).step().need is None


def test_a_review_outlasts_the_agent_and_a_headless_run_gets_one(agent):
    need = ends_turn(agent, "Task complete.").step().need
    assert agent.sees(presence="gone", session=None, place=None).wait(5).step().need == need
    job = SteppedAgent(process=replace(PROCESS, launch=Launch(headless=True))).writes(prompt())
    job.step()
    ended = job.wait(5).writes(answer("Task complete.")).sees(presence="gone").step()
    assert (ended.reason, ended.need.kind) == ("quit", "review")


def test_a_resumed_conversation_is_not_new_work_to_review():
    agent = SteppedAgent(process=replace(PROCESS, started_at=START, launch=Launch(resumes=True)))
    shown = agent.writes(prompt(), answer("Task complete."), at=START - 600).status("idle").step()
    assert (shown.state, shown.need) == ("complete", None)


def test_a_crash_stands_for_a_day_and_a_quit_for_ten_minutes(agent):
    need = agent.sees(presence="gone").step().need
    assert (need.kind, agent.wait(DAY - 1).step().need, agent.state.is_expired) == ("crashed", need, False)
    assert (agent.wait(1).step().need, agent.state.is_expired, outcomes(agent)) == (
        None,
        True,
        [("crashed", "expired")],
    )
    quits = SteppedAgent().status("idle")
    quits.step()
    assert quits.sees(presence="gone", session=None).step().need is None
    assert [quits.wait(seconds).step() and quits.state.is_expired for seconds in (599, 1)] == [False, True]


def test_a_crash_that_is_dismissed_late_is_still_shown_without_its_need_for_ten_minutes(agent):
    need = agent.sees(presence="gone").step().need
    shown = agent.wait(3600).sees(dismissed=need.id).step()
    assert (shown.need, shown.reason, shown.since, agent.state.is_expired) == (None, "crashed", need.since, False)
    assert [agent.wait(seconds).step() and agent.state.is_expired for seconds in (599, 1)] == [False, True]


@pytest.mark.parametrize("seen_late", [False, True])
def test_a_servers_death_is_one_need_for_those_that_were_at_work(seen_late):
    shown = {}
    for number, status in enumerate(("busy", "waiting", "idle")):
        agent = SteppedAgent(replace(PLACE, pane=f"%{number}")).writes(
            prompt(), *[answer("There.")] * (status == "idle")
        )
        agent.status(status, "permission").step()
        agent.sees(presence="gone", session=None, place=None)
        if seen_late:
            assert agent.step().reason == "quit"
        shown[status] = replace(agent.wait(0.5).sees(server="lost").step(), name=status)
    assert [each.reason for each in shown.values()] == ["crashed", "crashed", "quit"]
    ((need, agents),) = Snapshot(agents=shown).needs()
    assert (need.kind, [each.name for each in agents]) == ("crashed", ["busy", "waiting"])


def test_a_pane_that_was_closed_on_purpose_is_no_crash_when_its_server_ends_later(agent):
    agent.sees(presence="gone", session=None, place=None).step()
    assert agent.wait(60).sees(server="lost").step().reason == "quit"


def test_a_crash_while_the_exporter_was_down_is_no_younger_for_the_restart(agent):
    agent.step()
    stopped_at = agent.now
    assert agent.restart(after=7200).sees(presence="gone").step().need.since == stopped_at


def test_time_in_need_is_counted_and_a_review_is_not(agent):
    called = opens_dialog(agent)
    agent.step()
    ends_turn(agent.wait(40).writes(result(called)), "Task complete.").step()
    assert agent.wait(100).step().need_seconds_at(150) == 40
