"""Records what a person must hear of. An event stays open until it is cleared; a condition, for as long as it lasts."""

import json
import time
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from panewatch.printable import printable
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor.status import Escalation

CONDITIONS = ("approval", "cycle", "bottleneck", "error", "bad_config", "restart_needed")
_EVENT_SECONDS, _MAX_OPEN_EVENTS = 86400, 200


class Concern(NamedTuple):
    reason: str
    about: str  # tells it from others of its reason
    agents: Sequence[str]
    text: str

    @property
    def key(self) -> str:
        return printable(f"{self.reason} {self.about}")


def escalate(store: SupervisorStore, concern: Concern) -> None:
    """Nothing happens if it is open already."""
    agents = [printable(name) for name in concern.agents]
    with store.transaction():
        values = (concern.key, concern.reason, json.dumps(agents), concern.text, time.time())
        if store.run("INSERT OR IGNORE INTO escalations VALUES (NULL, ?, ?, ?, ?, ?, NULL)", *values).rowcount:
            store.record(agents[0] if agents else "", "escalation", concern.reason, concern.text)


def close(store: SupervisorStore, key: str) -> None:
    store.run("UPDATE escalations SET closed_at = ? WHERE key = ? AND closed_at IS NULL", time.time(), key)


def open_escalations(store: SupervisorStore) -> tuple[Escalation, ...]:
    rows = store.rows("SELECT id, key, reason, agents, text, since FROM escalations WHERE closed_at IS NULL")
    return tuple(
        Escalation(number, key, reason, tuple(json.loads(agents)), text, since)
        for number, key, reason, agents, text, since in sorted(rows)
    )


def settle(store: SupervisorStore, conditions: Iterable[Concern], now: float) -> tuple[Escalation, ...]:
    """Opens and closes the conditions, ends old events, and returns what is then open."""
    lasting, before = {each.key: each for each in conditions}, open_escalations(store)
    events = [each for each in before if each.reason not in CONDITIONS]
    ended = [each for each in before if each.reason in CONDITIONS and each.key not in lasting]
    ended += events[:-_MAX_OPEN_EVENTS] + [each for each in events if now - each.since > _EVENT_SECONDS]
    known = {each.key for each in before}
    begun = [concern for key, concern in lasting.items() if key not in known]
    if not (ended or begun):
        return before
    with store.transaction():
        for escalation in ended:
            close(store, escalation.key)
        for concern in begun:
            escalate(store, concern)
    return open_escalations(store)


def clear(store: SupervisorStore, last_seen: int, ids: Container[int] = ()) -> list[Escalation]:
    """Closes the events up to `last_seen`, and those in `ids`. Returns the conditions among them, which it leaves."""
    chosen = [each for each in open_escalations(store) if each.id <= last_seen or each.id in ids]
    with store.transaction():
        for event in (each for each in chosen if each.reason not in CONDITIONS):
            close(store, event.key)
    return [each for each in chosen if each.reason in CONDITIONS]
