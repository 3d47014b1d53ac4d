"""When a wait is over, on a made-up run of looks that are a second apart."""

import math

import pytest

from panewatch.cli.following import Look
from panewatch.cli.waiting import Outcome, Wait
from panewatch.errors import UserError
from panewatch.server.view import Health, view_of
from tests.web.served import agent

DOWN = "down"


class Replay:
    """Each step gives the agents' states, as in `working stuck/idle`, and marks: `!stale`, `!unpolled`, `!queued`."""

    interval = 0

    def __init__(self, steps):
        self.steps, self.looks, self.polled_at = steps, 0, 0
        self.agents = [word for word in steps[0].split() if word[0] != "!"]

    def look(self):
        words = self.steps[self.looks].split()
        self.looks += 1
        if words == [DOWN]:
            raise UserError("No exporter answers.")
        states = (word.split("/") for word in words if word[0] != "!")
        agents = [view_of(agent(f"a{index}", *state)) for index, state in enumerate(states)]
        self.polled_at = self.polled_at if "!unpolled" in words else self.looks - 0.1
        health = Health(self.looks, self.polled_at, "!stale" in words, {}, True)
        return Look(health, agents, frozenset(["a0"] * ("!queued" in words)))


def ended(steps, until=(), takes_any=False, deadline=math.inf):
    """The outcome, which must come at the very last step."""
    replay = Replay(steps)
    outcome = Wait(replay, until, takes_any).until(deadline)
    assert replay.looks == len(steps)
    return outcome


@pytest.mark.parametrize(
    ("state", "outcome"),
    [
        *((state, Outcome.REACHED) for state in ("idle", "complete", "stuck/idle", "idle/interrupted")),
        *((state, Outcome.NEEDS_PERSON) for state in ("waiting/plan", "idle/asked", "stuck/stalled", "error/auth")),
        ("exited/crashed", Outcome.NEEDS_PERSON),
        ("exited/quit", Outcome.EXITED),
    ],
)
def test_each_way_to_stop_has_its_status(state, outcome):
    assert ended(["working", "unknown", "error/retrying", "thinking", state]) is outcome


@pytest.mark.parametrize("before", ["complete", "waiting/permission"])
def test_what_stood_before_a_prompt_or_an_answer_is_not_the_result(before):
    assert ended([before, before, "thinking", "idle"]) is Outcome.REACHED
    assert ended([before, *[f"{before} !unpolled"] * 3, before, "thinking", "idle"]) is Outcome.REACHED


def test_a_queued_message_is_a_turn_to_come():
    assert ended([*["idle !queued"] * 5, "idle", "idle", "working", "idle/asked"]) is Outcome.NEEDS_PERSON


@pytest.mark.parametrize("trouble", ["idle !stale", DOWN])
def test_after_a_stale_view_or_none_it_begins_afresh(trouble, capsys):
    assert ended([*["working"] * 3, trouble, trouble, "idle", "idle", "idle"]) is Outcome.REACHED
    assert capsys.readouterr().err.count("Waiting for") == 1
    assert ended(["idle", trouble], deadline=0) is Outcome.TIMEOUT


def test_it_gives_up_on_an_exporter_that_stays_away(monkeypatch):
    monkeypatch.setattr("panewatch.cli.waiting._OUTAGE_SECONDS", -1)
    with pytest.raises(UserError, match="No exporter"):
        ended(["working", DOWN])


def test_several_end_at_the_first_need_or_when_all_have_stopped():
    start = ["idle working"] * 4
    assert ended([*start, "idle complete"]) is Outcome.REACHED
    assert ended([*start, "exited/quit working", "exited/quit idle"]) is Outcome.EXITED
    assert ended([*start, "waiting/plan working"]) is Outcome.NEEDS_PERSON
    assert ended([*["working working"] * 4, "working idle"], takes_any=True) is Outcome.REACHED


def test_until_goes_on_through_a_need_but_not_an_exit():
    assert ended([*["waiting/plan"] * 4, "idle", "complete"], ["complete"]) is Outcome.REACHED
    assert ended([*["working"] * 4, "exited/crashed"], ["complete"]) is Outcome.EXITED
    assert ended(["stuck/idle"] * 3, ["idle"]) is Outcome.REACHED
    assert ended(["idle idle", "testing idle", "idle idle", "idle testing"], ["testing"]) is Outcome.REACHED


def test_a_timeout_of_nothing_still_takes_one_good_look():
    assert ended(["idle"] * 3, deadline=0) is Outcome.REACHED
    assert ended(["working"] * 3, deadline=0) is Outcome.TIMEOUT
