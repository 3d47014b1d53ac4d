"""The log of transitions, from which the page sums an agent's last hour."""

from collections import Counter
from itertools import pairwise

from panewatch.model import State, Transition
from panewatch.monitor.transitions import TransitionLog
from tests.core.agent import SteppedAgent
from tests.support.claude_records import boxed, prompt, used


def changes(seconds):
    return [Transition(at, (State.THINKING, State.WORKING, State.READING)[at % 3], None) for at in seconds]


def test_the_last_hour_is_kept_whole_however_busy():
    happened = [Transition(0, State.WAITING, "permission"), *changes(range(1, 3600))]
    assert TransitionLog(("api", each) for each in happened).of("api") == happened


def test_what_is_older_goes_but_not_the_state_in_which_the_hour_began():
    happened = changes(range(0, 40_000, 2))
    kept = TransitionLog(("api", each) for each in happened).of("api")
    assert kept == happened[-len(kept) :]
    assert kept[0].at <= happened[-1].at - 3600
    assert len(kept) < 1900


def test_a_quiet_agent_keeps_its_last_500():
    happened = changes(range(0, 1_000_000, 1000))
    assert TransitionLog(("api", each) for each in happened).of("api")[-500:] == happened[-500:]


def test_after_600_changes_their_sums_are_the_seconds_in_the_metrics():
    agent, log = SteppedAgent().writes(prompt()).status("busy").shows(boxed()), TransitionLog(())

    def step(seconds):
        shown = agent.wait(seconds).step()
        log.add("api", Transition(shown.since, shown.state, shown.reason))
        return shown

    step(0)
    for number in range(300):
        called, answered = used(("Read", "Edit")[number % 2], file_path="cart.py")
        agent.writes(called)
        step(3)
        agent.writes(answered)
        shown = step(1 + number % 2)
    sums = Counter()
    for each, following in pairwise(log.of("api")):
        sums[each.state] += following.at - each.at
    assert len(log.of("api")) == 601
    assert sums == {state: seconds for state, seconds in shown.state_seconds.items() if seconds}
