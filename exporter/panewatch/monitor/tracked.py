"""One agent as the monitor holds it: its state, what observes it, and when it is next worth looking at."""

import logging
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from panewatch.collect.panes import PaneKey
from panewatch.core.needs import NeedEvent
from panewatch.core.observation import Moment, Observation, Presence
from panewatch.core.state import AgentState
from panewatch.core.step import StepSettings, step
from panewatch.model import Agent
from panewatch.monitor.agent_conversations import AgentConversations
from panewatch.monitor.observer import Observer
from panewatch.system.batch import Capture
from panewatch.system.panes import Pane

log = logging.getLogger(__name__)

# A client's files and its screen follow each other by a moment, so both are looked at closely for this long.
_LIVELY_SECONDS = 3.0
OWN_FAULT = "panewatch failed on it; the exporter's log has the cause"


class TrackedAgent:
    def __init__(self, state: AgentState, observer: Observer, conversations: AgentConversations, now: Moment) -> None:
        self.state, self.observer, self.conversations = state, observer, conversations
        in_pane = PaneKey(state.place.socket, state.server, state.place.pane)
        self.key = PaneKey.of_background(state.client.process) if state.client.process.job else in_pane
        self.presence: Presence = "gone" if state.has_exited else "running"
        self.is_alive = not state.has_exited
        self.pane: Pane | None = None
        self.server: Literal["up", "hung", "lost"] = "up"
        self.last_input_at: float | None = None
        # What the next observation is to carry, once.
        self.unwatched_since: float | None = None
        self.dismissed: str | None = None
        self.marked_seen: str | None = None
        self.due = 0.0  # the clock at which it is stepped, even if nothing has changed
        self.tells_status = False  # through its session file
        self.wants_capture = False  # in the next poll, whether or not tmux reports activity
        self.is_animated = False  # it is busy, and its spinner changes the screen all the time
        self._is_screen_outdated = False
        self._changed_clock = self._written_clock = now.clock
        self._read_due = 0.0  # the clock from which its files are read in each poll
        self._failure: str | None = None
        self._faults: set[str] = set()  # the parts of reading it that last ended in an exception

    @property
    def session_id(self) -> str:
        return self.observer.binding.session_id or self.observer.process.launch.session_id or ""

    @property
    def shared_name(self) -> str:
        """Its name without the number that a clash has added, if one has."""
        wanted = self.state.name_sources.wanted
        return wanted if self.state.name.startswith(f"{wanted}-") else ""

    def set_presence(self, presence: Presence) -> None:
        self.presence, self.is_alive = presence, presence in ("running", "suspended")

    def release_conversation(self) -> None:
        """Its client has exited, so another may take up its log."""
        self.observer.binding.is_running = False
        self.conversations.release()

    def is_lively(self, now: Moment) -> bool:
        return now.clock - self._changed_clock < _LIVELY_SECONDS or self.state.timeline.is_busy

    def may_have_written(self, now: Moment) -> bool:
        """It is asked of every agent in every poll, so it touches as little as it can."""
        return now.clock >= self._read_due or self.observer.has_new_session_file()

    def show(self, capture: Capture, now: Moment) -> bool:
        """True if there is anything new to judge."""
        was_at_work, was_outdated = self.observer.looks_at_work, self._is_screen_outdated
        try:
            if has_changed := self.observer.screen.show(capture):
                self._faults.discard("screen")
        except Exception:
            self._report("screen")
            has_changed = True
        self.is_animated = has_changed and was_at_work and self.observer.looks_at_work
        # The screen may trail the files, so it is followed until it has come to rest.
        is_settling = (has_changed or was_outdated) and now.clock - self._written_clock < _LIVELY_SECONDS
        self.wants_capture, self._is_screen_outdated = is_settling and not self.is_animated, False
        if has_changed:
            self._changed_clock = self._read_due = now.clock
        return has_changed or was_outdated

    def read_files(self, now: Moment, thoroughly: bool = False) -> bool:
        """True if there is anything new to judge."""
        had_faults = bool(self._faults)
        try:
            has_changed = self.observer.read_files(now, thoroughly or self.is_lively(now), thoroughly)
            is_due = now.clock >= self.observer.project.due and self.state.name != "" and not has_changed
            is_project_new = is_due and self.observer.read_project(self.state, self.pane, now)
            self._faults.discard("files")
        except Exception:
            self._report("files")
            has_changed = is_project_new = False
        session = self.observer.session_file.session
        self.tells_status = bool(session and session.status) and not self.observer.failure
        self.is_animated = self.is_animated and self.tells_status and self.observer.looks_at_work
        if has_changed:
            self._changed_clock = self._written_clock = now.clock
            self.wants_capture, self._is_screen_outdated = not self.is_animated, True
        self._schedule_reading(now)
        return (
            has_changed or is_project_new or had_faults != bool(self._faults) or self.observer.failure != self._failure
        )

    def read_backlog(self, now: Moment) -> bool:
        """True if there is more."""
        try:
            return self.observer.read_backlog(now)
        except Exception:
            self._report("files")
            return False

    def observation(self, now: Moment) -> Observation:
        seen = self.observer.observe(self.state, self.presence, self.pane, now)
        return replace(
            seen,
            server=self.server,
            screen_is_outdated=self.is_animated and self._is_screen_outdated,
            last_input_at=self.last_input_at,
            unwatched_since=self.unwatched_since,
            dismissed=self.dismissed,
            marked_seen=self.marked_seen,
            read_failure=seen.read_failure or (OWN_FAULT if self._faults - {"step"} else None),
        )

    def step(self, now: Moment, settings: StepSettings) -> tuple[Agent, Sequence[NeedEvent]] | None:
        """None if it failed. One agent's fault spoils nothing for the others."""
        try:
            seen = self.observation(now)
            self.state, agent, events = step(self.state, seen, now, settings)
            self.observer.report_shown_limits(seen, now)
        except Exception:
            self._report("step")
            self.due = now.clock
            return None
        self._faults.discard("step")
        if (failure := self.observer.failure) and failure != self._failure:
            log.warning("%s is only partly seen: %s.", self.state.name, failure)
        self._failure, self.unwatched_since, self.dismissed, self.marked_seen = failure, None, None, None
        self.due = self.state.due
        self._schedule_reading(now)
        return replace(agent, shared_name=shared) if (shared := self.shared_name) else agent, events

    def _schedule_reading(self, now: Moment) -> None:
        self._read_due = now.clock if self.is_lively(now) or self.observer.is_late else self.observer.project.due

    def _report(self, part: str) -> None:
        """It is logged once, and not at each poll."""
        level = logging.DEBUG if part in self._faults else logging.ERROR
        log.log(level, "Cannot follow %s", self.state.name, exc_info=True)
        self._faults.add(part)
