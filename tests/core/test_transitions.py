from panewatch.model import State, Transition
from panewatch.monitor.transitions import TransitionLog


def test_an_hour_of_busy_changes_does_not_push_out_a_wait():
    wait = Transition(0, State.WAITING, "permission")
    busy = [Transition(at, (State.THINKING, State.WORKING)[at % 2], None) for at in range(1, 3600)]
    kept = TransitionLog(("api", each) for each in (wait, *busy)).of("api")
    assert (kept[:2], kept[-200:]) == ((wait, busy[0]), tuple(busy[-200:]))
    assert len(kept) <= 500
