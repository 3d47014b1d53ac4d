"""A disk that a test may fill."""

import contextlib
import errno
import shutil
import subprocess
from pathlib import Path

import pytest


@contextlib.contextmanager
def small_disk(folder, megabytes=4):
    """Mounts that much memory on `folder`, privately. Yields the words that run a command there, and a way in."""
    folder.mkdir(parents=True)
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo mounted && read -r end'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "mounted\n"
        enter = [shutil.which("nsenter"), f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield enter, Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk, leave=0):
    """Grows the file `filler` until only `leave` bytes are free."""
    size, _, free = shutil.disk_usage(disk)
    assert size < 2**28, "this is no small disk"
    with (disk / "filler").open("ab", buffering=0) as file:
        if leave:
            file.write(bytes(free - leave))
            return
        with pytest.raises(OSError) as full:
            for _ in range(size // 4096 + 1):
                file.write(bytes(4096))
    assert full.value.errno == errno.ENOSPC
