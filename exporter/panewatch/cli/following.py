"""Follows some agents over time for `wait`: through the exporter, or by watching the panes where there is none."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import msgspec

from panewatch.cli.naming import find_agent
from panewatch.cli.present import exporter_for, present_of
from panewatch.cli.remote import Refused, Remote
from panewatch.config.addresses import segment
from panewatch.config.settings import Settings
from panewatch.model import Snapshot, State
from panewatch.server.view import AgentView, Health

_REQUEST_SECONDS = 5.0


class Look(NamedTuple):
    """One look at the agents that are followed."""

    health: Health
    agents: list[AgentView]  # in the order in which they were named
    expects_message: frozenset[str] = frozenset()  # the names of those for which the supervisor holds one


class Follower(Protocol):
    agents: list[AgentView]  # as they were last seen
    interval: float  # the seconds to leave between looks

    def look(self) -> Look:
        """Raises `UserError` while there is no answer."""


@contextlib.contextmanager
def following(remote: Remote, names: Sequence[str]) -> Iterator[Follower]:
    """Each name is looked up once. From then on an agent is followed by its id, whatever it comes to be called."""
    with contextlib.ExitStack() as cleanup:
        snapshots = None
        if not (present := exporter_for(remote)):
            from panewatch.monitor.standalone import watch

            snapshots = cleanup.enter_context(contextlib.closing(watch(remote.settings)))
            next(snapshots)  # Titles and branches are known from the second poll.
            present = present_of(next(snapshots), remote.settings)
        found = [find_agent(remote, present, name) for name in names]
        agents = list({agent.name: agent for agent in found}.values())
        yield _OwnWatch(snapshots, remote.settings, agents) if snapshots else _ExporterWatch(remote, agents)


class _OwnWatch:
    def __init__(self, snapshots: Iterator[Snapshot], settings: Settings, agents: list[AgentView]) -> None:
        self._snapshots, self._settings, self.agents = snapshots, settings, agents
        self.interval = settings.poll_interval

    def look(self) -> Look:
        present = present_of(next(self._snapshots), self._settings)
        self.agents = [_same_among(present.agents, agent) for agent in self.agents]
        return Look(present.health, self.agents)


class _ExporterWatch:
    interval = 0.25

    def __init__(self, remote: Remote, agents: list[AgentView]) -> None:
        self._remote, self.agents = remote, agents
        self._may_ask_supervisor = True

    def look(self) -> Look:
        # The records are read last, so that they are no older than the health that vouches for them.
        health = msgspec.convert(self._get("/api/health"), Health)
        expecting = self._expecting_messages()
        self.agents = [self._again(agent, health) for agent in self.agents]
        return Look(health, self.agents, expecting)

    def _again(self, agent: AgentView, health: Health) -> AgentView:
        """The whole list can be megabytes, so it is fetched only if the name no longer leads to this agent."""
        try:
            named = msgspec.convert(self._get(f"/api/agents/{segment(agent.name)}"), AgentView)
            if named.id == agent.id:
                return named
        except Refused as refusal:
            if refusal.status != 404:
                raise
        # An exporter that has just started lists no agent of a host that it has yet to reach.
        if agent.host and not any(host.name == agent.host and host.status == "up" for host in health.hosts):
            return msgspec.structs.replace(agent, out_of_date=True)
        return _same_among(msgspec.convert(self._get("/api/agents"), list[AgentView]), agent)

    def _expecting_messages(self) -> frozenset[str]:
        try:
            if self._may_ask_supervisor:
                return frozenset(self._remote.get("/api/supervisor/pending", timeout=_REQUEST_SECONDS)["agents"])
        except Refused as refusal:
            # Whoever has no token cannot have queued a message, and an older exporter has no such route.
            if refusal.status not in (401, 404):
                raise
            self._may_ask_supervisor = False
        return frozenset()

    def _get(self, path: str) -> object:
        return self._remote.get(path, timeout=_REQUEST_SECONDS)


def _same_among(agents: Sequence[AgentView], before: AgentView) -> AgentView:
    """An agent that is no longer listed counts as exited. Its id is kept, so it is found if it comes back."""
    same = next((each for each in agents if before.id and each.id == before.id), None)
    # An exporter that has lost its state gives new ids.
    same = same or next((each for each in agents if _place(each) == _place(before)), None)
    gone = {"state": State.EXITED, "underlying_state": State.EXITED, "reason": None, "need": None}
    return same or msgspec.structs.replace(before, **gone, needs_person=False, is_resting=False, out_of_date=False)


def _place(agent: AgentView) -> tuple[str | None, ...]:
    # Another host's background sessions all have the same command here, so only their names tell them apart.
    session = agent.name if agent.host and agent.open_command else agent.open_command
    return agent.host, agent.socket, agent.session, agent.pane, session
