"""Reads another program's SQLite database while it is in use, without locking it or changing any of its files.

SQLite has no such mode. `mode=ro` takes locks, writes to the `-shm` file and creates missing files. `immutable=1`
passes over the write-ahead log, where all recent changes are. So SQLite is given no file at all: it asks us for pages,
and gets each from the log or from the database, as of one commit. A read that a checkpoint may have torn is done again.
"""

import contextlib
import errno
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import apsw

from panewatch.system.files import Stamp, stamp
from panewatch.system.sqlite_wal import WalIndex, read_header

_Found = TypeVar("_Found")
_ATTEMPTS = 8
_SETTLING_SECONDS = 0.06  # until a file's time would show another change
_VFS_NAME = "panewatch-snapshot"
_OPEN_FLAGS = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI


class _Pages:
    """The database as of one commit. To SQLite it is a file, so the methods have its names."""

    def __init__(self, wal: WalIndex) -> None:
        self.wal = wal
        self.main = self.log = -1  # descriptors, which are open only during a read
        self.from_main: set[int] = set()  # the pages that were taken from the database's own file

    def xRead(self, amount: int, offset: int) -> bytes:
        if self.wal.header:
            before, within = divmod(offset, self.wal.page_size)
            if in_log := self.wal.offsets.get(before + 1):
                return os.pread(self.log, amount, in_log + within)
            self.from_main.add(before + 1)
        return os.pread(self.main, amount, offset)

    def xFileSize(self) -> int:
        return self.wal.page_count * self.wal.page_size or os.fstat(self.main).st_size

    def xDeviceCharacteristics(self) -> int:
        return 0

    def xFileControl(self, operation: int, pointer: int) -> bool:
        return False

    def xClose(self) -> None:
        pass


class _FileSystem(apsw.VFS):
    """Opens no file, and hands SQLite the pages that it was last given."""

    def __init__(self) -> None:
        super().__init__(_VFS_NAME, "")
        self._lock = threading.Lock()
        self._pages: _Pages | None = None

    def connect(self, pages: _Pages) -> apsw.Connection:
        with self._lock:
            self._pages = pages
            connection = apsw.Connection("file:snapshot?immutable=1", flags=_OPEN_FLAGS, vfs=_VFS_NAME)
            self._pages = None
        connection.execute("PRAGMA temp_store = MEMORY")
        return connection

    def xOpen(self, name: Any, flags: list[int]) -> Any:
        flags[1] = flags[0]
        return self._pages


_FILE_SYSTEM = _FileSystem()


class SnapshotReader:
    def __init__(self, path: str) -> None:
        # The log is beside the file that a link leads to.
        self._path = os.path.realpath(path)
        self._lock = threading.Lock()
        self._pages = _Pages(WalIndex(b""))
        self._connection: tuple[object, apsw.Connection] | None = None  # with the commit that it shows

    def version(self) -> tuple[Stamp | None, ...] | None:
        """Equal for as long as nothing has been written. None just after a write, when that cannot be told."""
        stamps = stamp(self._path), stamp(f"{self._path}-wal")
        return stamps if all(each.is_settled for each in stamps if each) else None

    def read(self, query: Callable[[apsw.Connection], _Found]) -> _Found:
        """Runs `query` on the latest commit, perhaps more than once. Raises OSError."""
        with self._lock:
            for _ in range(_ATTEMPTS):
                with _opened(self._path) as main, _opened(f"{self._path}-wal", may_lack=True) as log:
                    if found := self._attempt(query, main, log):
                        return found[0]
                self._connection = None
            raise OSError(errno.EBUSY, "It changes too fast to be read", self._path)

    def _attempt(self, query: Callable[[apsw.Connection], _Found], main: int, log: int) -> tuple[_Found] | None:
        """None if what it read may be of more than one commit."""
        before, header, pages = stamp(self._path), read_header(log), self._pages
        if not header and before and not before.is_settled:
            time.sleep(_SETTLING_SECONDS)
        if header != pages.wal.header:
            pages.wal = WalIndex(header)
        pages.main, pages.log, pages.from_main = main, log, set()
        pages.wal.advance(log)
        commit = (header, pages.wal.end, before and before.inode) if header else before
        try:
            if not self._connection or self._connection[0] != commit:
                self._connection = commit, _FILE_SYSTEM.connect(pages)
            found = query(self._connection[1])
        except (apsw.Error, UnicodeDecodeError) as error:
            self._connection = None
            if self._may_be_torn(before):
                return None
            raise OSError(errno.EIO, str(error), self._path) from None
        return None if self._may_be_torn(before) else (found,)

    def _may_be_torn(self, before: Stamp | None) -> bool:
        pages = self._pages
        # A checkpoint copies only pages that are in the log, so it can spoil only those that came after our commit.
        changed = pages.wal.advance(pages.log)
        with _opened(f"{self._path}-wal", may_lack=True) as log:
            if read_header(log) != pages.wal.header:
                return True
        now = stamp(self._path)
        if not (pages.wal.header and before and now):
            return now != before
        return now.size < before.size or not changed.isdisjoint(pages.from_main)


@contextlib.contextmanager
def _opened(path: str, may_lack: bool = False) -> Iterator[int]:
    """-1 for a file that may be lacking, and is."""
    try:
        # Non-blocking, in case it is a named pipe.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        if not may_lack:
            raise
        descriptor = -1
    try:
        yield descriptor
    finally:
        if descriptor >= 0:
            os.close(descriptor)
