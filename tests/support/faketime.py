"""Gives chosen programs a wall clock of their own, by libfaketime. The machine's clock is never touched."""

import shlex
import shutil
import sys
import time
from pathlib import Path

# Under libfaketime 0.9.10 Python's time.sleep fails with EINVAL, so this exporter sleeps in select.
_SLEEPS_IN_SELECT = "import select, time; time.sleep = lambda seconds: select.select([], [], [], seconds)"
PANEWATCH = [sys.executable, "-c", f"{_SLEEPS_IN_SELECT}; from panewatch.cli import main; main()"]


def library():
    """The library beside the `faketime` command.

    The command is not asked, since it fails when a killed process with the same id has left files in /dev/shm.
    """
    command = shutil.which("faketime")
    assert command, "faketime is not installed; run `make tools`"
    prefix = Path(command).resolve().parents[1]
    found = [path for folder in ("lib*", "lib/*") for path in prefix.glob(f"{folder}/faketime/libfaketimeMT.so.1")]
    assert found, f"libfaketimeMT.so.1 is not under {prefix}"
    return str(found[0])


class SteppedClock:
    """The monotonic clock goes on as it was, as it does through a real step or a real suspend."""

    def __init__(self, folder):
        self._folder, self._offset = folder, 0
        self.step(0)
        self.env = {
            "LD_PRELOAD": library(),
            "FAKETIME_TIMESTAMP_FILE": str(folder / "clock"),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }

    def now(self):
        return time.time() + self._offset

    def step(self, seconds):
        self._offset += seconds
        (self._folder / "clock.new").write_text(f"{self._offset:+d}\n")
        (self._folder / "clock.new").replace(self._folder / "clock")

    def wrap(self, program):
        """A program that is `program` on this clock."""
        wrapper = self._folder / f"stepped-{program}"
        words = ["env", *(f"{name}={value}" for name, value in self.env.items()), shutil.which(program)]
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        wrapper.chmod(0o755)
        return wrapper
