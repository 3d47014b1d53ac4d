"""The work that the jobs run. All but `parse_specs`, `load_prices`, `dismiss` and `mark_seen` is for one thread."""

import time
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from panewatch.clients.registry import Clients, load_clients
from panewatch.collect.background import BackgroundSessions
from panewatch.collect.discovery import ClientFinder
from panewatch.collect.folders import FolderProbe
from panewatch.collect.panes import PaneKey, TmuxServers
from panewatch.collect.presence import PresenceCollector
from panewatch.collect.server_status import ServerStatusCollector
from panewatch.collect.specs import SpecCache
from panewatch.config.settings import Settings
from panewatch.core.observation import Moment
from panewatch.core.step import StepSettings
from panewatch.hub import Hub
from panewatch.model import Snapshot, Transition, UsageKey
from panewatch.monitor.background import BackgroundPlacer
from panewatch.monitor.clock import WatchClock
from panewatch.monitor.conversations import ConversationReader
from panewatch.monitor.factory import AgentFactory
from panewatch.monitor.fleet import Fleet
from panewatch.monitor.fresh_usage import FreshUsage
from panewatch.monitor.limits import LimitMonitor
from panewatch.monitor.outbox import Outbox
from panewatch.monitor.publisher import Publisher
from panewatch.monitor.roster import Roster
from panewatch.monitor.screens import ScreenPoller
from panewatch.monitor.tracked import TrackedAgent
from panewatch.prices import PriceTable
from panewatch.prices.cache import cached_price_table
from panewatch.storage.agent_store import AgentStore
from panewatch.system.file_helper import FileHelper
from panewatch.system.processes import ProcessTable, booted_at, this_system
from panewatch.system.tmux import tmux_program

# How many quiet agents have their logs looked at in each poll.
_FILES_IN_TURN = 4
_PATIENCE_SECONDS = 2.0


class Engine:
    def __init__(
        self,
        settings: Settings,
        environ: Mapping[str, str],
        hub: Hub,
        database: Path | None,
        *,
        patient: bool = True,
        clients: Clients | None = None,
    ) -> None:
        """With no `database`, nothing is kept. Unless it is `patient`, it waits for no agent's log to appear."""
        tmux_program()
        clients = clients or load_clients(settings.rules_dir)
        self._settings, self._hub = settings, hub
        patience = _PATIENCE_SECONDS if patient else 0.0
        self._step_settings = StepSettings(
            stuck_after=settings.stuck_after, estimate=settings.estimate, patience=patience
        )
        self._store = store = AgentStore(database)
        self._prices = cached_price_table(settings, database.parent) if database else PriceTable(settings.prices)
        self._price_revision = store.total("price_revision")
        self._clock = WatchClock(store.total("clock"), settings.poll_interval)
        self._table, self._helper = ProcessTable(this_system()), FileHelper()
        self._probe, self._specs = FolderProbe(self._helper), SpecCache(self._helper, settings.spec_refresh)
        self._servers = TmuxServers(settings.tmux_socket, environ, self._table)
        self._finder = ClientFinder(clients, self._table, self._probe, settings, environ)
        self._background = BackgroundSessions(clients, self._finder, self._probe)
        self._presence = PresenceCollector(clients, self._servers, self._table, self._finder, self._background)
        self._placer = BackgroundPlacer(self._servers, self._presence)
        hub.supervisor_mode = settings.supervisor
        outbox = Outbox(hub, store)
        self._reader, self._publisher = ConversationReader(store, outbox.since), Publisher(hub, store, outbox)
        collectors = (self._finder, self._table, self._helper, self._probe, self._specs)
        self._usage = FreshUsage(store, self._prices, booted_at(self._table.system))
        self._limits = LimitMonitor(settings, environ, clients, self._probe, database.parent if database else None)
        factory = AgentFactory(
            settings, clients, store, self._reader, self._usage, self._limits, outbox, self._prices, *collectors
        )
        self._fleet = Fleet(self._servers, self._presence, factory, self._publisher.withdraw)
        self._screens = ScreenPoller(self._servers, self._presence, self._fleet.by_pane, settings)
        server_status = ServerStatusCollector(self._servers, may_wait=database is not None)
        self._roster = Roster(store, clients, self._table.system, server_status, self._probe)
        self._files_queue: deque[TrackedAgent] = deque()
        self._behind: dict[TrackedAgent, None] = {}
        self._dismissed: deque[str] = deque()
        self._marked_seen: deque[str] = deque()
        self._has_begun = False

    def poll(self) -> None:
        """Reads what the agents have written, captures the panes that may have changed, and steps those agents."""
        now = self._begin_round()
        if not self._has_begun:
            self._begin(now)
            return
        agents, was_set_back = self._fleet.by_pane.values(), self._clock.was_set_back()
        due, read = self._take_dismissed_and_seen(), set(self._in_turn())
        if noted := self._limits.read_files(now):
            due.update(agent for agent in agents if agent.session_id in noted)
        for agent in agents:
            if agent.due <= now.clock or was_set_back:
                due.add(agent)
            elif agent.may_have_written(now):
                read.add(agent)
        read |= due
        written = {agent for agent in read if agent.read_files(now)}
        redrawn, urgent = self._screens.poll(now)
        reviewed = self._review(urgent | self._presence.doubted.keys(), now)
        self._read_files({*redrawn, *reviewed} - read, now)
        self._step({*due, *written, *redrawn, *reviewed, *self._follow_background(now)}, now)
        self._publish(now, after_a_poll=True)

    def discover(self) -> None:
        """Notices the clients that have started or ended."""
        if not self._has_begun:
            return
        now = self._begin_round()
        self._servers.find()
        touched = self._table.refresh() | self._finder.newly_announced()
        keys = self._screens.take_active_panes() | self._servers.panes_to_search(touched)
        for key, agent in self._fleet.by_pane.items():
            if agent.is_alive and (pid := agent.observer.process.pid) and not self._table.get(pid):
                keys.add(key)
        self._servers.check_process_tables()
        reviewed = self._review(keys | self._background.newly_found(now.clock), now)
        self._read_files(reviewed, now)
        self._step({*reviewed, *self._fleet.merge_resumed(now), *self._follow_background(now)}, now)
        if self._publisher.has_news:
            self._publish(now, after_a_poll=False)

    def read_backlog(self, until: float) -> None:
        """Catches up on long logs, each in its turn, until that time of the monotonic clock."""
        if not self._behind:
            return
        now, caught_up = self._begin_round(), set()
        while self._behind and time.monotonic() < until:
            del self._behind[agent := next(iter(self._behind))]
            if self._fleet.holds(agent):
                if agent.read_backlog(now):
                    self._behind[agent] = None
                else:
                    caught_up.add(agent)
        now = self._clock.now()
        self._step(caught_up, now)
        self._publish(now, after_a_poll=False)

    @property
    def is_behind(self) -> bool:
        return bool(self._behind)

    @property
    def awaits_files(self) -> bool:
        """Whether some agent's folder has yet to answer, and is not yet known to hang."""
        observers = (agent.observer for agent in self._fleet.by_pane.values())
        return any(each.is_late and not each.failure for each in observers)

    @property
    def has_specs_to_parse(self) -> bool:
        return self._specs.has_waiting

    def parse_specs(self) -> None:
        self._specs.parse_waiting()

    @property
    def prices(self) -> PriceTable:
        """Any thread may use it."""
        return self._prices

    def load_prices(self) -> None:
        self._prices.load()

    def dismiss(self, need: str) -> None:
        """It takes effect in the next poll."""
        self._dismissed.append(need)

    def mark_seen(self, need: str) -> None:
        """It takes effect in the next poll."""
        self._marked_seen.append(need)

    def transitions(self, name: str) -> Sequence[Transition]:
        """Safe on any thread."""
        agent = self._hub.snapshot.find(name)
        return self._publisher.transitions.of(agent.id) if agent else ()

    def tidy(self) -> None:
        self._fleet.drop_oldest_reviews(self._clock.now())
        agents = self._fleet.by_pane.values()
        self._publisher.transitions.keep_only(agent.state.id for agent in agents)
        in_use = {each for agent in agents for each in agent.conversations.shares}
        self._store.prune(time.time(), in_use.union(each.stored.id for each in self._reader))

    def tracked(self, name: str) -> TrackedAgent:
        return next(each for each in self._fleet.by_pane.values() if each.state.name == name)

    def close(self) -> None:
        self._servers.close()
        self._roster.close()
        self._helper.close()
        if self._has_begun:
            self._publisher.note_all()
            self._update_usage(now := self._clock.now())
            self._publisher.save(self._totals(now), now)
            self._limits.update(now)
            self._limits.save()
        self._store.close()

    def _begin_round(self) -> Moment:
        self._probe.begin_round()
        self._specs.begin_round()
        return self._clock.now()

    def _begin(self, now: Moment) -> None:
        self._servers.find()
        self._table.refresh()
        self._finder.newly_announced()
        stopped_at = self._store.total("saved_at")
        for state in self._store.agents():
            if server := self._servers.by_socket.get(state.place.socket):
                server.homes[state.place.pane] = state.place.session
            if not self._fleet.restore(state, stopped_at, now):
                self._store.forget_agent(state.name)
        self._screens.poll(now)
        if self._servers.check_process_tables():
            self._screens.poll(now)
        in_panes = {key for key in self._fleet.by_pane if not key.is_background}
        self._review(in_panes.union(key for key, _ in self._servers.panes()), now)
        # Those have named the folders in which to look.
        self._review({*self._background.newly_found(now.clock), *self._fleet.in_background}, now)
        self._has_begun = True
        self._limits.read_files(now)
        self._read_files(self._fleet.by_pane.values(), now)
        self._follow_background(now)
        self._step([*self._fleet.by_pane.values()], now)
        self._publish(self._clock.now(), after_a_poll=True)

    def _follow_background(self, now: Moment) -> set[TrackedAgent]:
        """Returns the background sessions' agents for which anything has changed."""
        return {*self._fleet.follow_into_background(now), *self._placer.place(self._fleet.in_background.values(), now)}

    def _in_turn(self) -> list[TrackedAgent]:
        queue = self._files_queue
        if len(queue) < _FILES_IN_TURN:
            queue.extend(self._fleet.by_pane.values())
        return [*filter(self._fleet.holds, (queue.popleft() for _ in range(min(_FILES_IN_TURN, len(queue)))))]

    def _take_dismissed_and_seen(self) -> set[TrackedAgent]:
        """Returns the agents whose needs the person has dismissed or seen."""
        dismissed, seen = ({ids.popleft() for _ in range(len(ids))} for ids in (self._dismissed, self._marked_seen))
        agents = set()
        for agent in self._fleet.by_pane.values() if dismissed or seen else ():
            if (need := agent.state.need) and (need.id in dismissed or need.id in seen):
                agent.dismissed = need.id if need.id in dismissed else agent.dismissed
                agent.marked_seen = need.id if need.id in seen else agent.marked_seen
                agents.add(agent)
        return agents

    def _review(self, keys: Iterable[PaneKey], now: Moment) -> list[TrackedAgent]:
        reviewed = self._fleet.review(keys, now)
        self._screens.capture_unseen(reviewed, now)
        return reviewed

    def _read_files(self, agents: Iterable[TrackedAgent], now: Moment) -> None:
        for agent in agents:
            agent.read_files(now)

    def _step(self, agents: Collection[TrackedAgent], now: Moment) -> None:
        if agents and (revision := self._prices.revision) != self._price_revision:
            self._price_revision, agents = revision, [*self._fleet.by_pane.values()]
            for agent in agents:
                agent.conversations.mark_jump()
        # Those that have ended come first, so that it is known which of them may yield their names.
        self._step_each([agent for agent in agents if not agent.is_alive], now)
        self._fleet.name(running := [agent for agent in agents if agent.is_alive and self._fleet.holds(agent)], now)
        self._step_each(running, now)

    def _step_each(self, agents: Iterable[TrackedAgent], now: Moment) -> None:
        for agent in filter(self._fleet.holds, agents):
            if not (result := agent.step(now, self._step_settings)):
                self._publisher.describe_failure(agent, now)
                continue
            is_behind = agent.conversations.is_behind
            self._publisher.describe(agent, *result, now)
            if is_behind:
                self._behind[agent] = None
            elif agent.state.is_expired:
                self._fleet.remove(agent, now)

    def _update_usage(self, now: Moment) -> Mapping[UsageKey, float]:
        # Only a poll in which some agent has used tokens needs this pass over all of them.
        repositories = cache(lambda: {each.state.id: each.state.repository for each in self._fleet.by_pane.values()})
        return self._usage.update(lambda agent_id: repositories().get(agent_id), now)

    def _totals(self, now: Moment) -> dict[str, float]:
        faults = {"malformed_lines": self._reader.malformed_lines, "parser_errors": self._reader.parser_errors}
        tokens = self._reader.model_tokens.as_totals()
        return {"clock": now.clock, "saved_at": now.wall, "price_revision": self._price_revision, **faults, **tokens}

    def _publish(self, now: Moment, after_a_poll: bool) -> None:
        """Only a poll makes the snapshot fresh."""
        if self._store.was_replaced:
            self._store.was_replaced = False
            self._publisher.note_all()
            self._roster.note_all()
            self._usage.note_all()
            for agent in self._fleet.by_pane.values():
                agent.conversations.note_all()
            for opened in self._reader:
                self._store.note_conversation(opened.stored)
        servers = self._servers.by_socket.items()
        snapshot = Snapshot(
            taken_at=time.time() if after_a_poll else self._hub.snapshot.taken_at,
            servers={
                path: each.status for path, each in servers if self._settings.tmux_socket or each.status != "absent"
            },
            clock=now.clock,
            malformed_lines=self._reader.malformed_lines,
            parser_errors=self._reader.parser_errors,
            unpriced_tokens=self._reader.model_tokens.without_price(self._prices),
            usage=self._update_usage(now),
            limits=self._limits.update(now),
            roster=self._roster.update(self._fleet.by_pane.values(), now.wall),
        )
        self._publisher.publish(snapshot, self._totals(now), now)
