"""The seam between panewatch and an agent client.

A client that has only a rules file is this class as it stands. A package under `agents/` holds a `rules.toml`, and
names its subclass `CLIENT`; the package's name is the client's kind. It says where its files are and what they mean,
and never opens one.
"""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, ClassVar

from panewatch.clients.rules import Rules, screen_lines
from panewatch.core.entries import Entry
from panewatch.core.facts import Header, Launch, Row, Screen, Search, Session

_INTERPRETER = re.compile(r"(?:node|nodejs|bun|deno|ruby|(?:ba|da|z)?sh|python[\d.]*)", re.IGNORECASE)


class Client:
    # Its folder is the variable's value joined with `folder_in_variable`, or else `folder_in_home` under HOME.
    folder_variable: ClassVar[str | None] = None
    folder_in_variable: ClassVar[str] = ""
    folder_in_home: ClassVar[str | None] = None
    # Where in its folder it keeps a `<pid>.json` while it runs.
    sessions_folder: ClassVar[str | None] = None
    # If so, its open files say exactly which transcript is its own.
    holds_transcript_open: ClassVar[bool] = False
    # If so, a new transcript is dated within seconds of the client's launch, however much later it appears.
    dates_transcript_at_launch: ClassVar[bool] = False
    # If not, its commands may run under a process that other panes share, so a quiet one is never called stalled.
    runs_tools_itself: ClassVar[bool] = True

    def __init__(self, kind: str, rules: Rules) -> None:
        self.kind, self.rules = kind, rules

    def arguments(self, argv: Sequence[str]) -> Sequence[str] | None:
        """What follows the program's name, if `argv` runs this client, directly or as an interpreter's script."""
        if not argv:
            return None
        start = 0
        if _INTERPRETER.fullmatch(PurePath(argv[0]).name):
            start = next((index for index, word in enumerate(argv) if index and not word.startswith("-")), 0)
            if "-c" in argv[:start]:
                return None
        return argv[start + 1 :] if self.rules.names_process(argv[start]) else None

    def launch(self, arguments: Sequence[str]) -> Launch:
        return Launch()

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text)
        return self.rules.decide(lines, title) or Screen(still=self.rules.still(lines))

    def rows(self, text: str) -> Sequence[Row]:
        return ()

    def read_session(self, data: bytes) -> Session | None:
        """None if it cannot be understood, as when it is half written."""
        return None

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        """Where to find one conversation, likeliest first, or with no id, every one that began in `cwd`."""
        return ()

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        return ()

    def read_header(self, path: Path, head: bytes) -> Header | None:
        """None if `head`, the file's first 256 KB, holds no conversation yet."""
        return None

    def began_in(self, header: Header, cwd: str) -> bool:
        return header.cwd == cwd

    def is_rewritten(self, transcript: Path) -> bool:
        """True for a file that is saved whole each time. `read_record` then gets all of it, at each change."""
        return False

    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        """Raises `Malformed`. `memo` is the client's own, one per file, kept as JSON beside the read offset."""
        return ()

    def task_files(self, folder: Path, session_id: str) -> Search | None:
        """Where it keeps its task list, if that is one file a task."""
        return None

    def read_task(self, data: bytes) -> bool | None:
        """Whether the task is done; None if it does not count."""
        return None
