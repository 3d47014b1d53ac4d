"""Turns the structures in memory into stored records, and back."""

import json
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple

from panewatch.core.conversation import Conversation
from panewatch.core.figures import Figures, Terms
from panewatch.core.state import AgentState
from panewatch.model import RosterEntry, Said
from panewatch.storage.records import (
    AgentRecord,
    ConversationRecord,
    FiguresRecord,
    ReadingRecord,
    RosterRecord,
    SaidRecord,
    UsageRecord,
)

_Kind = TypeVar("_Kind")
Cursors = dict[str, dict[str, Any]]
_TERMS = len(Terms._fields)


class UnreadableRecord(Exception):
    """The message says what is wrong with it, and quotes none of it."""


def encode_agent(state: AgentState) -> str:
    return _encoded(_converted(state, AgentRecord))


def decode_agent(text: str) -> AgentState:
    return _converted(_decoded(text, AgentRecord), AgentState)


def encode_roster_entry(entry: RosterEntry) -> str:
    return _encoded(_converted(entry, RosterRecord))


def decode_roster_entry(text: str) -> RosterEntry:
    return _converted(_decoded(text, RosterRecord), RosterEntry)


def encode_reading(conversation: Conversation, cursors: Cursors) -> str:
    return _encoded(ReadingRecord(conversation=_converted(conversation, ConversationRecord), cursors=cursors))


def decode_reading(text: str) -> tuple[Conversation, Cursors]:
    record = _decoded(text, ReadingRecord)
    return _converted(record.conversation, Conversation), record.cursors


def encode_said(said: Said) -> str:
    return _encoded(_converted(said, SaidRecord))


def decode_said(text: str) -> Said:
    return _converted(_decoded(text, SaidRecord), Said)


def encode_figures(figures: Figures) -> str:
    usage = [
        UsageRecord(*terms, *[*tokens, figures.searches.get(terms, 0)]) for terms, tokens in figures.tokens.items()
    ]
    return _encoded(FiguresRecord(counts=figures.counts, usage=usage, recorded_dollars=figures.recorded_dollars))


def decode_figures(text: str) -> Figures:
    record = _decoded(text, FiguresRecord)
    figures = Figures(counts=record.counts, recorded_dollars=record.recorded_dollars)
    for row in map(astuple, record.usage):
        terms = Terms(*row[:_TERMS])
        *figures.tokens[terms], searches = row[_TERMS:]
        if searches:
            figures.searches[terms] = searches
    return figures


def _converted(value: object, kind: type[_Kind]) -> _Kind:
    """Fields are matched by name."""
    try:
        return msgspec.convert(value, kind, from_attributes=True)
    except msgspec.ValidationError as error:
        raise UnreadableRecord(str(error)) from None


def _encoded(record: object) -> str:
    try:
        return msgspec.json.encode(record).decode()
    except UnicodeEncodeError:
        # A path that is not UTF-8.
        return json.dumps(msgspec.to_builtins(record, str_keys=True))


def _decoded(text: str, kind: type[_Kind]) -> _Kind:
    try:
        return msgspec.convert(json.loads(text), kind, str_keys=True)
    except (ValueError, TypeError, RecursionError) as error:
        raise UnreadableRecord(str(error)) from None
