"""Completes a made-up agent's record as the core would, so that no test restates who needs a person."""

from msgspec.structs import replace

from panewatch.core.digest import digest
from panewatch.core.facts import ClientProcess
from panewatch.core.needs import cause_of
from panewatch.core.observation import Moment, Observation
from panewatch.core.timeline import Timeline
from panewatch.core.verdict import Verdict
from panewatch.model import Need, State

_BENEATH_STUCK = {"stalled": (State.THINKING, None), "asked": (State.IDLE, "asked"), "blocked": (State.IDLE, "blocked")}


def need_kind(state, reason):
    """Of an agent that has just entered that state."""
    if state == State.EXITED:
        return "crashed" if reason == "crashed" else None
    timeline = Timeline(held=Verdict(*_beneath(State(state), reason), ()), state=State(state), reason=reason)
    cause = cause_of(timeline, Observation(process=ClientProcess(kind="claude", where="local")), 0, Moment(0, 0))
    return cause and cause.kind


def completed(agent):
    if agent.underlying_state is None:
        state, reason = _beneath(agent.state, agent.reason)
        agent = replace(agent, underlying_state=state, underlying_reason=reason)
    if agent.need is None and (kind := need_kind(agent.state, agent.reason)):
        agent = replace(agent, need=Need(digest(agent.name, agent.since), kind, agent.since))
    return agent


def _beneath(state, reason):
    if state is not State.STUCK or reason == "looping":
        return state, reason
    return _BENEATH_STUCK.get(reason, (State.IDLE, None))
