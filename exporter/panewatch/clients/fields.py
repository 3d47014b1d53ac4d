"""Reads JSON whose shape changes between a client's versions: a field that is absent or of another type is empty."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec

from panewatch.core.entries import Malformed

_LARGEST_COUNT = 2**40


class Fields:
    __slots__ = ("values",)

    def __init__(self, value: object) -> None:
        self.values: Mapping[str, Any] = value if isinstance(value, dict) else {}

    @classmethod
    def parse(cls, data: bytes) -> "Fields":
        """Raises `Malformed` for anything but an object."""
        try:
            value = _decode(data)
        except (ValueError, RecursionError):
            raise Malformed from None
        if not isinstance(value, dict):
            raise Malformed
        return cls(value)

    @classmethod
    def within(cls, text: str) -> "Fields":
        """The object that a string holds, if it holds one."""
        try:
            return cls.parse(text.encode(errors="replace"))
        except Malformed:
            return cls(None)

    def __bool__(self) -> bool:
        return bool(self.values)

    def __getitem__(self, key: str) -> "Fields":
        return Fields(self.values.get(key))

    def each(self, key: str) -> list["Fields"]:
        items = self.values.get(key)
        return [Fields(item) for item in items] if isinstance(items, list) else []

    def text(self, key: str) -> str:
        value = self.values.get(key)
        return value if isinstance(value, str) else ""

    def prose(self, key: str) -> str:
        """A string, or the text of a list of parts."""
        return self.text(key) or "\n".join(filter(None, (part.text("text") for part in self.each(key))))

    def words(self, key: str) -> list[str]:
        items = self.values.get(key)
        return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []

    def count(self, key: str) -> int:
        value = self.values.get(key)
        return value if type(value) is int and 0 <= value < _LARGEST_COUNT else 0

    def time(self, key: str) -> float:
        """From ISO 8601, or from Unix milliseconds."""
        value = self.values.get(key)
        try:
            return value / 1000 if type(value) is int else datetime.fromisoformat(self.text(key)).timestamp()
        except (ValueError, OverflowError, OSError):
            return 0.0


def _decode(data: bytes) -> object:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        # JavaScript cuts strings in the middle of an emoji, and msgspec refuses what is left.
        value = json.loads(data.decode("utf-8-sig", "replace"))
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
