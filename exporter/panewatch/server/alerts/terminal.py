"""Tells the person at their terminal: tmux's message line, and the bell. No pane is touched."""

import logging
import os
import re
from collections.abc import Sequence

from panewatch.printable import printable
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
    summary = worst.annotations.get("summary") or f"{worst.name} {worst.labels.get('agent', '')}".strip() or "An alert"
    others = f" (and {len(alerts) - 1} more)" if len(alerts) > 1 else ""
    line = f"panewatch: {summary.removesuffix('.')}{others}. {worst.annotations.get('description', '')}"
    return printable(line[:_LONGEST]).strip()


def deserves_bell(alerts: Sequence[Alert]) -> bool:
    return any(alert.labels.get("severity") != "info" for alert in alerts)


def show(socket: str, text: str, *, bell: bool) -> None:
    """Reaches every terminal that is attached to one server. It blocks, but under tmux's deadline."""
    try:
        clients = run_tmux(socket, ["list-clients", "-F", "#{client_control_mode} #{client_name} #{client_tty}"])
        for line in clients.out.splitlines():
            is_control, name, tty = line.split(" ", 2)
            # A control client's terminal, if it has one, carries a protocol that a stray byte would break.
            if bell and is_control == "0":
                _ring(tty)
            run_tmux(socket, ["display-message", "-c", name, "-d", str(_SHOWN_MS), _literal(text)])
    except (TmuxHung, OSError) as error:
        log.warning("Cannot show an alert on the tmux server at %s: %s", socket, error)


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
