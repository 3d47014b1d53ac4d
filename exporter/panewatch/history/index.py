"""Opens `history.db`, and brings it up to date with the clients' logs."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from panewatch.clients.log_sources import load_log_sources
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.history import exporter_records, retention
from panewatch.history.listing import (
    ClientFolder,
    Problem,
    Progress,
    client_folders,
    forget_deleted,
    list_logs,
    problems_in_logs,
)
from panewatch.history.metadata import set_metadata
from panewatch.storage.database import connect, is_damage, set_aside, transaction
from panewatch.storage.history_format import HISTORY

__all__ = [
    "Problem",
    "Progress",
    "Update",
    "explained_errors",
    "folders_to_read",
    "open_index",
    "opened_index",
    "update_index",
]

log = logging.getLogger(__name__)

_LOCK_SECONDS = 60.0
_FULL_BELOW_BYTES = 1_000_000
_CACHE_KILOBYTES = 32_000


class Update(NamedTuple):
    problems: Sequence[Problem] = ()  # all that stand, and not only those of the logs that were read this time
    logs_read: int = 0
    folders: Sequence[str] = ()  # the clients' folders in which it looked


def open_index(settings: Settings) -> sqlite3.Connection:
    """A file that is no database is set aside, and a new one begun. Raises UserError."""
    file = _file(settings)
    with explained_errors(settings):
        try:
            database = connect(file, HISTORY, timeout=_LOCK_SECONDS)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            log.warning("%s It is being made anew.", _set_aside(file, error))
            database = connect(file, HISTORY, timeout=_LOCK_SECONDS)
        # Text that is purged or replaced must not linger in the file's free space.
        database.execute("PRAGMA secure_delete = ON")
    return database


@contextmanager
def opened_index(settings: Settings) -> Iterator[sqlite3.Connection]:
    """Closes it afterwards, and turns the errors of queries into UserError too."""
    with closing(open_index(settings)) as database, explained_errors(settings):
        yield database


def update_index(
    database: sqlite3.Connection,
    settings: Settings,
    environ: Mapping[str, str],
    progress: Progress | None = None,
    *,
    figures_only: bool = False,
) -> Update:
    """Raises UserError if the index cannot be written. What was saved until then stays.

    With `figures_only`, it leaves it to a later update to tell how the last answers ended their conversations.
    """
    began, state_dir = time.time(), Path(settings.state_dir)
    with explained_errors(settings):
        database.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        folders = folders_to_read(database, settings, environ)
        listing = list_logs(database, folders)
        unreadable = []
        # These two take longer to load than an update takes that finds nothing new.
        if listing.changed:
            from panewatch.history.indexer import Indexer

            unreadable = Indexer(database, keeps_text=settings.history.text_days != 0).read(listing.changed, progress)
        if not figures_only:
            from panewatch.history.endings import settle

            settle(database)
        with transaction(database):
            forget_deleted(database, listing.deleted)
            exporter_records.copy_needs(database, state_dir)
            set_metadata(database, "updated_at", began)
        retention.expire(database, settings.history.text_days, time.time())
        problems = [*listing.problems, *unreadable, *problems_in_logs(database, time.time())]
    return Update(sorted(problems), len(listing.changed) - len(unreadable), [each.path for each in folders])


def folders_to_read(database: sqlite3.Connection, settings: Settings, environ: Mapping[str, str]) -> list[ClientFolder]:
    of_agents = exporter_records.folders(Path(settings.state_dir))
    return client_folders(database, load_log_sources(), settings, environ, of_agents)


@contextmanager
def explained_errors(settings: Settings) -> Iterator[None]:
    """Turns an error of the index into a UserError. A damaged index is set aside, so that the next try works."""
    file = _file(settings)
    try:
        yield
    except sqlite3.Error as error:
        if hasattr(error, "sqlite_errorcode") and is_damage(error):
            raise UserError(f"{_set_aside(file, error)} Try again, and it will be made anew.") from None
        cause = "the disk is full" if _is_disk_full(file) else error
        raise UserError(f"Cannot use the index {file}: {cause}. What it holds is kept.") from None
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise UserError(f"Cannot use the index {file}: {error.strerror or error}.") from None


def _file(settings: Settings) -> Path:
    return Path(settings.state_dir) / HISTORY.file_name


def _is_disk_full(file: Path) -> bool:
    """SQLite often reports that only as an I/O error."""
    try:
        disk = os.statvfs(file.parent)
    except OSError:
        return False
    return disk.f_bavail * disk.f_frsize < _FULL_BELOW_BYTES


def _set_aside(file: Path, error: sqlite3.Error) -> str:
    return f"The index is damaged ({error}), and is kept as {set_aside(file)}."
