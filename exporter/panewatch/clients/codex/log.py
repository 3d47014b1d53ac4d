"""Where Codex keeps its conversations."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from panewatch.clients.codex import transcript
from panewatch.clients.file_log import FileLog, Search
from panewatch.clients.log import Header
from panewatch.core.entries import Entry

_DATE = re.compile(r"(\d{4})/(\d\d)/(\d\d)", re.ASCII)


class CodexLog(FileLog):
    folder_variable = "CODEX_HOME"
    folder_in_home = ".codex"
    is_held_open = True
    is_dated_at_launch = True

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        """Its logs are filed by day and not by project, so only a header tells where one began."""
        return (Search(folder / "sessions", f"*/*/*/rollout-*{glob.escape(session_id or '')}.jsonl"),)

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        """A subagent's log is filed under the day on which it began, which is its parent's or a later one."""
        if not (date := _DATE.fullmatch("/".join(transcript.parts[-4:-1]))):
            return (Search(transcript.parent, "rollout-*.jsonl", shared=True),)
        year, month, day = date.groups()
        days = [f"{year}/{month}/{each}" for each in _from(int(day))]
        days += [f"{year}/{each}/*" for each in _from(int(month) + 1)]
        days += [f"{year[:2]}{each}/*/*" for each in _from(int(year[2:]) + 1)]
        return [Search(transcript.parents[3], f"{each}/rollout-*.jsonl", shared=True) for each in days]

    def all_transcripts(self, folder: Path) -> Sequence[Search]:
        return [Search(folder / each, "*.jsonl") for each in ("sessions", "archived_sessions")]

    def read_header(self, path: Path, head: bytes) -> Header | None:
        return transcript.read_header(head)

    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        return transcript.read_record(line, memo)


def _from(number: int) -> tuple[str, str]:
    """Globs for the two-digit numbers from this one up."""
    tens, units = divmod(number, 10)
    return f"{tens}[{units}-9]", f"[{tens + 1}-9][0-9]"


LOG = CodexLog
