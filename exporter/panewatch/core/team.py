"""Adjusts an agent's state and tasks for leading a team, or for being a teammate."""

from collections.abc import Sequence

from panewatch.core.facts import Team
from panewatch.core.observation import Observation


def team_of(seen: Observation, started_at: float) -> Team | None:
    """The team that it leads. Without the team's file, a teammate that it started is taken to be at work."""
    teammate = seen.conversation.teammate if seen.conversation else None
    if seen.team or not teammate:
        return seen.team
    has_panes = teammate.in_pane and teammate.at >= started_at
    return Team(name=teammate.team, has_panes=has_panes, at_work=int(has_panes))


def with_teammates_work(todo: Sequence[bool], seen: Observation) -> Sequence[bool]:
    """A teammate ticks a task in its own log, not the lead's, and the client deletes a list's files once it is done."""
    is_dropped = not seen.tasks and seen.conversation is not None and seen.conversation.teammate is not None
    return [True] * len(todo) if is_dropped else todo


def answers_to_lead(seen: Observation) -> bool:
    """Whether it is a teammate to which no person has spoken, so that what it says and leaves open is for its lead."""
    return bool(seen.process.launch.teammate_id) and not (seen.conversation and seen.conversation.turn_number)
