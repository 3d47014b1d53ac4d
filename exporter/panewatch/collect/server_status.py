"""Says whether a tmux server lives, and if not, how it ended. A server is known by its socket and its identity."""

from collections.abc import Set

from panewatch.collect.panes import PaneKey, TmuxServers
from panewatch.core.roster import ServerStatus
from panewatch.system.exit_watch import ExitWatch
from panewatch.system.tmux import TmuxHung, run_tmux

_MOST_ENDED = 50


class ServerStatusCollector:
    def __init__(self, servers: TmuxServers, may_wait: bool) -> None:
        """Unless it `may_wait` for servers to end, each that does counts as killed."""
        self._servers, self._may_wait = servers, may_wait
        self._watches: dict[tuple[str, str], ExitWatch] = {}
        self._answers: dict[tuple[str, str], bool] = {}

    def begin_round(self) -> None:
        self._answers = {}

    def watch(self, servers: Set[tuple[str, str]]) -> None:
        """`servers` are those that hold agents now."""
        for socket, identity in servers if self._may_wait else ():
            if self.was_up(socket, identity):
                self._watches.setdefault((socket, identity), ExitWatch(socket)).keep_up()
        ended = [key for key, watch in self._watches.items() if not watch.is_waiting]
        for key in ended[:-_MOST_ENDED]:
            del self._watches[key]

    def was_up(self, socket: str, identity: str) -> bool:
        """At the last poll."""
        server = self._servers.by_socket.get(socket)
        return server is not None and (server.status, server.identity) == ("up", identity)

    def answers(self, socket: str, identity: str) -> bool:
        """It is asked afresh, since a server that is being killed still takes connections for a moment."""
        if (socket, identity) not in self._answers:
            self._answers[socket, identity] = self._ask(socket, identity)
        return self._answers[socket, identity]

    def status(self, socket: str, identity: str) -> ServerStatus | None:
        """None while it cannot be told."""
        watch = self._watches.get((socket, identity))
        if not self._servers.is_lost(PaneKey(socket, identity, "")):
            # One that is being killed takes connections, and answers none, until its last client has left.
            if self._is_hung(socket):
                return None
            if self.was_up(socket, identity) or self.answers(socket, identity):
                return "lives"
        if watch and watch.is_waiting:
            return None
        return "emptied" if watch and watch.was_emptied else "killed"

    def close(self) -> None:
        for watch in self._watches.values():
            watch.close()

    def _is_hung(self, socket: str) -> bool:
        server = self._servers.by_socket.get(socket)
        return server is not None and server.status == "hung"

    def _ask(self, socket: str, identity: str) -> bool:
        if self._is_hung(socket) or self._servers.is_lost(PaneKey(socket, identity, "")):
            return False
        try:
            said = run_tmux(socket, ["display-message", "-p", "#{pid}-#{start_time}"], timeout=1.0)
        except TmuxHung:
            return True
        return said.out.strip() == identity
