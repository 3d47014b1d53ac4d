"""Finds out whether a tmux server ended because its last pane closed, or was killed. A poll sees no difference."""

import contextlib
import os
import signal
import subprocess
import time

from panewatch.system.tmux import tmux_command

# A server that is about to end wakes whoever waits on a channel. One that has only run out of panes then lets the
# client finish, and one that is being killed sends it away before the pause is over.
_COMMANDS = ("wait-for", "panewatch-exit", ";", "run-shell", "-d", "0.01", ";", "display-message", "-p", "emptied")
# It ends the client when our pipe closes, so that a killed exporter leaves none behind.
_END_WITH_EXPORTER = 'exec 3<&0; (read -r never <&3; kill 0) >/dev/null & exec "$@" </dev/null 3<&-'
_RETRY_SECONDS = 2.0


class ExitWatch:
    """A tmux client that waits, attached to no session, for as long as the server runs."""

    def __init__(self, socket: str) -> None:
        self._socket = socket
        self._process: subprocess.Popen[bytes] | None = None
        self._retry_at = 0.0
        self._was_emptied = False

    def keep_up(self) -> None:
        """For a server that is known to run."""
        if self.is_waiting or time.monotonic() < self._retry_at:
            return
        self._retry_at, self._was_emptied = time.monotonic() + _RETRY_SECONDS, False
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _END_WITH_EXPORTER, "sh", *tmux_command(self._socket, _COMMANDS)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )

    @property
    def is_waiting(self) -> bool:
        if self._process and self._process.poll() is not None:
            assert self._process.stdout
            # The server has a copy of the pipe, and one that hangs would never close it.
            os.set_blocking(self._process.stdout.fileno(), False)
            self._was_emptied = b"emptied" in (self._process.stdout.read() or b"")
            self.close()
        return self._process is not None

    @property
    def was_emptied(self) -> bool:
        return not self.is_waiting and self._was_emptied

    def close(self) -> None:
        if process := self._process:
            self._process = None
            # Leaving the block closes the pipes, and reaps it.
            with process:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
