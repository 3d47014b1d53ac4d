"""The durable queue. A message moves one way, and each move is on disk before the key that goes with it:

needs_approval > queued > typed > entered > delivered, or else unconfirmed, expired, refused or dry_run.
"""

import secrets
import time
from collections import Counter
from typing import Any, Literal

from msgspec import Struct, structs

from panewatch.model import Agent
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor.status import OUTCOMES

OPEN = ("needs_approval", "queued", "typed", "entered")
Kind = Literal["direct", "broadcast", "person", "nudge", "continue", "identity"]
# A message from format 1 has only its sender's name.
_AWAITED_BY = "awaited AND (sender_id = ? OR sender_id = '' AND sender = ?)"


class Message(Struct, frozen=True):
    id: int
    origin: str  # where it was written, so that it is taken once
    mode: str
    kind: Kind
    sender: str  # casefolded, as is `recipient`
    recipient: str
    text: str
    tag: str
    priority: int
    created_at: float
    status: str
    status_at: float
    awaited: int  # 1 while its sender waits for an answer
    pid: int | None  # of the client that it was typed into
    # A name may pass to another agent, so these say who is meant. `directory.py` reads them.
    sender_id: str
    recipient_id: str
    address: str

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_unsent(self) -> bool:
        return self.status in ("needs_approval", "queued")

    @property
    def is_auto_prompt(self) -> bool:
        return self.kind in ("nudge", "continue")


class Messages:
    """Those of the store's mode: a dry run neither uses up a real message nor leaves one to be sent."""

    def __init__(self, store: SupervisorStore, outcomes: Counter[str]) -> None:
        self.store, self._outcomes = store, outcomes

    def where(self, condition: str, *values: Any) -> list[Message]:
        rows = self.store.rows(f"SELECT * FROM messages WHERE ({condition}) AND mode = ?", *values, self.store.mode)
        return [Message(*row) for row in sorted(rows)]

    def open(self) -> list[Message]:
        """In the order of delivery."""
        return sorted(self.where(f"status IN {OPEN}"), key=lambda message: -message.priority)

    def count_open(self) -> int:
        sql = f"SELECT count(*) FROM messages WHERE status IN {OPEN} AND mode = ?"
        return int(self.store.rows(sql, self.store.mode)[0][0])

    def get(self, number: int) -> Message | None:
        return next(iter(self.where("id = ?", min(number, 2**62))), None)

    def add(
        self,
        kind: Kind,
        sender: str,
        recipient: str,
        text: str,
        *,
        sender_id: str = "",
        recipient_id: str = "",
        address: str = "",
        origin: str = "",
        created_at: float | None = None,
        priority: int = 0,
        status: str = "queued",
        why: str = "",
        awaited: bool = False,
    ) -> Message:
        names, now = (sender.casefold(), recipient.casefold()), time.time()
        values = (origin or secrets.token_hex(16), self.store.mode, kind, *names, text, secrets.token_hex(4), priority)
        rest = (created_at or now, status, now, awaited, None, sender_id, recipient_id, address)
        with self.store.transaction():
            sql = f"INSERT INTO messages VALUES (NULL{', ?' * 16})"
            [message] = self.where("id = ?", self.store.run(sql, *values, *rest).lastrowid)
            self._note(message, why, text)
        return message

    def move(self, message: Message, status: str, why: str = "", pid: int | None = None) -> Message:
        moved = structs.replace(message, status=status, status_at=time.time(), pid=pid or message.pid)
        if status in ("expired", "refused"):
            moved = structs.replace(moved, awaited=0)
        with self.store.transaction():
            changed = self.store.run(
                """UPDATE messages SET status = ?, status_at = ?, pid = ?, awaited = awaited AND ?
                WHERE id = ? AND status = ?""",
                *(status, moved.status_at, moved.pid, moved.awaited, message.id, message.status),
            )
            if not changed.rowcount:
                raise RuntimeError(f"another supervisor has taken message {message.id} from {self.store.path}")
            self._note(moved, why)
        return moved

    def readdress(self, message: Message, agent: Agent, address: str, text: str) -> Message:
        """Brings it up to date with its recipient, which may have been renamed, moved or replaced."""
        name = agent.name.casefold()
        latest = structs.replace(message, recipient=name, recipient_id=agent.id, address=address, text=text)
        if latest != message:
            with self.store.transaction():
                sql = "UPDATE messages SET recipient = ?, recipient_id = ?, address = ?, text = ? WHERE id = ?"
                self.store.run(sql, name, agent.id, address, text, message.id)
                if name != message.recipient:
                    why = f"its recipient is now called {agent.name}"
                    self.store.record(message.recipient, "message", "readdressed", f"#{message.id}", why)
        return latest

    def awaited_by(self, sender: Agent) -> list[Message]:
        return self.where(_AWAITED_BY, sender.id, sender.name.casefold())

    def stop_waiting(self, sender: Agent, written_before: float) -> None:
        sql = f"UPDATE messages SET awaited = 0 WHERE {_AWAITED_BY} AND created_at <= ?"
        self.store.run(sql, sender.id, sender.name.casefold(), written_before)

    def _note(self, message: Message, why: str, text: str = "") -> None:
        self.store.record(message.recipient, "message", message.status, f"#{message.id} {text}".strip(), why)
        if message.status in OUTCOMES:
            self.store.on_commit(lambda: self._outcomes.update([message.status]))
