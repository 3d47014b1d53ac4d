"""Turns the result of each step into saved records, a snapshot and events."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from panewatch.core import needs
from panewatch.core.needs import NeedEvent
from panewatch.core.observation import Moment
from panewatch.hub import Hub
from panewatch.model import Agent, Changed, Event, NeedEnded, Removed, Snapshot, Transition
from panewatch.monitor.outbox import Outbox
from panewatch.monitor.shared_files import SharedFiles
from panewatch.monitor.tracked import OWN_FAULT, TrackedAgent
from panewatch.monitor.transitions import TransitionLog
from panewatch.storage.agent_store import AgentStore


class _Published(NamedTuple):
    agent: Agent
    saved: tuple[object, ...]  # what must be saved again once it differs


class Publisher:
    def __init__(self, hub: Hub, store: AgentStore, outbox: Outbox) -> None:
        self._hub, self._store, self._outbox = hub, store, outbox
        self.transitions = TransitionLog(store.transitions())
        self._published: dict[TrackedAgent, _Published] = {}
        self._shared_files = SharedFiles[TrackedAgent]()
        self._agents: dict[str, Agent] = {}  # by casefolded name
        self._is_copied = False  # `_agents` is not the one in the snapshot, which other threads may hold
        self._removed: list[Agent] = []
        self._events: list[Event] = []

    @property
    def has_news(self) -> bool:
        return bool(self._events or self._removed)

    def describe(self, tracked: TrackedAgent, agent: Agent, need_events: Sequence[NeedEvent], now: Moment) -> None:
        previous, saved = self._published.get(tracked, (None, None))
        if previous is not None and previous.shared_files:
            # Only all the agents together tell this, so it is brought up to date as they are published.
            agent = replace(agent, shared_files=previous.shared_files)
        if previous is not None and agent == previous:
            agent = previous
        else:
            self._shared_files.note(tracked, agent)
            self._changing()[agent.name.casefold()] = agent
            self._events.append(Changed(agent, previous))
        percent = agent.progress.percent if agent.progress else None
        self._published[tracked] = _Published(agent, to_save := (tracked.state.checkpoint, percent))
        if to_save != saved:
            at = agent.since if not previous or agent.since != previous.since else now.wall
            if self.transitions.add(agent.id, transition := Transition(at, agent.state, agent.reason)):
                self._store.note_transition(agent.id, transition)
            self._store.note_agent(tracked.state, percent)
        self._note_need_events(tracked, need_events)

    def describe_failure(self, tracked: TrackedAgent, now: Moment) -> None:
        """Its last record stands, and says that it is out of date."""
        if published := self._published.get(tracked):
            self.describe(tracked, replace(published.agent, read_failure=OWN_FAULT), (), now)

    def withdraw(self, tracked: TrackedAgent, for_good: bool, now: Moment) -> None:
        """Its present name leaves the snapshot."""
        if tracked.state.name:
            self._store.forget_agent(tracked.state.name)
        if published := self._published.pop(tracked, None):
            self._shared_files.note(tracked, None)
            del self._changing()[published.agent.name.casefold()]
            # A change that nobody has been told of must not bring the name back after its removal.
            self._events = [
                each for each in self._events if not (isinstance(each, Changed) and each.agent.id == tracked.state.id)
            ]
            self._removed.append(published.agent)
        if for_good and tracked.state.episode:
            self._note_need_events(tracked, needs.end(tracked.state.episode, "moved_on", now.wall)[1])

    def note_all(self) -> None:
        self._outbox.note_all()
        for tracked, (agent, _) in self._published.items():
            self._store.note_agent(tracked.state, agent.progress.percent if agent.progress else None)

    def save(self, totals: Mapping[str, float], now: Moment) -> None:
        """No cursor is saved without what was said before it."""
        self._events += self._outbox.update()
        self._store.save(now.wall, {**totals, **self._outbox.totals})

    def publish(self, snapshot: Snapshot, totals: Mapping[str, float], now: Moment) -> None:
        """Saves first, so that no scrape shows what a crash could take back."""
        self.save(totals, now)
        self._update_shared_files()
        gone = [
            Removed(each)
            for each in self._removed
            if getattr(self._agents.get(each.name.casefold()), "name", None) != each.name
        ]
        events, self._removed, self._events, self._is_copied = [*gone, *self._events], [], [], False
        snapshot = replace(snapshot, agents=self._agents, store_up=self._store.is_up, outbox=self._outbox.waiting)
        self._hub.publish(snapshot, events)

    def _update_shared_files(self) -> None:
        for tracked in filter(self._published.__contains__, self._shared_files.take_outdated()):
            previous, saved = self._published[tracked]
            if (shared := self._shared_files.of(tracked)) != previous.shared_files:
                agent = self._changing()[previous.name.casefold()] = replace(previous, shared_files=shared)
                self._published[tracked] = _Published(agent, saved)
                self._events.append(Changed(agent, previous))

    def _note_need_events(self, tracked: TrackedAgent, events: Iterable[NeedEvent]) -> None:
        for event in events:
            self._events.append(event)
            if isinstance(event, NeedEnded):
                current = tracked.conversations.current
                self._store.note_ended_need(tracked.state, current.stored.id if current else None, event)

    def _changing(self) -> dict[str, Agent]:
        if not self._is_copied:
            self._agents, self._is_copied = dict(self._agents), True
        return self._agents
