"""Which alerts have been heard of. Memory decides what is news, so that a full disk silences nothing."""

import asyncio
import logging
import sqlite3
from collections import OrderedDict
from pathlib import Path

from panewatch.server.alerts.payload import Alert, Key
from panewatch.storage.alerts import AlertRow, read_statuses, save_alerts

log = logging.getLogger(__name__)
KEPT = 5000


class History:
    """For use on the event loop. The database is touched only from other threads."""

    def __init__(self, database: Path, kept: int = KEPT) -> None:
        self._database, self._kept = database, kept
        self._statuses: OrderedDict[Key, str] = OrderedDict()
        self._unsaved: list[AlertRow] = []
        self._saving = asyncio.Lock()

    async def load(self) -> None:
        try:
            rows = await asyncio.to_thread(read_statuses, self._database, self._kept)
        except (sqlite3.Error, OSError) as error:
            log.warning("Cannot read past alerts from %s, so a repeat may be announced: %s", self._database, error)
        else:
            self._statuses.update(((fingerprint, start), status) for fingerprint, start, status in reversed(rows))

    def note(self, alert: Alert, now: float) -> bool:
        """Whether it is news. So is a firing after its own resolution, as when a laptop wakes and finds it unmended."""
        is_news = self._statuses.pop(alert.key, None) != alert.status
        self._statuses[alert.key] = alert.status
        if len(self._statuses) > self._kept:
            self._statuses.popitem(last=False)
        agent, repeats = alert.labels.get("agent"), 0 if is_news else 1
        self._unsaved.append(AlertRow(*alert.key, alert.status, alert.name, agent, now, now, repeats, alert.json))
        return is_news

    async def save(self) -> None:
        """What cannot be written now is kept for the next time."""
        async with self._saving:
            rows, self._unsaved = self._unsaved, []
            if not rows:
                return
            try:
                await asyncio.to_thread(save_alerts, self._database, rows, self._kept)
            except (sqlite3.Error, OSError) as error:
                log.warning("Cannot store alerts in %s. They are still announced: %s", self._database, error)
                self._unsaved = (rows + self._unsaved)[-self._kept :]
