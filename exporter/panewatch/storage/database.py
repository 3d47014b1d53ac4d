"""Saves what changed in one transaction, so that counts, read offsets and what was counted always agree."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from panewatch.model import Agent, State, Transition
from panewatch.printable import printable
from panewatch.storage.counted import Counted
from panewatch.storage.opening import is_damage, open_database, set_aside

log = logging.getLogger(__name__)
Record = TypeVar("Record")

# Of names and of conversations that no agent has any more, the latest are kept.
DEPARTED_KEPT = 2000
TRANSITION_SECONDS = 2 * 3600
_MOST_UNSAVED_TRANSITIONS = 10_000
_RETRY_SECONDS = 2.0


class Store:
    """Records are noted as they change, and written as they stand at `save`. Until then they are read from memory."""

    def __init__(self, file: Path | None) -> None:
        self._file, self._database = file, open_database(file)
        self.counted = Counted(self._query)
        self.is_up = True
        self.was_replaced = False  # the file turned out damaged, so whoever holds a record should note it again
        self._retry_at = 0.0
        self._agents: dict[str, tuple[Agent, object] | None] = {}
        self._accounts: dict[str, object] = {}
        self._conversations: dict[str, tuple[int, object]] = {}
        self._transitions: list[tuple[str, float, str, str | None]] = []
        self._last_id: int = self._query("SELECT coalesce(max(id), 0) FROM conversations")[0][0]

    def total(self, name: str) -> float:
        return next((float(value) for (value,) in self._query("SELECT value FROM totals WHERE name = ?", (name,))), 0.0)

    def agents(self, kind: type[Record]) -> list[Record]:
        rows = self._query("SELECT record FROM agent_state ORDER BY agent")
        return [record for (text,) in rows if (record := _decoded(text, kind))]

    def account(self, name: str, kind: type[Record]) -> Record | None:
        if isinstance(unsaved := self._accounts.get(name), kind):
            return unsaved
        return next(
            (_decoded(text, kind) for (text,) in self._query("SELECT record FROM accounts WHERE name = ?", (name,))),
            None,
        )

    def conversation(self, path: str, kind: type[Record]) -> tuple[int, Record | None]:
        """Its id, which is a new one if the path is."""
        if (unsaved := self._conversations.get(path)) and isinstance(unsaved[1], kind):
            return unsaved[0], unsaved[1]
        for known, text in self._query("SELECT id, record FROM conversations WHERE path = ?", (os.fsencode(path),)):
            return known, _decoded(text, kind)
        self._last_id += 1
        return self._last_id, None

    def transitions(self) -> list[tuple[str, Transition]]:
        rows = self._query("SELECT name, at, state, reason FROM transitions ORDER BY rowid")
        return [(name, Transition(at, State(state), reason)) for name, at, state, reason in rows]

    @contextmanager
    def many_reads(self) -> Iterator[None]:
        """In one transaction, they lock the file once and not each time."""
        self._database.execute("BEGIN")
        try:
            yield
        finally:
            self._database.rollback()

    def note_agent(self, agent: Agent, record: object) -> None:
        self._agents[agent.name] = (agent, record)

    def forget_agent(self, name: str) -> None:
        self._agents[name] = None

    def note_account(self, name: str, record: object) -> None:
        self._accounts[name] = record

    def note_conversation(self, path: str, known_as: int, record: object) -> None:
        self._conversations[path] = (known_as, record)

    def note_transition(self, name: str, transition: Transition) -> None:
        if len(self._transitions) < _MOST_UNSAVED_TRANSITIONS:
            self._transitions.append((name, transition.at, transition.state.value, transition.reason))

    def save(self, now: float, totals: dict[str, float]) -> None:
        """If it cannot, as on a full disk, everything stays noted for a later try."""
        if time.monotonic() < self._retry_at:
            return
        try:
            self._database.execute("BEGIN IMMEDIATE")
            self._write(now, totals)
            self._database.execute("COMMIT")
        except sqlite3.Error as error:
            self._failed(error)
            return
        self._agents, self._accounts, self._conversations, self._transitions = {}, {}, {}, []
        self.counted.mark_saved()
        if not self.is_up:
            log.info("%s can be written again.", self._file)
        self.is_up = True

    def prune(self, now: float, names: Collection[str], paths: Collection[str]) -> None:
        """Forgets the oldest of what has departed. `names` and `paths` are those in use."""
        try:
            self._database.execute("BEGIN IMMEDIATE")
            self._database.execute("DELETE FROM transitions WHERE at < ?", (now - TRANSITION_SECONDS,))
            self._prune("accounts", "name", set(names))
            if self._prune("conversations", "path", {os.fsencode(path) for path in paths}):
                self._database.execute("DELETE FROM counted WHERE conversation NOT IN (SELECT id FROM conversations)")
            self._database.execute("COMMIT")
        except sqlite3.Error as error:
            self._failed(error)

    def close(self) -> None:
        self._database.close()

    def _prune(self, table: str, key: str, in_use: set[Any]) -> bool:
        keys = self._database.execute(f"SELECT {key} FROM {table} ORDER BY used_at DESC")
        surplus = [(each,) for (each,) in keys if each not in in_use][DEPARTED_KEPT:]
        # Forgetting events means a pass over all of them, so it waits until there is a good number to forget.
        if len(surplus) <= DEPARTED_KEPT // 10:
            return False
        self._database.executemany(f"DELETE FROM {table} WHERE {key} = ?", surplus)
        return True

    def _write(self, now: float, totals: dict[str, float]) -> None:
        write = self._database.executemany
        write("DELETE FROM agent_state WHERE agent = ?", [(name,) for name, row in self._agents.items() if not row])
        write(
            "REPLACE INTO agent_state VALUES (?, ?, ?, ?, ?, ?, ?)",
            [_agent_row(*row) for row in self._agents.values() if row],
        )
        write(
            "REPLACE INTO accounts VALUES (?, ?, ?)",
            [(name, now, _encoded(each)) for name, each in self._accounts.items()],
        )
        write(
            "REPLACE INTO conversations VALUES (?, ?, ?, ?)",
            [(known, os.fsencode(path), now, _encoded(each)) for path, (known, each) in self._conversations.items()],
        )
        write("REPLACE INTO counted VALUES (?, ?, ?)", self.counted.unsaved_rows())
        write("INSERT INTO transitions VALUES (?, ?, ?, ?)", self._transitions)
        write("REPLACE INTO totals VALUES (?, ?)", totals.items())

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
            set_aside(self._file, error)
            self._database, self.was_replaced = open_database(self._file), True
            return
        if self._database.in_transaction:
            self._database.rollback()
        if self.is_up:
            log.warning("Cannot write %s (%s). Watching goes on, and all is saved once it can be.", self._file, error)
        self.is_up, self._retry_at = False, time.monotonic() + _RETRY_SECONDS


def _agent_row(agent: Agent, record: object) -> tuple[object, ...]:
    progress = agent.progress.percent if agent.progress else None
    session = printable(agent.place.session)
    return agent.name, session, agent.state.value, agent.reason, progress, agent.since, _encoded(record)


def _encoded(record: object) -> str:
    try:
        return msgspec.json.encode(record).decode()
    except UnicodeEncodeError:
        # A path that is not UTF-8.
        return json.dumps(msgspec.to_builtins(record, str_keys=True))


def _decoded(text: str, kind: type[Record]) -> Record | None:
    try:
        return msgspec.convert(json.loads(text), kind, str_keys=True)
    except (ValueError, TypeError, RecursionError) as error:
        log.warning("A saved %s cannot be read (%s), and starts afresh.", kind.__name__, error)
        return None
