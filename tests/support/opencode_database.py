"""Makes an OpenCode database, and writes to it as the client does: in WAL mode, from a connection that stays open."""

import itertools
import json
import sqlite3
import time

SCHEMA = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
CREATE TABLE session (id text PRIMARY KEY, parent_id text, directory text, title text, version text,
    time_created integer, time_updated integer);
CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created integer, time_updated integer, data text);
CREATE TABLE part (id text PRIMARY KEY, message_id text, session_id text, time_created integer, time_updated integer,
    data text);
CREATE INDEX session_parent_idx ON session (parent_id);
CREATE INDEX message_session_time_created_id_idx ON message (session_id, time_created, id);
CREATE INDEX part_message_id_id_idx ON part (message_id, id);
"""
TOKENS = {"total": 1111, "input": 1, "output": 10, "reasoning": 0, "cache": {"read": 100, "write": 1000}}


class OpenCodeDatabase:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.file = folder, folder / "opencode.db"
        self.connection = sqlite3.connect(self.file, isolation_level=None)
        self.connection.executescript(SCHEMA)
        self._numbers = itertools.count(1)

    def put(self, table, **row):
        row = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in row.items()}
        marks = ", ".join("?" * len(row))
        self.connection.execute(f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])

    def load(self, recording):
        """Adds a recording's conversation and its subagents, and returns the conversation's location."""
        files = [recording / "transcript.jsonl", *recording.glob("subagents/*")]
        rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        for row in rows:
            self.put(**row)
        return f"{self.file}#{rows[0]['id']}"

    def session(self, cwd="/shop", title="Fix the cart"):
        name, now = f"ses_{next(self._numbers):026}", _now()
        self.put(
            "session", id=name, directory=str(cwd), title=title, version="1.19.5", time_created=now, time_updated=now
        )
        return name

    def message(self, session, role, *parts, is_open=False, **fields):
        name, now = f"msg_{next(self._numbers):026}", _now()
        data = {"role": role, "time": {"created": now, **({} if is_open else {"completed": now})}, **fields}
        row = {"session_id": session, "time_created": now, "time_updated": now}
        self.put("message", id=name, data=data, **row)
        for part in parts:
            self.put("part", id=f"prt_{next(self._numbers):026}", message_id=name, data=part, **row)
        self.connection.execute("UPDATE session SET time_updated = ? WHERE id = ?", (now, session))
        return name

    def turn(self, session, prompt="Go on", answer="Done.", tokens=TOKENS):
        self.message(session, "user", {"type": "text", "text": prompt})
        parts = {"type": "text", "text": answer}, {"type": "step-finish", "tokens": tokens}
        self.message(session, "assistant", *parts, modelID="claude-sonnet-4-5", finish="stop", tokens=tokens)


def _now():
    return int(time.time() * 1000)
