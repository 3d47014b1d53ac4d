"""A server's output, kept in two files of bounded size."""

import contextlib
import re
from pathlib import Path

MAX_BYTES = 2 * 1024 * 1024
_TAIL_BYTES = 16 * 1024
_LONGEST_ERROR = 300


class ServerLog:
    """Each run adds to `log`, which becomes `log.1` when it is full. The end is held in memory too, for a full disk."""

    def __init__(self, folder: Path) -> None:
        self.file = folder / "log"
        self._tail = b""

    def write(self, output: bytes) -> None:
        self._tail = (self._tail + output)[-_TAIL_BYTES:]
        with contextlib.suppress(OSError):
            if self.file.exists() and self.file.stat().st_size + len(output) > MAX_BYTES:
                self.file.replace(self.file.with_name("log.1"))
            with self.file.open("ab") as log:
                log.write(output)

    def clear_tail(self) -> None:
        """Call it when what has been written so far cannot be why the server stops next."""
        self._tail = b""

    def last_error(self) -> str:
        lines = self._tail.decode(errors="replace").strip().splitlines()
        line = next((line for line in reversed(lines) if re.search(r"(?i)\berr(or)?\b", line)), "")
        if field := re.search(r'\berr(?:or)?="((?:[^"\\]|\\.)*)"', line):
            line = field[1].replace("\\n", " ").replace('\\"', '"')
        return " ".join(line.split())[:_LONGEST_ERROR]
