"""Reads and writes `agent-state.db`. What changed is saved in one transaction, so figures and cursors always agree."""

import logging
import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from panewatch.core.conversation import Conversation
from panewatch.core.figures import Figures
from panewatch.core.state import AgentState
from panewatch.errors import UserError
from panewatch.model import NeedEnded, RosterEntry, Said, State, Transition
from panewatch.printable import printable
from panewatch.storage import codec, retention
from panewatch.storage.counted import CountedEvents
from panewatch.storage.database import connect, is_damage, set_aside, transaction
from panewatch.storage.formats import AGENT_STATE
from panewatch.storage.reading_codec import Cursors, decode_reading, encode_reading
from panewatch.storage.record_text import UnreadableRecord

log = logging.getLogger(__name__)

_MOST_UNSAVED_ROWS = 10_000
_RETRY_SECONDS = 2.0
_COLUMNS = "id, kind, session_id, location, repository, branch, record"


class StoredConversation(Struct, kw_only=True):
    """All that must be saved to go on reading a conversation. It is changed in place, and then noted."""

    id: int
    kind: str
    session_id: str
    location: str
    repository: str = ""
    branch: str = ""
    conversation: Conversation = field(default_factory=Conversation)
    cursors: Cursors = {}


class AgentStore:
    """Records are noted as they change, and written as they stand at `save`. Until then they are read from memory."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        try:
            self._database = self._open()
            self._recount_unreadable()
        except (sqlite3.Error, OSError) as error:
            raise UserError(
                f"Cannot open {file}: {error}. Free some space, fix its permissions, or use another --state-dir."
            ) from None
        # A file without the first was last saved by a release that kept no marks, or is new.
        self.counted = CountedEvents(self._query, self.total("marked_since") or self.total("saved_at") or time.time())
        self.is_up = True
        self.was_replaced = False  # the file turned out damaged, so whoever holds a record should note it again
        self._retry_at = 0.0
        self._last_id: int = self._query("SELECT coalesce(max(id), 0) FROM conversations")[0][0]
        self._clear_notes()

    def total(self, name: str) -> float:
        return next((float(value) for (value,) in self._query("SELECT value FROM totals WHERE name = ?", (name,))), 0.0)

    def totals_under(self, prefix: str) -> dict[str, float]:
        """Those whose names begin so, by the rest of the name."""
        rows = self._query("SELECT name, value FROM totals")
        return {name.removeprefix(prefix): float(value) for name, value in rows if name.startswith(prefix)}

    def all_shares(self) -> Iterator[Figures]:
        """The figures that have been saved, of every agent and conversation."""
        return (codec.decode_figures(text) for (text,) in self._query("SELECT record FROM figures"))

    def agents(self) -> list[AgentState]:
        states = []
        for name, text in self._query("SELECT agent, record FROM agent_state ORDER BY agent"):
            try:
                states.append(codec.decode_agent(text))
            except UnreadableRecord as error:
                log.warning("The saved record of %s cannot be read (%s). If it runs, it is found anew.", name, error)
                self.forget_agent(name)
        return states

    def roster(self) -> list[RosterEntry]:
        entries = []
        for key, text in self._query("SELECT id, record FROM roster"):
            try:
                entries.append(codec.decode_roster_entry(text))
            except UnreadableRecord as error:
                log.warning("An entry of the roster cannot be read (%s). `resume --all` will leave it out.", error)
                self.note_roster_entry(key, None)
        return entries

    def conversations(self, kind: str, session_id: str, location: str) -> list[StoredConversation]:
        """Those with this id. There are several only if a log has been copied, and both copies have been in use."""
        query = f"""SELECT {_COLUMNS} FROM conversations WHERE kind = ? AND session_id = ?
            UNION ALL SELECT {_COLUMNS} FROM conversations WHERE session_id IS NULL AND location = ?"""
        rows = self._query(query, (kind, printable(session_id), os.fsencode(location)))
        found = {row[0]: _conversation(row[0], kind, session_id, *row[3:]) for row in rows}
        noted = {
            key: each for key, each in self._conversations.items() if (each.kind, each.session_id) == (kind, session_id)
        }
        return [*(found | noted).values()]

    def unread_conversations(self, agent: str) -> list[StoredConversation]:
        """Those in which the agent has a share, and which are to be counted again."""
        query = f"""SELECT {_COLUMNS} FROM conversations WHERE record IS NULL AND kind IS NOT NULL
            AND id IN (SELECT conversation FROM figures WHERE agent = ?)"""
        return [_conversation(*row) for row in self._query(query, (agent,))]

    def new_conversation(self, kind: str, session_id: str, location: str) -> StoredConversation:
        self._last_id += 1
        return StoredConversation(id=self._last_id, kind=kind, session_id=session_id, location=location)

    def shares_of(self, agent: str) -> dict[int, Figures]:
        """An agent's figures, by conversation."""
        rows = self._query("SELECT conversation, record FROM figures WHERE agent = ?", (agent,))
        noted = {key[0]: figures for key, figures in self._figures.items() if key[1] == agent}
        shares = {conversation: codec.decode_figures(text) for conversation, text in rows} | noted
        return {conversation: figures for conversation, figures in shares.items() if figures is not None}

    def shares_in(self, conversation: int) -> dict[str, Figures]:
        """A conversation's figures, by the id of the agent that they are shown for."""
        rows = self._query("SELECT agent, record FROM figures WHERE conversation = ?", (conversation,))
        noted = {key[1]: figures for key, figures in self._figures.items() if key[0] == conversation}
        shares = {agent: codec.decode_figures(text) for agent, text in rows} | noted
        return {agent: figures for agent, figures in shares.items() if figures is not None}

    def transitions(self) -> list[tuple[str, Transition]]:
        rows = self._query("SELECT agent, at, state, reason FROM transitions ORDER BY rowid")
        return [(agent, Transition(at, State(state), reason)) for agent, at, state, reason in rows]

    def outbox(self) -> list[Said]:
        waiting = []
        for key, text in self._query("SELECT id, record FROM outbox ORDER BY rowid"):
            try:
                waiting.append(codec.decode_said(text))
            except UnreadableRecord as error:
                log.warning("Text that was saved for the supervisor cannot be read (%s). It is dropped.", error)
                self.forget_said(key)
        return waiting

    def note_said(self, said: Said) -> None:
        self._outbox[said.id] = said

    def forget_said(self, key: str) -> None:
        self._outbox[key] = None

    def note_agent(self, state: AgentState, percent: int | None) -> None:
        self._agents[state.name] = (state, percent)

    def forget_agent(self, name: str) -> None:
        self._agents[name] = None

    def note_roster_entry(self, key: str, entry: RosterEntry | None) -> None:
        """None forgets it."""
        self._roster[key] = entry

    def note_conversation(self, conversation: StoredConversation) -> None:
        self._conversations[conversation.id] = conversation

    def note_share(self, conversation: int, agent: str, figures: Figures | None) -> None:
        """None once the share has passed to another agent."""
        self._figures[conversation, agent] = figures

    def note_total(self, name: str, value: float | None) -> None:
        """For a number that seldom changes. None deletes it."""
        self._totals[name] = value

    def note_transition(self, agent: str, transition: Transition) -> None:
        if len(self._transitions) < _MOST_UNSAVED_ROWS:
            self._transitions.append((agent, transition.at, transition.state.value, transition.reason))

    def note_ended_need(self, state: AgentState, conversation: int | None, ended: NeedEnded) -> None:
        if len(self._ended_needs) < _MOST_UNSAVED_ROWS:
            need = ended.need
            row = (need.id, state.id, state.name, conversation, need.kind, need.since, ended.at, ended.outcome)
            self._ended_needs.append(row)

    def save(self, now: float, totals: Mapping[str, float]) -> None:
        """If it cannot, as on a full disk, everything stays noted for a later try."""
        if time.monotonic() < self._retry_at:
            return
        try:
            with transaction(self._database):
                self._write(now, totals)
        except sqlite3.Error as error:
            self._failed(error)
            return
        self._clear_notes()
        self.counted.mark_saved()
        if not self.is_up:
            log.info("%s can be written again.", self._file)
        self.is_up = True

    def prune(self, now: float, in_use: Collection[int]) -> None:
        """Forgets the oldest of what has departed. `in_use` are the conversations of the agents that are shown."""
        try:
            with transaction(self._database):
                retention.prune(self._database, now, in_use)
        except sqlite3.Error as error:
            self._failed(error)

    def close(self) -> None:
        self._database.close()

    def _open(self) -> sqlite3.Connection:
        try:
            return connect(self._file, AGENT_STATE, check=True, timeout=1.0)
        except sqlite3.DatabaseError as error:
            if not (self._file and is_damage(error)):
                raise
            return self._start_afresh(self._file, error)

    def _start_afresh(self, file: Path, cause: Exception) -> sqlite3.Connection:
        remedy = "and counts are read again from the transcripts"
        log.warning("%s is damaged (%s). It is kept as %s, %s.", file, cause, set_aside(file), remedy)
        return connect(file, AGENT_STATE, timeout=1.0)

    def _recount_unreadable(self) -> None:
        """A conversation whose figures are lost must also forget what was counted, or they would stay at 0."""
        for conversation, text in self._database.execute("SELECT conversation, record FROM figures").fetchall():
            try:
                codec.decode_figures(text)
            except UnreadableRecord as error:
                log.warning("A conversation's saved figures cannot be read (%s). It is counted again.", error)
                with transaction(self._database):
                    self._database.execute("UPDATE figures SET record = '{}' WHERE conversation = ?", (conversation,))
                    self._database.execute("UPDATE conversations SET record = NULL WHERE id = ?", (conversation,))
                    self._database.execute("DELETE FROM counted WHERE conversation = ?", (conversation,))

    def _clear_notes(self) -> None:
        self._agents: dict[str, tuple[AgentState, int | None] | None] = {}
        self._roster: dict[str, RosterEntry | None] = {}
        self._conversations: dict[int, StoredConversation] = {}
        self._figures: dict[tuple[int, str], Figures | None] = {}
        self._outbox: dict[str, Said | None] = {}
        self._totals: dict[str, float | None] = {}
        self._transitions: list[tuple[object, ...]] = []
        self._ended_needs: list[tuple[object, ...]] = []

    def _write(self, now: float, totals: Mapping[str, float]) -> None:
        agents, figures = self._agents.items(), self._figures.items()
        numbers = {**self._totals, **totals, "marked_since": self.counted.marked_since}
        changes: dict[str, Sequence[Sequence[object]]] = {
            "DELETE FROM agent_state WHERE agent = ?": [(name,) for name, row in agents if not row],
            "REPLACE INTO agent_state VALUES (?, ?, ?, ?, ?, ?, ?)": [_agent_row(*row) for _, row in agents if row],
            "DELETE FROM roster WHERE id = ?": [(key,) for key, each in self._roster.items() if not each],
            "REPLACE INTO roster VALUES (?, ?)": [
                (key, codec.encode_roster_entry(each)) for key, each in self._roster.items() if each
            ],
            "REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?)": [
                _conversation_row(each, now) for each in self._conversations.values()
            ],
            "DELETE FROM figures WHERE conversation = ? AND agent = ?": [key for key, each in figures if each is None],
            "REPLACE INTO figures VALUES (?, ?, ?)": [
                (*key, codec.encode_figures(each)) for key, each in figures if each is not None
            ],
            "REPLACE INTO counted VALUES (?, ?, ?)": self.counted.unsaved_rows(),
            "DELETE FROM outbox WHERE id = ?": [(key,) for key, said in self._outbox.items() if not said],
            "REPLACE INTO outbox VALUES (?, ?)": [
                (key, codec.encode_said(said)) for key, said in self._outbox.items() if said
            ],
            "INSERT INTO transitions VALUES (?, ?, ?, ?)": self._transitions,
            "INSERT INTO ended_needs VALUES (?, ?, ?, ?, ?, ?, ?, ?)": self._ended_needs,
            "DELETE FROM totals WHERE name = ?": [(name,) for name, value in numbers.items() if value is None],
            "REPLACE INTO totals VALUES (?, ?)": [row for row in numbers.items() if row[1] is not None],
        }
        for statement, rows in changes.items():
            if rows:
                self._database.executemany(statement, rows)

    def _query(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self._failed(error)
            return self._database.execute(query, values).fetchall()

    def _failed(self, error: sqlite3.Error) -> None:
        if self._file and is_damage(error):
            self._database.close()
            self._database, self.was_replaced = self._start_afresh(self._file, error), True
            return
        if self._database.in_transaction:
            self._database.rollback()
        if self.is_up:
            log.warning("Cannot write %s (%s). Watching goes on, and all is saved once it can be.", self._file, error)
        self.is_up, self._retry_at = False, time.monotonic() + _RETRY_SECONDS


def _agent_row(state: AgentState, percent: int | None) -> tuple[object, ...]:
    timeline, session = state.timeline, printable(state.place.session)
    return (
        state.name,
        session,
        timeline.state.value,
        timeline.reason,
        percent,
        timeline.since,
        codec.encode_agent(state),
    )


def _conversation_row(stored: StoredConversation, now: float) -> tuple[object, ...]:
    who = (stored.id, stored.kind, printable(stored.session_id), os.fsencode(stored.location))
    record = encode_reading(stored.conversation, stored.cursors)
    return *who, printable(stored.repository), printable(stored.branch), now, record


def _conversation(
    number: int, kind: str, session_id: str, location: bytes, repository: str, branch: str, record: str | None
) -> StoredConversation:
    stored = StoredConversation(
        id=number,
        kind=kind,
        session_id=session_id,
        location=os.fsdecode(location),
        repository=repository,
        branch=branch,
    )
    try:
        if record is not None:
            stored.conversation, stored.cursors = decode_reading(record)
    except UnreadableRecord as error:
        log.warning("How far %s was read is not known (%s). It is read again.", stored.location, error)
    return stored
