"""Opens a window for an agent, in a new conversation or in its old one, and finds out what really started there."""

import os
import time
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from panewatch.clients.client import Client
from panewatch.clients.flags import HIDDEN_FLAGS
from panewatch.clients.registry import Clients
from panewatch.collect.client_folder import client_folder
from panewatch.collect.session import read_session, session_path
from panewatch.config.settings import Settings
from panewatch.config.supervision import Supervision
from panewatch.errors import UserError
from panewatch.model import TYPING_MODES, Agent, RosterEntry, Snapshot, State
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor import launch_plans, registry, windows
from panewatch.supervisor.keys import Keys
from panewatch.supervisor.launch_plans import LaunchPlan
from panewatch.supervisor.lost_agents import last_of, still_runs
from panewatch.supervisor.pane import Held, view_pane
from panewatch.system.tmux import run_tmux

START_SECONDS = 60.0
# A resumed client that shows no old answer has loaded its conversation if its screen has looked so for this long.
_LOADING_SECONDS = 5.0
UNCONFIRMED = "It has no session file to confirm its conversation by."
_MAY_LOSE_GUARD = (
    "It hid its flags, and one may have made it ask for permission."
    " To open it without them, resume it by name, or add --keep-permissions."
)


class Launch(Struct, frozen=True, kw_only=True):
    agent: str
    outcome: Literal["opening", "started", "running", "dry_run", "skipped", "failed"] = "opening"
    note: str = ""
    kind: str = ""
    session_id: str = ""
    confirmed_by: Literal["session file", "answer"] | None = None
    cwd: str = ""
    folder: str = ""  # the client's own, where that is known
    command: str = ""
    socket: str = ""
    session: str = ""
    window: str = ""
    pane: str = ""


class Choices(NamedTuple):
    """What a person may add to `resume`."""

    dry_run: bool = False
    keep_permissions: bool = False
    ask: bool = False


@dataclass
class _Awaited:
    """A client that has yet to show."""

    plan: LaunchPlan
    until: float
    ready_since: float | None = None


class Launcher:
    def __init__(
        self, store: SupervisorStore, keys: Keys, clients: Clients, settings: Settings, config: Supervision
    ) -> None:
        self._store, self._keys, self._clients, self._settings = store, keys, clients, settings
        self.config = config
        self._opening: dict[tuple[str, str], _Awaited] = {}  # by socket and pane

    def start(self, name: str, snapshot: Snapshot) -> Launch:
        if not (member := self.config.member(name)):
            raise UserError(f"{name} is not in the exporter's config. Add a [[supervision.agents]] table for it.")
        if running := self._running(member.name, snapshot):
            return running
        return self._open(
            launch_plans.starting(member, self._clients.get(member.kind)), Launch(agent=member.name), False
        )

    def resume(self, name: str, session_id: str | None, snapshot: Snapshot, choices: Choices) -> Launch:
        if running := self._running(name, snapshot):
            raise UserError(f"{running.agent} is running already. End it first, or see it with: panewatch jump {name}")
        member, roster = self.config.member(name), snapshot.roster.values()
        namesakes = [each for each in roster if each.name.casefold() == name.casefold() and each.pid]
        entry = self._registered(name, session_id, last_of(each for each in namesakes if each.has_conversation))
        same = last_of(each for each in roster if each.session_id == entry.session_id and each.pid)
        kind = entry.kind or (same.kind if same else member.kind if member else self._kind_of(entry.session_id))
        launch_plans.starter_of(self._clients.get(kind), kind)
        client = self._clients[kind]
        if choices.ask and not client.keyboard:
            raise UserError(f"No message can be typed into a {kind} client. Leave out --ask.")
        name = member.name if member else entry.agent
        if same and same in namesakes:
            placement = launch_plans.old_placement(same, snapshot.roster)
        else:
            placement = launch_plans.own_window(
                name, entry.session or (member.session if member else "agents"), entry.socket
            )
        plan = LaunchPlan(agent=name, kind=kind, placement=placement, cwd="", command=(), session_id=entry.session_id)
        # A conversation that it had left is most likely in the folder of its latest one.
        earlier = same or last_of(each for each in namesakes if each.kind == kind)
        configured = member if member and member.kind == kind else None
        plan = launch_plans.resuming(plan, client, configured, earlier, choices.keep_permissions)
        if other := self._holder(entry.session_id, snapshot):
            raise UserError(f"{other.agent} has conversation {entry.session_id} open. End it first.")
        folder = earlier.folder if earlier else client_folder(client.kind, client.log, self._settings, os.environ)
        if same and same.has_conversation:
            launch_plans.conversation_to_resume(same, client)
        cwd = same.cwd if same else entry.cwd or _where_it_began(client, folder, entry.session_id)
        if not (cwd := cwd or (os.path.expanduser(member.dir) if member else "")):
            remedy = "Name another with --session."
            raise UserError(f"There is no transcript of {entry.session_id} on this machine. {remedy}")
        launch = Launch(agent=name, folder=earlier.folder if earlier else "")
        return self._open(structs.replace(plan, cwd=cwd), launch, choices.dry_run)

    def bring_back(self, entry: RosterEntry, snapshot: Snapshot, choices: Choices) -> Launch:
        """It goes by the entry alone, since its name may now be another agent's."""
        launch, client = described(entry), self._clients.get(entry.kind)
        if not entry.pid:
            return structs.replace(launch, outcome="skipped", note="It ran behind ssh or in a container.")
        if not client or not client.starter:
            return structs.replace(launch, outcome="skipped", note=f"{entry.kind} agents cannot be resumed.")
        if holder := self._holder(entry.session_id, snapshot):
            return structs.replace(launch, agent=holder.agent, outcome="running", pane=holder.pane)
        if snapshot.roster.get(entry.id, entry).status in ("running", "closed"):
            return structs.replace(launch, outcome="skipped", note="It has been resumed meanwhile.")
        if still_runs(entry):
            raise UserError(f"Its client still runs, as process {entry.pid}, though its pane has gone. End it first.")
        session_id = launch_plans.conversation_to_resume(entry, client)
        notes = ["It had crashed."] * (entry.status == "crashed")
        notes += ["It begins a new conversation, since it had none that is known."] * (not session_id)
        placement = launch_plans.old_placement(entry, snapshot.roster)
        plan = LaunchPlan(
            agent=entry.name,
            kind=entry.kind,
            placement=placement,
            cwd=entry.cwd,
            command=(),
            session_id=session_id,
            notes=notes,
        )
        member = self.config.member(entry.name_option) if entry.name_option else None
        configured = member if member and (member.kind, member.session) == (entry.kind, placement.session) else None
        is_known = entry.invocation.dropped_flags != HIDDEN_FLAGS or (configured and configured.command)
        if not (is_known or choices.keep_permissions):
            return structs.replace(launch, outcome="skipped", note=_MAY_LOSE_GUARD)
        plan = launch_plans.resuming(plan, client, configured, entry, choices.keep_permissions)
        return self._open(plan, launch, choices.dry_run)

    def follow(self, launch: Launch, snapshot: Snapshot) -> Launch:
        """The launch as it now stands. It stays `opening` until the client takes input."""
        agent = agent_in(launch, snapshot)
        if agent is None or agent.state is State.EXITED:
            dead = run_tmux(launch.socket, ["display-message", "-p", "-t", launch.pane, "#{pane_dead}"])
            if dead.out.strip() == "0":
                return launch
            screen = run_tmux(launch.socket, ["capture-pane", "-pJ", "-S", "-20", "-t", launch.pane]).out
            return self.end(launch, "failed", f"It ended at once: {' '.join(screen.split())[-300:] or 'no output'}")
        shown = launch
        if agent.name != launch.agent:
            shown = structs.replace(launch, agent=agent.name, note=f"{launch.note} It was called {launch.agent}.")
        if agent.state is State.WAITING:
            return self.end(shown, "started", f"It waits at a dialog. See it with: panewatch jump {agent.name}")
        client = self._clients[agent.kind]
        if not self._takes_input(agent, client, self._opening.get((launch.socket, launch.pane))):
            return launch
        folder = launch.folder or client_folder(client.kind, client.log, self._settings, os.environ)
        own_file = agent.session_file or session_path(client, folder, agent.pid or 0)
        session = read_session(client, own_file) if own_file else None
        if session is None:
            return self.end(shown, "started", UNCONFIRMED)
        if launch.session_id not in ("", session.id):
            return self.end(shown, "failed", f"It opened conversation {session.id}, not {launch.session_id}.")
        return self.end(structs.replace(shown, session_id=session.id, confirmed_by="session file"), "started")

    def end(self, launch: Launch, outcome: Literal["started", "failed"], note: str = "") -> Launch:
        self._opening.pop((launch.socket, launch.pane), None)
        why = note or f"confirmed by its {launch.confirmed_by}"
        self._store.record(launch.agent, "launch", outcome, launch.session_id, why)
        if outcome == "started":
            run_tmux(launch.socket, ["set-option", "-p", "-u", "-t", launch.pane, "remain-on-exit"])
        return structs.replace(launch, outcome=outcome, note=f"{launch.note} {note}".strip())

    def _takes_input(self, agent: Agent, client: Client, awaited: _Awaited | None) -> bool:
        try:
            if client.keyboard:
                return self._keys.view_input(agent).focus is not None
            screen = view_pane(agent, client).screen
        except Held:
            return False
        is_ready = screen.state not in (None, State.WAITING)
        if not awaited or not awaited.plan.has_history:
            return is_ready
        # A client may draw its prompt before it has loaded the conversation, and would send a message without it.
        now, is_ready = time.monotonic(), is_ready and screen.shows_conversation is not False
        awaited.ready_since = (awaited.ready_since or now) if is_ready else None
        return is_ready and (bool(screen.answer) or now - (awaited.ready_since or now) > _LOADING_SECONDS)

    def _running(self, name: str, snapshot: Snapshot) -> Launch | None:
        if (agent := snapshot.find(name)) and agent.state is not State.EXITED:
            return Launch(agent=agent.name, outcome="running", session_id=agent.session_id, pane=agent.place.pane)
        is_opening = any(each.agent.casefold() == name.casefold() for each in self._awaited())
        return Launch(agent=name, outcome="running") if is_opening else None

    def _holder(self, session_id: str, snapshot: Snapshot) -> Launch | None:
        """Whoever has that conversation open, or is opening it."""
        for agent in snapshot.agents.values():
            if agent.session_id == session_id != "" and agent.state is not State.EXITED:
                return Launch(agent=agent.name, pane=agent.place.pane)
        return next((Launch(agent=each.agent) for each in self._awaited() if each.session_id == session_id != ""), None)

    def _awaited(self) -> list[LaunchPlan]:
        self._opening = {key: each for key, each in self._opening.items() if each.until > time.monotonic()}
        return [each.plan for each in self._opening.values()]

    def _registered(self, name: str, session_id: str | None, seen: RosterEntry | None) -> registry.Entry:
        """The conversation to resume. `seen` is the roster's last, which is all there is after a time in `off`."""
        entries = registry.history(self._store, name)
        is_unknown = seen and all(each.session_id != seen.session_id for each in entries)
        if seen and is_unknown and (not entries or entries[-1].at < seen.ended_at):
            socket, session = seen.place.socket, seen.place.session
            entries.append(registry.Entry(0, seen.name, seen.session_id, seen.kind, seen.cwd, socket, session))
        if not (session_id := session_id or (entries[-1].session_id if entries else None)):
            raise UserError(f"The registry has no conversation of {name}. Import one, or name it with --session.")
        known = [each for each in entries if each.session_id == session_id and each.cwd]
        return known[-1] if known else registry.Entry(0, entries[-1].agent if entries else name, session_id)

    def _kind_of(self, session_id: str) -> str:
        """That of the client whose folder has the conversation, or else of the first that can be started."""
        starters = {kind: each.starter for kind, each in self._clients.items() if each.starter}
        for kind, starter in starters.items():
            folder = client_folder(kind, self._clients[kind].log, self._settings, os.environ)
            if starter.is_session_id(session_id) and _where_it_began(self._clients[kind], folder, session_id):
                return kind
        return next(iter(starters), "")

    def _open(self, plan: LaunchPlan, launch: Launch, is_dry_run: bool) -> Launch:
        plan = windows.located(plan, self._settings.tmux_socket, os.environ)
        placement, line = plan.placement, plan.shell_line
        launch = structs.replace(
            launch,
            kind=plan.kind,
            session_id=plan.session_id,
            cwd=plan.cwd,
            command=line,
            socket=placement.socket,
            session=placement.session,
            window=placement.window,
        )
        for pane in windows.resumed_panes(placement.socket) if placement.resumes else ():
            if pane.resumes == placement.resumes and not pane.is_dead:
                return structs.replace(launch, outcome="running", pane=pane.id)
        if not is_dry_run:
            self._store.record(launch.agent, "launch", "opening", line, f"in {launch.cwd}")
        if is_dry_run or self._store.mode not in TYPING_MODES:
            return structs.replace(launch, outcome="dry_run", note=" ".join([*plan.notes, f"It would run: {line}"]))
        socket, pane_id = windows.open_pane(plan)
        self._opening[socket, pane_id] = _Awaited(plan, time.monotonic() + START_SECONDS)
        return structs.replace(launch, socket=socket, pane=pane_id, note=" ".join(plan.notes))


def described(entry: RosterEntry) -> Launch:
    place = entry.place
    return Launch(
        agent=entry.name,
        kind=entry.kind,
        session_id=entry.session_id,
        cwd=entry.cwd,
        folder=entry.folder,
        socket=place.socket,
        session=place.session,
        window=place.window,
    )


def agent_in(launch: Launch, snapshot: Snapshot) -> Agent | None:
    in_pane = (agent for agent in snapshot.agents.values() if agent.place.pane == launch.pane)
    here = [agent for agent in in_pane if os.path.realpath(agent.place.socket) == os.path.realpath(launch.socket)]
    return min(here, key=lambda agent: agent.state is State.EXITED, default=None)


def _where_it_began(client: Client, folder: str, session_id: str) -> str:
    source = client.log
    location = source.find(folder, "", session_id, everywhere=True) if source else None
    log = source.describe(location) if source and location else None
    return log.header.cwd if log and os.path.isabs(log.header.cwd) else ""
