"""Keeps one agent's counts, in the account of its name."""

from collections.abc import Sequence

from panewatch.core.counting import Account, Tally
from panewatch.core.entries import Answer, Prompt
from panewatch.core.facts import Row
from panewatch.core.scrolling import take_new_rows
from panewatch.core.timeline import Moment
from panewatch.model import Counters, State
from panewatch.monitor.dossier import Dossier, Surroundings
from panewatch.monitor.transcripts import Transcript

# What is older than this when it is first read is history, and no fresh work.
_HISTORY_SECONDS = 30.0


class Books:
    def __init__(self, dossier: Dossier, around: Surroundings) -> None:
        self._dossier, self._around = dossier, around
        self._name = dossier.name.casefold()
        self.account = around.store.account(self._name, Account) or Account()
        self._tally = Tally(self.account, dossier.advanced, around.store.counted, around.prices)
        self._counters: Counters | None = None
        self._unconfirmed_since: float | None = None
        self.said: list[Prompt | Answer] = []

    @property
    def counters(self) -> Counters:
        self._counters = self._counters or self.account.counters()
        return self._counters

    def note(self) -> None:
        self._counters = None
        self._around.store.note_account(self._name, self.account)

    def read(self, transcript: Transcript, now: Moment, thoroughly: bool = False) -> None:
        revision, had_caught_up = transcript.revision, transcript.has_caught_up
        transcript.read(self._tally, thoroughly)
        if transcript.has_caught_up and not had_caught_up and transcript.oldest_read < now.wall - _HISTORY_SECONDS:
            self.account.history_read_at = now.wall
            self.note()
        if transcript.revision != revision:
            self._around.malformed_lines += transcript.malformed_lines
            self.said += transcript.said
            transcript.malformed_lines, transcript.said = 0, []
            self.note()

    def see_rows(self, rows: Sequence[Row], are_history: bool) -> bool:
        """True if any is new."""
        dossier = self._dossier
        new = take_new_rows(dossier.rows, rows) if dossier.rows is not None else ()
        for name, amount in (count for row in new for count in row.counts if not are_history):
            dossier.unconfirmed[name] = dossier.unconfirmed.get(name, 0) + amount
        return bool(new)

    def confirm_rows(self, now: Moment, wait: float) -> bool:
        """Counts the rows for which no transcript has turned up in `wait` seconds. True if there were any."""
        if not self._dossier.unconfirmed:
            self._unconfirmed_since = None
            return False
        self._unconfirmed_since = now.clock if self._unconfirmed_since is None else self._unconfirmed_since
        if now.clock - self._unconfirmed_since < wait and not self._dossier.advanced:
            return False
        self._tally.count_from_screen(self._dossier.unconfirmed)
        self._dossier.unconfirmed = {}
        self.note()
        return True

    def close_state(self, state: State, clock: float) -> None:
        """Books the time spent in `state` up to now."""
        seconds = self.account.state_seconds
        seconds[state] = seconds.get(state, 0.0) + (clock - self._dossier.state_clock)
        self._dossier.state_clock = clock
        self.note()
