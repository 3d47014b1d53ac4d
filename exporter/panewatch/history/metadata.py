"""The named numbers that the index keeps about itself."""

import sqlite3


def get_metadata(database: sqlite3.Connection, name: str) -> float | None:
    row = database.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
    return float(row[0]) if row else None


def set_metadata(database: sqlite3.Connection, name: str, value: float) -> None:
    database.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, value))


def updated_at(database: sqlite3.Connection) -> float | None:
    """Returns the time up to which the index is known to be whole, or None if no update has ended yet."""
    return get_metadata(database, "updated_at")
