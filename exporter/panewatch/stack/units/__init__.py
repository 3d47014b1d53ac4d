"""Runs `up` as a service of the user's own: a systemd user unit, or a launchd agent."""

import shutil

from panewatch.errors import UserError
from panewatch.stack.units.launchd import Launchd
from panewatch.stack.units.manager import ALTERNATIVE, Manager
from panewatch.stack.units.systemd import Systemd


def find_manager() -> Manager:
    for manager in (Launchd, Systemd):
        if shutil.which(manager.program):
            return manager()
    raise UserError(f"Neither systemctl nor launchctl is on PATH, so nothing can run a service here. {ALTERNATIVE}")
