"""Measures the room on the disk that holds a folder."""

import errno
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

_MEGABYTE = 1_000_000
# A disk is nearly full below this much, or below a tenth of its size if that is less.
_LOW_BYTES = 200 * _MEGABYTE
_PROBE_BYTES = 64 * 1024


class DiskSpace(NamedTuple):
    free: int  # in bytes
    low_mark: int  # with less than this free, the disk is nearly full

    @property
    def is_full(self) -> bool:
        return not self.free

    @property
    def is_low(self) -> bool:
        return self.free < self.low_mark

    @property
    def in_words(self) -> str:
        return f"{self.free / _MEGABYTE:,.0f} MB" if self.free >= _MEGABYTE else "under 1 MB"


def disk_space(folder: str | Path) -> DiskSpace:
    """Tries a write, which leaves no file, because a quota or a lack of inodes does not show in the free space.

    Raises OSError if the folder cannot be written for another reason.
    """
    size, _, free = shutil.disk_usage(folder)
    low_mark = min(_LOW_BYTES, size // 10)
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        return DiskSpace(0, max(low_mark, 1))
    # root may write where nothing is said to be free.
    return DiskSpace(max(free, _PROBE_BYTES), low_mark)
