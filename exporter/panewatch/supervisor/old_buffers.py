"""Removes the tmux buffers that an earlier release left when it was killed in a paste."""

import contextlib
import re
from collections.abc import Mapping

from panewatch.system.tmux import TmuxHung, run_tmux

_OLD_NAME = re.compile(r"panewatch-[0-9]{1,10}")  # with the exporter's process id


class OldBuffers:
    """Each holds a message, which in tmux 3.3 is what the person pastes next."""

    def __init__(self) -> None:
        self._cleared: set[str] = set()

    def remove(self, servers: Mapping[str, str]) -> None:
        """Clears each server once, when it first answers. `servers` holds their states, by socket."""
        for socket, state in servers.items():
            if state == "up" and socket not in self._cleared:
                with contextlib.suppress(TmuxHung):
                    names = run_tmux(socket, ["list-buffers", "-F", "#{buffer_name}"]).out.split("\n")
                    for name in filter(_OLD_NAME.fullmatch, names):
                        run_tmux(socket, ["delete-buffer", "-b", name])
                    self._cleared.add(socket)
