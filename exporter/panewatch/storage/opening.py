"""Opens the state folder and its database, whatever condition they are in."""

import fcntl
import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from panewatch.errors import UserError

log = logging.getLogger(__name__)

FILE_NAME = "agent-state.db"
SCHEMA_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS agent_state (
  agent TEXT PRIMARY KEY, session TEXT NOT NULL, state TEXT NOT NULL, reason TEXT, progress INTEGER,
  since REAL NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS accounts (name TEXT PRIMARY KEY, used_at REAL NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS conversations (
  id INTEGER PRIMARY KEY, path BLOB UNIQUE NOT NULL, used_at REAL NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS counted (event INTEGER PRIMARY KEY, conversation INTEGER NOT NULL, amounts BLOB);
CREATE TABLE IF NOT EXISTS transitions (name TEXT NOT NULL, at REAL NOT NULL, state TEXT NOT NULL, reason TEXT);
CREATE TABLE IF NOT EXISTS totals (name TEXT PRIMARY KEY, value REAL NOT NULL);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the folder for one exporter. The system lets go of it however that one ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder / "exporter.lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise UserError(
            f"Cannot use the state folder {folder}: {error.strerror}. Name another with --state-dir."
        ) from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another panewatch already uses the state folder {folder}. Stop it, or name another with --state-dir."
            ) from None
        yield
    finally:
        os.close(descriptor)


def open_database(file: Path | None) -> sqlite3.Connection:
    """With no file, nothing is kept."""
    if file is None:
        return _connected(":memory:")
    try:
        try:
            return _connected(file)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            set_aside(file, error)
            return _connected(file)
    except (sqlite3.Error, OSError) as error:
        raise UserError(
            f"Cannot open {file}: {error}. Free some space, mend its permissions, or use another --state-dir."
        ) from None


def is_damage(error: sqlite3.Error) -> bool:
    """As opposed to a full disk, a lock or a lack of permission."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def set_aside(file: Path, cause: Exception) -> None:
    kept = f"{file}.damaged-{time.strftime('%Y%m%dT%H%M%S')}-{os.getpid()}"
    for suffix in ("-wal", "-shm", ""):
        if os.path.lexists(f"{file}{suffix}"):
            os.rename(f"{file}{suffix}", f"{kept}{suffix}")
    log.warning(
        "%s is damaged (%s). It is kept as %s, and counts are read again from the transcripts.", file, cause, kept
    )


def _connected(file: Path | str) -> sqlite3.Connection:
    if isinstance(file, Path) and not file.exists():
        # It holds the last answer and any pending command of each conversation.
        file.touch(mode=0o600)
    database = sqlite3.connect(file, timeout=1.0, isolation_level=None, check_same_thread=False)
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise UserError(
                f"{file} is from a newer panewatch (schema version {version}; this one knows {SCHEMA_VERSION}). "
                "Upgrade panewatch, or use another --state-dir."
            )
        if (finding := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(" ".join(finding.split()))
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA journal_size_limit = 4194304")
        if version < SCHEMA_VERSION:
            database.executescript(_SCHEMA)
    except BaseException:
        database.close()
        raise
    return database
