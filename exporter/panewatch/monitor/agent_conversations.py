"""The conversations that one agent holds and has held, and its share of their figures."""

from collections.abc import Callable

from panewatch.clients.client import Client
from panewatch.core.entries import Answer, Prompt
from panewatch.core.figures import Figures, Prices, counters_of
from panewatch.core.observation import Moment
from panewatch.model import Counters
from panewatch.monitor.conversations import ConversationReader, OpenConversation
from panewatch.monitor.fresh_usage import FreshUsage
from panewatch.storage.agent_store import AgentStore
from panewatch.usage_limit import LimitReading

# What is older than this when it is first read is history, and no fresh work.
_HISTORY_SECONDS = 30.0
# A process's start is known only roughly.
_START_SLACK_SECONDS = 2.0
_SUBAGENT_SILENCE_SECONDS = 600.0


class AgentConversations:
    """Each event is in one agent's share, so that a sum over agents counts nothing twice."""

    def __init__(
        self,
        agent: str,
        store: AgentStore,
        reader: ConversationReader,
        usage: FreshUsage,
        prices: Prices,
        is_shown: Callable[[str], bool],
        hear: Callable[[Prompt | Answer, bool], None],
        hear_limits: Callable[[list[LimitReading]], None],
    ) -> None:
        """`hear` is given what is said as soon as it is read, and whether that is history."""
        self._agent, self._store, self._reader, self._prices, self._is_shown = agent, store, reader, prices, is_shown
        self.current: OpenConversation | None = None
        self._former: list[OpenConversation] = []  # those that it has left, until they are read to their end
        self.shares = store.shares_of(agent)
        self._total = Figures()
        for figures in self.shares.values():
            self._total.add(figures, by_day=True)
        self._counters: Counters | None = None
        self._has_jumped = False
        self._hear, self._hear_limits, self._usage = hear, hear_limits, usage
        self._read_at = 0.0  # when it was last known to be in its present conversation

    @property
    def counters(self) -> Counters:
        self._counters = self._counters or counters_of(self._total, self._prices)
        return self._counters

    @property
    def is_behind(self) -> bool:
        return any(each.follower.is_behind for each in (*self._former, self.current) if each)

    def hold(self, client: Client, session_id: str, location: str | None, started_at: float) -> None:
        """Makes that its present conversation. With no location, it has none. `started_at` is its client's start."""
        current = self.current
        if current and (current.stored.session_id, current.stored.location) == (session_id, location):
            return
        self.release()
        self.current = None
        if location and client.log:
            self.current = opened = self._reader.open(client.kind, client.log, session_id, location)
            opened.holders.add(self._agent)
            if opened.held_since is None:
                opened.held_since = max(started_at - _START_SLACK_SECONDS, self._read_at - _HISTORY_SECONDS)
            for other, figures in self._store.shares_in(opened.stored.id).items():
                # An agent that is still shown keeps what it has shown.
                if other != self._agent and not self._is_shown(other):
                    self._take_over(opened.stored.id, other, figures)
        self._former = [each for each in (*self._former, current) if each and each is not self.current]

    def release(self) -> None:
        """Its client is in its present conversation no more."""
        if self.current:
            self.current.holders.discard(self._agent)
            self.current.busy_holders.discard(self._agent)

    def read_to_the_end(self, left: OpenConversation) -> None:
        self._former.append(left)

    def inherit(self, exited: "AgentConversations") -> None:
        for conversation, figures in exited.shares.items():
            self._take_over(conversation, exited._agent, figures)
        self._former += (each for each in exited._former if each is not self.current)
        exited.shares = {}

    def read(self, is_busy: bool, now: Moment, thoroughly: bool = False, in_bulk: bool = False) -> bool:
        """True if it has gained anything."""
        has_gained = False
        if self._former:
            # What is new in one that another agent has taken up is that one's work.
            self._former = [each for each in self._former if not each.holders]
            for each in self._former:
                has_gained |= self._read(each, now, thoroughly=True, in_bulk=in_bulk)
            self._former = [each for each in self._former if each.follower.is_behind or _may_go_on(each, now)]
        if not (current := self.current):
            return has_gained
        self._read_at = now.wall
        (current.busy_holders.add if is_busy else current.busy_holders.discard)(self._agent)
        # Of two clients in one conversation, what is new is the work of the one that is busy.
        is_own = is_busy or not (current.busy_holders if self._agent in current.holders else current.holders)
        return (is_own and self._read(current, now, thoroughly, in_bulk)) or has_gained

    def mark_jump(self) -> None:
        """Its counters are about to move for a cause that is no work, such as a new name or a new price."""
        self._counters, self._has_jumped = None, True

    def take_jump(self) -> bool:
        has_jumped, self._has_jumped = self._has_jumped, False
        return has_jumped

    def note_place(self, repository: str, branch: str) -> None:
        stored = self.current.stored if self.current else None
        if stored and (stored.repository, stored.branch) != (repository, branch):
            stored.repository, stored.branch = repository, branch
            self._store.note_conversation(stored)

    def note_all(self) -> None:
        for conversation, figures in self.shares.items():
            self._store.note_share(conversation, self._agent, figures)

    def _read(self, opened: OpenConversation, now: Moment, thoroughly: bool, in_bulk: bool) -> bool:
        had_caught_up = opened.has_caught_up
        opened.fresh_from = opened.fresh_from or self._usage.fresh_from(opened.held_since, now)
        if gained := self._reader.read(opened, thoroughly, in_bulk):
            self._usage.note(self._agent, opened.stored, gained.fresh)
            self._credit(opened.stored.id, gained.figures)
            # One that it has left may be of an earlier client in its pane, with another account.
            if gained.limits and opened is self.current:
                self._hear_limits(gained.limits)
            for entry in gained.said:
                was_held = opened.held_since is not None and entry.at >= opened.held_since
                self._hear(entry, not (had_caught_up or was_held))
            self._has_jumped |= not had_caught_up and gained.oldest_at < now.wall - _HISTORY_SECONDS
        return gained is not None or had_caught_up != opened.has_caught_up

    def _take_over(self, conversation: int, other: str, figures: Figures) -> None:
        self._store.note_share(conversation, other, None)
        self._credit(conversation, figures)
        self._has_jumped = True

    def _credit(self, conversation: int, figures: Figures) -> None:
        if figures != Figures():
            share = self.shares.setdefault(conversation, Figures())
            share.add(figures)
            self._total.add(figures, by_day=True)
            self._counters = None
            self._store.note_share(conversation, self._agent, share)


def _may_go_on(left: OpenConversation, now: Moment) -> bool:
    """A background agent may outlive the conversation that began it."""
    conversation = left.stored.conversation
    return bool(conversation.agents) and now.wall - conversation.last_any_at < _SUBAGENT_SILENCE_SECONDS
