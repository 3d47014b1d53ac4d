"""Holds what is remembered of an agent from one step to the next."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from panewatch.core.digest import digest
from panewatch.core.facts import ClientProcess
from panewatch.core.names import NameSources
from panewatch.core.needs import Episode
from panewatch.core.observation import Moment
from panewatch.core.screen_counts import ScreenCounts, added
from panewatch.core.timeline import Timeline
from panewatch.model import Counters, Need, Place, State


class TimeSpent(Struct, frozen=True, kw_only=True):
    """Seconds of watching, up to `clock`."""

    clock: float = 0.0
    by_state: Mapping[State, float] = {}
    in_need: float = 0.0


class ClientState(Struct, frozen=True, kw_only=True):
    """What concerns the process that is now in the agent's pane. The next client there begins with a new one."""

    process: ClientProcess
    session_id: str = ""
    had_session_file: bool = False
    log: str | None = None
    last_entry_at: float | None = None  # of its log, at the last step
    switched_at: float = 0.0  # when it last took up another conversation, whose past is then history
    was_cut_off: bool = False  # it has exited, and did so in mid-turn
    lost_server: bool = False

    @property
    def history_until(self) -> float:
        """What its log holds from before this time is no work of this client's."""
        return max(self.process.started_at if self.process.launch.resumes else 0.0, self.switched_at)


class Samples(Struct, frozen=True, kw_only=True):
    """What the next observation is compared with. None of it is saved."""

    first_clock: float | None = None  # of the first step with this client, in this run of the exporter
    is_settled: bool = False  # its log and its spec have been read since then
    counters_are_ready: bool = False
    is_need_deferred: bool = False  # since a gap in the watching, it has not been possible to tell its need
    is_cleared: bool = False  # the screen last showed no conversation; see Screen.shows_conversation
    still: int | None = None  # see Screen.still
    background_tasks: int = 0
    cpu: tuple[float, float] | None = None  # a clock, and the CPU seconds that its tools had used by then
    is_out_of_sight: bool = False  # it is busy with something that no screen shows
    traffic: int | None = None  # see Observation.traffic; taken with `cpu`


class AgentState(Struct, frozen=True, kw_only=True):
    id: str
    server: str  # the identity of its tmux server
    place: Place
    client: ClientState
    name: str = ""
    alias: str = ""
    name_sources: NameSources = NameSources()
    repository: str = ""
    branch: str = ""
    timeline: Timeline = Timeline()
    episode: Episode | None = None
    was_watched: bool = False
    time_spent: TimeSpent = TimeSpent()
    screen_counts: ScreenCounts = ScreenCounts()
    history_read_at: float | None = None

    # These are not saved.
    samples: Samples = Samples()
    due: float = 0.0  # the clock at which it must be stepped again, even if nothing has changed
    cpu_sample_due: float = float("inf")  # likewise, for an observation with `cpu_seconds`
    is_expired: bool = False  # it has exited, and there is no more reason to show it

    @property
    def has_exited(self) -> bool:
        return self.timeline.state is State.EXITED

    @property
    def need(self) -> Need | None:
        return self.episode.need if self.episode and self.episode.is_open else None

    @property
    def needs_person(self) -> bool:
        return self.need is not None and not self.need.is_quiet

    @property
    def checkpoint(self) -> tuple[object, ...]:
        """What must be on disk before anyone is shown it. The rest changes at every step, and may lag."""
        timeline, client = self.timeline, replace(self.client, last_entry_at=None)
        shown = (timeline.state, timeline.reason, timeline.since, timeline.held and timeline.held.state)
        who = (self.name, self.alias, self.name_sources, self.place, self.repository, self.branch, client)
        return who, shown, self.episode, self.was_watched, self.time_spent, self.screen_counts, self.history_read_at


def first_state(server: str, place: Place, process: ClientProcess, now: Moment) -> AgentState:
    return AgentState(
        id=digest(place.socket, server, place.pane, process.identity),
        server=server,
        place=place,
        client=ClientState(process=process),
        time_spent=TimeSpent(clock=now.clock),
        screen_counts=ScreenCounts(first_rows_are_history=process.launch.resumes),
    )


def time_spent_until(state: AgentState, now: Moment) -> TimeSpent:
    spent, present = state.time_spent, state.timeline.state
    elapsed = now.clock - spent.clock
    by_state = {**spent.by_state, present: spent.by_state.get(present, 0.0) + elapsed}
    return TimeSpent(clock=now.clock, by_state=by_state, in_need=spent.in_need + elapsed * state.needs_person)


def continued(state: AgentState, exited: AgentState, logged: Counters, now: Moment) -> AgentState:
    """`state`, with the totals of the exited agent whose conversation it has resumed. `logged` are that one's."""
    own, earlier = state.time_spent, time_spent_until(exited, now)
    by_state = {each: own.by_state.get(each, 0.0) + earlier.by_state.get(each, 0.0) for each in State}
    carried = added(state.screen_counts.carried, exited.screen_counts.beyond(logged))
    return replace(
        state,
        time_spent=replace(own, by_state=by_state, in_need=own.in_need + earlier.in_need),
        screen_counts=replace(state.screen_counts, carried=carried),
    )
