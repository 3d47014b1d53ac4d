"""`notifications.db`. Each call has a connection of its own, so any thread or process may make it."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from panewatch.storage.database import Format, connect, statements, transaction

_NOTIFICATIONS_1 = statements(
    "CREATE TABLE sent (channel TEXT NOT NULL, key TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (channel, key))",
    "CREATE TABLE alerts (key TEXT PRIMARY KEY, at REAL NOT NULL, headline TEXT NOT NULL, detail TEXT NOT NULL)",
)
_NOTIFICATIONS_2 = statements(
    "ALTER TABLE alerts ADD COLUMN agent TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE alerts ADD COLUMN link TEXT NOT NULL DEFAULT ''",
)
NOTIFICATIONS = Format("notifications.db", (_NOTIFICATIONS_1, _NOTIFICATIONS_2), is_synced=False)

SentKey = tuple[str, str]  # the channel's key, and the need's or alert's


class FiringAlert(NamedTuple):
    at: float
    headline: str
    detail: str
    agent: str = ""
    link: str = ""  # to its need, on the page of the agent's host


def read_all(file: Path) -> tuple[dict[SentKey, float], dict[str, FiringAlert]]:
    with closing(connect(file, NOTIFICATIONS, check=True)) as database:
        sent = {(channel, key): at for channel, key, at in database.execute("SELECT channel, key, at FROM sent")}
        alerts = database.execute("SELECT key, at, headline, detail, agent, link FROM alerts")
        return sent, {key: FiringAlert(*rest) for key, *rest in alerts}


def save_changes(file: Path, sent: Mapping[SentKey, float | None], alerts: Mapping[str, FiringAlert | None]) -> None:
    """A value of None deletes its row."""
    with closing(connect(file, NOTIFICATIONS)) as database, transaction(database):
        for sent_key, at in sent.items():
            database.execute("DELETE FROM sent WHERE channel = ? AND key = ?", sent_key)
            if at is not None:
                database.execute("INSERT INTO sent VALUES (?, ?, ?)", (*sent_key, at))
        for key, alert in alerts.items():
            database.execute("DELETE FROM alerts WHERE key = ?", [key])
            if alert:
                database.execute("INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?)", (key, *alert))


def save_sent(file: Path, channel: str, keys: Iterable[str], at: float) -> None:
    save_changes(file, {(channel, key): at for key in keys}, {})
