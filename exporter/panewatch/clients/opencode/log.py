"""Where OpenCode keeps its conversations: all in one SQLite database. A location is `FILE#SESSION`."""

import os.path
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from panewatch.clients.log import Header, ListedLog, LogInfo, LogReader, LogSource
from panewatch.system.cache import RecentCache
from panewatch.system.files import glob

if TYPE_CHECKING:
    from panewatch.clients.opencode.database import Database, SessionRow

# A build of another channel than `latest` has a database of its own, such as opencode-dev.db.
_DATABASES = "opencode*.db"


class OpenCodeLog(LogSource):
    folder_variable = "XDG_DATA_HOME"
    folder_in_variable = "opencode"
    folder_in_home = ".local/share/opencode"
    is_named_on_screen = True

    def __init__(self) -> None:
        self._databases: RecentCache[str, Database] = RecentCache()

    def find(self, folder: str, cwd: str, session_id: str, everywhere: bool) -> str | None:
        return next(filter(self.describe, (f"{file}#{session_id}" for file in glob(folder, _DATABASES))), None)

    def recent(self, folder: str, cwd: str, modified_since: float) -> Iterable[LogInfo]:
        condition, since = "directory = ? AND parent_id IS NULL AND time_updated >= ?", modified_since * 1000
        return [log for file in glob(folder, _DATABASES) for log in self._sessions(file, condition, cwd, since)]

    def describe(self, location: str) -> LogInfo | None:
        file, session_id = _parts(location)
        return next(iter(self._sessions(file, "id = ?", session_id) if session_id else self._sessions(file, "1")), None)

    def open(self, location: str) -> LogReader:
        from panewatch.clients.opencode.reader import SessionReader

        file, session_id = _parts(location)
        session_id = session_id or self.owner(location).session_id
        return SessionReader(lambda: self._database(file), session_id)

    def list_all(self, folder: str, on_error: Callable[[str, OSError], None]) -> Iterable[ListedLog]:
        for file in glob(folder, _DATABASES):
            try:
                for session_id, version, modified, size in self._database(file).listing():
                    yield ListedLog(f"{file}#{session_id}", version, modified, size)
            except OSError as error:
                on_error(file, error)

    def subagents(self, location: str, session_id: str) -> Sequence[str]:
        condition = """id IN (WITH RECURSIVE family(id) AS (
            SELECT id FROM session WHERE parent_id = ?
            UNION SELECT session.id FROM session JOIN family ON parent_id = family.id) SELECT id FROM family)"""
        file, own_id = _parts(location)
        return [log.location for log in self._sessions(file, condition, own_id)]

    def stable_name(self, location: str) -> str:
        file, session_id = _parts(location)
        return session_id or os.path.basename(file)

    def export(self, location: str) -> Iterable[bytes]:
        file, session_id = _parts(location)
        return self._database(file).export(session_id)

    def _database(self, file: str) -> "Database":
        # Only now, so that nobody who has no such database waits for SQLite to load.
        from panewatch.clients.opencode.database import Database

        if not (database := self._databases.get(file)):
            database = self._databases[file] = Database(file)
        return database

    def _sessions(self, file: str, condition: str, *values: str | float) -> list[LogInfo]:
        try:
            return [_described(file, row) for row in self._database(file).sessions(condition, *values)]
        except OSError:
            return []


def _parts(location: str) -> tuple[str, str]:
    """The file and the session's id. A recording's file holds one session, and so names none."""
    if location.endswith(".jsonl"):
        return location, ""
    file, _, session_id = location.rpartition("#")
    return file, session_id


def _described(file: str, row: "SessionRow") -> LogInfo:
    header = Header(
        session_id=row.id, cwd=row.directory, started_at=row.created, parent_id=row.parent_id or None, title=row.title
    )
    return LogInfo(file if file.endswith(".jsonl") else f"{file}#{row.id}", row.updated, header)


LOG = OpenCodeLog
