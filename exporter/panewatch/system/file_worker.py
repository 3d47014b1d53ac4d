"""The process that `FileHelper` starts. A request that hangs holds up no other.

It imports little, to stay small. A message in either direction is its length in four bytes, then a marshalled tuple.
"""

import _thread
import marshal
import os
import sys
from _queue import SimpleQueue

from panewatch.system.git import repository_and_branch
from panewatch.textfile import UnreadableFile, read_bytes

TYPE_CHECKING = False  # Importing `typing` would add a tenth to this process's memory.
if TYPE_CHECKING:
    from typing import Any

_LOCAL_KINDS = ("btrfs", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs")
_writing = _thread.allocate_lock()


def ping() -> None:
    """Answers once the process has started."""


def probe(folder: str) -> bool:
    """Answers once the folder's file system does, and says whether that is known to be on a local disk."""
    # Unlike a file's attributes, this is never answered from a cache.
    os.statvfs(folder)
    path = os.path.realpath(folder) + "/"
    with open("/proc/self/mounts", errors="surrogateescape") as table:
        mounts = [line.split()[1:3] for line in table]
    kinds = {point.replace("\\040", " ").rstrip("/") + "/": kind for point, kind in mounts}
    holder = max((point for point in kinds if path.startswith(point)), key=len)
    return all(kind in _LOCAL_KINDS for point, kind in kinds.items() if point == holder or point.startswith(path))


def describe_project(folder: str) -> tuple[list[str], str, str]:
    """The names of its Markdown files, its repository and its branch."""
    try:
        names = sorted(name for name in os.listdir(folder) if name[-3:].lower() == ".md")
    except OSError:
        names = []
    return names, *repository_and_branch(folder)


def real_paths(paths: tuple[str, ...]) -> list[str]:
    """Gives each path with its symbolic links resolved."""
    return [path if "\0" in path else os.path.realpath(path) for path in paths]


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


class _Workers:
    """There is always a thread to spare, however many hang."""

    def __init__(self) -> None:
        self._requests: SimpleQueue[tuple[int, str, tuple[object, ...]]] = SimpleQueue()
        self._lock, self._idle = _thread.allocate_lock(), 0

    def submit(self, request: "Any") -> None:
        with self._lock:
            if self._idle:
                self._idle -= 1
            else:
                _thread.start_new_thread(self._work, ())
        self._requests.put(request)

    def _work(self) -> None:
        while True:
            number, operation, arguments = self._requests.get()
            try:
                result = globals()[operation](*arguments)
            except (OSError, ValueError):
                result = None
            with self._lock:
                self._idle += 1
            with _writing:
                sys.stdout.buffer.write(framed((number, result)))
                sys.stdout.buffer.flush()


def _serve() -> None:
    workers = _Workers()
    while length := int.from_bytes(sys.stdin.buffer.read(4)):
        workers.submit(marshal.loads(sys.stdin.buffer.read(length)))
    os._exit(0)


if __name__ == "__main__":
    _serve()
