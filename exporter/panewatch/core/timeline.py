"""What only time can tell: whether a verdict lasts, and whether an agent has stopped advancing."""

from typing import NamedTuple

from msgspec import Struct

from panewatch.core.verdict import Verdict
from panewatch.model import BUSY_STATES, State

# Long enough to span two further polls at the usual rate.
IDLE_HOLD_SECONDS = 0.7
UNKNOWN_AFTER_SECONDS = 5.0
EXITED_SHOWN_SECONDS = 600.0
_CLOCK_STEP_SECONDS = 2.0


class Moment(NamedTuple):
    wall: float
    clock: float  # seconds of watching. Durations use it, as it neither steps nor runs during sleep.


class Outlook(NamedTuple):
    """What decides whether standing still is being stuck."""

    stuck_after: float
    has_background_tasks: bool
    is_unfinished: bool
    can_see_progress: bool  # not so for a command that runs out of our sight


class Timeline(Struct, kw_only=True):
    held: Verdict | None = None  # the last verdict that was believed
    state: State = State.UNKNOWN
    reason: str | None = None
    why: tuple[str, ...] = ("nothing is recognised",)
    since: float = 0.0
    advanced_at: float = 0.0
    advanced_clock: float = 0.0
    doubted_clock: float | None = None

    def advance(self, now: Moment) -> None:
        self.advanced_at, self.advanced_clock = now

    def follow_clock(self, now: Moment) -> None:
        """After the wall clock is set back, nothing may seem to lie in the future."""
        if (step := self.advanced_at + self.quiet_seconds(now) - now.wall) > _CLOCK_STEP_SECONDS:
            self.since, self.advanced_at = self.since - step, self.advanced_at - step

    def quiet_seconds(self, now: Moment) -> float:
        return now.clock - self.advanced_clock

    def begin(self, verdict: Verdict | None, now: Moment, last_sign: float) -> None:
        """At first sight. An agent at rest has been so since `last_sign`; a busy one cannot be known to stand still."""
        at_rest = verdict is not None and verdict.state not in BUSY_STATES and 0 < last_sign < now.wall
        self.since = self.advanced_at = last_sign if at_rest else now.wall
        self.advanced_clock = now.clock - (now.wall - self.since)
        if verdict:
            self.held, self.state, self.reason = verdict, verdict.state, verdict.reason

    def take(self, verdict: Verdict | None, outlook: Outlook, now: Moment) -> float:
        """Returns the clock at which the state may change with no new evidence."""
        due = self._believe(verdict, now)
        if not self.held:
            self._enter(State.UNKNOWN, None, ("nothing is recognised",), now.wall)
            return due
        stuck_for = _stuck_reason(self.held, outlook)
        overdue = self.quiet_seconds(now) - outlook.stuck_after
        if stuck_for and overdue >= 0:
            why = (*self.held.why, f"nothing has advanced for {outlook.stuck_after:g} s")
            self._enter(State.STUCK, stuck_for, why, max(self.since, now.wall - overdue))
            return due
        self._enter(self.held.state, self.held.reason, self.held.why, now.wall)
        return min(due, now.clock - overdue) if stuck_for else due

    def _believe(self, verdict: Verdict | None, now: Moment) -> float:
        held = self.held
        is_change = not verdict or not held or (verdict.state, verdict.reason) != (held.state, held.reason)
        if held and is_change and held.state is not State.EXITED and (not verdict or verdict.doubtful):
            self.doubted_clock = now.clock if self.doubted_clock is None else self.doubted_clock
            due = self.doubted_clock + (IDLE_HOLD_SECONDS if verdict else UNKNOWN_AFTER_SECONDS)
            if now.clock < due:
                return due
        if verdict and is_change:
            self.advance(now)
        if verdict and held and not is_change and held.limit_reset and verdict.why == held.why:
            # "Resets 3pm" means the 3pm after it was first seen, however long it stays on the screen.
            verdict = held
        self.held, self.doubted_clock = verdict, None
        return float("inf")

    def _enter(self, state: State, reason: str | None, why: tuple[str, ...], at: float) -> None:
        if state is not self.state:
            self.since = at
        self.state, self.reason, self.why = state, reason, why


def _stuck_reason(verdict: Verdict, outlook: Outlook) -> str | None:
    if verdict.state in BUSY_STATES:
        return "stalled" if verdict.state is State.THINKING or outlook.can_see_progress else None
    if verdict.state is not State.IDLE or outlook.has_background_tasks:
        return None
    if verdict.reason in ("interrupted", "suspended"):
        return "idle"
    return "unfinished" if outlook.is_unfinished else verdict.reason or "idle"
