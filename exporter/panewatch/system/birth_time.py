"""Tells when a file was made, which Python's `stat` leaves out on Linux."""

import ctypes
import os
import struct
from functools import cache
from typing import Any

# From statx(2).
_WORKING_DIRECTORY = -100
_BIRTH_TIME = 0x800
_SIZE_OF_RESULT = 256
_MASK_AND_BIRTH_TIME = struct.Struct("=I76xqI")


def birth_time(path: str) -> float | None:
    """None where the system or the file system does not record it, or the file is gone."""
    if not (statx := _statx()):
        try:
            return getattr(os.stat(path), "st_birthtime", None)
        except OSError:
            return None
    result = ctypes.create_string_buffer(_SIZE_OF_RESULT)
    if statx(_WORKING_DIRECTORY, os.fsencode(path), 0, _BIRTH_TIME, result):
        return None
    mask, seconds, nanoseconds = _MASK_AND_BIRTH_TIME.unpack_from(result)
    return seconds + nanoseconds / 1e9 if mask & _BIRTH_TIME and seconds else None


@cache
def _statx() -> Any:
    return getattr(ctypes.CDLL(None), "statx", None)
