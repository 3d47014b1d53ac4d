"""Reads the whole lines that a file of JSON records has gained, and notices when it has been cut or replaced."""

import io
import os
import zlib
from typing import NamedTuple

import msgspec

from panewatch.system.files import Stamp, stamp

MAX_LINE_BYTES = 64 * 1024 * 1024
CHUNK_BYTES = 256 * 1024
_CHECKED_BYTES = 1024


class Position(NamedTuple):
    offset: int = 0
    checksum: int = 0  # of the bytes just before `offset`


class Chunk(NamedTuple):
    lines: list[bytes]
    end: Position
    has_more: bool = False
    restarted: bool = False  # what was read before is no longer there, so these are the file's first lines
    oversized: int = 0  # lines that were passed over


class Tail:
    def __init__(self, path: str, whole: bool = False, chunks: int = 1) -> None:
        """A `whole` file is saved anew each time, and all of it is then its one line. `chunks` are read at a time."""
        self._path, self._whole, self._most_bytes = path, whole, chunks * CHUNK_BYTES
        self._read_to_end: Stamp | None = None
        self.size = 0  # of the file, when it was last read

    def read(self, position: Position) -> Chunk | None:
        """None if there is nothing new. Raises FileNotFoundError, or once for each change of the file, OSError."""
        if not (now := stamp(self._path)):
            raise FileNotFoundError(self._path)
        if now == self._read_to_end or not now.is_file:
            return None
        self._read_to_end, self.size = now, now.size
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            if self._whole:
                chunk = _all(descriptor, now.size, position)
            else:
                chunk = _next(descriptor, now.size, position, self._most_bytes)
        finally:
            os.close(descriptor)
        if chunk and chunk.has_more:
            self._read_to_end = None
        return chunk


def near_end(path: str, size: int) -> Position:
    """The start of the first line that begins within the last `size` bytes, or else of the file."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        length = os.fstat(descriptor).st_size
        newline = _next_newline(descriptor, length - size, length) if length > size else None
        return Position() if newline is None else Position(newline + 1, _checksum(descriptor, newline + 1))
    finally:
        os.close(descriptor)


def _all(descriptor: int, size: int, position: Position) -> Chunk | None:
    if size > MAX_LINE_BYTES:
        return Chunk([], position, oversized=1)
    data = os.pread(descriptor, size, 0)
    if not data or (checksum := zlib.crc32(data)) == position.checksum:
        return None
    return Chunk([data], Position(len(data), checksum), restarted=True)


def _next(descriptor: int, size: int, position: Position, most_bytes: int) -> Chunk | None:
    restarted = position.offset > size or _checksum(descriptor, position.offset) != position.checksum
    start = 0 if restarted else position.offset
    data = os.pread(descriptor, min(most_bytes, size - start), start)
    # Several times as fast as `split`, for lines as long as these.
    lines = io.BytesIO(data).readlines()
    rest = b"" if data.endswith(b"\n") or not lines else lines.pop()
    end, oversized = start + len(data) - len(rest), 0
    if not lines and (newline := _next_newline(descriptor, start + len(data), size)) is not None:
        oversized = newline - start > MAX_LINE_BYTES
        lines, end = [] if oversized else [os.pread(descriptor, newline - start, start)], newline + 1
    elif rest and (not lines or start + len(data) == size) and (last := _last_record(descriptor, end, size)):
        lines, end = [*lines, last], size
    if not restarted and end == start:
        return None
    has_more = start < end < size and start + len(data) < size
    return Chunk(lines, Position(end, _checksum(descriptor, end)), has_more, restarted, oversized)


def _last_record(descriptor: int, start: int, size: int) -> bytes:
    """The rest of the file, if that is a whole record which lacks only its newline. A copy may never get one."""
    if size - start > MAX_LINE_BYTES or os.pread(descriptor, 1, size - 1) != b"}":
        return b""
    rest = os.pread(descriptor, size - start, start)
    try:
        msgspec.json.decode(rest, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return b""
    return rest


def _checksum(descriptor: int, offset: int) -> int:
    length = min(offset, _CHECKED_BYTES)
    return zlib.crc32(os.pread(descriptor, length, offset - length))


def _next_newline(descriptor: int, start: int, size: int) -> int | None:
    for offset in range(start, size, CHUNK_BYTES):
        if (found := os.pread(descriptor, CHUNK_BYTES, offset).find(b"\n")) >= 0:
            return offset + found
    return None
