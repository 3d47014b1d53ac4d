"""Finds the agents that have the same file in progress. It does work only when an agent's files change."""

from collections.abc import Hashable, Mapping
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from panewatch.model import Agent

_Key = TypeVar("_Key", bound=Hashable)
# Without a bound, a file that every agent writes to would put every name into every record.
MOST_NAMED = 10


class _Writer(NamedTuple):
    name: str
    log: str | None
    files: Mapping[str, str]  # see Agent.files_in_progress


class SharedFiles(Generic[_Key]):
    def __init__(self) -> None:
        self._writers: dict[_Key, _Writer] = {}
        self._by_file: dict[str, dict[_Key, None]] = {}  # by real path, in the order in which they came
        self._outdated: set[_Key] = set()

    def note(self, key: _Key, agent: Agent | None) -> None:
        """Takes in an agent's new record, or with None that it has gone."""
        before = self._writers.get(key)
        files = agent.files_in_progress if agent else {}
        writer = _Writer(agent.name, agent.transcript, files) if agent and files else None
        if writer == before:
            return
        is_same_writer = before is not None and writer is not None and before[:2] == writer[:2]
        old_files = before.files.keys() if before else set[str]()
        kept = old_files & files.keys() if is_same_writer else set()
        for file in old_files - kept:
            self._outdate_if_named(file, key)
            del self._by_file[file][key]
            if not self._by_file[file]:
                del self._by_file[file]
        for file in files.keys() - kept:
            self._by_file.setdefault(file, {})[key] = None
            self._outdate_if_named(file, key)
        if writer:
            self._writers[key] = writer
        else:
            del self._writers[key]
        self._outdated.add(key)

    def take_outdated(self) -> set[_Key]:
        """Returns those for which `of` may have changed since this was last asked."""
        outdated, self._outdated = self._outdated, set()
        return outdated

    def of(self, key: _Key) -> dict[str, tuple[str, ...]]:
        """Returns `Agent.shared_files`."""
        shared: dict[str, tuple[str, ...]] = {}
        own = self._writers.get(key)
        for file, path in own.files.items() if own else ():
            first = (self._writers[other] for other in islice(self._by_file[file], MOST_NAMED + 1))
            # Two clients in one conversation both show its changes, which only one of them made.
            if names := [other.name for other in first if own and other.log != own.log][:MOST_NAMED]:
                shared[path] = tuple(sorted(names))
        return shared

    def _outdate_if_named(self, file: str, key: _Key) -> None:
        writers = self._by_file[file]
        if key in islice(writers, MOST_NAMED + 1):
            self._outdated.update(writers)
