"""Decides when a wait for some agents is over, and which looks at them can be believed."""

import math
import time
from collections import defaultdict
from collections.abc import Collection
from enum import IntEnum

import click

from panewatch.cli.following import Follower, Look
from panewatch.errors import UserError
from panewatch.model import BUSY_STATES, State
from panewatch.server.hosts.view import host_sentences
from panewatch.server.view import AgentView, Health

# A client shows a prompt, or an answer to its dialog, within this time of the last key.
_REACTION_SECONDS = 1.5
# Long enough for an exporter to be restarted or upgraded.
_OUTAGE_SECONDS = 60.0
# However short the timeout, so long is allowed for one look that can be believed.
_FIRST_LOOK_SECONDS = 10.0


class Outcome(IntEnum):
    """The exit status. 1 is any failure and 2 a mistake in the arguments, as for every command."""

    REACHED = 0
    NEEDS_PERSON = 3
    EXITED = 4
    TIMEOUT = 124  # as timeout(1) has it


class _Freshness:
    """Tells how far a look can be believed. All times are the exporter's, which may be on another machine."""

    def __init__(self) -> None:
        self._since = math.inf
        self._polls: set[float] = set()
        self.is_current = False  # it was taken since the wait began
        self.is_settled = False  # it would also show a prompt or an answer that was sent just before that

    def note(self, now: float, taken_at: float) -> None:
        self._since = min(self._since, now)
        self.is_current = taken_at > self._since
        if self.is_current and len(self._polls) < 2:
            self._polls.add(taken_at)
        # A poll is stamped when it ends, so the first that ends after a moment may have begun before it.
        self.is_settled = len(self._polls) == 2 and taken_at >= self._since + _REACTION_SECONDS


def _looked_at(agent: AgentView, health: Health) -> float | None:
    """When its own host last looked at it, or None while that host's word cannot be believed."""
    if not agent.host:
        return None if health.stale else health.taken_at
    return (
        None if agent.out_of_date else next((host.taken_at for host in health.hosts if host.name == agent.host), None)
    )


def _trouble_with(look: Look) -> str:
    unseen = {agent.host for agent in look.agents if _looked_at(agent, look.health) is None}
    causes = ["The view of tmux is out of date."] * (None in unseen)
    causes += host_sentences([host for host in look.health.hosts if host.name in unseen])
    return " ".join([*causes, "Waiting for a fresh one." if unseen == {None} else "Still waiting."]) if unseen else ""


def _outcome_of(agent: AgentView, states: Collection[str]) -> Outcome | None:
    """None while it is to be waited for. With `states`, only one of those or an exit ends that."""
    state = agent.underlying_state or agent.state
    if state in states or agent.state in states:
        return Outcome.REACHED
    if agent.needs_person and not states:
        return Outcome.NEEDS_PERSON
    if state is State.EXITED:
        return Outcome.EXITED
    # An error whose need was dismissed has left the agent at its prompt.
    has_failed = state is State.ERROR and agent.reason != "retrying" and not agent.wakes_at
    return Outcome.REACHED if not states and (state in (State.IDLE, State.COMPLETE) or has_failed) else None


def _overall(outcomes: Collection[Outcome | None], takes_any: bool) -> Outcome | None:
    if Outcome.NEEDS_PERSON in outcomes:
        return Outcome.NEEDS_PERSON
    if None in outcomes and not takes_any:
        return None
    return max((each for each in outcomes if each is not None), default=None)


class Wait:
    """Waits for `states`, or with none for a need or a rest; for all of the agents, or with `takes_any` for one."""

    def __init__(self, follower: Follower, states: Collection[str], takes_any: bool) -> None:
        self._follower, self._states, self._takes_any = follower, states, takes_any
        self._freshness = defaultdict[int, _Freshness](_Freshness)  # by the agent's place among those followed
        self._expecting = frozenset[str]()
        self._answered_at, self._trouble = time.monotonic(), ""
        self.outcomes: list[Outcome | None] = [None] * len(follower.agents)

    def until(self, deadline: float) -> Outcome:
        """`deadline` is a time of the monotonic clock."""
        last_chance = max(deadline, time.monotonic() + _FIRST_LOOK_SECONDS)
        while (outcome := self._check()) is None:
            is_settled = bool(self._freshness) and all(each.is_settled for each in self._freshness.values())
            if time.monotonic() >= (deadline if is_settled or self._trouble else last_chance):
                return Outcome.TIMEOUT
            time.sleep(self._follower.interval)
        return outcome

    def _check(self) -> Outcome | None:
        if not (look := self._look()):
            self._freshness.clear()
            return None
        if self._expecting - look.expects_message:
            # A message has just been delivered, which is a prompt like any other.
            self._freshness.clear()
        self._expecting = look.expects_message
        for index, agent in enumerate(look.agents):
            if (taken_at := _looked_at(agent, look.health)) is None:
                self._freshness[index] = _Freshness()
            else:
                self._freshness[index].note(look.health.now, taken_at)
            self.outcomes[index] = self._judged(agent, self.outcomes[index], self._freshness[index])
        return _overall(self.outcomes, self._takes_any)

    def _judged(self, agent: AgentView, before: Outcome | None, freshness: _Freshness) -> Outcome | None:
        if self._states and before is Outcome.REACHED:
            return before  # Several agents need not be in the state at the same moment.
        # Being at work is never left over from the previous turn, and may be brief.
        if not (freshness.is_settled or (freshness.is_current and agent.state in BUSY_STATES)):
            return None
        outcome = _outcome_of(agent, self._states)
        is_about_to_work = agent.name in self._expecting and agent.state not in BUSY_STATES and not agent.needs_person
        return None if outcome is Outcome.REACHED and is_about_to_work else outcome

    def _look(self) -> Look | None:
        """None while there is no answer."""
        try:
            look = self._follower.look()
        except UserError:
            if time.monotonic() - self._answered_at > _OUTAGE_SECONDS:
                raise
            self._note("The exporter does not answer. Waiting for it to come back.")
            return None
        self._answered_at = time.monotonic()
        self._note(_trouble_with(look))
        return look

    def _note(self, trouble: str) -> None:
        if trouble and trouble != self._trouble:
            click.echo(f"panewatch: {trouble}", err=True)
        self._trouble = trouble
