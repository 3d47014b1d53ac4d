"""Loads how far a log has been read, and writes what it has added to the index's tables."""

import os
import sqlite3
import time
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct, field

from panewatch.clients.log import Cursor, Header, ListedLog
from panewatch.core.conversation import PastConversation
from panewatch.history.endings import Ending, ending_of
from panewatch.history.listing import ChangedLog, ClientFolder
from panewatch.history.log_tally import Gains, LogState
from panewatch.history.repositories import repository_of
from panewatch.history.retention import READING_SECONDS
from panewatch.storage.counted import event_digest
from panewatch.storage.reading_codec import decode_reading, encode_reading
from panewatch.storage.record_text import UnreadableRecord

_ACTIVITY = ("turns", "commands", "tool_errors", "api_errors", "lines_added", "lines_removed")
_TOKENS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "searches")
_LONGEST_NAME = 200
_LONGEST_ANSWER = 10_000


def _adding(table: str, key: str, sums: tuple[str, ...], others: int = 0) -> str:
    """Returns a statement that adds a row to the one with its key. `others` columns are neither key nor sum."""
    values = ", ".join("?" * (len(key.split(",")) + others + len(sums)))
    added = ", ".join(f"{name} = {name} + excluded.{name}" for name in sums)
    return f"INSERT INTO {table} VALUES ({values}) ON CONFLICT ({key}) DO UPDATE SET {added}"


_ADD_USAGE = _adding("usage", "conversation, period, branch, model, prompt_above, tier, region", _TOKENS)
_ADD_ACTIVITY = _adding("activity", "conversation, period, branch", _ACTIVITY)
_ADD_CHANGE = _adding("changes", "conversation, period, file", ("lines_added", "lines_removed"), others=1)


class OpenLog(Struct):
    folder: ClientFolder
    listed: ListedLog
    owner: Header
    root_id: str  # the session id of the conversation that it belongs to
    state: LogState
    cursor: Cursor = {}
    size: int = 0  # how much has been read
    malformed: int = 0
    failed: int = 0
    is_whole: bool = False  # it has been read to its end
    is_cut: bool = False  # that end is a part of a record
    gains: Gains = field(default_factory=Gains)

    @property
    def is_subagent(self) -> bool:
        return self.root_id != self.owner.session_id


class PreparedLog(NamedTuple):
    """A log with all that is slow to work out, so that the index is locked only for a moment."""

    log: OpenLog
    keeps_text: bool
    repository: str
    ending: Ending
    reading: str | None


def load(database: sqlite3.Connection, changed: ChangedLog, owner: Header, root_id: str) -> OpenLog | None:
    """None if the index has this version of it. One without a saved reading is read from its start."""
    folder, listed, _ = changed
    if root_id != owner.session_id:
        query = """SELECT conversations.session_id FROM logs JOIN conversations ON conversations.id = conversation
            WHERE logs.session_id = ? AND logs.kind = ?"""
        (root_id,) = database.execute(query, (_text(root_id), folder.kind)).fetchone() or (root_id,)
    opened = OpenLog(folder, listed, owner, root_id, LogState(PastConversation(), owner.cwd))
    query = """SELECT version, size, malformed, failed, record FROM logs LEFT JOIN readings ON log = id
        WHERE kind = ? AND location = ?"""
    row = database.execute(query, (folder.kind, os.fsencode(listed.location))).fetchone()
    if row and row[0] == listed.version:
        return None
    if row and row[4]:
        with suppress(UnreadableRecord, KeyError, TypeError):
            conversation, cursors = decode_reading(row[4], PastConversation)
            opened.state, opened.cursor = LogState(conversation, **cursors["state"]), cursors["log"]
            opened.size, opened.malformed, opened.failed = row[1:4]
    return opened


def prepare(log: OpenLog, keeps_text: bool) -> PreparedLog:
    state, reading = log.state, None
    # A reading holds words of the conversation.
    if keeps_text and (not log.is_whole or log.listed.modified > time.time() - READING_SECONDS):
        known = {"cwd": state.cwd, "branch": state.branch, "started_at": state.started_at}
        with suppress(UnreadableRecord, ValueError, TypeError, OverflowError, RecursionError):
            reading = encode_reading(state.conversation, {"log": log.cursor, "state": known})
    ending = Ending() if log.is_subagent else ending_of(state.conversation, may_put_off=keeps_text)
    return PreparedLog(log, keeps_text, repository_of(state.cwd), ending, reading)


def save(database: sqlite3.Connection, prepared: PreparedLog) -> None:
    log = prepared.log
    conversation = _save_conversation(database, prepared)
    _save_gains(database, conversation, log.gains, prepared.keeps_text)
    key = log.folder.kind, os.fsencode(log.listed.location)
    (known,) = database.execute("SELECT id FROM logs WHERE kind = ? AND location = ?", key).fetchone() or (None,)
    row = database.execute(
        "INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(known, log.folder.kind, os.fsencode(log.folder.path), os.fsencode(log.listed.location)),
            *(log.listed.version if log.is_whole else "", log.listed.modified, log.size, _text(log.owner.session_id)),
            *(conversation, log.is_subagent, log.malformed, log.failed, log.is_cut),
        ),
    ).lastrowid
    if prepared.reading and conversation:
        database.execute("INSERT OR REPLACE INTO readings VALUES (?, ?)", (row, prepared.reading))
    else:
        database.execute("DELETE FROM readings WHERE log = ?", (row,))


def _save_conversation(database: sqlite3.Connection, prepared: PreparedLog) -> int:
    """Returns its id, or 0 for a log that holds no conversation."""
    log, state, ending = prepared.log, prepared.log.state, prepared.ending
    told, gains = state.conversation, log.gains
    has_figures = any(each.tokens or each.counts for each in gains.figures.values())
    if not (ending.kind or has_figures or gains.deliveries or gains.waits or (log.is_subagent and told.last_any_at)):
        return 0
    key = log.folder.kind, _text(log.root_id)
    database.execute(
        "INSERT OR IGNORE INTO conversations (kind, session_id, folder, has_text) VALUES (?, ?, '', 0)", key
    )
    query = "SELECT id, started_at, ended_at, cwd FROM conversations WHERE kind = ? AND session_id = ?"
    conversation, started_at, ended_at, cwd = database.execute(query, key).fetchone()
    values: dict[str, object] = {"started_at": min(filter(None, (started_at, state.started_at)), default=0.0)}
    # Of several copies of a conversation, the one that goes furthest speaks for it.
    is_latest = not log.is_subagent and told.last_at >= ended_at
    if is_latest or not cwd:
        values |= {"folder": _text(log.folder.path), "branch": _name(state.branch)}
        if _text(state.cwd) != cwd:  # Otherwise it keeps the repository that was found while the directory existed.
            values |= {"cwd": _text(state.cwd), "repository": _name(prepared.repository)}
    if is_latest:
        values |= {"ending": ending.kind, "ended_at": told.last_at, "error_reason": ending.error_reason}
        values["last_turn"] = ending.last_turn
    if is_latest and prepared.keeps_text:
        values |= {"title": _text(told.given_name or told.title), "answer": _text(ending.said[:_LONGEST_ANSWER])}
    database.execute(
        f"""UPDATE conversations SET {", ".join(f"{name} = ?" for name in values)},
        last_at = max(last_at, ?), has_log = has_log OR ?, has_text = has_text OR ? WHERE id = ?""",
        (*values.values(), told.last_any_at, not log.is_subagent, prepared.keeps_text, conversation),
    )
    return int(conversation)


def _save_gains(database: sqlite3.Connection, conversation: int, gains: Gains, keeps_text: bool) -> None:
    usage, activity = [], []
    for (period, branch), figures in gains.figures.items():
        branch = _name(branch)
        for terms, tokens in figures.tokens.items():
            prices_by = terms.model, terms.prompt_above, _text(terms.tier), _text(terms.region)
            usage.append((conversation, period, branch, *prices_by, *tokens, figures.searches.get(terms, 0)))
        if any(counts := [int(figures.counts.get(name, 0)) for name in _ACTIVITY]):
            activity.append((conversation, period, branch, *counts))
    database.executemany(_ADD_USAGE, usage)
    database.executemany(_ADD_ACTIVITY, activity)
    for (period, path), lines in gains.changes.items():
        digest = event_digest(path)
        database.execute(_ADD_CHANGE, (conversation, period, digest, _text(path) if keeps_text else "", *lines))
    for at, (kind, reference, text) in gains.deliveries:
        row = conversation, at, kind, reference, _text(text) if keeps_text else ""
        database.execute("INSERT INTO deliveries VALUES (?, ?, ?, ?, ?)", row)
    for wait in gains.waits:
        need = _text(wait.id), conversation, wait.kind, wait.since, wait.ended_at
        database.execute("INSERT OR IGNORE INTO needs VALUES (?, '', ?, ?, ?, ?, 'moved_on')", need)


def _text(text: str) -> str:
    """SQLite refuses the surrogates that stand for undecodable bytes, and its text functions stop at a NUL."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def _name(text: str) -> str:
    return _text(text[:_LONGEST_NAME])
