"""An index whose rows a test writes itself, with prices that are easy to work out."""

import sqlite3
import uuid
from datetime import datetime

from panewatch.config.settings import Price
from panewatch.history.queries.periods import quarter_start
from panewatch.prices import PriceTable

# A million tokens of input cost $1, and of output $10. No other model has a price.
PRICES = PriceTable({"small": Price(1, 10), "large": Price(2, 20)}, dict)
ENVIRON = {"HOME": "/home/ann"}
MILLION = 1_000_000


def at(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def session_id(number: int) -> str:
    return str(uuid.UUID(int=number))


class MadeIndex:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def conversation(self, number: int, **columns) -> None:
        row = {"id": number, "kind": "claude", "session_id": session_id(number), "folder": "/home/ann/.claude"}
        self._insert("conversations", row | {"cwd": "/src/shop", "repository": "shop", "has_log": 1} | columns)

    def end(self, number: int, when: float, ending: str, answer: str = "") -> None:
        query = "UPDATE conversations SET ending = ?, ended_at = ?, last_at = ?, answer = ? WHERE id = ?"
        self.database.execute(query, (ending, when, when, answer, number))

    def use(self, number: int, when: float, model: str = "small", branch: str = "main", **columns) -> None:
        terms = {"prompt_above": 0, "tier": "", "region": ""}
        amounts = dict.fromkeys(("input", "output", "cache_read", "cache_write", "cache_write_1h", "searches"), 0)
        key = {"conversation": number, "period": quarter_start(when), "branch": branch, "model": model}
        self._insert("usage", key | terms | amounts | columns, amounts)

    def work(self, number: int, when: float, branch: str = "main", **columns) -> None:
        amounts = dict.fromkeys(("turns", "commands", "tool_errors", "api_errors", "lines_added", "lines_removed"), 0)
        key = {"conversation": number, "period": quarter_start(when), "branch": branch}
        self._insert("activity", key | amounts | columns, amounts)

    def change(self, number: int, when: float, path: str, added: int, removed: int = 0) -> None:
        amounts = {"lines_added": added, "lines_removed": removed}
        key = {"conversation": number, "period": quarter_start(when), "file": hash(path), "path": path}
        self._insert("changes", key | amounts, amounts)
        self.work(number, when, **amounts)

    def deliver(self, number: int, when: float, kind: str, reference: str, text: str) -> None:
        row = {"conversation": number, "at": when, "kind": kind, "reference": reference, "text": text}
        self._insert("deliveries", row)

    def need(self, number: int | None, since: float, seconds: float, kind: str = "permission") -> None:
        row = {"id": f"{number}-{since}", "agent": "api", "conversation": number, "kind": kind, "since": since}
        self._insert("needs", row | {"ended_at": since + seconds, "outcome": "moved_on"})

    def _insert(self, table: str, row: dict, added_up=()) -> None:
        query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        if added_up:
            query += " ON CONFLICT DO UPDATE SET " + ", ".join(
                f"{name} = {name} + excluded.{name}" for name in added_up
            )
        self.database.execute(query, tuple(row.values()))
