"""Where Gemini CLI keeps its conversations."""

import glob
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from msgspec.structs import replace

from panewatch.clients.file_log import FileLog, Search
from panewatch.clients.gemini import transcript
from panewatch.clients.log import Header
from panewatch.core.entries import Entry
from panewatch.system.files import read_head

_SUFFIXES = (".jsonl", ".json")


class GeminiLog(FileLog):
    folder_variable = "GEMINI_CLI_HOME"
    folder_in_variable = ".gemini"
    folder_in_home = ".gemini"
    is_dated_at_launch = True

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        """A project's folder has its name, numbered on a clash. Before that it had the digest of its path."""
        name = re.sub(r"[^a-z0-9]+", "-", PurePath(cwd).name.lower()).strip("-") or "project"
        ending = glob.escape((session_id or "")[:8])
        return [
            Search(root / "tmp", f"{project}/chats/session-*{ending}{suffix}")
            for root in _roots(folder)
            for project in (f"{name}*", _digest(cwd))
            for suffix in _SUFFIXES
        ]

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        own = transcript.parent / re.sub(r"[^\w-]", "_", session_id)
        return [Search(own, f"*{suffix}") for suffix in _SUFFIXES]

    def all_transcripts(self, folder: Path) -> Sequence[Search]:
        return [Search(root / "tmp", "*/chats/*") for root in _roots(folder)]

    def owner(self, location: str) -> Header:
        """A file in the project's folder names its directory. Old versions wrote none."""
        project = location.rpartition("/chats/")[0]
        return replace(super().owner(location), cwd=os.fsdecode(read_head(f"{project}/.project_root", 4096)).strip())

    def read_header(self, path: Path, head: bytes) -> Header | None:
        return transcript.read_header(path, head)

    def began_in(self, header: Header, cwd: str) -> bool:
        """Its logs hold only a digest of the directory."""
        return header.cwd == _digest(cwd)

    def is_rewritten(self, transcript: Path) -> bool:
        return transcript.suffix == ".json"

    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        return transcript.read_record(line, memo)


def _roots(folder: Path) -> Sequence[Path]:
    """Its macOS sandbox may not write in `~/.gemini`, and logs in `~/.cache/.gemini` instead."""
    return (folder, folder.parent / ".cache" / folder.name) if folder.name == ".gemini" else (folder,)


def _digest(cwd: str) -> str:
    return hashlib.sha256(cwd.encode(errors="replace")).hexdigest()


LOG = GeminiLog
