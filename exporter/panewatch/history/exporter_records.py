"""Takes from `agent-state.db` what only the exporter knows: the needs that it saw, and the folders that agents used."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from panewatch.history.metadata import get_metadata, set_metadata
from panewatch.storage.formats import AGENT_STATE

# A need may be saved well after it ended, and its conversation indexed later still.
_LOOK_BACK_SECONDS = 86400


def folders(state_dir: Path) -> set[tuple[str, str]]:
    """Each client's kind with a folder. An agent may have been given one of its own, as for another account."""
    query = "SELECT DISTINCT json_extract(record, '$.kind'), json_extract(record, '$.folder') FROM roster"
    return {(kind, folder) for kind, folder in _rows(state_dir, query) if kind and folder}


def copy_needs(database: sqlite3.Connection, state_dir: Path) -> None:
    since = (get_metadata(database, "needs_until") or 0) - _LOOK_BACK_SECONDS
    query = """SELECT need.id, name, conversations.kind, session_id, need.kind, since, ended_at, outcome
        FROM ended_needs AS need LEFT JOIN conversations ON conversations.id = conversation WHERE ended_at > ?"""
    if not (needs := _rows(state_dir, query, (since,))):
        return
    database.executemany(
        """INSERT INTO needs
        VALUES (?, ?, (SELECT id FROM conversations WHERE kind = ? AND session_id = ?), ?, ?, ?, ?)
        ON CONFLICT (id, agent) DO UPDATE SET conversation = excluded.conversation WHERE conversation IS NULL""",
        needs,
    )
    set_metadata(database, "needs_until", min(max(need[6] for need in needs), time.time()))
    # A wait that was timed from the log gives way to the exporter's record of it.
    database.execute(
        """DELETE FROM needs WHERE agent = '' AND EXISTS (SELECT 1 FROM needs AS seen
        WHERE seen.conversation = needs.conversation AND seen.agent != '' AND seen.kind != 'review'
        AND seen.since < needs.ended_at - 1 AND seen.ended_at > needs.since + 1)"""
    )


def _rows(state_dir: Path, query: str, values: Sequence[object] = ()) -> list[Any]:
    """Empty where no exporter has run, or its file is of another format or damaged. The exporter deals with those."""
    address = f"{(state_dir / AGENT_STATE.file_name).as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=2.0)) as database:
        return database.execute(query, values).fetchall()
    return []
