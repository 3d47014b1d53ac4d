"""Records which events the index has counted.

They are apart from the live agents', so neither takes a count from the other.
"""

import sqlite3
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter

from panewatch.storage.counted import event_digest, packed, unpacked

_ROWS_A_STATEMENT = 200
_FILTER_SLOTS = 1 << 23


class IndexedEvents:
    """A `core.counting.CountedEvents` for reading in bulk, where nearly every event is new."""

    marked_since = 0.0

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._unsaved: dict[str, Sequence[int]] = {}
        self._digests: dict[str, int] = {}  # of those keys, and of others that have been asked for
        # A slot is set for each saved digest, so one whose slot is clear needs no query. None until it is loaded.
        self._filter: bytearray | None = None

    def load_filter(self) -> None:
        """It costs a pass over all events, and holds only until another process saves some."""
        self._filter = slots = bytearray(_FILTER_SLOTS)
        for (digest,) in self._database.execute("SELECT event FROM counted"):
            slots[digest % _FILTER_SLOTS] = 1

    def drop_filter(self) -> None:
        self._filter = None

    def is_new(self, key: str) -> bool:
        if self.amounts(key) is not None:
            return False
        self._unsaved[key] = ()
        return True

    def amounts(self, key: str) -> Sequence[int] | None:
        if (unsaved := self._unsaved.get(key)) is not None:
            return unsaved
        digest = self._digests[key] = event_digest(key)
        if self._filter and not self._filter[digest % _FILTER_SLOTS]:
            return None
        row = self._database.execute("SELECT amounts FROM counted WHERE event = ?", (digest,)).fetchone()
        return unpacked(row[0]) if row else None

    def remember(self, key: str, amounts: Sequence[int]) -> None:
        if key not in self._digests:
            self._digests[key] = event_digest(key)
        self._unsaved[key] = amounts

    def take_unsaved(self) -> list[tuple[int, bytes | None]]:
        """The rows of the table `counted`, in its order."""
        digests = self._digests
        rows = [(digests[key], packed(amounts) if amounts else None) for key, amounts in self._unsaved.items()]
        self._unsaved, self._digests = {}, {}
        if slots := self._filter:
            for digest, _ in rows:
                slots[digest % _FILTER_SLOTS] = 1
        return sorted(rows, key=itemgetter(0))


def save_events(database: sqlite3.Connection, rows: Sequence[tuple[int, bytes | None]]) -> None:
    """Many to a statement, which is far quicker than one by one."""
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[start : start + _ROWS_A_STATEMENT]
        statement = f"INSERT OR REPLACE INTO counted VALUES {', '.join(['(?, ?)'] * len(some))}"
        database.execute(statement, [*chain.from_iterable(some)])
