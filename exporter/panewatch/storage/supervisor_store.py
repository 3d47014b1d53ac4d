"""`supervisor.db`: the audit trail, the message queue, escalations and the registry. Each write is synced."""

import contextlib
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.storage.database import connect, transaction
from panewatch.storage.formats import SUPERVISOR

MAX_AUDIT_ROWS, MAX_ENDED_ROWS, KEPT_SECONDS = 50_000, 5_000, 90 * 86400
_LONGEST_DETAIL = 2000


class AuditRow(Struct, frozen=True):
    at: float
    mode: str
    agent: str
    kind: str  # answer, message, dialog, chore, escalation, launch or key
    action: str
    subject: str
    why: str


class SupervisorStore:
    """For one thread. Text that SQLite cannot hold, such as an undecodable path, is stored with `?` in it."""

    def __init__(self, state_dir: str, mode: str) -> None:
        self.path, self.mode = Path(state_dir) / SUPERVISOR.file_name, mode
        self._on_commit: list[Callable[[], None]] = []
        try:
            self._db = connect(self.path, SUPERVISOR)
        except (OSError, sqlite3.Error) as error:
            raise unusable(self.path, error) from None

    def close(self) -> None:
        self._db.close()

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        storable = [each.encode(errors="replace").decode() if isinstance(each, str) else each for each in values]
        return self._db.execute(sql, storable)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self.run(sql, *values).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Within another, it is a part of that one."""
        if self._db.in_transaction:
            yield
            return
        self._on_commit = []
        with transaction(self._db):
            yield
        for action in self._on_commit:
            action()

    def on_commit(self, action: Callable[[], None]) -> None:
        """It runs only if the present transaction is written."""
        self._on_commit.append(action)

    def record(self, agent: str, kind: str, action: str, subject: str = "", why: str = "") -> None:
        values = (time.time(), self.mode, agent, kind, action, subject[:_LONGEST_DETAIL], printable(why)[:500])
        self.run("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *values)

    def prune(self, now: float) -> None:
        oldest = now - KEPT_SECONDS
        with self.transaction():
            self.run("DELETE FROM audit WHERE at < ? OR id <= (SELECT max(id) FROM audit) - ?", oldest, MAX_AUDIT_ROWS)
            self.run("DELETE FROM taken WHERE id <= (SELECT max(id) FROM taken) - ?", MAX_AUDIT_ROWS)
            self.run(
                """DELETE FROM messages WHERE status NOT IN ('queued', 'needs_approval', 'typed', 'entered')
                AND (created_at < ? OR id <= (SELECT max(id) FROM messages) - ?)""",
                *(oldest, MAX_ENDED_ROWS),
            )
            self.run(
                """DELETE FROM escalations WHERE closed_at IS NOT NULL
                AND (closed_at < ? OR id <= (SELECT max(id) FROM escalations) - ?)""",
                *(oldest, MAX_ENDED_ROWS),
            )


def unusable(path: Path, error: Exception) -> UserError:
    cause = getattr(error, "strerror", None) or error
    return UserError(f"Cannot use {path}: {cause}. Check its disk and permissions, or move it away to start afresh.")


@contextlib.contextmanager
def opened(state_dir: str) -> Iterator[SupervisorStore]:
    """For a command, beside the exporter or without one."""
    store = SupervisorStore(state_dir, "off")
    try:
        yield store
    except sqlite3.Error as error:
        raise unusable(store.path, error) from None
    finally:
        store.close()


def read_audit(state_dir: str, limit: int, agent: str | None = None) -> list[AuditRow]:
    """The last `limit` rows, oldest first."""
    sql = """SELECT at, mode, agent, kind, action, subject, why FROM audit
        WHERE ? IS NULL OR agent = ? COLLATE NOCASE ORDER BY id DESC LIMIT ?"""
    with opened(state_dir) as store:
        return [AuditRow(*row) for row in reversed(store.rows(sql, agent, agent, limit))]
