"""Gathers the readings of usage limits from all sources, and keeps the one that stands for each account's window."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from panewatch.clients.registry import Clients
from panewatch.collect.accounts import Accounts
from panewatch.collect.client_folder import client_folder
from panewatch.collect.folders import FolderProbe
from panewatch.collect.limit_caches import LimitCaches
from panewatch.collect.status_notes import StatusNotes
from panewatch.config.settings import Settings
from panewatch.core.facts import ClientProcess
from panewatch.core.limit_window import LimitWindow, with_readings
from panewatch.core.observation import Moment
from panewatch.storage.limits_file import LimitsFile, WindowKey
from panewatch.usage_limit import LimitReading, UsageLimit

log = logging.getLogger(__name__)

_SAVE_SECONDS = 2.0
# Far more than anybody has. It only bounds the series that a damaged log can cause.
_MOST_WINDOWS = 200


class LimitMonitor:
    def __init__(
        self, settings: Settings, environ: Mapping[str, str], clients: Clients, probe: FolderProbe, keep_in: Path | None
    ) -> None:
        """`keep_in` is the state folder, or None if nothing is to be kept."""
        self._clients, self._accounts = clients, Accounts(clients, settings, environ)
        self.notes, self._caches = StatusNotes(settings.state_dir, clients), LimitCaches(probe)
        self._file = LimitsFile(keep_in) if keep_in else None
        self._windows = self._file.load() if self._file else {}
        self._heard: defaultdict[tuple[str, str], list[LimitReading]] = defaultdict(list)  # by kind and folder
        self._is_saved, self._save_due = True, 0.0
        for client in clients.values():
            self._caches.watch(client, client_folder(client.kind, client.log, settings, environ))

    def watch(self, process: ClientProcess) -> None:
        """Its folder is looked at from now on."""
        self._caches.watch(self._clients[process.kind], process.folder)

    def hear(self, process: ClientProcess, readings: Iterable[LimitReading]) -> None:
        """Behind ssh there is no folder, and so no telling whose limits they are."""
        if process.folder:
            self._heard[process.kind, process.folder] += readings

    def read_files(self, now: Moment) -> set[str]:
        """Returns the ids of the sessions whose status lines have left a new note."""
        sessions = set()
        try:
            for kind, note in self.notes.changed(now.clock):
                self._heard[kind, note.folder] += note.limits
                sessions.add(note.session_id)
            for kind, folder, readings in self._caches.changed(now.clock):
                self._heard[kind, folder] += readings
        except Exception:  # The agents matter more.
            log.exception("Cannot read the usage limits")
        return sessions

    def update(self, now: Moment) -> tuple[UsageLimit, ...]:
        """Takes in what has been heard, saves it, and returns the limits as they stand."""
        windows = {key: each for key, each in self._windows.items() if not each.is_forgotten(now.wall)}
        for key, readings in self._take_heard().items():
            window = with_readings(windows.get(key), readings, now.wall)
            if window and not window.is_forgotten(now.wall) and (key in windows or len(windows) < _MOST_WINDOWS):
                windows[key] = window
        self._is_saved, self._windows = self._is_saved and windows == self._windows, windows
        if not self._is_saved and now.clock >= self._save_due:
            self._save_due = now.clock + _SAVE_SECONDS
            self.save()
        return tuple(_published(key, window, now.wall) for key, window in sorted(windows.items()))

    def save(self) -> None:
        self._is_saved = self._is_saved or not self._file or self._file.save(self._windows)

    def _take_heard(self) -> dict[WindowKey, list[LimitReading]]:
        by_window = defaultdict(list)
        while self._heard:
            (kind, folder), readings = self._heard.popitem()
            account = self._accounts.name(kind, folder)
            for reading in readings:
                by_window[kind, account, reading.minutes].append(reading)
        return by_window


def _published(key: WindowKey, window: LimitWindow, now: float) -> UsageLimit:
    reading, forecast_at = window.reading, window.forecast_at
    if forecast_at and reading.resets_at and forecast_at <= now:
        # Work has paused just short of the limit, which is still as near.
        next_minute = (math.floor(now / 60) + 1) * 60.0
        forecast_at = next_minute if next_minute < reading.resets_at else None
    return UsageLimit(
        kind=key[0],
        account=key[1],
        minutes=reading.minutes,
        ratio=reading.ratio,
        resets_at=reading.resets_at,
        read_at=reading.read_at,
        source=reading.source,
        forecast_at=forecast_at,
    )
