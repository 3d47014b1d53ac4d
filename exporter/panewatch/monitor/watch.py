"""Repeated looks at the panes, for a command that waits and has no exporter to ask."""

import os
import time
from collections.abc import Generator
from contextlib import closing

from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.model import Snapshot
from panewatch.monitor.engine import Engine


def watch(settings: Settings) -> Generator[Snapshot, None, None]:
    """Yields a fresh snapshot whenever one is asked for. Like a single look, it keeps nothing on disk."""
    hub = Hub()
    with closing(Engine(settings, os.environ, hub, database=None, patient=False)) as engine:
        while True:
            engine.discover()
            engine.poll()
            while engine.is_behind:
                engine.read_backlog(time.monotonic() + 1)
            engine.parse_specs()
            yield hub.snapshot
