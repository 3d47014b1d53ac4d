"""Where Copilot CLI keeps its conversations: a folder for each, with its log, its title and its locks."""

import glob
import os.path
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from panewatch.clients.copilot import transcript
from panewatch.clients.fields import Fields
from panewatch.clients.file_log import FileLog, Search
from panewatch.clients.log import Batch, Cursor, Header, LogReader
from panewatch.core.entries import Entry, Titled
from panewatch.system.cache import RecentCache
from panewatch.system.files import names_in, read_head, stamp

_SESSIONS, _LOG = "session-state", "events.jsonl"
_LOCKS_SECONDS = 5.0
# A value that spans lines is only a long first prompt, which the log has too.
_TITLE = re.compile(r"^(?:name|summary): ([^|>\s].*)$(?!\n )", re.MULTILINE)


class CopilotLog(FileLog):
    folder_variable = "COPILOT_HOME"
    folder_in_home = ".copilot"
    is_dated_at_launch = True

    def __init__(self) -> None:
        super().__init__()
        self._locks: RecentCache[tuple[str, ...], tuple[object, list[str]]] = RecentCache()

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        return (Search(folder / _SESSIONS, f"{glob.escape(session_id) if session_id else '*'}/{_LOG}"),)

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        """A subagent's records are in its parent's log."""
        return ()

    def all_transcripts(self, folder: Path) -> Sequence[Search]:
        return (Search(folder / _SESSIONS, f"*/{_LOG}", unless="*/*/*"),)

    def claimed_by(self, folder: str, pids: Iterable[int], since: float) -> Sequence[str] | None:
        """It puts `inuse.PID.lock` beside a log. One that was killed leaves its lock, and its pid may be used again."""
        root, names = f"{folder}/{_SESSIONS}", [f"inuse.{pid}.lock" for pid in pids]
        if not names:
            return None
        sessions, known = names_in(root), self._locks.get((folder, *names))
        # To look into every conversation's folder is costly, so it is done seldom unless there is a new one.
        version = sessions, time.monotonic() // _LOCKS_SECONDS
        if not known or known[0] != version or not known[1]:
            paths = (f"{root}/{session}/{name}" for session in sessions for name in names)
            known = self._locks[folder, *names] = version, [path for path in paths if os.path.exists(path)]
        held = [path for path in known[1] if (lock := stamp(path)) and lock.modified_ns / 1e9 >= since]
        return [f"{os.path.dirname(path)}/{_LOG}" for path in held] or None

    def owner(self, location: str) -> Header:
        return self._header(location) or Header(session_id=Path(location).parent.name)

    def read_header(self, path: Path, head: bytes) -> Header | None:
        return transcript.read_header(head)

    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        return transcript.read_record(line, memo)

    def open(self, location: str) -> LogReader:
        return _TitledReader(super().open(location), location)

    def open_in_bulk(self, location: str) -> LogReader:
        return _TitledReader(super().open_in_bulk(location), location)


class _TitledReader(LogReader):
    """Adds the conversation's title, which is in a file beside the log, whenever the log has grown."""

    def __init__(self, log: LogReader, location: str) -> None:
        self._log, self._workspace = log, f"{os.path.dirname(location)}/workspace.yaml"

    def read(self, cursor: Cursor) -> Batch | None:
        if (batch := self._log.read(cursor)) and not batch.has_more:
            text = read_head(self._workspace, 16 * 1024).decode(errors="replace")
            if found := _TITLE.search(text):
                batch.entries.append(Titled(_unquoted(found[1]), by_person="\nuser_named: true" in text, at=0.0))
        return batch

    def ends_in_part_of_record(self, cursor: Cursor) -> bool:
        return self._log.ends_in_part_of_record(cursor)


def _unquoted(value: str) -> str:
    """Gives the text of a YAML value of one line. Importing a YAML parser would slow every report."""
    if value[0] == "'":
        return value[1:-1].replace("''", "'")
    return Fields.within(f'{{"text": {value}}}').text("text") or value if value[0] == '"' else value


LOG = CopilotLog
