"""The exporter of the demo's second machine, which the demo's own exporter reaches as it would any `--host`."""

import contextlib
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from panewatch.server.hosts import follower

# The shell ends the exporter when its own input closes, which happens however the demo ends, even by `kill -9`.
_UNTIL_INPUT_CLOSES = '"$@" & read -r never; kill -9 $!; wait'


class _QuietUntilConnected(logging.Filter):
    """The demo does not wait for the second exporter to start, so its being away at first is no cause for a warning."""

    _has_connected = False

    def filter(self, record: logging.LogRecord) -> bool:
        self._has_connected |= record.levelno == logging.INFO
        return self._has_connected or record.levelno > logging.WARNING


@contextlib.contextmanager
def running_exporter(flags: Sequence[str], home: Path) -> Iterator[str]:
    """Yields its address at once, before it listens. None of the person's own settings reaches it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listen = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PANEWATCH_")}
    serve = [sys.executable, "-P", "-m", "panewatch", "serve", "--listen", listen, *flags]
    with subprocess.Popen(
        ["/bin/sh", "-c", _UNTIL_INPUT_CLOSES, "panewatch-demo", *serve],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment | {"HOME": str(home)},
        start_new_session=True,
    ):
        follower.log.addFilter(quiet := _QuietUntilConnected())
        try:
            yield f"http://{listen}"
        finally:
            follower.log.removeFilter(quiet)
