"""The tables of each database, version by version. What a release has written here is never edited: add a step."""

import sqlite3

from panewatch.storage.database import Format, statements
from panewatch.storage.upgrade_to_2 import convert_records

_AGENT_STATE_1 = statements(
    """CREATE TABLE IF NOT EXISTS agent_state (agent TEXT PRIMARY KEY, session TEXT NOT NULL, state TEXT NOT NULL,
        reason TEXT, progress INTEGER, since REAL NOT NULL, record TEXT NOT NULL)""",
    "CREATE TABLE IF NOT EXISTS accounts (name TEXT PRIMARY KEY, used_at REAL NOT NULL, record TEXT NOT NULL)",
    """CREATE TABLE IF NOT EXISTS conversations (id INTEGER PRIMARY KEY, path BLOB UNIQUE NOT NULL,
        used_at REAL NOT NULL, record TEXT NOT NULL)""",
    "CREATE TABLE IF NOT EXISTS counted (event INTEGER PRIMARY KEY, conversation INTEGER NOT NULL, amounts BLOB)",
    "CREATE TABLE IF NOT EXISTS transitions (name TEXT NOT NULL, at REAL NOT NULL, state TEXT NOT NULL, reason TEXT)",
    "CREATE TABLE IF NOT EXISTS totals (name TEXT PRIMARY KEY, value REAL NOT NULL)",
)


def _agent_state_2(database: sqlite3.Connection) -> None:
    statements(
        "ALTER TABLE conversations RENAME TO conversations_1",
        """CREATE TABLE conversations (id INTEGER PRIMARY KEY, kind TEXT, session_id TEXT, location BLOB,
            repository TEXT NOT NULL, branch TEXT NOT NULL, used_at REAL NOT NULL, record TEXT)""",
        "CREATE INDEX conversations_by_session ON conversations (session_id)",
        "CREATE INDEX conversations_without_session ON conversations (location) WHERE session_id IS NULL",
        """CREATE TABLE figures (conversation INTEGER NOT NULL, agent TEXT NOT NULL, record TEXT NOT NULL,
            PRIMARY KEY (conversation, agent))""",
        "CREATE INDEX figures_by_agent ON figures (agent)",
        """CREATE TABLE ended_needs (id TEXT NOT NULL, agent TEXT NOT NULL, name TEXT NOT NULL, conversation INTEGER,
            kind TEXT NOT NULL, since REAL NOT NULL, ended_at REAL NOT NULL, outcome TEXT NOT NULL)""",
        "CREATE TABLE outbox (id TEXT PRIMARY KEY, record TEXT NOT NULL)",
        "CREATE TABLE roster (id TEXT PRIMARY KEY, record TEXT NOT NULL)",
        "ALTER TABLE transitions RENAME COLUMN name TO agent",
        # In version 1 the alert receiver made this table by itself, so it may or may not be there.
        """CREATE TABLE IF NOT EXISTS alerts (fingerprint TEXT NOT NULL, starts_at TEXT NOT NULL, status TEXT NOT NULL,
            alertname TEXT NOT NULL, agent TEXT, first_received REAL NOT NULL, last_received REAL NOT NULL,
            repeats INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (fingerprint, starts_at))""",
    )(database)
    convert_records(database)
    statements("DROP TABLE conversations_1", "DROP TABLE accounts")(database)


_SUPERVISOR_1 = statements(
    """CREATE TABLE audit (id INTEGER PRIMARY KEY, at REAL NOT NULL, mode TEXT NOT NULL, agent TEXT NOT NULL,
        kind TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL, why TEXT NOT NULL)""",
    """CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, origin TEXT NOT NULL UNIQUE, mode TEXT NOT NULL,
        kind TEXT NOT NULL, sender TEXT NOT NULL, recipient TEXT NOT NULL, text TEXT NOT NULL, tag TEXT NOT NULL,
        priority INTEGER NOT NULL, created_at REAL NOT NULL, status TEXT NOT NULL, status_at REAL NOT NULL,
        awaited INTEGER NOT NULL, pid INTEGER)""",
    "CREATE INDEX messages_by_status ON messages (status)",
    "CREATE INDEX messages_by_time ON messages (created_at)",
    "CREATE INDEX messages_awaited ON messages (awaited) WHERE awaited",
    """CREATE TABLE escalations (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, reason TEXT NOT NULL,
        agents TEXT NOT NULL, text TEXT NOT NULL, since REAL NOT NULL, closed_at REAL)""",
    "CREATE UNIQUE INDEX escalations_open ON escalations (key) WHERE closed_at IS NULL",
    """CREATE TABLE registry (id INTEGER PRIMARY KEY, rank REAL NOT NULL, at REAL NOT NULL, folded TEXT NOT NULL,
        agent TEXT NOT NULL, session_id TEXT NOT NULL, kind TEXT NOT NULL, cwd TEXT NOT NULL, socket TEXT NOT NULL,
        session TEXT NOT NULL)""",
    "CREATE INDEX registry_by_name ON registry (folded, rank)",
)

_SUPERVISOR_2 = statements(
    "ALTER TABLE messages ADD COLUMN sender_id TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE messages ADD COLUMN recipient_id TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE messages ADD COLUMN address TEXT NOT NULL DEFAULT ''",
    "CREATE TABLE taken (id INTEGER PRIMARY KEY, said TEXT NOT NULL UNIQUE)",
    """CREATE TABLE known_agents (name TEXT NOT NULL, socket TEXT NOT NULL, session TEXT NOT NULL, agent TEXT NOT NULL,
        repository TEXT NOT NULL, seen_at REAL NOT NULL, PRIMARY KEY (name, socket, session, agent))""",
)

AGENT_STATE = Format("agent-state.db", (_AGENT_STATE_1, _agent_state_2), is_synced=False)
SUPERVISOR = Format("supervisor.db", (_SUPERVISOR_1, _SUPERVISOR_2), is_synced=True)
