"""When a need counts as seen, and when a dialog is another."""

from msgspec.structs import replace

from tests.core.agent import SteppedAgent
from tests.support.claude_records import answer, boxed, dialog, prompt, used


def at_a_dialog(agent=None):
    return (agent or SteppedAgent()).status("waiting", "permission").shows(dialog())


def test_a_dialog_that_the_page_has_shown_stays_open_and_seen_over_a_restart():
    agent = at_a_dialog()
    first = agent.step()
    assert not first.need_is_seen
    assert not agent.sees(marked_seen="another").step().need_is_seen
    shown = agent.sees(marked_seen=first.need.id).step()
    assert (shown.need, shown.need_is_seen) == (first.need, True)
    assert agent.restart(after=60).step().need_is_seen
    following = at_a_dialog(agent.wait(10)).step()
    assert (following.need.id != first.need.id, following.need_is_seen) == (True, False)


def test_a_review_ends_once_the_page_has_shown_it():
    agent = SteppedAgent().writes(prompt(), *used("Write", file_path="a.py"), answer("All done. The tests pass."))
    need = agent.status("idle").shows(boxed()).step().need
    assert need.kind == "review"
    assert agent.sees(marked_seen=need.id).step().need is None
    assert agent.events[-1].outcome == "seen"


def test_a_pane_that_is_merely_on_show_is_not_seen_until_a_key_is_pressed():
    agent = SteppedAgent().status("busy")
    agent.sees(last_input_at=agent.now).step()
    assert not at_a_dialog(agent.wait(30)).step().need_is_seen
    assert agent.wait(5).sees(last_input_at=agent.now).step().need_is_seen
    assert agent.wait(200).sees(last_input_at=None).step().need_is_seen


def test_coming_to_the_pane_is_seeing_it():
    agent = at_a_dialog()
    agent.step()
    assert agent.wait(5).sees(last_input_at=agent.now - 20).step().need_is_seen


def test_one_more_answer_drawn_above_a_dialog_makes_it_another():
    agent = SteppedAgent().shows(dialog())

    def need_after(decisions, **more):
        return agent.wait(3).sees(screen=replace(agent.seen.screen, decisions=decisions), **more).step().need.id

    first, second = need_after(0), need_after(1)
    assert first != second
    assert need_after(0) == need_after(2, screen_size="80x60") == second


def test_only_an_agent_that_left_nothing_open_is_resting():
    def after_ten_minutes(words):
        agent = SteppedAgent().writes(prompt(), answer(words)).status("idle").shows(boxed())
        agent.step()
        return agent.wait(600).step()

    resting, asking = after_ten_minutes("It adds up prices."), after_ten_minutes("Which currency should I use?")
    assert (resting.state, resting.is_resting, resting.need) == ("stuck", True, None)
    assert (asking.state, asking.is_resting) == ("stuck", False)
