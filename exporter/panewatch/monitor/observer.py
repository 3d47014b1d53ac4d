"""Runs the collectors for one client process, and puts what they found into an observation."""

import sys
from collections.abc import Callable

from panewatch.clients.client import Client
from panewatch.collect.binding import LogBinding
from panewatch.collect.folders import FolderProbe
from panewatch.collect.project import ProjectCollector
from panewatch.collect.screen import ScreenCollector
from panewatch.collect.session import SessionFile
from panewatch.collect.team import TeamFile
from panewatch.core.conversation import Conversation, Turn
from panewatch.core.facts import Launch
from panewatch.core.observation import Moment, Observation, Presence
from panewatch.core.progress import todo_list
from panewatch.core.shown_limits import FirstSeen, shown_readings
from panewatch.core.state import AgentState
from panewatch.model import BUSY_STATES, Task
from panewatch.monitor.agent_conversations import AgentConversations
from panewatch.monitor.limits import LimitMonitor
from panewatch.system.panes import Pane
from panewatch.system.processes import ProcessTable
from panewatch.system.traffic import traffic

HANGING_PROJECT = "its working directory does not answer"
HANGING_FOLDER = "its client's folder does not answer"


class Observer:
    def __init__(
        self,
        client: Client,
        binding: LogBinding,
        project: ProjectCollector,
        conversations: AgentConversations,
        probe: FolderProbe,
        table: ProcessTable,
        has_watched_lead: Callable[[Launch], bool],
        limits: LimitMonitor,
    ) -> None:
        self.client, self.binding, self.project, self.process = client, binding, project, binding.process
        self._conversations, self._probe, self._table = conversations, probe, table
        self.session_file, self.screen = SessionFile(client, self.process), ScreenCollector(client)
        self.team_file, self._has_watched_lead = TeamFile(client, self.process), has_watched_lead
        self._folder = sys.intern(self.process.folder)
        self._counters_before = conversations.counters
        self._tasks: list[Task] = []
        self._revision: tuple[int, int] | None = None
        self._limits = limits
        self._shown_limits: FirstSeen = {}

    @property
    def conversation(self) -> Conversation | None:
        current = self._conversations.current
        return current.stored.conversation if current and current.has_caught_up else None

    @property
    def given_name(self) -> str:
        session, conversation = self.session_file.session, self.conversation
        return (
            (session and session.given_name)
            or (conversation and conversation.given_name)
            or self.process.launch.given_name
        )

    @property
    def moved_to(self) -> str:
        """The job or the session id of the background session in which its conversation goes on."""
        session, conversation = self.session_file.session, self.conversation
        if self.binding.is_running:
            return session.moved_to_job if session else ""
        return conversation.continued_in if conversation else ""

    @property
    def task_owner(self) -> str:
        team = self.team_file.team
        return team.name if team else self.binding.session_id

    @property
    def is_busy(self) -> bool:
        """By its session file."""
        session = self.session_file.session
        return self.binding.is_running and session is not None and session.status != "idle"

    def has_new_session_file(self) -> bool:
        return not self._probe.answers(self._folder) or (self.binding.is_running and self.session_file.has_changed())

    @property
    def looks_at_work(self) -> bool:
        """Its session file, its log and its screen agree that it is busy, and the screen has nothing to add."""
        session, screen = self.session_file.session, self.screen.screen
        is_plainly_busy = screen is not None and screen.state in BUSY_STATES and not screen.reason
        return is_plainly_busy and session is not None and session.status == "busy" and self.conversation is not None

    def read_files(self, now: Moment, is_lively: bool, thoroughly: bool = False) -> bool:
        """True if any has changed."""
        if not self._probe.answers(self.process.folder):
            return False
        binding, conversations = self.binding, self._conversations
        has_changed = False
        if binding.is_running:
            has_changed = self.session_file.refresh()
            if session := self.session_file.session:
                binding.follow(session)
            self._bind(now, is_lively)
        has_changed |= conversations.read(self.is_busy, now, thoroughly)
        if binding.is_running and conversations.current and conversations.current.follower.is_missing:
            self._bind(now, is_lively)
            has_changed |= conversations.read(self.is_busy, now, thoroughly)
        # Another agent in the same conversation may have done the reading.
        revision = (conversations.current.stored.id, conversations.current.revision) if conversations.current else None
        has_changed, self._revision = has_changed or revision != self._revision, revision
        if binding.is_running:
            has_changed |= self.team_file.refresh(binding.session_id, has_changed and self._may_lead())
        return has_changed

    def read_project(self, state: AgentState, pane: Pane | None, now: Moment) -> bool:
        """True if it has changed. It is read only when that is due, or when the agent may have changed it."""
        project, conversation, before = self.project, self.conversation, (self.project.project, self.project.hangs)
        has_todo = bool(todo_list(self._tasks, conversation, self.screen.screen))
        names = (state.name, state.alias) if state.alias else (state.name,)
        project.refresh(names, self.binding.cwd, pane.spec_option if pane else "", conversation, has_todo, now.clock)
        return (project.project, project.hangs) != before

    def observe(self, state: AgentState, presence: Presence, pane: Pane | None, now: Moment) -> Observation:
        """All but what concerns the tmux server."""
        binding, conversation, process = self.binding, self.conversation, self.process
        if self._probe.answers(process.folder):
            self._tasks = self.session_file.tasks(self.task_owner)
        self.read_project(state, pane, now)
        self._conversations.note_place(state.repository, state.branch)
        changed_files = conversation.changed_files if conversation else None
        wants_cpu = process.pid is not None and now.clock >= state.cpu_sample_due
        wants_traffic = wants_cpu and state.samples.is_out_of_sight
        return Observation(
            process=process,
            presence=presence,
            can_see_tools=self.client.runs_tools_itself,
            cpu_seconds=self._table.cpu_seconds(process.pid or 0, process.launch.headless) if wants_cpu else None,
            traffic=traffic(self._table, process.pid or 0) if wants_traffic else None,
            place=pane.place if pane else None,
            window_flags=pane.window_flags if pane else frozenset(),
            screen=self.screen.screen,
            screen_size=self.screen.capture.size if self.screen.capture else "",
            request=self.screen.request(conversation.pending if conversation else list, binding.cwd),
            rows=None if binding.location else self.screen.take_rows(),
            session=self.session_file.session,
            session_file=self.session_file.path,
            session_id=binding.session_id,
            log=binding.location,
            conversation=conversation,
            lone_request=self.screen.lone_request(self.session_file.session, conversation),
            is_catching_up=bool(binding.location) and conversation is None,
            tasks=self._tasks,
            real_paths=self.project.real_paths.of(changed_files, wait=not self.project.is_late)
            if changed_files
            else {},
            noted_context_size=self._limits.notes.context_size(binding.session_id),
            team=self.team_file.team,
            has_watched_lead=bool(process.launch.teammate_id) and self._has_watched_lead(process.launch),
            counters=self._conversations.counters,
            counters_before=self._counters_before,
            counters_jumped=self._conversations.take_jump(),
            project=self.project.project,
            read_failure=self.failure,
        )

    def report_shown_limits(self, seen: Observation, now: Moment) -> None:
        if seen.screen and not seen.is_catching_up and (seen.screen.shown_usage or self._shown_limits):
            self._shown_limits, readings = shown_readings(self._shown_limits, seen, now.wall)
            self._limits.hear(self.process, readings)

    def read_backlog(self, now: Moment) -> bool:
        """True if there is more, and it can be read now."""
        return (
            self._probe.answers(self.process.folder)
            and self._conversations.read(self.is_busy, now, in_bulk=True)
            and self._conversations.is_behind
        )

    @property
    def is_late(self) -> bool:
        return self.project.is_late or not self._probe.answers(self.process.folder)

    @property
    def failure(self) -> str | None:
        if self._probe.hangs(self.process.folder):
            return HANGING_FOLDER
        current = self._conversations.current
        return HANGING_PROJECT if self.project.hangs else current.follower.failure if current else None

    def _may_lead(self) -> bool:
        """It has started a teammate, or it is busy outside any turn, as a lead is."""
        conversation = self.conversation
        is_in_turn = conversation is not None and conversation.turn is Turn.OPEN
        return bool(conversation and conversation.teammate) or (self.is_busy and not is_in_turn)

    def _bind(self, now: Moment, is_lively: bool) -> None:
        binding, current, screen = self.binding, self._conversations.current, self.screen.screen
        is_missing = current is not None and current.follower.is_missing
        is_closed = (conversation := self.conversation) is not None and conversation.turn is not Turn.OPEN
        binding.see(screen, now.wall)
        binding.search(now.clock, is_lively, is_missing, is_closed and bool(screen and screen.state in BUSY_STATES))
        self._conversations.hold(self.client, binding.session_id, binding.location, self.process.started_at)
