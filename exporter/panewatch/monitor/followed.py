"""One agent: gathers its evidence, has it judged, and describes the result."""

from collections.abc import Callable, Iterable

from panewatch.core.conversation import Conversation, Turn
from panewatch.core.facts import Screen
from panewatch.core.timeline import Moment, Outlook, Timeline
from panewatch.core.verdict import Evidence, Verdict, background_tasks, ending, judge
from panewatch.model import BUSY_STATES, Agent, State
from panewatch.monitor.books import Books
from panewatch.monitor.discovery import Sighting
from panewatch.monitor.dossier import Dossier, Surroundings
from panewatch.monitor.effort import Effort
from panewatch.monitor.measure import Measure
from panewatch.monitor.papers import Papers
from panewatch.system.batch import Capture
from panewatch.system.panes import Pane

# A client's files follow its screen by a moment, so they are looked at closely for this long after any change.
_LIVELY_SECONDS = 3.0
_SUBAGENT_SILENCE_SECONDS = 600.0
_ACTIONS = ("files_written", "files_edited", "commands")


class Followed:
    books: Books  # from when it has a name

    def __init__(
        self, dossier: Dossier, around: Surroundings, neighbours: Callable[[], Iterable[Papers]], now: Moment
    ) -> None:
        self.dossier, self._around, self._neighbours = dossier, around, neighbours
        self.pane: Pane | None = None
        self.watched = False
        self.suspended = False
        self.is_blind = False  # its tmux server does not answer
        self.shown: Agent | None = None
        self.due = 0.0  # the clock at which it must be judged again, even if nothing has changed
        self.needs_saving = True
        self.has_failed = False
        self._measure = Measure(around.settings, around.specs)
        self._start(now)

    def _start(self, now: Moment) -> None:
        self.client = self._around.clients[self.dossier.sighting.kind]
        self.papers = Papers(self.dossier, self._around, self._neighbours)
        self.papers.is_running = not self.has_exited
        self.capture: Capture | None = None
        self.screen = Screen()
        self._effort = Effort(self._around.table, self._around.settings.stuck_after)
        self._seen_at, self._changed_at = now.clock, now.clock
        self._revision: tuple[object, int] | None = None
        self._is_restored = bool(self.dossier.timeline.since)
        self._in_background = 0
        # A resumed conversation's old rows are in a transcript that is yet to be found.
        self._first_rows_are_history = self.dossier.sighting.launch.resumes
        self._outrun_since: float | None = None
        self._counters_are_ready = self._has_new_rows = False

    @property
    def has_exited(self) -> bool:
        return self.dossier.timeline.state is State.EXITED

    @property
    def is_behind(self) -> bool:
        return any(each.is_behind for each in (*self.papers.former, self.papers.transcript) if each)

    def take_name(self, name: str, now: Moment) -> None:
        if not self.dossier.name:
            self.dossier.state_clock = now.clock
        self.dossier.name, self.needs_saving = name, True
        self.books = Books(self.dossier, self._around)

    def take_client(self, sighting: Sighting, now: Moment) -> None:
        """A new client in its pane continues it."""
        dossier, before = self.dossier, self.papers
        self.books.close_state(dossier.timeline.state, now.clock)
        dossier.sighting, dossier.timeline = sighting, Timeline()
        dossier.session_id, dossier.had_session_file, dossier.transcript = "", False, None
        dossier.last_entry_at = None
        dossier.advanced.clear()
        self.suspended, self.needs_saving = False, True
        self._start(now)
        if dossier.rows is None:
            # What the last client left on the screen was counted from its transcript.
            dossier.rows, self._first_rows_are_history = [], True
        self.papers.former = [*before.former, *filter(None, [before.transcript])]

    def see(self, capture: Capture, now: Moment) -> bool:
        """True if the screen has changed."""
        if capture == self.capture:
            return False
        screen = self.client.read_screen(capture.text, capture.title)
        is_first, timeline = self.capture is None, self.dossier.timeline
        # At rest, a resize also changes the screen. So there the transcript decides, if there is one.
        counts = not self.papers.transcript or (timeline.held and timeline.held.state in BUSY_STATES)
        if not is_first and counts and screen.still != self.screen.still:
            timeline.advance(now)
        self.capture, self.screen, self._changed_at = capture, screen, now.clock
        self._has_new_rows = True
        return True

    def look_at_files(self, now: Moment) -> bool:
        """True if any has changed."""
        papers = self.papers
        changed = False
        if not self.has_exited:
            changed = papers.read_session()
            papers.bind(now.clock, self.is_lively(now))
        self.read_more(now)
        revision = (papers.transcript, papers.transcript.revision) if papers.transcript else None
        if revision != self._revision:
            self._revision, changed = revision, True
        if changed:
            self._changed_at = now.clock
        return changed

    def read_more(self, now: Moment, thoroughly: bool = False) -> None:
        papers = self.papers
        for transcript in papers.former:
            self.books.read(transcript, now, thoroughly=True)
        if papers.former:
            papers.former = [each for each in papers.former if each.is_behind or _may_go_on(each.conversation, now)]
        # Two clients may have resumed one conversation. What is new in it is the work of the one that is busy.
        if (current := papers.transcript) and (papers.is_busy or not any(each.is_busy for each in current.readers)):
            self.books.read(current, now, thoroughly)

    def is_lively(self, now: Moment) -> bool:
        held = self.dossier.timeline.held
        return now.clock - self._changed_at < _LIVELY_SECONDS or bool(held and held.state in BUSY_STATES)

    def end(self, now: Moment, pane_lives: bool, process_lives: bool) -> None:
        papers, timeline = self.papers, self.dossier.timeline
        papers.read_session()
        papers.bind(now.clock, is_lively=True)
        self.read_more(now, thoroughly=True)
        if process_lives:
            verdict = Verdict(State.EXITED, "quit", ("its pane has closed, or shows it no more",))
        else:
            verdict = ending(
                self._evidence(), timeline.state, timeline.reason, self.dossier.had_session_file, pane_lives
            )
        papers.is_running, self._counters_are_ready = False, True
        self._enter(verdict, Outlook(0, False, False, False), now)

    def update(self, now: Moment) -> Agent:
        """Judges it anew."""
        dossier, settings = self.dossier, self._around.settings
        conversation = self._conversation()
        self._count_rows(now)
        actions = conversation.actions if conversation else int(sum(dossier.advanced.get(name, 0) for name in _ACTIONS))
        done, total = self.screen.tasks or (0, 0)
        todo = self.papers.tasks() or ([] if conversation else [index < done for index in range(total)])
        spec_option = self.pane.spec_option if self.pane else ""
        self._measure.update(dossier.name, self.papers.cwd, spec_option, conversation, todo, actions, now.clock)
        evidence = self._evidence()
        in_background = None if self.has_exited else background_tasks(evidence)
        self.due = self._measure.due
        if not self.has_exited:
            self._notice_progress(conversation, now)
            if self._in_background and not in_background:
                dossier.timeline.advance(now)
            self._in_background = in_background or 0
            was_prompted = bool(conversation.turn is not Turn.NONE if conversation else dossier.advanced.get("turns"))
            can_see = dossier.sighting.where == "local" and self.client.runs_tools_itself
            is_unfinished = was_prompted and self._measure.has_open_tasks
            verdict = judge(evidence, now.wall)
            if not dossier.timeline.since:
                dossier.timeline.begin(verdict, now, self._last_sign(conversation))
            # After a restart, whether it is complete or unfinished is not known until its files have been read.
            self._is_restored &= not (self._measure.progress and self._has_counters(now))
            if not (self._is_restored and verdict and verdict.state is State.IDLE and self._was_at_rest()):
                self._enter(verdict, Outlook(settings.stuck_after, bool(in_background), is_unfinished, can_see), now)
        if self.is_lively(now) or not self._has_counters(now):
            self.due = now.clock
        return self._described(conversation, in_background, now)

    def _was_at_rest(self) -> bool:
        held = self.dossier.timeline.held
        return held is None or held.state in (State.IDLE, State.COMPLETE, State.EXITED)

    def _enter(self, verdict: Verdict | None, outlook: Outlook, now: Moment) -> None:
        timeline = self.dossier.timeline
        before = (timeline.state, timeline.reason, timeline.held and timeline.held.state)
        self.due = min(self.due, timeline.take(verdict, outlook, now))
        if timeline.state is not before[0]:
            self.books.close_state(before[0], now.clock)
        self.needs_saving |= before != (timeline.state, timeline.reason, timeline.held and timeline.held.state)

    def _conversation(self) -> Conversation | None:
        transcript = self.papers.transcript
        return transcript.conversation if transcript and transcript.has_caught_up else None

    def _evidence(self) -> Evidence:
        sighting, session = self.dossier.sighting, self.papers.session
        return Evidence(
            screen=self.screen,
            session=session,
            conversation=self._conversation(),
            headless=sighting.launch.headless or bool(session and session.headless),
            suspended=self.suspended,
            started_at=max(sighting.started_at if sighting.launch.resumes else 0.0, self.dossier.switched_at),
            finished_own_spec=self._measure.finished_spec,
        )

    def _last_sign(self, conversation: Conversation | None) -> float:
        session = self.papers.session
        signs = (
            session.status_at if session and session.status else 0.0,
            conversation.last_at if conversation else 0.0,
        )
        return max(*signs, self.dossier.sighting.started_at) if any(signs) else 0.0

    def _notice_progress(self, conversation: Conversation | None, now: Moment) -> None:
        timeline, sighting = self.dossier.timeline, self.dossier.sighting
        if conversation and conversation.last_any_at != self.dossier.last_entry_at:
            if self.dossier.last_entry_at is not None:
                timeline.advance(now)
            if self._is_restored and timeline.state not in BUSY_STATES:
                # It may be in the same state as before, but it has been in others since.
                timeline.since = max(timeline.since, min(conversation.last_at, now.wall))
            self.dossier.last_entry_at = conversation.last_any_at
        doing = timeline.held.state if timeline.held else None
        if doing in BUSY_STATES and sighting.pid:
            # A client that draws nothing uses CPU only while the model's answer streams in.
            headless = sighting.launch.headless
            if (headless or doing is not State.THINKING) and self._effort.is_spent(
                sighting.pid, headless, timeline.quiet_seconds(now), now.clock
            ):
                timeline.advance(now)
        if self.is_blind and timeline.state in BUSY_STATES:
            timeline.advance(now)
        is_outrun = conversation and conversation.turn is not Turn.OPEN and self.screen.state in BUSY_STATES
        self._outrun_since = (self._outrun_since or now.clock) if is_outrun else None
        self.papers.is_outrun = now.clock - (self._outrun_since or now.clock) > 1.0

    def _count_rows(self, now: Moment) -> None:
        dossier = self.dossier
        if dossier.rows is None:
            return
        if self._has_new_rows and self.capture:
            are_history = self._first_rows_are_history and not dossier.rows
            self.needs_saving |= self.books.see_rows(self.client.rows(self.capture.text), are_history)
            self._has_new_rows = False
            self._first_rows_are_history &= not self.screen.is_client or self.screen.state is State.WAITING
        wait = self._around.patience if dossier.sighting.folder and not self.has_exited else 0.0
        self.needs_saving |= self.books.confirm_rows(now, wait)

    def _has_counters(self, now: Moment) -> bool:
        transcript, session, sighting = self.papers.transcript, self.papers.session, self.dossier.sighting
        if transcript:
            self._counters_are_ready = True
            return transcript.has_caught_up
        if not self._counters_are_ready and not self.dossier.unconfirmed:
            is_choosing = sighting.launch.resumes and self.screen.state is State.WAITING
            has_waited = not sighting.folder or now.clock - self._seen_at >= self._around.patience
            self._counters_are_ready = not is_choosing and (has_waited or bool(session and session.status))
        return self._counters_are_ready

    def _described(self, conversation: Conversation | None, in_background: int | None, now: Moment) -> Agent:
        dossier, timeline, session = self.dossier, self.dossier.timeline, self.papers.session
        account, counters = self.books.account, self.books.counters if self._has_counters(now) else None
        if counters and account.history_read_at is None:
            account.history_read_at = now.wall
            self.books.note()
        return Agent(
            name=dossier.name,
            kind=dossier.sighting.kind,
            place=dossier.place,
            state=timeline.state,
            reason=timeline.reason,
            since=timeline.since,
            last_activity=timeline.advanced_at,
            evidence=timeline.why,
            cwd=self.papers.cwd,
            pid=None if self.has_exited else dossier.sighting.pid,
            model=conversation.model if conversation else "",
            version=(session and session.version) or (conversation.version if conversation else ""),
            session_id=dossier.session_id,
            transcript=dossier.transcript,
            progress=self._measure.progress,
            counters=counters,
            history_read_at=account.history_read_at if counters else None,
            state_seconds=dict(account.state_seconds),
            state_clock=dossier.state_clock,
            context_tokens=conversation.context_tokens if conversation else None,
            background_tasks=in_background,
            limit_reset=timeline.held.limit_reset if timeline.held else None,
            pending=tuple(conversation.pending()) if conversation and not self._was_at_rest() else (),
            watched=self.watched and not self.has_exited,
            window_flags=self.pane.window_flags if self.pane else frozenset(),
        )


def _may_go_on(left: Conversation, now: Moment) -> bool:
    """A background agent may outlive the conversation that began it."""
    return bool(left.agents) and now.wall - left.last_any_at < _SUBAGENT_SILENCE_SECONDS
