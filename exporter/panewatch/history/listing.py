"""Finds the clients' logs, and tells which of them differ from what the index has read."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from panewatch.clients.log import ListedLog, LogSource
from panewatch.collect.client_folder import client_folder, named_folder
from panewatch.config.settings import Settings

# Is told how many bytes have been read, and how many there are to read.
Progress = Callable[[int, int], None]

# A log that ends in part of a record may just be in the middle of a write.
_CUT_AFTER_SECONDS = 60.0


class Problem(NamedTuple):
    """A log or a folder that could not be counted in full."""

    location: str
    cause: str


class ClientFolder(NamedTuple):
    kind: str
    path: str
    source: LogSource


class ChangedLog(NamedTuple):
    folder: ClientFolder
    log: ListedLog
    size_read: int  # by earlier updates


class Listing(NamedTuple):
    changed: list[ChangedLog]  # the oldest first, so that a conversation is counted before its forks
    deleted: list[int]  # ids in the table `logs`
    problems: list[Problem]


class _KnownLog(NamedTuple):
    id: int
    folder: bytes
    version: str
    size: int


def unreadable(location: str, error: OSError) -> Problem:
    return Problem(location, f"it cannot be read ({(error.strerror or str(error)).lower()})")


def client_folders(
    database: sqlite3.Connection,
    sources: Mapping[str, LogSource],
    settings: Settings,
    environ: Mapping[str, str],
    of_agents: Collection[tuple[str, str]],
) -> list[ClientFolder]:
    """Each client's own. Unless a setting names that, also those that agents have used or that were indexed before."""
    indexed = database.execute("SELECT DISTINCT kind, folder FROM logs")
    others = sorted({*of_agents, *((kind, os.fsdecode(path)) for kind, path in indexed)})
    folders: dict[tuple[str, str], ClientFolder] = {}
    for kind, source in sources.items():
        paths = [client_folder(kind, source, settings, environ)]
        if not named_folder(kind, source, settings):
            paths += [path for other, path in others if other == kind]
        for path in filter(None, paths):
            folders.setdefault((kind, os.path.realpath(path)), ClientFolder(kind, os.path.abspath(path), source))
    return [*folders.values()]


def list_logs(database: sqlite3.Connection, folders: Sequence[ClientFolder]) -> Listing:
    rows = database.execute("SELECT kind, location, id, folder, version, size FROM logs")
    known = {(kind, os.fsdecode(location)): _KnownLog(*rest) for kind, location, *rest in rows}
    changed, problems, listed = [], [], set()
    for folder in folders:
        for log in folder.source.list_all(folder.path, lambda *fault: problems.append(unreadable(*fault))):
            if (key := (folder.kind, log.location)) not in listed:
                listed.add(key)
                if not (before := known.get(key)) or before.version != log.version:
                    changed.append(ChangedLog(folder, log, before.size if before and before.size <= log.size else 0))
    searched = {(folder.kind, os.fsencode(folder.path)) for folder in folders}
    unlisted = tuple(each.location for each in problems)
    deleted = [
        log.id
        for (kind, location), log in known.items()
        if (kind, location) not in listed and (kind, log.folder) in searched and not location.startswith(unlisted)
    ]
    changed.sort(key=lambda each: (each.folder.source.created_at(each.log), each.log.location))
    return Listing(changed, deleted, problems)


def forget_deleted(database: sqlite3.Connection, logs: Sequence[int]) -> None:
    """Their figures stay, as does the memory of what was counted, in case they come back."""
    for log in logs:
        owners = database.execute("SELECT conversation FROM logs WHERE id = ?", (log,)).fetchall()
        database.execute("DELETE FROM logs WHERE id = ?", (log,))
        database.execute("DELETE FROM readings WHERE log = ?", (log,))
        database.executemany(
            """UPDATE conversations SET has_log = EXISTS
            (SELECT 1 FROM logs WHERE conversation = conversations.id AND NOT is_subagent) WHERE id = ?""",
            owners,
        )


def problems_in_logs(database: sqlite3.Connection, now: float) -> Iterator[Problem]:
    query = """SELECT location, malformed + (is_cut AND modified < ?), failed FROM logs
        WHERE malformed OR failed OR is_cut"""
    for location, damaged, failed in database.execute(query, (now - _CUT_AFTER_SECONDS,)):
        if damaged:
            yield Problem(os.fsdecode(location), f"{_records(damaged)} damaged; the rest of it is counted")
        if failed:
            yield Problem(os.fsdecode(location), f"{_records(failed)} left out by a fault in panewatch itself")


def _records(count: int) -> str:
    return "1 record is" if count == 1 else f"{count:,} records are"
