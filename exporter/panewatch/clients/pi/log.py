"""Where Pi keeps its conversations."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from panewatch.clients.file_log import FileLog, Search
from panewatch.clients.log import Header
from panewatch.clients.pi import transcript
from panewatch.core.entries import Entry


class PiLog(FileLog):
    folder_variable = "PI_CODING_AGENT_DIR"
    folder_in_home = ".pi/agent"
    has_totals_on_screen = True

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        """A project's folder has its path for a name, and a file its time and its id."""
        project = "--" + re.sub(r"[/\\:]", "-", cwd.removeprefix("/")) + "--"
        name = f"*_{glob.escape(session_id)}.jsonl" if session_id else "*.jsonl"
        own = Search(folder / "sessions" / project, name)
        return [own, Search(folder / "sessions", f"*/{name}")] if session_id else [own]

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        return ()

    def all_transcripts(self, folder: Path) -> Sequence[Search]:
        return [Search(folder / "sessions", "*.jsonl")]

    def read_header(self, path: Path, head: bytes) -> Header | None:
        return transcript.read_header(head)

    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        return transcript.read_record(line, memo)


LOG = PiLog
