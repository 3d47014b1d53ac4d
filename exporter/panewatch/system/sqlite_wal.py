"""Finds the committed pages in an SQLite write-ahead log. The format is at https://sqlite.org/fileformat.html#walformat.

SQLite keeps such an index in the `-shm` file, but a reader of that must lock it and write to it.
"""

import os
import struct
from collections.abc import Iterator

_HEADER = struct.Struct(">4I8s2I")  # magic number, version, page size, sequence, salts, checksum
_FRAME = struct.Struct(">2I8s2I")  # page number, the database's pages if this frame commits, salts, checksum
_BYTE_ORDERS = {0x377F0682: "<", 0x377F0683: ">"}

Checksum = tuple[int, int]


def read_header(descriptor: int) -> bytes:
    """Empty unless it is whole, or for -1, which stands for no log. It changes before any frame is overwritten."""
    header = os.pread(descriptor, _HEADER.size, 0) if descriptor >= 0 else b""
    if len(header) < _HEADER.size:
        return b""
    magic, *_, first, second = _HEADER.unpack(header)
    is_valid = magic in _BYTE_ORDERS and _checksum(header[:-8], (0, 0), _BYTE_ORDERS[magic]) == (first, second)
    return header if is_valid else b""


class WalIndex:
    """The log as far as it has been read. It stands for as long as the log keeps its header."""

    def __init__(self, header: bytes) -> None:
        self.header = header
        magic, _, page_size, _, self._salts, _, _ = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
        self.page_size: int = page_size
        self._order = _BYTE_ORDERS.get(magic, "<")
        self.end = _HEADER.size  # of the last commit
        self.offsets: dict[int, int] = {}  # of the latest copy of each page, by its number
        self.page_count = 0  # of the database; 0 before the first commit

    def advance(self, descriptor: int) -> set[int]:
        """Takes in the new commits, and returns the pages that they changed."""
        frames = [*self._new_frames(descriptor)]
        commits = [index + 1 for index, (_, _, page_count) in enumerate(frames) if page_count]
        # A transaction is whole once another follows it, so only the last needs its costly checksums.
        while commits:
            start = commits[-2] if len(commits) > 1 else 0
            if all(self._is_whole(descriptor, offset) for offset, _, _ in frames[start : commits[-1]]):
                break
            commits.pop()
        committed = frames[: commits[-1]] if commits else []
        for offset, page, page_count in committed:
            self.offsets[page], self.page_count = offset + _FRAME.size, page_count
            self.end = offset + _FRAME.size + self.page_size
        return {page for _, page, _ in committed}

    def _new_frames(self, descriptor: int) -> Iterator[tuple[int, int, int]]:
        """Frames with other salts are left over from before the log began again."""
        offset = self.end
        while self.header and len(head := os.pread(descriptor, _FRAME.size, offset)) == _FRAME.size:
            page, page_count, salts, _, _ = _FRAME.unpack(head)
            if salts != self._salts or not page:
                return
            yield offset, page, page_count
            offset += _FRAME.size + self.page_size

    def _is_whole(self, descriptor: int, offset: int) -> bool:
        """A frame's checksum goes on from that of the frame before, or from the header's."""
        size = _FRAME.size + self.page_size
        before = os.pread(descriptor, 8, (offset if offset == _HEADER.size else offset - self.page_size) - 8)
        frame = os.pread(descriptor, size, offset)
        if len(frame) < size or len(before) < 8:
            return False
        found = _checksum(frame[:8] + frame[_FRAME.size :], struct.unpack(">2I", before), self._order)
        return found == _FRAME.unpack_from(frame)[3:]


def _checksum(data: bytes, start: Checksum, order: str) -> Checksum:
    first, second = start
    for one, two in struct.iter_unpack(f"{order}2I", data):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + two + first) & 0xFFFFFFFF
    return first, second
