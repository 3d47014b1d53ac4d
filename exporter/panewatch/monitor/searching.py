"""Finds the files that a client describes, and whose they are."""

from functools import lru_cache
from pathlib import Path

from panewatch.clients.client import Client
from panewatch.core.facts import Header, Search
from panewatch.system.files import glob, names_in, read_head, stamp
from panewatch.system.tail import MAX_LINE_BYTES

_HEAD_BYTES = 256 * 1024
_SMALL_FILE_BYTES = 64 * 1024


class _NoHeaderYet(Exception):
    """Raised rather than returned, so that it is not cached."""


def matches(search: Search) -> list[str]:
    return glob(str(search.folder), search.pattern)


def header_of(client: Client, path: str) -> Header | None:
    try:
        return _header(client, path)
    except _NoHeaderYet:
        return None


@lru_cache(maxsize=16384)
def _header(client: Client, path: str) -> Header:
    file = Path(path)
    header = client.read_header(file, read_head(path, MAX_LINE_BYTES if client.is_rewritten(file) else _HEAD_BYTES))
    if not header:
        raise _NoHeaderYet
    return header


def subagent_files(client: Client, searches: tuple[Search, ...], session_id: str) -> list[str]:
    found = [path for search in searches if not search.shared for path in matches(search)]
    shared = [path for search in searches if search.shared for path in matches(search)]
    headers = {path: header for path in shared if (header := header_of(client, path))}
    parents = {session_id}
    # A subagent may have subagents of its own.
    while children := [path for path, header in headers.items() if header.parent_id in parents]:
        found += children
        parents = {headers.pop(path).session_id for path in children}
    return found


def read_tasks(client: Client, search: Search | None) -> list[bool]:
    """Whether each of the client's task files is done."""
    files = [f"{search.folder}/{name}" for name in names_in(str(search.folder), search.pattern)] if search else ()
    return [done for file in files if (done := _task(client, file, stamp(file))) is not None]


@lru_cache(maxsize=8192)
def _task(client: Client, file: str, _: object) -> bool | None:
    return client.read_task(read_head(file, _SMALL_FILE_BYTES))
