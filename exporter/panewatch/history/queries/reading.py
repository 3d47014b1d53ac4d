"""Lets a query of several statements see the index as it was at one moment."""

import contextlib
import sqlite3
from collections.abc import Iterator

from panewatch.history.marks import get_mark


@contextlib.contextmanager
def snapshot(database: sqlite3.Connection) -> Iterator[None]:
    """Holds a read transaction, which keeps no writer waiting."""
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN")
    with database:
        yield


def updated_at(database: sqlite3.Connection) -> float | None:
    """Returns the time up to which the index is known to be whole, or None if no update has ended yet."""
    return get_mark(database, "updated_at")
