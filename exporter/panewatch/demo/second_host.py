"""The exporter of the demo's second machine, which the demo's own exporter reaches as it would any `--host`."""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

# The shell ends the exporter when its own input closes, which happens however the demo ends, even by `kill -9`.
_UNTIL_INPUT_CLOSES = '"$@" & read -r never; kill -9 $!; wait'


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
        yield f"http://{listen}"
