"""Writes each running agent's conversation to the registry."""

from panewatch.model import Snapshot, State
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor import registry


class RegistryWriter:
    def __init__(self, store: SupervisorStore) -> None:
        self._store = store
        self._registered: dict[str, tuple[str, str, str]] = {}

    def record(self, snapshot: Snapshot, now: float) -> None:
        agents = snapshot.agents.values()
        # A conversation with no transcript cannot be resumed, so it must not displace one that can.
        # The client itself keeps and resumes a background session.
        seen = {
            agent.name: (agent.session_id, agent.place.socket, agent.place.session)
            for agent in agents
            if agent.session_id and agent.transcript and agent.state is not State.EXITED and not agent.open_command
        }
        if news := [agent for agent in agents if seen.get(agent.name) not in (None, self._registered.get(agent.name))]:
            with self._store.transaction():
                for agent in news:
                    session_id, socket, session = seen[agent.name]
                    entry = registry.Entry(now, agent.name, session_id, agent.kind, agent.cwd, socket, session)
                    registry.record(self._store, entry)
        self._registered = seen
