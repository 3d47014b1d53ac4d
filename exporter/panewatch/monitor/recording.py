"""Recordings: a moment of an agent saved in a folder, and the verdict on such a folder."""

import json
import os.path
import shutil
import time
from pathlib import Path
from typing import Any

from panewatch.clients.client import Client
from panewatch.clients.registry import Clients
from panewatch.config.settings import Settings
from panewatch.core.conversation import Conversation, Turn
from panewatch.core.counting import Account, Tally
from panewatch.core.facts import Screen, Search
from panewatch.core.progress import from_todo
from panewatch.core.timeline import Moment, Outlook, Timeline
from panewatch.core.verdict import Evidence, background_tasks, ending, judge
from panewatch.errors import UserError
from panewatch.model import Agent, Place, State
from panewatch.monitor.discovery import read_session, session_path
from panewatch.monitor.followed import Followed
from panewatch.monitor.searching import matches, read_tasks, subagent_files
from panewatch.monitor.transcripts import Transcript
from panewatch.prices import PriceTable
from panewatch.storage.database import Store
from panewatch.textfile import UnreadableFile, read_text

_MAX_TEXT_BYTES = 16 * 1024 * 1024
_DEFAULT_KIND = "claude"


def is_recording(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in ("screen.txt", "transcript.jsonl", "transcript.json"))


def judge_recording(folder: Path, clients: Clients, settings: Settings, prices: PriceTable) -> Agent:
    if not is_recording(folder):
        raise UserError(f"{folder} is no recording: it has no screen.txt. Make one with `panewatch record AGENT DIR`.")
    case, transcript = _case(folder), max(folder.glob("transcript.json*"), default=None)
    kind = _typed(case, "kind", str) or _DEFAULT_KIND
    if kind not in clients:
        raise UserError(
            f"{folder} is of the client {kind!r}, for which there are no rules. Add {kind}.toml to --rules-dir."
        )
    client, account = clients[kind], Account()
    text = _text(folder / "screen.txt")
    screen = client.read_screen(text, _typed(case, "pane_title", str) or "") if text else Screen()
    session = read_session(client, str(folder / "session.json"))
    conversation = _conversation(client, transcript, account, prices) if transcript else None
    for name, amount in (count for row in client.rows(text) for count in row.counts if not conversation):
        account.counts[name] = account.counts.get(name, 0) + amount
    todo = read_tasks(client, Search(folder / "tasks", "*.json")) or [
        *(conversation.tasks.values() if conversation else ())
    ]
    if screen.tasks and not todo:
        todo = [index < screen.tasks[0] for index in range(screen.tasks[1])]
    evidence = Evidence(
        screen=screen,
        session=session,
        conversation=conversation,
        headless=bool(case.get("headless") or (session and session.headless)),
        suspended=bool(case.get("suspended")),
        started_at=session.started_at if session else 0.0,
    )
    last_sign = max(
        max(session.status_at, session.started_at) if session else 0.0, conversation.last_at if conversation else 0.0
    )
    captured_at = _typed(case, "captured_at", int | float)
    now = Moment(captured_at or last_sign or time.time(), 0.0)
    verdict = judge(evidence, now.wall)
    if "pid" in case and case["pid"] is None:
        # The frame that it left behind is how it was last seen.
        verdict = ending(evidence, screen.state or State.UNKNOWN, screen.reason, False, pane_lives=True)
    in_background = background_tasks(evidence)
    is_unfinished = not all(todo) and bool(
        conversation.turn is not Turn.NONE if conversation else account.counts.get("turns")
    )
    timeline = Timeline()
    timeline.begin(verdict, now, last_sign)
    timeline.take(verdict, Outlook(settings.stuck_after, bool(in_background), is_unfinished, True), now)
    return Agent(
        name=str(folder),
        kind=kind,
        place=Place("", "", "", ""),
        state=timeline.state,
        reason=timeline.reason,
        since=timeline.since,
        evidence=timeline.why,
        progress=from_todo(todo),
        counters=account.counters(),
        context_tokens=conversation.context_tokens if conversation else None,
        background_tasks=in_background,
        limit_reset=verdict.limit_reset if verdict else None,
    )


def save_recording(agent: Agent, followed: Followed, folder: Path) -> None:
    client, sighting, capture = followed.client, followed.dossier.sighting, followed.capture
    case: dict[str, Any] = {
        "kind": agent.kind,
        "version": agent.version,
        "state": agent.state.value,
        "reason": agent.reason,
        "note": "`state` and `reason` are panewatch's own verdict. Correct them if it is wrong.",
        "captured_at": round(time.time(), 3),
        "pane_title": capture.title if capture else "",
        "session_id": agent.session_id,
        "headless": sighting.launch.headless,
        "suspended": followed.suspended,
    }
    if agent.pid:
        case["pid"] = agent.pid
    copies = {"session.json": session_path(client, sighting.folder, sighting.pid) if followed.papers.session else None}
    if agent.transcript:
        copies[f"transcript{Path(agent.transcript).suffix}"] = agent.transcript
        searches = tuple(client.subagent_transcripts(Path(agent.transcript), agent.session_id))
        copies |= {f"subagents/{Path(path).name}": path for path in subagent_files(client, searches, agent.session_id)}
    if agent.session_id and (tasks := client.task_files(Path(sighting.folder), agent.session_id)):
        copies |= {f"tasks/{Path(path).name}": path for path in matches(tasks)}
    try:
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty. Name a new folder.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "screen.txt").write_text(capture.text if capture else "", "utf-8", "replace")
        (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")
        for name, source in copies.items():
            if source:
                (folder / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(source, folder / name)
    except OSError as error:
        raise UserError(
            f"Cannot save the recording: {error.filename}: {error.strerror}. Name another folder."
        ) from None


def _conversation(client: Client, file: Path, account: Account, prices: PriceTable) -> Conversation:
    found = (path for path in (file.parent / "subagents").rglob("*.json*") if not path.name.endswith(".meta.json"))
    subagents = sorted(map(str, found))
    store = Store(None)
    transcript = Transcript(client, str(file), lambda: subagents, store, live_from=float("inf"))
    tally = Tally(account, {}, store.counted, prices)
    while not transcript.has_caught_up:
        transcript.read(tally)
    store.close()
    return transcript.conversation


def _case(folder: Path) -> dict[str, Any]:
    try:
        case = json.loads(_text(folder / "case.json") or "{}")
    except (ValueError, RecursionError) as error:
        raise UserError(f"{folder / 'case.json'} is not valid JSON: {error}. Mend it, or remove it.") from None
    if not isinstance(case, dict):
        raise UserError(f"{folder / 'case.json'} holds no JSON object. Mend it, or remove it.")
    return case


def _typed(case: dict[str, Any], key: str, kind: Any) -> Any:
    return case[key] if isinstance(case.get(key), kind) else None


def _text(file: Path) -> str:
    try:
        return read_text(file, _MAX_TEXT_BYTES) if file.exists() else ""
    except UnreadableFile as error:
        raise UserError(f"Cannot read {file}: {error}. Mend it, or record again.") from None
