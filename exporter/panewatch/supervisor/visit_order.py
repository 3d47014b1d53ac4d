"""Decides the order in which the supervisor visits agents."""

from panewatch.model import Agent, Snapshot, State

SILENT_SECONDS = 30.0
_GROUPS = ("bell", "last", "silent", "active", "rest")


def in_order(snapshot: Snapshot, now: float) -> list[Agent]:
    def place(agent: Agent) -> tuple[int, float, str]:
        group = group_of(agent, now)
        age = {"silent": agent.last_activity, "active": -agent.last_activity}.get(group, agent.since)
        return _GROUPS.index(group), age, agent.name

    return sorted(snapshot.agents.values(), key=place)


def group_of(agent: Agent, now: float) -> str:
    if flag := next((flag for flag in ("bell", "last") if flag in agent.window_flags), None):
        return flag
    if agent.state is State.EXITED or not agent.last_activity:
        return "rest"
    return "silent" if now - agent.last_activity > SILENT_SECONDS else "active"
