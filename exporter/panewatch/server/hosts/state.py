"""What is known of each host and its agents. It is used on the event loop, and does no I/O."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from panewatch.config.hosts import Host, parse_hosts
from panewatch.config.settings import Settings
from panewatch.core.names import free_name
from panewatch.model import TYPING_MODES
from panewatch.server.hosts.agents import FarAgent, Record, host_and_far_id, shown_here
from panewatch.server.hosts.messages import FarRecord
from panewatch.server.hosts.view import HostStatus, HostView, host_view, scraped_hosts

if TYPE_CHECKING:
    from panewatch.server.hosts.connection import Connection


class FarChange(NamedTuple):
    before: FarAgent | None
    after: FarAgent | None


class FollowedHost:
    """Its follower sets the fields, and then has `Hosts.refresh` bring `agents` into line with them."""

    def __init__(self, host: Host) -> None:
        self.host, self.name = host, host.name
        self.status: HostStatus = "connecting"
        self.detail: str | None = None
        self.since = time.time()
        self.connection: Connection | None = None
        self.exporter_id: str | None = None  # while it is connected
        self.version: str | None = None
        self.supervisor: str | None = None
        self.taken_at: float | None = None  # its last look at tmux, by our clock
        self.clock_lag = 0.0
        self.has_listed = False  # its agents, at some time since this exporter started
        self.is_live = False  # changes arrive as they happen
        self.hung_sockets: frozenset[str] = frozenset()
        # These three go by the names that the host gives.
        self.records: dict[str, FarRecord] = {}
        self.unreadable: set[str] = set()  # whose latest record was refused
        self.agents: dict[str, FarAgent] = {}

    @property
    def view(self) -> HostView:
        facts = {
            "address": self.host.address,
            "version": self.version,
            "supervisor": self.supervisor,
            "taken_at": self.taken_at,
        }
        return host_view(self.name, self.status, self.detail, since=self.since, agents=len(self.records), **facts)

    def shown(self, sent: Record, name: str) -> Record:
        is_current = self.is_current(sent)
        obstacle = self.obstacle(is_current)
        return shown_here(sent, self.host, name, self.clock_lag, is_current=is_current, obstacle=obstacle)

    def is_current(self, sent: FarRecord) -> bool:
        return self.is_live and sent.socket not in self.hung_sockets and sent.name not in self.unreadable

    def obstacle(self, is_current: bool) -> str:
        """Why one of its agents can take no answer, or else nothing."""
        if not is_current:
            return f"{self.view.summary}, so this may be out of date. It cannot be answered for now."
        return "" if self.supervisor in TYPING_MODES else self.answering_is_off

    @property
    def answering_is_off(self) -> str:
        cause = f"Answering is off on {self.name}, whose supervisor is in the mode {self.supervisor}."
        return f"{cause} Start panewatch there with --supervisor manual."


class Hosts:
    def __init__(self, settings: Settings | None = None, is_own_name: Callable[[str], bool] = lambda _: False) -> None:
        """`is_own_name` says whether one of this exporter's own agents has that casefolded name."""
        self.followed = {host.name: FollowedHost(host) for host in parse_hosts(settings.host if settings else ())}
        # Each is called with the agents that have changed, and with whether a host's view has.
        self.listeners: list[Callable[[Sequence[FarChange], bool], None]] = []
        self._scraped = scraped_hosts(settings) if settings else []
        self._is_own_name = is_own_name
        self._by_name: dict[str, FarAgent] = {}  # casefolded

    def connection(self, name: str) -> "Connection | None":
        return host.connection if (host := self.followed.get(name)) else None

    def views(self) -> list[HostView]:
        return [*(host.view for host in self.followed.values()), *self._scraped]

    def agents(self) -> Collection[FarAgent]:
        return self._by_name.values()

    def find(self, name: str) -> FarAgent | None:
        return self._by_name.get(name.casefold())

    def host_of(self, agent: FarAgent) -> FollowedHost:
        return self.followed[agent.record.host or ""]

    def host_of_need(self, need_id: str) -> FollowedHost | None:
        return self.followed.get(host_and_far_id(need_id)[0])

    def needs(self) -> dict[str, list[FarAgent]]:
        """The agents that have each need, by its id. They are several only if their tmux server died."""
        by_id: dict[str, list[FarAgent]] = {}
        for agent in sorted((each for each in self.agents() if each.record.need), key=lambda each: each.record.name):
            assert agent.record.need
            by_id.setdefault(agent.record.need.id, []).append(agent)
        return by_id

    def need_views(self) -> Iterator[dict[str, Any]]:
        for agents in self.needs().values():
            yield {**msgspec.to_builtins(agents[0].record.need_detail), "agents": [each.record.name for each in agents]}

    def refresh(self, host: FollowedHost, far_names: Iterable[str] | None = None) -> None:
        """Shows these agents as they now are. With no names it is all of them, and the host's own view."""
        names = dict.fromkeys([*host.agents, *host.records] if far_names is None else far_names)
        changes = [change for name in names if (change := self._refresh_one(host, name)).before != change.after]
        for listener in self.listeners:
            listener(changes, far_names is None)

    def yield_names(self) -> None:
        """Renames each far agent whose name one of this exporter's own has taken."""
        for key, agent in list(self._by_name.items()):
            if self._is_own_name(key):
                self.refresh(self.host_of(agent), [agent.far_name])

    def _refresh_one(self, host: FollowedHost, far_name: str) -> FarChange:
        if before := host.agents.pop(far_name, None):
            del self._by_name[before.record.name.casefold()]
        if not (sent := host.records.get(far_name)):
            return FarChange(before, None)
        # An agent keeps its name while it can, so that an answer by name does not reach another.
        name = before.record.name if before else ""
        if not name or self._is_own_name(name.casefold()):
            name = free_name(f"{host.name}/{far_name}", lambda key: key in self._by_name or self._is_own_name(key))
        after = host.agents[far_name] = self._by_name[name.casefold()] = FarAgent(far_name, host.shown(sent, name))
        return FarChange(before, after)
