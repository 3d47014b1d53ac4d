"""The signs that an agent is advancing: its screen, its log, its tools' processes and its background tasks."""

from msgspec.structs import replace

from panewatch.core.observation import Moment, Observation
from panewatch.core.state import AgentState
from panewatch.core.timeline import NEVER
from panewatch.model import BUSY_STATES, State

# An idle helper, such as an MCP server, uses a little CPU too.
_SHARE_OF_A_CORE = 0.02
_LEAST_CPU_SECONDS = 0.025


def with_activity(
    state: AgentState, seen: Observation, in_background: int, stuck_after: float, now: Moment
) -> AgentState:
    timeline, samples, client, conversation = state.timeline, state.samples, state.client, seen.conversation
    still = seen.screen.still if seen.screen else None
    # At rest, a resize also changes the screen. So there the log decides, if there is one.
    redrew = samples.still is not None and still != samples.still and (timeline.is_busy or not seen.log)
    last_entry_at = conversation.last_any_at if conversation else client.last_entry_at
    wrote = client.last_entry_at is not None and last_entry_at != client.last_entry_at
    # What it did while nobody could see it is not known.
    was_unseen = timeline.state in BUSY_STATES and (
        seen.server == "hung" or seen.unwatched_since is not None or (seen.is_catching_up and bool(seen.read_failure))
    )
    background_ended = samples.background_tasks and not in_background
    cpu = samples.cpu if seen.cpu_seconds is None else (now.clock, seen.cpu_seconds)
    if redrew or wrote or was_unseen or background_ended or _used_cpu(samples.cpu, cpu, stuck_after):
        timeline = timeline.advanced(now)
    if conversation and last_entry_at != client.last_entry_at:
        client = replace(client, last_entry_at=last_entry_at)
        if not samples.is_settled and timeline.since and timeline.state not in BUSY_STATES:
            # After a restart it may be in the same state as before, but it has been in others since.
            timeline = replace(timeline, since=max(timeline.since, min(conversation.last_at, now.wall)))
    samples = replace(samples, still=still, background_tasks=in_background, cpu=cpu)
    return replace(state, timeline=timeline, client=client, samples=samples)


def cpu_sample_due(state: AgentState, stuck_after: float) -> float:
    """Processes are looked at only once nothing else has advanced for a while."""
    timeline, process, sample = state.timeline, state.client.process, state.samples.cpu
    if not (timeline.held and timeline.is_busy and process.pid):
        return NEVER
    # A client that draws nothing uses CPU only while the model's answer streams in. Any other always uses some.
    if timeline.held.state is State.THINKING and not process.launch.headless:
        return NEVER
    window = _window(stuck_after)
    if sample and timeline.advanced_clock - sample[0] < window:
        return sample[0] + window
    return timeline.advanced_clock + window


def _used_cpu(before: tuple[float, float] | None, after: tuple[float, float] | None, stuck_after: float) -> bool:
    if not before or not after or (elapsed := after[0] - before[0]) > 4 * _window(stuck_after) + 5:
        return False
    # The sum falls when one command ends and the client, not one of these, has waited for it. That is a step too.
    return abs(after[1] - before[1]) > max(_LEAST_CPU_SECONDS, _SHARE_OF_A_CORE * elapsed)


def _window(stuck_after: float) -> float:
    return min(max(stuck_after / 4, 0.4), 15.0)
