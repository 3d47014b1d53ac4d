"""The round: the order in which agents are visited, and the report that ends it."""

from collections.abc import Sequence

from msgspec import Struct

from panewatch.config.supervision import ADMIN, Supervision
from panewatch.model import Agent, Snapshot, State
from panewatch.printable import printable
from panewatch.supervisor.status import Escalation

SILENT_SECONDS = 30.0
_GROUPS = ("bell", "last", "silent", "active", "rest")
_NEEDS = {
    State.WAITING: "waits at a dialog",
    State.ERROR: "has an error",
    State.IDLE: "is at its prompt",
    State.STUCK: "is stuck",
    State.EXITED: "has exited",
}


class Visit(Struct, frozen=True):
    agent: str
    group: str
    state: State
    reason: str | None
    left_alone: bool


class Report(Struct, frozen=True):
    visits: Sequence[Visit]
    needs: Sequence[str]
    text: str
    last_escalation: int


def in_order(snapshot: Snapshot, now: float) -> list[Agent]:
    def place(agent: Agent) -> tuple[int, float, str]:
        group = _group(agent, now)
        age = {"silent": agent.last_activity, "active": -agent.last_activity}.get(group, agent.since)
        return _GROUPS.index(group), age, agent.name

    return sorted(snapshot.agents.values(), key=place)


def report(
    snapshot: Snapshot, escalations: Sequence[Escalation], troubles: Sequence[str], config: Supervision, now: float
) -> Report:
    """`troubles` are the supervisor's own. It never says all clear about what it could not see."""
    visits, needs, told = [], [*troubles], set()
    needs += [f"The tmux server at {path} does not answer." for path, how in snapshot.servers.items() if how == "hung"]
    needs += [
        f"{each.name} is only partly seen: {each.read_failure}."
        for each in snapshot.agents.values()
        if each.read_failure
    ]
    for agent in in_order(snapshot, now):
        left_alone = agent.watched and config.leave_watched
        visits.append(Visit(printable(agent.name), _group(agent, now), agent.state, agent.reason, left_alone))
        if agent.need and agent.needs_person and agent.need.id not in told:
            told.add(agent.need.id)
            needs.append(f"{_described(agent, snapshot)}, for {span(now - agent.need.since)}.")
    needs = [printable(need) for need in (*needs, *(each.text for each in escalations if each.reason != "error"))]
    head = f"@{config.name.upper()} → @{ADMIN}:"
    if needs:
        count = "1 thing needs" if len(needs) == 1 else f"{len(needs)} things need"
        text = "\n".join([f"{head} [BELL] {count} you:", *(f"- {need}" for need in needs)])
    else:
        seen = {0: "No agents were found", 1: "1 agent checked"}.get(len(visits), f"{len(visits)} agents checked")
        text = f"{head} All clear. {seen}."
    return Report(visits, needs, text, max((each.id for each in escalations), default=0))


def _described(agent: Agent, snapshot: Snapshot) -> str:
    if not agent.lost_server:
        return f"{agent.name} {_NEEDS.get(agent.state, 'needs you')} ({agent.reason})"
    lost = next(agents for need, agents in snapshot.needs() if agent in agents)
    return f"The tmux server at {agent.place.socket} went away under {', '.join(each.name for each in lost)}"


def span(seconds: float) -> str:
    unit, size = next(
        ((unit, size) for unit, size in (("d", 86400), ("h", 3600), ("min", 60)) if seconds >= size), ("s", 1)
    )
    return f"{max(0, int(seconds // size))} {unit}"


def _group(agent: Agent, now: float) -> str:
    if flag := next((flag for flag in ("bell", "last") if flag in agent.window_flags), None):
        return flag
    if agent.state is State.EXITED or not agent.last_activity:
        return "rest"
    return "silent" if now - agent.last_activity > SILENT_SECONDS else "active"
