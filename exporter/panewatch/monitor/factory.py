"""Builds a tracked agent, with its collectors, from a new or a saved state."""

import weakref
from collections.abc import Iterator

from panewatch.clients.registry import Clients
from panewatch.collect.binding import LogBinding
from panewatch.collect.discovery import ClientFinder
from panewatch.collect.folders import FolderProbe
from panewatch.collect.project import ProjectCollector
from panewatch.collect.specs import SpecCache
from panewatch.config.settings import Settings
from panewatch.core.entries import Answer, Prompt
from panewatch.core.facts import Launch
from panewatch.core.figures import Prices
from panewatch.core.observation import Moment
from panewatch.core.state import AgentState, ClientState
from panewatch.monitor.agent_conversations import AgentConversations
from panewatch.monitor.conversations import ConversationReader
from panewatch.monitor.fresh_usage import FreshUsage
from panewatch.monitor.limits import LimitMonitor
from panewatch.monitor.observer import Observer
from panewatch.monitor.outbox import Outbox
from panewatch.monitor.tracked import TrackedAgent
from panewatch.storage.agent_store import AgentStore
from panewatch.system.file_helper import FileHelper
from panewatch.system.processes import ProcessTable
from panewatch.usage_limit import LimitReading


class AgentFactory:
    """It hands each part only what that part needs, so that none has to look anything up."""

    def __init__(
        self,
        settings: Settings,
        clients: Clients,
        store: AgentStore,
        reader: ConversationReader,
        usage: FreshUsage,
        limits: LimitMonitor,
        outbox: Outbox,
        prices: Prices,
        finder: ClientFinder,
        table: ProcessTable,
        helper: FileHelper,
        probe: FolderProbe,
        specs: SpecCache,
    ) -> None:
        self._settings, self._clients, self._store, self._reader, self._prices = (
            settings,
            clients,
            store,
            reader,
            prices,
        )
        self._finder, self._table, self._helper, self._probe, self._specs = finder, table, helper, probe, specs
        self._outbox, self._usage, self._limits = outbox, usage, limits
        self._tracked: dict[str, TrackedAgent] = {}  # by id

    def track(self, state: AgentState, now: Moment) -> TrackedAgent | None:
        """None if there are no rules for its kind of client any more."""
        if not (client := self._clients.get(state.client.process.kind)):
            return None

        def hear(entry: Prompt | Answer, is_history: bool) -> None:
            if speaker := reference():
                self._outbox.add(speaker, entry, is_history)

        def hear_limits(readings: list[LimitReading]) -> None:
            if reader := reference():
                self._limits.hear(reader.observer.process, readings)

        conversations = AgentConversations(
            state.id,
            self._store,
            self._reader,
            self._usage,
            self._prices,
            self._tracked.__contains__,
            hear,
            hear_limits,
        )
        agent = TrackedAgent(state, self._observer(state.client, conversations), conversations, now)
        # A cycle would keep its conversations open after it has gone.
        self._tracked[state.id], reference = agent, weakref.ref(agent)
        for stored in self._store.unread_conversations(state.id):
            if (earlier := self._clients.get(stored.kind)) and earlier.log:
                conversations.read_to_the_end(self._reader.reopen(stored, earlier.log))
        conversations.hold(client, state.client.session_id, state.client.log, state.client.process.started_at)
        if state.has_exited:
            agent.release_conversation()
        return agent

    def replace_client(self, agent: TrackedAgent, known: ClientState) -> None:
        """A new client in its pane continues it."""
        agent.observer = self._observer(known, agent.conversations)
        agent.conversations.hold(agent.observer.client, "", None, known.process.started_at)

    def untrack(self, agent: TrackedAgent) -> None:
        agent.conversations.release()
        self._tracked.pop(agent.state.id, None)

    def _observer(self, known: ClientState, conversations: AgentConversations) -> Observer:
        client = self._clients[known.process.kind]
        binding = LogBinding(client, known, self._finder, self._bindings)
        project = ProjectCollector(self._settings, self._helper, self._specs)
        self._limits.watch(known.process)
        return Observer(
            client, binding, project, conversations, self._probe, self._table, self._has_watched_lead, self._limits
        )

    def _has_watched_lead(self, teammate: Launch) -> bool:
        def leads(agent: TrackedAgent) -> bool:
            team = agent.observer.team_file.team
            return teammate.lead_session_id in (agent.session_id, team and team.lead_session_id)

        return any(agent.is_alive and leads(agent) for agent in self._tracked.values())

    def _bindings(self) -> Iterator[LogBinding]:
        return (agent.observer.binding for agent in self._tracked.values())
