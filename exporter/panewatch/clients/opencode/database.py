"""The tables of OpenCode's database that hold conversations: `session`, `message` and `part`.

A recording holds one session's rows as lines of JSON. It is loaded into the same tables, and read in the same way.
"""

import errno
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import apsw

from panewatch.clients.fields import Fields
from panewatch.core.entries import Malformed
from panewatch.system.files import stamp
from panewatch.system.sqlite_snapshot import SnapshotReader

_Found = TypeVar("_Found")
# To add up the true sizes would read the whole database.
USUAL_MESSAGE_BYTES = 8192
_MOST_REMEMBERED = 1000
_COLUMNS = {
    "session": ("id", "parent_id", "directory", "title", "version", "time_created", "time_updated"),
    "message": ("id", "session_id", "time_created", "time_updated", "data"),
    "part": ("id", "message_id", "session_id", "time_created", "time_updated", "data"),
}
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-\S+$")
# Differs whenever a message or one of its parts does. It reads none of their text.
MESSAGE_VERSION = """message.id || ' ' || message.time_updated || ' ' || octet_length(message.data) || ' ' || (
    SELECT count(*) || ' ' || total(time_updated % 1000000000) || ' ' || total(octet_length(data))
    FROM part WHERE message_id = message.id)"""
_LISTING = f"""SELECT session.id, session.time_updated, message.time_updated, {MESSAGE_VERSION},
    (SELECT count(*) FROM message AS each WHERE each.session_id = session.id)
    FROM session JOIN message ON message.rowid = (
        SELECT rowid FROM message WHERE session_id = session.id ORDER BY time_created DESC, id DESC LIMIT 1)"""


class SessionRow(NamedTuple):
    id: str
    parent_id: str
    directory: str
    title: str  # empty until it has one
    version: str
    created: float
    updated: float


class Database:
    def __init__(self, file: str) -> None:
        self._file = file
        self._reader = None if file.endswith(".jsonl") else SnapshotReader(file)
        self._remembered: dict[tuple[object, ...], tuple[object, Any]] = {}

    def version(self) -> object:
        """Equal for as long as nothing has been written. None if that cannot be told."""
        return self._reader.version() if self._reader else stamp(self._file)

    def read(self, query: Callable[[apsw.Connection], _Found]) -> _Found:
        """Raises OSError."""
        return self._reader.read(query) if self._reader else query(_loaded(self._file))

    def sessions(self, condition: str, *values: str | float) -> list[SessionRow]:
        return self._unless_known((condition, *values), lambda tables: select_sessions(tables, condition, *values))

    def listing(self) -> list[tuple[str, str, float, int]]:
        """The id, version, time and size of each session that has a message."""

        def query(tables: apsw.Connection) -> list[tuple[str, str, float, int]]:
            return [
                (str(name), f"{own} {last}", max(_seconds(own), _seconds(written)), count * USUAL_MESSAGE_BYTES)
                for name, own, written, last, count in _rows(tables, _LISTING)
            ]

        return self._unless_known((_LISTING,), query)

    def export(self, session_id: str) -> list[bytes]:
        """The lines of a recording."""

        def lines(tables: apsw.Connection) -> Iterator[bytes]:
            for table, columns in _COLUMNS.items():
                key = "id" if table == "session" else "session_id"
                for row in _rows(tables, f"SELECT {', '.join(columns)} FROM {table} WHERE {key} = ?", session_id):
                    record = {"table": table, **dict(zip(columns, row, strict=True))}
                    if "data" in record:
                        record["data"] = Fields.within(str(record["data"])).values
                    yield json.dumps(record, default=str).encode() + b"\n"

        return self.read(lambda tables: [*lines(tables)])

    def _unless_known(self, key: tuple[object, ...], query: Callable[[apsw.Connection], _Found]) -> _Found:
        version, known = self.version(), self._remembered.get(key)
        if version is None or not known or known[0] != version:
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered = {}
            known = self._remembered[key] = version, self.read(query)
        found: _Found = known[1]
        return found


def select_sessions(tables: apsw.Connection, condition: str, *values: str | float) -> list[SessionRow]:
    # As bytes, so that one title that is not UTF-8 does not hide every session.
    texts = ", ".join(f"CAST(coalesce({name}, '') AS BLOB)" for name in _COLUMNS["session"][:5])
    found = []
    for *words, created, updated in _rows(
        tables, f"SELECT {texts}, time_created, time_updated FROM session WHERE {condition}", *values
    ):
        name, parent, directory, title, version = (each.decode(errors="replace") for each in words)
        title = "" if _UNTITLED.match(title) else title
        found.append(SessionRow(name, parent, directory, title, version, _seconds(created), _seconds(updated)))
    return found


def _rows(tables: apsw.Connection, query: str, *values: str | float) -> list[Any]:
    # A folder's name need not be UTF-8.
    bound = [each.encode(errors="replace").decode() if isinstance(each, str) else each for each in values]
    return tables.execute(query, bound).fetchall()


def _seconds(milliseconds: object) -> float:
    return milliseconds / 1000 if isinstance(milliseconds, int) else 0.0


def _loaded(recording: str) -> apsw.Connection:
    tables = apsw.Connection(":memory:")
    for table, columns in _COLUMNS.items():
        tables.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
    tables.execute("CREATE INDEX by_id ON message (id); CREATE INDEX by_message ON part (message_id)")
    with open(recording, "rb") as lines:
        for line in filter(bytes.strip, lines):
            try:
                record = Fields.parse(line)
                if columns := _COLUMNS.get(table := record.text("table"), ()):
                    row = {**record.values, "data": json.dumps(record["data"].values)}
                    marks = ", ".join("?" * len(columns))
                    tables.execute(f"INSERT INTO {table} VALUES ({marks})", [row.get(name) for name in columns])
            except (Malformed, TypeError, OverflowError):
                raise OSError(errno.EINVAL, "A line of it is not a row of the database", recording) from None
    return tables
