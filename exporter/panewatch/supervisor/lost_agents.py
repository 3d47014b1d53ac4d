"""Reads the roster for `resume`: whether it is up to date, and what has become of an entry's client."""

from collections.abc import Iterable

from panewatch.core.roster import to_resume
from panewatch.model import RosterEntry, Snapshot
from panewatch.system.panes import accepts
from panewatch.system.processes import booted_at, has_start, this_system


def is_settled(snapshot: Snapshot) -> bool:
    """Whether the roster has caught up with each server that has gone, and the lost clients have ended."""
    undecided = {each.place.socket for each in snapshot.roster.values() if each.status in ("running", "ending")}
    has_servers = all(snapshot.servers.get(socket) == "up" and accepts(socket) for socket in undecided)
    return has_servers and not any(map(still_runs, to_resume(snapshot.roster.values())))


def last_of(entries: Iterable[RosterEntry]) -> RosterEntry | None:
    return max(entries, key=lambda each: (each.ended_at, each.started_at), default=None)


def still_runs(entry: RosterEntry) -> bool:
    """A client may outlive its pane, for a moment or for good."""
    system = this_system()
    process = system.read(entry.pid) if entry.pid and entry.ended_at > booted_at(system) else None
    return process is not None and has_start(process, entry.process_start)
