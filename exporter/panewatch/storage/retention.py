"""Removes old transitions, needs and departed conversations from `agent-state.db`."""

import sqlite3
from collections.abc import Collection

DEPARTED_CONVERSATIONS = 2000
ENDED_NEEDS = 20_000
TRANSITION_SECONDS = 2 * 3600


def prune(database: sqlite3.Connection, now: float, in_use: Collection[int]) -> None:
    database.execute("DELETE FROM transitions WHERE at < ?", (now - TRANSITION_SECONDS,))
    database.execute("DELETE FROM ended_needs WHERE rowid <= (SELECT max(rowid) FROM ended_needs) - ?", (ENDED_NEEDS,))
    latest_first = database.execute("SELECT id FROM conversations ORDER BY used_at DESC")
    surplus = [row for row in latest_first if row[0] not in in_use][DEPARTED_CONVERSATIONS:]
    # Forgetting events means a pass over all of them, so it waits until there is a good number to forget.
    if len(surplus) > DEPARTED_CONVERSATIONS // 10:
        database.executemany("DELETE FROM conversations WHERE id = ?", surplus)
        database.executemany("DELETE FROM figures WHERE conversation = ?", surplus)
        database.execute("DELETE FROM counted WHERE conversation NOT IN (SELECT id FROM conversations)")
