"""Remembers what the last digest reported, so that the next one repeats nothing and misses nothing.

A time alone could not: the index counts by the quarter hour, and a record may reach it a while after the time that it
bears. So the next digest reads again from a little before the last look, and takes off what was reported then.
"""

import sqlite3
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from panewatch.errors import UserError
from panewatch.history.queries.periods import END_OF_TIME
from panewatch.storage.database import read_transaction

_Time = Annotated[float, Meta(ge=0, le=END_OF_TIME)]


class Checkpoint(Struct, frozen=True):
    """One digest's end. It holds no text from a conversation."""

    at: _Time
    overlap_since: _Time  # the start of a quarter hour
    reported: dict[str, tuple[int, ...]] = {}  # the amounts of each row in the overlap, by a digest of the row's key


def last_checkpoint(database: sqlite3.Connection) -> Checkpoint | None:
    with read_transaction(database):
        row = database.execute("SELECT record FROM last_look").fetchone()
    try:
        return msgspec.json.decode(row[0], type=Checkpoint) if row else None
    except msgspec.DecodeError:
        return None


def looked_at(database: sqlite3.Connection) -> float | None:
    """Returns when the person last looked, or None if they never have."""
    checkpoint = last_checkpoint(database)
    return checkpoint.at if checkpoint else None


def set_looked(database: sqlite3.Connection, mark: str) -> None:
    """Notes that the person has seen the digest that had this `mark`. Raises UserError."""
    checkpoint = read_mark(mark)
    try:
        database.execute("INSERT OR REPLACE INTO last_look VALUES (1, ?)", (mark_of(checkpoint),))
    except sqlite3.Error as error:
        raise UserError(f"Cannot note that you have looked, so the next digest repeats this one: {error}.") from None


def mark_of(checkpoint: Checkpoint) -> str:
    return msgspec.json.encode(checkpoint).decode()


def read_mark(mark: str) -> Checkpoint:
    """Raises UserError."""
    try:
        return msgspec.json.decode(mark, type=Checkpoint)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise UserError("That is not the `mark` of a digest.") from None
