"""What a screen, a session file, a command line or the head of a transcript says."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from panewatch.model import State


class Row(Struct, frozen=True):
    """A settled row of output, by which an agent with no transcript is counted."""

    text: str
    counts: tuple[tuple[str, float], ...] = ()  # a field of model.Counters, and what the row adds to it


class Screen(Struct, frozen=True, kw_only=True):
    """The live part of a screen. A client reports `idle` at its prompt, and the tracker weighs `answer`."""

    state: State | None = None  # None if nothing was recognised
    reason: str | None = None
    rule: str = ""  # the name of the rule or pattern that decided
    line: str = ""  # the text that it matched; for a usage limit, with the reset time
    # The client's own furniture is the last thing in the pane. Behind ssh, this is what makes a pane an agent.
    is_client: bool = False
    lingers: bool = False  # the row that decided stays after its tool has finished, so a transcript knows better
    answer: str = ""  # the last output, if that is an answer
    # Equal for two frames between which nothing advanced: no spinner or timer is in it, but a token count is.
    still: int = 0
    background_tasks: int | None = None
    tasks: tuple[int, int] | None = None  # done and total, from the client's task panel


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
    background_shell: bool = False
    headless: bool = False


class Launch(Struct, frozen=True, kw_only=True):
    """What a client's arguments say."""

    is_agent: bool = True  # False for the likes of `claude mcp serve`
    session_id: str | None = None  # the conversation that it was told to resume or to create
    resumes: bool = False  # it may take up an old transcript
    headless: bool = False  # it runs one prompt and draws nothing


class Header(Struct, frozen=True, kw_only=True):
    """Whose a transcript is."""

    session_id: str
    cwd: str = ""
    started_at: float = 0.0
    parent_id: str | None = None  # set for a subagent's


class Search(Struct, frozen=True):
    """Files to look for: a glob, which may hold slashes, under a folder that is taken literally."""

    folder: Path
    pattern: str
    shared: bool = False  # other conversations' subagents match too, so each file's header must be checked
