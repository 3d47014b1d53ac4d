"""The `alerts` table of `agent-state.db`. Each call has a connection of its own, so any thread may make it."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from panewatch.storage.database import connect, transaction
from panewatch.storage.formats import AGENT_STATE

_SAVE = """
INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET
    status = excluded.status, last_received = excluded.last_received,
    repeats = repeats + excluded.repeats, json = excluded.json"""
_NEWEST_FIRST = "FROM alerts ORDER BY last_received DESC, rowid DESC"


class AlertRow(NamedTuple):
    fingerprint: str
    starts_at: str
    status: str
    alertname: str
    agent: str | None
    first_received: float
    last_received: float
    repeats: int
    json: str


def read_statuses(file: Path, limit: int) -> list[tuple[str, str, str]]:
    """Each alert's fingerprint, start and status, the newest first."""
    with closing(connect(file, AGENT_STATE)) as database:
        return database.execute(f"SELECT fingerprint, starts_at, status {_NEWEST_FIRST} LIMIT ?", [limit]).fetchall()


def save_alerts(file: Path, rows: Sequence[AlertRow], kept: int) -> None:
    with closing(connect(file, AGENT_STATE)) as database, transaction(database):
        database.executemany(_SAVE, rows)
        database.execute(f"DELETE FROM alerts WHERE rowid IN (SELECT rowid {_NEWEST_FIRST} LIMIT -1 OFFSET ?)", [kept])
