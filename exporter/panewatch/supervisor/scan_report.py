"""Writes the report of `panewatch scan`: each agent that was visited, and what needs a person."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from panewatch.config.supervision import ADMIN, Supervision
from panewatch.model import Agent, Snapshot, State
from panewatch.printable import printable
from panewatch.supervisor.status import Escalation
from panewatch.supervisor.visit_order import group_of, in_order
from panewatch.text.amounts import rough_duration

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
    missing_exporter: str | None = None  # where none answered, if this is a single look


def report(
    snapshot: Snapshot,
    escalations: Sequence[Escalation],
    troubles: Sequence[str],
    config: Supervision,
    now: float,
    missing_exporter: str | None = None,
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
        visits.append(Visit(printable(agent.name), group_of(agent, now), agent.state, agent.reason, left_alone))
        if agent.need and agent.needs_person and agent.need.id not in told:
            told.add(agent.need.id)
            needs.append(f"{_described(agent, snapshot)}, for {rough_duration(now - agent.need.since)}.")
    needs = [printable(need) for need in (*needs, *(each.text for each in escalations if each.reason != "error"))]
    text = f"@{config.name.upper()} → @{ADMIN}: {_summary(needs, len(visits), missing_exporter)}"
    return Report(visits, needs, text, max((each.id for each in escalations), default=0), missing_exporter)


def _summary(needs: Sequence[str], visited: int, missing_exporter: str | None) -> str:
    seen = {0: "No agents were found", 1: "1 agent checked"}.get(visited, f"{visited} agents checked")
    doubt = missing_exporter and (
        f"No exporter answers at {printable(missing_exporter)}, so escalations and stuck agents are not known."
        " Start one, or give its address with --url."
    )
    if not needs:
        return f"{doubt} {seen} in a single look." if doubt else f"All clear. {seen}."
    count = "1 thing needs" if len(needs) == 1 else f"{len(needs)} things need"
    lines = [f"- {need}" + f" ({times} times)" * (times > 1) for need, times in Counter(needs).items()]
    return "\n".join([f"[BELL] {count} you:", *lines, *([doubt] if doubt else ())])


def _described(agent: Agent, snapshot: Snapshot) -> str:
    if not agent.lost_server:
        return f"{agent.name} {_NEEDS.get(agent.state, 'needs you')} ({agent.reason})"
    lost = next(agents for need, agents in snapshot.needs() if agent in agents)
    return f"The tmux server at {agent.place.socket} went away under {', '.join(each.name for each in lost)}"
