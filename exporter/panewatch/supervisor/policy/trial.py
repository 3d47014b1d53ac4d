"""Tries the rules on the calls in past transcripts."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from panewatch.clients.client import Client
from panewatch.clients.log import Cursor, LogSource
from panewatch.core.entries import Called, Result
from panewatch.model import Action, ToolCall
from panewatch.supervisor.policy.verdict import Verdict, unless_special
from panewatch.system.walk import files_under

KINDS = {Action.COMMAND: "command", Action.WRITE: "write", Action.EDIT: "write", Action.READ: "read"}
# Gives the verdict on a call in a project.
Judge = Callable[[ToolCall, str], Verdict]


class Tried(NamedTuple):
    call: ToolCall
    verdict: Verdict
    was_rejected: bool  # by the person, at the time


class Trial:
    def __init__(self, clients: Sequence[Client], judge: Judge) -> None:
        """Of the clients, it reads those to which rules apply."""
        self._readers = [(each.log, each.keyboard) for each in clients if each.log and each.keyboard]
        self._judge = judge
        self._seen: set[str] = set()  # A resumed conversation repeats its calls in a new file.
        self.transcripts = 0
        self.problems: list[str] = []

    def run(self, paths: Sequence[str], changed_since: float) -> Iterator[Tried]:
        for file in (file for path in paths for file in self._files(path)):
            try:
                if os.stat(file).st_mtime >= changed_since:
                    yield from self._try(file)
            except OSError as error:
                self._note(file, error)

    def _try(self, file: str) -> Iterator[Tried]:
        for source, keyboard in self._readers:
            calls, rejected = _calls_in(source, file)
            self.transcripts += bool(calls)
            for call in calls:
                if call.action in KINDS and call.id not in self._seen:
                    self._seen.add(call.id)
                    # Nothing can have moved the agent before its first call.
                    verdict = unless_special(self._judge(call, calls[0].cwd), keyboard.is_plain(call))
                    yield Tried(call, verdict, call.id in rejected)

    def _files(self, path: str) -> Iterator[str]:
        if not os.path.isdir(path):
            yield path
            return
        yield from sorted(file for file, _ in files_under(path, (".jsonl",), self._note))

    def _note(self, path: str, error: OSError) -> None:
        self.problems.append(f"Cannot read {path}: {error.strerror or error}.")


def _calls_in(source: LogSource, file: str) -> tuple[list[ToolCall], set[str]]:
    """Also the ids of those that were rejected."""
    calls, rejected = [], set()
    reader = source.open(file)
    cursor: Cursor = {}
    while batch := reader.read(cursor):
        cursor = batch.cursor
        calls += [entry.call for entry in batch.entries if isinstance(entry, Called)]
        rejected |= {each.call_id for each in batch.entries if isinstance(each, Result) and each.outcome == "rejected"}
    return calls, rejected
