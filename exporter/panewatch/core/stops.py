"""Decides whether an agent must not be told to go on, where its state alone no longer says so."""

from panewatch.core.conversation import Turn
from panewatch.core.observation import Observation
from panewatch.core.verdict import Evidence, Verdict, recorded_ending
from panewatch.model import State, Stop


def stop_of(held: Verdict | None, seen: Observation, evidence: Evidence, now: float) -> Stop | None:
    """For an agent that is idle or has an error. It goes by the transcript, which a later screen does not undo."""
    conversation = evidence.conversation
    if not held or held.state not in (State.IDLE, State.ERROR):
        return None
    if conversation and (conversation.turn is Turn.INTERRUPTED or conversation.earlier_ending == "interrupted"):
        return "interrupted"
    if held.state is State.ERROR:
        return "unknown" if seen.is_catching_up else None
    # After `/clear` it knows of no work. Until its project has been read, it may have finished its spec.
    if not conversation or conversation.turn is Turn.NONE or not seen.project:
        return "unknown"
    if conversation.awaits_first_reply:
        return "interrupted"
    ended, earlier = recorded_ending(evidence, now), conversation.earlier_ending
    if earlier == "complete_unless_tasks":
        earlier = "" if evidence.has_open_tasks else "complete"
    if ended.state is State.COMPLETE or earlier == "complete":
        return "complete"
    return "asked" if earlier or ended.reason in ("asked", "blocked") else None
