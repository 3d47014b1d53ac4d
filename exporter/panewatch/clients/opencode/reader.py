"""Follows one session in OpenCode's database.

Its rows change in place, but only those of one message at a time. So a cursor holds the last message that can no longer
change (`after`), and what has been told of the next (`told`).
"""

import copy
import errno
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import apsw

from panewatch.clients.fields import Fields
from panewatch.clients.log import Batch, Cursor, LogReader
from panewatch.clients.opencode.database import MESSAGE_VERSION, USUAL_MESSAGE_BYTES, Database, select_sessions
from panewatch.clients.opencode.transcript import MessageReader
from panewatch.core import entries
from panewatch.core.entries import Malformed
from panewatch.system.tail import MAX_LINE_BYTES

_MESSAGES_A_BATCH = 100
_BYTES_A_BATCH = 1024 * 1024
_DATA = f"CASE WHEN octet_length(data) <= {MAX_LINE_BYTES} THEN CAST(data AS BLOB) END"
_NEXT_MESSAGES = f"""SELECT time_created, id FROM message WHERE session_id = ? AND (time_created, id) > (?, ?)
    AND typeof(time_created) = 'integer' AND typeof(id) = 'text' ORDER BY time_created, id LIMIT {_MESSAGES_A_BATCH}"""


class SessionReader(LogReader):
    def __init__(self, database: Callable[[], Database], session_id: str) -> None:
        self._database, self._session_id = database, session_id
        self._read_through: tuple[object, Cursor] | None = None  # the database's version, and the cursor at its end

    def read(self, cursor: Cursor) -> Batch | None:
        database = self._database()
        version = database.version()
        if version is not None and self._read_through == (version, cursor):
            return None
        try:
            batch = database.read(lambda tables: _BatchReader(tables, cursor).read(self._session_id))
        except OSError as error:
            if error.errno == errno.EBUSY and cursor:
                return None  # The next read takes it up.
            raise
        self._read_through = None if batch.has_more else (version, batch.cursor)
        return batch if batch.cursor != cursor else None


class _BatchReader:
    def __init__(self, tables: apsw.Connection, cursor: Cursor) -> None:
        self._tables, self._cursor = tables, copy.deepcopy(cursor)
        self._batch = Batch(entries=[], cursor=self._cursor)
        self._bytes = 0

    def read(self, session_id: str) -> Batch:
        batch, cursor = self._batch, self._cursor
        if not (sessions := select_sessions(self._tables, "id = ?", session_id)):
            raise FileNotFoundError(errno.ENOENT, "No such session", session_id)
        session = sessions[0]
        if "title" not in cursor:
            batch.entries.append(entries.About(session.version, cwd=session.directory, at=0.0))
        if session.title and session.title != cursor.get("title"):
            batch.entries.append(entries.Titled(session.title, at=0.0))
        cursor["title"] = session.title
        keys: list[Any] = self._tables.execute(_NEXT_MESSAGES, (session_id, *cursor.get("after", (-1, "")))).fetchall()
        for index, (created, message_id) in enumerate(keys):
            if index and (self._bytes > _BYTES_A_BATCH or index == _MESSAGES_A_BATCH // 2):
                batch.has_more = True
                break
            self._read_message(message_id, MessageReader(session, message_id, cursor))
            if not self._is_settled(message_id, [each for _, each in keys[index + 1 :]]):
                break
            cursor.update(after=[created, message_id], told=[], count=cursor.get("count", 0) + 1)
        batch.size = (cursor.get("count", 0) + 1) * USUAL_MESSAGE_BYTES
        return batch

    def _read_message(self, message_id: str, reader: MessageReader) -> None:
        cursor = self._cursor
        version = self._tables.execute(f"SELECT {MESSAGE_VERSION} FROM message WHERE id = ?", (message_id,)).get
        if version == cursor.get("version"):
            return
        if cursor.get("open") != message_id:
            cursor["told"] = []  # /undo has deleted the message that was open.
        cursor.update(version=version, open=message_id)
        if (message := self._message(message_id)) is None:
            self._note_damage(message_id)
            return
        try:
            self._batch.entries += reader.read(message, self._parts(message_id))
        except (apsw.Error, OSError):
            raise
        except Exception as error:  # One message must not cost the rest of the batch.
            self._batch.errors.append(error)

    def _is_settled(self, message_id: str, later: Sequence[str]) -> bool:
        """A prompt that is queued behind a response waits here too. A crash leaves a response open for good."""
        message = self._message(message_id) if later else None
        if not later or not message or message.text("role") != "assistant" or message["time"].time("completed"):
            return bool(later)
        return any((each := self._message(name)) and each.text("role") == "assistant" for name in later)

    def _message(self, message_id: str) -> Fields | None:
        return self._parsed(self._tables.execute(f"SELECT {_DATA} FROM message WHERE id = ?", (message_id,)).get)

    def _parts(self, message_id: str) -> Iterator[tuple[str, Fields]]:
        """One at a time, since each may hold a picture."""
        query = "SELECT rowid, id FROM part WHERE message_id = ? ORDER BY id"
        for row, part_id in self._tables.execute(query, (message_id,)).fetchall():
            data = self._tables.execute(f"SELECT {_DATA} FROM part WHERE rowid = ?", (row,)).get
            if (part := self._parsed(data)) is None:
                self._note_damage(str(part_id))
            else:
                yield str(part_id), part

    def _parsed(self, data: bytes | None) -> Fields | None:
        self._bytes += len(data or b"")
        try:
            return Fields.parse(data or b"")
        except Malformed:
            return None

    def _note_damage(self, row_id: str) -> None:
        if row_id not in self._cursor["told"]:
            self._cursor["told"].append(row_id)
            self._batch.malformed += 1
