"""The JSON of the history routes. These functions read the index, so they block."""

import os
import sqlite3
from datetime import datetime, timedelta, tzinfo
from typing import Any

import msgspec

from panewatch.core.figures import Prices
from panewatch.history.metadata import updated_at
from panewatch.history.queries.checkpoint import Checkpoint, last_checkpoint, mark_of
from panewatch.history.queries.digest import digest
from panewatch.history.queries.digest_text import as_markdown
from panewatch.history.queries.periods import Period, day_start
from panewatch.history.queries.report import Row, report
from panewatch.printable import printable
from panewatch.storage.database import read_transaction
from panewatch.text.visible import visible


class DigestStart(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Where a digest begins. With it the same digest can be had again, though the person has looked since."""

    since: float | None = None
    after: str | None = None  # the mark of an earlier digest


def digest_view(
    database: sqlite3.Connection,
    prices: Prices,
    since: float | None,
    after: Checkpoint | None,
    now: float,
    zone: tzinfo,
) -> dict[str, Any]:
    """With neither `since` nor `after`, it is the digest since the person last looked."""
    with read_transaction(database):
        if since is None:
            after = after or last_checkpoint(database)
        found = digest(database, prices, os.environ, now, since, after=after)
    start = DigestStart(after=mark_of(after)) if after and found.looked_at is not None else DigestStart(found.since)
    return {**shown(found), "start": start, "markdown": as_markdown(found, zone)}


def cost_view(
    database: sqlite3.Connection, prices: Prices, days: int, now: float, zone: tzinfo, zone_name: str | None
) -> dict[str, Any]:
    """Covers today and the days before it, and has a row for each of them, whether or not anything was spent."""
    first = datetime.fromtimestamp(now, zone).date() - timedelta(days=days - 1)
    period = Period(day_start(first, zone), day_start(first + timedelta(days=days), zone))
    with read_transaction(database):
        by_day = report(database, prices, "day", period, zone)
        by_repository = report(database, prices, "repository", period, zone)
        indexed_at = updated_at(database)
    rows = {row.key: row for row in by_day.rows}
    keys = ((first + timedelta(days=offset)).isoformat() for offset in range(days))
    return {
        "zone": zone_name,
        "days": shown([rows.get(key) or Row(key=key) for key in keys]),
        "repositories": shown(by_repository.rows),
        "total": shown(by_day.total),
        "undatedTokens": by_day.undated_tokens,
        "updatedAt": indexed_at,
    }


def shown(result: object) -> Any:
    """Returns a query's result as plain values, in which no text can hide characters or turn the text around it."""
    return _with_safe_text(msgspec.to_builtins(result), "")


def _with_safe_text(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return {name: _with_safe_text(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_safe_text(each, key) for each in value]
    if isinstance(value, str):
        return visible(value) if key == "answer" else printable(value)
    return value
