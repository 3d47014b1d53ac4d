"""Finds transcripts under any name, and puts them where their clients would have.

It uses none of panewatch's readers, so a file that they fail to recognise still reaches ccusage.
"""

import os
import re
import shutil
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

_SESSION_ID = re.compile(rb'(?<!\\)"sessionId": ?"([\w-]+)"')
_CODEX_ID = re.compile(rb'"type": ?"session_meta".*?"id": ?"([\w-]+)"')
_HEAD_BYTES = 4096


class Copy(NamedTuple):
    """A session's transcript as it once stood, with its subagents' files."""

    kind: str
    session_id: str
    path: Path
    subagents: list[Path]

    def size(self):
        return sum(file.stat().st_size for file in (self.path, *self.subagents))


def find_sessions(folders):
    """Returns the copies of each session, the shortest first, by client and session id."""
    sessions = defaultdict(list)
    for path in sorted(file for folder in folders for file in _transcripts_under(Path(folder))):
        if "subagents" not in path.parts[-4:-1] and (identity := _identity(path)):
            beside = (path.parent / "subagents", path.with_suffix("") / "subagents")
            subagents = [file for folder in beside for file in _transcripts_under(folder)]
            sessions[identity].append(Copy(*identity, path, subagents))
    return {identity: sorted(copies, key=Copy.size) for identity, copies in sessions.items()}


def lay_out(copies, home):
    for number, copy in enumerate(copies):
        session = copy.session_id
        if copy.kind == "claude":
            own = home / f".claude/projects/copy-{number}/{session}.jsonl"
            subagents = own.with_suffix("") / "subagents"
        elif copy.kind == "codex":
            own = home / f".codex/sessions/2026/01/01/rollout-{number}-{session}.jsonl"
            subagents = own.parent
        elif copy.kind == "copilot":
            own = home / f".copilot/session-state/{session}/events.jsonl"
            subagents = own.parent
        else:
            suffix = ".json" if _head(copy.path).startswith(b"{\n") else ".jsonl"
            own = home / f".gemini/tmp/copy-{number}/chats/session-{session[:8]}{suffix}"
            subagents = own.parent / session
        _place(copy.path, own)
        for file in copy.subagents:
            prefix = f"rollout-{number}-" if copy.kind == "codex" else ""
            _place(file, subagents / (prefix + file.name.removeprefix("rollout-")))


def _transcripts_under(folder):
    return [file for file in folder.rglob("*.json*") if file.is_file() and not file.name.endswith(".meta.json")]


def _identity(path):
    head = _head(path)
    if found := _CODEX_ID.search(head):
        return "codex", found[1].decode()
    if b'"projectHash"' in head and (found := _SESSION_ID.search(head)):
        return "gemini", found[1].decode()
    if b'"copilotVersion"' in head and (found := _SESSION_ID.search(head)):
        return "copilot", found[1].decode()
    # A resumed conversation may begin with the records of the one before it, under that one's id.
    if path.suffix == ".jsonl" and (ids := _SESSION_ID.findall(path.read_bytes())):
        return "claude", path.stem if path.name.startswith("agent-") else ids[-1].decode()
    return None


def _head(path):
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _place(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
