"""Finds past conversations by words."""

import re
import sqlite3
import unicodedata
from collections.abc import Mapping

from msgspec import Struct

from panewatch.core.figures import Prices
from panewatch.history.queries.conversations import (
    DELIVERY_COLUMNS,
    IS_WAIT,
    WAIT_COLUMNS,
    ChangedFile,
    Conversation,
    Delivery,
    Wait,
    describe,
)
from panewatch.history.queries.totals import ACTIVITY_SUMS, USAGE_SUMS, USAGE_TERMS, add_activity, add_usage
from panewatch.printable import printable
from panewatch.storage.database import read_transaction

_ACCENTS = re.compile("[\u0300-\u036f]")
_SEARCHED = "title || ' ' || answer || ' ' || repository || ' ' || branch || ' ' || session_id"


class Found(Struct):
    conversations: list[Conversation]  # the latest first
    total: int  # how many match, on all pages
    offset: int


def search(
    database: sqlite3.Connection,
    prices: Prices,
    environ: Mapping[str, str],
    words: str = "",
    *,
    limit: int = 20,
    offset: int = 0,
) -> Found:
    """Returns one page of the conversations that hold every one of `words`, whatever their case or accents."""
    wanted = _folded(printable(words)).split()

    def matches(text: str) -> bool:
        folded = _folded(text)
        return all(word in folded for word in wanted)

    # SQLite's own matching knows the cases of ASCII letters only.
    database.create_function("matches", 1, matches)
    condition = f"WHERE matches({_SEARCHED})" if wanted else ""
    with read_transaction(database):
        numbers = database.execute(
            f"SELECT id FROM conversations {condition} ORDER BY last_at DESC, id DESC"
        ).fetchall()
        page = [_whole(database, prices, number, environ) for (number,) in numbers[offset : offset + limit]]
    return Found(page, len(numbers), offset)


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))


def _whole(database: sqlite3.Connection, prices: Prices, number: int, environ: Mapping[str, str]) -> Conversation:
    def rows(columns: str, table: str, rest: str = "") -> sqlite3.Cursor:
        return database.execute(f"SELECT {columns} FROM {table} WHERE conversation = ? {rest}", (number,))

    conversation = Conversation()
    for row in rows(f"{USAGE_TERMS}, {USAGE_SUMS}", "usage", f"GROUP BY {USAGE_TERMS}"):
        add_usage(row, prices, conversation)
    for row in rows(ACTIVITY_SUMS, "activity", "GROUP BY conversation"):
        add_activity(row, conversation)
    for row in rows("max(path), sum(lines_added), sum(lines_removed)", "changes", "GROUP BY file"):
        conversation.files.append(ChangedFile(*row))
        conversation.files_changed += 1
    for row in rows(DELIVERY_COLUMNS, "deliveries"):
        conversation.deliveries.append(delivery := Delivery(*row))
        conversation.count_delivery(delivery)
    for row in rows(WAIT_COLUMNS, "needs", f"AND {IS_WAIT}"):
        conversation.needs.append(wait := Wait(*row))
        conversation.count_wait(wait)
    describe(database, number, conversation, environ)
    return conversation
