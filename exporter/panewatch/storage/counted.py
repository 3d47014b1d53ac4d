"""Records which events have been counted, by a 64-bit digest of their ids."""

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from hashlib import blake2b
from typing import Any

_EMPTY_HASH = blake2b(digest_size=8)
# SQLite prepares a statement anew for each number of values, so every query asks about this many.
_KEYS_A_QUERY = 32
_LOOK_UP = f"SELECT event, amounts FROM counted WHERE event IN ({', '.join('?' * _KEYS_A_QUERY)})"


class CountedEvents:
    def __init__(self, query: Callable[[str, Sequence[object]], list[Any]], marked_since: float = 0.0) -> None:
        self._query = query
        self.marked_since = marked_since
        self._unsaved: dict[str, tuple[int, int, Sequence[int]]] = {}
        self._digests: dict[str, int] = {}  # of the keys that were last looked up
        self._saved: dict[int, bytes | None] = {}  # those of them that were found
        self._conversation = 0

    def begin_batch(self, conversation: int, keys: Iterable[str]) -> None:
        """Looks up the keys that are about to be asked for, which costs far less together than one by one.

        What is remembered from here on is forgotten when that conversation is.
        """
        self._conversation, self._digests, self._saved = conversation, {}, {}
        self._look_up(set(keys).difference(self._unsaved))

    def is_new(self, key: str) -> bool:
        if self.amounts(key) is not None:
            return False
        self.remember(key, ())
        return True

    def amounts(self, key: str) -> Sequence[int] | None:
        if unsaved := self._unsaved.get(key):
            return unsaved[2]
        if key not in self._digests:
            self._look_up([key])
        if (digest := self._digests[key]) not in self._saved:
            return None
        return unpacked(self._saved[digest])

    def remember(self, key: str, amounts: Sequence[int]) -> None:
        self._unsaved[key] = (self._digests.get(key) or event_digest(key), self._conversation, amounts)

    def unsaved_rows(self) -> list[tuple[int, int, bytes | None]]:
        rows = sorted(self._unsaved.values())
        return [(event, owner, packed(each)) for event, owner, each in rows]

    def mark_saved(self) -> None:
        self._unsaved, self._digests, self._saved = {}, {}, {}

    def _look_up(self, keys: Iterable[str]) -> None:
        digests = {key: event_digest(key) for key in keys}
        self._digests |= digests
        values = [*digests.values()]
        for start in range(0, len(values), _KEYS_A_QUERY):
            some = values[start : start + _KEYS_A_QUERY]
            self._saved.update(self._query(_LOOK_UP, some + some[:1] * (_KEYS_A_QUERY - len(some))))


def packed(amounts: Sequence[int]) -> bytes | None:
    return _layout(len(amounts)).pack(*amounts) if amounts else None


def unpacked(stored: bytes | None) -> Sequence[int]:
    return _layout(len(stored) // 8).unpack(stored) if stored else ()


@cache
def _layout(amounts: int) -> struct.Struct:
    return struct.Struct(f"<{amounts}q")


def event_digest(key: str) -> int:
    hashed = _EMPTY_HASH.copy()  # That is quicker than to make one.
    hashed.update(key.encode("utf-8", "replace"))
    return int.from_bytes(hashed.digest(), signed=True)
