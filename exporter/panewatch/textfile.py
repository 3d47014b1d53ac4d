"""Reads a small text file that a person saved, in whatever way their editor saved it."""

import codecs
import os
import stat

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class UnreadableFile(Exception):
    """The message completes "Cannot read FILE: "."""


def read_text(path: str | os.PathLike[str], max_bytes: int) -> str:
    return decode(read_bytes(path, max_bytes))


def read_bytes(path: str | os.PathLike[str], max_bytes: int) -> bytes:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise UnreadableFile("it is not a regular file")
        # Non-blocking, in case it became a named pipe just now.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            data = b"" if too_large else file.read() or b""
    except (OSError, ValueError) as error:
        raise UnreadableFile((getattr(error, "strerror", None) or str(error)).lower()) from None
    if too_large:
        raise UnreadableFile(f"it is over {max_bytes / 2**20:g} MB")
    return data


def decode(data: bytes) -> str:
    """Text with `\\n` line ends and no byte-order mark."""
    return _decoded(data).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decoded(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    even, odd = data[0:4096:2].count(0), data[1:4096:2].count(0)
    if max(even, odd) > 4 * min(even, odd) and max(even, odd) * 16 > min(len(data), 4096):
        return data.decode("utf-16-le" if odd > even else "utf-16-be", "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
