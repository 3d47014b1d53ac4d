"""Reads the rows of the index for a digest, less what an earlier digest has reported."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from panewatch.core.digest import digest
from panewatch.history.queries.checkpoint import Checkpoint
from panewatch.history.queries.conversations import DELIVERY_COLUMNS, IS_WAIT, WAIT_COLUMNS
from panewatch.history.queries.periods import quarter_start
from panewatch.history.queries.totals import ACTIVITY_SUMS, USAGE_SUMS, USAGE_TERMS


class Source(NamedTuple):
    """One kind of row. It is read as its conversation, its `key`, its `details` and its `amounts`."""

    table: str
    time: str  # the column that places it in time
    key: str  # the columns that tell it from the conversation's other rows
    amounts: str  # sums that only grow
    details: str = "NULL"
    condition: str = "TRUE"
    conversation: str = "conversation"


USAGE = Source("usage", "period", USAGE_TERMS, USAGE_SUMS)
ACTIVITY = Source("activity", "period", "''", ACTIVITY_SUMS)
CHANGES = Source("changes", "period", "file", "count(*), sum(lines_added), sum(lines_removed)", "max(path)")
DELIVERIES = Source("deliveries", "at", "kind, at, reference, rowid", "count(*)", DELIVERY_COLUMNS)
WAITS = Source("needs", "ended_at", "id, agent", "count(*)", WAIT_COLUMNS, IS_WAIT)
# An ending is not known by its time, which moves as the client closes the turn, as after a hook. A turn that no prompt
# began is told by its answer.
_ENDING_KEY = "ending, length(answer), (SELECT sum(turns) FROM activity WHERE conversation = id)"
ENDINGS = Source("conversations", "ended_at", _ENDING_KEY, "count(*)", "ending", "ending NOT IN ('', 'open')", "id")
_SOURCES = (USAGE, ACTIVITY, CHANGES, DELIVERIES, WAITS, ENDINGS)


class Item(NamedTuple):
    conversation: int | None
    key: tuple[Any, ...]
    details: tuple[Any, ...]
    amounts: tuple[int, ...]


class DigestRows:
    def __init__(self, database: sqlite3.Connection, since: float, until: float, checkpoint: Checkpoint | None) -> None:
        self._database, self._until = database, until
        self._since = checkpoint.overlap_since if checkpoint else since
        self._reported = checkpoint.reported if checkpoint else {}

    def read(self, source: Source) -> Iterator[Item]:
        for item in self._items(source, self._since):
            if self._reported and (before := self._reported.get(_name(source, item))):
                amounts = tuple(max(0, now - then) for now, then in zip(item.amounts, before, strict=False))
                item = item._replace(amounts=amounts + item.amounts[len(amounts) :])
            if any(item.amounts):
                yield item

    def checkpoint(self, overlap_since: float) -> Checkpoint:
        """Returns what a later digest needs in order to follow on from this one."""
        since = quarter_start(max(overlap_since, self._since, 0))
        reported = {_name(source, item): item.amounts for source in _SOURCES for item in self._items(source, since)}
        return Checkpoint(self._until, since, reported)

    def _items(self, source: Source, since: float) -> Iterator[Item]:
        rows = self._database.execute(
            f"SELECT {source.conversation}, {source.key}, NULL AS details, {source.details}, "
            f"NULL AS amounts, {source.amounts} "
            f"FROM {source.table} WHERE {source.time} BETWEEN ? AND ? AND {source.condition} "
            f"GROUP BY {source.conversation}, {source.key}",
            (max(1, quarter_start(since) if source.time == "period" else since), self._until),
        )
        # The two empty columns only show where one part ends and the next begins.
        names = [column[0] for column in rows.description]
        details, amounts = names.index("details"), names.index("amounts")
        for row in rows:
            yield Item(row[0], row[1:details], row[details + 1 : amounts], row[amounts + 1 :])


def _name(source: Source, item: Item) -> str:
    return digest(source.table, ascii((item.conversation, item.key)))
