"""Finds the client that runs in a pane."""

import os.path
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from panewatch.clients.client import Client
from panewatch.clients.registry import Clients
from panewatch.collect.client_folder import client_folder, folder_in_variable, named_folder
from panewatch.collect.folders import FolderProbe
from panewatch.collect.session import is_left_by_another, read_session, session_path
from panewatch.config.settings import Settings
from panewatch.core.facts import ClientProcess, Launch, Session, Viewer
from panewatch.system.files import names_in
from panewatch.system.panes import Pane
from panewatch.system.processes import Process, ProcessTable

# Programs that show a terminal from elsewhere.
CARRIERS = frozenset(
    ("ssh", "mosh-client", "autossh", "et", "docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc")
)
_MOST_PROCESSES = 200
_WRAPPER_SECONDS = 30.0


class ClientFinder:
    def __init__(
        self, clients: Clients, table: ProcessTable, probe: FolderProbe, settings: Settings, environ: Mapping[str, str]
    ) -> None:
        self._clients, self._table, self._probe, self._settings = clients, table, probe, settings
        self._folders = {kind: client_folder(kind, client.log, settings, environ) for kind, client in clients.items()}
        self._seen_folders: set[tuple[str, str]] = set()
        self._session_files: dict[str, tuple[str, ...]] = {}
        self._announced: dict[int, Client] = {}

    def newly_announced(self) -> set[int]:
        """The pids for which a session file has appeared. Such a client is found whatever its process is called."""
        listed = {
            kind: names_in(f"{self._folders[kind]}/{client.sessions_folder}", "*.json")
            if self._probe.answers(self._folders[kind])
            else self._session_files.get(kind, ())
            for kind, client in self._clients.items()
            if client.sessions_folder
        }
        if listed == self._session_files:
            return set()
        before, self._session_files = self._announced, listed
        stems = ((name.removesuffix(".json"), kind) for kind, names in listed.items() for name in names)
        self._announced = {int(stem): self._clients[kind] for stem, kind in stems if stem.isdecimal()}
        return self._announced.keys() - before.keys()

    def take_folders(self) -> set[tuple[str, str]]:
        """Each kind with its folder, and with any other that one of its clients has used since this was last asked."""
        seen, self._seen_folders = self._seen_folders, set()
        return seen.union(self._folders.items())

    def in_processes(self, pane: Pane) -> ClientProcess | Viewer | bool:
        """The client; or, with none, whether the pane shows a terminal from elsewhere."""
        suspended, is_carrier = None, False
        passed: set[int] = set()
        for process in self._processes(pane.pid):
            if process.pid in passed:
                continue
            is_carrier |= process.name in CARRIERS
            if found := self._identified(process):
                is_agent = isinstance(found, ClientProcess) and found.launch.is_agent
                if not process.stopped and (is_agent or isinstance(found, Viewer)):
                    return self._behind_wrappers(found)
                suspended = suspended or (found if is_agent else None)
                # Below one that is no agent may run the background sessions that it has started.
                passed.update(self._table.tree(process.pid))
            else:
                # A namesake of a client may be a script that runs it in a sandbox. Then the screen tells.
                is_carrier |= any(client.rules.names_process(process.name) for client in self._clients.values())
        return self._behind_wrappers(suspended) if suspended else is_carrier

    def by_command(self, pane: Pane, now: float) -> ClientProcess | bool:
        """Likewise, from what tmux says runs there."""
        for kind, client in self._clients.items():
            if client.rules.names_process(pane.command):
                return ClientProcess(
                    kind=kind, where="hidden", started_at=now, cwd=pane.path, folder=self._folders[kind]
                )
        return pane.command in CARRIERS

    def in_background(self, client: Client, folder: str, pid: int, session: Session) -> ClientProcess | None:
        """The process of a background session, if it lives."""
        if not (process := self._table.reread(pid)) or not self._has_written(process, session):
            return None
        variable = client.folder_variable or ""
        own = self._table.system.variable(pid, variable)
        return ClientProcess(
            kind=client.kind,
            where="local",
            pid=pid,
            process_start=process.start,
            # The process itself may have been kept ready for long.
            started_at=session.started_at or self._table.system.started_at(process),
            cwd=session.cwd,
            folder=folder,
            launch=Launch(session_id=session.id, resumes=True),
            job=session.job,
            open_command=f"{variable}={shlex.quote(own)} " * bool(own) + shlex.join(client.open_arguments(session.job)),
        )

    def own_processes(self, client: Client, pid: int) -> Iterator[int]:
        """The client and the copies of itself that it has started, less any helper that other panes share."""
        yield pid
        for child in self._table.children(pid):
            arguments = client.arguments(self._table.system.argv(child))
            if arguments is not None and client.launch(arguments).is_agent:
                yield from self.own_processes(client, child)

    def open_files(self, client: Client, pid: int) -> list[str]:
        return [file for each in self.own_processes(client, pid) for file in self._table.system.open_files(each)]

    def outsiders(
        self, client: Client, cwd: str, agents: Sequence[int]
    ) -> Iterator[tuple[ClientProcess, Session | None]]:
        """The other clients of that kind in that directory, in tmux or not, each with its session if it tells one."""
        known = {pid for agent in agents for pid in (*self.own_processes(client, agent), *self._table.lineage(agent))}
        for process in self._table.all():
            is_there = process.pid not in known and self._table.system.cwd(process.pid) == cwd
            if is_there and (found := self._agent(process)) and found.kind == client.kind:
                path = session_path(client, found.folder, found.pid)
                yield found, read_session(client, path) if path and self._probe.answers(found.folder) else None

    def _processes(self, root: int) -> Iterator[Process]:
        found = (self._table.reread(pid) for pid in islice(self._table.tree(root), _MOST_PROCESSES))
        return (process for process in found if process)

    def _agent(self, process: Process) -> ClientProcess | None:
        found = self._identified(process)
        return found if isinstance(found, ClientProcess) and found.launch.is_agent else None

    def _identified(self, process: Process) -> ClientProcess | Viewer | None:
        system = self._table.system
        argv = system.argv(process.pid)
        for client in self._clients.values():
            arguments = client.arguments(argv)
            if arguments is None and self._is_announced(client, process):
                arguments = argv[1:]
            if arguments is None:
                continue
            cwd, program = system.cwd(process.pid), argv[-len(arguments) - 1] if argv else ""
            path = os.path.join(cwd, program) if len(argv) > len(arguments) + 1 else program
            if not client.is_own_program(system.executable(process.pid), path):
                continue
            folder = self._folder(client, process.pid, cwd)
            self._seen_folders.add((client.kind, folder))
            session = self._session(client, folder, process)
            if (opened := (session and session.moved_to_job) or client.viewed(arguments)) is not None:
                return Viewer(kind=client.kind, folder=folder, opened=opened)
            return ClientProcess(
                kind=client.kind,
                where="local",
                pid=process.pid,
                process_start=process.start,
                started_at=system.started_at(process),
                cwd=cwd,
                folder=folder,
                launch=client.launch(arguments),
            )
        return None

    def _is_announced(self, client: Client, process: Process) -> bool:
        is_listed = self._announced.get(process.pid) is client
        return is_listed and self._session(client, self._folders[client.kind], process) is not None

    def _session(self, client: Client, folder: str, process: Process) -> Session | None:
        path = session_path(client, folder, process.pid)
        session = read_session(client, path) if path and self._probe.answers(folder) else None
        return session if session and self._has_written(process, session) else None

    def _has_written(self, process: Process, session: Session) -> bool:
        if session.process_start.isdigit() and process.start.isdigit():
            return not is_left_by_another(session, process.start)
        return not session.started_at or session.started_at > self._table.system.started_at(process) - 5

    def _folder(self, client: Client, pid: int, cwd: str) -> str:
        """One person may run several accounts, each with its own folder. One named in the settings is the only one."""
        if named_folder(client.kind, client.log, self._settings) or not client.log or not client.folder_variable:
            return self._folders[client.kind]
        own = folder_in_variable(client.log, self._table.system.variable(pid, client.folder_variable))
        return os.path.join(cwd, own) if own else self._folders[client.kind]

    def _behind_wrappers(self, outer: ClientProcess | Viewer) -> ClientProcess | Viewer:
        """A script with the client's name may start the real one, which is the one with the session file."""
        client = self._clients[outer.kind]
        if isinstance(outer, Viewer) or not client.sessions_folder or not outer.pid or self._has_session_file(outer):
            return outer
        for process in self._processes(outer.pid):
            inner = self._identified(process) if process.pid != outer.pid else None
            # One that starts later is the agent's own doing.
            is_early = self._table.system.started_at(process) - outer.started_at < _WRAPPER_SECONDS
            if not (inner and is_early and inner.kind == outer.kind):
                continue
            if isinstance(inner, Viewer) or (inner.launch.is_agent and self._has_session_file(inner)):
                return inner
        return outer

    def _has_session_file(self, process: ClientProcess) -> bool:
        path = session_path(self._clients[process.kind], process.folder, process.pid)
        return path is not None and self._probe.answers(process.folder) and os.path.exists(path)
