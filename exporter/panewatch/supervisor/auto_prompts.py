"""Decides when the supervisor itself prompts an agent: a nudge, or "continue" once a usage limit has reset."""

from collections.abc import Collection, Sequence
from typing import Literal

from panewatch.config.patterns import names
from panewatch.config.supervision import AutoPrompt, Supervision
from panewatch.model import Agent, State

AutoPromptKind = Literal["nudge", "continue"]
CAP_SECONDS = 86400


def configured(config: Supervision) -> dict[AutoPromptKind, AutoPrompt]:
    by_kind: dict[AutoPromptKind, AutoPrompt | None] = {"nudge": config.nudge, "continue": config.continue_}
    return {kind: auto_prompt for kind, auto_prompt in by_kind.items() if auto_prompt}


def wanted_since(kind: str, agent: Agent, now: float) -> float | None:
    """Since when the agent's own state has called for this prompt. No alert can overrule None."""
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
    auto_prompt: AutoPrompt, agent: Agent, since: float, sent: Sequence[float], alerts: Collection[str], now: float
) -> bool:
    """`sent` holds the times of this prompt for this agent within the cap's day; `alerts` have just fired for it."""
    if not names(auto_prompt.agent, *agent.names, agent.plain_name) or len(sent) >= auto_prompt.limit:
        return False
    if auto_prompt.alerts:
        return any(name in alerts for name in auto_prompt.alerts)
    return now - max([since, *sent]) >= auto_prompt.after
