"""Follows one conversation's logs: its own, and its subagents'."""

import logging
import time
from collections.abc import Iterator

from panewatch.clients.log import Batch, Cursor, LogReader, LogSource

log = logging.getLogger(__name__)

OWN = ""  # the name of the conversation's own log among the cursors
# Most subagents have long finished, so only the lately active ones are looked at every time.
_LOOK_AT_ALL_SECONDS = 2.0
_LOOK_AT_ALL_SECONDS_AT_REST = 30.0
_LATELY_SECONDS = 60.0
_LOGS_A_READ = 16


class LogFollower:
    def __init__(self, source: LogSource, session_id: str, location: str, cursors: dict[str, Cursor]) -> None:
        """It moves `cursors`, which are by each log's stable name, past whatever it yields."""
        self._source, self._session_id, self._location, self._cursors = source, session_id, location, cursors
        self._readers: dict[str, LogReader] = {OWN: source.open(location)}
        self._lately_active: dict[str, float] = {}
        self._unread: list[str] = []
        self._looked_at_all = float("-inf")
        self._own_has_more = self._is_looking = False
        self.is_missing = False
        self.failure: str | None = None  # why its own log cannot be read

    @property
    def is_behind(self) -> bool:
        return self._own_has_more or self._is_looking or bool(self._unread)

    def batches(self, thoroughly: bool, may_have_subagents: bool, in_bulk: bool) -> Iterator[tuple[str, Batch]]:
        """A bounded amount, each batch with its log's name. If it `is_behind` then, there is more.

        `in_bulk` is for a caller that no poll waits for. It gets larger batches of a long log, which cost less in all.
        """
        is_long = in_bulk and self._own_has_more
        own = self._read(OWN, self._source.open_in_bulk(self._location) if is_long else self._readers[OWN])
        self._own_has_more = own is not None and own.has_more
        if own:
            yield OWN, own
        if self._own_has_more:
            return
        now = time.monotonic()
        period = _LOOK_AT_ALL_SECONDS if may_have_subagents else _LOOK_AT_ALL_SECONDS_AT_REST
        if not self._unread and (own or thoroughly or self._is_looking or now - self._looked_at_all > period):
            self._find_subagents(now)
        elif not self._unread:
            self._unread = [*self._lately_active]
        budget = _LOGS_A_READ
        while self._unread and budget:
            name = self._unread[-1]
            if batch := self._read(name, self._readers[name]):
                self._lately_active[name], budget = now, budget - 1
                yield name, batch
                if batch.has_more:
                    break
            self._unread.pop()

    def _find_subagents(self, now: float) -> None:
        locations = self._source.subagents(self._location, self._session_id)
        self._is_looking, self._looked_at_all = locations is None, now
        self._lately_active = {name: at for name, at in self._lately_active.items() if now - at < _LATELY_SECONDS}
        for location in locations or ():
            if location != self._location and (name := self._source.stable_name(location)) not in self._readers:
                self._readers[name] = self._source.open(location)
        self._unread = [name for name in reversed(self._readers) if name != OWN]

    def _read(self, name: str, reader: LogReader) -> Batch | None:
        is_missing = False
        try:
            batch = reader.read(self._cursors.get(name, {}))
        except FileNotFoundError:
            batch, is_missing = None, True
        except OSError as error:
            batch, cause = None, (error.strerror or str(error)).lower()
            if name != OWN or not self.failure:
                log.warning(
                    "Cannot read %s: %s. Its counts stand still until it can be.", name or self._location, cause
                )
            self.failure = f"its transcript cannot be read ({cause})" if name == OWN else self.failure
        if name == OWN:
            self.is_missing = is_missing
            self.failure = None if batch or is_missing else self.failure
        if batch:
            self._cursors[name] = batch.cursor
        return batch
