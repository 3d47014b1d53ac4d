"""Reads the usage limits that a client keeps in a file of its own."""

from collections.abc import Iterator

from panewatch.clients.client import Client
from panewatch.collect.folders import FolderProbe
from panewatch.system.files import Stamp, read_head, stamp
from panewatch.usage_limit import LimitReading

_LARGEST_BYTES = 64 * 1024 * 1024
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2.0, 60.0
# Such a file may be large, and may change all the time for other causes, so a large one is read less often.
_BYTES_A_SECOND = 256 * 1024


class LimitCaches:
    def __init__(self, probe: FolderProbe) -> None:
        self._probe = probe
        self._due: dict[tuple[Client, str], float] = {}  # by client and folder
        self._stamps: dict[str, Stamp] = {}

    def watch(self, client: Client, folder: str) -> None:
        if folder and (client, folder) not in self._due and client.limit_cache_files(folder):
            self._due[client, folder] = 0.0

    def changed(self, clock: float) -> Iterator[tuple[str, str, list[LimitReading]]]:
        """Yields a client's kind, its folder and the readings there, for each file that has changed."""
        for (client, folder), due in self._due.items():
            if clock < due or not self._probe.answers(folder):
                continue
            self._due[client, folder] = clock + _PAUSE_SECONDS
            for path in client.limit_cache_files(folder):
                found = stamp(path)
                if found and found.is_file and found != self._stamps.get(path) and found.size <= _LARGEST_BYTES:
                    self._stamps[path] = found if found.is_settled else found._replace(size=-1)
                    self._due[client, folder] += min(found.size / _BYTES_A_SECOND, _LONGEST_PAUSE_SECONDS)
                    yield client.kind, folder, client.read_limit_cache(read_head(path, _LARGEST_BYTES))
