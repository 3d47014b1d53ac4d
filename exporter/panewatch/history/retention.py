"""Removes the words of old conversations from the index. Their figures stay."""

import math
import sqlite3
import time

from panewatch.config.history import DEFAULT_TEXT_DAYS
from panewatch.history.metadata import get_metadata, set_metadata
from panewatch.storage.database import transaction

# A log that has rested for this long is read from its start, should it grow again.
READING_SECONDS = 14 * 86400
_READER_MILLISECONDS = 2000
_OLD = """SELECT id FROM conversations
    WHERE has_text AND last_at < iif(has_log, :before, max(:before, :if_deleted))"""


def purge_text(database: sqlite3.Connection, before: float) -> int:
    """Returns the number of conversations. Their text does not come back, unless they go on."""
    with transaction(database):
        set_metadata(
            database, "purged_before", max(min(before, time.time()), get_metadata(database, "purged_before") or 0)
        )
    return _remove_text(database, before, before)


def expire(database: sqlite3.Connection, text_days: float | None, now: float) -> None:
    before = get_metadata(database, "purged_before") or 0
    if text_days is not None:
        before = max(before, now - text_days * 86400 if text_days else math.inf)
    _remove_text(database, before, now - DEFAULT_TEXT_DAYS * 86400 if text_days is None else before)
    resting = "SELECT log FROM readings JOIN logs ON id = log WHERE modified < ? AND version != ''"
    database.execute(f"DELETE FROM readings WHERE log IN ({resting})", (now - READING_SECONDS,))


def _remove_text(database: sqlite3.Connection, before: float, if_deleted: float) -> int:
    """`if_deleted` is the limit for conversations whose log is gone."""
    values = {"before": before, "if_deleted": if_deleted}
    if not database.execute(_OLD, values).fetchone():
        return 0
    # It is slow to load, and seldom needed here.
    from panewatch.history.endings import settle

    settle(database, max(before, if_deleted))
    with transaction(database):
        database.execute(f"UPDATE changes SET path = '' WHERE conversation IN ({_OLD})", values)
        database.execute(f"UPDATE deliveries SET text = '' WHERE conversation IN ({_OLD})", values)
        logs = f"SELECT id FROM logs WHERE conversation IN ({_OLD})"
        database.execute(f"DELETE FROM readings WHERE log IN ({logs})", values)
        blank = f"UPDATE conversations SET title = '', answer = '', last_turn = NULL, has_text = 0 WHERE id IN ({_OLD})"
        count = database.execute(blank, values).rowcount
    _empty_write_ahead_log(database)
    return count


def _empty_write_ahead_log(database: sqlite3.Connection) -> None:
    """It still has the pages as they were. If a reader keeps it, it goes when the last connection is closed."""
    (patience,) = database.execute("PRAGMA busy_timeout").fetchone()
    database.execute(f"PRAGMA busy_timeout = {_READER_MILLISECONDS}")
    try:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        database.execute(f"PRAGMA busy_timeout = {patience}")
