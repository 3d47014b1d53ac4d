"""A client whose conversations are rows of one database needs nothing but a log source."""

import contextlib
import os
import sqlite3
import time

from panewatch.clients.client import Client
from panewatch.clients.log import Batch, Header, LogInfo, LogReader, LogSource
from panewatch.clients.rules import Rules, RulesText
from panewatch.config.settings import Settings
from panewatch.core import entries
from panewatch.monitor.engine import Engine


def query(file, sql, *values):
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        return database.execute(sql, values).fetchall()


class Rows(LogReader):
    def __init__(self, location):
        self._file, _, self._session = location.rpartition("#")

    def read(self, cursor):
        sql = "SELECT rowid, at, role, text FROM messages WHERE session = ? AND rowid > ? LIMIT 2"
        if not (rows := query(self._file, sql, self._session, cursor.get("row", 0))):
            return None
        # Each read gives its entries new ids, so only the cursor keeps them from being counted twice.
        read = [
            entries.Prompt(os.urandom(8).hex(), text, at=at)
            if role == "user"
            else entries.Answer("a", text, True, at=at)
            for _, at, role, text in rows
        ]
        return Batch(entries=read, cursor={"row": rows[-1][0]}, has_more=len(rows) == 2)


class Database(LogSource):
    def find(self, folder, cwd, session_id, everywhere):
        return f"{folder}/all.db#{session_id}"

    def recent(self, folder, cwd, modified_since):
        sessions = query(f"{folder}/all.db", "SELECT DISTINCT session FROM messages WHERE cwd = ?", cwd)
        return [self.describe(f"{folder}/all.db#{session}") for (session,) in sessions]

    def describe(self, location):
        file, _, session = location.rpartition("#")
        ((began, modified),) = query(file, "SELECT min(at), max(at) FROM messages WHERE session = ?", session)
        return LogInfo(location, modified, Header(session_id=session, started_at=began))

    def open(self, location):
        return Rows(location)


class Quill(Client):
    def make_log_source(self):
        return Database()


def test_conversations_in_one_database_are_followed_through_a_restart(watch, home):
    quill = Quill("quill", Rules())
    quill.rules.overlay(RulesText(process="quill"), "the test")
    settings = Settings(tmux_socket=(watch.tmux.socket,), client_dirs={"quill": str(home)})

    def start():
        watch.start().stop()
        watch.engine = Engine(settings, os.environ, watch.hub, home / "quill.db", clients={"quill": quill})

    def say(client, *texts):
        for role, text in zip(("user", "assistant") * len(texts), texts, strict=False):
            row = (client.session_id, str(client.cwd), time.time(), role, text)
            query(home / "all.db", "INSERT INTO messages VALUES (?, ?, ?, ?, ?)", *row)

    query(home / "all.db", "CREATE TABLE messages (session, cwd, at, role, text)")
    notes, essay = (watch.client(name, program="quill") for name in ("notes", "essay"))
    say(notes, "Hello", "Hello.", "Tidy up", "Which folder?")
    say(essay, "Write it", "Task complete.")
    start()
    assert watch.until_state("notes", "idle", "asked").counters.turns == 2
    assert watch.until_state("essay", "complete").title == "Write it"
    start()
    say(notes, "That one", "Task complete.")
    assert watch.until_state("notes", "complete").counters.turns == 3
