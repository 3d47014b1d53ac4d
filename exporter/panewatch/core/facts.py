"""Defines the records of what a screen, a session file or a process says."""

from typing import Literal

from msgspec import Struct

from panewatch.core.context_window import ContextSize
from panewatch.model import Option, State
from panewatch.usage_limit import LimitReading


class Row(Struct, frozen=True):
    """A settled row of output, by which an agent with no transcript is counted."""

    text: str
    counts: tuple[tuple[str, float], ...] = ()  # a field of model.Counters, and what the row adds to it


class ShownLimit(Struct, frozen=True):
    minutes: int  # the length of its window
    ratio: float
    reset: str  # in the client's words, or empty


class ShownUsage(Struct, frozen=True, kw_only=True):
    """What a client itself draws of its usage limits and its context."""

    limits: tuple[ShownLimit, ...] = ()
    are_fetched: bool = False  # it asked for those figures in order to show them; else they came with a response
    context_window: int | None = None  # in tokens
    until_compaction: float | None = None  # the share that is left of the room before it compacts by itself


class ShownTotals(Struct, frozen=True):
    """The tokens that a client says its conversation has used. Each is the range of counts that it would show so."""

    input: range
    output: range


class StatusNote(Struct, frozen=True):
    """What a client has told its status line."""

    session_id: str
    folder: str  # the client's own; empty for the usual one
    limits: tuple[LimitReading, ...]
    context_size: ContextSize | None


class Screen(Struct, frozen=True, kw_only=True):
    """The live part of a screen. A client reports `idle` at its prompt, and the core weighs `answer`."""

    state: State | None = None  # None if nothing was recognised
    reason: str | None = None
    rule: str = ""  # the name of the rule or pattern that decided
    line: str = ""  # the text that it matched; for a usage limit, with the reset time
    # The client's own furniture is the last thing in the pane. Behind ssh, this is what makes a pane an agent.
    is_client: bool = False
    lingers: bool = False  # the row that decided stays after its tool has ended, or is a guess: a log knows better
    may_be_streaming: bool = False  # it would look the same while an answer streams, so a transcript knows better
    may_be_half_drawn: bool = False  # a capture in the middle of a redraw would look the same
    # False if it stands at its welcome, as after `/new`. None if that cannot be told, as behind a dialog.
    shows_conversation: bool | None = None
    dialog: str = ""  # what a dialog asks, without its options
    options: tuple[Option, ...] = ()  # what a dialog offers, in the order drawn
    decisions: int = 0  # how many answers to earlier dialogs are drawn above this one
    answer: str = ""  # the last output, if that is an answer
    answer_is_guess: bool = False  # other output looks the same, so a log knows better
    # Equal for two frames between which nothing advanced: no spinner or timer is in it, but a token count is.
    still: int = 0
    background_tasks: int | None = None
    tasks: tuple[int, int] | None = None  # done and total, from the client's task panel
    goes_on_after_limit: bool = False
    # Set if the dialog is one that the person opened and that holds up nothing: what shows around it.
    behind: "Screen | None" = None
    is_picker: bool = False  # such a dialog offers a choice, where another only shows something
    awaits_lead: bool = False  # the dialog itself is in the pane of its team's lead
    lists_sessions: bool = False  # it is the list of background sessions, and no conversation
    session_name: str = ""  # if it shows one
    shown_usage: ShownUsage | None = None
    totals: ShownTotals | None = None


class Session(Struct, frozen=True, kw_only=True):
    """A file in which a running client describes itself."""

    id: str
    cwd: str = ""
    version: str = ""
    process_start: str = ""  # in the system's ticks; it tells the client from a later process with its pid
    started_at: float = 0.0
    status: Literal["idle", "busy", "waiting"] | None = None
    waiting_for: str | None = None  # one of model.REASONS[State.WAITING]
    status_at: float = 0.0
    title: str = ""
    given_name: str = ""  # what the person named it
    background_shell: bool = False
    headless: bool = False
    job: str = ""  # set for a background session: the id by which a terminal opens it
    is_spare: bool = False  # a process that is kept ready for the next background session
    is_on_show: bool = True  # some terminal shows it
    name: str = ""  # as the client shows it, whoever made it up
    moved_to_job: str = ""  # its conversation goes on in that background session, and it only shows such sessions


class Team(Struct, frozen=True, kw_only=True):
    """A lead and the teammates that it has started."""

    name: str
    lead_session_id: str = ""
    lead_pid: int | None = None
    began_at: float = 0.0
    has_panes: bool = False  # some teammate is a client of its own
    at_work: int = 0  # how many of those are in a turn


class Launch(Struct, frozen=True, kw_only=True):
    """What a client's arguments say."""

    is_agent: bool = True  # False for the likes of `claude mcp serve`
    session_id: str | None = None  # the conversation that it was told to resume or to create
    resumes: bool = False  # it may take up an old transcript
    headless: bool = False  # it runs one prompt and draws nothing
    given_name: str = ""  # what the person named it
    teammate_id: str = ""  # set if a team's lead started it
    lead_session_id: str = ""


class ClientProcess(Struct, frozen=True, kw_only=True):
    """A client that was found in a pane."""

    kind: str
    # `hidden` runs on this machine's disk but in a process table that we cannot see. `remote` is behind ssh.
    where: Literal["local", "hidden", "remote"]
    pid: int | None = None
    process_start: str = ""  # with the pid, this names one process for good
    started_at: float = 0.0
    cwd: str = ""
    folder: str = ""  # the client's own, such as ~/.claude
    launch: Launch = Launch()
    job: str = ""  # see Session.job
    open_command: str = ""  # a shell line that shows that background session

    @property
    def identity(self) -> tuple[str, str, int | None, str]:
        return self.kind, self.where, self.pid, self.process_start


class Viewer(Struct, frozen=True, kw_only=True):
    """A client in a pane that holds no conversation, but shows a background session or the list of them."""

    kind: str
    folder: str
    opened: str = ""  # the id or name of the one that it began with
