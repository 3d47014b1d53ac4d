"""Reads changed logs into the index, a slice at a time.

It holds no write lock while it reads, so one that is slow or stopped holds up no other. A slice is saved in one
transaction, with how far each log was read, and only if nobody else has saved one since it began. If somebody has, it
is dropped, and reading goes on from what that one saved.
"""

import gc
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from panewatch.clients.log import Header
from panewatch.core.conversation import PastConversation
from panewatch.history import log_rows
from panewatch.history.events import IndexedEvents, save_events
from panewatch.history.listing import ChangedLog, Problem, Progress, unreadable
from panewatch.history.log_rows import OpenLog
from panewatch.history.log_tally import LogState, LogTally
from panewatch.history.metadata import get_metadata, set_metadata
from panewatch.storage.database import read_transaction, transaction

# Each save rewrites much of the table of counted events, so slices grow. The other two limits bound the memory.
FIRST_SLICE_BYTES = 4_000_000
LARGEST_SLICE_BYTES = 256_000_000
_MOST_ENTRIES_A_SLICE = 250_000
_MOST_LOGS_A_SLICE = 1000
_FILTER_FROM_BYTES = 100_000_000
_DEEPEST_SUBAGENT = 32


class Indexer:
    def __init__(self, database: sqlite3.Connection, keeps_text: bool) -> None:
        self._database, self._keeps_text = database, keeps_text
        self._counted = IndexedEvents(database)
        self._owners: dict[str, Header] = {}  # by location
        self._parents: dict[tuple[str, str], str] = {}  # by kind and session id
        self._unreadable: dict[str, Problem] = {}
        self._unfinished: OpenLog | None = None  # the log in which the last slice ended
        self._revision = self._saved_revision()
        self._bytes_left = self._entries_left = 0  # in this slice

    def read(self, changed: Sequence[ChangedLog], progress: Progress | None) -> list[Problem]:
        """Returns the logs that could not be read. They are tried again at the next update."""
        self._find_owners(changed)
        before = [0]  # the bytes that there are to read ahead of each log
        for each in changed:
            before.append(before[-1] + each.log.size - each.size_read)

        def report(index: int, size: int) -> None:
            if progress:
                done = before[index] + max(size - changed[index].size_read, 0)
                progress(min(done, before[index + 1]), before[-1])

        if before[-1] > _FILTER_FROM_BYTES:
            self._counted.load_filter()
        start, slice_bytes = 0, FIRST_SLICE_BYTES
        while start < len(changed):
            self._bytes_left, self._entries_left = slice_bytes, _MOST_ENTRIES_A_SLICE
            with _without_garbage_collection():
                logs, end = self._read_slice(changed, start, report)
                is_saved = self._save(logs)
                del logs  # Or the collector would look through them all once it is back.
            if is_saved:
                start, slice_bytes = end, min(2 * slice_bytes, LARGEST_SLICE_BYTES)
        if progress and changed:
            progress(before[-1], before[-1])
        return [*self._unreadable.values()]

    def _find_owners(self, changed: Sequence[ChangedLog]) -> None:
        """Ahead of reading, since a subagent's log may be older than that of the subagent which started it."""
        for folder, log, _ in changed:
            owner = self._owners[log.location] = folder.source.owner(log.location)
            if owner.parent_id:
                self._parents[folder.kind, owner.session_id] = owner.parent_id

    def _read_slice(
        self, changed: Sequence[ChangedLog], index: int, report: Callable[[int, int], None]
    ) -> tuple[list[OpenLog], int]:
        """Also returns the index of the first log that has not been read to its end."""
        logs: list[OpenLog] = []
        while index < len(changed) and self._has_room() and len(logs) < _MOST_LOGS_A_SLICE:
            opened, self._unfinished = self._unfinished or self._open(changed[index]), None
            if opened:
                try:
                    if not self._read_log(opened, partial(report, index)):
                        self._unfinished = opened
                        return [*logs, opened], index
                except FileNotFoundError:
                    pass
                except OSError as error:
                    self._unreadable[opened.listed.location] = unreadable(opened.listed.location, error)
                if opened.is_whole or opened.size:
                    logs.append(opened)
            index += 1
        return logs, index

    def _has_room(self) -> bool:
        return self._bytes_left > 0 and self._entries_left > 0

    def _open(self, changed: ChangedLog) -> OpenLog | None:
        """None if another process has read it meanwhile."""
        owner = self._owners[changed.log.location]
        root = owner.parent_id or owner.session_id
        for _ in range(_DEEPEST_SUBAGENT):
            root = self._parents.get((changed.folder.kind, root), root)
        return log_rows.load(self._database, changed, owner, root)

    def _read_log(self, opened: OpenLog, report: Callable[[int], None]) -> bool:
        """Returns whether it has come to the log's end. Raises OSError."""
        tally = LogTally(opened.state, opened.is_subagent, self._counted)
        opened.gains = tally.gains
        reader = opened.folder.source.open_in_bulk(opened.listed.location)
        while batch := reader.read(opened.cursor):
            if batch.restarted:
                opened.state = tally.state = LogState(PastConversation(), opened.owner.cwd)
                opened.size = opened.malformed = opened.failed = 0
            # Or each look-up of an event would take and drop a lock of its own.
            with read_transaction(self._database):
                opened.failed += tally.add(batch.entries) + len(batch.errors)
            opened.malformed += batch.malformed
            self._bytes_left -= batch.size - opened.size
            self._entries_left -= len(batch.entries)
            opened.cursor, opened.size = batch.cursor, batch.size
            report(batch.size)
            if not batch.has_more:
                break
            if not self._has_room():
                return False
        opened.is_whole, opened.is_cut = True, reader.ends_in_part_of_record(opened.cursor)
        return True

    def _save(self, logs: Sequence[OpenLog]) -> bool:
        """Returns False, and saves nothing, if another process has been first."""
        counted = self._counted.take_unsaved()
        rows = [log_rows.prepare(each, self._keeps_text) for each in logs]
        with transaction(self._database):
            if (revision := self._saved_revision()) != self._revision:
                self._revision, self._unfinished = revision, None
                self._counted.drop_filter()
                return False
            save_events(self._database, counted)
            for each in rows:
                log_rows.save(self._database, each)
            # A slice that only went over old ground must not cost others theirs, or two could undo each other for ever.
            if counted or any(each.is_whole for each in logs):
                self._revision += 1
                set_metadata(self._database, "revision", self._revision)
        return True

    def _saved_revision(self) -> float:
        return get_metadata(self._database, "revision") or 0


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A slice makes millions of objects and next to no cycles, so to look for those is a waste."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
