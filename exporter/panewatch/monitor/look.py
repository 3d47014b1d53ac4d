"""A single look at the panes, for a command that has no exporter to ask."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.model import Snapshot
from panewatch.monitor.engine import Engine


@contextmanager
def looking(settings: Settings) -> Iterator[tuple[Engine, Snapshot]]:
    """It reads no saved state and leaves none, so names and ages are as the panes and files now tell them."""
    hub = Hub()
    with closing(Engine(settings, os.environ, hub, database=None, patient=False)) as engine:
        engine.poll()
        while engine.is_behind:
            engine.read_backlog(time.monotonic() + 1)
        engine.parse_specs()
        engine.poll()
        while engine.awaits_files:
            time.sleep(0.05)
            engine.parse_specs()
            engine.poll()
        yield engine, hub.snapshot


def look_once(settings: Settings) -> Snapshot:
    with looking(settings) as (_, snapshot):
        return snapshot
