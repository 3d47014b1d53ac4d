"""Recordings: an observation of an agent saved in a folder, which goes through the same step as a live one."""

import json
import os.path
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from panewatch.clients.client import Client
from panewatch.clients.file_log import FileLog, Search
from panewatch.clients.log import LogInfo, LogReader, LogSource
from panewatch.clients.registry import Clients
from panewatch.collect.screen import ScreenCollector
from panewatch.collect.session import read_session, read_tasks
from panewatch.collect.team import read_team
from panewatch.config.settings import Settings
from panewatch.core.conversation import Conversation
from panewatch.core.facts import ClientProcess, Launch, Session, Team
from panewatch.core.figures import Figures, Prices, counters_of
from panewatch.core.observation import Moment, Observation, Presence, Project
from panewatch.core.state import first_state
from panewatch.core.step import StepSettings, step
from panewatch.errors import UserError
from panewatch.model import NOWHERE, Agent
from panewatch.monitor.conversations import ConversationReader
from panewatch.monitor.tracked import TrackedAgent
from panewatch.storage.agent_store import AgentStore
from panewatch.system.batch import Capture
from panewatch.textfile import UnreadableFile, read_text

_MAX_TEXT_BYTES = 16 * 1024 * 1024
_DEFAULT_KIND = "claude"
_Kind = TypeVar("_Kind")
# Further files of the client's, laid out as in its own folder.
_CLIENT_FOLDER = "claude-dir"


def is_recording(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in ("screen.txt", "transcript.jsonl", "transcript.json"))


def judge_recording(folder: Path, clients: Clients, settings: Settings, prices: Prices) -> Agent:
    """The agent as it would be shown if it were first seen at that moment."""
    if not is_recording(folder):
        raise UserError(f"{folder} is no recording: it has no screen.txt. Make one with `panewatch record AGENT DIR`.")
    case = _case(folder)
    seen = _observation(folder, case, clients, prices)
    session, conversation = seen.session, seen.conversation
    signs = (session.status_at, session.started_at) if session else ()
    last_sign = max((*signs, conversation.last_at if conversation else 0.0))
    now = Moment(_typed(case, "captured_at", float) or last_sign or time.time(), 0.0)
    state = replace(first_state("", NOWHERE, seen.process, now), name=_typed(case, "agent", str) or "")
    agent = step(state, seen, now, StepSettings(stuck_after=settings.stuck_after, estimate=settings.estimate)).agent
    return replace(agent, name=str(folder))


def save_recording(agent: Agent, tracked: TrackedAgent, folder: Path) -> None:
    observer = tracked.observer
    client, process, capture = observer.client, observer.process, observer.screen.capture
    case: dict[str, Any] = {
        "kind": agent.kind,
        "version": agent.version,
        "state": agent.state.value,
        "reason": agent.reason,
        "note": "`state` and `reason` are panewatch's own verdict. Correct them if it is wrong.",
        "captured_at": round(time.time(), 3),
        "pane_title": capture.title if capture else "",
        "session_id": agent.session_id,
        "headless": process.launch.headless,
        "suspended": tracked.presence == "suspended",
        "agent": agent.name,
        "process": msgspec.to_builtins(process),
        "project": msgspec.to_builtins(observer.project.project),
        **({"pid": agent.pid} if agent.pid else {}),
    }
    copies = {"session.json": observer.session_file.path if observer.session_file.session else None}
    exports: dict[str, Callable[[], Iterable[bytes]]] = {}
    if agent.transcript and (log := client.log):
        subagents = log.subagents(agent.transcript, agent.session_id) or ()
        if isinstance(log, FileLog):
            copies[f"transcript{Path(agent.transcript).suffix}"] = agent.transcript
            copies |= {f"subagents/{Path(path).name}": path for path in subagents}
        else:
            exports = {f"subagents/{number}.jsonl": partial(log.export, each) for number, each in enumerate(subagents)}
            exports["transcript.jsonl"] = partial(log.export, agent.transcript)
    if team := observer.team_file.path:
        copies[f"{_CLIENT_FOLDER}/{os.path.relpath(team, process.folder)}"] = team
    if observer.task_owner and (tasks := client.task_files(Path(process.folder), observer.task_owner)):
        copies |= {f"tasks/{Path(path).name}": path for path in tasks.paths()}
    try:
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty. Name a new folder.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "screen.txt").write_text(capture.text if capture else "", "utf-8", "replace")
        (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")
        for name, source in copies.items():
            if source:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, folder / name)
        for name, export in exports.items():
            if lines := b"".join(export()):
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(lines)
    except OSError as error:
        raise UserError(
            f"Cannot save the recording: {error.filename}: {error.strerror}. Name another folder."
        ) from None


class _RecordedLog(LogSource):
    """A client's logs as a recording lays them out: `transcript.jsonl`, with `subagents/` beside it."""

    def __init__(self, own: LogSource) -> None:
        self._own = own

    def find(self, folder: str, cwd: str, session_id: str, everywhere: bool) -> str | None:
        return max(map(str, Path(folder).glob("transcript.json*")), default=None)

    def recent(self, folder: str, cwd: str, modified_since: float) -> Sequence[LogInfo]:
        return ()

    def describe(self, location: str) -> LogInfo | None:
        return self._own.describe(location)

    def open(self, location: str) -> LogReader:
        return self._own.open(location)

    def subagents(self, location: str, session_id: str) -> Sequence[str]:
        found = Path(location).with_name("subagents").rglob("*.json*")
        return sorted(str(path) for path in found if not path.name.endswith(".meta.json"))


def _observation(folder: Path, case: dict[str, Any], clients: Clients, prices: Prices) -> Observation:
    kind = _typed(case, "kind", str) or _DEFAULT_KIND
    if not (client := clients.get(kind)):
        raise UserError(
            f"{folder} is of the client {kind!r}, for which there are no rules. Add {kind}.toml to --rules-dir."
        )
    text, drawn = _text(folder / "screen.txt"), ScreenCollector(client)
    if text:
        drawn.show(Capture(text, _typed(case, "pane_title", str) or ""))
    screen = drawn.screen
    location, conversation, figures = _read_log(client, folder)
    log = client.log.describe(location) if client.log and location else None
    session = _session(client, folder, _typed(case, "session_id", str) or "")
    if session and (session.job or session.moved_to_job):
        screen = None if screen and screen.lists_sessions else screen
        # The recorded log may be the one that it left behind.
        conversation = None if conversation and conversation.continued_in else conversation
    team = _team(client, folder, session)
    team_tasks = client.task_files(folder / _CLIENT_FOLDER, team.name) if team else None
    # Where the process was not recorded, the session file's start divides its own work from history.
    launch = Launch(
        resumes=bool(session and location),
        headless=bool(case.get("headless")),
        teammate_id=log.header.teammate_id if log else "",
    )
    assumed = ClientProcess(kind=kind, where="local", started_at=session.started_at if session else 0.0, launch=launch)
    cwd = (session and session.cwd) or (log.header.cwd if log else "")
    presence: Presence = "suspended" if case.get("suspended") else "running"
    return Observation(
        process=_typed(case, "process", ClientProcess) or assumed,
        presence="gone" if "pid" in case and case["pid"] is None else presence,
        can_see_tools=client.runs_tools_itself,
        place=NOWHERE,
        screen=screen,
        request=drawn.request(conversation.pending if conversation else list, cwd),
        rows=None if location else client.rows(text),
        session=session,
        session_id=session.id if session else "",
        log=location,
        conversation=conversation,
        lone_request=drawn.lone_request(session, conversation),
        tasks=read_tasks(client, Search(folder / "tasks", "*.json"))
        or (read_tasks(client, team_tasks) if team_tasks else ()),
        team=team,
        counters=counters_of(figures, prices),
        project=_typed(case, "project", Project) or Project(),
    )


def _session(client: Client, folder: Path, session_id: str) -> Session | None:
    """That of the pane's client, or of the background session that the pane shows."""
    own = read_session(client, str(folder / "session.json"))
    if own and not own.moved_to_job:
        return own
    others = Search(folder / _CLIENT_FOLDER, f"{client.sessions_folder}/*.json").paths()
    jobs = (each for path in others if (each := read_session(client, path)) and each.job)
    return next((each for each in jobs if (each.job == own.moved_to_job if own else each.id == session_id)), own)


def _team(client: Client, folder: Path, session: Session | None) -> Team | None:
    search = client.team_files(folder / _CLIENT_FOLDER)
    teams = (read_team(client, path) for path in (search.paths() if search else ()))
    return next((team for team in teams if team and session and team.lead_session_id == session.id), None)


def _read_log(client: Client, folder: Path) -> tuple[str | None, Conversation | None, Figures]:
    figures = Figures()
    if not client.log or not (location := (source := _RecordedLog(client.log)).find(str(folder), "", "", True)):
        return None, None, figures
    store = AgentStore(None)
    reader = ConversationReader(store, live_from=float("inf"))
    opened = reader.open(client.kind, source, "", location)
    while not opened.has_caught_up:
        if gained := reader.read(opened, thoroughly=True):
            figures.add(gained.figures)
    store.close()
    return location, opened.stored.conversation, figures


def _case(folder: Path) -> dict[str, Any]:
    try:
        case = json.loads(_text(folder / "case.json") or "{}")
    except (ValueError, RecursionError) as error:
        raise UserError(f"{folder / 'case.json'} is not valid JSON: {error}. Fix it, or remove it.") from None
    if not isinstance(case, dict):
        raise UserError(f"{folder / 'case.json'} holds no JSON object. Fix it, or remove it.")
    return case


def _typed(case: dict[str, Any], key: str, kind: type[_Kind]) -> _Kind | None:
    """Other tools write these files too, so a value of another type is taken to be missing."""
    try:
        return msgspec.convert(case.get(key), kind)
    except msgspec.ValidationError:
        return None


def _text(file: Path) -> str:
    try:
        return read_text(file, _MAX_TEXT_BYTES) if file.exists() else ""
    except UnreadableFile as error:
        raise UserError(f"Cannot read {file}: {error}. Fix it, or record again.") from None
