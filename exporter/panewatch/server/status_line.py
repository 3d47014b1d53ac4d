"""The one line for tmux's status bar."""

import re
from collections.abc import Sequence

from panewatch.model import BUSY_STATES, Agent, State
from panewatch.printable import printable
from panewatch.server.hosts.view import HostView
from panewatch.server.view import STATE_COLOURS, AgentView

_NAMES_IN_LINE = 2
_NAME_LENGTH_IN_LINE = 20


def status_line(agents: Sequence[Agent] | Sequence[AgentView], is_stale: bool, hosts: Sequence[HostView] = ()) -> str:
    """In tmux's markup, such as `2 need you: api, docs | 5 busy | 1 done`. `agents` are most urgent first."""
    needing = [agent for agent in agents if agent.needs_person]
    others = [_known_state(agent) for agent in agents if not agent.needs_person]
    parts = ["stale"] * is_stale + _doubts([host for host in hosts if host.is_in_doubt])
    if needing:
        names = ", ".join(_tmux_text(_shortened(agent.name)) for agent in needing[:_NAMES_IN_LINE])
        more = f" +{len(needing) - _NAMES_IN_LINE}" if len(needing) > _NAMES_IN_LINE else ""
        style = f"#[fg=black,bg={STATE_COLOURS[State.WAITING].lower()}]"
        parts.append(f"{style} {len(needing)} need{'s' * (len(needing) == 1)} you: {names}{more} #[default]")
    counts = {
        "busy": sum(state in BUSY_STATES or state is State.ERROR for state in others),  # that error is being retried
        "done": others.count(State.COMPLETE),
        "idle": others.count(State.IDLE) + others.count(State.STUCK),
        "unknown": others.count(State.UNKNOWN),
    }
    parts += [f"{count} {word}" for word, count in counts.items() if count]
    return " | ".join(parts) or "no agents"


def _known_state(agent: Agent | AgentView) -> State:
    return State.UNKNOWN if isinstance(agent, AgentView) and agent.out_of_date else agent.state


def _doubts(hosts: Sequence[HostView]) -> list[str]:
    if len(hosts) > _NAMES_IN_LINE:
        return [f"{len(hosts)} hosts unknown"]
    words = {"not_followed": "not shown", "other_version": "other version"}
    return [f"{_tmux_text(_shortened(host.name))}: {words.get(host.status, host.status)}" for host in hosts]


def _shortened(name: str) -> str:
    return printable(name if len(name) <= _NAME_LENGTH_IN_LINE else name[: _NAME_LENGTH_IN_LINE - 1] + "…")


def _tmux_text(text: str) -> str:
    """tmux halves a run of `#` when it expands a job's output, unless `[` follows, and again when it draws it."""
    return re.sub(r"(#+)(\[?)", lambda found: found[1] * (2 if found[2] else 4) + found[2], text)
