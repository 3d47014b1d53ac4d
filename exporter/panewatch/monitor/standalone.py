"""Runs the monitor in this process, once or repeatedly, for a command that has no exporter to ask."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.model import Snapshot
from panewatch.monitor.engine import Engine


@contextmanager
def polled_engine(settings: Settings) -> Iterator[tuple[Engine, Snapshot]]:
    """It reads no saved state and leaves none, so names and ages are as the panes and files now tell them."""
    hub = Hub()
    with _engine(settings, hub) as engine:
        _poll_and_catch_up(engine)
        engine.poll()
        while engine.awaits_files:
            time.sleep(0.05)
            engine.parse_specs()
            engine.poll()
        yield engine, hub.snapshot


def snapshot_once(settings: Settings) -> Snapshot:
    with polled_engine(settings) as (_, snapshot):
        return snapshot


def watch(settings: Settings) -> Generator[Snapshot, None, None]:
    """Yields a fresh snapshot whenever one is asked for. Like `snapshot_once`, it keeps nothing on disk."""
    hub = Hub()
    with _engine(settings, hub) as engine:
        while True:
            engine.discover()
            _poll_and_catch_up(engine)
            yield hub.snapshot


def _engine(settings: Settings, hub: Hub) -> closing[Engine]:
    return closing(Engine(settings, os.environ, hub, database=None, patient=False))


def _poll_and_catch_up(engine: Engine) -> None:
    engine.poll()
    while engine.is_behind:
        engine.read_backlog(time.monotonic() + 1)
    engine.parse_specs()
