"""Housekeeping: when an agent is due a prompt from the supervisor itself."""

from collections.abc import Collection, Sequence
from typing import Literal

from panewatch.config.patterns import names
from panewatch.config.supervision import Chore, Supervision
from panewatch.model import Agent, State

ChoreKind = Literal["nudge", "continue"]
CAP_SECONDS = 86400


def configured(config: Supervision) -> dict[ChoreKind, Chore]:
    chores: dict[ChoreKind, Chore | None] = {"nudge": config.nudge, "continue": config.continue_}
    return {kind: chore for kind, chore in chores.items() if chore}


def wanted_since(kind: str, agent: Agent, now: float) -> float | None:
    """Since when the agent's own state has called for this chore. No alert can overrule None."""
    if agent.wakes_at or agent.stop:
        return None
    if kind == "continue":
        limited = agent.state is State.ERROR and agent.reason == "rate_limit"
        return agent.limit_reset if limited and agent.limit_reset and agent.limit_reset <= now else None
    # With a reason, a person has stopped it, or it has asked them something.
    at_rest = (agent.underlying_state, agent.underlying_reason) == (State.IDLE, None)
    had_work = agent.counters is not None and agent.counters.turns > 0
    if not (at_rest and had_work) or agent.background_tasks:
        return None
    return agent.since if agent.state is State.IDLE else agent.last_activity or agent.since


def is_due(
    chore: Chore, agent: Agent, since: float, sent: Sequence[float], alerts: Collection[str], now: float
) -> bool:
    """`sent` holds the times of this chore for this agent within the cap's day; `alerts` have just fired for it."""
    if not names(chore.agent, *agent.names, agent.plain_name) or len(sent) >= chore.limit:
        return False
    if chore.alerts:
        return any(name in alerts for name in chore.alerts)
    return now - max([since, *sent]) >= chore.after
