"""Keeps each spec's count until the file changes."""

import logging
import time

from panewatch.collect.specfile import read_spec
from panewatch.system.files import Stamp, stamp
from panewatch.text.checkboxes import TaskCount
from panewatch.textfile import UnreadableFile

log = logging.getLogger(__name__)

# A small spec is parsed at once, so that a tick shows together with the turn that made it. Others wait for their job.
_SMALL_BYTES = 16 * 1024
_SECONDS_AT_ONCE = 0.05
_MOST_SPECS = 4096


class StillParsing(Exception):
    """Ask again later."""


class Specs:
    def __init__(self) -> None:
        self._counts: dict[str, tuple[Stamp | None, TaskCount | None]] = {}
        self._waiting: dict[str, Stamp] = {}
        self._warned: dict[str, str] = {}
        self._seconds_left = _SECONDS_AT_ONCE

    def count(self, path: str, is_expected: bool) -> TaskCount | None:
        """None for a file that is missing or is passed over."""
        if not (now := stamp(path)):
            if is_expected:
                self._warn(path, "there is no such file")
            return None
        known = self._counts.get(path)
        if known and known[0] == now:
            return known[1]
        if now.size > _SMALL_BYTES or self._seconds_left <= 0:
            self._waiting[path] = now
            raise StillParsing
        began = time.monotonic()
        counted = self._parse(path, now)
        self._seconds_left -= time.monotonic() - began
        return counted

    def parse_waiting(self) -> None:
        """May run on another thread than `count`."""
        self._seconds_left = _SECONDS_AT_ONCE
        for path, seen in [*self._waiting.items()]:
            self._parse(path, seen)
            self._waiting.pop(path, None)

    def _parse(self, path: str, seen: Stamp) -> TaskCount | None:
        try:
            counted = read_spec(path)
        except UnreadableFile as error:
            self._warn(path, str(error))
            counted = None
        if len(self._counts) >= _MOST_SPECS:
            self._counts.clear()
        self._counts[path] = (seen, counted)
        return counted

    def _warn(self, path: str, cause: str) -> None:
        if self._warned.get(path) != cause:
            log.warning("The task spec %s is passed over: %s.", path, cause)
            if len(self._warned) >= _MOST_SPECS:
                self._warned.clear()
            self._warned[path] = cause
