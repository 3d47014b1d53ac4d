"""Defines the records of what the collectors saw of one agent at one moment. A recording is one of these, saved."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from panewatch.core.context_window import ContextSize
from panewatch.core.conversation import Conversation
from panewatch.core.facts import ClientProcess, Row, Screen, Session, Team
from panewatch.model import Counters, Place, Progress, Request, Task

# `detached`: the client may live, but its pane has closed or shows it no more.
Presence = Literal["running", "suspended", "detached", "gone"]


class Moment(NamedTuple):
    wall: float
    clock: float  # seconds of watching. Durations use it, as it neither steps nor runs during sleep.


class Project(Struct, frozen=True, kw_only=True):
    """What an agent's working directory holds."""

    repository: str = ""
    branch: str = ""
    spec: Progress | None = None
    spec_tasks: tuple[Task, ...] = ()


class Observation(Struct, frozen=True, kw_only=True):
    # The process, and tmux.
    process: ClientProcess
    presence: Presence = "running"
    can_see_tools: bool = True  # the commands that it runs are among its own processes
    cpu_seconds: float | None = None  # of those processes, once `AgentState.cpu_sample_due` has come
    # With those, for work that is out of sight: the bytes that it has received and its tools have written.
    traffic: int | None = None
    place: Place | None = None  # None if its pane has closed
    server: Literal["up", "hung", "lost"] = "up"
    window_flags: frozenset[str] = frozenset()
    last_input_at: float | None = None  # of the person's tmux client that shows the pane, if one was lately used

    # The screen.
    screen: Screen | None = None  # None until it has been captured
    screen_is_outdated: bool = False  # its log has grown since the capture
    screen_size: str = ""
    request: Request | None = None  # what its client makes of the dialog on the screen, with the pending calls
    rows: Sequence[Row] | None = None  # given when they may have changed, for an agent that has no log

    # The client's own records.
    session: Session | None = None
    session_file: str | None = None  # where that is read from
    session_id: str = ""
    log: str | None = None  # the location of its conversation's log
    conversation: Conversation | None = None  # None until that has been read to its end
    lone_request: Request | None = None  # what its only pending call would do, while a dialog is out of sight
    is_catching_up: bool = False
    tasks: Sequence[Task] = ()  # the client's task files
    real_paths: Mapping[str, str] = {}  # of the files that it has changed, as far as they are known
    noted_context_size: ContextSize | None = None  # as it told its status line
    team: Team | None = None  # the one that it leads, by the team's own file
    has_watched_lead: bool = False  # it is a teammate, and its lead is an agent too

    # Its share of its conversations' figures.
    counters: Counters = Counters()
    counters_before: Counters = Counters()  # as they stood when this client was found
    counters_jumped: bool = False  # since the last step, they have taken in history or changed with the prices

    project: Project | None = None  # None until it has been read
    read_failure: str | None = None  # why some of this is out of date
    unwatched_since: float | None = None  # when the exporter stopped, in the first observation after a restart
    dismissed: str | None = None  # the id of a need that the person has dismissed
    marked_seen: str | None = None  # the id of one that the page has shown to the person

    @property
    def is_alive(self) -> bool:
        return self.presence in ("running", "suspended")

    @property
    def cwd(self) -> str:
        return (self.session and self.session.cwd) or self.process.cwd
