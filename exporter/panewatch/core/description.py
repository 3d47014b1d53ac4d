"""Builds the record of an agent that everyone is shown, from what a step has decided."""

from collections.abc import Mapping

from panewatch.core.conversation import Turn
from panewatch.core.observation import Observation
from panewatch.core.state import AgentState
from panewatch.core.verdict import Evidence, background_tasks
from panewatch.model import REASONS, Agent, Progress, State, Stop, Task

# A usage limit may come with a menu.
_WITH_REQUEST = (*REASONS[State.WAITING], "limit")


def described(
    state: AgentState,
    seen: Observation,
    evidence: Evidence,
    progress: Progress | None,
    tasks: tuple[Task, ...],
    files_in_progress: Mapping[str, str],
    stop: Stop | None,
) -> Agent:
    timeline, session, conversation = state.timeline, seen.session, seen.conversation
    are_ready, held = state.samples.counters_are_ready, timeline.held
    recorded_title = (conversation.given_name or conversation.title) if conversation else ""
    shown_usage = seen.screen.shown_usage if seen.screen and seen.is_alive else None
    return Agent(
        id=state.id,
        name=state.name,
        alias=state.alias,
        kind=seen.process.kind,
        place=state.place,
        state=timeline.state,
        reason=timeline.reason,
        since=timeline.since,
        underlying_state=held.state if held else None,
        underlying_reason=held.reason if held else None,
        stop=stop,
        need=state.need,
        request=seen.request if state.need and state.need.kind in _WITH_REQUEST else None,
        decisions=state.episode.decisions if state.episode and state.need else 0,
        need_is_seen=bool(state.need and state.episode and state.episode.is_seen),
        lost_server=state.client.lost_server,
        read_failure=seen.read_failure,
        last_activity=timeline.advanced_at,
        evidence=timeline.why,
        cwd=seen.cwd,
        repository=state.repository,
        branch=state.branch,
        title=(session and session.title) or recorded_title,
        pid=seen.process.pid if seen.is_alive else None,
        model=conversation.model if conversation else "",
        version=(session and session.version) or (conversation.version if conversation else ""),
        session_id=seen.session_id,
        transcript=seen.log,
        session_file=seen.session_file if session and seen.is_alive else None,
        progress=progress,
        tasks=tasks if progress else (),
        files_in_progress=files_in_progress,
        last_answer=_last_answer(state, seen),
        changed_files=conversation.changed_files if conversation else {},
        counters=state.screen_counts.totals(seen.counters) if are_ready else None,
        history_read_at=state.history_read_at if are_ready else None,
        state_seconds=state.time_spent.by_state,
        need_seconds=state.time_spent.in_need,
        state_clock=state.time_spent.clock,
        context_tokens=conversation.context_tokens if conversation else None,
        context_window=_context_window(seen),
        until_compaction=shown_usage.until_compaction if shown_usage else None,
        background_tasks=background_tasks(evidence) if seen.is_alive else None,
        limit_reset=held.limit_reset if held else None,
        wakes_at=held.wakes_at if held else None,
        open_command=seen.process.open_command,
        pending=tuple(conversation.pending()) if conversation and not timeline.is_at_rest else (),
        watched=seen.last_input_at is not None and seen.is_alive,
        window_flags=seen.window_flags,
    )


def _context_window(seen: Observation) -> int | None:
    """Only a size that the client itself has given, and for the model that is in use."""
    if not (conversation := seen.conversation):
        return None
    for size in (seen.noted_context_size, conversation.shown_context_size):
        if size and size.holds_for(conversation.model, conversation.model_since):
            return size.tokens
    shown_usage = seen.screen.shown_usage if seen.screen else None
    return conversation.context_window or (shown_usage.context_window if shown_usage else None)


def _last_answer(state: AgentState, seen: Observation) -> str:
    if conversation := seen.conversation:
        # A turn that was cut short has no answer, and an earlier one must not pass for its result.
        return conversation.previous_answer if conversation.turn is Turn.OPEN else conversation.answer
    return seen.screen.answer if seen.screen and seen.is_alive and state.timeline.is_at_rest else ""
