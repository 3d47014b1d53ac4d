"""The JSON in the `record` columns of `agent-state.db`, format 2. docs/reference/storage.md explains the fields.

These are declared apart from the structures in memory, so that a change there cannot alter the format unnoticed. A
field with a default may be added. Any other change needs a new version and a migration.
"""

from typing import Any

from msgspec import Struct


class _Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class PlaceRecord(_Record, frozen=True):
    socket: str
    session: str
    window: str
    pane: str


class LaunchRecord(_Record, frozen=True):
    is_agent: bool = True
    session_id: str | None = None
    resumes: bool = False
    headless: bool = False
    given_name: str = ""
    teammate_id: str = ""
    lead_session_id: str = ""


class ProcessRecord(_Record, frozen=True):
    kind: str
    where: str
    pid: int | None = None
    process_start: str = ""
    started_at: float = 0.0
    cwd: str = ""
    folder: str = ""
    launch: LaunchRecord = LaunchRecord()
    job: str = ""
    open_command: str = ""


class ClientRecord(_Record, frozen=True):
    process: ProcessRecord
    session_id: str = ""
    had_session_file: bool = False
    log: str | None = None
    last_entry_at: float | None = None
    switched_at: float = 0.0
    was_cut_off: bool = False
    lost_server: bool = False


class NameSourcesRecord(_Record, frozen=True):
    tmux: str = ""
    is_option: bool = False
    given: str = ""
    folder: str = ""
    is_inherited: bool = False


class VerdictRecord(_Record, frozen=True):
    state: str
    reason: str | None
    why: list[str]
    doubtful: bool = False
    lacks_screen: bool = False
    limit_reset: float | None = None
    wakes_at: float | None = None
    needs_nobody: bool = False


class TimelineRecord(_Record, frozen=True):
    state: str
    since: float
    held: VerdictRecord | None = None
    held_clock: float = 0.0
    reason: str | None = None
    why: list[str] = []
    advanced_at: float = 0.0
    advanced_clock: float = 0.0
    doubted_clock: float | None = None


class NeedRecord(_Record, frozen=True):
    id: str
    kind: str
    since: float
    text: str = ""


class EpisodeRecord(_Record, frozen=True):
    need: NeedRecord
    first_seen: float
    is_open: bool = True
    has_cause: bool = True
    is_seen: bool = False
    recorded_at: float = 0.0
    outdated_record: float = 0.0
    drawn: str = ""
    decisions: int = 0
    screen_size: str = ""
    resized_at: float = 0.0


class TimeSpentRecord(_Record, frozen=True):
    clock: float = 0.0
    by_state: dict[str, float] = {}
    in_need: float = 0.0


class ScreenCountsRecord(_Record, frozen=True):
    rows: list[int] | None = []
    first_rows_are_history: bool = False
    unconfirmed: dict[str, float] = {}
    unconfirmed_clock: float | None = None
    counted: dict[str, float] = {}
    logged_before: dict[str, float] = {}
    carried: dict[str, float] = {}


class AgentRecord(_Record, frozen=True):
    """`agent_state.record`."""

    id: str
    server: str
    place: PlaceRecord
    client: ClientRecord
    name: str
    name_sources: NameSourcesRecord
    timeline: TimelineRecord
    time_spent: TimeSpentRecord
    screen_counts: ScreenCountsRecord
    alias: str = ""
    repository: str = ""
    branch: str = ""
    episode: EpisodeRecord | None = None
    was_watched: bool = False
    history_read_at: float | None = None


class InvocationRecord(_Record, frozen=True):
    program: str = ""
    flags: list[str] = []
    permission_flags: list[str] = []
    dropped_flags: list[str] = []
    variables: dict[str, str] = {}


class RosterRecord(_Record, frozen=True):
    """`roster.record`."""

    id: str
    name: str
    kind: str
    place: PlaceRecord
    invocation: InvocationRecord
    server: str = ""
    window_id: str = ""
    window_index: int = 0
    window_is_named: bool = False
    name_option: str = ""
    spec_option: str = ""
    cwd: str = ""
    folder: str = ""
    session_id: str = ""
    has_conversation: bool = False
    pid: int | None = None
    process_start: str = ""
    started_at: float = 0.0
    status: str = "running"
    ended_at: float = 0.0
    ended_before_server: bool = False


class CallRecord(_Record, frozen=True):
    id: str
    tool: str
    action: str
    target: str = ""
    arguments: dict[str, Any] = {}
    cwd: str = ""


class UnansweredRecord(_Record, frozen=True):
    call: CallRecord
    at: float
    side: bool
    touches_checkbox: bool
    abandoned: bool = False


class ResultRecord(_Record, frozen=True):
    call_id: str
    outcome: str
    at: float
    text: str = ""
    answers: list[str] = []
    lines_added: int = 0
    lines_removed: int = 0
    printed: str = ""
    side: bool = False


class ApiErrorRecord(_Record, frozen=True):
    id: str
    reason: str
    text: str
    at: float
    limit_reset: float | None = None
    side: bool = False


class TeammateRecord(_Record, frozen=True):
    team: str = ""
    in_pane: bool = False
    at: float = 0.0
    side: bool = False


class DocumentRecord(_Record, frozen=True):
    touched_checkbox: bool
    ticked_in_turn: int


class FailureRecord(_Record, frozen=True):
    way: int
    times: int
    results_since: int = 0


class LoopsRecord(_Record, frozen=True):
    failures: dict[int, FailureRecord] = {}


class TurnWorkRecord(_Record, frozen=True):
    began_at: float = 0.0
    edited_at: float | None = None
    delivered_at: float | None = None
    test_failed: bool = False
    delivery_failed: bool = False
    last_command: str = ""
    used_background: bool = False


class ContextSizeRecord(_Record, frozen=True):
    tokens: int = 0
    model: str = ""
    given_at: float = 0.0


class ConversationRecord(_Record, frozen=True):
    loops: LoopsRecord
    turn: str = "none"
    turn_number: int = 0
    last_at: float = 0.0
    last_any_at: float = 0.0
    rested_at: float = 0.0
    last_result_at: float = 0.0
    title: str = ""
    given_name: str = ""
    answer: str = ""
    answered_at: float = 0.0
    previous_answer: str = ""
    earlier_answers: list[str] = []
    earlier_ending: str = ""
    error: ApiErrorRecord | None = None
    retry_at: float | None = None
    model: str = ""
    version: str = ""
    context_tokens: int | None = None
    context_window: int | None = None
    shown_context_size: ContextSizeRecord | None = None
    model_since: float = 0.0
    actions: int = 0
    calls: dict[str, UnansweredRecord] = {}
    early_results: dict[str, ResultRecord] = {}
    documents: dict[str, DocumentRecord] = {}
    changed_files: dict[str, float] = {}
    delivered_at: float = 0.0
    tasks: dict[str, bool] = {}
    task_texts: dict[str, str] = {}
    finished_tasks_in_turn: int = -1
    shells: dict[str, float] = {}
    agents: dict[str, float] = {}
    schedules: dict[str, float] = {}
    goes_on_after_limit: bool = False
    teammate: TeammateRecord | None = None
    continued_in: str = ""
    work: TurnWorkRecord = TurnWorkRecord()


class ReadingRecord(_Record, frozen=True):
    """`conversations.record`."""

    conversation: ConversationRecord
    cursors: dict[str, dict[str, Any]]


class UsageRecord(Struct, frozen=True, array_like=True):
    model: str
    period: int
    prompt_above: int
    tier: str
    region: str
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int
    searches: int = 0


class FiguresRecord(_Record, frozen=True):
    """`figures.record`."""

    counts: dict[str, float] = {}
    usage: list[UsageRecord] = []
    recorded_dollars: dict[str, float] = {}


class SpeakerRecord(_Record, frozen=True):
    id: str
    name: str
    kind: str
    place: PlaceRecord
    state: str
    since: float
    alias: str = ""
    shared_name: str = ""
    repository: str = ""
    pid: int | None = None
    session_id: str = ""


class SaidRecord(_Record, frozen=True):
    """`outbox.record`."""

    agent: SpeakerRecord
    role: str
    text: str
    at: float
    id: str
    mode: str
    is_history: bool = False
