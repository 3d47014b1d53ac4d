"""Keeps the roster: each run of a client in a pane, and how it ended. It needs no supervisor."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from panewatch.clients.registry import Clients
from panewatch.collect.folders import FolderProbe
from panewatch.collect.invocation import read_invocation
from panewatch.collect.server_status import ServerStatusCollector
from panewatch.core import roster
from panewatch.core.conversation import Turn
from panewatch.core.digest import digest
from panewatch.core.state import AgentState
from panewatch.model import TURN_DIALOGS, RosterEntry, State
from panewatch.monitor.tracked import TrackedAgent
from panewatch.storage.agent_store import AgentStore
from panewatch.system.processes import System, booted_at

log = logging.getLogger(__name__)

# A client ends within this time of being told to, unless the person thinks better of it.
_EXIT_SECONDS = 15.0
_PRUNE_SECONDS = 600.0


class _Noted(NamedTuple):
    state: AgentState
    entry: str  # empty for an agent that has no place on the roster
    has_lasting_pane: bool = False  # its pane does not close when its client ends
    has_started: bool = False


class Roster:
    def __init__(
        self,
        store: AgentStore,
        clients: Clients,
        system: System,
        server_status: ServerStatusCollector,
        probe: FolderProbe,
    ) -> None:
        self._store, self._clients, self._system = store, clients, system
        self._server_status, self._probe = server_status, probe
        self._entries: dict[str, RosterEntry] = {}
        self._published: Mapping[str, RosterEntry] | None = None
        self._noted: dict[TrackedAgent, _Noted] = {}
        self._by_status: defaultdict[str, set[str]] = defaultdict(set)
        self._unchecked: set[str] = set()  # the lost whose clients' own records have yet to be consulted
        self._stopped_at: float | None = store.total("saved_at")  # until the first update
        self._pruned_at = 0.0
        for entry in store.roster():
            self._hold(entry)

    def update(self, agents: Collection[TrackedAgent], now: float) -> Mapping[str, RosterEntry]:
        """Returns all the entries by id, which are the same object until one changes."""
        stopped_at, self._stopped_at = self._stopped_at, None
        if stopped_at and booted_at(self._system) > stopped_at:
            self._put(*roster.after_reboot(self._entries.values(), stopped_at))
        self._server_status.begin_round()
        # What ended while nobody watched is dated at the last look.
        at, before = stopped_at or now, self._noted
        self._noted = {agent: self._note(agent, before.get(agent), at) for agent in agents}
        if self._noted != before or stopped_at:
            self._end_departed(at, was_watched=not stopped_at)
        if self._by_status["ending"] or self._by_status["crashed"]:
            self._settle(now)
        self._server_status.watch({(agent.key.socket, agent.key.server) for agent in agents if agent.is_alive})
        self._check_lost()
        if abs(now - self._pruned_at) > _PRUNE_SECONDS:
            self._prune(now)
        if self._published is None:
            self._published = dict(self._entries)
        return self._published

    def note_all(self) -> None:
        self._put(*self._entries.values())

    def close(self) -> None:
        self._server_status.close()

    def _note(self, agent: TrackedAgent, known: _Noted | None, at: float) -> _Noted:
        state = agent.state
        if known and known.state is state:
            return known
        if not state.timeline.since or _is_clients_own(agent):
            return _Noted(state, "")
        key, pane, process = digest(state.id, state.client.process.identity), agent.pane, state.client.process
        noted = _Noted(state, key, bool(pane and (pane.dead or pane.pid != process.pid)), _has_started(state))
        try:
            entry = self._entries.get(key)
            if not state.has_exited:
                self._note_running(agent, key, entry)
                is_new = self._entries.get(key) is not entry or not (known and known.has_started)
                if is_new and noted.has_started and pane and agent.is_alive:
                    self._close_continued(self._entries[key], pane.resumes_option)
            elif entry:
                self._note_exited(agent, entry, bool(known and known.has_lasting_pane and not pane), at)
        except Exception:
            log.exception("%s could not be put on the roster", state.name)
        return noted

    def _note_running(self, agent: TrackedAgent, key: str, known: RosterEntry | None) -> None:
        state, pane, observer = agent.state, agent.pane, agent.observer
        if not pane or not agent.is_alive:
            return
        process, conversation = state.client.process, observer.conversation
        # After `/new`, a client may stay with its old log until the next prompt.
        is_cleared = state.samples.is_cleared
        had_prompt = conversation.turn is not Turn.NONE if conversation else bool(state.client.log)
        entry = RosterEntry(
            id=key,
            name=state.name,
            kind=process.kind,
            place=pane.place if pane.window_is_named else replace(pane.place, window=""),
            server=state.server,
            window_id=pane.window_id,
            window_index=pane.window_index,
            window_is_named=pane.window_is_named,
            name_option=pane.name_option,
            spec_option=pane.spec_option,
            cwd=observer.binding.cwd,
            folder=process.folder,
            session_id="" if is_cleared else agent.session_id,
            has_conversation=had_prompt and not is_cleared,
            pid=process.pid,
            process_start=process.process_start,
            started_at=process.started_at,
            invocation=known.invocation if known else read_invocation(observer.client, process, self._system),
        )
        if entry != known:
            self._put(entry)

    def _close_continued(self, running: RosterEntry, resumed: str) -> None:
        for status in (*roster.RESUMABLE, "lost_earlier", "ending"):
            for other in [*map(self._entries.__getitem__, self._by_status[status])]:
                if other.id == resumed or _is_continued_by(other, running):
                    self._put(replace(other, status="closed"))

    def _note_exited(self, agent: TrackedAgent, entry: RosterEntry, was_pane_closed: bool, at: float) -> None:
        state = agent.state
        if entry.status == "running":
            # Work that ends with its server is a crash to the person, even where they closed the last pane.
            is_own_doing = not state.client.lost_server or agent.observer.session_file.session is not None
            has_crashed = state.timeline.reason == "crashed" and is_own_doing and not was_pane_closed
            self._end(entry, at, has_crashed)
        elif entry.status == "crashed" and was_pane_closed and self._has_outlasted_pane(entry):
            self._put(replace(entry, status="closed"))

    def _has_outlasted_pane(self, entry: RosterEntry) -> bool:
        """Whether its server did, so that the pane did not merely go with that."""
        server = entry.place.socket, entry.server
        return self._server_status.answers(*server) or self._server_status.status(*server) == "emptied"

    def _end(self, entry: RosterEntry, at: float, has_crashed: bool) -> None:
        answers = self._server_status.answers(entry.place.socket, entry.server)
        self._put(
            replace(entry, status="crashed" if has_crashed else "ending", ended_at=at, ended_before_server=answers)
        )

    def _end_departed(self, at: float, was_watched: bool) -> None:
        """Another client has taken the pane or the conversation of each of these, or it is no longer shown."""
        shown = {each.entry for each in self._noted.values()}
        for key in self._by_status["running"] - shown:
            if was_watched:
                self._put(replace(self._entries[key], status="closed", ended_at=at))
            else:
                self._end(self._entries[key], at, has_crashed=False)
        for key in self._by_status["crashed"] - shown:
            self._put(replace(self._entries[key], status="closed"))

    def _settle(self, now: float) -> None:
        # A crash may stand for a day, so it is left to the poll to notice that its server has gone.
        with_crash = (each for each in self._servers_of("crashed") if not self._server_status.was_up(*each))
        for socket, server in self._servers_of("ending").union(with_crash):
            if status := self._server_status.status(socket, server):
                changed = roster.settled([*self._on(socket, server)], status, now)
                self._put(*changed)
                if any(each.status == "lost" for each in changed):
                    self._put(*roster.superseded(self._entries.values(), socket, server))

    def _servers_of(self, status: str) -> set[tuple[str, str]]:
        return {(each.place.socket, each.server) for each in map(self._entries.__getitem__, self._by_status[status])}

    def _on(self, socket: str, server: str) -> Iterable[RosterEntry]:
        return (each for each in self._entries.values() if each.server == server and each.place.socket == socket)

    def _check_lost(self) -> None:
        """A client may have recorded that it was told to exit, which is the only sign of that if nobody watched."""
        for entry in [*map(self._entries.__getitem__, self._unchecked)]:
            if self._probe.answers(entry.folder):
                self._unchecked.remove(entry.id)
                client = self._clients.get(entry.kind)
                if client and client.starter and client.starter.is_session_id(entry.session_id):
                    told_at = client.starter.told_to_exit_at(entry.folder, entry.cwd, entry.session_id)
                    if told_at and told_at > max(entry.started_at, entry.ended_at - _EXIT_SECONDS):
                        self._put(replace(entry, status="closed"))

    def _prune(self, now: float) -> None:
        self._pruned_at = now
        for entry in roster.expired(self._entries.values(), now):
            self._release(entry.id)
            self._store.note_roster_entry(entry.id, None)

    def _put(self, *entries: RosterEntry) -> None:
        for entry in entries:
            self._hold(entry)
            self._store.note_roster_entry(entry.id, entry)

    def _hold(self, entry: RosterEntry) -> None:
        self._release(entry.id)
        self._entries[entry.id] = entry
        self._by_status[entry.status].add(entry.id)
        if entry.status == "lost":
            self._unchecked.add(entry.id)

    def _release(self, key: str) -> None:
        self._published = None
        self._unchecked.discard(key)
        if known := self._entries.pop(key, None):
            self._by_status[known.status].remove(key)


def _is_clients_own(agent: TrackedAgent) -> bool:
    """A client keeps its background sessions and teammates itself, and a run of one prompt is not to be repeated."""
    launch, session = agent.state.client.process.launch, agent.observer.session_file.session
    return agent.key.is_background or bool(launch.teammate_id) or launch.headless or bool(session and session.headless)


def _has_started(state: AgentState) -> bool:
    """Until then it may yet refuse the conversation, which must not count as having been resumed and quit."""
    timeline = state.timeline
    if state.client.process.launch.resumes and state.samples.is_cleared:
        return False
    return timeline.state is not State.UNKNOWN and (
        timeline.state is not State.WAITING or timeline.reason in TURN_DIALOGS
    )


def _is_continued_by(ended: RosterEntry, running: RosterEntry) -> bool:
    """The running one has its pane or its conversation."""
    panes = {(each.place.socket, each.server, each.place.pane) for each in (ended, running)}
    return len(panes) == 1 or (ended.session_id == running.session_id != "" and ended.kind == running.kind)
