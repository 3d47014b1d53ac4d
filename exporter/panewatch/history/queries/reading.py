"""Lets a query of several statements see the index as it was at one moment."""

import contextlib
import sqlite3
from collections.abc import Iterator

from panewatch.errors import UserError


@contextlib.contextmanager
def snapshot(database: sqlite3.Connection) -> Iterator[None]:
    """Holds a read transaction, which keeps no writer waiting. Raises UserError if the index cannot be read."""
    if database.in_transaction:
        yield
        return
    try:
        database.execute("BEGIN")
        with database:
            yield
    except sqlite3.Error as error:
        raise UserError(f"Cannot read the history index: {error}.") from None


def updated_at(database: sqlite3.Connection) -> float | None:
    """Returns when the last whole update of the index ended, or None if none has."""
    row = database.execute("SELECT value FROM marks WHERE name = 'updated_at'").fetchone()
    return float(row[0]) if row else None
