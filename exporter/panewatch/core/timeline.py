"""Decides what only time can tell: whether a verdict lasts, and whether an agent has stopped advancing."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from panewatch.core.observation import Moment
from panewatch.core.verdict import Verdict
from panewatch.model import BUSY_STATES, State

# Long enough to span two further polls at the usual rate.
IDLE_HOLD_SECONDS = 0.7
UNKNOWN_AFTER_SECONDS = 5.0
NEVER = float("inf")
_CLOCK_STEP_SECONDS = 2.0
_UNRECOGNISED = ("nothing is recognised",)


class StuckCriteria(NamedTuple):
    """What decides whether standing still is being stuck."""

    stuck_after: float
    awaits_others: bool = False  # its background tasks, its teammates or its lead
    is_unfinished: bool = False
    can_see_progress: bool = True  # not so for a command that runs out of our sight


class Timeline(Struct, frozen=True, kw_only=True):
    """An agent's state over time. Each method returns a new one."""

    held: Verdict | None = None  # the last verdict that was believed, which `stuck` does not overwrite
    held_clock: float = 0.0  # when that verdict's state and reason began
    state: State = State.UNKNOWN
    reason: str | None = None
    why: tuple[str, ...] = _UNRECOGNISED
    since: float = 0.0  # 0 before the first sight
    advanced_at: float = 0.0
    advanced_clock: float = 0.0
    doubted_clock: float | None = None  # since when the evidence has been against `held`

    @property
    def is_busy(self) -> bool:
        return self.held is not None and self.held.state in BUSY_STATES

    @property
    def is_at_rest(self) -> bool:
        return self.held is None or self.held.state in (State.IDLE, State.COMPLETE, State.EXITED)

    def quiet_seconds(self, now: Moment) -> float:
        return now.clock - self.advanced_clock

    def advanced(self, now: Moment) -> "Timeline":
        return replace(self, advanced_at=now.wall, advanced_clock=now.clock)

    def clock_step(self, now: Moment) -> float:
        """By how much the wall clock has been set back since the last advance."""
        step = self.advanced_at + self.quiet_seconds(now) - now.wall
        return step if step > _CLOCK_STEP_SECONDS else 0.0

    def begun(self, verdict: Verdict | None, now: Moment, last_sign: float) -> "Timeline":
        """At first sight. An agent at rest has been so since `last_sign`; a busy one cannot be known to stand still."""
        at_rest = verdict is not None and verdict.state not in BUSY_STATES and 0 < last_sign < now.wall
        since = last_sign if at_rest else now.wall
        begun = Timeline(
            since=since, advanced_at=since, advanced_clock=now.clock - (now.wall - since), held_clock=now.clock
        )
        return replace(begun, held=verdict, state=verdict.state, reason=verdict.reason) if verdict else begun

    def after(self, verdict: Verdict | None, criteria: StuckCriteria, now: Moment) -> tuple["Timeline", float]:
        """Also returns the clock at which the state may change with no new evidence."""
        timeline, due = self._believing(verdict, now)
        if not (held := timeline.held):
            return timeline._in_state(State.UNKNOWN, None, _UNRECOGNISED, now.wall), due
        stuck_for = _stuck_reason(held, criteria)
        overdue = timeline.quiet_seconds(now) - criteria.stuck_after
        if stuck_for and overdue >= 0:
            why = (*held.why, f"nothing has advanced for {criteria.stuck_after:g} s")
            return timeline._in_state(State.STUCK, stuck_for, why, max(self.since, now.wall - overdue)), due
        due = min(due, now.clock - overdue) if stuck_for else due
        return timeline._in_state(held.state, held.reason, held.why, now.wall), due

    def _believing(self, verdict: Verdict | None, now: Moment) -> tuple["Timeline", float]:
        held = self.held
        is_change = not verdict or not held or (verdict.state, verdict.reason) != (held.state, held.reason)
        if held and is_change and held.state is not State.EXITED and (not verdict or verdict.doubtful):
            doubted = now.clock if self.doubted_clock is None else self.doubted_clock
            is_unknown = not verdict or (verdict.lacks_screen and held.state is State.WAITING)
            due = doubted + (UNKNOWN_AFTER_SECONDS if is_unknown else IDLE_HOLD_SECONDS)
            if now.clock < due:
                return replace(self, doubted_clock=doubted), due
        if verdict and is_change:
            return replace(self.advanced(now), held=verdict, held_clock=now.clock, doubted_clock=None), NEVER
        if verdict and held and held.limit_reset and verdict.why == held.why:
            # "Resets 3pm" means the 3pm after it was first seen, however long it stays on the screen.
            verdict = replace(verdict, limit_reset=held.limit_reset)
        return replace(self, held=verdict, doubted_clock=None), NEVER

    def _in_state(self, state: State, reason: str | None, why: tuple[str, ...], at: float) -> "Timeline":
        return replace(self, state=state, reason=reason, why=why, since=self.since if state is self.state else at)


def _stuck_reason(verdict: Verdict, criteria: StuckCriteria) -> str | None:
    if verdict.state in BUSY_STATES:
        return "stalled" if verdict.state is State.THINKING or criteria.can_see_progress else None
    if verdict.state is not State.IDLE or criteria.awaits_others or verdict.wakes_at:
        return None
    if verdict.reason in ("interrupted", "suspended"):
        return "idle"
    return "unfinished" if criteria.is_unfinished else verdict.reason or "idle"
