"""What each channel has been told. Memory decides, so that a full disk neither stops nor repeats a notification."""

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path

from panewatch.errors import UserError
from panewatch.storage.database import is_damage, set_aside
from panewatch.storage.notifications import FiringAlert, SentKey, read_all, save_changes

log = logging.getLogger(__name__)
KEPT_SECONDS = 86400.0
_MOST_ALERTS = 5000
_STORE_ERRORS = (sqlite3.Error, OSError, UserError)


class SentHistory:
    """The history is for use on the event loop, and touches its database only from other threads."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.is_stored = True  # false while the database cannot be written
        self.alerts: dict[str, FiringAlert] = {}  # those that are meant for the channels
        self._sent: dict[SentKey, float] = {}
        self._unsaved_sent: set[SentKey] = set()
        self._unsaved_alerts: set[str] = set()
        self._saving = asyncio.Lock()

    async def load(self) -> None:
        try:
            self._sent, self.alerts = await asyncio.to_thread(read_all, self.file)
        except _STORE_ERRORS as error:
            log.warning("Cannot read %s, so an open need may be notified once more: %s", self.file, error)
            if isinstance(error, sqlite3.Error) and is_damage(error):
                with contextlib.suppress(OSError):
                    log.warning("It is kept as %s.", set_aside(self.file))

    def was_sent(self, channel: str, key: str) -> bool:
        return (channel, key) in self._sent

    def sent_keys(self) -> set[str]:
        return {key for _, key in self._sent}

    def note_sent(self, channel: str, keys: Iterable[str], now: float) -> None:
        for key in keys:
            self._sent[channel, key] = now
            self._unsaved_sent.add((channel, key))

    def add_alert(self, key: str, alert: FiringAlert) -> None:
        if len(self.alerts) >= _MOST_ALERTS:
            self.remove_alert(next(iter(self.alerts)))
        self.alerts[key] = alert
        self._unsaved_alerts.add(key)

    def remove_alert(self, key: str) -> None:
        if self.alerts.pop(key, None):
            self._unsaved_alerts.add(key)

    def forget_old(self, still_open: Collection[str], now: float) -> None:
        """Forgets what is over a day old, except the keys of needs and usage warnings that are still open."""
        for key in [key for key, alert in self.alerts.items() if now - alert.at > KEPT_SECONDS]:
            self.remove_alert(key)
        for (channel, key), at in list(self._sent.items()):
            if now - at > KEPT_SECONDS and key not in still_open:
                del self._sent[channel, key]
                self._unsaved_sent.add((channel, key))

    def forget_sent(self, channel: str, key: str) -> None:
        if self._sent.pop((channel, key), None) is not None:
            self._unsaved_sent.add((channel, key))

    async def save(self) -> None:
        """Writes what has changed. What cannot be written now is kept for the next time."""
        async with self._saving:
            sent = {key: self._sent.get(key) for key in self._unsaved_sent}
            alerts = {key: self.alerts.get(key) for key in self._unsaved_alerts}
            if not sent and not alerts:
                return
            self._unsaved_sent, self._unsaved_alerts = set(), set()
            try:
                await asyncio.to_thread(save_changes, self.file, sent, alerts)
            except _STORE_ERRORS as error:
                if self.is_stored:
                    log.warning(
                        "Cannot write %s. Notifications go on, but a restart repeats them: %s", self.file, error
                    )
                self.is_stored = False
                self._unsaved_sent.update(sent)
                self._unsaved_alerts.update(alerts)
            else:
                self.is_stored = True
