"""The tables of `history.db`, version by version. What a release has written here is never edited: add a step."""

from panewatch.storage.database import Format, statements

# A `period` is the start of a quarter of an hour, or 0 for records that have no time. Times are Unix seconds.
_HISTORY_1 = statements(
    """CREATE TABLE conversations (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, session_id TEXT NOT NULL,
        folder TEXT NOT NULL, cwd TEXT NOT NULL DEFAULT '', repository TEXT NOT NULL DEFAULT '',
        branch TEXT NOT NULL DEFAULT '', started_at REAL NOT NULL DEFAULT 0, last_at REAL NOT NULL DEFAULT 0,
        ending TEXT NOT NULL DEFAULT '', ended_at REAL NOT NULL DEFAULT 0, error_reason TEXT NOT NULL DEFAULT '',
        title TEXT NOT NULL DEFAULT '', answer TEXT NOT NULL DEFAULT '', has_log INTEGER NOT NULL DEFAULT 0,
        has_text INTEGER NOT NULL DEFAULT 1, last_turn TEXT, UNIQUE (kind, session_id))""",
    "CREATE INDEX conversations_by_time ON conversations (last_at)",
    """CREATE TABLE usage (conversation INTEGER NOT NULL, period INTEGER NOT NULL, branch TEXT NOT NULL,
        model TEXT NOT NULL, prompt_above INTEGER NOT NULL, tier TEXT NOT NULL, region TEXT NOT NULL,
        input INTEGER NOT NULL, output INTEGER NOT NULL, cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL,
        cache_write_1h INTEGER NOT NULL, searches INTEGER NOT NULL,
        PRIMARY KEY (conversation, period, branch, model, prompt_above, tier, region)) WITHOUT ROWID""",
    "CREATE INDEX usage_by_time ON usage (period)",
    """CREATE TABLE activity (conversation INTEGER NOT NULL, period INTEGER NOT NULL, branch TEXT NOT NULL,
        turns INTEGER NOT NULL, commands INTEGER NOT NULL, tool_errors INTEGER NOT NULL, api_errors INTEGER NOT NULL,
        lines_added INTEGER NOT NULL, lines_removed INTEGER NOT NULL,
        PRIMARY KEY (conversation, period, branch)) WITHOUT ROWID""",
    "CREATE INDEX activity_by_time ON activity (period)",
    """CREATE TABLE changes (conversation INTEGER NOT NULL, period INTEGER NOT NULL, file INTEGER NOT NULL,
        path TEXT NOT NULL, lines_added INTEGER NOT NULL, lines_removed INTEGER NOT NULL,
        PRIMARY KEY (conversation, period, file)) WITHOUT ROWID""",
    """CREATE TABLE deliveries (conversation INTEGER NOT NULL, at REAL NOT NULL, kind TEXT NOT NULL,
        reference TEXT NOT NULL, text TEXT NOT NULL)""",
    "CREATE INDEX deliveries_by_conversation ON deliveries (conversation)",
    """CREATE TABLE needs (id TEXT NOT NULL, agent TEXT NOT NULL, conversation INTEGER, kind TEXT NOT NULL,
        since REAL NOT NULL, ended_at REAL NOT NULL, outcome TEXT NOT NULL, PRIMARY KEY (id, agent))""",
    "CREATE INDEX needs_by_conversation ON needs (conversation)",
    """CREATE TABLE logs (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, folder BLOB NOT NULL, location BLOB NOT NULL,
        version TEXT NOT NULL, modified REAL NOT NULL, size INTEGER NOT NULL, session_id TEXT NOT NULL,
        conversation INTEGER NOT NULL, is_subagent INTEGER NOT NULL, malformed INTEGER NOT NULL,
        failed INTEGER NOT NULL, is_cut INTEGER NOT NULL, UNIQUE (kind, location))""",
    "CREATE INDEX logs_by_session ON logs (session_id)",
    "CREATE INDEX logs_by_conversation ON logs (conversation)",
    "CREATE TABLE readings (log INTEGER PRIMARY KEY, record TEXT NOT NULL)",
    "CREATE TABLE counted (event INTEGER PRIMARY KEY, amounts BLOB)",
    "CREATE TABLE marks (name TEXT PRIMARY KEY, value REAL NOT NULL)",
    "CREATE TABLE last_look (id INTEGER PRIMARY KEY CHECK (id = 1), record TEXT NOT NULL)",
)

HISTORY = Format("history.db", (_HISTORY_1,), is_synced=False)
