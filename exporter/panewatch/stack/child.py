"""A server process that cannot outlive `up`."""

import contextlib
import os
import signal
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from panewatch.stack.log import ServerLog

# The server keeps the shell's pid. A watcher in its process group ends the group once our end of the pipe
# closes, which the kernel does for us even after `kill -9`.
_TETHER = 'exec 3<&0 </dev/null; (read -r _ <&3; kill 0) & exec "$@" 3<&-'
_LAST_OUTPUT_PATIENCE = 2.0


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environ: dict[str, str]
    folder: Path  # the working directory
    # Removes what the command leaves outside its process group.
    clean_up: list[str] | None = None


class Child:
    def __init__(self, launch: Launch, log: ServerLog) -> None:
        self._launch, self._log = launch, log
        log.clear_tail()
        reading, writing = os.pipe()
        try:
            # In a session of its own, so that Ctrl-C reaches `up` alone and is not mistaken for a crash.
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _TETHER, "panewatch-stack", *launch.command],
                env=launch.environ,
                cwd=launch.folder,
                stdin=subprocess.PIPE,
                stdout=writing,
                stderr=writing,
                # It holds the reading end too, or once `up` is killed SIGPIPE would cut its shutdown short.
                pass_fds=[reading],
                start_new_session=True,
            )
        except OSError:
            os.close(reading)
            raise
        finally:
            os.close(writing)
        self._copier = threading.Thread(target=self._copy_output, args=(reading,), name="server log", daemon=True)
        self._copier.start()

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def reload(self) -> None:
        self._process.send_signal(signal.SIGHUP)

    def finish(self, patience: float) -> None:
        """Ends it, by force if need be."""
        assert self._process.stdin
        self._process.stdin.close()
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._copier.join(_LAST_OUTPUT_PATIENCE)
        if command := self._launch.clean_up:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(
                    command,
                    env=self._launch.environ,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=patience,
                    start_new_session=True,
                )

    def cause_of_death(self) -> str:
        """Call it after `finish`."""
        code = self._process.returncode
        if code < 0:
            return f"signal {-code}"
        return self._log.last_error() or f"exit status {code}"

    def _copy_output(self, reading: int) -> None:
        with open(reading, "rb", buffering=0) as pipe:
            while output := pipe.read(65536):
                self._log.write(output)
