"""Writes each running agent's conversation to the registry."""

from collections.abc import Mapping

from panewatch.model import Agent, Snapshot, State
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor import registry


class RegistryWriter:
    def __init__(self, store: SupervisorStore) -> None:
        self._store = store
        self._registered: Mapping[str, Agent] = {}

    def record(self, snapshot: Snapshot, now: float) -> None:
        changed = snapshot.changed_since(self._registered)
        if news := [agent for agent, before in changed if _resumable(agent) not in (None, _resumable(before))]:
            with self._store.transaction():
                for agent in news:
                    socket, session = agent.place.socket, agent.place.session
                    entry = registry.Entry(now, agent.name, agent.session_id, agent.kind, agent.cwd, socket, session)
                    registry.record(self._store, entry)
        self._registered = snapshot.agents


def _resumable(agent: Agent | None) -> tuple[str, str, str, str] | None:
    """Returns what calls for a new entry when it changes, or None for an agent that is to have no entry."""
    # A conversation with no transcript cannot be resumed, so it must not displace one that can.
    # The client itself keeps and resumes a background session.
    if agent and agent.session_id and agent.transcript and agent.state is not State.EXITED and not agent.open_command:
        return agent.name, agent.session_id, agent.place.socket, agent.place.session
    return None
