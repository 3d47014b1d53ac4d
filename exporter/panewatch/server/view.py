"""What anyone may know of an agent: the record that the API, the WebSocket, Redis and `status` all give.

No screen, command or message text belongs in it, except where a function says that it is for a holder of the token.
"""

import os.path
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from panewatch.clients.answerable import reply_forms, why_unanswerable
from panewatch.model import TOKEN_TYPES, Agent, Changed, Counters, Event, Removed, Snapshot, State
from panewatch.printable import printable
from panewatch.server.hosts.view import HostView
from panewatch.server.need_view import need_view_of
from panewatch.text.visible import visible
from panewatch.usage_limit import LimitSource, UsageLimit

# The page's stylesheet and the dashboards have the same.
STATE_COLOURS = {
    State.THINKING: "#8F6FE8",
    State.READING: "#4FB6D8",
    State.WORKING: "#3D7FE0",
    State.TESTING: "#2BB3A3",
    State.WAITING: "#F2A61F",
    State.COMPLETE: "#4CAF62",
    State.IDLE: "#8A93A3",
    State.STUCK: "#E8692C",
    State.ERROR: "#E03E4E",
    State.EXITED: "#5A6070",
    State.UNKNOWN: "#B9A89A",
}


class Indicators(Struct, frozen=True, rename="camel"):
    """Each count is None until the conversation's history has been read."""

    files_written: int | None = None
    files_edited: int | None = None
    files_read: int | None = None
    bash_commands: int | None = None
    contemplations: int | None = None
    thinking_time: float | None = None
    errors: int | None = None
    task_spec_file: str | None = None


class NeedView(Struct, frozen=True):
    id: str
    kind: str
    since: float


class AgentView(Struct, frozen=True, rename="camel"):
    """A command may be asking an exporter that has yet to be restarted, so what a release added has a default."""

    name: str
    session: str
    state: State
    reason: str | None
    since: float
    needs_person: bool
    urgency: int  # the state's place in the order, from 0; it sorts after `needs_person` and before `since`
    progress: int | None
    progress_source: Literal["spec", "todo", "estimate"] | None
    tasks_done: int | None
    tasks_open: int | None
    indicators: Indicators
    tokens: dict[str, int] | None
    cost_dollars: float | None
    context_tokens: int | None
    background_tasks: int | None
    limit_reset: float | None
    kind: str
    model: str
    project: str
    socket: str
    window: str
    pane: str
    jump_command: str
    alias: str | None = None
    repository: str | None = None
    branch: str | None = None
    need: NeedView | None = None
    underlying_state: State | None = None
    underlying_reason: str | None = None
    cost_is_partial: bool = False
    priced_dollars: float | None = None
    read_failure: str | None = None
    wakes_at: float | None = None
    open_command: str | None = None
    actions: int | None = None
    unpriced_models: list[str] = []
    id: str | None = None
    is_resting: bool = False
    resting_since: float | None = None
    context_ratio: float | None = None
    until_compaction: float | None = None
    shares_files_with: list[str] = []
    host: str | None = None  # for another machine's agent, whose `socket` and `pane` mean nothing on this one
    out_of_date: bool = False  # its host is away or hung, and this is how it was last known

    @property
    def waiting_since(self) -> float:
        return self.need.since if self.need and self.needs_person else self.since

    @property
    def order(self) -> tuple[bool, bool, int, float, str]:
        """A sort key like `Agent.urgency`, which also puts what may be out of date after what is known."""
        return (not self.needs_person, self.out_of_date, self.urgency, self.waiting_since, self.name)


class LimitView(Struct, frozen=True, rename="camel"):
    """One window of one account. `ratio` and `forecast_at` are None unless the reading is fresh."""

    kind: str
    account: str
    window: str
    window_minutes: int
    fresh: bool
    ratio: float | None
    last_ratio: float  # as of `read_at`
    resets_at: float | None
    read_at: float
    source: LimitSource
    forecast_at: float | None


class Health(Struct, frozen=True, rename="camel"):
    """How far the agents' records can be trusted."""

    now: float
    taken_at: float
    stale: bool
    servers: dict[str, str]
    store_up: bool
    hosts: list[HostView] = []


def view_of(agent: Agent) -> AgentView:
    place, progress, counters = agent.place, agent.progress, agent.counters
    spec_file = printable(os.path.basename(progress.file)) if progress and progress.file else None
    is_partial = counters is not None and counters.is_cost_partial
    priced = round(sum(counters.dollars.values()), 4) if counters and counters.dollars else None
    return AgentView(
        name=printable(agent.name),
        session=printable(place.session),
        state=agent.state,
        reason=agent.reason,
        since=agent.since,
        needs_person=agent.needs_person,
        urgency=agent.urgency[1],
        progress=progress.percent if progress else None,
        progress_source=progress.source if progress else None,
        tasks_done=progress.done if progress else None,
        tasks_open=progress.open if progress else None,
        indicators=_indicators(counters, spec_file),
        tokens=_tokens(counters) if counters else None,
        # A part of the cost must not pass for the whole.
        cost_dollars=None if is_partial else priced,
        cost_is_partial=is_partial,
        priced_dollars=priced,
        context_tokens=agent.context_tokens,
        background_tasks=agent.background_tasks,
        limit_reset=agent.limit_reset,
        kind=agent.kind,
        model=printable(agent.model),
        project=printable(agent.project),
        socket=printable(place.socket),
        window=printable(place.window),
        pane=place.pane,
        jump_command=printable(agent.jump_command),
        alias=agent.alias or None,
        repository=printable(agent.repository) or None,
        branch=printable(agent.branch) or None,
        need=NeedView(agent.need.id, agent.need.kind, agent.need.since) if agent.need else None,
        underlying_state=agent.underlying_state,
        underlying_reason=agent.underlying_reason,
        read_failure=agent.read_failure,
        wakes_at=agent.wakes_at,
        open_command=printable(agent.open_command) or None,
        actions=counters.actions if counters else None,
        unpriced_models=[*map(printable, counters.unpriced_models)] if counters else [],
        id=agent.id or None,
        is_resting=agent.is_resting,
        resting_since=(agent.last_activity or agent.since) if agent.is_resting else None,
        context_ratio=None if (ratio := agent.context_ratio) is None else round(ratio, 4),
        until_compaction=agent.until_compaction,
        shares_files_with=[*map(printable, agent.shares_files_with)],
    )


def private_view_of(agent: Agent) -> dict[str, object]:
    """The record as a holder of the token gets it."""
    return {**msgspec.to_builtins(view_of(agent)), "title": printable(agent.title) or None, "cwd": printable(agent.cwd)}


def page_view_of(agent: Agent) -> dict[str, object]:
    """The record as a page that is signed in gets it."""
    return {**private_view_of(agent), "needDetail": need_view_of(agent.need, [agent]) if agent.need else None}


def detail_of(agent: Agent, clock: float) -> dict[str, object]:
    """All that is known of an agent, for a holder of the token. `clock` is the snapshot's."""
    counters, spent = agent.counters or Counters(), agent.state_seconds_at(clock)
    return {
        **page_view_of(agent),
        "replyForms": list(reply_forms(agent)),
        "cannotAnswer": why_unanswerable(agent),
        "lastAnswer": visible(agent.last_answer) or None,
        "changedFiles": [
            {"path": printable(path), "alsoChangedBy": [*map(printable, agent.shared_files.get(path, ()))]}
            for path in reversed([*agent.changed_files])
        ],
        "tasks": [{"text": printable(task.text), "done": task.done} for task in agent.tasks],
        "stateSeconds": {state.value: round(seconds, 3) for state, seconds in spent.items() if seconds},
        "needSeconds": round(agent.need_seconds_at(clock), 3),
        "tokensByModel": {printable(model): dict(used) for model, used in counters.tokens.items()},
        "dollarsByModel": {printable(model): round(cost, 4) for model, cost in counters.dollars.items()},
        "turns": counters.turns if agent.counters else None,
        "version": printable(agent.version) or None,
        "lastActivity": agent.last_activity or None,
    }


def views_of(snapshot: Snapshot) -> list[AgentView]:
    """Most urgent first."""
    return [view_of(agent) for agent in snapshot.by_urgency()]


def limit_views_of(snapshot: Snapshot, now: float) -> list[LimitView]:
    return [_limit_view(limit, limit.is_fresh(now)) for limit in snapshot.limits]


def health_of(snapshot: Snapshot, now: float, poll_interval: float, hosts: Iterable[HostView] = ()) -> Health:
    servers: dict[str, str] = {printable(socket): status for socket, status in snapshot.servers.items()}
    return Health(now, snapshot.taken_at, snapshot.is_stale(now, poll_interval), servers, snapshot.store_up, [*hosts])


def change_messages(events: Iterable[Event]) -> Iterator[tuple[str, bytes]]:
    """An agent's name and a JSON message, for each event that changes what the API would say."""
    for event in events:
        match event:
            case Changed(agent, previous):
                view = view_of(agent)
                if previous is None or view != view_of(previous):
                    message = {"type": "agent", "agent": view.name, **msgspec.to_builtins(view)}
                    yield view.name, msgspec.json.encode(message)
            case Removed(agent):
                name = printable(agent.name)
                yield name, msgspec.json.encode({"type": "removed", "agent": name, "state": agent.state})


def _limit_view(limit: UsageLimit, is_fresh: bool) -> LimitView:
    return LimitView(
        kind=limit.kind,
        account=printable(limit.account),
        window=limit.window,
        window_minutes=limit.minutes,
        fresh=is_fresh,
        ratio=limit.ratio if is_fresh else None,
        last_ratio=limit.ratio,
        resets_at=limit.resets_at,
        read_at=limit.read_at,
        source=limit.source,
        forecast_at=limit.forecast_at if is_fresh else None,
    )


def _indicators(counters: Counters | None, spec_file: str | None) -> Indicators:
    if counters is None:
        return Indicators(task_spec_file=spec_file)
    return Indicators(
        files_written=counters.files_written,
        files_edited=counters.files_edited,
        files_read=counters.files_read,
        bash_commands=counters.commands,
        contemplations=counters.thinking_blocks,
        thinking_time=round(counters.thinking_seconds, 1),
        errors=counters.tool_errors + counters.api_errors,
        task_spec_file=spec_file,
    )


def _tokens(counters: Counters) -> dict[str, int] | None:
    """None where no use was recorded, since an agent that is counted from its screen does not use 0."""
    by_model = counters.tokens.values()
    return {kind: sum(used[kind] for used in by_model) for kind in TOKEN_TYPES} if by_model else None
