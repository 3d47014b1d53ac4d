"""Turns a stored record into JSON and back, and copies it from and to the structure in memory."""

import json
from typing import TypeVar

import msgspec

_Kind = TypeVar("_Kind")


class UnreadableRecord(Exception):
    """The message says what is wrong with it, and quotes none of it."""


def converted(value: object, kind: type[_Kind]) -> _Kind:
    """Fields are matched by name."""
    try:
        return msgspec.convert(value, kind, from_attributes=True)
    except msgspec.ValidationError as error:
        raise UnreadableRecord(str(error)) from None


def encoded(record: object) -> str:
    try:
        return msgspec.json.encode(record).decode()
    except UnicodeEncodeError:
        # A path that is not UTF-8.
        return json.dumps(msgspec.to_builtins(record, str_keys=True))


def decoded(text: str, kind: type[_Kind]) -> _Kind:
    try:
        return msgspec.convert(json.loads(text), kind, str_keys=True)
    except (ValueError, TypeError, RecursionError) as error:
        raise UnreadableRecord(str(error)) from None
