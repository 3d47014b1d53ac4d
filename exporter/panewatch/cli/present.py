"""The agents as they are now: from the running exporter, or from a single look if there is none."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from panewatch.cli.remote import NoExporter, OtherVersion, Refused, Remote
from panewatch.config.settings import Settings
from panewatch.model import Agent, Snapshot
from panewatch.printable import printable
from panewatch.server.hosts.view import host_sentences, hosts_without_exporter
from panewatch.server.view import AgentView, Health, LimitView, health_of, limit_views_of, views_of


class Present(NamedTuple):
    agents: list[AgentView]  # most urgent first
    health: Health
    snapshot: Snapshot | None = None  # of a single look
    limits: Sequence[LimitView] = ()  # once `with_limits` has asked for them

    @property
    def is_single_look(self) -> bool:
        return self.snapshot is not None

    @property
    def warning(self) -> str | None:
        """Why there may be needs that are not known."""
        in_doubt = [host for host in self.health.hosts if host.is_in_doubt]
        return " ".join(filter(None, (self.own_warning, *host_sentences(in_doubt)))) or None

    @property
    def own_warning(self) -> str | None:
        if hung := [socket for socket, status in self.health.servers.items() if status == "hung"]:
            return f"This may be out of date: tmux does not answer at {', '.join(hung)}. Run `panewatch doctor`."
        if self.health.stale:
            age = self.health.now - self.health.taken_at
            return f"This may be out of date: the exporter last looked at tmux {age:.0f} s ago. See its log."
        return None


class PrivateText(msgspec.Struct, frozen=True):
    """What tells an agent apart, but is given only with the token."""

    title: str | None = None
    cwd: str | None = None


def private_texts(remote: Remote, present: Present) -> dict[str, PrivateText]:
    """By agent's name. It is empty for somebody without the token, who can still name agents by what is public."""
    if present.snapshot:
        return {printable(each.name): PrivateText(each.title, each.cwd) for each in present.snapshot.agents.values()}
    try:
        return {each["name"]: msgspec.convert(each, PrivateText) for each in remote.get("/api/agents?private=1")}
    except Refused as refusal:
        if refusal.status != 401:
            raise
        return {}


def with_limits(remote: Remote, present: Present) -> Present:
    if present.snapshot:
        return present._replace(limits=limit_views_of(present.snapshot, present.health.now))
    try:
        return present._replace(limits=msgspec.convert(remote.get("/api/limits"), list[LimitView]))
    except (Refused, OtherVersion, msgspec.ValidationError):
        return present  # An exporter of an earlier release knows of none.


def agent_in(snapshot: Snapshot, shown_name: str) -> Agent:
    """The whole record behind a view of a single look."""
    return next(agent for agent in snapshot.agents.values() if printable(agent.name) == shown_name)


def find_present(remote: Remote) -> Present:
    return exporter_for(remote) or present_of(look_quietly(remote.settings)[0], remote.settings)


def exporter_for(remote: Remote) -> Present | None:
    """What the exporter shows, or None if none watches the panes in question."""
    try:
        present = ask_exporter(remote)
    except NoExporter:
        # This machine's panes are no answer to a question about another's.
        if not remote.is_local:
            raise
        return None
    wanted = {os.path.realpath(socket) for socket in remote.settings.tmux_socket}
    if not wanted or not remote.is_local:
        return present
    watched = {socket: os.path.realpath(socket) for socket in present.health.servers}
    if not remote.is_named and not wanted <= set(watched.values()):
        return None
    return present._replace(agents=[each for each in present.agents if each.host or watched.get(each.socket) in wanted])


def ask_exporter(remote: Remote) -> Present:
    try:
        agents = msgspec.convert(remote.get("/api/agents"), list[AgentView])
        return Present(agents, msgspec.convert(remote.get("/api/health"), Health))
    except msgspec.ValidationError:
        raise OtherVersion(remote.url) from None


def look_quietly(settings: Settings) -> tuple[Snapshot, list[str]]:
    """A single look, and the warnings that it logged, which would otherwise land in the middle of the output."""
    # Imported here, since tmux runs the status line every few seconds and it seldom needs the whole watcher.
    from logging.handlers import BufferingHandler

    from panewatch.monitor.standalone import snapshot_once

    logger, kept = logging.getLogger("panewatch"), BufferingHandler(sys.maxsize)
    logger.addHandler(kept)
    try:
        return snapshot_once(settings), [record.getMessage() for record in kept.buffer]
    finally:
        logger.removeHandler(kept)


def present_of(snapshot: Snapshot, settings: Settings) -> Present:
    """For a snapshot that this process has just taken."""
    health = health_of(snapshot, snapshot.taken_at, settings.poll_interval, hosts_without_exporter(settings))
    return Present(views_of(snapshot), health, snapshot)
