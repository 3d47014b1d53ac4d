"""Keeps the list of agents: when one comes, is renamed, is continued by another, and goes."""

import logging
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from panewatch.collect.panes import PaneKey, TmuxServers
from panewatch.collect.presence import Occupant, PresenceCollector
from panewatch.core.observation import Moment
from panewatch.core.state import AgentState, ClientState, continued, first_state
from panewatch.model import NOWHERE
from panewatch.monitor.factory import AgentFactory
from panewatch.monitor.naming import NameTable, by_seniority, changed_sources
from panewatch.monitor.tracked import TrackedAgent

log = logging.getLogger(__name__)

MOST_REVIEWS = 250  # of agents that have exited


class Fleet:
    def __init__(
        self,
        servers: TmuxServers,
        presence: PresenceCollector,
        factory: AgentFactory,
        withdraw: Callable[[TrackedAgent, bool, Moment], None],
    ) -> None:
        """`withdraw` takes an agent's present name out of the snapshot, and is told whether the agent goes with it."""
        self._servers, self._presence, self._factory, self._withdraw = servers, presence, factory, withdraw
        self.by_pane: dict[PaneKey, TrackedAgent] = {}
        self.in_background: dict[PaneKey, TrackedAgent] = {}  # a part of those
        self._names = NameTable()

    def holds(self, agent: TrackedAgent) -> bool:
        return self.by_pane.get(agent.key) is agent

    def restore(self, state: AgentState, stopped_at: float, now: Moment) -> bool:
        """False if it cannot be shown any more."""
        if not (agent := self._factory.track(state, now)):
            return False
        if agent.key in self.by_pane or not self._names.restore(agent):
            self._factory.untrack(agent)
            return False
        agent.unwatched_since = stopped_at
        self._add(agent)
        return True

    def review(self, keys: Iterable[PaneKey], now: Moment) -> list[TrackedAgent]:
        """Looks at what runs in those panes, and returns the agents of which it found anything new."""
        changed = []
        for key in keys:
            try:
                before = _reviewed_facts(self.by_pane.get(key))
                if (agent := self._review(key, now)) and _reviewed_facts(agent) != before:
                    changed.append(agent)
            except Exception:
                log.exception("Pane %s could not be examined", key.pane)
        return changed

    def name(self, agents: Iterable[TrackedAgent], now: Moment) -> None:
        """Gives a new name to those that are due one. All let go of theirs first, so that two can swap."""
        claiming = {agent: sources for agent in agents if (sources := changed_sources(agent))}
        for agent in claiming:
            self._names.release(agent)
            self._withdraw(agent, False, now)
            agent.conversations.mark_jump()
        for agent in by_seniority(claiming):
            former = None
            for exited in self._predecessors(agent):
                # Of `api-2` and `api-3`, both exited, it is the one whose conversation it has resumed.
                former = exited.state.name if exited.state.name_sources == claiming[agent] else former
                self._merge(exited, agent, now)
            if yielding := self._names.claim(agent, claiming[agent], former):
                self.remove(yielding, now)

    def merge_resumed(self, now: Moment) -> list[TrackedAgent]:
        """An exited agent whose conversation goes on in another pane becomes a part of the agent there."""
        ended = {each.session_id for each in self.by_pane.values() if each.state.has_exited} - {""}
        successors = (
            [each for each in self.by_pane.values() if each.is_alive and each.session_id in ended] if ended else []
        )
        for agent in successors:
            for exited in self._predecessors(agent):
                self._merge(exited, agent, now)
        return successors

    def follow_into_background(self, now: Moment) -> list[TrackedAgent]:
        """An agent whose conversation has moved to a background session goes on there, with its name and figures."""
        successors = {
            each.session_id: each for each in self.in_background.values() if each.is_alive and each.session_id
        }
        successors |= {each.key.pane: each for each in successors.values()}
        in_panes = (each for each in self.by_pane.values() if not each.key.is_background) if successors else ()
        moved = [each for each in in_panes if each.observer.moved_to in successors]
        for agent in moved:
            successor, state = successors[agent.observer.moved_to], agent.state
            self._merge(agent, successor, now)
            if state.name:
                self._names.release(successor)
                self._withdraw(successor, False, now)
                successor.state = replace(
                    successor.state, name=state.name, alias=state.alias, name_sources=state.name_sources
                )
                self._names.restore(successor)
            # Its client may stay in the pane, to show background sessions.
            self._review(agent.key, now)
        return [successors[each.observer.moved_to] for each in moved]

    def drop_oldest_reviews(self, now: Moment) -> None:
        """A review outlasts its agent by a day, which a fleet of short runs would fill with thousands of them."""
        exited = (each for each in self.by_pane.values() if each.state.has_exited)
        kept = [each for each in exited if each.state.need and each.state.need.is_quiet]
        for agent in sorted(kept, key=lambda each: each.state.timeline.since, reverse=True)[MOST_REVIEWS:]:
            self.remove(agent, now)

    def remove(self, agent: TrackedAgent, now: Moment) -> None:
        del self.by_pane[agent.key]
        self.in_background.pop(agent.key, None)
        self._names.release(agent)
        self._factory.untrack(agent)
        self._withdraw(agent, True, now)

    def _add(self, agent: TrackedAgent) -> None:
        self.by_pane[agent.key] = agent
        if agent.key.is_background:
            self.in_background[agent.key] = agent

    def _review(self, key: PaneKey, now: Moment) -> TrackedAgent | None:
        agent, server, pane = self.by_pane.get(key), self._servers.by_socket.get(key.socket), self._servers.pane(key)
        known = Occupant(agent.observer.process, agent.presence) if agent and agent.is_alive else None
        found = self._presence.occupant(key, known, bool(agent and agent.observer.session_file.session), now)
        if not agent and found and (pane or key.is_background):
            agent = self._factory.track(
                first_state(key.server, pane.place if pane else NOWHERE, found.process, now), now
            )
            assert agent, "a client that was found has rules"
            self._add(agent)
        elif agent and found and (not known or found.process is not known.process):
            self._factory.replace_client(agent, ClientState(process=found.process))
        if not agent:
            return None
        agent.set_presence(found.presence if found else agent.presence)
        if not key.is_background:
            agent.pane, agent.last_input_at = pane, server.watched.get(key.pane) if server and pane else None
        is_lost = not agent.is_alive and self._servers.is_lost(key)
        agent.server = "lost" if is_lost else "hung" if server and server.status == "hung" else "up"
        if known and not agent.is_alive:
            # What it wrote last tells how it ended.
            agent.read_files(now, thoroughly=True)
            agent.release_conversation()
        return agent

    def _predecessors(self, agent: TrackedAgent) -> list[TrackedAgent]:
        if not agent.session_id:
            return []
        exited = (each for each in self.by_pane.values() if not each.is_alive and each.session_id == agent.session_id)
        return [each for each in exited if each.observer.process.kind == agent.observer.process.kind]

    def _merge(self, exited: TrackedAgent, successor: TrackedAgent, now: Moment) -> None:
        successor.state = continued(successor.state, exited.state, exited.conversations.counters, now)
        successor.conversations.inherit(exited.conversations)
        self.remove(exited, now)


def _reviewed_facts(agent: TrackedAgent | None) -> tuple[object, ...] | None:
    return (agent.pane, agent.last_input_at, agent.presence, agent.server, agent.observer) if agent else None
