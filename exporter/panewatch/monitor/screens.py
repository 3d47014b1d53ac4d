"""Decides which panes to capture in a poll, and hands each capture to its agent.

A call to tmux costs more than all the rest of a poll. An agent whose session file gives its status tells of nearly
every change through its files, so its pane is captured when those say so, and otherwise only now and then. tmux is
asked at every poll only while some agent has nothing but its screen to tell by.
"""

from collections.abc import Iterable, Mapping

from panewatch.collect.panes import PaneKey, TmuxServers
from panewatch.collect.presence import PresenceCollector
from panewatch.config.settings import Settings
from panewatch.core.observation import Moment
from panewatch.monitor.tracked import TrackedAgent
from panewatch.system.batch import Capture
from panewatch.system.panes import Server

_POLLS_A_ROUND = 5
# On a server of many panes, rounds are further apart.
_PANES_A_POLL = 100


class ScreenPoller:
    def __init__(
        self,
        servers: TmuxServers,
        presence: PresenceCollector,
        agents: Mapping[PaneKey, TrackedAgent],
        settings: Settings,
    ) -> None:
        self._servers, self._presence, self._agents, self._settings = servers, presence, agents, settings
        self._active: set[PaneKey] = set()
        self._round_due: dict[str, float] = {}  # by socket: the clock at which every active pane is captured

    def poll(self, now: Moment) -> tuple[set[TrackedAgent], set[PaneKey]]:
        """Returns the agents whose screens have changed, and the panes that must be reviewed at once."""
        redrawn, urgent, remote = set[TrackedAgent](), set[PaneKey](), self._presence.remote_panes
        viewers = self._presence.viewer_panes
        for server in self._servers.by_socket.values():
            before = (server.identity, server.status)
            captures = self._captures(server, urgent, now)
            if (server.identity, server.status) != before:
                urgent.update(key for key in (*self._agents, *remote, *viewers) if key.socket == server.socket)
            for pane, capture in captures.items():
                key = PaneKey(server.socket, server.identity, pane)
                if key in remote and capture != remote[key]:
                    remote[key] = capture
                    urgent.add(key)
                if key in viewers:
                    viewers[key].screen.show(capture)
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
            for pane, capture in server.capture(dict.fromkeys(here, self._settings.capture_lines)).items():
                here[pane].show(capture, now)

    def _captures(self, server: Server, urgent: set[PaneKey], now: Moment) -> dict[str, Capture]:
        socket, identity = server.socket, server.identity
        agents = [each for each in self._agents.values() if each.pane and each.key.server == identity and each.is_alive]
        # These show a terminal from elsewhere, so no session file tells of a change in them.
        remote = [
            key.pane for key in (*self._presence.remote_panes, *self._presence.viewer_panes) if key.server == identity
        ]
        is_round = now.clock >= self._round_due.get(socket, 0.0) or server.status != "up"
        asked = {
            each.key.pane: self._lines(each) for each in agents if each.wants_capture or (is_round and each.is_animated)
        }
        # The supervisor leaves alone a pane that a person is at, so it must hear of that at once.
        is_supervised = self._settings.supervisor in ("dry-run", "act")
        lists_always = remote or is_supervised or not all(each.tells_status for each in agents)
        if not (is_round or lists_always or server.details_are_asked_for):
            return server.capture(asked)
        if is_round:
            self._round_due[socket] = now.clock + self._round_seconds(server)
        wanted = {each.key.pane: self._lines(each) for each in agents if not each.is_animated}
        sweep = server.sweep(dict.fromkeys(remote, 0) | wanted, asked)
        urgent.update(altered := [PaneKey(socket, server.identity, pane) for pane in sweep.altered])
        # The process table may not yet hold what runs in a new pane.
        self._active.update(altered, (PaneKey(socket, server.identity, pane) for pane in sweep.active))
        return sweep.captures

    def _round_seconds(self, server: Server) -> float:
        polls = max(_POLLS_A_ROUND, len(server.panes) // _PANES_A_POLL)
        # A stall is told by a screen that stands still, so several rounds must fit into the time that makes one.
        return min((polls - 0.5) * self._settings.poll_interval, self._settings.stuck_after / 8)

    def _lines(self, agent: TrackedAgent) -> int:
        """Scrollback serves only to count rows."""
        return 0 if agent.state.screen_counts.rows is None else self._settings.capture_lines
