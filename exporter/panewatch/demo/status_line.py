"""Tells the status line of the demo's agents what Claude Code would: their subscription's limits, and their windows."""

import time
from collections.abc import Iterable

from panewatch.demo.agent import SimulatedAgent
from panewatch.status_notes import Json, keep_note

_CONTEXT_WINDOW = 200_000
_PAUSE_SECONDS = 5.0
# By name: a window's length in hours, how much of it had passed when the demo began, and the percent that it ends at.
_WINDOWS = {"five_hour": (5, 0.62, 88), "seven_day": (168, 0.45, 70)}


class StatusLine:
    def __init__(self, state_dir: str) -> None:
        self._state_dir, self._began, self._due = state_dir, time.time(), 0.0

    def step(self, agents: Iterable[SimulatedAgent]) -> None:
        if time.monotonic() < self._due:
            return
        self._due, now = time.monotonic() + _PAUSE_SECONDS, time.time()
        limits = {name: self._window(*shape, now) for name, shape in _WINDOWS.items()}
        for agent in (each for each in agents if each.alive):
            given: Json = {
                "session_id": agent.transcript.session_id,
                "transcript_path": str(agent.transcript.path),
                "model": {"id": agent.model},
                "cost": {"total_api_duration_ms": agent.counts["output"]},
                "context_window": {"context_window_size": _CONTEXT_WINDOW},
                "rate_limits": limits,
            }
            keep_note(self._state_dir, given)

    def _window(self, hours: int, passed: float, final_percent: int, now: float) -> Json:
        length = hours * 3600
        first_began = round(self._began - passed * length)
        earlier_windows, elapsed = divmod(now - first_began, length)
        resets_at = first_began + (int(earlier_windows) + 1) * length
        return {"used_percentage": round(final_percent * elapsed / length, 1), "resets_at": resets_at}
