"""Who the agents are: which pane holds one, when it comes and goes, and what it is called."""

import logging
from collections.abc import Iterable, Iterator, Mapping

from panewatch.core.names import free_name, wanted_name
from panewatch.core.timeline import EXITED_SHOWN_SECONDS, Moment
from panewatch.model import BUSY_STATES, Agent, State
from panewatch.monitor.discovery import Sighting
from panewatch.monitor.dossier import Dossier, PaneKey, Surroundings
from panewatch.monitor.followed import Followed
from panewatch.monitor.papers import Papers
from panewatch.system.batch import Capture
from panewatch.system.panes import Pane, Server

log = logging.getLogger(__name__)

# Behind ssh, only the screen tells that a client has gone, and it may be in the middle of a redraw.
_REMOTE_GONE_SECONDS = 1.0


class Roster:
    def __init__(self, around: Surroundings, servers: Mapping[str, Server]) -> None:
        self._around, self._servers = around, servers
        self.by_pane: dict[PaneKey, Followed] = {}
        self._by_name: dict[str, Followed] = {}
        self.carriers: dict[PaneKey, Capture | None] = {}  # panes that show another machine, with their last screens
        self.doubted: dict[PaneKey, float] = {}  # those of them whose client may have gone, with the clock since when
        self.removed: list[Agent] = []  # for the owner to take

    def restore(self, dossiers: Iterable[Dossier], now: Moment) -> None:
        for dossier in dossiers:
            if dossier.sighting.kind not in self._around.clients or dossier.name.casefold() in self._by_name:
                self._around.store.forget_agent(dossier.name)
                continue
            if dossier.timeline.state in BUSY_STATES:
                # What it did while nobody watched is not known.
                dossier.timeline.advance(now)
            agent = self.by_pane[dossier.key] = Followed(dossier, self._around, self._papers, now)
            self._by_name[dossier.name.casefold()] = agent
            agent.take_name(dossier.name, now)

    def review(self, keys: Iterable[PaneKey], now: Moment, quietly: bool = False) -> list[Followed]:
        """Looks at what runs in those panes, and returns their agents. One that has gone `quietly` is not shown."""
        reviewed = []
        for key in keys:
            try:
                agent = self._review(key, now)
            except Exception:
                log.exception("Pane %s could not be examined", key[2])
                continue
            if agent and quietly and agent.has_exited:
                self.remove(agent, now)
            elif agent:
                reviewed.append(agent)
        # Names come last, when every agent that has exited is known and can yield its own. The eldest chooses first.
        claiming = [each for each in reviewed if each.pane and not each.has_exited]
        claiming = [each for each in claiming if each.pane and wanted_name(each.pane) != each.dossier.wanted_name]
        for agent in claiming:
            self._by_name.pop(agent.dossier.name.casefold(), None)
            self._withdraw(agent)
            if agent.dossier.name:
                agent.books.close_state(agent.dossier.timeline.state, now.clock)
        for agent in sorted(claiming, key=_seniority):
            self._name(agent, now)
        return [agent for agent in reviewed if self.by_pane.get(agent.dossier.key) is agent]

    def retire(self, now: Moment) -> None:
        """Removes those that exited long ago, and those whose conversation goes on in another pane."""
        exited = [agent for agent in self.by_pane.values() if agent.has_exited and not agent.is_behind]
        resumed = {each.dossier.session_id for each in self.by_pane.values() if not each.has_exited} if exited else ()
        for agent in exited:
            dossier = agent.dossier
            is_old = now.clock - dossier.timeline.advanced_clock > EXITED_SHOWN_SECONDS
            if is_old or (dossier.session_id and dossier.session_id in resumed):
                self.remove(agent, now)

    def remove(self, agent: Followed, now: Moment) -> None:
        agent.books.close_state(agent.dossier.timeline.state, now.clock)
        del self.by_pane[agent.dossier.key], self._by_name[agent.dossier.name.casefold()]
        self._withdraw(agent)

    def scrollback_wanted(self, server: Server) -> dict[str, int]:
        """The panes of a server that are worth capturing. Scrollback is of use only to count rows."""
        place, lines = (server.socket, server.identity), self._around.settings.capture_lines
        wanted = {key[2]: 0 for key in self.carriers if key[:2] == place}
        for key, agent in self.by_pane.items():
            if key[:2] == place and agent.pane and agent.papers.is_running:
                wanted[key[2]] = 0 if agent.dossier.rows is None else lines
        return wanted

    def _papers(self) -> Iterator[Papers]:
        return (agent.papers for agent in self.by_pane.values())

    def _review(self, key: PaneKey, now: Moment) -> Followed | None:
        server, agent = self._servers.get(key[0]), self.by_pane.get(key)
        if server and server.status == "hung" and not server.identity:
            return agent
        pane = server.panes.get(key[2]) if server and server.identity == key[1] else None
        if agent and server:
            agent.pane, agent.watched = pane, pane is not None and key[2] in server.watched
            agent.needs_saving |= pane is not None and pane.place != agent.dossier.place
            agent.dossier.place = pane.place if pane else agent.dossier.place
        still_runs = agent is not None and self._still_runs(agent)
        if agent and still_runs and pane and not pane.dead and agent.papers.session and not agent.suspended:
            return agent
        found = self._sighted(key, server, pane, now) if server and pane and not pane.dead else None
        if not pane:
            self.carriers.pop(key, None)
            self.doubted.pop(key, None)
        if found and not agent and server and pane:
            dossier = Dossier(server=key[1], place=pane.place, sighting=found)
            agent = self.by_pane[key] = Followed(dossier, self._around, self._papers, now)
            agent.pane, agent.watched = pane, key[2] in server.watched
            self._still_runs(agent)
        elif found and agent and (agent.has_exited or not found.is_same_client(agent.dossier.sighting)):
            agent.take_client(found, now)
            self._still_runs(agent)
        elif not found and agent and not agent.has_exited:
            left_cleanly = key in self.carriers and not agent.screen.state
            agent.end(now, pane_lives=pane is not None, process_lives=still_runs or left_cleanly)
        return agent

    def _still_runs(self, agent: Followed) -> bool:
        sighting = agent.dossier.sighting
        process = self._around.table.reread(sighting.pid) if sighting.pid and not agent.has_exited else None
        if not process or process.start != sighting.process_start:
            return False
        agent.suspended = process.stopped
        return True

    def _sighted(self, key: PaneKey, server: Server, pane: Pane, now: Moment) -> Sighting | None:
        finder = self._around.finder
        found = finder.by_command(pane, now.wall) if server.wants_commands else finder.in_processes(pane)
        if found is not True:
            self.carriers.pop(key, None)
            self.doubted.pop(key, None)
            return found or None
        capture = self.carriers.get(key) or server.capture({key[2]: 0}).get(key[2])
        self.carriers[key] = capture
        agent = self.by_pane.get(key)
        # Two clients may both take a screen for their own. The one that was there before keeps it.
        for client in sorted(self._around.clients.values(), key=lambda each: not agent or each is not agent.client):
            if capture and client.read_screen(capture.text, capture.title).is_client:
                self.doubted.pop(key, None)
                return Sighting(kind=client.kind, where="remote")
        if agent and agent.dossier.timeline.state is not State.EXITED and agent.dossier.sighting.where == "remote":
            if now.clock - self.doubted.setdefault(key, now.clock) < _REMOTE_GONE_SECONDS:
                return agent.dossier.sighting
            del self.doubted[key]
        return None

    def _name(self, agent: Followed, now: Moment) -> None:
        assert agent.pane
        agent.dossier.wanted_name = wanted_name(agent.pane)
        name = self._former_name(agent) or free_name(
            agent.dossier.wanted_name, lambda name: name in self._by_name and not self._by_name[name].has_exited
        )
        if yielding := self._by_name.get(name.casefold()):
            self.remove(yielding, now)
            agent.papers.former += [*yielding.papers.former, *filter(None, [yielding.papers.transcript])]
        self._by_name[name.casefold()] = agent
        agent.take_name(name, now)

    def _former_name(self, agent: Followed) -> str | None:
        """Of `api-2` and `api-3`, both exited, it is the one whose conversation it has resumed."""
        agent.papers.read_session()
        dossier = agent.dossier
        resumed = (dossier.session_id or dossier.sighting.launch.session_id, dossier.wanted_name)
        for other in self._by_name.values() if resumed[0] else ():
            if other.has_exited and (other.dossier.session_id, other.dossier.wanted_name) == resumed:
                return other.dossier.name
        return None

    def _withdraw(self, agent: Followed) -> None:
        """Its present name leaves the snapshot."""
        if agent.dossier.name:
            self._around.store.forget_agent(agent.dossier.name)
        if agent.shown:
            self.removed.append(agent.shown)
            agent.shown = None


def _seniority(agent: Followed) -> tuple[float, str, int]:
    dossier = agent.dossier
    return dossier.sighting.started_at, dossier.place.socket, int(dossier.place.pane[1:])
