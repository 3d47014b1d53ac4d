"""The conversations that are being read: each batch of a log is folded into its state and counted."""

import logging
import traceback
from collections.abc import Iterator
from weakref import WeakValueDictionary

from msgspec import Struct, field

from panewatch.clients.log import Batch, LogSource
from panewatch.collect.logs import OWN, LogFollower
from panewatch.core.conversation import Conversation, Turn
from panewatch.core.counting import EventCounter, likely_keys
from panewatch.core.entries import Answer, Entry, LimitsRead, Prompt
from panewatch.core.figures import Figures
from panewatch.monitor.model_tokens import ModelTokens
from panewatch.storage.agent_store import AgentStore, StoredConversation
from panewatch.usage_limit import LimitReading

log = logging.getLogger(__name__)


class Gained(Struct):
    """What one read of a conversation has added."""

    figures: Figures = field(default_factory=Figures)
    fresh: Figures = field(default_factory=Figures)  # the part of `figures` that is no history
    said: list[Prompt | Answer] = []  # since the supervisor was turned on, and by no subagent
    limits: list[LimitReading] = []
    oldest_at: float = float("inf")


class OpenConversation:
    def __init__(self, stored: StoredConversation, source: LogSource) -> None:
        self.stored, self._source = stored, source
        self.follower = LogFollower(source, stored.session_id, stored.location, stored.cursors)
        self.has_caught_up = False
        self.held_since: float | None = None  # by a client in view; what it held before is history
        self.fresh_from: float | None = None  # earlier work is no fresh usage; with None, none is
        self.revision = 0  # rises whenever it has gained something
        self.holders: set[str] = set()  # the ids of the running agents that are in it
        self.busy_holders: set[str] = set()

    def move(self, location: str) -> None:
        """Its cursors go with it. A source reads from the start whatever no longer matches them."""
        self.stored.location = location
        self.follower = LogFollower(self._source, self.stored.session_id, location, self.stored.cursors)


class ConversationReader:
    """Two clients may have resumed one conversation. It is opened and read once."""

    def __init__(self, store: AgentStore, live_from: float) -> None:
        """What is said from `live_from` on is news."""
        self._store, self._live_from = store, live_from
        self._open: WeakValueDictionary[int, OpenConversation] = WeakValueDictionary()
        self._reported: set[tuple[str, str]] = set()
        self.malformed_lines = int(store.total("malformed_lines"))
        self.parser_errors = int(store.total("parser_errors"))
        self.model_tokens = ModelTokens(store)

    def __iter__(self) -> Iterator[OpenConversation]:
        return iter([*self._open.values()])

    def open(self, kind: str, source: LogSource, session_id: str, location: str) -> OpenConversation:
        known = [self.reopen(each, source) for each in self._store.conversations(kind, session_id, location)]
        here = (each for each in known if each.stored.location == location)
        # A log that an agent still has elsewhere has been copied, and not moved.
        moved = (each for each in known if not each.holders or not source.describe(each.stored.location))
        found = next(here, None) or next(moved, None)
        found = found or self.reopen(self._store.new_conversation(kind, session_id, location), source)
        if found.stored.location != location:
            found.move(location)
        self._store.note_conversation(found.stored)
        return found

    def reopen(self, stored: StoredConversation, source: LogSource) -> OpenConversation:
        return self._open.get(stored.id) or self._open.setdefault(stored.id, OpenConversation(stored, source))

    def read(self, opened: OpenConversation, thoroughly: bool, in_bulk: bool = False) -> Gained | None:
        """Reads a bounded amount. If its follower `is_behind` then, there is more."""
        conversation, gained = opened.stored.conversation, None
        may_have_subagents = conversation.turn is Turn.OPEN or bool(conversation.agents)
        for name, batch in opened.follower.batches(thoroughly, may_have_subagents, in_bulk):
            gained = gained or Gained()
            if batch.restarted and name == OWN:
                opened.stored.conversation = Conversation()
            self._take(batch, name != OWN, opened, gained)
        opened.has_caught_up |= not opened.follower.is_behind
        if gained:
            opened.revision += 1
            gained.figures.add(gained.fresh)
            self.model_tokens.add(gained.figures)
            self._store.note_conversation(opened.stored)
        return gained

    def _take(self, batch: Batch, is_subagent: bool, opened: OpenConversation, gained: Gained) -> None:
        stored, fresh_from = opened.stored, opened.fresh_from or float("inf")
        self._store.counted.begin_batch(stored.id, likely_keys(batch.entries))
        apply, count = stored.conversation.apply, EventCounter(gained.figures, self._store.counted).count
        count_fresh = EventCounter(gained.fresh, self._store.counted).count
        errors = batch.errors
        for entry in batch.entries:
            side = is_subagent or entry.side
            try:
                (count_fresh if entry.at >= fresh_from else count)(entry, side, apply(entry, side))
            except Exception as error:  # One entry must not cost the rest of the batch.
                errors.append(error)
            if entry.at >= self._live_from and not side:
                self._hear(entry, gained)
            if 0 < entry.at < gained.oldest_at:
                gained.oldest_at = entry.at
            elif type(entry) is LimitsRead:
                gained.limits += entry.readings
        self.malformed_lines += batch.malformed
        self.parser_errors += len(errors)
        for each in errors:
            self._report(each, stored.location)

    def _hear(self, entry: Entry, gained: Gained) -> None:
        if not isinstance(entry, Answer | Prompt) or (isinstance(entry, Prompt) and not entry.typed):
            return
        if self._store.counted.is_new("said " + entry.id):
            gained.said.append(entry)

    def _report(self, error: Exception, location: str) -> None:
        """Once for each place in the code. The error's own message is left out, as it may quote the conversation."""
        fault = (type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        if fault not in self._reported:
            self._reported.add(fault)
            where = traceback.extract_tb(error.__traceback__)[-1]
            log.error(
                "A fault in panewatch itself: %s at %s:%s, on a record of %s. Counts may be low. Please report it.",
                *(fault[0], where.filename, where.lineno, location),
            )
