"""Decides whether an agent needs a person, what for, and since when. This is the one place that decides it."""

from msgspec import Struct
from msgspec.structs import replace

from panewatch.core.digest import digest
from panewatch.core.observation import Moment, Observation
from panewatch.core.requests import LONGEST_TEXT, summary_of
from panewatch.core.team import answers_to_lead
from panewatch.core.timeline import NEVER, Timeline
from panewatch.model import REASONS, Need, NeedEnded, NeedOpened, NeedOutcome, Request, State, ToolCall
from panewatch.text.letters import letters

RETRYING_SECONDS = 180.0
# These outlast the agent, and end when the person has seen them, or after this long.
UNTIL_SEEN_KINDS = ("crashed", "review")
UNTIL_SEEN_SECONDS = 86400.0
# A client's records follow its screen within this time, and a resized pane is redrawn within it.
_LAG_SECONDS = 2.0
_DIALOGS = REASONS[State.WAITING]

NeedEvent = NeedOpened | NeedEnded


class Cause(Struct, frozen=True, kw_only=True):
    """What calls for a person at this moment."""

    kind: str
    recorded_at: float = 0.0  # the time of the client's own record of it, which also tells it from the next one
    estimated_at: float = 0.0  # when it began, as far as can be told without such a record
    drawn: str = ""  # its words on the screen, where they tell it from the next one
    decisions: int | None = None  # see Screen.decisions; None unless the dialog is drawn
    text: str = ""
    shared_id: str = ""  # given where one event hit several agents

    @property
    def drawn_letters(self) -> str:
        """The form in which it is kept and compared, which wrapping does not change."""
        return letters(self.drawn)[-LONGEST_TEXT:]

    @property
    def kept_text(self) -> str:
        """Its end, where an answer or a dialog puts its question."""
        return self.text if len(self.text) <= LONGEST_TEXT else "…" + self.text[1 - LONGEST_TEXT :]


class Episode(Struct, frozen=True, kw_only=True):
    """An agent's latest need, with what tells its cause from a new cause of the same kind."""

    need: Need
    first_seen: float
    is_open: bool = True
    has_cause: bool = True  # it may have been dismissed or seen while its cause stands
    is_seen: bool = False
    recorded_at: float = 0.0
    outdated_record: float = 0.0  # the previous need's `recorded_at`, where the client had yet to replace it
    drawn: str = ""
    decisions: int = 0
    screen_size: str = ""
    resized_at: float = 0.0


def cause_of(timeline: Timeline, seen: Observation, history_until: float, now: Moment) -> Cause | None:
    """For a running agent. What its log holds from before `history_until` was done by an earlier client."""
    held, conversation, screen = timeline.held, seen.conversation, seen.screen
    if not held or held.needs_nobody:
        return None
    if held.state is State.WAITING:
        if screen and screen.awaits_lead and seen.has_watched_lead:
            # The dialog is the lead's need, since that is where it can be answered.
            return None
        return _dialog(held.reason or "dialog", seen)
    if held.state is State.ERROR:
        if held.reason == "retrying" and now.clock - timeline.held_clock < RETRYING_SECONDS:
            return None
        error = conversation.error if conversation else None
        return Cause(
            kind="limit" if held.reason == "rate_limit" else "error",
            recorded_at=error.at if error else 0.0,
            estimated_at=timeline.since,
            text=error.text if error else screen.line if screen else "",
        )
    if timeline.reason in ("looping", "stalled"):
        pending = conversation.pending() if conversation else []
        text = _call_text(pending[0]) if pending else ""
        return Cause(kind=timeline.reason, estimated_at=min(timeline.since, timeline.advanced_at), text=text)
    kind = held.reason if held.state is State.IDLE and held.reason in ("asked", "blocked") else None
    kind = kind or ("review" if held.state is State.COMPLETE else None)
    kind = kind or ("unfinished" if timeline.reason == "unfinished" else None)
    return end_of_turn(kind, seen, history_until, timeline.advanced_at) if kind and not answers_to_lead(seen) else None


def end_of_turn(kind: str, seen: Observation, history_until: float, estimated_at: float) -> Cause | None:
    conversation, drawn = seen.conversation, seen.screen.answer if seen.screen else ""
    if not conversation or not conversation.answer:
        return Cause(kind=kind, estimated_at=estimated_at, drawn="" if seen.log else drawn, text=drawn)
    if kind == "review" and conversation.last_at < history_until:
        # Whoever resumed a finished conversation knows how it ended.
        return None
    at = max(conversation.answered_at or conversation.last_at, history_until)
    return Cause(kind=kind, recorded_at=at, estimated_at=estimated_at, text=conversation.answer)


def _dialog(kind: str, seen: Observation) -> Cause:
    session, conversation = seen.session, seen.conversation
    screen = seen.screen if seen.screen and seen.screen.state is State.WAITING else None
    drawn = (screen.dialog or screen.line) if screen else ""
    request = seen.request if screen else seen.lone_request
    pending = conversation.pending() if conversation else []
    return Cause(
        kind=kind,
        recorded_at=session.status_at if session and session.status == "waiting" else 0.0,
        # Nothing is written while a dialog stands, so it opened with the last entry.
        estimated_at=conversation.last_any_at if conversation and pending else 0.0,
        # The other kinds change their words as the person moves through them, though not the questions that they ask.
        drawn=drawn if kind == "permission" else _multiple_choice_text(request),
        # A question that could not be read before it was drawn is a need of its own.
        decisions=screen.decisions + (request.questions_before if request else 0) if screen else None,
        text=(request and summary_of(request)) or drawn,
    )


def _multiple_choice_text(request: Request | None) -> str:
    """A question with no options may be a whole form as it is drawn, which can change by itself."""
    return "\n".join(each.text for each in request.questions if each.options) if request else ""


def _call_text(call: ToolCall) -> str:
    return f"{call.tool} {call.target}".strip()


def follow(
    episode: Episode | None, cause: Cause | None, seen: Observation, agent_id: str, is_after_gap: bool, now: Moment
) -> tuple[Episode | None, list[NeedEvent]]:
    """The episode that `cause` goes on with or begins. `is_after_gap`: nobody was watching just before now."""
    if episode and cause and episode.has_cause and _is_same(episode, cause, seen, now):
        return _refined(episode, cause, seen, now), []
    events: list[NeedEvent] = []
    begun = _begun(episode, cause, seen, agent_id, is_after_gap, now) if cause else None
    if episode and episode.has_cause:
        episode, ended = end(episode, "moved_on", begun.need.since if begun else now.wall)
        episode, events = replace(episode, has_cause=False), [*ended]
    return (begun, [*events, NeedOpened(begun.need)]) if begun else (episode, events)


def with_sighting(episode: Episode, seen: Observation, was_watched: bool) -> Episode:
    """Notes that the person has had the need before them, on the page or in its pane."""
    need, input_at = episode.need, seen.last_input_at
    # A pane that was on show all along may have had nobody in front of it. A key since then proves otherwise.
    is_looked_at = input_at is not None and (input_at > need.since or not was_watched)
    is_seen = is_looked_at or seen.marked_seen == need.id
    return replace(episode, is_seen=True) if is_seen and episode.is_open and not episode.is_seen else episode


def outcome_of(episode: Episode, seen: Observation, now: Moment) -> NeedOutcome | None:
    """What ends a need although its cause stands."""
    need = episode.need
    if seen.dismissed == need.id:
        return "dismissed"
    if need.kind not in UNTIL_SEEN_KINDS:
        return None
    if episode.is_seen:
        return "seen"
    return "expired" if now.wall - need.since >= UNTIL_SEEN_SECONDS else None


def end(episode: Episode, outcome: NeedOutcome, at: float) -> tuple[Episode, list[NeedEnded]]:
    if not episode.is_open:
        return episode, []
    return replace(episode, is_open=False), [NeedEnded(episode.need, outcome, max(at, episode.need.since))]


def due(episode: Episode | None, timeline: Timeline, now: Moment) -> float:
    """The clock at which a need may open or expire with no new evidence."""
    if timeline.reason == "retrying" and now.clock < timeline.held_clock + RETRYING_SECONDS:
        return timeline.held_clock + RETRYING_SECONDS
    if episode and episode.is_open and episode.need.kind in UNTIL_SEEN_KINDS:
        # It expires by the wall clock, which runs on through sleep.
        return now.clock + min(episode.need.since + UNTIL_SEEN_SECONDS - now.wall, 60.0)
    return NEVER


def shifted(episode: Episode, seconds: float) -> Episode:
    """After the wall clock is set back, nothing may seem to lie in the future."""
    need = replace(episode.need, since=episode.need.since - seconds)
    return replace(episode, need=need, first_seen=episode.first_seen - seconds, resized_at=0.0)


def _is_same(episode: Episode, cause: Cause, seen: Observation, now: Moment) -> bool:
    kind, conversation = episode.need.kind, seen.conversation
    # Which kind of dialog it is may only become clear with the next piece of evidence.
    if kind != cause.kind and not (kind in _DIALOGS and cause.kind in _DIALOGS):
        return False
    if cause.shared_id and cause.shared_id != episode.need.id:
        return False
    if cause.recorded_at not in (0.0, episode.recorded_at, episode.outdated_record):
        # Retries that end in failure are one error.
        is_late_record = kind == "error" or cause.recorded_at < episode.first_seen + _LAG_SECONDS
        return not episode.recorded_at and is_late_record
    if kind in _DIALOGS and conversation and conversation.last_result_at > episode.first_seen:
        own = (each for each in conversation.calls.values() if not each.side and not each.abandoned)
        if not cause.recorded_at and any(each.at >= conversation.last_result_at for each in own):
            return False
    # A client that logs nothing between two dialogs for the same thing still draws its answer to the first.
    is_steady = seen.screen_size == episode.screen_size and now.wall >= episode.resized_at + _LAG_SECONDS
    if is_steady and (cause.decisions or 0) > episode.decisions:
        return False
    return not _shows_another(episode, cause, seen)


def _shows_another(episode: Episode, cause: Cause, seen: Observation) -> bool:
    """A dialog that was queued behind another may leave no record of its own, and some clients write none at all."""
    before, now = episode.drawn, cause.drawn_letters
    # One holds the other when the top has scrolled out of the pane.
    if seen.screen_size != episode.screen_size or before in now or now in before:
        return False
    # A client that keeps records must bear it out, since a person at a dialog can change what it shows.
    return not (cause.recorded_at and seen.conversation and seen.conversation.last_any_at <= episode.first_seen)


def _refined(episode: Episode, cause: Cause, seen: Observation, now: Moment) -> Episode:
    if seen.screen and seen.screen_size != episode.screen_size:
        episode = replace(episode, screen_size=seen.screen_size, resized_at=now.wall)
    drawn = episode.drawn or cause.drawn_letters
    is_new_record = not episode.recorded_at and cause.recorded_at != episode.outdated_record
    return replace(
        episode,
        need=replace(episode.need, kind=cause.kind, text=cause.kept_text or episode.need.text),
        recorded_at=cause.recorded_at if is_new_record else episode.recorded_at,
        drawn="" if now.wall < episode.resized_at + _LAG_SECONDS else drawn,
        decisions=episode.decisions if cause.decisions is None else cause.decisions,
    )


def _begun(
    previous: Episode | None, cause: Cause, seen: Observation, agent_id: str, is_after_gap: bool, now: Moment
) -> Episode:
    is_dialog = cause.kind in _DIALOGS
    follows_at_once = previous is not None and previous.has_cause
    known_records = (previous.recorded_at, previous.outdated_record) if previous else ()
    is_outdated = is_dialog and follows_at_once and cause.recorded_at in known_records
    recorded_at = 0.0 if is_outdated else cause.recorded_at
    # While it is watched, a dialog is seen as it opens, which may be long after the call that it is about.
    estimated_at = cause.estimated_at if is_after_gap or not (is_dialog or follows_at_once) else 0.0
    since = min(recorded_at or estimated_at or now.wall, now.wall)
    if previous and previous.need.since < now.wall:
        # Queries tell one need from the next by this time.
        since = max(since, previous.need.since + 0.001)
    need_id = cause.shared_id or digest(agent_id, previous and previous.need.id, since)
    return Episode(
        need=Need(need_id, cause.kind, since, cause.kept_text),
        first_seen=now.wall,
        recorded_at=recorded_at,
        outdated_record=cause.recorded_at if is_outdated else 0.0,
        drawn=cause.drawn_letters,
        decisions=cause.decisions or 0,
        screen_size=seen.screen_size,
    )
