"""Where the one writer leaves the snapshot, and where readers find it."""

import logging
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from panewatch.model import Event, Snapshot

log = logging.getLogger(__name__)
Listener = Callable[[Sequence[Event]], None]


class JobRecord(Struct, frozen=True):
    runs: int = 0
    errors: int = 0
    seconds: float = 0.0
    last_duration: float = 0.0
    last_success: float = 0.0


class Hub:
    """Each field is replaced whole, or is a deque, so any thread may use it without a lock."""

    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self.jobs: Mapping[str, JobRecord] = {}
        # These two go the other way, from the supervisor to the monitor.
        self.supervisor_mode = "off"
        self.taken: deque[str] = deque()  # the ids of what may leave the snapshot's outbox
        self._listeners: tuple[Listener, ...] = ()

    def subscribe(self, listener: Listener) -> None:
        """`listener` runs on the polling thread, after the snapshot is replaced. It must hand its work on at once."""
        self._listeners = (*self._listeners, listener)

    def publish(self, snapshot: Snapshot, events: Sequence[Event] = ()) -> None:
        self.snapshot = snapshot
        for listener in self._listeners if events else ():
            try:
                listener(events)
            except Exception:
                log.exception("A listener failed")
