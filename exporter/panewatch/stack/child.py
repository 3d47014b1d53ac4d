"""A server process that cannot outlive `up`."""

import contextlib
import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

# The server keeps the shell's pid. A watcher in its process group ends the group once our end of the pipe
# closes, which the kernel does for us even after `kill -9`.
_TETHER = 'exec 3<&0 </dev/null; (read -r _ <&3; kill 0) & exec "$@" 3<&-'
_LOG_TAIL_BYTES = 16 * 1024
_LONGEST_COMPLAINT = 300


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environ: dict[str, str]
    folder: Path
    # Removes what the command leaves outside its process group.
    clean_up: list[str] | None = None


class Child:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self.log = launch.folder / "log"
        with self.log.open("wb") as log:
            # In a session of its own, so that Ctrl-C reaches `up` alone and is not mistaken for a crash.
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _TETHER, "panewatch-stack", *launch.command],
                env=launch.environ,
                cwd=launch.folder / "config",
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it has ended."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)
        return self._process.returncode is not None

    def ask_to_stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def finish(self, patience: float) -> None:
        """Ends it, by force if need be."""
        self.ask_to_stop()
        if not self.wait(patience):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self.wait()
        if command := self._launch.clean_up:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired), self.log.open("ab") as log:
                subprocess.run(
                    command,
                    env=self._launch.environ,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=patience,
                    start_new_session=True,
                )

    def cause_of_death(self) -> str:
        code = self._process.returncode
        if code < 0:
            return f"signal {-code}"
        return self._last_complaint() or f"exit status {code}"

    def _last_complaint(self) -> str:
        try:
            with self.log.open("rb") as log:
                log.seek(max(0, self.log.stat().st_size - _LOG_TAIL_BYTES))
                lines = log.read().decode(errors="replace").strip().splitlines()
        except OSError:
            return ""
        line = next((line for line in reversed(lines) if re.search(r"(?i)\berr(or)?\b", line)), "")
        if field := re.search(r'\berr(?:or)?="((?:[^"\\]|\\.)*)"', line):
            line = field[1].replace("\\n", " ").replace('\\"', '"')
        return " ".join(line.split())[:_LONGEST_COMPLAINT]
