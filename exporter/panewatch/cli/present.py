"""The agents as they are now: from the running exporter, or from a single look if there is none."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from panewatch.cli.remote import NoExporter, Remote
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.model import Snapshot, State
from panewatch.server.view import AgentView, Health, health_of, views_of


class Present(NamedTuple):
    agents: list[AgentView]  # most urgent first
    health: Health
    is_single_look: bool

    @property
    def warning(self) -> str | None:
        if hung := [socket for socket, status in self.health.servers.items() if status == "hung"]:
            return f"This may be out of date: tmux does not answer at {', '.join(hung)}. Run `panewatch doctor`."
        if self.health.stale:
            age = self.health.now - self.health.taken_at
            return f"This may be out of date: the exporter last looked at tmux {age:.0f} s ago. See its log."
        return None


def find_view(agents: Sequence[AgentView], name: str) -> AgentView | None:
    by_name = (agent for agent in agents if agent.name.casefold() == name.casefold())
    by_alias = sorted((agent for agent in agents if agent.alias == name), key=lambda agent: agent.state is State.EXITED)
    return next(by_name, None) or next(iter(by_alias), None)


def find_present(remote: Remote) -> Present:
    return exporter_for(remote) or _single_look(remote.settings)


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
    return present._replace(agents=[agent for agent in present.agents if watched.get(agent.socket) in wanted])


def ask_exporter(remote: Remote) -> Present:
    try:
        agents = msgspec.convert(remote.get("/api/agents"), list[AgentView])
        return Present(agents, msgspec.convert(remote.get("/api/health"), Health), is_single_look=False)
    except msgspec.ValidationError:
        raise UserError(f"The exporter at {remote.url} is another version of panewatch. Restart it.") from None


def look_quietly(settings: Settings) -> tuple[Snapshot, list[str]]:
    """A single look, and the warnings that it logged, which would otherwise land in the middle of the output."""
    # Imported here, since tmux runs the status line every few seconds and it seldom needs the whole watcher.
    from logging.handlers import BufferingHandler

    from panewatch.monitor.look import look_once

    logger, kept = logging.getLogger("panewatch"), BufferingHandler(sys.maxsize)
    logger.addHandler(kept)
    try:
        return look_once(settings), [record.getMessage() for record in kept.buffer]
    finally:
        logger.removeHandler(kept)


def _single_look(settings: Settings) -> Present:
    snapshot, _ = look_quietly(settings)
    health = health_of(snapshot, snapshot.taken_at, settings.poll_interval)
    return Present(views_of(snapshot), health, is_single_look=True)
