"""Tells when Claude Code will next set the model going by itself: its wake-ups and its cron jobs."""

from datetime import datetime
from typing import Any

from cronsim import CronSim, CronSimError

from panewatch.clients.claude.records import amount
from panewatch.core.entries import MOST_AT_ONCE, Scheduled

TOOLS = ("ScheduleWakeup", "CronCreate", "CronDelete")
_WAKEUP = "wakeup"  # a conversation has at most one


def argument(tool: str, arguments: dict[str, Any]) -> str:
    """What must be remembered of such a call until its result."""
    return str(arguments.get("cron" if tool == "CronCreate" else "id"))[:200]


def scheduled(tool: str, given: str, result: dict[str, Any], at: float, side: bool, memo: dict[str, Any]) -> Scheduled:
    """`given` is the call's `argument`."""
    if tool == "ScheduleWakeup":
        return Scheduled(_WAKEUP, _seconds(result.get("scheduledFor")), at=at, side=side)
    recurring = memo.setdefault("recurring", {})
    if tool == "CronDelete":
        recurring.pop(given, None)
        return Scheduled(given, None, at=at, side=side)
    job, match = str(result.get("id")), _next_match(given, at)
    next_at = _seconds(result.get("nextFireAt")) or match
    if result.get("recurring") and next_at and match and len(recurring) < MOST_AT_ONCE:
        lifetime = _seconds(result.get("maxAgeMs"))
        # The client runs each job a fixed time after its expression matches, to spread the load.
        recurring[job] = [given, next_at - match, lifetime and at + lifetime]
    return Scheduled(job, next_at, at=at, side=side)


def fired(job: str, at: float, side: bool, memo: dict[str, Any]) -> Scheduled:
    """The client records each run, but not when the next one is."""
    if job not in memo.get("recurring", ()):
        return Scheduled(job, None, at=at, side=side)
    expression, delay, expires_at = memo["recurring"][job]
    match = None if expires_at and at >= expires_at else _next_match(expression, at - delay + 1)
    return Scheduled(job, match and match + delay, at=at, side=side)


def _next_match(expression: str, after: float) -> float | None:
    try:
        return next(CronSim(expression, datetime.fromtimestamp(after))).timestamp()
    except (CronSimError, StopIteration, ValueError, OverflowError, OSError):
        return None


def _seconds(milliseconds: Any) -> float | None:
    return (amount(milliseconds) or 0) / 1000 or None
