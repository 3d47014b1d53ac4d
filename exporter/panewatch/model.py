"""The frozen records that pass between the parts. Times are Unix seconds."""

import os.path
import shlex
from collections.abc import Container, Mapping
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from panewatch.usage_limit import UsageLimit


class State(StrEnum):
    THINKING = "thinking"
    READING = "reading"
    WORKING = "working"
    TESTING = "testing"
    WAITING = "waiting"
    COMPLETE = "complete"
    IDLE = "idle"
    STUCK = "stuck"
    ERROR = "error"
    EXITED = "exited"
    UNKNOWN = "unknown"


BUSY_STATES = frozenset({State.THINKING, State.READING, State.WORKING, State.TESTING})
# The dialogs that open only during a turn.
TURN_DIALOGS = ("permission", "question", "plan")
REASONS: Mapping[State, tuple[str, ...]] = {
    State.THINKING: ("compacting",),
    State.WAITING: (*TURN_DIALOGS, "trust", "dialog"),
    State.IDLE: ("asked", "blocked", "interrupted", "suspended"),
    State.STUCK: ("idle", "asked", "blocked", "unfinished", "stalled", "looping"),
    State.ERROR: ("retrying", "rate_limit", "auth", "billing", "context", "api", "output"),
    State.EXITED: ("quit", "crashed"),
}
TOKEN_TYPES = ("input", "output", "cache_read", "cache_write")
DOLLARS = "dollars"
UsageKey = tuple[str, str, str, str]  # a client's kind, a model, a repository, and one of TOKEN_TYPES or DOLLARS
# Most urgent first. The first five are the reasons of `waiting`.
NEED_KINDS = (
    *REASONS[State.WAITING],
    *("error", "limit", "crashed", "asked", "blocked", "looping", "stalled", "unfinished", "review"),
)
# A task list is counted whole, but only so much of its words is kept.
MOST_TASKS, LONGEST_TASK = 200, 300
# The supervisor's modes in which it takes messages from agents.
CARRYING_MODES = ("dry-run", "act")
# Those in which it types a person's answers.
TYPING_MODES = ("manual", "act")
WINDOW_FLAGS = ("active", "bell", "last", "silence")


class Action(StrEnum):
    """What a tool call does, whatever a client calls the tool."""

    READ = "read"
    SEARCH = "search"
    WRITE = "write"
    EDIT = "edit"
    COMMAND = "command"
    QUESTION = "question"
    PLAN = "plan"
    DELEGATE = "delegate"  # to a subagent
    OTHER = "other"


FILE_CHANGES = (Action.WRITE, Action.EDIT)


class ToolCall(Struct, frozen=True):
    id: str
    tool: str  # the client's own name for it
    action: Action
    target: str = ""  # the command or the path
    arguments: Mapping[str, Any] = {}
    cwd: str = ""  # where the client stood, which a `cd` may have moved away from its project


class Place(Struct, frozen=True):
    """Where a pane is."""

    socket: str
    session: str
    window: str
    pane: str  # tmux's id, such as %3

    @property
    def jump_command(self) -> str:
        """A shell line that brings a person to the pane, from inside tmux or outside it."""
        # Anywhere but inside that very server, `switch-client` would move some other terminal. It goes through `sh`,
        # so that it is the same line in every shell.
        choose = '[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach'
        return shlex.join(["sh", "-c", f'{choose}; tmux -S "$0" $c -t {self.pane}', self.socket])


NOWHERE = Place("", "", "", "")


class Task(Struct, frozen=True, gc=False):
    text: str  # empty where the client shows only a count
    done: bool


class Progress(Struct, frozen=True):
    source: Literal["spec", "todo", "estimate"]
    ratio: float
    done: int | None = None  # None for an estimate, as is `open`
    open: int | None = None
    file: str | None = None  # the spec's full path
    own: bool = False  # the list is plainly this agent's, and no shared one or a README's roadmap

    @property
    def percent(self) -> int:
        """Rounded, but 100 only when nothing is left."""
        return min(round(self.ratio * 100), 100 if self.ratio >= 1 else 99)


class Counters(Struct, frozen=True):
    """An agent's totals, as they are shown."""

    files_written: int = 0
    files_edited: int = 0
    lines_added: int = 0  # these two are known only from a log: see `Agent.lines`
    lines_removed: int = 0
    files_read: int = 0
    commands: int = 0
    tool_errors: int = 0
    api_errors: int = 0
    turns: int = 0
    thinking_blocks: int = 0
    thinking_seconds: float = 0.0
    tokens: Mapping[str, Mapping[str, int]] = {}  # by model, then by each of TOKEN_TYPES
    dollars: Mapping[str, float] = {}  # by model; an unpriced model is left out

    @property
    def actions(self) -> int:
        return self.files_written + self.files_edited + self.commands

    @property
    def unpriced_models(self) -> list[str]:
        return sorted(model for model, used in self.tokens.items() if model not in self.dollars and any(used.values()))

    @property
    def is_cost_partial(self) -> bool:
        """Whether a model with no price was used, so that `dollars` is less than the whole cost."""
        return bool(self.unpriced_models)


class Need(Struct, frozen=True):
    """One episode in which an agent needs a person. `core.needs` decides it, and everything else only reads it."""

    id: str  # the agents that one tmux server's death ended share an id
    kind: str  # one of NEED_KINDS
    since: float
    text: str = ""  # what is asked; not public

    @property
    def is_quiet(self) -> bool:
        return self.kind == "review"


class Option(Struct, frozen=True):
    """One answer that a dialog offers."""

    label: str
    # `once` allows this one request. `widens` also allows later ones, or changes the mode.
    effect: Literal["once", "widens", "refuse", "other"] = "other"
    description: str = ""


class Question(Struct, frozen=True, rename="camel"):
    text: str
    header: str = ""
    options: tuple[Option, ...] = ()
    takes_several: bool = False


# `no_with_words` is a refusal with what to do instead, or a plan's feedback. `text` is an answer in one's own words.
ReplyForm = Literal["yes", "no", "no_with_words", "option", "text"]


class Request(Struct, frozen=True, kw_only=True):
    """What a dialog asks. None of it is public, and a field that does not apply is empty."""

    tool: str = ""
    command: str = ""  # for a tool that runs none, its URL or its arguments
    path: str = ""
    description: str = ""  # the agent's own account of the command
    warning: str = ""  # what else a yes would allow, or why the client asks
    diff: str = ""  # in unified form
    plan: str = ""
    is_cut: bool = False  # one of those was too long to keep whole
    options: tuple[Option, ...] = ()  # the dialog's own; a question's are under `questions`
    questions: tuple[Question, ...] = ()
    # Where only the question on the screen is known: how many of the dialog's have been answered, and how many follow.
    questions_before: int = 0
    questions_after: int = 0
    call_id: str = ""  # of the pending call that it is about, where that is known for sure

    @property
    def choices(self) -> tuple[Option, ...]:
        """The options of its only question, or else the dialog's own."""
        return self.questions[0].options if len(self.questions) == 1 else self.options


class QuestionReply(Struct, frozen=True, forbid_unknown_fields=True):
    options: tuple[str, ...] = ()  # labels
    text: str = ""


class Reply(Struct, frozen=True, forbid_unknown_fields=True):
    """A person's answer to a need."""

    choice: Literal["yes", "no"] | None = None
    options: tuple[str, ...] = ()  # labels of the dialog's options, or of its only question's
    text: str = ""  # with `no`, what to do instead; else free text, or a reply at the prompt
    questions: tuple[QuestionReply, ...] = ()  # one for each question, in order

    @property
    def answers(self) -> tuple[QuestionReply, ...]:
        """Its `questions`, or else its `options` and `text` as the only answer."""
        return self.questions or (QuestionReply(self.options, self.text),)


# `asked` includes `blocked`. `unknown`: its conversation is empty, or has not been read.
Stop = Literal["interrupted", "asked", "complete", "unknown"]


class Agent(Struct, frozen=True, kw_only=True):
    """All that is known of one agent. It is the same object from one snapshot to the next unless something changed."""

    id: str = ""  # it stays the same through renames and restarts
    name: str
    alias: str = ""  # the number by which tmux knows it, where that is not its name
    shared_name: str = ""  # `builder` for `builder-2`: what it would be called, had no other agent been first
    kind: str
    place: Place
    state: State
    since: float
    reason: str | None = None
    # What it is doing, or would be said to be doing if it were not `stuck`.
    underlying_state: State | None = None
    underlying_reason: str | None = None
    stop: Stop | None = None  # why it must not be told to go on, while it is idle or has an error
    need: Need | None = None
    request: Request | None = None  # while its need is a dialog
    decisions: int = 0  # how many answers to earlier dialogs were drawn when its dialog was last seen
    need_is_seen: bool = False  # the person has had it before them, on the page or in its pane
    lost_server: bool = False  # it crashed because its tmux server went away
    read_failure: str | None = None  # why its record may be out of date
    last_activity: float = 0.0
    evidence: tuple[str, ...] = ()  # why this verdict; it may quote the screen, so it is not public
    cwd: str = ""
    repository: str = ""
    branch: str = ""
    title: str = ""  # not public
    pid: int | None = None  # None once it has exited, or where it runs behind ssh or in a container
    model: str = ""
    version: str = ""
    session_id: str = ""
    transcript: str | None = None
    session_file: str | None = None  # where its client gives its status; not public
    progress: Progress | None = None
    tasks: tuple[Task, ...] = ()  # those that `progress` counts; not public, nor are the next four
    last_answer: str = ""
    changed_files: Mapping[str, float] = {}  # by path, when each was last changed; the latest last
    files_in_progress: Mapping[str, str] = {}  # by real path, those of them that it may still be working on
    shared_files: Mapping[str, tuple[str, ...]] = {}  # by path, the other agents that have one of those in progress
    counters: Counters | None = None  # None until the conversation's history has been read
    history_read_at: float | None = None  # when its counters last moved for any cause but fresh work
    state_seconds: Mapping[State, float] = {}  # up to `state_clock`
    need_seconds: float = 0.0  # in which it needed a person; likewise
    state_clock: float = 0.0  # Snapshot.clock when those two were last brought up to date
    context_tokens: int | None = None
    context_window: int | None = None  # in tokens, where the client gives it
    until_compaction: float | None = None  # the share of its room that the screen says is left before it compacts
    background_tasks: int | None = None
    limit_reset: float | None = None
    wakes_at: float | None = None  # when it goes on by itself, by its own schedule or after a usage limit
    open_command: str = ""  # set for a background session
    pending: tuple[ToolCall, ...] = ()  # calls with no result yet, subagents' too; not public
    watched: bool = False
    window_flags: frozenset[str] = frozenset()

    @property
    def project(self) -> str:
        return os.path.basename(self.cwd.rstrip("/"))

    @property
    def jump_command(self) -> str:
        """A shell line that brings a person to it."""
        return self.place.jump_command if self.place.pane else self.open_command

    @property
    def plain_name(self) -> str:
        """What its own team calls it."""
        return self.shared_name or self.name

    @property
    def names(self) -> tuple[str, ...]:
        """All that a setting may call it."""
        return (self.name, self.alias) if self.alias else (self.name,)

    def state_seconds_at(self, clock: float) -> Mapping[State, float]:
        spent = self.state_seconds.get(self.state, 0.0) + (clock - self.state_clock)
        return {**self.state_seconds, self.state: spent}

    def need_seconds_at(self, clock: float) -> float:
        return self.need_seconds + (clock - self.state_clock if self.needs_person else 0.0)

    @property
    def needs_person(self) -> bool:
        return self.need is not None and not self.need.is_quiet

    @property
    def lines(self) -> dict[str, int]:
        """The lines that it has `added` and `removed`. Empty if no log of its own has been read."""
        counters = self.counters
        if not counters or not (self.transcript or counters.tokens):
            return {}
        return {"added": counters.lines_added, "removed": counters.lines_removed}

    @property
    def is_resting(self) -> bool:
        """Whether it is `stuck` only by having stood at its prompt for long. People are shown it as idle."""
        return self.state is State.STUCK and self.reason == "idle"

    @property
    def context_ratio(self) -> float | None:
        used, window = self.context_tokens, self.context_window
        return min(used / window, 1.0) if used is not None and window else None

    @property
    def shares_files_with(self) -> list[str]:
        return sorted({name for names in self.shared_files.values() for name in names})

    @property
    def waiting_since(self) -> float:
        return self.need.since if self.need and self.needs_person else self.since

    @property
    def urgency(self) -> tuple[bool, int, float, str]:
        """A sort key: those who need a person, by state, the longest wait first."""
        state = State.IDLE if self.is_resting else self.state
        return (not self.needs_person, _BY_URGENCY.index(state), self.waiting_since, self.name)


_BY_URGENCY = (
    *(State.WAITING, State.ERROR, State.STUCK, State.COMPLETE, State.UNKNOWN, State.IDLE),
    *(State.TESTING, State.WORKING, State.READING, State.THINKING, State.EXITED),
)


class Said(Struct, frozen=True):
    """Text that reached an agent's own conversation while the supervisor was on. It is never a subagent's."""

    agent: Agent  # only who and where it was, when this was read
    role: Literal["prompt", "answer"]
    text: str
    at: float
    id: str
    mode: str = "act"  # the supervisor's, when this was read
    is_history: bool = False  # it is from before this client held the conversation, or before a change of mode


class Invocation(Struct, frozen=True, kw_only=True):
    """What is kept of how a client was started. It holds no prompt and no secret."""

    program: str = ""  # its path, unless it was found on PATH
    flags: tuple[str, ...] = ()  # with their values
    permission_flags: tuple[str, ...] = ()  # those that let it act unasked
    dropped_flags: tuple[str, ...] = ()  # the names of the others
    variables: Mapping[str, str] = {}  # PATH, HOME and the one that names the client's folder


class RosterEntry(Struct, frozen=True, kw_only=True):
    """One run of a client in a pane, with all that it takes to open it again. `core.roster` explains `status`."""

    id: str
    name: str
    kind: str
    place: Place
    server: str = ""  # the identity of its tmux server
    window_id: str = ""
    window_index: int = 0
    window_is_named: bool = False
    name_option: str = ""
    spec_option: str = ""
    cwd: str = ""
    folder: str = ""  # the client's own
    session_id: str = ""
    has_conversation: bool = False  # it has had a prompt
    pid: int | None = None  # None behind ssh or in a container
    process_start: str = ""
    started_at: float = 0.0
    invocation: Invocation = Invocation()
    status: Literal["running", "ending", "quit", "closed", "crashed", "lost", "lost_earlier"] = "running"
    ended_at: float = 0.0
    ended_before_server: bool = False  # its tmux server still answered


class Snapshot(Struct, frozen=True, kw_only=True):
    taken_at: float = 0.0  # 0 before the first look
    agents: Mapping[str, Agent] = {}  # by casefolded name
    servers: Mapping[str, Literal["up", "absent", "hung"]] = {}  # by socket path
    clock: float = 0.0  # seconds of watching, over all runs: it stands still during sleep and downtime
    malformed_lines: int = 0
    parser_errors: int = 0
    unpriced_tokens: Mapping[str, int] = {}  # by model, over all runs, departed agents' too
    limits: tuple[UsageLimit, ...] = ()  # by client, account and length of window; stale ones too
    usage: Mapping[UsageKey, float] = {}  # fresh work only, departed agents' too
    store_up: bool = True
    outbox: tuple[Said, ...] = ()  # what the supervisor has yet to take, in the order of reading; not public
    roster: Mapping[str, RosterEntry] = {}  # by id; not public

    def find(self, name: str) -> Agent | None:
        """The agent with that name, or else with that alias."""
        key = name.casefold()
        by_alias = (agent for agent in self.agents.values() if agent.alias and agent.alias == key)
        return self.agents.get(key) or min(by_alias, key=lambda agent: agent.state is State.EXITED, default=None)

    def needs(self, kinds: Container[str] = NEED_KINDS) -> list[tuple[Need, list[Agent]]]:
        """The open needs of those kinds, most urgent first, each with the agents that have it."""
        by_id: dict[str, tuple[Need, list[Agent]]] = {}
        having = [(key, each.need, each) for key, each in self.agents.items() if each.need and each.need.kind in kinds]
        for _, need, agent in sorted(having):
            by_id.setdefault(need.id, (need, []))[1].append(agent)
        return sorted(by_id.values(), key=lambda each: (NEED_KINDS.index(each[0].kind), each[0].since))

    def changed_since(self, earlier: Mapping[str, Agent]) -> list[tuple[Agent, Agent | None]]:
        """Each agent whose record is not the one in an earlier snapshot's `agents`, with that record if it had one."""
        return [(agent, before) for key, agent in self.agents.items() if (before := earlier.get(key)) is not agent]

    def by_urgency(self) -> list[Agent]:
        return sorted(self.agents.values(), key=lambda agent: agent.urgency)

    def is_overdue(self, now: float, poll_interval: float) -> bool:
        """Whether polling has stalled."""
        return now - self.taken_at > max(5.0, 3 * poll_interval)

    def is_stale(self, now: float, poll_interval: float) -> bool:
        return "hung" in self.servers.values() or self.is_overdue(now, poll_interval)


class Transition(Struct, frozen=True, gc=False):
    at: float
    state: State
    reason: str | None


class Changed(Struct, frozen=True):
    """An agent appeared (`previous` is None), or something in its record changed."""

    agent: Agent
    previous: Agent | None


class Removed(Struct, frozen=True):
    """A name left the snapshot: its agent aged out, or was renamed."""

    agent: Agent


NeedOutcome = Literal["moved_on", "seen", "dismissed", "expired"]


class NeedOpened(Struct, frozen=True):
    need: Need


class NeedEnded(Struct, frozen=True):
    need: Need
    outcome: NeedOutcome
    at: float


Event = Changed | Removed | Said | NeedOpened | NeedEnded
