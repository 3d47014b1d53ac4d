"""Follows one conversation: its own file, and its subagents'."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakSet

from msgspec import Struct, field

from panewatch.clients.client import Client
from panewatch.core.conversation import Conversation, Turn
from panewatch.core.counting import Tally
from panewatch.core.entries import Answer, Entry, Malformed, Prompt
from panewatch.storage.database import Store
from panewatch.system.tail import Gain, Position, Tail

log = logging.getLogger(__name__)

# Most subagents have long finished, so only the lately active ones are looked at every time.
_LOOK_AT_ALL_SECONDS = 2.0
_LOOK_AT_ALL_SECONDS_AT_REST = 6.0
_LATELY_SECONDS = 60.0
_FILES_A_READ = 16


class Reader(Protocol):
    @property
    def is_busy(self) -> bool: ...


class Bookmark(Struct):
    position: Position = field(default_factory=Position)
    memo: dict[str, Any] = {}


class Reading(Struct):
    """All that must be saved to go on from here."""

    conversation: Conversation = field(default_factory=Conversation)
    bookmarks: dict[str, Bookmark] = {}


class Transcript:
    def __init__(
        self, client: Client, path: str, find_subagents: Callable[[], Sequence[str]], store: Store, live_from: float
    ) -> None:
        """What was said from `live_from` on is news, and is put in `said`."""
        self.client, self.path = client, path
        self._find_subagents, self._store, self._live_from = find_subagents, store, live_from
        self._id, saved = store.conversation(path, Reading)
        self._reading = saved or Reading()
        self._own = self._tail(path)
        self._subagents: dict[str, Tail] = {}
        self._lately_active: dict[str, float] = {}
        self._unread: list[Tail] = []
        self._looked_at_all = float("-inf")
        self._is_unreadable = False
        self.readers: WeakSet[Reader] = WeakSet()
        self.has_caught_up = False
        self.revision = 0  # rises whenever it has gained something
        self.oldest_read = float("inf")  # the time of the earliest entry that this run has read
        self.malformed_lines = 0  # for the owner to take
        self.said: list[Prompt | Answer] = []  # likewise
        self.note()

    @property
    def conversation(self) -> Conversation:
        return self._reading.conversation

    @property
    def is_behind(self) -> bool:
        return self._own.is_behind or bool(self._unread)

    def note(self) -> None:
        self._store.note_conversation(self.path, self._id, self._reading)

    def read(self, tally: Tally, thoroughly: bool = False) -> None:
        """Reads a bounded amount. If `is_behind` then, there is more."""
        grew = self._read_from(self._own, tally)
        if self._own.is_behind:
            return
        now = time.monotonic()
        if not self._unread:
            self._queue_subagents(now, grew or thoroughly)
        budget = _FILES_A_READ
        while self._unread and budget:
            tail = self._unread[-1]
            if self._read_from(tail, tally):
                self._lately_active[tail.path] = now
                budget -= 1
            if tail.is_behind:
                break
            self._unread.pop()
        self.has_caught_up |= not self._unread

    def _queue_subagents(self, now: float, look_at_all: bool) -> None:
        may_have_subagents = self.conversation.turn is Turn.OPEN or self.conversation.agents
        period = _LOOK_AT_ALL_SECONDS if may_have_subagents else _LOOK_AT_ALL_SECONDS_AT_REST
        if look_at_all or now - self._looked_at_all > period:
            self._looked_at_all = now
            self._lately_active = {path: at for path, at in self._lately_active.items() if now - at < _LATELY_SECONDS}
            for path in self._find_subagents():
                if path not in self._subagents and path != self.path:
                    self._subagents[path] = self._tail(path)
            self._unread = [*reversed(self._subagents.values())]
        elif self._lately_active:
            self._unread = [self._subagents[path] for path in self._lately_active]

    def _tail(self, path: str) -> Tail:
        bookmark = self._reading.bookmarks.setdefault(path, Bookmark())
        return Tail(path, bookmark.position, self.client.is_rewritten(Path(path)))

    def _read_from(self, tail: Tail, tally: Tally) -> bool:
        try:
            gain = tail.read()
        except OSError as error:
            if not self._is_unreadable:
                log.warning("Cannot read %s: %s. Its counts stand still until it can be.", tail.path, error.strerror)
            self._is_unreadable = True
            return False
        if gain:
            with self._store.many_reads():
                self._take(gain, tail is not self._own, self._reading.bookmarks[tail.path].memo, tally)
            self._is_unreadable = False
            self.revision += 1
            self.note()
        return gain is not None

    def _take(self, gain: Gain, is_subagent: bool, memo: dict[str, Any], tally: Tally) -> None:
        if gain.restarted:
            memo.clear()
            if not is_subagent:
                self._reading.conversation = Conversation()
        self.malformed_lines += gain.oversized
        self._store.counted.conversation = self._id
        conversation, read_record = self._reading.conversation, self.client.read_record
        for line in gain.lines:
            try:
                for entry in read_record(line, memo) if line and not line.isspace() else ():
                    side = is_subagent or entry.side
                    tally.count(entry, side, conversation.apply(entry, side))
                    if entry.at >= self._live_from:
                        self._hear(entry, side)
                    if 0 < entry.at < self.oldest_read:
                        self.oldest_read = entry.at
            except Malformed:
                self.malformed_lines += 1
            except (TypeError, ValueError, LookupError, AttributeError, RecursionError, OverflowError):
                # A record of a shape that nobody foresaw must not cost the rest of the chunk.
                log.debug("A record in %s could not be understood", self.path, exc_info=True)
                self.malformed_lines += 1

    def _hear(self, entry: Entry, side: bool) -> None:
        is_speech = isinstance(entry, Answer) or (isinstance(entry, Prompt) and entry.typed)
        if (
            is_speech
            and not side
            and isinstance(entry, Answer | Prompt)
            and self._store.counted.is_new("said " + entry.id)
        ):
            self.said.append(entry)
