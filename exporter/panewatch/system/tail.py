"""Reads the whole lines that a file has gained, and notices when it has been cut or replaced."""

import io
import os
import zlib
from typing import NamedTuple

from msgspec import Struct

from panewatch.system.files import Stamp, stamp

MAX_LINE_BYTES = 64 * 1024 * 1024
CHUNK_BYTES = 256 * 1024
_CHECKED_BYTES = 1024


class Position(Struct):
    offset: int = 0
    checksum: int = 0  # of the bytes just before `offset`


class Gain(NamedTuple):
    lines: list[bytes]
    restarted: bool = False  # what was read before is no longer there, so these are the file's first lines
    oversized: int = 0  # lines that were passed over


class Tail:
    def __init__(self, path: str, position: Position, whole: bool = False) -> None:
        """A `whole` file is saved anew each time, and all of it is then its one line."""
        self.path, self.position, self._whole = path, position, whole
        self.is_behind = False
        self._read_to_end: Stamp | None = None

    def read(self) -> Gain | None:
        """The next chunk, or None if there is nothing new. Raises OSError, once for each change of the file."""
        now = stamp(self.path)
        self.is_behind = False
        if not now or now == self._read_to_end or not now.is_file:
            return None
        self._read_to_end = now
        descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            gain = self._all(descriptor, now.size) if self._whole else self._next(descriptor, now.size)
        finally:
            os.close(descriptor)
        if self.is_behind:
            self._read_to_end = None
        return gain

    def _all(self, descriptor: int, size: int) -> Gain | None:
        if size > MAX_LINE_BYTES:
            return Gain([], oversized=1)
        data = os.pread(descriptor, size, 0)
        if not data or (checksum := zlib.crc32(data)) == self.position.checksum:
            return None
        self.position.offset, self.position.checksum = len(data), checksum
        return Gain([data], restarted=True)

    def _next(self, descriptor: int, size: int) -> Gain | None:
        position = self.position
        restarted = position.offset > size or _checksum(descriptor, position.offset) != position.checksum
        start = 0 if restarted else position.offset
        data = os.pread(descriptor, min(CHUNK_BYTES, size - start), start)
        # Several times as fast as `split`, for lines as long as these.
        lines = io.BytesIO(data).readlines()
        rest = b"" if data.endswith(b"\n") or not lines else lines.pop()
        end, oversized = start + len(data) - len(rest), 0
        if not lines and (newline := _next_newline(descriptor, start + len(data), size)) is not None:
            oversized = newline - start > MAX_LINE_BYTES
            lines, end = [] if oversized else [os.pread(descriptor, newline - start, start)], newline + 1
        self.is_behind = start < end < size and start + len(data) < size
        position.offset, position.checksum = end, _checksum(descriptor, end)
        return Gain(lines, restarted, oversized) if restarted or end > start else None


def _checksum(descriptor: int, offset: int) -> int:
    length = min(offset, _CHECKED_BYTES)
    return zlib.crc32(os.pread(descriptor, length, offset - length))


def _next_newline(descriptor: int, start: int, size: int) -> int | None:
    for offset in range(start, size, CHUNK_BYTES):
        if (found := os.pread(descriptor, CHUNK_BYTES, offset).find(b"\n")) >= 0:
            return offset + found
    return None
