"""The metrics of agents and of the exporter itself. The metrics page of the docs is generated from them."""

import platform
from collections.abc import Callable, Mapping
from typing import NamedTuple

from panewatch import __version__
from panewatch.core.roster import to_resume
from panewatch.hub import JobRecord
from panewatch.model import DOLLARS, WINDOW_FLAGS, Agent, Snapshot, State
from panewatch.server.metrics.family import Family, Reading
from panewatch.usage_limit import UsageLimit


def _agent(name: str, help: str, read: Callable[[Agent], Reading], *labels: str) -> Family[Agent]:
    return Family(f"panewatch_agent_{name}", help, read, labels)


def _counted(field: str, help: str) -> Family[Agent]:
    return _agent(f"{field}_total", help, lambda agent: getattr(agent.counters, field, None))


def _info(agent: Agent) -> Reading:
    place = agent.place
    where = (place.socket, place.session, place.window, place.pane, agent.project)
    return {(agent.kind, *where, agent.model, agent.version, agent.session_id, agent.repository, agent.branch): 1}


def _tasks(agent: Agent) -> Reading:
    progress = agent.progress
    if not progress or progress.done is None or progress.open is None:
        return None
    return {("done",): progress.done, ("open",): progress.open}


def _tokens(agent: Agent) -> Reading:
    by_model = agent.counters.tokens.items() if agent.counters else ()
    return {(model, kind): count for model, counts in by_model for kind, count in counts.items()}


# These two move with the clock alone, so they are read from an agent whose times are brought up to the present.
NEED_SECONDS = _agent(
    "need_seconds_total",
    "Seconds in which it needed a person, while it was watched. A `review` is left out, as is sleep.",
    lambda agent: agent.need_seconds,
)
STATE_SECONDS = _agent(
    "state_seconds_total",
    "Seconds spent in each state while it was watched. Sleep is left out.",
    lambda agent: {(state,): agent.state_seconds.get(state, 0.0) for state in State},
    "state",
)

AGENT_METRICS: tuple[Family[Agent], ...] = (
    _agent(
        "info",
        "Always 1. The client, the pane, the last part of the directory, the conversation, and where it is in git.",
        _info,
        *("kind", "socket", "session", "window", "pane", "project", "model", "version", "session_id"),
        *("repository", "branch"),
    ),
    _agent(
        "state",
        "1 for the present state, and 0 for each other.",
        lambda agent: {(state,): state is agent.state for state in State},
        "state",
    ),
    _agent(
        "state_reason",
        "1, and there only while the state has a reason.",
        lambda agent: {(agent.state, agent.reason): 1} if agent.reason else None,
        *("state", "reason"),
    ),
    _agent("state_since_timestamp_seconds", "When the present state began.", lambda agent: agent.since),
    _agent("last_activity_timestamp_seconds", "When anything last advanced.", lambda agent: agent.last_activity),
    STATE_SECONDS,
    _agent(
        "need_since_timestamp_seconds",
        "When its open need began, and there only while it has one. A new need has a new value.",
        lambda agent: {(agent.need.kind,): agent.need.since} if agent.need else None,
        "kind",
    ),
    _agent(
        "need_info",
        "1 while it has an open need. `need` is the id, which `panewatch answer` and the page's links take.",
        lambda agent: {(agent.need.id,): 1} if agent.need else None,
        "need",
    ),
    _agent("needs_person", "1 while it has an open need, other than a `review`.", lambda agent: agent.needs_person),
    NEED_SECONDS,
    _agent(
        "server_lost",
        "1, and there only for an agent that crashed because its tmux server went away.",
        lambda agent: {(agent.place.socket,): 1} if agent.lost_server else None,
        "socket",
    ),
    _agent(
        "progress_ratio",
        "Progress from 0 to 1, by a spec, the client's own todo list, or an estimate.",
        lambda agent: {(agent.progress.source,): agent.progress.ratio} if agent.progress else None,
        "source",
    ),
    _agent("tasks", "Tasks that are done and that are open. Absent for an estimate.", _tasks, "status"),
    _agent(
        "tasks_own",
        "1 if those tasks are plainly the agent's own, 0 for a shared list. Absent for an estimate.",
        lambda agent: agent.progress.own if agent.progress and agent.progress.source != "estimate" else None,
    ),
    _counted("files_written", "Calls that wrote a file, and succeeded."),
    _counted("files_edited", "Calls that edited a file, and succeeded."),
    _agent(
        "lines_total",
        "Lines that those calls `added` and `removed`. Absent with no transcript, since a screen does not show them.",
        lambda agent: {(change,): count for change, count in agent.lines.items()},
        "change",
    ),
    _agent(
        "shared_files",
        "Files that both it and another live agent have lately changed. There only while there are some.",
        lambda agent: len(agent.shared_files) or None,
    ),
    _counted("files_read", "Calls that read a file, and succeeded."),
    _counted("commands", "Shell commands that ran, failed ones too."),
    _counted("tool_errors", "Tool calls that failed. One that a person rejected is no failure."),
    _counted("api_errors", "API errors on which the client gave up. Retries are not counted."),
    _counted("turns", "Prompts that were typed."),
    _counted("thinking_seconds", "Seconds of thinking. An estimate where the client does not record them."),
    _counted("thinking_blocks", "Blocks of thinking."),
    _agent("tokens_total", "Tokens: input, output, cache_read and cache_write.", _tokens, "model", "token_type"),
    _agent(
        "cost_dollars_total",
        "What those tokens would cost at list prices. Absent for an unknown model.",
        lambda agent: {(model,): cost for model, cost in agent.counters.dollars.items()} if agent.counters else None,
        "model",
    ),
    _agent(
        "cost_partial",
        "1 if it has used a model with no price, so that its cost is only a part of the whole.",
        lambda agent: agent.counters.is_cost_partial if agent.counters else None,
    ),
    _agent(
        "history_read_timestamp_seconds",
        "When the counters last took in history, a new name or new prices. A change at that time is no fresh work.",
        lambda agent: agent.history_read_at,
    ),
    _agent(
        "context_tokens", "Input tokens of the latest request, cached ones too.", lambda agent: agent.context_tokens
    ),
    _agent(
        "context_ratio",
        "How full its context is, from 0 to 1. There only where the client has given the window's size.",
        lambda agent: agent.context_ratio,
    ),
    _agent("background_tasks", "Shells and agents that run in the background.", lambda agent: agent.background_tasks),
    _agent(
        "limit_reset_timestamp_seconds", "When the usage limit that it hit resets.", lambda agent: agent.limit_reset
    ),
    _agent(
        "wake_timestamp_seconds",
        "When it goes on by itself: by its own schedule, or after a usage limit. There only while it waits for that.",
        lambda agent: agent.wakes_at,
    ),
    _agent(
        "background_session",
        "1, and there only for a session that runs in the background, whether or not a pane shows it.",
        lambda agent: 1 if agent.open_command else None,
    ),
    _agent(
        "watched",
        "1 while a person's tmux client shows the pane and was used in the last 2 minutes.",
        lambda agent: agent.watched,
    ),
    _agent(
        "window_flag",
        "The flags of its tmux window: active, bell, last and silence.",
        lambda agent: {(flag,): flag in agent.window_flags for flag in WINDOW_FLAGS},
        "flag",
    ),
)


class Exporter(NamedTuple):
    snapshot: Snapshot
    jobs: Mapping[str, JobRecord]
    is_stale: bool
    now: float


def _seen(name: str, help: str, read: Callable[[Snapshot], Reading], *labels: str) -> Family[Exporter]:
    """Absent until the first look, so that a restart never shows a false 0."""
    return Family(f"panewatch_{name}", help, lambda it: read(it.snapshot) if it.snapshot.taken_at else None, labels)


def _limit(
    name: str, help: str, read: Callable[[UsageLimit], float | None], *, when_stale: bool = False
) -> Family[Exporter]:
    def read_all(it: Exporter) -> Reading:
        shown = (limit for limit in it.snapshot.limits if when_stale or limit.is_fresh(it.now))
        return {(each.kind, each.account, each.window): value for each in shown if (value := read(each)) is not None}

    return Family(f"panewatch_usage_limit_{name}", help, read_all, ("kind", "account", "window"))


def _job(name: str, help: str, read: Callable[[JobRecord], float]) -> Family[Exporter]:
    return Family(
        f"panewatch_job_{name}", help, lambda it: {(job,): read(each) for job, each in it.jobs.items()}, ("job_name",)
    )


EXPORTER_METRICS: tuple[Family[Exporter], ...] = (
    Family(
        "panewatch_build_info",
        "Always 1. The versions of panewatch and of Python.",
        lambda _: {(__version__, platform.python_version()): 1},
        ("version", "python_version"),
    ),
    _seen("tmux_up", "1 if at least one tmux server answers.", lambda snapshot: "up" in snapshot.servers.values()),
    _seen(
        "tmux_server_up",
        "1 if this tmux server answers.",
        lambda snapshot: {(socket,): status == "up" for socket, status in snapshot.servers.items()},
        "socket",
    ),
    Family("panewatch_stale", "1 while a tmux server hangs or polling has stopped.", lambda it: it.is_stale),
    _seen("agents", "The agents that are shown, exited ones too.", lambda snapshot: len(snapshot.agents)),
    _seen(
        "agents_failed",
        "Agents that could not be read in the last poll.",
        lambda snapshot: sum(agent.read_failure is not None for agent in snapshot.agents.values()),
    ),
    _seen(
        "agents_resumable",
        "Agents that crashed, or were lost with tmux or the machine, and that `resume --all` would bring back.",
        lambda snapshot: len(to_resume(snapshot.roster.values())),
    ),
    _seen("store_up", "0 while the database cannot be written.", lambda snapshot: snapshot.store_up),
    _seen(
        "transcript_malformed_lines_total",
        "Transcript lines that were skipped as malformed or too long.",
        lambda snapshot: snapshot.malformed_lines,
    ),
    _seen(
        "transcript_parser_errors_total",
        "Transcript records on which panewatch's own code failed. The log says where.",
        lambda snapshot: snapshot.parser_errors,
    ),
    _seen(
        "usage_tokens_total",
        "Tokens of fresh work only, so a plain `increase` is right. A new series stays at 0 for its first 75 seconds.",
        lambda snapshot: {key: tokens for key, tokens in snapshot.usage.items() if key[-1] != DOLLARS},
        *("kind", "model", "repository", "token_type"),
    ),
    _seen(
        "usage_cost_dollars_total",
        "What those tokens would cost, at the prices of the moment when they were used. Absent for an unknown model.",
        lambda snapshot: {key[:-1]: dollars for key, dollars in snapshot.usage.items() if key[-1] == DOLLARS},
        *("kind", "model", "repository"),
    ),
    _seen(
        "unpriced_tokens_total",
        "Tokens of each model that has no price, history and departed agents too. Absent once the model has one.",
        lambda snapshot: {(model,): tokens for model, tokens in snapshot.unpriced_tokens.items()},
        "model",
    ),
    _limit(
        "ratio",
        "How much of a subscription's limit is used, from 0 to 1. There only while the reading is fresh.",
        lambda limit: limit.ratio,
    ),
    _limit(
        "reset_timestamp_seconds",
        "When that limit resets. There only while the reading is fresh.",
        lambda limit: limit.resets_at,
    ),
    _limit(
        "forecast_timestamp_seconds",
        "When it will be reached at the present rate. There only while that is before its reset, by a fresh reading.",
        lambda limit: limit.forecast_at,
    ),
    _limit(
        "read_timestamp_seconds",
        "When the client learned the latest figure. It is there for a stale reading too.",
        lambda limit: limit.read_at,
        when_stale=True,
    ),
    _job("duration_seconds", "How long the job's last run took.", lambda job: job.last_duration),
    _job("seconds_total", "How long all its runs took.", lambda job: job.seconds),
    _job("runs_total", "Its runs.", lambda job: job.runs),
    _job("errors_total", "Its runs that failed.", lambda job: job.errors),
    _job("last_success_timestamp_seconds", "When it last ran with no error.", lambda job: job.last_success),
)
