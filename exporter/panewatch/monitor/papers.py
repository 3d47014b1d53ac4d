"""The files of one running client: its session file, and the transcript that goes with it."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from panewatch.core.facts import Session
from panewatch.monitor import binding
from panewatch.monitor.binding import Claimant
from panewatch.monitor.discovery import is_left_by_another, read_session, session_path
from panewatch.monitor.dossier import Dossier, Surroundings
from panewatch.monitor.searching import header_of, read_tasks, subagent_files
from panewatch.monitor.transcripts import Transcript
from panewatch.system.files import Stamp, stamp

_GUESS_SECONDS = 1.0
_NOTICED_WITHIN_SECONDS = 5.0
_SEARCH_EVERYWHERE_SECONDS = 5.0


class Papers:
    def __init__(self, dossier: Dossier, around: Surroundings, neighbours: Callable[[], Iterable["Papers"]]) -> None:
        self.dossier, self._around, self._neighbours = dossier, around, neighbours
        self._client = around.clients[dossier.sighting.kind]
        self._session_path = session_path(self._client, dossier.sighting.folder, dossier.sighting.pid)
        self._session_stamp: Stamp | None = None
        self._guessed_at = self._searched_at = float("-inf")
        self.session: Session | None = None
        self.transcript: Transcript | None = None
        self.former: list[Transcript] = []  # those that it has left, until they are read to their end
        self.ever_bound: set[str] = set()
        self.is_running = True
        self.is_outrun = False  # the screen is busy while the transcript stands closed
        if dossier.transcript:
            self._open(dossier.transcript)

    @property
    def cwd(self) -> str:
        return (self.session and self.session.cwd) or self.dossier.sighting.cwd

    @property
    def is_busy(self) -> bool:
        return self.is_running and self.session is not None and self.session.status != "idle"

    def read_session(self) -> bool:
        """True if it has changed."""
        now = stamp(self._session_path) if self._session_path else None
        if now == self._session_stamp:
            return False
        session = read_session(self._client, self._session_path) if now and self._session_path else None
        # A file that cannot be understood is most likely half written, so the last one stands.
        self._session_stamp = now if not now or now.is_settled else now._replace(size=-1)
        if now and not session:
            return False
        before = self.session
        self.session = None if session and is_left_by_another(session, self.dossier.sighting.process_start) else session
        if self.session:
            self.dossier.had_session_file = True
            if self.session.id != self.dossier.session_id:
                self._leave()
                if self.dossier.session_id:
                    self.dossier.switched_at = time.time() - _NOTICED_WITHIN_SECONDS
                self.dossier.session_id, self._searched_at = self.session.id, float("-inf")
        return self.session != before

    def bind(self, clock: float, is_lively: bool) -> None:
        """Looks for its transcript. An agent that does nothing writes none, so only a lively one is searched for."""
        dossier, sighting = self.dossier, self.dossier.sighting
        if not sighting.folder or (self.transcript and dossier.had_session_file):
            return
        path = None
        if (
            named := dossier.session_id
            if dossier.had_session_file
            else not self.ever_bound and sighting.launch.session_id
        ):
            is_due = clock - self._searched_at > _SEARCH_EVERYWHERE_SECONDS
            if everywhere := is_due and (is_lively or self._searched_at < 0):
                self._searched_at = clock
            path = binding.by_session_id(self._client, sighting.folder, self.cwd, named, everywhere)
        is_due = clock - self._guessed_at >= (_GUESS_SECONDS if is_lively else 10 * _GUESS_SECONDS)
        if not path and not dossier.had_session_file and is_due:
            self._guessed_at = clock
            path = self._guess()
        if path and path != dossier.transcript:
            self._leave()
            self._open(path)

    def tasks(self) -> list[bool]:
        """The client's own list. Its files know best, but it deletes them once all are done."""
        dossier = self.dossier
        in_files = dossier.session_id and self._client.task_files(Path(dossier.sighting.folder), dossier.session_id)
        recorded = (
            self.transcript.conversation.tasks.values() if self.transcript and self.transcript.has_caught_up else ()
        )
        return read_tasks(self._client, in_files or None) or [*recorded]

    def _guess(self) -> str | None:
        sighting, around = self.dossier.sighting, self._around
        if self._client.holds_transcript_open and sighting.pid:
            pids = around.finder.own_processes(self._client, sighting.pid)
            files = [file for pid in pids for file in around.table.system.open_files(pid)]
            if held := binding.by_open_file(self._client, sighting, files):
                return held
        nearby = [
            each
            for each in self._neighbours()
            if each is not self and each.cwd == self.cwd and each.dossier.sighting.kind == sighting.kind
        ]
        taken: set[str] = set()
        for each in nearby:
            if each.is_running or not sighting.launch.resumes:
                taken |= {*each.ever_bound, each.dossier.session_id, each.dossier.sighting.launch.session_id or ""}
        rivals = [each._as_claimant() for each in nearby if each.is_running and not each.dossier.had_session_file]
        taken -= {self.dossier.transcript}
        if not binding.by_elimination(self._client, self._as_claimant(), rivals, taken):
            return None
        # Only now is it worth asking who else works there outside tmux, as in an editor.
        known = [pid for each in (self, *nearby) if each.is_running and (pid := each.dossier.sighting.pid)]
        for stranger, session in around.finder.strangers(self._client, self.cwd, known):
            taken.add(session.id if session else "")
            rivals += [] if session else [Claimant(stranger, None, is_seeking=True)]
        return binding.by_elimination(self._client, self._as_claimant(), rivals, taken)

    def _as_claimant(self) -> Claimant:
        is_named = bool(self.dossier.sighting.launch.session_id)
        return Claimant(
            self.dossier.sighting, self.dossier.transcript, self.is_outrun or not (self.transcript or is_named)
        )

    def _open(self, path: str) -> None:
        dossier, around, client = self.dossier, self._around, self._client
        if not dossier.had_session_file:
            header = header_of(client, path)
            dossier.session_id = header.session_id if header else dossier.sighting.launch.session_id or ""
        searches = tuple(client.subagent_transcripts(Path(path), dossier.session_id))
        find_subagents = partial(subagent_files, client, searches, dossier.session_id)
        self.transcript = around.transcripts.get(path) or Transcript(
            client, path, find_subagents, around.store, around.started_at
        )
        around.transcripts[path] = self.transcript
        self.transcript.readers.add(self)
        self.ever_bound.add(path)
        dossier.transcript, dossier.rows, dossier.unconfirmed = path, None, {}

    def _leave(self) -> None:
        if self.transcript:
            self.transcript.readers.discard(self)
            self.former.append(self.transcript)
        self.transcript = self.dossier.transcript = None
