"""Where Gemini CLI keeps its logs, and what its command line says."""

import glob
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from panewatch.clients.client import Client
from panewatch.clients.gemini import transcript
from panewatch.clients.gemini.screen import read_screen
from panewatch.clients.rules import screen_lines
from panewatch.core.entries import Entry
from panewatch.core.facts import Header, Launch, Screen, Search

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SUBCOMMAND = re.compile(r"mcp|extensions?|skills?|hooks?|gemma|models")
_NO_AGENT = re.compile(r"-[hlv]|--(?:help|version|acp|experimental-acp|delete-session|list-[a-z]+)")
_SUFFIXES = (".jsonl", ".json")


class Gemini(Client):
    folder_variable = "GEMINI_CLI_HOME"
    folder_in_variable = ".gemini"
    folder_in_home = ".gemini"
    dates_transcript_at_launch = True

    def launch(self, arguments: Sequence[str]) -> Launch:
        words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
        following = dict(zip(words, [*words[1:], ""], strict=False))
        named = following.get("--session-id") or following.get("--resume") or following.get("-r") or ""
        return Launch(
            is_agent=not any(map(_SUBCOMMAND.fullmatch, words[:1])) and not any(map(_NO_AGENT.fullmatch, words)),
            session_id=named if _UUID.fullmatch(named) else None,
            resumes=not {"--resume", "-r"}.isdisjoint(words),
            headless=not {"--prompt", "-p"}.isdisjoint(words),
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text)
        return self.rules.decide(lines, title) or read_screen(lines, title, self.rules)

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        """A project's folder has its name, numbered on a clash. Before that it had the digest of its path."""
        name = re.sub(r"[^a-z0-9]+", "-", PurePath(cwd).name.lower()).strip("-") or "project"
        ending = glob.escape((session_id or "")[:8])
        return [
            Search(folder / "tmp", f"{project}/chats/session-*{ending}{suffix}")
            for project in (f"{name}*", _digest(cwd))
            for suffix in _SUFFIXES
        ]

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        own = transcript.parent / re.sub(r"[^\w-]", "_", session_id)
        return [Search(own, f"*{suffix}") for suffix in _SUFFIXES]

    def read_header(self, path: Path, head: bytes) -> Header | None:
        return transcript.read_header(path, head)

    def began_in(self, header: Header, cwd: str) -> bool:
        """Its logs hold only a digest of the directory."""
        return header.cwd == _digest(cwd)

    def is_rewritten(self, transcript: Path) -> bool:
        return transcript.suffix == ".json"

    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        return transcript.read_record(line, memo)


def _digest(cwd: str) -> str:
    return hashlib.sha256(cwd.encode(errors="replace")).hexdigest()
