"""Decides which panes to capture in a poll, and hands each capture to its agent."""

from collections.abc import Collection, Iterable, Mapping

from panewatch.collect.panes import PaneKey, TmuxServers
from panewatch.collect.presence import PresenceCollector
from panewatch.core.observation import Moment
from panewatch.monitor.tracked import TrackedAgent
from panewatch.system.panes import Server


class ScreenPoller:
    def __init__(
        self, servers: TmuxServers, presence: PresenceCollector, agents: Mapping[PaneKey, TrackedAgent], scrollback: int
    ) -> None:
        self._servers, self._presence, self._agents, self._scrollback = servers, presence, agents, scrollback
        self._active: set[PaneKey] = set()

    def sweep(self, written: Collection[TrackedAgent], now: Moment) -> tuple[set[TrackedAgent], set[PaneKey]]:
        """Returns the agents whose screens have changed, and the panes that must be reviewed at once."""
        redrawn, urgent, remote = set[TrackedAgent](), set[PaneKey](), self._presence.remote_panes
        for server in self._servers.by_socket.values():
            before = (server.identity, server.status)
            sweep = server.sweep(self._wanted(server))
            if (server.identity, server.status) != before:
                urgent.update(key for key in (*self._agents, *remote) if key.socket == server.socket)
            urgent.update(altered := [PaneKey(server.socket, server.identity, pane) for pane in sweep.altered])
            # The process table may not yet hold what runs in a new pane.
            self._active.update(altered, (PaneKey(server.socket, server.identity, pane) for pane in sweep.active))
            for pane, capture in sweep.captures.items():
                key = PaneKey(server.socket, server.identity, pane)
                if key in remote and capture != remote[key]:
                    remote[key] = capture
                    urgent.add(key)
                if (agent := self._agents.get(key)) and agent.is_alive and agent.show(capture, now):
                    redrawn.add(agent)
                    # A screen that is no longer the client's is the first sign of an exit or of Ctrl+Z.
                    screen = agent.observer.screen.screen
                    if agent.presence == "suspended" or not (screen and screen.is_client):
                        urgent.add(key)
        return redrawn, urgent

    def take_active_panes(self) -> set[PaneKey]:
        """Those that may have printed something since this was last asked."""
        active, self._active = self._active, set()
        return active

    def capture_unseen(self, agents: Iterable[TrackedAgent], now: Moment) -> None:
        unseen = [agent for agent in agents if agent.is_alive and agent.pane and not agent.observer.screen.capture]
        for server in self._servers.by_socket.values() if unseen else ():
            here = {agent.key.pane: agent for agent in unseen if agent.key.socket == server.socket}
            for pane, capture in server.capture(dict.fromkeys(here, self._scrollback)).items():
                here[pane].show(capture, now)

    def _wanted(self, server: Server) -> dict[str, int]:
        """The panes that are worth capturing, each with its lines of scrollback, which serve only to count rows."""
        place = (server.socket, server.identity)
        wanted = {key.pane: 0 for key in self._presence.remote_panes if key[:2] == place}
        for key, agent in self._agents.items():
            if key[:2] == place and agent.pane and agent.is_alive:
                wanted[key.pane] = 0 if agent.state.screen_counts.rows is None else self._scrollback
        return wanted
