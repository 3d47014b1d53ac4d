"""Adds up tokens, cost and work by time, repository, branch, model or conversation."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any, Literal, get_args

from msgspec import Struct

from panewatch.core.figures import Prices
from panewatch.history.queries.periods import ALL_TIME, END_OF_TIME, Period, Unit, day_start, days_of
from panewatch.history.queries.totals import (
    ACTIVITY_SUMS,
    USAGE_SUMS,
    USAGE_TERMS,
    Totals,
    add_activity,
    add_usage,
    model_name,
)
from panewatch.storage.database import read_transaction

Grouping = Literal["day", "week", "month", "repository", "branch", "model", "conversation"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
_Bounds = tuple[float, float]


class Row(Totals, kw_only=True):
    # A day or a week's Monday as 2026-12-07, a month as 2026-12, or a name. It is empty where that is not known.
    key: str


class BranchRow(Row, kw_only=True):
    repository: str


class ConversationRow(Row, kw_only=True):
    """A row whose key is a session id."""

    client: str
    title: str
    repository: str
    branch: str
    last_at: float


class Report(Struct, rename="camel", kw_only=True):
    by: Grouping
    since: float | None  # the period that was counted, in whole quarter hours
    until: float | None
    rows: list[Row]  # times in their order, and anything else by falling cost
    total: Totals
    undated_tokens: int  # tokens that have no time, and so are left out of any period but all time


def report(database: sqlite3.Connection, prices: Prices, by: Grouping, period: Period, zone: tzinfo) -> Report:
    period, total = period.widened(), Totals()
    with read_transaction(database):
        if by == "day" or by == "week" or by == "month":
            rows = _rows_by_time(database, prices, by, period, zone, total)
        else:
            rows = _rows_by_name(database, prices, by, period.bounds(), total)
        undated = 0 if period.is_all_time else _undated_tokens(database)
    rows = [row for row in rows if row.models or row.turns or row.lines_added or row.lines_removed]
    return Report(by=by, since=period.since, until=period.until, rows=rows, total=total, undated_tokens=undated)


def period_totals(database: sqlite3.Connection, prices: Prices, period: Period = ALL_TIME) -> Totals:
    """Returns the figures of the quarter hours that `period` touches, such as the cost of today."""
    total = Totals()
    with read_transaction(database):
        _add_between(database, prices, period.widened().bounds(), total)
    return total


def _add_between(database: sqlite3.Connection, prices: Prices, bounds: _Bounds, *totals: Totals) -> None:
    within = "WHERE period >= ? AND period < ?"
    for row in database.execute(
        f"SELECT {USAGE_TERMS}, {USAGE_SUMS} FROM usage {within} GROUP BY {USAGE_TERMS}", bounds
    ):
        add_usage(row, prices, *totals)
    for row in database.execute(f"SELECT {ACTIVITY_SUMS} FROM activity {within} GROUP BY ''", bounds):
        add_activity(row, *totals)


def _rows_by_time(
    database: sqlite3.Connection, prices: Prices, unit: Unit, period: Period, zone: tzinfo, total: Totals
) -> list[Row]:
    rows: dict[str, Row] = {}
    for key, bounds in _spans(database, unit, period, zone):
        _add_between(database, prices, bounds, rows.setdefault(key, Row(key=key)), total)
    return list(rows.values())


def _spans(database: sqlite3.Connection, unit: Unit, period: Period, zone: tzinfo) -> Iterator[tuple[str, _Bounds]]:
    """Yields each day, week or month in which anything was counted, and then the times that are in none."""
    since, until = period.bounds()
    start, end = max(since, 1), min(until, END_OF_TIME)
    while (at := _next_counted(database, start)) < end:
        first, following = days_of(unit, datetime.fromtimestamp(at, zone).date())
        # Clocks that go back across midnight return to a day that has ended once already.
        start = max(day_start(following, zone), at + 1)
        yield f"{first:%Y-%m}" if unit == "month" else first.isoformat(), (at, min(start, end))
    if period.is_all_time:
        yield "", (since, 1)
        yield "", (END_OF_TIME, until)


def _next_counted(database: sqlite3.Connection, start: float) -> float:
    queries = (f"SELECT min(period) FROM {table} WHERE period >= ?" for table in ("usage", "activity"))
    return float(min(database.execute(query, (start,)).fetchone()[0] or END_OF_TIME for query in queries))


def _rows_by_name(
    database: sqlite3.Connection, prices: Prices, by: Grouping, bounds: _Bounds, total: Totals
) -> list[Row]:
    first, second = {
        "repository": ("repository", "''"),
        "branch": ("counted.branch", "repository"),
        "model": ("model", "''"),
        "conversation": ("conversation", "''"),
    }[by]
    rows: dict[tuple[Any, str], Row] = {}

    def row_for(name: Any, repository: str) -> Row:
        if (name, repository) not in rows:
            rows[name, repository] = _new_row(database, by, name, repository)
        return rows[name, repository]

    joined = "JOIN conversations ON id = conversation" if by in ("repository", "branch") else ""
    # For all time, reading a table in its own order is quicker than going through its index.
    within = "+period >= ? AND +period < ?" if bounds == ALL_TIME.bounds() else "period >= ? AND period < ?"
    source = f"AS counted {joined} WHERE {within} GROUP BY 1, 2"
    query = f"SELECT {first}, {second}, {USAGE_TERMS}, {USAGE_SUMS} FROM usage {source}, {USAGE_TERMS}"
    for name, repository, *usage in database.execute(query, bounds):
        add_usage(usage, prices, row_for(name, repository), total)
    if by == "model":  # Turns and lines belong to no one model, so only the total has them.
        for activity in database.execute(f"SELECT {ACTIVITY_SUMS} FROM activity WHERE {within} GROUP BY ''", bounds):
            add_activity(activity, total)
    else:
        query = f"SELECT {first}, {second}, {ACTIVITY_SUMS} FROM activity {source}"
        for name, repository, *activity in database.execute(query, bounds):
            add_activity(activity, row_for(name, repository), total)
    return sorted(rows.values(), key=lambda row: (-(row.cost_dollars or 0), -row.total_tokens, row.key))


def _new_row(database: sqlite3.Connection, by: Grouping, name: Any, repository: str) -> Row:
    if by == "branch":
        return BranchRow(key=name, repository=repository)
    if by != "conversation":
        return Row(key=model_name(name) if by == "model" else name)
    key, client, title, repository, branch, last_at = database.execute(
        "SELECT session_id, kind, title, repository, branch, last_at FROM conversations WHERE id = ?", (name,)
    ).fetchone()
    return ConversationRow(key=key, client=client, title=title, repository=repository, branch=branch, last_at=last_at)


def _undated_tokens(database: sqlite3.Connection) -> int:
    query = "SELECT sum(input + output + cache_read + cache_write) FROM usage WHERE period < 1 OR period >= ?"
    return int(database.execute(query, (END_OF_TIME,)).fetchone()[0] or 0)
