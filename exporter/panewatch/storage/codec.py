"""Turns the structures in memory into stored records, and back."""

from msgspec.structs import astuple

from panewatch.core.figures import Figures, Terms
from panewatch.core.state import AgentState
from panewatch.model import RosterEntry, Said
from panewatch.storage.record_text import converted, decoded, encoded
from panewatch.storage.records import (
    AgentRecord,
    FiguresRecord,
    RosterRecord,
    SaidRecord,
    UsageRecord,
)

_TERMS = len(Terms._fields)


def encode_agent(state: AgentState) -> str:
    return encoded(converted(state, AgentRecord))


def decode_agent(text: str) -> AgentState:
    return converted(decoded(text, AgentRecord), AgentState)


def encode_roster_entry(entry: RosterEntry) -> str:
    return encoded(converted(entry, RosterRecord))


def decode_roster_entry(text: str) -> RosterEntry:
    return converted(decoded(text, RosterRecord), RosterEntry)


def encode_said(said: Said) -> str:
    return encoded(converted(said, SaidRecord))


def decode_said(text: str) -> Said:
    return converted(decoded(text, SaidRecord), Said)


def encode_figures(figures: Figures) -> str:
    usage = [
        UsageRecord(*terms, *[*tokens, figures.searches.get(terms, 0)]) for terms, tokens in figures.tokens.items()
    ]
    return encoded(FiguresRecord(counts=figures.counts, usage=usage, recorded_dollars=figures.recorded_dollars))


def decode_figures(text: str) -> Figures:
    record = decoded(text, FiguresRecord)
    figures = Figures(counts=record.counts, recorded_dollars=record.recorded_dollars)
    for row in map(astuple, record.usage):
        terms = Terms(*row[:_TERMS])
        *figures.tokens[terms], searches = row[_TERMS:]
        if searches:
            figures.searches[terms] = searches
    return figures
