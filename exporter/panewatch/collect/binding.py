"""Decides which log is a client's. Where that is not certain, none is."""

import os.path
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from panewatch.clients.client import Client
from panewatch.clients.log import LogInfo, LogSource
from panewatch.collect.by_totals import Candidate, TotalsMatcher
from panewatch.collect.discovery import ClientFinder
from panewatch.core.facts import ClientProcess, Screen, Session, ShownTotals
from panewatch.core.state import ClientState
from panewatch.model import BUSY_STATES, TURN_DIALOGS
from panewatch.text.letters import letters

# A process's start is known only roughly.
_SLACK_SECONDS = 2.0
_LAUNCH_SECONDS = 20.0
_GUESS_SECONDS = 1.0
_UNLOGGED_WORK_SECONDS = 1.0
_SEARCH_EVERYWHERE_SECONDS = 5.0
_LONG_AGO = float("-inf")


class _Claimant(NamedTuple):
    """A client with no session file to name its log."""

    process: ClientProcess
    location: str | None
    is_seeking: bool  # it has no log, or it works while its log stands closed
    name: str = ""  # of the conversation that its screen shows
    totals: ShownTotals | None = None


class LogBinding:
    def __init__(
        self, client: Client, known: ClientState, finder: ClientFinder, others: Callable[[], Iterable["LogBinding"]]
    ) -> None:
        self._client, self._finder, self._others, self.process = client, finder, others, known.process
        self.session_id, self.location, self.has_session_file = known.session_id, known.log, known.had_session_file
        self.cwd = known.process.cwd
        self.is_running = True
        self._ever_bound = {known.log} if known.log else set()
        self._may_have_moved = False
        self._unlogged_since: float | None = None
        self._works_unlogged = False
        self._guessed_at = self._searched_at = _LONG_AGO
        self._goes_by_screen = bool(client.log and client.log.is_named_on_screen and not self.process.launch.headless)
        self._may_be_in_conversation = not self._goes_by_screen
        self._shown_name = ""
        self._left_log_at = 0.0  # when it came to its welcome, if it has found no log since
        self._matcher = TotalsMatcher(client.log) if client.log and client.log.has_totals_on_screen else None
        self._totals: ShownTotals | None = None
        self._looks_busy = False

    def see(self, screen: Screen | None, wall: float) -> None:
        """Notes what the screen tells of the conversation. One that is still starting is in none."""
        self._totals, self._looks_busy = (screen.totals, screen.state in BUSY_STATES) if screen else (None, False)
        if not (screen and self._goes_by_screen):
            return
        self._shown_name = screen.session_name
        if screen.shows_conversation is False:
            self._may_be_in_conversation, self._left_log_at = False, self._left_log_at or wall
        elif screen.shows_conversation or screen.session_name or screen.reason in TURN_DIALOGS:
            self._may_be_in_conversation = True

    def follow(self, session: Session) -> None:
        self.has_session_file = True
        if session.id != self.session_id:
            self.session_id, self.location, self._searched_at = session.id, None, _LONG_AGO
        if session.cwd and session.cwd != self.cwd:
            self.cwd, self._may_have_moved, self._searched_at = session.cwd, True, _LONG_AGO

    def search(self, clock: float, is_lively: bool, is_missing: bool, works_unlogged: bool) -> None:
        """`is_missing`: its log is no longer there. `works_unlogged`: the client is busy while its log is closed."""
        self._unlogged_since = (self._unlogged_since or clock) if works_unlogged else None
        self._works_unlogged = clock - (self._unlogged_since or clock) > _UNLOGGED_WORK_SECONDS
        source, launch = self._client.log, self.process.launch
        if not source or not self.process.folder:
            return
        is_lost = not self.location or is_missing or self._may_have_moved
        if self.has_session_file:
            named = self.session_id if is_lost or self._works_unlogged else None
        else:
            named = self.session_id if is_missing else None if self._ever_bound else launch.session_id
        found = None
        if named:
            # An agent that does nothing writes no log, so only a lively one is searched for again.
            is_due = clock - self._searched_at > _SEARCH_EVERYWHERE_SECONDS
            if everywhere := is_due and (is_lively or self._searched_at == _LONG_AGO):
                self._searched_at = clock
            found, self._may_have_moved = source.find(self.process.folder, self.cwd, named, everywhere), False
        is_due = clock - self._guessed_at >= (_GUESS_SECONDS if is_lively else 10 * _GUESS_SECONDS)
        if not found and not self.has_session_file and is_due:
            self._guessed_at = clock
            found = self._guess(source)
        if found and found != self.location:
            if not self.has_session_file:
                described = source.describe(found)
                self.session_id = described.header.session_id if described else launch.session_id or ""
            self.location, self._searched_at = found, _LONG_AGO
            self._ever_bound.add(found)
            self._left_log_at = 0.0

    def _guess(self, source: LogSource) -> str | None:
        process = self.process
        if process.launch.teammate_id:
            return _latest(self._recent(source))
        pids = self._finder.own_processes(self._client, process.pid) if process.pid else ()
        if (claimed := source.claimed_by(process.folder, pids, process.started_at - _SLACK_SECONDS)) is not None:
            return _latest(log for location in claimed if (log := source.describe(location)))
        if source.is_held_open and process.pid:
            root = os.path.realpath(process.folder) + "/"
            files = (file for file in self._finder.open_files(self._client, process.pid) if file.startswith(root))
            if held := _latest(log for file in files if (log := source.describe(file)) and not log.header.parent_id):
                return held
        if source.is_named_on_screen and not self._as_claimant().is_seeking:
            return None
        nearby = [
            each
            for each in self._others()
            if each is not self and (each.cwd, each.process.kind) == (self.cwd, process.kind)
        ]
        taken: set[str] = set()
        # A client that may always resume takes the log of one that has left only on a sign from its own screen.
        may_resume = process.launch.resumes and bool(not self._matcher or self._totals or self._looks_busy)
        for each in nearby:
            if each.is_running or not may_resume:
                taken |= {*each._ever_bound, each.session_id, each.process.launch.session_id or ""}
        rivals = [each._as_claimant() for each in nearby if each.is_running and not each.has_session_file]
        taken -= {self.location}
        logs = self._recent(source)
        if not self._choose(source, logs, rivals, taken):
            return None
        # Only now is it worth asking who else works there outside tmux, as in an editor.
        known = [pid for each in (self, *nearby) if each.is_running and (pid := each.process.pid)]
        for outsider, session in self._finder.outsiders(self._client, self.cwd, known):
            taken.add(session.id if session else "")
            rivals += [] if session else [_Claimant(outsider, None, is_seeking=True)]
        return self._choose(source, logs, rivals, taken)

    def _choose(
        self, source: LogSource, logs: Sequence[LogInfo], rivals: Sequence[_Claimant], taken: Collection[str]
    ) -> str | None:
        """`rivals` share its directory. `taken` holds the locations and session ids that are someone else's."""
        logs = [log for log in logs if log.location not in taken and log.header.session_id not in taken]
        if not self._matcher:
            return _by_elimination(source, logs, self._as_claimant(), rivals)
        me, *others = (
            Candidate(each.process.started_at, each.location, each.totals) for each in (self._as_claimant(), *rivals)
        )
        return chosen.location if (chosen := self._matcher.choose(logs, me, others)) else None

    def _recent(self, source: LogSource) -> list[LogInfo]:
        """A teammate's log says whose it is, and so is nobody else's."""
        process = self.process
        logs = source.recent(process.folder, process.cwd, max(process.started_at, self._left_log_at) - _SLACK_SECONDS)
        return [log for log in logs if log.header.teammate_id == process.launch.teammate_id]

    def _as_claimant(self) -> _Claimant:
        is_named = bool(self.process.launch.session_id or self.process.launch.teammate_id)
        is_seeking = self._works_unlogged or bool(self._left_log_at) or not (self.location or is_named)
        if self._shown_name and self.location and self._client.log and not is_seeking:
            own = self._client.log.describe(self.location)
            is_seeking = own is not None and not _has_name(own, self._shown_name)
        is_seeking = is_seeking and self._may_be_in_conversation
        return _Claimant(self.process, self.location, is_seeking, self._shown_name, self._totals)


def _by_elimination(
    source: LogSource, logs: Sequence[LogInfo], me: _Claimant, rivals: Sequence[_Claimant]
) -> str | None:
    logs = [log for log in logs if _has_name(log, me.name)]
    if own := next((log for log in logs if log.location == me.location), None):
        # A log that was written beside its own is someone else's. One that began afterwards follows a `/clear`.
        logs = [log for log in logs if log.header.started_at >= own.modified - _SLACK_SECONDS]
        logs = [log for log in logs if log.modified > own.modified]
    if rivals:
        # A log that bears the name on its screen is not taken for that of a rival whose screen bears none.
        seekers = [each for each in (me, *rivals) if each.is_seeking and (each.name or not me.name)]
        logs = [log for log in logs if _possible_owners(source, log, seekers) == [me]]
    if source.is_named_on_screen and len(logs) > 1:
        return None  # One may be that of a rival who has exited, or has only just left its welcome.
    return _latest(logs)


def _has_name(log: LogInfo, name: str) -> bool:
    """Whether a screen that shows `name` may be in that conversation. A name that is cut short ends in `…`."""
    title, shown = letters(log.header.title), letters(name)
    return not name or title == shown or (name.endswith("…") and title.startswith(shown))


def _possible_owners(source: LogSource, log: LogInfo, seekers: Sequence[_Claimant]) -> list[_Claimant]:
    def waited(claimant: _Claimant) -> float:
        return log.header.started_at - claimant.process.started_at

    def resumed_it(claimant: _Claimant) -> bool:
        return claimant.process.launch.resumes and log.modified >= claimant.process.started_at

    owners = [each for each in seekers if _has_name(log, each.name)]
    if len(owners) == 1 and owners[0].name:
        return owners
    owners = [each for each in owners if waited(each) >= -_SLACK_SECONDS / 4 or resumed_it(each)]
    just_launched = [each for each in owners if waited(each) < _LAUNCH_SECONDS]
    return just_launched if source.is_dated_at_launch and just_launched else owners


def _latest(logs: Iterable[LogInfo]) -> str | None:
    return max(((log.modified, log.location) for log in logs), default=(0.0, None))[1]
