"""The history of which conversation each agent had, and its text form: `TIMESTAMP AGENT SESSION_ID` lines."""

import re
import shlex
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from msgspec import Struct, structs

from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.storage.supervisor_store import KEPT_SECONDS, SupervisorStore

KEPT_PER_AGENT, MAX_ENTRIES = 20, 20_000
_HEADING = "TIMESTAMP AGENT SESSION_ID"
_SESSION_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")
# It may have a space in it, as `date` and people write it.
_LINE = re.compile(r"(\S+(?:\s+\d\d?:\d\d\S*(?: (?:UTC|Z|[+-]\d\d:?\d\d))?)?)\s+(.*)")
_COLUMNS = "at, agent, session_id, kind, cwd, socket, session"


class Entry(Struct, frozen=True):
    at: float
    agent: str
    session_id: str
    # An imported entry has none of these.
    kind: str = ""
    cwd: str = ""
    socket: str = ""
    session: str = ""


def parse(text: str, origin: str) -> Iterator[Entry]:
    for number, written in enumerate(text.split("\n"), 1):
        line = written.replace("\xa0", " ").strip()
        if not line or line.startswith("#") or " ".join(line.upper().split()) == _HEADING:
            continue
        try:
            yield _entry(line)
        except ValueError as error:
            remedy = f"Write `{_HEADING}`, or start the line with `#`."
            raise UserError(f"{origin}, line {number}: {str(error).lower()[:1]}{str(error)[1:]}. {remedy}") from None


def _entry(line: str) -> Entry:
    found = _LINE.fullmatch(line)
    words = shlex.split(found[2], comments=True) if found else []
    if not found or len(words) != 2 or not words[0].removeprefix("@"):
        raise ValueError(f"{line[:80]!r} does not have three fields")
    if not _SESSION_ID.fullmatch(words[1]):
        raise ValueError(f"{words[1][:80]!r} is not a session id")
    return Entry(_seconds(found[1]), words[0].removeprefix("@"), words[1])


def _seconds(timestamp: str) -> float:
    try:
        if re.fullmatch(r"\d{9,10}(?:\.\d+)?|\d{13}", timestamp):
            return float(timestamp) / (1000 if timestamp.isdigit() and len(timestamp) == 13 else 1)
        seconds = datetime.fromisoformat(re.sub(r" ?(?:UTC|Z)$", "Z", " ".join(timestamp.split()))).timestamp()
        datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"{timestamp[:40]!r} is not a time such as 2026-01-31T09:30:00Z") from None
    return seconds


def as_text(entries: Iterable[Entry]) -> str:
    lines = [f"# {_HEADING}"]
    for entry in entries:
        at = datetime.fromtimestamp(entry.at, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        lines.append(f"{at} {shlex.quote(printable(entry.agent))} {entry.session_id}")
    return "\n".join(lines) + "\n"


def history(store: SupervisorStore, agent: str | None = None) -> list[Entry]:
    """Each agent's last entry is the one that counts."""
    where, values = ("WHERE folded = ?", [agent.casefold()]) if agent else ("", [])
    return [Entry(*row) for row in store.rows(f"SELECT {_COLUMNS} FROM registry {where} ORDER BY rank, id", *values)]


def record(store: SupervisorStore, entry: Entry) -> None:
    """Makes it the agent's last entry, unless that says the same."""
    last = history(store, entry.agent)[-1:]
    if last != [structs.replace(entry, at=each.at) for each in last] or not last:
        highest = store.rows("SELECT max(rank) FROM registry WHERE folded = ?", entry.agent.casefold())[0][0]
        _append(store, entry, max(entry.at, highest or 0))


def merge(store: SupervisorStore, entries: Iterable[Entry]) -> int:
    """Returns how many were new. Within a file the last line wins; between it and what is known, the later time."""
    added = 0
    ranks: dict[str, float] = {}
    with store.transaction():
        known = {(int(each.at), each.agent.casefold(), each.session_id) for each in history(store)}
        changed = set()
        for entry in entries:
            name = entry.agent.casefold()
            ranks[name] = max(entry.at, ranks.get(name, entry.at))
            if (int(entry.at), name, entry.session_id) not in known:
                _append(store, entry, ranks[name])
                added += 1
                changed.add(name)
            elif name in changed:
                # A line that we know follows one that we did not, and must still come after it.
                sql = """UPDATE registry SET id = (SELECT max(id) + 1 FROM registry), rank = max(rank, ?) WHERE id =
                    (SELECT max(id) FROM registry WHERE folded = ? AND session_id = ? AND CAST(at AS INTEGER) = ?)"""
                store.run(sql, ranks[name], name, entry.session_id, int(entry.at))
    return added


def prune(store: SupervisorStore, now: float) -> None:
    """An agent's last entry is kept whatever its age."""
    store.run(
        """DELETE FROM registry WHERE id IN (SELECT id FROM (
            SELECT id, rank, row_number() OVER (PARTITION BY folded ORDER BY rank DESC, id DESC) AS back FROM registry
        ) WHERE back > ? OR (back > 1 AND rank < ?))""",
        *(KEPT_PER_AGENT, now - KEPT_SECONDS),
    )
    sql = "DELETE FROM registry WHERE id IN (SELECT id FROM registry ORDER BY rank DESC, id DESC LIMIT -1 OFFSET ?)"
    store.run(sql, MAX_ENTRIES)


def _append(store: SupervisorStore, entry: Entry, rank: float) -> None:
    sql = f"INSERT INTO registry (rank, folded, {_COLUMNS}) VALUES (?{', ?' * 8})"
    store.run(sql, rank, entry.agent.casefold(), *structs.astuple(entry))
