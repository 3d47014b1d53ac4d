"""Which events have been counted, by a 64-bit digest of their ids."""

import sqlite3
import struct
from collections.abc import Callable, Sequence
from hashlib import blake2b

_AMOUNTS = struct.Struct("<5q")


class CountedEvents:
    def __init__(self, query: Callable[[str, Sequence[object]], list[sqlite3.Row]]) -> None:
        self._query = query
        self._unsaved: dict[str, tuple[int, int, Sequence[int]]] = {}
        self._asked = ("", 0)  # the last key that was looked up, and its digest
        self.conversation = 0  # the one being read. Its events are forgotten when it is.

    def is_new(self, key: str) -> bool:
        if self.amounts(key) is not None:
            return False
        self.remember(key, ())
        return True

    def amounts(self, key: str) -> Sequence[int] | None:
        if unsaved := self._unsaved.get(key):
            return unsaved[2]
        self._asked = (key, _digest(key))
        for (packed,) in self._query("SELECT amounts FROM counted WHERE event = ?", self._asked[1:]):
            return _AMOUNTS.unpack(packed) if packed else ()
        return None

    def remember(self, key: str, amounts: Sequence[int]) -> None:
        self._unsaved[key] = (self._asked[1] if self._asked[0] is key else _digest(key), self.conversation, amounts)

    def unsaved_rows(self) -> list[tuple[int, int, bytes | None]]:
        rows = sorted(self._unsaved.values())
        return [
            (event, conversation, _AMOUNTS.pack(*amounts) if amounts else None) for event, conversation, amounts in rows
        ]

    def mark_saved(self) -> None:
        self._unsaved = {}


def _digest(key: str) -> int:
    return int.from_bytes(blake2b(key.encode(errors="replace"), digest_size=8).digest(), signed=True)
