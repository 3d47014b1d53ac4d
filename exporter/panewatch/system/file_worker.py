"""The process that `FileHelper` starts. Each request has a thread, so one that hangs holds up no other.

It imports little, to stay small. A message in either direction is its length in four bytes, then a marshalled tuple.
"""

import _thread
import marshal
import os
import sys

from panewatch.system.git import repository_and_branch
from panewatch.textfile import UnreadableFile, read_bytes

TYPE_CHECKING = False  # Importing `typing` would add a tenth to this process's memory.
if TYPE_CHECKING:
    from typing import Any

_writing = _thread.allocate_lock()


def ping() -> None:
    """Answers once the process has started."""


def probe(folder: str) -> None:
    """Answers once the folder's file system does. Unlike a file's attributes, this is never answered from a cache."""
    os.statvfs(folder)


def describe_project(folder: str) -> tuple[list[str], str, str]:
    """The names of its Markdown files, its repository and its branch."""
    try:
        names = sorted(name for name in os.listdir(folder) if name[-3:].lower() == ".md")
    except OSError:
        names = []
    return names, *repository_and_branch(folder)


def read_if_changed(path: str, known: object, max_bytes: int) -> tuple[object, bytes | str | None]:
    """The file's stamp, and unless that is the `known` one, its bytes or why they cannot be read."""
    found = os.stat(path)
    if (stamp := (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)) == known:
        return stamp, None
    try:
        return stamp, read_bytes(path, max_bytes)
    except UnreadableFile as error:
        return stamp, str(error)


def framed(message: tuple["Any", ...]) -> bytes:
    data = marshal.dumps(message)
    return len(data).to_bytes(4) + data


def _answer(number: int, operation: str, arguments: tuple[object, ...]) -> None:
    try:
        result = globals()[operation](*arguments)
    except (OSError, ValueError):
        result = None
    with _writing:
        sys.stdout.buffer.write(framed((number, result)))
        sys.stdout.buffer.flush()


def _serve() -> None:
    while length := int.from_bytes(sys.stdin.buffer.read(4)):
        _thread.start_new_thread(_answer, marshal.loads(sys.stdin.buffer.read(length)))
    os._exit(0)


if __name__ == "__main__":
    _serve()
