"""Converts the records of `agent-state.db` from format 1 to format 2.

It works on plain JSON and imports no record, so that it goes on doing the same when those change.
"""

import json
import logging
import os
import sqlite3
from hashlib import blake2b
from typing import Any

log = logging.getLogger(__name__)

_Json = dict[str, Any]
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
# Format 2 counts such a conversation again.
_UNREADABLE_FIGURES = "null"


def convert_records(database: sqlite3.Connection) -> None:
    for number, path, used_at, text in database.execute("SELECT * FROM conversations_1").fetchall():
        row = (number, path, used_at, _conversation(os.fsdecode(path), text))
        database.execute("INSERT INTO conversations VALUES (?, NULL, NULL, ?, '', '', ?, ?)", row)
    accounts = {name: (used_at, text) for name, used_at, text in database.execute("SELECT * FROM accounts")}
    ids = {}
    for name, text in database.execute("SELECT agent, record FROM agent_state").fetchall():
        try:
            old = json.loads(text)
            record = _agent(old)
        except _UNREADABLE:
            log.warning("The saved record of %s cannot be read. If it still runs, it is found anew.", name)
            database.execute("DELETE FROM agent_state WHERE agent = ?", (name,))
            continue
        ids[name.casefold()] = record["id"]
        conversation = _held_conversation(database, record)
        if account := accounts.pop(name.casefold(), None):
            _add_figures(database, conversation, record["id"], account[0], _figures(account[1], record))
        database.execute("UPDATE agent_state SET record = ? WHERE agent = ?", (json.dumps(record), name))
    for name, (used_at, text) in accounts.items():
        # Format 1 did not say which conversations a departed name had held.
        _add_figures(database, None, f"name:{name}", used_at, _figures(text, None))
    for (name,) in database.execute("SELECT DISTINCT agent FROM transitions").fetchall():
        agent = ids.get(name.casefold(), f"name:{name.casefold()}")
        database.execute("UPDATE transitions SET agent = ? WHERE agent = ?", (agent, name))


def _conversation(path: str, text: str) -> str | None:
    try:
        old = json.loads(text)
        conversation = old.get("conversation", {})
        failures = conversation.get("loops", {}).get("failures", {})
        named = {
            call: dict(zip(("way", "times", "results_since"), each, strict=False)) for call, each in failures.items()
        }
        cursors = {
            "" if file == path else os.path.basename(file): {**mark["position"], "memo": mark["memo"]}
            for file, mark in old.get("bookmarks", {}).items()
        }
        return json.dumps({"conversation": {**conversation, "loops": {"failures": named}}, "cursors": cursors})
    except _UNREADABLE:
        return None


def _agent(old: _Json) -> _Json:
    timeline, process, place = old["timeline"], old["sighting"], old["place"]
    identity = (process["kind"], process["where"], process["pid"], process["process_start"])
    rows = old["rows"]
    return {
        "id": blake2b(
            ascii((place["socket"], old["server"], place["pane"], identity)).encode(), digest_size=6
        ).hexdigest(),
        "server": old["server"],
        "place": place,
        "name": old["name"],
        "name_sources": {"tmux": old["wanted_name"], "is_inherited": True},
        "client": {
            "process": process,
            "log": old["transcript"],
            **{key: old[key] for key in ("session_id", "had_session_file", "last_entry_at", "switched_at")},
        },
        "timeline": {**timeline, "held_clock": timeline["advanced_clock"]},
        "time_spent": {"clock": old["state_clock"]},
        "screen_counts": {"rows": rows, "unconfirmed": old["unconfirmed"], "counted": dict(old["advanced"])},
    }


def _held_conversation(database: sqlite3.Connection, agent: _Json) -> int | None:
    client = agent["client"]
    if not client["log"]:
        return None
    values = (client["process"]["kind"], client["session_id"], os.fsencode(client["log"]))
    database.execute("UPDATE conversations SET kind = ?, session_id = ? WHERE location = ?", values)
    found = database.execute("SELECT id FROM conversations WHERE location = ?", values[2:]).fetchone()
    return int(found[0]) if found else None


def _figures(text: str, agent: _Json | None) -> str:
    """What belongs to the agent itself, and to no conversation, is moved into `agent`."""
    try:
        old = json.loads(text)
        on_screen = agent["screen_counts"]["counted"] if agent else {}
        counts = {name: max(amount - on_screen.get(name, 0), 0) for name, amount in old["counts"].items()}
        usage = [[model, 0, 0, "", "", *tokens, 0] for model, tokens in old["tokens"].items()]
        figures = json.dumps({"counts": counts, "usage": usage, "recorded_dollars": old["dollars"]})
        if agent:
            agent["time_spent"]["by_state"] = dict(old["state_seconds"])
            agent["history_read_at"] = old["history_read_at"]
            agent["screen_counts"]["logged_before"] = counts
    except _UNREADABLE:
        return _UNREADABLE_FIGURES
    return figures


def _add_figures(
    database: sqlite3.Connection, conversation: int | None, agent: str, used_at: float, record: str
) -> None:
    if conversation is None:
        unknown = "INSERT INTO conversations VALUES (NULL, NULL, NULL, NULL, '', '', ?, NULL)"
        conversation = database.execute(unknown, (used_at,)).lastrowid
    database.execute("INSERT INTO figures VALUES (?, ?, ?)", (conversation, agent, record))
