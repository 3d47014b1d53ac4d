"""Opens a window for an agent, in a new conversation or in its old one, and finds out what really started there."""

import contextlib
import os
import re
import shutil
import time
import uuid
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from panewatch.clients.client import Client
from panewatch.clients.keyboard import Keyboard
from panewatch.clients.registry import Clients
from panewatch.collect.discovery import client_folder
from panewatch.collect.session import read_session, session_path
from panewatch.config.settings import Settings
from panewatch.config.supervision import Supervision
from panewatch.errors import UserError
from panewatch.model import Agent, Snapshot, State
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor import registry
from panewatch.supervisor.keys import Keys, TmuxRefused, tmux
from panewatch.supervisor.pane import Held
from panewatch.supervisor.status import TYPING_MODES
from panewatch.system.tmux import as_stored, run_tmux, unescaped

START_SECONDS = 60.0


class Launch(Struct, frozen=True, kw_only=True):
    agent: str
    outcome: Literal["opening", "started", "running", "dry_run", "failed"] = "opening"
    note: str = ""
    session_id: str = ""
    confirmed_by: Literal["session file", "answer"] | None = None
    cwd: str = ""
    socket: str = ""
    pane: str = ""


class Launcher:
    def __init__(
        self, store: SupervisorStore, keys: Keys, clients: Clients, settings: Settings, config: Supervision
    ) -> None:
        self._store, self._keys, self._clients, self._settings = store, keys, clients, settings
        self.config = config
        self._opening: dict[str, float] = {}  # until when a name is taken by a client that has yet to show

    def start(self, name: str, snapshot: Snapshot) -> Launch:
        if not (member := self.config.member(name)):
            raise UserError(f"{name} is not in the exporter's config. Add a [[supervision.agents]] table for it.")
        if running := self._running(member.name, snapshot):
            return running
        keyboard, session_id = self._keyboard(member.kind), str(uuid.uuid4())
        command = list(member.command or [keyboard.program])
        client = self._clients[member.kind]
        asked = client.launch(client.arguments(command) or ())
        # An id of our choosing ties the pane to its transcript, even for a client with no session file.
        if asked.resumes or asked.session_id:
            session_id = asked.session_id or ""
        else:
            command += keyboard.start_arguments(session_id)
        launch = Launch(agent=member.name, session_id=session_id, cwd=os.path.expanduser(member.dir))
        return self._open(launch, command, "", member.session)

    def resume(self, name: str, session_id: str | None, snapshot: Snapshot) -> Launch:
        if running := self._running(name, snapshot):
            raise UserError(f"{running.agent} is running already. End it first, or see it with: panewatch jump {name}")
        member, entries = self.config.member(name), registry.history(self._store, name)
        if not (session_id := session_id or (entries[-1].session_id if entries else None)):
            raise UserError(f"The registry has no conversation of {name}. Import one, or name it with --session.")
        known = [each for each in entries if each.session_id == session_id and each.cwd]
        entry = known[-1] if known else registry.Entry(0, entries[-1].agent if entries else name, session_id)
        kind = entry.kind or (
            member.kind if member else next((key for key, each in self._clients.items() if each.keyboard), "")
        )
        keyboard = self._keyboard(kind)
        if (arguments := keyboard.resume_arguments(session_id)) is None:
            raise UserError(f"{session_id!r} is not a session id of {kind}. See them with: panewatch registry export")
        for other in snapshot.agents.values():
            if other.session_id == session_id and other.state is not State.EXITED:
                raise UserError(f"{other.name} has conversation {session_id} open. End it first.")
        if not (cwd := entry.cwd or self._where_it_began(self._clients[kind], session_id)):
            cwd = os.path.expanduser(member.dir) if member else ""
        if not cwd:
            raise UserError(f"There is no transcript of {session_id} on this machine. Name another with --session.")
        command = [*(member.command if member and member.command else [keyboard.program]), *arguments]
        launch = Launch(agent=member.name if member else entry.agent, session_id=session_id, cwd=cwd)
        return self._open(launch, command, entry.socket, entry.session or (member.session if member else "agents"))

    def follow(self, launch: Launch, snapshot: Snapshot) -> Launch:
        """The launch as it now stands. It stays `opening` until the client takes input."""
        agent = agent_in(launch, snapshot)
        if agent is None or agent.state is State.EXITED:
            dead = run_tmux(launch.socket, ["display-message", "-p", "-t", launch.pane, "#{pane_dead}"])
            if dead.out.strip() == "0":
                return launch
            screen = run_tmux(launch.socket, ["capture-pane", "-pJ", "-S", "-20", "-t", launch.pane]).out
            return self.end(launch, "failed", f"It ended at once: {' '.join(screen.split())[-300:] or 'no output'}")
        if agent.state is State.WAITING:
            return self.end(launch, "started", f"It waits at a dialog. See it with: panewatch jump {agent.name}")
        client = self._clients[agent.kind]
        try:
            if self._keys.look(agent).focus is None:
                return launch
        except Held:
            return launch
        own_file = session_path(client, client_folder(client, self._settings, os.environ), agent.pid or 0)
        session = read_session(client, own_file) if own_file else None
        if session is None:
            return self.end(launch, "started", "It has no session file to confirm its conversation by.")
        if launch.session_id not in ("", session.id):
            return self.end(launch, "failed", f"It opened conversation {session.id}, not {launch.session_id}.")
        return self.end(structs.replace(launch, session_id=session.id, confirmed_by="session file"), "started")

    def end(self, launch: Launch, outcome: Literal["started", "failed"], note: str = "") -> Launch:
        self._opening.pop(launch.agent.casefold(), None)
        why = note or f"confirmed by its {launch.confirmed_by}"
        self._store.record(launch.agent, "launch", outcome, launch.session_id, why)
        if outcome == "started":
            run_tmux(launch.socket, ["set-option", "-p", "-u", "-t", launch.pane, "remain-on-exit"])
        return structs.replace(launch, outcome=outcome, note=note)

    def _running(self, name: str, snapshot: Snapshot) -> Launch | None:
        if (agent := snapshot.find(name)) and agent.state is not State.EXITED:
            return Launch(agent=agent.name, outcome="running", session_id=agent.session_id, pane=agent.place.pane)
        opening = self._opening.get(name.casefold(), 0) > time.monotonic()
        return Launch(agent=name, outcome="running") if opening else None

    def _keyboard(self, kind: str) -> Keyboard:
        if kind not in self._clients or not (keyboard := self._clients[kind].keyboard):
            raise UserError(f"Starting a {kind} client has not been tested. Start it by hand.")
        return keyboard

    def _where_it_began(self, client: Client, session_id: str) -> str:
        if not (source := client.log):
            return ""
        location = source.find(client_folder(client, self._settings, os.environ), "", session_id, everywhere=True)
        return log.header.cwd if location and (log := source.describe(location)) else ""

    def _open(self, launch: Launch, command: Sequence[str], last_socket: str, session: str) -> Launch:
        if not os.path.isdir(launch.cwd):
            raise UserError(f"The directory of {launch.agent}, {launch.cwd}, does not exist. Create it, or mend `dir`.")
        watched = self._settings.tmux_socket
        may_return = last_socket in watched if watched else os.path.isdir(os.path.dirname(last_socket))
        socket = last_socket if may_return else next(iter(watched), None)
        path = _search_path(socket)
        program = os.path.expanduser(command[0])
        if not shutil.which(os.path.join(launch.cwd, program) if "/" in program else program, path=path):
            raise UserError(f"{program} was not found on PATH. Give its full path as `command` in the config.")
        self._store.record(launch.agent, "launch", "opening", " ".join(command), f"in {launch.cwd}")
        if self._store.mode not in TYPING_MODES:
            return structs.replace(launch, outcome="dry_run", note=f"It would run: {' '.join(command)}")
        self._opening[launch.agent.casefold()] = time.monotonic() + START_SECONDS
        window = ["-d", "-P", "-F", "#{pane_id}", "-n", _unformatted(launch.agent)]
        # As separate words, which tmux runs with no shell.
        window += ["-c", _unformatted(launch.cwd), "--", "env", *map(_word, (f"PATH={path}", program, *command[1:]))]
        for stored in as_stored(session):
            with contextlib.suppress(TmuxRefused):
                said = tmux(socket, "new-window", "-t", f"={stored}:", *window)
                break
        else:
            said = tmux(socket, "new-session", "-s", _unformatted(session), "-x", "160", "-y", "50", *window)
        pane = said[0]
        option = ("set-option", "-p", "-t", pane)
        # The pane outlives a client that fails to start, so that its last words can be reported.
        tmux(socket, *option, "remain-on-exit", "on", ";", *option, "@panewatch-name", _word(launch.agent))
        socket = socket or _read(None, "display-message", "-p", "#{socket_path}")[0]
        return structs.replace(launch, socket=socket, pane=pane)


def agent_in(launch: Launch, snapshot: Snapshot) -> Agent | None:
    in_pane = (agent for agent in snapshot.agents.values() if agent.place.pane == launch.pane)
    here = [agent for agent in in_pane if os.path.realpath(agent.place.socket) == os.path.realpath(launch.socket)]
    return min(here, key=lambda agent: agent.state is State.EXITED, default=None)


def _search_path(socket: str | None) -> str:
    """The server's PATH and then ours. tmux would use ours alone, which under a service manager holds little."""
    try:
        servers = [line.removeprefix("PATH=") for line in _read(socket, "show-environment", "-g", "PATH")[:1]]
    except TmuxRefused:
        servers = []
    return os.pathsep.join(dict.fromkeys(os.pathsep.join([*servers, *os.get_exec_path()]).split(os.pathsep)))


def _read(socket: str | None, *command: str) -> list[str]:
    """The lines that a command prints, with each `$` as it really is."""
    sample, *lines = tmux(socket, "display-message", "-p", "$a", ";", *command)
    return lines if sample == "$a" else [*map(unescaped, lines)]


def _word(text: str) -> str:
    """tmux ends a command at an argument that ends in `;`."""
    return re.sub(r";\Z", r"\\;", text)


def _unformatted(text: str) -> str:
    """tmux expands `#{...}` here, and runs `#(...)`. It leaves a run of `#` before `[` alone."""
    return _word(re.sub(r"#+(?![#\[])", lambda run: run[0] * 2, text))
