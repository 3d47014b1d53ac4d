"""Remembers which names each tmux session and repository has lately had, so that one that has gone is not taken for
another's.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from panewatch.model import Agent, Snapshot
from panewatch.storage.supervisor_store import SupervisorStore

KEPT_SECONDS = 86400.0
_REFRESH_SECONDS = 3600.0


class KnownAgent(NamedTuple):
    name: str  # casefolded, and without the number that a clash adds
    socket: str
    session: str
    agent: str  # its id
    repository: str


class KnownAgents:
    def __init__(self, store: SupervisorStore) -> None:
        self._store, self._refreshed_at = store, 0.0
        self._recorded: Mapping[str, Agent] = {}
        self._load()

    def called(self, name: str) -> Sequence[KnownAgent]:
        return self._by_name.get(name.casefold(), ())

    def record(self, snapshot: Snapshot, now: float) -> None:
        is_due = abs(now - self._refreshed_at) > _REFRESH_SECONDS
        changed = snapshot.changed_since({} if is_due else self._recorded)
        if news := [_known(agent) for agent, before in changed if not before or _known(agent) != _known(before)]:
            with self._store.transaction():
                for each in news:
                    self._store.run("REPLACE INTO known_agents VALUES (?, ?, ?, ?, ?, ?)", *each, now)
                self._store.run("DELETE FROM known_agents WHERE seen_at < ?", now - KEPT_SECONDS)
            self._load()
            self._refreshed_at = now if is_due else self._refreshed_at
        self._recorded = snapshot.agents

    def _load(self) -> None:
        self._by_name: dict[str, list[KnownAgent]] = defaultdict(list)
        for row in self._store.rows(f"SELECT {', '.join(KnownAgent._fields)} FROM known_agents"):
            self._by_name[row[0]].append(KnownAgent(*row))


def _known(agent: Agent) -> KnownAgent:
    return KnownAgent(agent.plain_name.casefold(), agent.place.socket, agent.place.session, agent.id, agent.repository)
