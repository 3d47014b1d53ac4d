"""Decides whom a name in a message means. Several teams may each have a `builder`, so that depends on who wrote it."""

import json
import os.path
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from panewatch.config.supervision import ADMIN, Member, Supervision
from panewatch.model import Agent, Place, Snapshot, State
from panewatch.supervisor.known_agents import KnownAgent
from panewatch.supervisor.messages import Message


class Meaning(NamedTuple):
    """With neither field, nobody has the name."""

    agent: Agent | None = None  # one with no id stands for a member of the config that is not running
    doubtful: Sequence[Agent] = ()  # those that it might mean


class Address(NamedTuple):
    """What tells who takes a recipient's place, once that has gone."""

    name: str  # as its own team calls it, casefolded
    socket: str
    session: str
    repository: str
    conversation: str


def names_of(agent: Agent) -> tuple[str, ...]:
    """All that may stand for it in a message, the plainest first."""
    session = re.sub(r"[^\w-]+", "-", agent.place.session).strip("-")
    in_session = session and f"{session}.{agent.plain_name}"
    as_first = "" if agent.shared_name else f"{agent.name}-1"
    forms = (agent.plain_name, agent.name, as_first, in_session, agent.alias)
    return tuple(dict.fromkeys(form.casefold() for form in forms if form))


class Directory:
    """The agents of one snapshot, and the config's members that are not among them."""

    def __init__(
        self, snapshot: Snapshot, config: Supervision, known: Callable[[str], Sequence[KnownAgent]] = lambda name: ()
    ) -> None:
        self.snapshot, self._config, self._known = snapshot, config, known
        self._names_for: dict[tuple[str, str], str] = {}

    def by_id(self, agent_id: str) -> Agent | None:
        return self._by_id.get(agent_id)

    def is_person(self, name: str) -> bool:
        """What is written to the supervisor goes to the person, unless an agent happens to have its name."""
        is_supervisor = name.casefold() == self._config.name.casefold() and not self.called(name)
        return is_supervisor or name.upper() == ADMIN

    def called(self, name: str) -> Sequence[Agent]:
        return self._by_name.get(name.casefold(), ())

    def for_person(self, name: str) -> Meaning:
        """A person uses the names that `status` shows, of which no two are the same."""
        if agent := self.snapshot.find(name):
            return Meaning(agent)
        return _one([each for each in self.called(name) if each.shared_name.casefold() != name.casefold()])

    def for_agent(self, name: str, sender: Agent) -> Meaning:
        found = self.called(name)
        if near := [each for each in found if _share_session(each, sender)]:
            return _one(_preferred([each for each in near if _share_repository(each, sender)] or near))
        near = [each for each in found if _share_repository(each, sender)]
        found = _preferred(near) or [each for each in found if each.id] or found
        if len(found) == 1 and self._had_its_own(name, sender, found[0]):
            return Meaning(None, found)
        return _one(found)

    def everyone_for(self, sender: Agent | None) -> Sequence[Agent] | None:
        """Whom `@ALL` means: the sender's team, or every agent if it has none. None if that cannot be told."""
        others = [each for each in self.snapshot.agents.values() if not sender or each.id != sender.id]
        if sender:
            team = [each for each in others if _share_session(each, sender)]
            team = team or [each for each in others if _share_repository(each, sender)]
            if not team and self._has_several_teams:
                return None
            others = team or others
        return [each for each in others if _runs(each) and not self.is_person(each.name)]

    def name_for(self, agent: Agent, reader: Agent) -> str:
        """The plainest name by which `reader` reaches it."""
        if (key := (agent.id or agent.name, reader.id or reader.name)) not in self._names_for:
            meant = ((name, self.for_agent(name, reader).agent) for name in names_of(agent))
            found = (name for name, other in meant if other and (other.id, other.name) == (agent.id, agent.name))
            # An agent that has gone is not called by a name that would lead a reply to another.
            unused = (name for name in names_of(agent) if not self.called(name))
            self._names_for[key] = next(found, None) or next(unused, agent.name)
        return self._names_for[key]

    def address_of(self, agent: Agent) -> str:
        place = agent.place
        name = self.name_for(agent, agent).casefold()
        return json.dumps(Address(name, place.socket, place.session, agent.repository, agent.session_id)._asdict())

    def sender_of(self, message: Message) -> Agent | None:
        if message.sender_id or message.kind not in ("direct", "broadcast"):
            return self.by_id(message.sender_id)
        return self.snapshot.find(message.sender)

    def recipient_of(self, message: Message) -> Agent | None:
        """The agent that it was written to, under whatever name, or else the one that has taken that one's place."""
        own = self.by_id(message.recipient_id)
        if not message.address:
            return own if message.recipient_id else self._by_name_alone(message)
        if own and _runs(own):
            return own
        address = Address(**json.loads(message.address))
        running = [each for each in self.called(address.name) if _runs(each)]
        if message.recipient_id:
            successors = self._by_conversation.get(address.conversation) or [
                each
                for each in running
                if (each.place.socket, each.place.session) == (address.socket, address.session)
                and address.repository in ("", each.repository)
            ]
        else:
            member, sender = self._config.member(address.name), self.sender_of(message)
            successors = [each for each in running if member and _is_member(each, member)]
            successors = successors or [each for each in running if sender and _share_session(each, sender)]
        return successors[0] if len(successors) == 1 else own

    def _by_name_alone(self, message: Message) -> Agent | None:
        """Format 1 kept a name as it was written, and no more."""
        if message.kind == "direct" and message.is_unsent and (sender := self.sender_of(message)):
            agent = self.for_agent(message.recipient, sender).agent
            return agent if agent and agent.id else None
        return self.snapshot.find(message.recipient)

    def _had_its_own(self, name: str, sender: Agent, outsider: Agent) -> bool:
        """Whether the name lately meant another agent, which was nearer to the sender."""
        repository = "" if _share_repository(outsider, sender) else sender.repository
        return any(
            (each.session and (each.socket, each.session) == (sender.place.socket, sender.place.session))
            or (repository and each.repository == repository)
            for each in self._known(name)
            if each.agent != outsider.id
        )

    @cached_property
    def _has_several_teams(self) -> bool:
        sessions = defaultdict(set)
        for agent in self.snapshot.agents.values():
            sessions[agent.plain_name.casefold()].add((agent.place.socket, agent.place.session))
        return any(len(each) > 1 for each in sessions.values())

    @cached_property
    def _by_id(self) -> dict[str, Agent]:
        return {agent.id: agent for agent in self.snapshot.agents.values()}

    @cached_property
    def _by_conversation(self) -> dict[str, list[Agent]]:
        running = (agent for agent in self.snapshot.agents.values() if _runs(agent) and agent.session_id)
        return _indexed(running, lambda agent: [agent.session_id])

    @cached_property
    def _by_name(self) -> dict[str, list[Agent]]:
        """A name that an agent really has hides another's alias or longer form."""
        agents = [*self.snapshot.agents.values()]
        shown = _indexed(agents, _given_names)
        for member in self._config.agents:
            if not any(_is_member(agent, member) for agent in shown.get(member.name.casefold(), ())):
                place = Place("", member.session, member.name, "")
                agents.append(Agent(name=member.name, kind=member.kind, place=place, state=State.EXITED, since=0.0))
        by_alias = {agent.alias: [agent] for agent in sorted(agents, key=_runs) if agent.alias}
        return _indexed(agents, names_of) | by_alias | _indexed(agents, _given_names)


def _given_names(agent: Agent) -> set[str]:
    return {agent.name.casefold(), agent.plain_name.casefold()}


def _indexed(agents: Iterable[Agent], keys: Callable[[Agent], Iterable[str]]) -> dict[str, list[Agent]]:
    index: dict[str, list[Agent]] = {}
    for agent in agents:
        for key in keys(agent):
            index.setdefault(key, []).append(agent)
    return index


def _one(agents: Sequence[Agent]) -> Meaning:
    return Meaning(agents[0]) if len(agents) == 1 else Meaning(None, agents)


def _preferred(agents: Sequence[Agent]) -> Sequence[Agent]:
    return [each for each in agents if _runs(each)] or agents


def _runs(agent: Agent) -> bool:
    return agent.state is not State.EXITED


def _share_session(one: Agent, other: Agent) -> bool:
    """A member that is not running has a session, but no server yet."""
    is_same_server = one.place.socket == other.place.socket or not one.id
    return bool(one.place.session) and one.place.session == other.place.session and is_same_server


def _share_repository(one: Agent, other: Agent) -> bool:
    return bool(one.repository) and one.repository == other.repository


def _is_member(agent: Agent, member: Member) -> bool:
    """For an agent of its name. It may have been started by hand: in its folder, or in a session of no team."""
    session = agent.place.session
    is_on_its_own = session.isdecimal() or session.casefold() == member.name.casefold()
    return session == member.session or is_on_its_own or agent.cwd == os.path.normpath(os.path.expanduser(member.dir))
