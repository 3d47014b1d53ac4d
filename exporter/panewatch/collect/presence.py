"""Says which client a pane holds, and what has become of the one that it held before."""

from typing import NamedTuple

from panewatch.clients.client import Client
from panewatch.clients.registry import Clients
from panewatch.collect.background import BackgroundSessions
from panewatch.collect.discovery import ClientFinder
from panewatch.collect.panes import PaneKey, TmuxServers
from panewatch.collect.screen import ScreenCollector
from panewatch.core.facts import ClientProcess, Viewer
from panewatch.core.observation import Moment, Presence
from panewatch.system.batch import Capture
from panewatch.system.panes import Pane, Server
from panewatch.system.processes import ProcessTable, has_start

# Behind ssh, only the screen tells that a client has gone, and it may be in the middle of a redraw.
_REMOTE_GONE_SECONDS = 1.0


class Occupant(NamedTuple):
    process: ClientProcess
    presence: Presence


class ViewerPane(NamedTuple):
    viewer: Viewer
    screen: ScreenCollector


class PresenceCollector:
    def __init__(
        self,
        clients: Clients,
        servers: TmuxServers,
        table: ProcessTable,
        finder: ClientFinder,
        background: BackgroundSessions,
    ) -> None:
        self._clients, self._servers, self._table, self._finder = clients, servers, table, finder
        self._background = background
        self.viewer_panes: dict[PaneKey, ViewerPane] = {}
        # The panes that show another machine, with their last screens.
        self.remote_panes: dict[PaneKey, Capture | None] = {}
        # Those of them whose client may have gone, with the clock since when.
        self.doubted: dict[PaneKey, float] = {}

    def occupant(self, key: PaneKey, known: Occupant | None, is_settled: bool, now: Moment) -> Occupant | None:
        """`known` is the running client that it held. If that `is_settled`, no other is looked for while it runs."""
        if key.is_background:
            return self._in_background(key, known)
        server, pane = self._servers.by_socket.get(key.socket), self._servers.pane(key)
        if server and server.status == "hung" and not server.identity:
            return known
        presence = self._presence(known.process) if known else "gone"
        if known and is_settled and presence == "running" and pane and not pane.dead:
            return Occupant(known.process, presence)
        found = self._search(key, server, pane, known, now) if server and pane and not pane.dead else None
        if not pane or pane.dead:
            self.viewer_panes.pop(key, None)
        if not pane:
            self._forget(key)
        if found:
            # Of a client that is known to run, only the start may be written otherwise than it was saved.
            compared = slice(None) if presence == "gone" else slice(-1)
            process = known.process if known and known.process.identity[compared] == found.identity[compared] else found
            return Occupant(process, "suspended" if self._presence(process) == "suspended" else "running")
        if not known:
            return None
        return Occupant(known.process, "detached" if presence != "gone" or self._left_cleanly(key, known) else "gone")

    def _in_background(self, key: PaneKey, known: Occupant | None) -> Occupant | None:
        for process in filter(None, (known and known.process, self._background.latest(key))):
            if (presence := self._presence(process)) != "gone":
                return Occupant(process, presence)
        return known and Occupant(known.process, "gone")

    def _presence(self, client: ClientProcess) -> Presence:
        process = self._table.reread(client.pid) if client.pid else None
        if not process or not has_start(process, client.process_start):
            return "gone"
        return "suspended" if process.stopped else "running"

    def _left_cleanly(self, key: PaneKey, known: Occupant) -> bool:
        """A client that is killed leaves its last frame behind."""
        if key not in self.remote_panes:
            return False
        capture = self.remote_panes[key]
        return not capture or not self._clients[known.process.kind].read_screen(capture.text, capture.title).state

    def _search(
        self, key: PaneKey, server: Server, pane: Pane, known: Occupant | None, now: Moment
    ) -> ClientProcess | None:
        found = self._finder.by_command(pane, now.wall) if server.wants_commands else self._finder.in_processes(pane)
        before = self.viewer_panes.pop(key, None)
        if isinstance(found, Viewer):
            screen = before.screen if before else ScreenCollector(self._clients[found.kind])
            self.viewer_panes[key] = ViewerPane(found, screen)
            if not before and (first := server.capture({key.pane: 0}).get(key.pane)):
                screen.show(first)
            found = False
        if found is not True:
            self._forget(key)
            return found or None
        capture = self.remote_panes[key] = self.remote_panes.get(key) or server.capture({key.pane: 0}).get(key.pane)
        if capture and (client := client_shown(self._clients, capture, known.process.kind if known else "")):
            self.doubted.pop(key, None)
            return ClientProcess(kind=client.kind, where="remote")
        if known and known.process.where == "remote":
            if now.clock - self.doubted.setdefault(key, now.clock) < _REMOTE_GONE_SECONDS:
                return known.process
            del self.doubted[key]
        return None

    def _forget(self, key: PaneKey) -> None:
        self.remote_panes.pop(key, None)
        self.doubted.pop(key, None)


def client_shown(clients: Clients, capture: Capture, before: str) -> Client | None:
    """Two may claim a screen. One with a look of its own wins, and else the kind that was there `before`."""
    ranked = sorted(clients.values(), key=lambda each: (each.has_common_look, each.kind != before))
    return next((each for each in ranked if each.read_screen(capture.text, capture.title).is_client), None)
