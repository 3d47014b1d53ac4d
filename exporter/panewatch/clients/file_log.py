"""A log source for a client that writes each conversation to a file of JSON records."""

import os
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec import Struct

from panewatch.clients.joined_records import split_records
from panewatch.clients.log import Batch, Cursor, Header, ListedLog, LogInfo, LogReader, LogSource
from panewatch.core.entries import Entry, Malformed
from panewatch.system.birth_time import birth_time
from panewatch.system.cache import RecentCache
from panewatch.system.files import Stamp, glob, names_in, read_end, read_head, stamp
from panewatch.system.tail import MAX_LINE_BYTES, Position, Tail, near_end
from panewatch.system.walk import files_under

CHUNKS_IN_BULK = 4
_HEAD_BYTES = 256 * 1024
_LATEST_BYTES = 8 * 1024 * 1024
_NEAR_END_BYTES = 2 * 1024 * 1024
# Thousands of old files are indexed a slice at a time, so that no poll waits for all of them.
_INDEXING_SECONDS = 0.05
# A file with no header that has stood unchanged for this long is not going to get one.
_ABANDONED_SECONDS = 60.0


class Search(Struct, frozen=True):
    """Files to look for: a glob, which may hold slashes, under a folder that is taken literally."""

    folder: Path
    pattern: str
    shared: bool = False  # other conversations' subagents match too, so each file's header must be checked
    unless: str = ""  # a glob for the names of files to leave out

    def paths(self) -> list[str]:
        found = glob(str(self.folder), self.pattern)
        return (
            [path for path in found if not fnmatchcase(path.rpartition("/")[2], self.unless)] if self.unless else found
        )


class _Children:
    """Which conversation each subagent's file in one folder belongs to."""

    def __init__(self) -> None:
        self.names: tuple[str, ...] = ()
        self.unread: list[str] = []
        self.without_header: list[str] = []
        self.by_parent: dict[str, dict[str, str]] = {}  # each file's session id, by its name


class FileLog(LogSource):
    """A subclass says where the files are and what a record means, and opens none itself."""

    def __init__(self) -> None:
        self._headers: RecentCache[str, tuple[Stamp, Header | None]] = RecentCache()
        self._searches: RecentCache[tuple[str, str], Sequence[Search]] = RecentCache(5.0)
        self._children: RecentCache[tuple[str, str], _Children] = RecentCache()

    @abstractmethod
    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        """Where to find one conversation, likeliest first, or with no id, every one that began in `cwd`."""

    @abstractmethod
    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]: ...

    @abstractmethod
    def all_transcripts(self, folder: Path) -> Sequence[Search]:
        """Where every conversation and subagent is. In these patterns, `*` matches slashes too."""

    @abstractmethod
    def read_header(self, path: Path, head: bytes) -> Header | None:
        """None if `head`, the file's first 256 KB, holds no conversation yet."""

    @abstractmethod
    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        """Raises `Malformed`. `memo` is the client's own, one for each file, and is saved in the cursor."""

    def began_in(self, header: Header, cwd: str) -> bool:
        return header.cwd == cwd

    def is_rewritten(self, transcript: Path) -> bool:
        """True for a file that is saved whole each time. `read_record` then gets all of it, at each change."""
        return False

    def find(self, folder: str, cwd: str, session_id: str, everywhere: bool) -> str | None:
        searches = self.transcripts(Path(folder), cwd, session_id)
        for search in searches if everywhere else searches[:1]:
            if found := [(now.modified_ns, path) for path in search.paths() if (now := stamp(path))]:
                return max(found)[1]
        return None

    def recent(self, folder: str, cwd: str, modified_since: float) -> Iterable[LogInfo]:
        paths = (path for search in self.transcripts(Path(folder), cwd, None) for path in search.paths())
        found = (self.describe(path) for path in paths if _modified(path) >= modified_since)
        return [log for log in found if log and not log.header.parent_id and self.began_in(log.header, cwd)]

    def describe(self, location: str) -> LogInfo | None:
        if ".json" not in location or not (now := stamp(location)) or not now.is_file:
            return None
        known = self._headers.get(location)
        if not known or (known[0].inode != now.inode if known[1] else known[0] != now):
            known = self._headers[location] = (now, self._header(location))
        return LogInfo(location, now.modified_ns / 1e9, known[1]) if known[1] else None

    def list_all(self, folder: str, on_error: Callable[[str, OSError], None]) -> Iterable[ListedLog]:
        for search in self.all_transcripts(Path(folder)):
            root = str(search.folder)
            for path, found in files_under(root, (".jsonl", ".json"), on_error):
                inside = path[len(root) + 1 :]
                if fnmatchcase(inside, search.pattern) and not fnmatchcase(inside, search.unless):
                    yield ListedLog(path, f"{found.st_size} {found.st_mtime_ns}", found.st_mtime, found.st_size)

    def created_at(self, log: ListedLog) -> float:
        # A file that was restored with its times was born after it last changed.
        return min(birth_time(log.location) or log.modified, log.modified)

    def owner(self, location: str) -> Header:
        return self._header(location) or Header(session_id=Path(location).stem)

    def open(self, location: str) -> LogReader:
        return _FileReader(self, Tail(location, self.is_rewritten(Path(location))))

    def open_in_bulk(self, location: str) -> LogReader:
        return _FileReader(self, Tail(location, self.is_rewritten(Path(location)), CHUNKS_IN_BULK))

    def near_end(self, location: str) -> Cursor:
        return {} if self.is_rewritten(Path(location)) else near_end(location, _NEAR_END_BYTES)._asdict()

    def latest_mentions(self, location: str, word: str) -> Iterable[Entry]:
        lines = read_end(location, _LATEST_BYTES).split(b"\n")
        for line in (each for each in lines if word.encode() in each):
            with suppress(Malformed):
                yield from self.read_record(line, {})

    def stable_name(self, location: str) -> str:
        return os.path.basename(location)

    def subagents(self, location: str, session_id: str) -> Sequence[str] | None:
        if (searches := self._searches.get((location, session_id))) is None:
            searches = self._searches[location, session_id] = self.subagent_transcripts(Path(location), session_id)
        found = [path for search in searches if not search.shared for path in search.paths()]
        deadline, indexes = time.monotonic() + _INDEXING_SECONDS, {}
        for search in (each for each in searches if each.shared):
            between, _, pattern = search.pattern.rpartition("/")
            for folder in glob(str(search.folder), between) if between else [str(search.folder)]:
                indexes[folder] = self._index(folder, pattern, deadline)
        if any(index.unread for index in indexes.values()):
            return None
        parents, known = [session_id], {session_id}
        # A subagent may have subagents of its own, so the list grows as it is walked.
        for parent in parents:
            for folder, index in indexes.items():
                children = index.by_parent.get(parent, {})
                found += (f"{folder}/{name}" for name in children)
                parents += set(children.values()) - known
                known.update(children.values())
        return found

    def _index(self, folder: str, pattern: str, deadline: float) -> _Children:
        """While the folder stands unchanged, this costs the same however many files it holds."""
        if (index := self._children.get((folder, pattern))) is None:
            index = self._children[folder, pattern] = _Children()
        if (names := names_in(folder, pattern)) is not index.names:
            index.unread += set(names).difference(index.names)
            index.names = names
        if not index.unread:
            index.unread, index.without_header = index.without_header, []
        while index.unread:
            name = index.unread.pop()
            if header := self._header(f"{folder}/{name}"):
                if header.parent_id:
                    index.by_parent.setdefault(header.parent_id, {})[name] = header.session_id
            elif time.time() - _modified(f"{folder}/{name}") < _ABANDONED_SECONDS:
                index.without_header.append(name)
            if time.monotonic() > deadline:
                break
        return index

    def _header(self, path: str) -> Header | None:
        file = Path(path)
        return self.read_header(file, read_head(path, MAX_LINE_BYTES if self.is_rewritten(file) else _HEAD_BYTES))


class _FileReader(LogReader):
    def __init__(self, source: FileLog, tail: Tail) -> None:
        self._read_record, self._tail = source.read_record, tail

    def read(self, cursor: Cursor) -> Batch | None:
        chunk = self._tail.read(Position(cursor.get("offset", 0), cursor.get("checksum", 0)))
        if chunk is None:
            return None
        memo = {} if chunk.restarted else cursor.get("memo", {})
        batch = Batch(
            entries=[],
            cursor={"offset": chunk.end.offset, "checksum": chunk.end.checksum, "memo": memo},
            size=chunk.end.offset,
            has_more=chunk.has_more,
            restarted=chunk.restarted,
            malformed=chunk.oversized,
        )
        for line in chunk.lines:
            try:
                if line and not line.isspace():
                    batch.entries += self._read_record(line, memo)
            except Malformed:
                self._read_joined(line, memo, batch)
            except Exception as error:  # One record must not cost the rest of the chunk.
                batch.errors.append(error)
        return batch

    def _read_joined(self, line: bytes, memo: dict[str, Any], batch: Batch) -> None:
        records, is_damaged = split_records(line)
        for record in records:
            try:
                batch.entries += self._read_record(record, memo)
            except Malformed:
                is_damaged = True
            except Exception as error:
                batch.errors.append(error)
        batch.malformed += is_damaged

    def ends_in_part_of_record(self, cursor: Cursor) -> bool:
        return bool(cursor.get("offset", 0) < self._tail.size)


def _modified(path: str) -> float:
    return now.modified_ns / 1e9 if (now := stamp(path)) else float("-inf")
