"""Folds one log as a live agent's is folded, and keeps what it adds by quarter of an hour and by branch."""

import os.path
import sqlite3
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from panewatch.core import entries
from panewatch.core.conversation import Conversation
from panewatch.core.counting import CountedEvents, EventCounter
from panewatch.core.entries import Entry, Result
from panewatch.core.figures import PERIOD_SECONDS, Figures
from panewatch.model import FILE_CHANGES, Action, ToolCall
from panewatch.text.deliveries import Delivery, deliveries_of, may_deliver, pull_request_at

_NOTED = frozenset((Result, entries.About, entries.PullRequest))
_KEPT_CALLS = (*FILE_CHANGES, Action.COMMAND)
_COUNTED = frozenset((entries.Usage, Result, entries.Prompt, entries.ApiError))
_ALL_BUT_OUTPUT = attrgetter(*(name for name in entries.Usage.__struct_fields__ if name not in ("output", "at")))
_USUAL_OUTPUT = 10**9
_ASKS = (Action.QUESTION, Action.PLAN)
# A call that returns sooner was not put to a person.
_SHORTEST_WAIT_SECONDS = 2.0
_LATEST_TIME = 4e9  # in the year 2096. A later time is damage, and no calendar could show the largest.


class Wait(Struct, frozen=True):
    """A question or a plan, from its call to its result."""

    id: str
    kind: str
    since: float
    ended_at: float


class Gains(Struct):
    """What a log has added since it was last saved."""

    figures: dict[tuple[int, str], Figures] = {}  # by period and branch
    changes: dict[tuple[int, str], list[int]] = {}  # by period and path: lines added and removed
    deliveries: list[tuple[float, Delivery]] = []
    waits: list[Wait] = []


class LogState(Struct):
    """What must be known to read on from a log's cursor."""

    conversation: Conversation
    cwd: str = ""
    branch: str = ""
    started_at: float = 0.0


class LogTally:
    def __init__(self, state: LogState, is_subagent: bool, counted: CountedEvents) -> None:
        self.state, self.gains = state, Gains()
        self._is_subagent, self._counted = is_subagent, counted

    def add(self, batch: list[Entry]) -> int:
        """Returns the number of entries on which our own code failed."""
        conversation, is_subagent, failed = self.state.conversation, self._is_subagent, 0
        apply, period, until = conversation.apply, 0, -1
        for entry in _without_superseded(batch):
            side, kind = is_subagent or entry.side, type(entry)
            try:
                if entry.at >= _LATEST_TIME:
                    entry = replace(entry, at=0.0)
                if kind in _NOTED and self._note(entry):
                    until = -1
                if not period <= entry.at < until:
                    period = self._period(entry.at)
                    until, count = period + PERIOD_SECONDS, self._counter(period).count
                answered = apply(entry, side)
                # Reads and thoughts are not kept, and to remember each would be a third of the work of counting.
                if answered and answered[0].action in _KEPT_CALLS:
                    self._note_call(*answered, count(entry, side, answered), period)
                elif kind in _COUNTED:
                    count(entry, side, None)
            except sqlite3.Error:
                raise  # To go on would lose the entry for good.
            except Exception:  # One entry must not cost the rest of the batch.
                failed += 1
        return failed

    def _period(self, at: float) -> int:
        if at <= 0:
            return 0
        self.state.started_at = min(self.state.started_at or at, at)
        return int(at // PERIOD_SECONDS) * PERIOD_SECONDS

    def _counter(self, period: int) -> EventCounter:
        key = period, self.state.branch
        if (figures := self.gains.figures.get(key)) is None:
            figures = self.gains.figures[key] = Figures()
        return EventCounter(figures, self._counted)

    def _note(self, entry: Entry) -> bool:
        """Takes what the index keeps beyond a live agent's figures. Returns whether the branch may have changed."""
        state = self.state
        if type(entry) is Result:
            if (waiting := state.conversation.calls.get(entry.call_id)) and waiting.call.action in _ASKS:
                self._note_wait(waiting.call, waiting.at, entry)
        elif type(entry) is entries.About:
            state.cwd, state.branch = entry.cwd or state.cwd, state.branch if entry.branch is None else entry.branch
            return True
        elif type(entry) is entries.PullRequest and (delivery := pull_request_at(entry.url)):
            self._note_delivery(delivery, "", entry.at or state.conversation.last_any_at)
        return False

    def _note_call(self, call: ToolCall, result: Result, is_new: bool, period: int) -> None:
        if call.action in FILE_CHANGES:
            if not (is_new and call.target):
                return
            path = os.path.normpath(os.path.join(call.cwd or self.state.cwd, call.target))
            lines = self.gains.changes.setdefault((period, path), [0, 0])
            lines[0] += result.lines_added
            lines[1] += result.lines_removed
        elif may_deliver(call.target):
            for number, delivery in enumerate(deliveries_of(call.target, result.printed, result.outcome)):
                self._note_delivery(delivery, f"{call.id} {number}", result.at)

    def _note_delivery(self, delivery: Delivery, made_by: str, at: float) -> None:
        """A pull request is named both by the command that opened it and by the client, again and again."""
        known_as = delivery.text if delivery.kind == "pull_request" else delivery.reference or made_by
        if self._counted.is_new(f"{delivery.kind} {known_as}"):
            self.gains.deliveries.append((at, delivery))

    def _note_wait(self, call: ToolCall, since: float, result: Result) -> None:
        has_waited = since > 0 and result.at - since >= _SHORTEST_WAIT_SECONDS and result.outcome != "failed"
        if has_waited and self._counted.is_new("wait " + call.id):
            self.gains.waits.append(Wait(call.id, call.action.value, since, result.at))


def _without_superseded(batch: list[Entry]) -> list[Entry]:
    """Leaves out a response's usage where the next only adds to its output. Counting the later one gives the same."""
    kept: list[Entry] = []
    last, place = None, 0
    for entry in batch:
        if type(entry) is entries.Usage:
            if (
                last
                and last.id == entry.id
                and 0 <= last.output <= entry.output < _USUAL_OUTPUT
                and last.at // PERIOD_SECONDS == entry.at // PERIOD_SECONDS
                and _ALL_BUT_OUTPUT(last) == _ALL_BUT_OUTPUT(entry)
            ):
                del kept[place]
            last, place = entry, len(kept)
        elif type(entry) is entries.About:
            last = None  # The branch may have changed.
        kept.append(entry)
    return kept
