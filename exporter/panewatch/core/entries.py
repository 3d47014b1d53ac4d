"""Defines the records of what a transcript says, in no client's own terms.

Whatever is counted has an `id`, and is counted once per id over all files and runs. So a record that a fork or a
subagent's log repeats must keep its id, and an id must not recur in another conversation. Where a server chooses
a response's id, and so may repeat it, `Usage.marks` tells the responses apart.
"""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from panewatch.core.context_window import ContextSize
from panewatch.model import ToolCall
from panewatch.usage_limit import LimitReading

# Far more than any client runs at once. It only bounds what a damaged log can cost.
MOST_AT_ONCE = 10_000


class Entry(Struct, frozen=True, kw_only=True):
    at: float  # 0 if the record has no time
    side: bool = False  # a subagent's, kept in its parent's file


class About(Entry, frozen=True):
    """Whichever of these a record reveals."""

    version: str = ""
    model: str = ""
    context_window: int | None = None  # in tokens
    cwd: str = ""  # the directory that the conversation belongs to
    branch: str | None = None  # in git; empty for none


class Titled(Entry, frozen=True):
    title: str
    by_person: bool = False


class Prompt(Entry, frozen=True):
    """Something that sets the model going. Only a `typed` one is a turn."""

    id: str
    text: str
    typed: bool = True


class Answer(Entry, frozen=True):
    id: str
    text: str
    final: bool | None = None  # whether it ends the turn; None if the client does not say


class Thought(Entry, frozen=True):
    id: str
    seconds: float


class Marks(Struct, frozen=True, gc=False):
    """What tells apart two responses with one id, and is the same in every copy of each. 0 is for what is not known."""

    request: int  # a checksum of the request's id
    prompt: int  # the size of its prompt, as first reported
    day: int  # on which it began, counted from 1970
    repeat: int  # its time in milliseconds, if nothing else tells it from the response before


class Usage(Entry, frozen=True):
    """One API response's tokens. The four kinds do not overlap. It may recur with higher figures, which then stand."""

    id: str
    model: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, at a higher price
    tier: str = ""  # the service tier or speed, unless it is the standard one
    region: str = ""  # where the request was confined to, if anywhere
    searches: int = 0  # paid searches of the web
    last_prompt: int = 0  # the size of the last, if the server ran several prompts and the tokens are their sum
    marks: Marks | None = None  # None if the id is enough

    @property
    def prompt_size(self) -> int:
        return self.last_prompt or self.input + self.cache_read + self.cache_write


class Called(Entry, frozen=True):
    call: ToolCall
    written: str = ""  # the old and new text of a write or an edit, to tell whether it touched a checkbox


class Result(Entry, frozen=True):
    call_id: str
    outcome: Literal["ok", "failed", "rejected"]
    text: str = ""  # of a failure, to tell one from the next
    answers: tuple[str, ...] = ()  # the person's, one for each question that the call asked
    lines_added: int = 0  # by a write or an edit that succeeded
    lines_removed: int = 0
    printed: str = ""  # what a command printed, if `text.deliveries.delivery_output` keeps that


class PullRequest(Entry, frozen=True):
    """The client has linked the conversation to one."""

    url: str


class TurnEnded(Entry, frozen=True):
    background_agents: int | None = None


class Interrupted(Entry, frozen=True):
    pass


class ShellCommand(Entry, frozen=True):
    """The person ran one from the prompt, so no turn was under way."""


class Compacted(Entry, frozen=True):
    context_tokens: int | None = None


class Retrying(Entry, frozen=True):
    seconds: float  # until the next attempt


class ApiError(Entry, frozen=True):
    """The client gave up."""

    id: str
    reason: str  # one of model.REASONS[State.ERROR]
    text: str
    limit_reset: float | None = None


class Tasks(Entry, frozen=True):
    """A change to the client's own list: by id, True for done, False for open and None for deleted."""

    tasks: Mapping[str, bool | None]
    whole: bool = False  # it replaces the list
    texts: Mapping[str, str] = {}  # by id, for those whose words it gives


class BackgroundStarted(Entry, frozen=True):
    id: str
    is_agent: bool


class BackgroundEnded(Entry, frozen=True):
    id: str


class Scheduled(Entry, frozen=True):
    """The client will set the model going by itself."""

    id: str
    next_at: float | None  # None once it is cancelled, or has run for the last time


class LimitWait(Entry, frozen=True):
    """The client has set itself to go on once a usage limit resets, or has given that up."""

    goes_on: bool


class LimitsRead(Entry, frozen=True):
    """The client has logged how much of its usage limits is used. That is no step of the work, so its `at` is 0."""

    readings: tuple[LimitReading, ...]


class ContextSized(Entry, frozen=True):
    """The client has shown the size of its context window. None says that the size may have changed since."""

    size: ContextSize | None


class TeammateStarted(Entry, frozen=True):
    team: str
    in_pane: bool  # as a client of its own, and not inside the lead's process


class MovedToBackground(Entry, frozen=True):
    session_id: str  # under which the conversation goes on


class Malformed(Exception):
    """A line that is not a record at all. A record of an unknown type is not malformed."""
