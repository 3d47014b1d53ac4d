"""Finds a free port on loopback for a server."""

import socket
import sys

from panewatch.errors import UserError
from panewatch.stack.parts import Part
from panewatch.stack.plan import LOOPBACK

_PORTS_TO_TRY = 100


def free_port(part: Part, asked: int, avoid: set[int]) -> int:
    """The first free port from `asked` on."""
    for port in range(asked, min(asked + _PORTS_TO_TRY, 65536)):
        if port not in avoid and _is_free(port):
            return port
    raise UserError(f"no port from {asked} on is free; choose another with --{part.name}-port")


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        # As the servers do, so that the connections of the last run do not count.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    if sys.platform == "linux":
        return True
    # BSD lets that bind pass though another program listens on every address.
    with socket.socket() as caller:
        caller.settimeout(1)
        return caller.connect_ex((LOOPBACK, port)) != 0
