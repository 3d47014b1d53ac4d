"""Tells the person at their terminal: tmux's message line, and the bell. No pane is touched."""

import asyncio
import logging
import os
import re
from collections.abc import Sequence

from panewatch.model import Snapshot
from panewatch.printable import cut, printable
from panewatch.server.alerts.payload import Alert
from panewatch.system.tmux import TmuxHung, run_tmux

log = logging.getLogger(__name__)
# tmux does not redraw panes while a message shows, so it must be brief. Any key ends it, and is not lost.
_SHOWN_MS = 5000
_LONGEST = 300
_SEVERITIES = {"critical": 0, "info": 2}


def headline(alerts: Sequence[Alert]) -> str:
    """One line for a whole notification, which leads with its worst alert."""
    worst = min(alerts, key=lambda alert: _SEVERITIES.get(alert.labels.get("severity", ""), 1))
    return line_of(worst.summary, worst.description, [alert.agent for alert in alerts if alert is not worst])


def line_of(summary: str, detail: str, others: Sequence[str]) -> str:
    """Words one thing in full, and names as many of the others as fit. One that is about no agent has an empty name."""
    count = f" (and {len(others)} more)" if others else ""
    line = f"panewatch: {summary}{count}. {detail}".strip()
    if names := ", ".join(filter(None, others)):
        line += f" Also: {names}"
    return printable(cut(line, _LONGEST))


def deserves_bell(alerts: Sequence[Alert]) -> bool:
    return any(alert.labels.get("severity") != "info" for alert in alerts)


async def show_alerts(snapshot: Snapshot, alerts: Sequence[Alert], *, is_quiet: bool = False) -> int:
    """Returns the number of terminals that were shown them."""
    if not alerts:
        return 0
    return await show_everywhere(snapshot, headline(alerts), bell=deserves_bell(alerts) and not is_quiet)


async def show_everywhere(snapshot: Snapshot, text: str, *, bell: bool) -> int:
    """Returns the number of terminals that were shown it."""
    return sum(await asyncio.gather(*(asyncio.to_thread(show, each, text, bell=bell) for each in _sockets(snapshot))))


async def count_attached(snapshot: Snapshot) -> int:
    def count(socket: str) -> int:
        try:
            return len(_clients(socket))
        except (TmuxHung, OSError):
            return 0

    return sum(await asyncio.gather(*(asyncio.to_thread(count, each) for each in _sockets(snapshot))))


def show(socket: str, text: str, *, bell: bool) -> int:
    """Reaches every terminal that is attached to one server, and counts them. It blocks, but under tmux's deadline."""
    shown = 0
    try:
        for line in _clients(socket):
            is_control, name, tty = line.split(" ", 2)
            # A control client's terminal, if it has one, carries a protocol that a stray byte would break.
            if bell and is_control == "0":
                _ring(tty)
            shown += not run_tmux(socket, ["display-message", "-c", name, "-d", str(_SHOWN_MS), _literal(text)]).code
    except (TmuxHung, OSError) as error:
        log.warning("Cannot show a message on the tmux server at %s: %s", socket, error)
    return shown


def _sockets(snapshot: Snapshot) -> list[str]:
    return [socket for socket, status in snapshot.servers.items() if status == "up"]


def _clients(socket: str) -> list[str]:
    listing = run_tmux(socket, ["list-clients", "-F", "#{client_control_mode} #{client_name} #{client_tty}"])
    return listing.out.splitlines()


def _literal(text: str) -> str:
    """tmux before 3.4 has no way to show text as it is.

    The text passes through strftime, then format expansion, then drawing. The last two each halve a run of `#`,
    except that expansion leaves alone a run before `[`. The final space keeps a `;` from ending the command.
    """
    hashes_kept = re.sub(r"(#+)(\[?)", lambda run: run[1] * (2 if run[2] else 4) + run[2], text)
    return hashes_kept.replace("%", "%%") + " "


def _ring(tty: str) -> None:
    """tmux has no command for this, and passes on only a bell that comes from a pane."""
    try:
        terminal = os.open(tty, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            if os.isatty(terminal):
                os.write(terminal, b"\a")
        finally:
            os.close(terminal)
    except OSError as error:
        log.info("Cannot ring the bell on %s: %s", tty, error)
