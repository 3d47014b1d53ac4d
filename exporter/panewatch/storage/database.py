"""The one way to open a database: it checks the format's version, backs the file up, and migrates it."""

import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from panewatch.errors import UserError

log = logging.getLogger(__name__)

Migration = Callable[[sqlite3.Connection], None]


class Format(NamedTuple):
    """A database's file and its versions. docs/reference/storage.md describes each."""

    file_name: str
    # The first makes version 1 from nothing, the second makes version 2 from that, and so on. A released one is final.
    migrations: Sequence[Migration]
    is_synced: bool  # each transaction must survive a loss of power, and not only a kill

    @property
    def version(self) -> int:
        return len(self.migrations)


def statements(*sql: str) -> Migration:
    def migrate(database: sqlite3.Connection) -> None:
        for statement in sql:
            database.execute(statement)

    return migrate


def connect(file: Path | None, form: Format, *, check: bool = False, timeout: float = 2.0) -> sqlite3.Connection:
    """With no file, nothing is kept. `check` reads all of it for damage. Raises sqlite3.Error or OSError."""
    if file:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _create_private(file)
    database = sqlite3.connect(file or ":memory:", timeout=timeout, isolation_level=None, check_same_thread=False)
    try:
        if (version := _version(database)) > form.version:
            raise UserError(
                f"{file} is from a newer panewatch (format {version}; this one knows {form.version}). "
                "Upgrade panewatch, or use another --state-dir."
            )
        if check and (finding := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(" ".join(finding.split()))
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(f"PRAGMA synchronous = {'FULL' if form.is_synced else 'NORMAL'}")
        database.execute("PRAGMA journal_size_limit = 4194304")
        if version < form.version:
            _migrate(database, file, form)
    except BaseException:
        database.close()
        raise
    return database


def transaction(database: sqlite3.Connection) -> contextlib.AbstractContextManager[None]:
    """All is written or none. Within another transaction, it is a part of that one."""
    return _transaction(database, "BEGIN IMMEDIATE")


def read_transaction(database: sqlite3.Connection) -> contextlib.AbstractContextManager[None]:
    """Several queries see the database as it was at one moment. It keeps no writer waiting."""
    return _transaction(database, "BEGIN")


@contextlib.contextmanager
def _transaction(database: sqlite3.Connection, begin: str) -> Iterator[None]:
    if database.in_transaction:
        yield
        return
    database.execute(begin)
    with database:
        yield


def is_damage(error: sqlite3.Error) -> bool:
    """As opposed to a full disk, a lock or a lack of permission."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(file: Path) -> str:
    """Returns the name under which it is kept."""
    kept = f"{file}.damaged-{time.strftime('%Y%m%dT%H%M%S')}-{os.getpid()}"
    for suffix in ("-wal", "-shm", ""):
        if os.path.lexists(f"{file}{suffix}"):
            os.rename(f"{file}{suffix}", f"{kept}{suffix}")
    return kept


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _create_private(file: Path) -> None:
    # Only if it is missing: closing any descriptor of the file would drop this process's locks on it.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))


def _migrate(database: sqlite3.Connection, file: Path | None, form: Format) -> None:
    """In one transaction, so that a kill at any point leaves the old version whole."""
    with transaction(database):
        # Another process may have done it while this one waited for the lock.
        if (version := _version(database)) >= form.version:
            return
        backup = _back_up(file, version) if file and version else None
        for migration in form.migrations[version:]:
            migration(database)
        database.execute(f"PRAGMA user_version = {form.version}")
    if backup:
        log.info("%s is now in format %d. As it was before, it is kept as %s.", file, form.version, backup.name)


def _back_up(file: Path, version: int) -> Path:
    """The copy takes its name only once it is whole and on the disk."""
    backup, draft = Path(f"{file}.v{version}.backup"), Path(f"{file}.v{version}.draft")
    for leftover in (draft, Path(f"{draft}-journal")):
        leftover.unlink(missing_ok=True)
    try:
        _create_private(draft)
        with contextlib.closing(sqlite3.connect(file)) as source, contextlib.closing(sqlite3.connect(draft)) as target:
            source.backup(target)
        _sync(draft)
        draft.replace(backup)
        _sync(file.parent)
    finally:
        draft.unlink(missing_ok=True)
    return backup


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
