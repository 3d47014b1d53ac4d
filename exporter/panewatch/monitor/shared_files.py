"""Finds the agents that have the same file in progress. It does work only when an agent's files change."""

from collections.abc import Hashable, Mapping
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from panewatch.model import Agent

_Key = TypeVar("_Key", bound=Hashable)
# Without a bound, a file that every agent writes to would put every name into every record.
MOST_NAMED = 10


class _Worker(NamedTuple):
    name: str
    log: str | None
    files: Mapping[str, str]  # see Agent.files_in_progress


class SharedFiles(Generic[_Key]):
    def __init__(self) -> None:
        self._workers: dict[_Key, _Worker] = {}
        self._by_file: dict[str, dict[_Key, None]] = {}  # by real path, in the order in which they came
        self._outdated: set[_Key] = set()

    def note(self, key: _Key, agent: Agent | None) -> None:
        """Takes in an agent's new record, or with None that it has gone."""
        before = self._workers.get(key)
        files = agent.files_in_progress if agent else {}
        worker = _Worker(agent.name, agent.transcript, files) if agent and files else None
        if worker == before:
            return
        is_same_worker = before is not None and worker is not None and before[:2] == worker[:2]
        old_files = before.files.keys() if before else set[str]()
        kept = old_files & files.keys() if is_same_worker else set()
        for file in old_files - kept:
            self._outdate_if_named(file, key)
            del self._by_file[file][key]
            if not self._by_file[file]:
                del self._by_file[file]
        for file in files.keys() - kept:
            self._by_file.setdefault(file, {})[key] = None
            self._outdate_if_named(file, key)
        if worker:
            self._workers[key] = worker
        else:
            del self._workers[key]
        self._outdated.add(key)

    def take_outdated(self) -> set[_Key]:
        """Returns those for which `of` may have changed since this was last asked."""
        outdated, self._outdated = self._outdated, set()
        return outdated

    def of(self, key: _Key) -> dict[str, tuple[str, ...]]:
        """Returns `Agent.shared_files`."""
        shared: dict[str, tuple[str, ...]] = {}
        own = self._workers.get(key)
        for file, path in own.files.items() if own else ():
            first = (self._workers[other] for other in islice(self._by_file[file], MOST_NAMED + 1))
            # Two clients in one conversation both show its changes, which only one of them made.
            if names := [other.name for other in first if own and other.log != own.log][:MOST_NAMED]:
                shared[path] = tuple(sorted(names))
        return shared

    def _outdate_if_named(self, file: str, key: _Key) -> None:
        workers = self._by_file[file]
        if key in islice(workers, MOST_NAMED + 1):
            self._outdated.update(workers)
