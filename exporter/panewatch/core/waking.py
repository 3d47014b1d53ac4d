"""Decides when an agent at rest will go on by itself: by its own schedule, or once a usage limit resets."""

from msgspec.structs import replace

from panewatch.core.verdict import Evidence, Verdict
from panewatch.model import State

# A client goes on up to a minute or two after the time that it named. Past this, it is taken not to.
LATE_SECONDS = 300.0


def with_waking(verdict: Verdict | None, evidence: Evidence, now: float) -> Verdict | None:
    conversation = evidence.conversation
    if not verdict:
        return None
    if verdict.state is State.ERROR and verdict.reason == "rate_limit":
        goes_on = evidence.screen.goes_on_after_limit or bool(conversation and conversation.goes_on_after_limit)
        if not goes_on or (verdict.limit_reset and now >= verdict.limit_reset + LATE_SECONDS):
            return verdict
        why = (*verdict.why, "the client goes on by itself once the limit resets")
        return replace(verdict, why=why, wakes_at=verdict.limit_reset, needs_nobody=True)
    if verdict.state not in (State.IDLE, State.COMPLETE) or evidence.suspended or not conversation:
        return verdict
    if coming := [at for at in conversation.schedules.values() if now < at + LATE_SECONDS]:
        return replace(verdict, why=(*verdict.why, "transcript: it has scheduled its next turn"), wakes_at=min(coming))
    return verdict
