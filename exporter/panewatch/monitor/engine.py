"""The steps that the jobs run. All but `parse_specs` and `load_prices` must be called on one thread."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path

from panewatch.clients.registry import load_clients
from panewatch.config.settings import Settings
from panewatch.core.timeline import EXITED_SHOWN_SECONDS, Moment
from panewatch.hub import Hub
from panewatch.monitor.clock import WatchClock
from panewatch.monitor.discovery import Finder
from panewatch.monitor.dossier import Dossier, PaneKey, Surroundings
from panewatch.monitor.followed import Followed
from panewatch.monitor.publisher import Publisher
from panewatch.monitor.roster import Roster
from panewatch.prices import PriceTable
from panewatch.storage.database import Store
from panewatch.system.batch import Capture
from panewatch.system.panes import Pane, Server
from panewatch.system.processes import ProcessTable, this_system
from panewatch.system.tmux import tmux_program, user_sockets

log = logging.getLogger(__name__)

# How many quiet agents have their files looked at in each poll, and how many their processes in each search.
_FILES_IN_TURN = 200
_PROCESSES_IN_TURN = 40
_PATIENCE_SECONDS = 2.0


class Engine:
    def __init__(
        self, settings: Settings, environ: Mapping[str, str], hub: Hub, database: Path | None, patient: bool = True
    ) -> None:
        tmux_program()
        self._settings, self._environ = settings, environ
        clients, table = load_clients(settings.rules_dir), ProcessTable(this_system())
        self._store = store = Store(database)
        self._around = Surroundings(
            settings=settings,
            clients=clients,
            store=store,
            table=table,
            finder=Finder(clients, table, settings, environ),
            prices=PriceTable(settings.prices),
            started_at=time.time(),
            patience=_PATIENCE_SECONDS if patient else 0.0,
            malformed_lines=int(store.total("malformed_lines")),
        )
        self._clock = WatchClock(store.total("clock"), settings.poll_interval)
        self._servers: dict[str, Server] = {}
        self._roster = Roster(self._around, self._servers)
        self._publisher = Publisher(hub, self._around, self._roster, self._servers)
        self.history = self._publisher.history
        self._to_review: set[PaneKey] = set()
        self._files_rota: deque[Followed] = deque()
        self._process_rota: deque[PaneKey] = deque()
        self._behind: dict[Followed, None] = {}
        self._has_begun = False

    def poll(self) -> None:
        """Captures the panes that may have changed, and reads what their agents have written."""
        if not self._has_begun:
            self._begin()
            return
        now, roster = self._clock.now(), self._roster
        for agent in roster.by_pane.values() if self._clock.was_set_back() else ():
            agent.dossier.timeline.follow_clock(now)
            agent.due = now.clock
        changed, urgent = self._sweep(now)
        changed.update(self._review(urgent | roster.doubted.keys(), now))
        looked_at = {agent for agent in roster.by_pane.values() if agent.due <= now.clock} | changed
        if len(self._files_rota) < _FILES_IN_TURN:
            self._files_rota.extend(roster.by_pane.values())
        in_turn = (self._files_rota.popleft() for _ in range(min(_FILES_IN_TURN, len(self._files_rota))))
        self._update(looked_at, now)
        self._update(set(in_turn) - looked_at, now, only_if_changed=True)
        self._publisher.publish(now, after_a_poll=True)

    def discover(self) -> None:
        """Notices the clients that have started or ended."""
        if not self._has_begun:
            return
        now, table = self._clock.now(), self._around.table
        self._find_servers()
        touched = table.refresh() | self._around.finder.newly_announced()
        keys, self._to_review = self._to_review, set()
        if touched or not self._process_rota:
            roots = {pane.pid: key for key, pane in self._panes()}
            keys.update(roots[pid] for each in touched for pid in table.lineage(each) if pid in roots)
            self._process_rota = self._process_rota or deque(roots.values())
            for server in self._servers.values():
                # A new pane that has printed nothing.
                if any(child in touched and child not in roots for child in table.children(server.pid)):
                    server.ask_for_details()
        keys.update(self._process_rota.popleft() for _ in range(min(_PROCESSES_IN_TURN, len(self._process_rota))))
        for key, agent in self._roster.by_pane.items():
            if agent.papers.is_running and (pid := agent.dossier.sighting.pid) and not table.get(pid):
                keys.add(key)
        self._check_process_tables()
        reviewed = self._review(keys, now)
        self._roster.retire(now)
        self._update(reviewed, now)
        if self._publisher.has_news:
            self._publisher.publish(now, after_a_poll=False)

    def read_backlog(self, until: float) -> None:
        """Catches up on long transcripts, each in its turn, until that time of the monotonic clock."""
        if not self._behind:
            return
        now, caught_up = self._clock.now(), set()
        while self._behind and time.monotonic() < until:
            agent = next(iter(self._behind))
            del self._behind[agent]
            if self._roster.by_pane.get(agent.dossier.key) is agent:
                agent.read_more(now)
                if agent.is_behind:
                    self._behind[agent] = None
                else:
                    caught_up.add(agent)
        now = self._clock.now()
        self._update(caught_up, now)
        self._publisher.publish(now, after_a_poll=False)

    @property
    def is_behind(self) -> bool:
        return bool(self._behind)

    def parse_specs(self) -> None:
        self._around.specs.parse_waiting()

    def load_prices(self) -> None:
        self._around.prices.load()

    def tidy(self) -> None:
        self._publisher.forget_the_departed()

    def followed(self, name: str) -> Followed:
        return next(each for each in self._roster.by_pane.values() if each.dossier.name == name)

    def close(self) -> None:
        for server in self._servers.values():
            server.close()
        if self._has_begun:
            self._publisher.save_all(self._clock.now())
        self._store.close()

    def _begin(self) -> None:
        now, store = self._clock.now(), self._store
        self._find_servers()
        self._around.table.refresh()
        self._around.finder.newly_announced()
        dossiers = store.agents(Dossier)
        for place in (dossier.place for dossier in dossiers):
            if place.socket in self._servers:
                self._servers[place.socket].homes[place.pane] = place.session
        self._sweep(now)
        if self._check_process_tables():
            self._sweep(now)
        # After a long absence, such as a reboot, those that have gone are no news.
        was_long_away = now.wall - store.total("saved_at") > EXITED_SHOWN_SECONDS
        self._roster.restore(dossiers, now)
        self._review({*self._roster.by_pane, *(key for key, _ in self._panes())}, now, was_long_away)
        self._has_begun = True
        self._update([*self._roster.by_pane.values()], now)
        self._publisher.publish(self._clock.now(), after_a_poll=True)

    def _find_servers(self) -> None:
        sockets = self._settings.tmux_socket or user_sockets(self._environ)
        for socket in sockets:
            if socket not in self._servers:
                self._servers[socket] = Server(socket)
        for socket in self._servers.keys() - sockets:
            if self._servers[socket].status == "absent":
                del self._servers[socket]

    def _check_process_tables(self) -> bool:
        """From another PID namespace, a pane's pid means nothing. True if that is newly so for some server."""
        newly = False
        for server in self._servers.values():
            process = self._around.table.get(server.pid) or self._around.table.reread(server.pid)
            is_hidden = server.status == "up" and not (process and "tmux" in process.name)
            newly |= is_hidden and not server.wants_commands
            if is_hidden:
                server.ask_for_details()
            server.wants_commands = is_hidden if server.status == "up" else server.wants_commands
        return newly

    def _panes(self) -> Iterable[tuple[PaneKey, Pane]]:
        for server in self._servers.values():
            for pane_id, pane in server.panes.items():
                yield (server.socket, server.identity, pane_id), pane

    def _sweep(self, now: Moment) -> tuple[set[Followed], set[PaneKey]]:
        """Returns the agents whose screens have changed, and the panes that must be reviewed at once."""
        roster, changed, urgent = self._roster, set[Followed](), set[PaneKey]()
        for server in self._servers.values():
            identity, status = server.identity, server.status
            sweep = server.sweep(roster.scrollback_wanted(server))
            if (server.identity, server.status) != (identity, status):
                for key, agent in roster.by_pane.items():
                    if key[0] == server.socket:
                        agent.is_blind = server.status == "hung"
                        urgent.add(key)
                urgent.update(key for key in roster.carriers if key[0] == server.socket)
            for pane in sweep.altered:
                urgent.add(key := (server.socket, server.identity, pane))
                # The process table may not yet hold what runs in a new pane.
                self._to_review.add(key)
            self._to_review.update((server.socket, server.identity, pane) for pane in sweep.active)
            for pane, capture in sweep.captures.items():
                key = (server.socket, server.identity, pane)
                if key in roster.carriers and capture != roster.carriers[key]:
                    roster.carriers[key] = capture
                    urgent.add(key)
                if (seen := roster.by_pane.get(key)) and not seen.has_exited and self._show(seen, capture, now):
                    changed.add(seen)
                    # A screen that is no longer the client's is the first sign of an exit or of Ctrl+Z.
                    if seen.suspended or not seen.screen.is_client:
                        urgent.add(key)
        return changed, urgent

    def _review(self, keys: Iterable[PaneKey], now: Moment, quietly: bool = False) -> set[Followed]:
        """Returns the agents in which the review found anything new."""
        before = {key: _outline(agent) for key in keys if (agent := self._roster.by_pane.get(key))}
        reviewed = self._roster.review(keys, now, quietly)
        unseen = [agent for agent in reviewed if not agent.capture and agent.pane and not agent.has_exited]
        for server in self._servers.values() if unseen else ():
            agents = {each.dossier.place.pane: each for each in unseen if each.dossier.place.socket == server.socket}
            for pane, capture in server.capture(dict.fromkeys(agents, self._settings.capture_lines)).items():
                self._show(agents[pane], capture, now)
        return {agent for agent in reviewed if not agent.shown or before.get(agent.dossier.key) != _outline(agent)}

    def _show(self, agent: Followed, capture: Capture, now: Moment) -> bool:
        try:
            return agent.see(capture, now)
        except Exception:
            _report(agent)
            return False

    def _update(self, agents: Iterable[Followed], now: Moment, only_if_changed: bool = False) -> None:
        for agent in agents:
            if self._roster.by_pane.get(agent.dossier.key) is not agent:
                continue
            try:
                if agent.look_at_files(now) or not only_if_changed:
                    self._publisher.describe(agent, agent.update(now), now)
                if agent.is_behind:
                    self._behind[agent] = None
            except Exception:
                _report(agent)


def _report(agent: Followed) -> None:
    """One agent's fault spoils nothing for the others, and is logged once, not at each poll."""
    log.log(logging.DEBUG if agent.has_failed else logging.ERROR, "Cannot follow %s", agent.dossier.name, exc_info=True)
    agent.has_failed = True


def _outline(agent: Followed) -> tuple[object, ...]:
    return agent.pane, agent.watched, agent.suspended, agent.is_blind, agent.papers, agent.has_exited
