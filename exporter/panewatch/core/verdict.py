"""Weighs the session file, the transcript and the screen into one state, for one moment."""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from panewatch.core.conversation import Conversation, Turn
from panewatch.core.facts import Screen, Session, Team
from panewatch.core.turn_ending import TurnEnding, turn_ending
from panewatch.model import BUSY_STATES, TURN_DIALOGS, Action, State, ToolCall
from panewatch.text.commands import is_test_command
from panewatch.text.letters import is_part_of, last_letters
from panewatch.text.limits import reset_time

_RETRY_GRACE_SECONDS = 1.0
# Longer than an answer streams. A turn that a crash left open is then at rest before it would be called stalled.
_STREAMING_SECONDS = 240.0
_DIALOG_REASONS = {Action.QUESTION: "question", Action.PLAN: "plan"}
_QUOTED = 160


class Evidence(Struct, frozen=True, kw_only=True):
    """The part of an observation that bears on the state."""

    screen: Screen
    session: Session | None = None
    conversation: Conversation | None = None
    team: Team | None = None
    headless: bool = False
    suspended: bool = False
    started_at: float = 0.0  # what the transcript holds from before is history
    finished_own_spec: bool = False  # in this turn
    has_open_tasks: bool = False  # in a list that is plainly its own


class Verdict(Struct, frozen=True):
    """The state that one moment's evidence points to, with the reasons in words."""

    state: State
    reason: str | None
    why: tuple[str, ...]
    # One frame of a redraw, or a transcript that is a moment behind, would look the same.
    doubtful: bool = False
    lacks_screen: bool = False  # the screen was caught in a redraw, and may still hold a dialog
    limit_reset: float | None = None
    wakes_at: float | None = None  # when it goes on by itself
    needs_nobody: bool = False  # although its state would otherwise call for a person


def judge(evidence: Evidence, now: float) -> Verdict | None:
    """None if nothing is recognised."""
    verdict = _weighed(evidence, now)
    is_doubtful = evidence.screen.may_be_half_drawn and not evidence.headless
    return (
        replace(verdict, doubtful=True, lacks_screen=not evidence.screen.state) if verdict and is_doubtful else verdict
    )


def _weighed(evidence: Evidence, now: float) -> Verdict | None:
    session, conversation = evidence.session, evidence.conversation
    screen = Screen() if evidence.headless else evidence.screen
    status = _status(evidence)
    if evidence.suspended:
        return Verdict(State.IDLE, "suspended", ("process: stopped",))
    if screen.is_picker and status != "busy" and not _holds_up_a_turn(evidence):
        return Verdict(State.WAITING, "dialog", (*_shown(screen), "the person opened it"), needs_nobody=True)
    if screen.behind:
        status = None if status == "waiting" and not _holds_up_a_turn(evidence) else status
        screen = screen.behind
    if screen.state is State.WAITING or status == "waiting":
        return _at_dialog(screen, session, conversation, now)
    screen_is_busy = screen.state in BUSY_STATES or screen.reason == "retrying"
    is_lead_at_rest = conversation is not None and conversation.teammate and conversation.turn is not Turn.OPEN
    if status == "busy" and is_lead_at_rest and not screen_is_busy:
        return Verdict(State.WORKING, None, ("session file: busy", "transcript: it has teammates"), doubtful=True)
    if status == "busy" or (not status and screen_is_busy):
        return _busy(screen, conversation, now, ("session file: busy",) if status else ())
    if screen.may_be_streaming and _is_in_recent_turn(evidence, now):
        return _busy(screen, conversation, now, ("transcript: the turn is open",))
    if not status and screen.state is State.IDLE and _agents_at_work(evidence):
        return Verdict(State.WORKING, None, (*_shown(screen), "transcript: a background agent runs"))
    if status or screen.state:
        return _at_prompt(screen, evidence, now, ("session file: idle",) if status else ())
    if not conversation or conversation.turn is Turn.NONE or conversation.last_at < evidence.started_at:
        return (
            Verdict(State.THINKING, None, ("process: runs one prompt and draws nothing",))
            if evidence.headless
            else None
        )
    if conversation.turn is Turn.OPEN or (conversation.turn is Turn.ANSWERED and evidence.headless):
        return _busy(screen, conversation, now, ("transcript: the turn is open",))
    return _at_prompt(screen, evidence, now, ())


def _status(evidence: Evidence) -> str | None:
    """The session file's, where that speaks of this agent's own turn."""
    session, team = evidence.session, evidence.team
    if not session or session.moved_to_job:
        return None
    # A lead is `busy` for as long as a teammate lives in another pane.
    return None if session.status == "busy" and team and team.has_panes else session.status


def _holds_up_a_turn(evidence: Evidence) -> bool:
    """Whether the session file tells of a dialog other than the one that the person opened, and hidden by it."""
    session, conversation = evidence.session, evidence.conversation
    if not session or session.status != "waiting":
        return False
    return session.waiting_for != "dialog" or bool(conversation and conversation.own_pending())


def _is_in_recent_turn(evidence: Evidence, now: float) -> bool:
    conversation, earliest = evidence.conversation, max(evidence.started_at, now - _STREAMING_SECONDS)
    return conversation is not None and conversation.turn is Turn.OPEN and conversation.last_at >= earliest


def _agents_at_work(evidence: Evidence) -> int:
    conversation = evidence.conversation
    return sum(began >= evidence.started_at for began in conversation.agents.values()) if conversation else 0


def background_tasks(evidence: Evidence) -> int | None:
    session, conversation, shown = evidence.session, evidence.conversation, evidence.screen.background_tasks
    running = (*conversation.shells.values(), *conversation.agents.values()) if conversation else ()
    recorded = sum(began >= evidence.started_at for began in running) if conversation else None
    if session and _status(evidence) == "idle":
        return (shown or recorded or 1) if session.background_shell else 0
    if evidence.team and evidence.team.at_work:
        return evidence.team.at_work + (recorded or 0)
    return recorded if shown is None or (session and not shown) else max(shown, _agents_at_work(evidence))


def was_at_work(evidence: Evidence, last: State, reason: str | None) -> bool:
    """Whether a client that is gone was cut off in mid-turn. `last` and `reason` are how it was last seen."""
    turn = evidence.conversation.turn if evidence.conversation else None
    # Answering a question at start-up with "No, exit" is no crash, nor is leaving a picker.
    was_in_turn = last in BUSY_STATES or reason in ("retrying", "stalled", "looping", *TURN_DIALOGS)
    is_closed = turn in (Turn.ENDED, Turn.INTERRUPTED, Turn.FAILED) or (
        turn is Turn.ANSWERED and last is State.THINKING
    )
    has_agents = bool(_agents_at_work(evidence))
    return was_in_turn and (has_agents or not (is_closed or (evidence.headless and turn is not Turn.OPEN)))


def ending(evidence: Evidence, last: State, cut_off: bool, had_session_file: bool, pane_lives: bool) -> Verdict:
    """How a client whose process is gone ended."""
    if evidence.session:
        return Verdict(State.EXITED, "crashed", ("process: gone", "session file: left behind"))
    if had_session_file:
        return Verdict(State.EXITED, "quit", ("process: gone", "session file: removed"))
    reason = "crashed" if cut_off and pane_lives else "quit"
    return Verdict(State.EXITED, reason, ("process: gone", f"last seen: {last}"))


def finished_its_work(evidence: Evidence, now: float) -> bool:
    """Whether the conversation's last turn was a completion, whatever became of the client afterwards."""
    return recorded_ending(evidence, now).state is State.COMPLETE


def recorded_ending(evidence: Evidence, now: float) -> Verdict:
    """How the conversation's last turn ended, by its transcript alone."""
    return _at_prompt(Screen(), evidence, now, ())


def _at_dialog(screen: Screen, session: Session | None, conversation: Conversation | None, now: float) -> Verdict:
    told = session.waiting_for if session and session.status == "waiting" else None
    why = (*([f"session file: waiting ({told})"] if told else ()), *_shown(screen))
    if screen.reason == "rate_limit" and told in (None, "dialog"):
        # The menu that follows a usage limit.
        failure = conversation.error if conversation else None
        resets = (failure and failure.limit_reset) or reset_time(screen.line, now)
        return Verdict(State.ERROR, "rate_limit", why, limit_reset=resets)
    drawn = screen.reason if screen.state is State.WAITING else None
    call = next(iter(conversation.pending()), None) if conversation else None
    reason: str | None
    if told in ("dialog", "question"):
        reason = "trust" if drawn == "trust" else told
    elif drawn not in (None, "dialog", "permission"):
        reason = drawn
    elif call and call.action in _DIALOG_REASONS:
        reason = _DIALOG_REASONS[call.action]
    else:
        reason = told or drawn
    # Only the screen tells whether the person opened it, and that may be a moment behind.
    is_unseen = told == "dialog" and not drawn
    return Verdict(State.WAITING, reason, (*why, *_pending(call)), doubtful=is_unseen)


def _busy(screen: Screen, conversation: Conversation | None, now: float, why: tuple[str, ...]) -> Verdict:
    why = (*why, *_shown(screen))
    if screen.reason in ("retrying", "compacting") and screen.state:
        return Verdict(screen.state, screen.reason, why)
    if not conversation:
        return Verdict(screen.state if screen.state in BUSY_STATES else State.THINKING, None, why)
    if conversation.retry_at and now < conversation.retry_at + _RETRY_GRACE_SECONDS:
        return Verdict(State.ERROR, "retrying", (*why, "transcript: a request failed, and is to be tried again"))
    if conversation.turn is Turn.OPEN and conversation.loops.is_looping:
        return Verdict(State.STUCK, "looping", (*why, "transcript: one call keeps failing the same way, with no edit"))
    if call := next(iter(conversation.own_pending()), None):
        return Verdict(_activity(call), None, (*why, *_pending(call)))
    if conversation.agents and conversation.turn is not Turn.OPEN and screen.state is not State.THINKING:
        return Verdict(State.WORKING, None, (*why, "transcript: a background agent runs"))
    # The screen is ahead of the transcript, except for a row that stands on after its tool has finished.
    if screen.state in BUSY_STATES and not screen.lingers:
        return Verdict(screen.state, None, why)
    return Verdict(State.THINKING, None, (*why, "transcript: no tool is running"))


def _activity(call: ToolCall) -> State:
    if call.action in (Action.READ, Action.SEARCH):
        return State.READING
    return State.TESTING if call.action is Action.COMMAND and _is_test(call.target) else State.WORKING


def _at_prompt(screen: Screen, evidence: Evidence, now: float, why: tuple[str, ...]) -> Verdict:
    conversation, is_confirmed = evidence.conversation, bool(why)
    why = (*why, *_shown(screen))
    shown = "" if screen.answer_is_guess else screen.answer
    if conversation and not evidence.session and shown and not is_part_of(shown, conversation.answer):
        # The transcript lags, or the client has moved on to another.
        conversation = conversation if conversation.turn in (Turn.FAILED, Turn.INTERRUPTED) else None
    if conversation and _was_rewound(screen, conversation):
        return Verdict(
            State.IDLE, None, (*why, "screen: an earlier answer is the last, as after /rewind"), doubtful=True
        )
    turn = conversation.turn if conversation else Turn.NONE
    is_history = bool(conversation and conversation.last_at < evidence.started_at)
    if conversation and (failure := conversation.error) and not is_history:
        said = f"transcript: {failure.text[:_QUOTED]}"
        return Verdict(State.ERROR, failure.reason, (*why, said), limit_reset=failure.limit_reset)
    answer = conversation.answer if conversation and turn in (Turn.ENDED, Turn.ANSWERED) else ""
    is_overruled = is_history or (screen.lingers and turn is Turn.INTERRUPTED)
    if screen.state is State.ERROR and screen.reason != "retrying" and not is_overruled:
        if not is_part_of(screen.line, answer):
            resets = reset_time(screen.line, now) if screen.reason == "rate_limit" else None
            # While the turn is open, the transcript is about to say whether that is an error or an answer.
            return Verdict(State.ERROR, screen.reason, why, doubtful=turn is Turn.OPEN, limit_reset=resets)
        why = (*why, "transcript: that is the text of an ordinary answer")
    if not conversation or turn is Turn.NONE:
        if screen.state is State.COMPLETE or (screen.state is State.IDLE and screen.reason):
            return Verdict(screen.state, screen.reason, why, doubtful=screen.state is State.IDLE and not is_confirmed)
        ended = turn_ending(screen.answer, has_open_tasks=evidence.has_open_tasks)
        return _answered(ended, why, "screen", doubtful=not is_confirmed)
    if turn is Turn.OPEN and is_history:
        return Verdict(State.IDLE, None, (*why, "transcript: an earlier client left its turn unfinished"))
    if turn in (Turn.OPEN, Turn.INTERRUPTED):
        said = "transcript: the turn was cut short"
        return Verdict(State.IDLE, "interrupted", (*why, said), doubtful=turn is Turn.OPEN)
    finished_tasks = conversation.finished_tasks_in_turn == conversation.turn_number or evidence.finished_own_spec
    ended = turn_ending(answer, conversation.work, finished_tasks, evidence.has_open_tasks)
    return _answered(ended, why, "transcript", doubtful=not is_confirmed and turn is Turn.ANSWERED)


def _answered(ended: TurnEnding, why: tuple[str, ...], source: str, doubtful: bool) -> Verdict:
    why = (*why, f"{source}: {ended.why}") if ended.why else why or (f"{source}: the turn has ended",)
    return Verdict(ended.state, ended.reason, why, doubtful and ended.state is not State.COMPLETE)


_is_test = lru_cache(maxsize=256)(is_test_command)


def _was_rewound(screen: Screen, conversation: Conversation) -> bool:
    """The client records nothing of that until the next prompt."""
    if conversation.turn is not Turn.ENDED or not conversation.answer:
        return False
    is_earlier = last_letters(screen.answer) in conversation.earlier_answers
    return is_earlier and not is_part_of(screen.answer, conversation.answer)


def _shown(screen: Screen) -> tuple[str, ...]:
    if not screen.state:
        return ()
    return (f"screen: {screen.state} by `{screen.rule}`" + (f": {screen.line[:_QUOTED]}" if screen.line else ""),)


def _pending(call: ToolCall | None) -> tuple[str, ...]:
    return (f"transcript: no result yet for {call.tool} {call.target[:_QUOTED]}".rstrip(),) if call else ()
