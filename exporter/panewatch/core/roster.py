"""Decides which agents were quit, and which were lost with their tmux server or the machine and so may be resumed.

A client that is ended at shutdown leaves what one that is quit leaves, so the two are told apart by what else ended
with it. An entry's `status` is one of these:

    running
    ending        it has just ended, and its server may yet follow
    quit          its server outlived it, or ended only for lack of panes; a reboot may still prove that wrong
    closed        it was surely quit, or has been resumed
    crashed       it died by itself
    lost          it ended with its server or the machine
    lost_earlier  it was lost, and a later fleet has been lost since

A function that decides a status returns only the entries that it changes.
"""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec.structs import replace

from panewatch.model import RosterEntry

# At shutdown, a client ends no longer than this before its tmux server does, or the exporter.
SHUTDOWN_SECONDS = 5.0
# The servers that one shutdown ends are all gone within this time.
OUTAGE_SECONDS = 120.0
KEPT_SECONDS, MOST_ENDED = 90 * 86400, 2000
RESUMABLE = ("crashed", "lost")

# `emptied`: it ended by itself, since its last pane had closed. `killed`: it ended in any other way.
ServerStatus = Literal["lives", "emptied", "killed"]


def to_resume(entries: Iterable[RosterEntry], with_earlier: bool = False) -> list[RosterEntry]:
    """Each conversation once, the oldest agent first, which is the order in which a shared name is handed out."""
    wanted = (*RESUMABLE, "lost_earlier") if with_earlier else RESUMABLE
    lost = sorted((each for each in entries if each.status in wanted), key=lambda each: each.ended_at)
    latest = {(each.kind, each.session_id or each.id): each for each in lost}
    return sorted(latest.values(), key=lambda each: (each.started_at, len(each.place.pane), each.place.pane))


def settled(on_server: Collection[RosterEntry], status: ServerStatus, now: float) -> list[RosterEntry]:
    """Decides those of one server's entries that are `ending`."""
    ending = [each for each in on_server if each.status == "ending"]
    if status != "killed":
        due = (each for each in ending if status == "emptied" or abs(now - each.ended_at) > SHUTDOWN_SECONDS)
        return [replace(each, status="quit") for each in due]
    # A shutdown that ends clients before their server ends them all.
    had_clients = any(
        each.status == "running" or (each.status in ("ending", "lost") and not each.ended_before_server)
        for each in on_server
    )
    return [replace(each, status="quit" if had_clients and each.ended_before_server else "lost") for each in ending] + [
        replace(each, status="lost", ended_at=now) for each in on_server if each.status == "crashed"
    ]


def superseded(entries: Iterable[RosterEntry], socket: str, server: str) -> list[RosterEntry]:
    """That server has been lost with its agents, so what earlier ones on its socket lost is an older fleet."""
    older = (each for each in entries if each.place.socket == socket and each.server != server)
    return [replace(each, status="lost_earlier") for each in older if each.status in RESUMABLE]


def after_reboot(entries: Collection[RosterEntry], last_look: float) -> list[RosterEntry]:
    """`last_look` is the exporter's last before the machine went down."""
    lost_before = [each for each in entries if each.status == "lost"]
    downs = {last_look, *(each.ended_at for each in lost_before if each.ended_at >= last_look - OUTAGE_SECONDS)}
    lost = [
        replace(each, status="lost", ended_at=last_look)
        for each in entries
        if each.status in ("running", "ending", "crashed")
    ]
    lost += (
        replace(each, status="lost")
        for each in entries
        if each.status == "quit" and any(abs(down - each.ended_at) <= SHUTDOWN_SECONDS for down in downs)
    )
    # With no agent running, a second reboot leaves the fleet of the first to be resumed.
    is_new_fleet = bool(lost) or len(downs) > 1
    older = (each for each in lost_before if is_new_fleet and each.ended_at not in downs)
    return [*lost, *(replace(each, status="lost_earlier") for each in older)]


def expired(entries: Iterable[RosterEntry], now: float) -> list[RosterEntry]:
    """Those to forget. Many short runs must not push out an agent that waits to be resumed."""
    ended = [each for each in entries if each.status not in ("running", "ending")]
    ended.sort(key=lambda each: (each.status not in ("quit", "closed"), each.ended_at), reverse=True)
    return [each for place, each in enumerate(ended) if place >= MOST_ENDED or each.ended_at < now - KEPT_SECONDS]
