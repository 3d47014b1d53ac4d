"""Follows Copilot CLI's todo list, which is a table that the model changes with SQL of its own writing.

Each statement is run again on a copy of the table in memory, where it can reach nothing else and cannot run for long.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from panewatch.model import LONGEST_TASK, MOST_TASKS

Row = Sequence[str]  # id, title and status

_TABLES = """
    CREATE TABLE todos (id TEXT PRIMARY KEY, title TEXT NOT NULL, description TEXT, status TEXT DEFAULT 'pending',
        created_at TEXT, updated_at TEXT);
"""
_ALLOWED = (
    *(sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION),
    *(sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE),
)
_LONGEST_QUERY = 100_000  # also bounds each value
_MOST_PIECES = 1000
_MOST_STEPS = 50_000
_MOST_PAGES = 1000
_MOST_ROWS = 5 * MOST_TASKS


def after_query(rows: Sequence[Row], query: str) -> list[Row]:
    """A statement that fails here, such as one about another table, changes nothing."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        copy.executescript(f"PRAGMA max_page_count = {_MOST_PAGES}; {_TABLES}")
        copy.executemany("INSERT OR IGNORE INTO todos (id, title, status) VALUES (?, ?, ?)", rows)
        copy.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_QUERY)
        copy.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _ALLOWED else sqlite3.SQLITE_DENY)
        copy.set_progress_handler(lambda: True, _MOST_STEPS)
        for statement in _statements(query[:_LONGEST_QUERY].replace("\0", "")):
            with suppress(sqlite3.Error):
                copy.execute(statement)
        copy.set_progress_handler(None, 0)
        found = copy.execute("SELECT coalesce(id, rowid), title, status FROM todos ORDER BY rowid").fetchmany(
            _MOST_ROWS
        )
    return [[str(value)[:LONGEST_TASK] for value in row] for row in found]


def _statements(query: str) -> Iterator[str]:
    statement = ""
    for piece in query.split(";", _MOST_PIECES):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement
