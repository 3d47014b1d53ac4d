"""The command that takes a person from this machine to a pane on another."""

import re
import shlex
from urllib.parse import urlsplit

from panewatch.config.hosts import Host, SshTarget
from panewatch.server.web.loopback import is_loopback

# fish reads a backslash even between single quotes, so a path with one could not be quoted for every shell.
_SOCKET = re.compile(r"/[^\\]{1,400}")
_PANE = re.compile(r"%[0-9]{1,10}")


def jump_arguments(host: Host, socket: str, pane: str) -> list[str]:
    """Returns an `ssh` command. Where there is no pane to go to, it only logs in."""
    target = (host.ssh or SshTarget(_machine_of(host), None, "")).arguments()
    if not (_SOCKET.fullmatch(socket) and _PANE.fullmatch(pane)):
        return ["ssh", *target]
    # ssh refuses a command where the person's config has one of its own.
    return ["ssh", "-t", "-oRemoteCommand=none", *target, shlex.join(["tmux", "-S", socket, "attach", "-t", pane])]


def _machine_of(host: Host) -> str:
    """A loopback address is the near end of a tunnel, so the host's name is the better guess."""
    machine = urlsplit(host.address).hostname or ""
    return host.name if is_loopback(machine) else machine
