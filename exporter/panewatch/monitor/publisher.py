"""Turns what is known of the agents into saved records, a snapshot and events."""

import time
from collections.abc import Iterable, Mapping, Sequence

from panewatch.core.entries import Prompt
from panewatch.core.timeline import Moment
from panewatch.hub import Hub
from panewatch.model import Agent, Changed, Event, Removed, Said, Snapshot, Transition
from panewatch.monitor.dossier import Surroundings
from panewatch.monitor.followed import Followed
from panewatch.monitor.history import History
from panewatch.monitor.roster import Roster
from panewatch.system.panes import Server


class Publisher:
    def __init__(self, hub: Hub, around: Surroundings, roster: Roster, servers: Mapping[str, Server]) -> None:
        self._hub, self._around, self._roster, self._servers = hub, around, roster, servers
        self._store = around.store
        self._agents: dict[str, Agent] = {}
        self._events: list[Event] = []
        self.history = History(self._store.transitions())

    @property
    def has_news(self) -> bool:
        return bool(self._events or self._roster.removed)

    def describe(self, agent: Followed, described: Agent, now: Moment) -> None:
        previous = agent.shown
        if described != previous:
            agent.shown = described
            self._events.append(Changed(described, previous))
            agent.needs_saving |= not previous or _saved_parts(described) != _saved_parts(previous)
        if agent.needs_saving:
            at = described.since if not previous or described.since != previous.since else now.wall
            if self.history.add(described.name, transition := Transition(at, described.state, described.reason)):
                self._store.note_transition(described.name, transition)
            self._note([agent])
        said, agent.books.said = agent.books.said, []
        for each in said:
            is_prompt = isinstance(each, Prompt)
            self._events.append(Said(described, "prompt" if is_prompt else "answer", each.text, each.at, each.id))

    def publish(self, now: Moment, after_a_poll: bool) -> None:
        """Saves first, so that no scrape shows what a crash could take back. Only a poll makes the snapshot fresh."""
        removed, events = self._roster.removed, self._events
        self._roster.removed, self._events = [], []
        self._apply(removed, [event.agent for event in events if isinstance(event, Changed)])
        self._save(now)
        is_named = bool(self._around.settings.tmux_socket)
        snapshot = Snapshot(
            taken_at=time.time() if after_a_poll else self._hub.snapshot.taken_at,
            agents=self._agents,
            servers={path: each.status for path, each in self._servers.items() if is_named or each.status != "absent"},
            clock=now.clock,
            malformed_lines=self._around.malformed_lines,
            store_up=self._store.is_up,
        )
        gone = [Removed(agent) for agent in removed if getattr(snapshot.find(agent.name), "name", None) != agent.name]
        self._hub.publish(snapshot, [*gone, *events])

    def save_all(self, now: Moment) -> None:
        self._note(self._roster.by_pane.values())
        self._save(now)

    def forget_the_departed(self) -> None:
        self.history.keep_only(self._agents)
        self._store.prune(time.time(), self._agents, [*self._around.transcripts])

    def _apply(self, removed: Sequence[Agent], changed: Sequence[Agent]) -> None:
        if removed or changed:
            # Readers on other threads still hold the old one.
            self._agents = dict(self._agents)
            for agent in removed:
                self._agents.pop(agent.name.casefold(), None)
            self._agents |= {agent.name.casefold(): agent for agent in changed}

    def _note(self, agents: Iterable[Followed]) -> None:
        for agent in agents:
            if agent.shown:
                self._store.note_agent(agent.shown, agent.dossier)
                agent.needs_saving = False

    def _save(self, now: Moment) -> None:
        if self._store.was_replaced:
            self._store.was_replaced = False
            self._note(self._roster.by_pane.values())
            for agent in self._roster.by_pane.values():
                agent.books.note()
            for transcript in self._around.transcripts.values():
                transcript.note()
        totals = {"clock": now.clock, "saved_at": now.wall, "malformed_lines": self._around.malformed_lines}
        self._store.save(now.wall, totals)


def _saved_parts(agent: Agent) -> tuple[object, ...]:
    return agent.progress and agent.progress.percent, agent.session_id, agent.transcript
