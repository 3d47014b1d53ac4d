"""Dates the usage limits that a screen shows. A figure may stay there for hours, and is a reading only once."""

from panewatch.core.facts import ShownLimit
from panewatch.core.observation import Observation
from panewatch.model import BUSY_STATES
from panewatch.text.limits import reset_time
from panewatch.usage_limit import LimitReading

# A client's files trail its screen by a moment, so a figure's date may change for this long after it was first seen.
_SETTLING_SECONDS = 3.0
# The screen may give a reset only to the hour.
_RESET_SLACK_SECONDS = 3600.0

FirstSeen = dict[ShownLimit, float]


def shown_readings(first_seen: FirstSeen, seen: Observation, now: float) -> tuple[FirstSeen, list[LimitReading]]:
    """Returns when each figure on the screen was first seen, for the next call, and the readings that are new."""
    shown_usage = seen.screen.shown_usage if seen.screen and seen.is_alive else None
    if not shown_usage:
        return {}, []
    first_seen = {limit: first_seen.get(limit, now) for limit in shown_usage.limits}
    readings = []
    for limit in (each for each, at in first_seen.items() if now - at <= _SETTLING_SECONDS):
        read_at = min(_learned_at(seen, shown_usage.are_fetched, now), now)
        resets_at = reset_time(limit.reset, read_at)
        # A time of day that has gone by is taken for tomorrow's, which tells that the figure's window is over.
        if resets_at is None or resets_at - read_at <= limit.minutes * 60 + _RESET_SLACK_SECONDS:
            readings.append(LimitReading(limit.minutes, limit.ratio, resets_at, read_at, "screen"))
    return first_seen, readings


def _learned_at(seen: Observation, is_fetched: bool, now: float) -> float:
    """A figure came with the latest response, unless the client fetched it when the person opened its panel."""
    conversation, session = seen.conversation, seen.session
    if is_fetched and session and session.status == "waiting" and session.status_at:
        return session.status_at
    if conversation and conversation.last_at:
        return conversation.last_any_at if conversation.agents else conversation.last_at
    if seen.screen and seen.screen.state in BUSY_STATES:
        return now
    # With no log, all that is sure is that it learned the figure after it started.
    return seen.process.started_at if seen.process.where == "local" else 0.0
