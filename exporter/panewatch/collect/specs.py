"""Keeps each spec's count until the file changes."""

import logging
import time

from panewatch.collect.specfile import MAX_SPEC_BYTES, count_spec
from panewatch.system import file_worker
from panewatch.system.cache import RecentCache
from panewatch.system.file_helper import FileHelper
from panewatch.text.checkboxes import TaskCount
from panewatch.textfile import UnreadableFile, decode

log = logging.getLogger(__name__)

# A small spec is parsed at once, so that a tick shows together with the turn that made it. Others wait for their job.
_SMALL_BYTES = 16 * 1024
_SECONDS_AT_ONCE = 0.05


class StillParsing(Exception):
    """Ask again later."""


class SpecCache:
    def __init__(self, helper: FileHelper, refresh_seconds: float) -> None:
        self._helper = helper
        kept = max(4 * refresh_seconds, 600.0)
        self._counts: RecentCache[str, tuple[object, TaskCount | None]] = RecentCache(kept)
        self._warned: RecentCache[str, str] = RecentCache(kept)
        self._waiting: dict[str, tuple[object, bytes]] = {}
        self._seconds_left = _SECONDS_AT_ONCE

    def count(self, path: str, is_expected: bool, wait: bool) -> TaskCount | None:
        """None for a file that is missing or is passed over. Raises `StillParsing` or `NoAnswerYet`."""
        if path in self._waiting:
            raise StillParsing
        known_stamp, known = self._counts.get(path) or (None, None)
        self._warned.get(path)  # A warning is remembered for as long as its file is asked about.
        if not (found := self._helper.ask(file_worker.read_if_changed, path, known_stamp, MAX_SPEC_BYTES, wait=wait)):
            if is_expected:
                self._warn(path, "there is no such file")
            return None
        stamp, data = found
        if data is None:
            return known
        if isinstance(data, str):
            self._warn(path, data)
            self._counts[path] = (stamp, None)
            return None
        if len(data) > _SMALL_BYTES or self._seconds_left <= 0:
            self._waiting[path] = (stamp, data)
            raise StillParsing
        began = time.monotonic()
        counted = self._parse(path, stamp, data)
        self._seconds_left -= time.monotonic() - began
        return counted

    def begin_round(self) -> None:
        self._seconds_left = _SECONDS_AT_ONCE

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    def parse_waiting(self) -> None:
        """May run on another thread than `count`."""
        for path, (stamp, data) in [*self._waiting.items()]:
            try:
                self._parse(path, stamp, data)
            finally:
                del self._waiting[path]

    def _parse(self, path: str, stamp: object, data: bytes) -> TaskCount | None:
        try:
            counted = count_spec(decode(data))
        except UnreadableFile as error:
            self._warn(path, str(error))
            counted = None
        self._counts[path] = (stamp, counted)
        return counted

    def _warn(self, path: str, cause: str) -> None:
        if self._warned.get(path) != cause:
            log.warning("The task spec %s is passed over: %s.", path, cause)
            self._warned[path] = cause
