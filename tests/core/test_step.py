import copy

from hypothesis import given, settings
from hypothesis import strategies as st

from panewatch.core.observation import Moment
from panewatch.core.step import StepSettings, step
from panewatch.model import NeedEnded, NeedOpened
from panewatch.storage.codec import encode_agent
from tests.core.agent import SteppedAgent
from tests.support.claude_records import answer, api_error, boxed, call, dialog, prompt, used

SPINNING = boxed("❯ Fix it", "✻ Clauding… (2s · thinking)")
MOVES = {
    "prompt": lambda agent: agent.writes(prompt()).status("busy").shows(SPINNING),
    "tool": lambda agent: agent.writes(*used("Bash", command="ls")),
    "dialog": lambda agent: agent.writes(call("Bash", command="make")).status("waiting", "permission").shows(dialog()),
    "question": lambda agent: agent.writes(answer("Which one?")).status("idle").shows(boxed()),
    "done": lambda agent: agent.writes(answer("Task complete.")).status("idle").shows(boxed()),
    "error": lambda agent: agent.writes(api_error("API Error: 500")).status("idle").shows(boxed()),
    "blank": lambda agent: agent.sees(session=None).shows("Something else"),
    "look": lambda agent: agent.sees(last_input_at=agent.now),
    "leave": lambda agent: agent.sees(last_input_at=None),
    "dismiss": lambda agent: agent.sees(dismissed=agent.state.need and agent.state.need.id),
    "die": lambda agent: agent.sees(presence="gone"),
    "lose the server": lambda agent: agent.sees(presence="gone", place=None, server="lost"),
    "restart": lambda agent: agent.restart(after=500),
}
STORIES = st.lists(st.tuples(st.sampled_from([*MOVES]), st.sampled_from([0.1, 1, 30, 400])), max_size=15)


@settings(max_examples=150)
@given(STORIES)
def test_a_step_changes_nothing_that_it_is_given_and_gives_the_same_again(story):
    agent = SteppedAgent()
    for move, seconds in story:
        MOVES[move](agent).wait(seconds)
        arguments = (agent.state, agent.seen, Moment(agent.now, agent.now), StepSettings(stuck_after=300))
        untouched = copy.deepcopy(arguments)
        assert step(*arguments) == step(*untouched)
        assert arguments == untouched
        agent.step()


@settings(max_examples=400)
@given(STORIES)
def test_whatever_happens_the_events_account_for_the_need_and_no_time_runs_backwards(story):
    agent, began, seconds_so_far = SteppedAgent(), {}, 0.0
    agent.step()
    for move, seconds in story:
        shown = MOVES[move](agent).wait(seconds).step()
        opened = [each.need for each in agent.events if isinstance(each, NeedOpened)]
        ended = [each.need.id for each in agent.events if isinstance(each, NeedEnded)]
        assert [need.id for need in opened if need.id not in ended] == ([shown.need.id] if shown.need else [])
        assert len({need.id for need in opened}) == len({need.since for need in opened}) == len(opened)
        if shown.need:
            assert began.setdefault(shown.need.id, shown.need.since) == shown.need.since <= agent.now
        assert seconds_so_far <= (seconds_so_far := sum(shown.state_seconds.values()))
        assert shown.since <= agent.now
        assert encode_agent(agent.state)
