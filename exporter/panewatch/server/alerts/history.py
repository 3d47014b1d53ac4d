"""Which alerts have been heard of. Memory decides what is news, so that a full disk silences nothing."""

import asyncio
import logging
import sqlite3
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from panewatch.server.alerts.payload import Alert, Key

log = logging.getLogger(__name__)
KEPT = 5000
_TABLE = """
CREATE TABLE IF NOT EXISTS alerts (
    fingerprint TEXT NOT NULL,
    starts_at TEXT NOT NULL,
    status TEXT NOT NULL,
    alertname TEXT NOT NULL,
    agent TEXT,
    first_received REAL NOT NULL,
    last_received REAL NOT NULL,
    repeats INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (fingerprint, starts_at)
)"""
_SAVE = """
INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET
    status = excluded.status, last_received = excluded.last_received,
    repeats = repeats + excluded.repeats, json = excluded.json"""
_NEWEST_FIRST = "FROM alerts ORDER BY last_received DESC, rowid DESC"


class _Row(NamedTuple):
    fingerprint: str
    starts_at: str
    status: str
    alertname: str
    agent: str | None
    first_received: float
    last_received: float
    repeats: int
    json: str


class History:
    """For use on the event loop. The database is touched only from other threads."""

    def __init__(self, database: Path, kept: int = KEPT) -> None:
        self._database, self._kept = database, kept
        self._statuses: OrderedDict[Key, str] = OrderedDict()
        self._unsaved: list[_Row] = []
        self._saving = asyncio.Lock()

    async def load(self) -> None:
        try:
            rows = await asyncio.to_thread(self._read)
        except sqlite3.Error as error:
            log.warning("Cannot read past alerts from %s, so a repeat may be announced: %s", self._database, error)
        else:
            self._statuses.update(((fingerprint, start), status) for fingerprint, start, status in reversed(rows))

    def note(self, alert: Alert, now: float) -> bool:
        """Whether it is news. So is a firing after its own resolution, as when a laptop wakes and finds it unmended."""
        is_news = self._statuses.pop(alert.key, None) != alert.status
        self._statuses[alert.key] = alert.status
        if len(self._statuses) > self._kept:
            self._statuses.popitem(last=False)
        agent, repeats = alert.labels.get("agent"), 0 if is_news else 1
        self._unsaved.append(_Row(*alert.key, alert.status, alert.name, agent, now, now, repeats, alert.json))
        return is_news

    async def save(self) -> None:
        """What cannot be written now is kept for the next time."""
        async with self._saving:
            rows, self._unsaved = self._unsaved, []
            if not rows:
                return
            try:
                await asyncio.to_thread(self._write, rows)
            except sqlite3.Error as error:
                log.warning("Cannot store alerts in %s. They are still announced: %s", self._database, error)
                self._unsaved = (rows + self._unsaved)[-self._kept :]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._database, timeout=2)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute(_TABLE)
            with connection:
                yield connection

    def _read(self) -> list[tuple[str, str, str]]:
        with self._transaction() as connection:
            query = f"SELECT fingerprint, starts_at, status {_NEWEST_FIRST} LIMIT ?"
            return connection.execute(query, [self._kept]).fetchall()

    def _write(self, rows: Sequence[_Row]) -> None:
        with self._transaction() as connection:
            connection.executemany(_SAVE, rows)
            oldest = f"SELECT rowid {_NEWEST_FIRST} LIMIT -1 OFFSET ?"
            connection.execute(f"DELETE FROM alerts WHERE rowid IN ({oldest})", [self._kept])
