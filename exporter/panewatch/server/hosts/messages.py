"""What another machine's exporter may send. Anything else is refused, and no text passes that could steer a display."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from panewatch.model import NEED_KINDS, ReplyForm, State
from panewatch.printable import printable
from panewatch.server.view import AgentView
from panewatch.text.visible import visible

MOST_BYTES = 16 * 1024 * 1024  # in one message or reply, and in all of a host's records together
MOST_RECORD_BYTES = 512 * 1024
MOST_AGENTS = 5000
_LARGEST_NUMBER = 1e18
_LATEST_TIME = 1e11
LONGEST_NAME = 200
# The keys whose text has several lines.
_PROSE = frozenset({"text", "command", "path", "description", "warning", "diff", "plan", "lastAnswer"})

Shape = TypeVar("Shape")
_Id = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]
_Time = Annotated[float, Meta(ge=0, le=_LATEST_TIME)]
_Sentence = Annotated[str, Meta(max_length=2000)]


class Unreadable(Exception):
    """The host has sent what this version does not understand. The error never quotes it, since it may be private."""


class _Message(Struct, frozen=True, rename="camel"):
    pass


class FarOption(_Message, frozen=True):
    label: str
    effect: Literal["once", "widens", "refuse", "other"]
    description: str


class FarQuestion(_Message, frozen=True):
    text: str
    header: str
    options: list[FarOption]
    takes_several: bool


class FarRequest(_Message, frozen=True):
    tool: str
    command: str
    path: str
    description: str
    warning: str
    diff: str
    plan: str
    is_cut: bool
    options: list[FarOption]
    questions: list[FarQuestion]


class FarNeed(_Message, frozen=True):
    id: _Id
    kind: str
    since: _Time
    agent: str
    agents: list[str]
    text: str
    options: list[str]
    request: FarRequest | None
    reply_forms: list[ReplyForm]
    cannot_answer: _Sentence | None
    mark: _Id
    is_seen: bool
    host: str | None = None
    out_of_date: bool = False


class FarRecord(AgentView, frozen=True, kw_only=True):
    """An agent's record as a holder of the token gets it."""

    title: str | None
    cwd: str
    need_detail: FarNeed | None

    def __post_init__(self) -> None:
        need, detail = self.need, self.need_detail
        times = (self.since, self.limit_reset, self.wakes_at, self.resting_since)
        is_sound = (
            0 < len(self.name) <= LONGEST_NAME
            and (need and (need.id, need.kind, need.since)) == (detail and (detail.id, detail.kind, detail.since))
            and (need is None or need.kind in NEED_KINDS)
            and self.needs_person == (need is not None and need.kind != "review")
            and all(0 <= (each or 0) <= _LATEST_TIME for each in times)
            and (self.tasks_done is None or None not in (self.tasks_open, self.progress))
        )
        if not is_sound:
            raise ValueError("the record is not sound")


class _ChangedFile(_Message, frozen=True):
    path: str
    also_changed_by: list[str]


class _Task(_Message, frozen=True):
    text: str
    done: bool


class FarDetail(FarRecord, frozen=True, kw_only=True):
    reply_forms: list[ReplyForm]
    cannot_answer: _Sentence | None
    last_answer: str | None
    changed_files: list[_ChangedFile]
    tasks: list[_Task]
    state_seconds: dict[State, float]
    need_seconds: float
    tokens_by_model: dict[str, dict[str, int]]
    dollars_by_model: dict[str, float]
    turns: int | None
    version: str | None
    last_activity: _Time | None


class FarScreen(_Message, frozen=True):
    text: str
    taken_at: _Time


class _Progress(Struct, frozen=True):
    source: str
    ratio: float
    done: int | None
    open: int | None


class FarExplanation(Struct, frozen=True):
    """The parts of `explain --json` that an agent's record does not hold."""

    state: State
    reason: str | None
    evidence: list[str]
    counters: dict[str, int | float | dict[str, int]]
    progress: _Progress | None

    def __post_init__(self) -> None:
        for name, value in self.counters.items():
            if not name.endswith("_total") or isinstance(value, dict) != (name == "tokens_total"):
                raise ValueError("a counter is not sound")


class FarOutcome(_Message, frozen=True):
    outcome: Literal["answered", "unconfirmed"]
    message: str


class FarRefusal(_Message, frozen=True):
    error: str
    code: _Id | None = None


class FarHealth(_Message, frozen=True):
    now: _Time
    taken_at: _Time
    stale: bool
    servers: dict[str, str]
    signed_in: bool
    exporter_id: _Id
    supervisor: _Id


class Envelope(Struct, frozen=True):
    """The outside of a WebSocket message. Records are read one by one, so that a bad one does not spoil the rest."""

    type: Literal["snapshot", "agent", "removed", "health"]
    agent: str = ""
    agents: Annotated[list[Raw], Meta(max_length=MOST_AGENTS)] = []


class _Named(Struct, frozen=True):
    name: str


def name_in(record: Raw) -> str:
    """Returns the name in a record that cannot be read as a whole, or else nothing."""
    try:
        return decoded(record, _Named).name
    except Unreadable:
        return ""


def envelope_of(data: bytes) -> Envelope:
    try:
        return msgspec.json.decode(data, type=Envelope)
    except (ValueError, RecursionError):
        raise Unreadable from None


def decoded(data: bytes | Raw, shape: type[Shape]) -> Shape:
    """Keeps only the keys that `shape` has, and makes their text safe to show."""
    try:
        checked = msgspec.to_builtins(msgspec.json.decode(data, type=shape))
        return msgspec.convert(_safe(checked, ""), shape)
    except (ValueError, RecursionError):
        raise Unreadable from None


def _safe(value: Any, key: str) -> Any:
    if isinstance(value, str):
        return visible(value) if key in _PROSE else printable(value)
    if isinstance(value, dict):
        return {printable(name): _safe(each, name) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_safe(each, "") for each in value]
    if value is not None and abs(value) >= _LARGEST_NUMBER:
        raise ValueError("a number is out of range")
    return value
