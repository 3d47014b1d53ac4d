"""Delivers to one channel, or to the terminals. Each goes at its own pace, so none holds up another."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from panewatch.hub import Hub
from panewatch.model import Snapshot
from panewatch.server.alerts import terminal
from panewatch.server.notifications.history import SentHistory
from panewatch.server.notifications.message import message_of
from panewatch.server.notifications.schedule import Pending
from panewatch.server.notifications.sender import Channel, Receipt, SendFailed, sender_for

log = logging.getLogger(__name__)
_FIRST_RETRY_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 120.0
# Looking for a terminal that has attached costs a call to tmux.
_TERMINAL_RETRY_SECONDS = 5.0
# An alert may arrive this long after the need that it reports has ended.
_LATE_ALERT_SECONDS = 600.0

# Returns what is due and unsent at this very moment.
DueNow = Callable[[], Sequence[Pending]]


class ChannelDelivery:
    def __init__(self, channel: Channel, history: SentHistory, page_url: str) -> None:
        self.channel, self.key = channel, channel.key
        self.sent = self.failures = 0
        self.failure: str | None = None  # why the last attempt failed
        self.not_before = 0.0  # on the monotonic clock
        self._history, self._page_url = history, page_url
        self._retry_seconds = _FIRST_RETRY_SECONDS

    async def deliver(self, due_now: DueNow) -> None:
        try:
            async with sender_for(self.channel.url) as sender:
                # Apprise takes a moment to load, in which a need may have ended.
                if not (batch := due_now()):
                    return
                keys = tuple(each.key for each in batch)
                message = message_of([each.notice for each in batch], self._page_url)
                await sender.send(message, Receipt(str(self._history.file), self.key, keys))
                self._history.note_sent(self.key, keys, time.time())
        except SendFailed as failure:
            self.note_attempt(str(failure))
        else:
            self.note_attempt(None)

    def note_attempt(self, failure: str | None) -> None:
        if failure:
            if failure != self.failure:
                log.warning("Cannot notify through %s: %s. It will be tried again.", self.channel.name, failure)
            self.failures += 1
            self.not_before = time.monotonic() + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        else:
            log.info("Sent a notification through %s", self.channel.name)
            self.sent += 1
            self.not_before, self._retry_seconds = 0.0, _FIRST_RETRY_SECONDS
        self.failure = failure


class TerminalDelivery:
    """A need counts as told only once a terminal has shown it, so one that attaches later hears of what is open."""

    key = "terminal"

    def __init__(self, hub: Hub, history: SentHistory, is_quiet: Callable[[], bool]) -> None:
        self.sent = 0
        self.not_before = 0.0
        # Held from the decision to show something until that is noted, here and by the alert receiver.
        self.showing = asyncio.Lock()
        self._hub, self._history, self._is_quiet = hub, history, is_quiet
        # When a need that was shown was last open, by its agent's name and its kind.
        self._last_open: dict[tuple[str, str], float] = {}

    async def deliver(self, due_now: DueNow) -> None:
        async with self.showing:
            if not (batch := due_now()):
                return
            snapshot, first = self._hub.snapshot, batch[0].notice
            line = terminal.line_of(first.headline, first.detail, [each.notice.subject for each in batch[1:]])
            if await terminal.show_everywhere(snapshot, line, bell=not self._is_quiet()):
                self.note_shown([each.key for each in batch], snapshot)
                self.sent += 1
            else:
                self.not_before = time.monotonic() + _TERMINAL_RETRY_SECONDS

    def note_shown(self, need_ids: Sequence[str], snapshot: Snapshot) -> None:
        self._history.note_sent(self.key, need_ids, time.time())
        self.note_still_open(snapshot)

    def note_still_open(self, snapshot: Snapshot) -> None:
        now = time.monotonic()
        self._last_open = {key: at for key, at in self._last_open.items() if now - at < _LATE_ALERT_SECONDS}
        for agent in snapshot.agents.values():
            if agent.need and self._history.was_sent(self.key, agent.need.id):
                self._last_open[agent.name, agent.need.kind] = now

    def showed_lately(self, agent: str, kinds: Sequence[str]) -> bool:
        return any((agent, kind) in self._last_open for kind in kinds)
