"""Cheap answers to "has it changed?" and "what is in this folder?"."""

import fnmatch
import os
import stat
import time
from typing import NamedTuple

from panewatch.system.cache import RecentCache

# File times are coarse, so a file changed this recently may change again without its time moving.
_SETTLED_NANOSECONDS = 50_000_000


class Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    changed_ns: int  # also moves with its permissions
    is_file: bool

    @property
    def is_settled(self) -> bool:
        return abs(time.time_ns() - self.changed_ns) > _SETTLED_NANOSECONDS


def stamp(path: str) -> Stamp | None:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return Stamp(found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns, stat.S_ISREG(found.st_mode))


def has_changed(path: str, known: Stamp | None) -> bool:
    """Whether `stamp` would differ, at half its cost."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return known is not None
    return (
        known is None
        or known.changed_ns != found.st_ctime_ns
        or known.size != found.st_size
        or known.inode != found.st_ino
    )


def read_head(path: str, limit: int) -> bytes:
    """The start of a file; nothing if it cannot be read."""
    try:
        # Non-blocking, in case it is a named pipe.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size)) or b""
    except (OSError, ValueError):
        return b""


def read_end(path: str, limit: int) -> bytes:
    """The end of a file; nothing if it cannot be read."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - limit))
            return file.read(limit) or b""
    except (OSError, ValueError):
        return b""


_listings: RecentCache[tuple[str, str], tuple[Stamp, tuple[str, ...]]] = RecentCache()


def names_in(folder: str, pattern: str = "*") -> tuple[str, ...]:
    """The same tuple again for as long as the folder stands unchanged."""
    if not (now := stamp(folder)):
        return ()
    if (known := _listings.get((folder, pattern))) and known[0] == now:
        return known[1]
    is_settled = now.is_settled
    try:
        names = tuple(sorted(fnmatch.filter(os.listdir(folder), pattern)))
    except OSError:
        names = ()
    if is_settled:
        _listings[folder, pattern] = (now, names)
    return names


def glob(folder: str, pattern: str) -> list[str]:
    """The paths under `folder`, which is taken literally, that match `pattern`."""
    paths = [folder]
    for part in pattern.split("/"):
        if is_literal := not any(mark in part for mark in "*?["):
            paths = [f"{path}/{part}" for path in paths]
        else:
            paths = [f"{path}/{name}" for path in paths for name in names_in(path, part)]
    return [path for path in paths if stamp(path)] if is_literal else paths
