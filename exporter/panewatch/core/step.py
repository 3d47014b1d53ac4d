"""The one function that turns what was known of an agent, and what is now seen, into what is shown."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from panewatch.config.settings import Estimate
from panewatch.core import needs
from panewatch.core.activity import cpu_sample_due, with_activity
from panewatch.core.changed_files import files_in_progress
from panewatch.core.conversation import Conversation, Turn
from panewatch.core.description import described
from panewatch.core.digest import digest
from panewatch.core.facts import Screen
from panewatch.core.needs import Cause, NeedEvent
from panewatch.core.observation import Moment, Observation
from panewatch.core.progress import estimated, finished_spec, from_todo, todo_list, todo_tasks
from panewatch.core.state import AgentState, ClientState, Samples, time_spent_until
from panewatch.core.stops import stop_of
from panewatch.core.team import answers_to_lead, team_of, with_teammates_work
from panewatch.core.timeline import NEVER, StuckCriteria, Timeline
from panewatch.core.verdict import Evidence, Verdict, background_tasks, ending, finished_its_work, judge, was_at_work
from panewatch.core.waking import LATE_SECONDS, with_waking
from panewatch.model import NOWHERE, TURN_DIALOGS, Agent, NeedOpened, Progress, State

EXITED_SHOWN_SECONDS = 600.0
# A dying tmux server ends its panes first, so a client's end may be seen a moment before the server's.
_SERVER_LAG_SECONDS = 3.0
# A switch to another conversation is noticed within this time.
_SWITCH_SECONDS = 5.0
_ACTIONS = ("files_written", "files_edited", "commands")


class StepSettings(Struct, frozen=True, kw_only=True):
    stuck_after: float
    estimate: Estimate = Estimate()
    # How long a new agent's log is waited for before its counters are shown. A single look cannot wait.
    patience: float = 0.0


class Step(NamedTuple):
    state: AgentState
    agent: Agent
    events: Sequence[NeedEvent]


def step(before: AgentState, seen: Observation, now: Moment, settings: StepSettings) -> Step:
    """It changes none of its arguments, and reads nothing else."""
    state = _with_client(_with_clock_corrected(before, now), seen, now)
    state, seen = _without_cleared_conversation(state, seen)
    is_first_sight = not state.timeline.since
    patience = settings.patience if seen.process.folder and seen.is_alive else 0.0
    state = replace(state, screen_counts=state.screen_counts.after(seen, patience, now))
    state = _with_counters(state, seen, patience, now)

    todo = with_teammates_work(todo_list(seen.tasks, seen.conversation, seen.screen), seen)
    spec = seen.project.spec if seen.project else None
    has_open_tasks = not all(todo) or bool(spec and spec.own and spec.open)
    evidence = _evidence(state, seen, finished_spec(spec, seen.conversation) and all(todo), has_open_tasks)
    if seen.is_alive:
        state = _running(state, seen, evidence, has_open_tasks, settings.stuck_after, now)
    else:
        state = _exited(state, seen, evidence, now)
    state, events = _with_need(state, seen, evidence, is_first_sight, now)

    if (state.timeline.state, state.needs_person) != (before.timeline.state, before.needs_person):
        state = replace(state, time_spent=time_spent_until(before, now))
    state = _scheduled(state, seen, settings.stuck_after, now)
    progress = (spec or from_todo(todo) or _estimate(state, seen, settings)) if seen.project else None
    tasks = seen.project.spec_tasks if seen.project and spec else todo_tasks(seen.tasks, seen.conversation, todo)
    files = files_in_progress(seen, state.client.history_until, now)
    state = replace(state, due=files.due) if files.due < state.due else state
    stop = stop_of(state.timeline.held, seen, evidence, now.wall)
    return Step(state, described(state, seen, evidence, progress, tasks, files.by_real_path, stop), events)


def _with_clock_corrected(state: AgentState, now: Moment) -> AgentState:
    """After the wall clock is set back, nothing may seem to lie in the future."""
    timeline = state.timeline
    if not timeline.since or not (seconds := timeline.clock_step(now)):
        return state
    timeline = replace(timeline, since=timeline.since - seconds, advanced_at=timeline.advanced_at - seconds)
    return replace(state, timeline=timeline, episode=state.episode and needs.shifted(state.episode, seconds))


def _with_client(state: AgentState, seen: Observation, now: Moment) -> AgentState:
    """Follows the agent to a new client in its pane, a new conversation, a new window or a new branch."""
    if seen.is_alive and (state.has_exited or seen.process.identity != state.client.process.identity):
        state = replace(
            state,
            client=ClientState(process=seen.process),
            timeline=Timeline(),
            samples=Samples(),
            screen_counts=state.screen_counts.for_next_client(seen.counters_before, seen.process.launch.resumes),
        )
    client = state.client
    has_switched = seen.session is not None and client.session_id not in ("", seen.session_id)
    client = replace(
        client,
        session_id=seen.session_id,
        log=seen.log,
        had_session_file=client.had_session_file or seen.session is not None,
        switched_at=now.wall - _SWITCH_SECONDS if has_switched else client.switched_at,
    )
    if seen.project:
        state = replace(state, repository=seen.project.repository, branch=seen.project.branch)
    samples = state.samples if state.samples.first_clock is not None else Samples(first_clock=now.clock)
    return replace(
        state, client=client, place=seen.place or (NOWHERE if seen.process.job else state.place), samples=samples
    )


def _without_cleared_conversation(state: AgentState, seen: Observation) -> tuple[AgentState, Observation]:
    """After `/new` a client may begin no log until the next prompt. What the old one tells is over all the same."""
    shown, old = seen.screen.shows_conversation if seen.screen else None, seen.conversation
    if shown is None and seen.screen and seen.screen.reason in TURN_DIALOGS:
        # The turn may have come to its dialog between two polls, with no screen of it seen.
        shown = True
    if shown is not None and shown == state.samples.is_cleared:
        state = replace(state, samples=replace(state.samples, is_cleared=not shown))
    if seen.screen and shown is False:
        seen = replace(seen, screen=replace(seen.screen, answer=""))
    if old and state.samples.is_cleared:
        seen = replace(seen, conversation=Conversation(model=old.model, version=old.version))
    return state, seen


def _with_counters(state: AgentState, seen: Observation, patience: float, now: Moment) -> AgentState:
    """Counters are withheld until they are whole, so that history never looks like a burst of work."""
    samples = state.samples
    if seen.log:
        are_ready = not seen.is_catching_up
    else:
        is_choosing = seen.process.launch.resumes and bool(seen.screen and seen.screen.state is State.WAITING)
        has_waited = now.clock - (samples.first_clock or 0.0) >= patience or bool(seen.session and seen.session.status)
        is_whole = has_waited and not is_choosing and not state.screen_counts.unconfirmed
        are_ready = samples.counters_are_ready or is_whole or not seen.is_alive
    if seen.counters_jumped or (are_ready and state.history_read_at is None):
        state = replace(state, history_read_at=now.wall)
    return replace(state, samples=replace(samples, counters_are_ready=are_ready))


def _evidence(state: AgentState, seen: Observation, finished_own_spec: bool, has_open_tasks: bool) -> Evidence:
    screen = seen.screen or Screen()
    return Evidence(
        screen=replace(screen, lingers=True) if seen.screen_is_outdated else screen,
        session=seen.session,
        conversation=seen.conversation,
        team=team_of(seen, seen.process.started_at),
        headless=seen.process.launch.headless or bool(seen.session and seen.session.headless),
        suspended=seen.presence == "suspended",
        started_at=state.client.history_until,
        finished_own_spec=finished_own_spec,
        has_open_tasks=has_open_tasks,
    )


def _running(
    state: AgentState, seen: Observation, evidence: Evidence, has_open_tasks: bool, stuck_after: float, now: Moment
) -> AgentState:
    in_background, conversation = background_tasks(evidence) or 0, seen.conversation
    state = with_activity(state, seen, evidence, in_background, stuck_after, now)
    timeline, verdict = state.timeline, with_waking(judge(evidence, now.wall), evidence, now.wall)
    if not timeline.since:
        timeline = timeline.begun(verdict, now, _last_record_at(seen))
        state = replace(state, samples=replace(state.samples, is_settled=True))
    elif not state.samples.is_settled:
        # After a restart, whether it is complete or unfinished is not known until its files have been read.
        if (seen.project and state.samples.counters_are_ready) or seen.read_failure:
            state = replace(state, samples=replace(state.samples, is_settled=True))
        elif verdict and verdict.state in (State.IDLE, State.COMPLETE) and timeline.is_at_rest:
            return replace(state, due=now.clock)
    was_prompted = conversation.turn is not Turn.NONE if conversation else "turns" in state.screen_counts.counted
    can_see_progress = seen.can_see_tools and seen.process.where == "local"
    awaits_others = bool(in_background) or answers_to_lead(seen)
    criteria = StuckCriteria(stuck_after, awaits_others, was_prompted and has_open_tasks, can_see_progress)
    timeline, due = timeline.after(verdict, criteria, now)
    if seen.unwatched_since is not None and timeline.since == now.wall and not timeline.is_busy:
        timeline = replace(timeline, since=min(max(seen.unwatched_since, _last_record_at(seen)), now.wall))
    return replace(state, timeline=timeline, due=due)


def _exited(state: AgentState, seen: Observation, evidence: Evidence, now: Moment) -> AgentState:
    timeline, client, verdict = state.timeline, state.client, None
    if not state.has_exited:
        # With no earlier sight of it, the frame that it left behind is how it was last seen.
        last, reason = (
            (timeline.state, timeline.reason) if timeline.since else (evidence.screen.state, evidence.screen.reason)
        )
        client = replace(client, was_cut_off=was_at_work(evidence, last or State.UNKNOWN, reason))
        if seen.presence == "detached":
            verdict = Verdict(State.EXITED, "quit", ("its pane has closed, or shows it no more",))
        else:
            pane_lives = seen.place is not None
            verdict = ending(evidence, last or State.UNKNOWN, client.was_cut_off, client.had_session_file, pane_lives)
    elif seen.unwatched_since is not None:
        # Whatever has become of its server came later.
        timeline = replace(timeline, held_clock=now.clock - 2 * _SERVER_LAG_SECONDS)
    is_fresh = verdict is not None or now.clock < timeline.held_clock + _SERVER_LAG_SECONDS
    has_crashed = client.was_cut_off or (verdict.reason if verdict else timeline.reason) == "crashed"
    if seen.server == "lost" and is_fresh and has_crashed and not client.lost_server:
        verdict = Verdict(State.EXITED, "crashed", ("tmux: its server went away",))
        client = replace(client, lost_server=True)
    if verdict:
        timeline = timeline if timeline.since else timeline.begun(verdict, now, _last_record_at(seen))
        timeline, _ = timeline.after(verdict, StuckCriteria(NEVER), now)
        if seen.unwatched_since is not None:
            # It ended some time after it was last known to live.
            since = min(max(seen.unwatched_since, _last_record_at(seen)), now.wall)
            timeline = replace(timeline, since=since, advanced_at=since, advanced_clock=now.clock - (now.wall - since))
    return replace(state, timeline=timeline, client=client, due=NEVER)


def _last_record_at(seen: Observation) -> float:
    session, conversation = seen.session, seen.conversation
    latest = max(
        session.status_at if session and session.status else 0.0, conversation.last_at if conversation else 0.0
    )
    return max(latest, seen.process.started_at) if latest else 0.0


def _with_need(
    state: AgentState, seen: Observation, evidence: Evidence, is_first_sight: bool, now: Moment
) -> tuple[AgentState, list[NeedEvent]]:
    timeline, episode, events = state.timeline, state.episode, list[NeedEvent]()
    if seen.is_alive:
        cause = needs.cause_of(timeline, seen, state.client.history_until, now)
    else:
        cause = _cause_after_exit(state, seen, evidence, now)
    # A need's time never changes, so it waits for the log that may tell it. Nor does it end on doubtful evidence.
    awaits_log = seen.is_catching_up and not seen.read_failure and not (cause and cause.recorded_at)
    is_deferred = seen.is_alive and (timeline.doubted_clock is not None or (awaits_log and cause is not None))
    is_after_gap = is_first_sight or seen.unwatched_since is not None or state.samples.is_need_deferred
    if not is_deferred:
        episode, events = needs.follow(episode, cause, seen, state.id, is_after_gap, now)
    opened = next((event for event in events if isinstance(event, NeedOpened)), None)
    if opened and timeline.state is State.WAITING and not opened.need.since < timeline.since < now.wall:
        # The wait is this dialog's, and not that of the one before it or of the exporter's restart.
        timeline = replace(timeline, since=opened.need.since)
    episode = episode and needs.with_sighting(episode, seen, state.was_watched)
    if episode and (outcome := needs.outcome_of(episode, seen, now)):
        episode, ended = needs.end(episode, outcome, now.wall)
        # One that is over as soon as it is known never stood.
        events = [event for event in events if event is not opened] if opened else [*events, *ended]
        if state.has_exited and ended and outcome != "expired":
            # It is shown a while longer, so that Prometheus sees its need end and does not take it to be out of sight.
            timeline = timeline.advanced(now)
    samples = replace(state.samples, is_need_deferred=is_deferred and is_after_gap)
    was_watched = seen.last_input_at is not None
    return replace(state, timeline=timeline, episode=episode, samples=samples, was_watched=was_watched), events


def _cause_after_exit(state: AgentState, seen: Observation, evidence: Evidence, now: Moment) -> Cause | None:
    timeline, episode = state.timeline, state.episode
    if timeline.reason == "crashed":
        shared_id = digest(state.place.socket, state.server) if state.client.lost_server else ""
        return Cause(kind="crashed", estimated_at=timeline.since, shared_id=shared_id)
    if episode and episode.has_cause and episode.need.kind == "review":
        return Cause(kind="review")
    # A headless client ends as it finishes, and so is never seen complete.
    if evidence.headless and finished_its_work(evidence, now.wall):
        return needs.end_of_turn("review", seen, state.client.history_until, timeline.since)
    return None


def _scheduled(state: AgentState, seen: Observation, stuck_after: float, now: Moment) -> AgentState:
    timeline, sample_due = state.timeline, cpu_sample_due(state, stuck_after)
    due = min(state.due, sample_due, needs.due(state.episode, timeline, now))
    if state.has_exited:
        shown_until = timeline.advanced_clock + EXITED_SHOWN_SECONDS
        is_expired = now.clock >= shown_until and not state.need
        return replace(state, due=min(due, shown_until) if now.clock < shown_until else due, is_expired=is_expired)
    if timeline.held and timeline.held.wakes_at:
        # That is a time of the wall clock, which runs on through sleep.
        due = min(due, now.clock + min(timeline.held.wakes_at + LATE_SECONDS - now.wall, 60.0))
    is_waiting_for_more = not state.samples.counters_are_ready or state.screen_counts.unconfirmed
    is_unseen = seen.server == "hung" or bool(seen.screen and seen.screen.may_be_streaming)
    if is_waiting_for_more or timeline.reason == "retrying" or (timeline.is_busy and is_unseen):
        due = now.clock
    return replace(state, due=due, cpu_sample_due=sample_due, is_expired=False)


def _estimate(state: AgentState, seen: Observation, settings: StepSettings) -> Progress:
    on_screen = int(sum(state.screen_counts.counted.get(name, 0) for name in _ACTIONS))
    return estimated(state.name, seen.conversation.actions if seen.conversation else on_screen, settings.estimate)
