"""A cache that forgets by age. One that forgets by size misses every time once a cycle of use outgrows it."""

import time
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class RecentCache(Generic[Key, Value]):
    """Keeps whatever was used in the last `seconds`, and nothing that has gone unused for twice as long."""

    def __init__(self, seconds: float = 60.0) -> None:
        self._seconds, self._turn_at = seconds, time.monotonic() + seconds
        self._newer: dict[Key, Value] = {}
        self._older: dict[Key, Value] = {}

    def get(self, key: Key) -> Value | None:
        if (now := time.monotonic()) > self._turn_at:
            self._newer, self._older, self._turn_at = {}, self._newer, now + self._seconds
        if (value := self._newer.get(key)) is None and (value := self._older.pop(key, None)) is not None:
            self._newer[key] = value
        return value

    def __setitem__(self, key: Key, value: Value) -> None:
        self._newer[key] = value
