"""Finds who is writing a file. It reads only /proc, so a mount that hangs cannot hold it up."""

import contextlib
import os
import stat


def writers_of(real_path: str) -> list[int]:
    """The processes in sight that have the file open for writing. Only Linux tells."""
    writers = []
    for pid in filter(str.isdecimal, _names_in("/proc")):
        for number in _names_in(f"/proc/{pid}/fd"):
            link = f"/proc/{pid}/fd/{number}"
            with contextlib.suppress(OSError):
                # The link's own permissions say how the file was opened.
                if os.readlink(link) == real_path and os.lstat(link).st_mode & stat.S_IWUSR:
                    writers.append(int(pid))
    return writers


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
