"""Where Claude Code keeps its files, and what its command line says."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from panewatch.clients.claude import session, transcript
from panewatch.clients.claude.layout import Patterns
from panewatch.clients.claude.rows import settled_rows
from panewatch.clients.claude.screen import read_screen
from panewatch.clients.client import Client
from panewatch.clients.rules import screen_lines
from panewatch.core.entries import Entry
from panewatch.core.facts import Header, Launch, Row, Screen, Search, Session

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SUBCOMMANDS = frozenset(
    ("agents", "auth", "config", "daemon", "doctor", "install", "mcp", "migrate-installer", "plugin", "plugins")
) | {"setup-token", "update", "upgrade"}
_EXITS_AT_ONCE = frozenset(("-h", "--help", "-v", "--version", "--ripgrep", "--chrome-native-host"))
_LONGEST_FOLDER_NAME = 200


class Claude(Client):
    folder_variable = "CLAUDE_CONFIG_DIR"
    folder_in_home = ".claude"
    sessions_folder = "sessions"

    def launch(self, arguments: Sequence[str]) -> Launch:
        words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
        following = dict(zip(words, [*words[1:], ""], strict=True)) if words else {}
        resumed = "" if "--fork-session" in following else following.get("--resume") or following.get("-r")
        named = following.get("--session-id") or resumed or ""
        return Launch(
            is_agent=not (_SUBCOMMANDS.intersection(words[:1]) or _EXITS_AT_ONCE.intersection(words)),
            session_id=named if _UUID.fullmatch(named) else None,
            resumes=not {"--resume", "-r", "--continue", "-c"}.isdisjoint(words),
            headless=not {"--print", "-p"}.isdisjoint(words),
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text)
        return self.rules.decide(lines, title) or read_screen(lines, title, Patterns.of(self.rules))

    def rows(self, text: str) -> Sequence[Row]:
        return settled_rows(screen_lines(text), Patterns.of(self.rules))

    def read_session(self, data: bytes) -> Session | None:
        return session.read_session(data)

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        projects = folder / "projects"
        # The client counts in UTF-16 units, so an emoji becomes two dashes.
        name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", cwd)
        if len(name) > _LONGEST_FOLDER_NAME:
            name = name[:_LONGEST_FOLDER_NAME] + "*"
        if session_id:
            return Search(projects, f"{name}/{session_id}.jsonl"), Search(projects, f"*/{session_id}.jsonl")
        return (Search(projects, f"{name}/*.jsonl"),)

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        own = transcript.with_suffix("") / "subagents"
        return (
            Search(own, "*.jsonl"),
            Search(own, "workflows/*/agent-*.jsonl"),
            Search(transcript.parent, "agent-*.jsonl", shared=True),
        )

    def read_header(self, path: Path, head: bytes) -> Header | None:
        return transcript.read_header(path, head)

    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        return transcript.read_record(line, memo)

    def task_files(self, folder: Path, session_id: str) -> Search | None:
        return Search(folder / "tasks" / session_id, "[!.]*.json")

    def read_task(self, data: bytes) -> bool | None:
        return session.read_task(data)
