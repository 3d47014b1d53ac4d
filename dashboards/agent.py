"""One agent. If the chosen name is in use on two hosts, every figure names its host."""

from grafana_foundation_sdk.builders import common, stat, table, timeseries
from grafana_foundation_sdk.models.common import VizOrientation
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import counters, durations, panels, tables
from dashboards import queries as q
from dashboards.board import Band, board, one_agent
from dashboards.panels import Series
from dashboards.states import BAD, COLOURS, GOOD, WARNING, words
from dashboards.tables import Column
from dashboards.timeline import state_timeline
from panewatch.model import State

_HOST = "{{instance}}"
_NOT_REPORTING = "No such agent is reporting now"
_PACE_MINUTES = 30
# Left to fill its tile, each word would come in a size of its own.
_TILE_TEXT = common.VizTextDisplayOptions().title_size(12).value_size(20)


def _series(expression: str, legend: str) -> Series:
    return panels.per_host(expression, legend, q.agent("info"))


def _per_bar(suffix: str, legend: str, labels: str = q.AGENT) -> Series:
    return _series(counters.per_bar(f"sum by ({labels}) {counters.fresh_step(q.agent(suffix))}"), legend)


def _now() -> table.Panel:
    actions = (q.by_agent(q.agent(f"{name}_total")) for name in ("files_written", "files_edited", "commands"))
    return tables.table(
        "Now",
        "Only an agent with a task spec or a task list has progress. Actions are the writes, edits and commands of its "
        "whole life.",
        {
            "status": q.STATE_AND_REASON,
            "age": q.SECONDS_WAITED,
            "progress": q.LISTED_PROGRESS,
            "actions": " + ".join(actions),
            "links": q.NEED_LINKS,
        },
        [
            *(tables.STATE, tables.REASON, tables.duration("age", "For")),
            *(tables.PROGRESS, tables.PROGRESS_SOURCE),
            *(tables.count("actions", "Actions"), *tables.NEED_LINK, tables.HOST),
        ],
        order=["instance"],
        empty=_NOT_REPORTING,
    )


def _details(title: str, description: str, *columns: Column) -> table.Panel:
    labels = ", ".join(column.field for column in columns)
    info = {"info": q.one_per_agent(q.agent("info"), labels)}
    return tables.table(title, description, info, [tables.HOST, *columns], order=["instance"], empty=_NOT_REPORTING)


def _whereabouts() -> list[table.Panel]:
    return [
        _details(
            "Code",
            "Its git repository and branch, and the last part of its directory.",
            *(Column("repository", "Repository"), Column("branch", "Branch"), Column("project", "Project")),
        ),
        _details(
            "Pane",
            "Where it is in tmux.",
            *(Column("session", "Session"), Column("window", "Window"), Column("pane", "Pane")),
        ),
        _details(
            "Client",
            "The program that it is, and the model that it last used.",
            *(Column("kind", "Client"), Column("version", "Version"), Column("model", "Model")),
        ),
    ]


def _tasks(status: str, offset: str = "") -> str:
    earlier = f" offset {offset}" if offset else ""
    return q.by_agent(q.agent("tasks", q.label_is("status", status)) + earlier)


def _burn_down() -> timeseries.Panel:
    return panels.levels(
        "Task burn-down",
        "Open and done tasks in its spec or its own list. An estimate has no tasks, so it is not drawn.",
        [_series(_tasks(status), status) for status in ("open", "done")],
        stacked=False,
        colours={"open": "blue", "done": GOOD},
        empty="No task list recorded in this time range",
    )


def _projected_finish() -> stat.Panel:
    step, window = "15s", f"{_PACE_MINUTES}m"
    done, still_open = _tasks("done"), _tasks("open")
    # A list has no id. It is the same one while it keeps its length and no finished task opens again.
    same_length = f"{done} + {still_open} == {_tasks('done', step)} + {_tasks('open', step)}"
    same_list = f"({same_length} and {done} >= {_tasks('done', step)})"
    new_list = f"({done} unless {same_list})"
    done_at_start = f"(last_over_time({new_list}[{window}:{step}]) or {_tasks('done', window)})"
    start = (
        f"(last_over_time((0 * {new_list} + time())[{window}:{step}]) or 0 * {done} + time() - {60 * _PACE_MINUTES})"
    )
    pace = f"({done} - {done_at_start} >= 2) / (time() - {start})"
    exited = f"{q.agent('state', q.label_is('state', State.EXITED))} == 1"
    finish = f"time() + ({still_open} > 0) / ({pace}) and {same_list} unless on ({q.AGENT}) {exited}"
    return panels.number(
        "Projected finish (estimate)",
        f"When its open tasks will be done, at the pace of its present list over the last {_PACE_MINUTES} minutes. "
        "There is none until two have been done in that time. A list that changes its length counts as a new one.",
        Series(f"1000 * ({finish})", _HOST),
        "dateTimeFromNow",
        absent="No projection",
    )


def _totals() -> list[stat.Panel]:
    cost = q.agent("cost_dollars_total")
    return [
        panels.number(
            "Cost in range (estimate)",
            "At list prices, within the time range. A model with no known price is left out.",
            Series(counters.over_range(f"sum by ({q.AGENT}) {counters.fresh_step(cost)}"), _HOST),
            "currencyUSD",
        ).decimals(2),
        panels.number(
            "Lifetime cost (estimate)",
            "At list prices, with the history of its conversations. A model with no known price is left out.",
            Series(f"sum by ({q.AGENT}) {q.fresh(cost)}", _HOST),
            "currencyUSD",
        ).decimals(2),
        panels.number(
            "Cost is",
            "Partial once it has used a model with no known price. Add the price under [prices] in the config file.",
            Series(q.by_agent(q.agent("cost_partial")), _HOST),
            "none",
        ).mappings([words({"0": "whole", "1": "partial"}, {"1": WARNING})]),
        panels.number(
            "Cache hit ratio",
            "The share of prompt tokens that were read from the cache, within the time range.",
            Series(counters.cache_hit_ratio(q.AGENT), _HOST),
            "percentunit",
        ).decimals(0),
    ]


def _situation() -> list[stat.Panel]:
    def or_zero(suffix: str) -> str:
        return f"({q.by_agent(q.agent(suffix))} or 0 * {q.by_agent(q.agent('needs_person'))})"

    last_activity = q.seconds_since(q.by_agent(q.agent("last_activity_timestamp_seconds")))
    return [
        durations.short(
            panels.number("Last activity", "How long ago anything last advanced.", Series(last_activity, _HOST), "s")
        ),
        panels.number(
            "Needs you",
            "A picker that you opened needs nobody. Nor does a teammate whose dialog is in its lead's pane.",
            Series(q.by_agent(q.agent("needs_person")), _HOST),
            "none",
        ).mappings([words({"0": "no", "1": "yes"}, {"1": WARNING})]),
        panels.number(
            "Wakes itself",
            "By its own wake-up or schedule, or once a usage limit resets.",
            Series(f"1000 * {or_zero('wake_timestamp_seconds')}", _HOST),
            "dateTimeFromNow",
        ).mappings([words({"0": "no"}, {})]),
        panels.number(
            "Runs in",
            "A background session runs on whether or not a pane shows it. `claude agents` lists them.",
            Series(or_zero("background_session"), _HOST),
            "none",
        ).mappings([words({"0": "pane", "1": "background"}, {})]),
        panels.number(
            "Files shared",
            "Files that both it and another live agent have lately changed. Its view on the live page names them.",
            Series(or_zero("shared_files"), _HOST),
            "none",
        ).mappings([words({"0": "none"}, {})]),
    ]


def _tool_calls() -> timeseries.Panel:
    calls = {
        "files_read_total": "reads",
        "files_edited_total": "edits",
        "files_written_total": "writes",
        "commands_total": "commands",
    }
    return panels.counts(
        "Tool calls per $__interval",
        "Files read, edited and written, and commands run, its subagents' too.",
        [_per_bar(suffix, legend) for suffix, legend in calls.items()],
        colours={
            "reads": COLOURS[State.READING],
            "edits": COLOURS[State.WORKING],
            "writes": COLOURS[State.THINKING],
            "commands": COLOURS[State.IDLE],
        },
    )


def _thinking() -> timeseries.Panel:
    return panels.counts(
        "Thinking per $__interval",
        "Time in thinking blocks. A block counts when it ends, so a bar can hold more time than it spans.",
        [_per_bar("thinking_seconds_total", "thinking")],
        "s",
        colours={"thinking": COLOURS[State.THINKING]},
    )


def _tokens() -> timeseries.Panel:
    description = "By type, over all models. Click a type in the legend to see it without the cache reads."
    series = [_per_bar("tokens_total", "{{token_type}}", f"{q.AGENT}, token_type")]
    return panels.counts("Tokens every $__interval", description, series, "short")


def _cost() -> timeseries.Panel:
    series = [_per_bar("cost_dollars_total", "{{model}}", f"{q.AGENT}, model")]
    return panels.counts(
        "Cost every $__interval (estimate)", "At list prices, by model.", series, "currencyUSD"
    ).decimals(2)


def _context() -> timeseries.Panel:
    series = [_series(q.by_agent(q.agent("context_tokens")), "tokens")]
    description = "Tokens in its context. Compacting or clearing lowers it."
    return panels.lines("Context size", description, series, "short", colours={"tokens": "blue"})


def _errors() -> timeseries.Panel:
    return panels.counts(
        "Errors per $__interval",
        "Tool calls that failed, and API errors. A call that a person rejected is neither.",
        [_per_bar("tool_errors_total", "tool"), _per_bar("api_errors_total", "API")],
        colours={"tool": WARNING, "API": BAD},
        empty="No errors recorded in this time range",
    )


def _tiles(widths: list[int], tiles: list[stat.Panel]) -> Band:
    return Band(
        3,
        [
            (width, tile.text(_TILE_TEXT).orientation(VizOrientation.HORIZONTAL))
            for width, tile in zip(widths, tiles, strict=True)
        ],
    )


def build() -> Dashboard:
    bands = [
        Band(4, [(24, _now())]),
        Band(5, [(24, state_timeline("state").disable_pagination())]),
        _tiles([5, 5, 5, 4, 5], _situation()),
        Band(7, [(17, _burn_down()), (7, _projected_finish().text(_TILE_TEXT))]),
        Band(7, [(12, _tool_calls()), (12, _thinking())]),
        _tiles([7, 7, 5, 5], _totals()),
        Band(7, [(12, _cost()), (12, _tokens())]),
        Band(7, [(12, _context()), (12, _errors())]),
        *(Band(4, [(24, details)]) for details in _whereabouts()),
    ]
    description = "One agent: its states, its tasks, its work and its spend."
    return board("agent", description, bands, agents=one_agent(), span="3h", refresh="30s")
