"""One agent. Every series names its host, in case the chosen name is in use on two."""

from grafana_foundation_sdk.builders import stat, table, timeseries
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import panels, tables
from dashboards import queries as q
from dashboards.board import Band, board, one_agent
from dashboards.panels import Series
from dashboards.states import BAD, COLOURS, GOOD, WARNING, words
from dashboards.tables import Column
from panewatch.model import State

_HOST = "{{instance}}"
_PACE_WINDOW = "30m"


def _named(legend: str) -> str:
    return f"{legend} · {_HOST}"


def _per_minute(suffix: str, legend: str) -> Series:
    return Series(f"60 * sum by ({q.AGENT}) {q.fresh_rate(q.agent(suffix))}", _named(legend))


def _now() -> table.Panel:
    return tables.table(
        "Now",
        "Its state, and where its pane is. Progress from “estimate” is a guess from the number of tool calls.",
        {
            "status": q.with_info(
                q.STATE_AND_REASON, "project, repository, branch, kind, version, model, session, window, pane"
            ),
            "age": q.SECONDS_WAITED,
            "progress": q.PROGRESS,
        },
        [
            *(tables.HOST, tables.STATE, tables.REASON, tables.duration("age", "For")),
            *(tables.PROGRESS, tables.PROGRESS_SOURCE, tables.PROJECT),
            *(Column("repository", "Repository"), Column("branch", "Branch")),
            *(Column("kind", "Client", width=80), Column("version", "Version", width=80), Column("model", "Model")),
            *(Column("session", "Session"), Column("window", "Window"), Column("pane", "Pane", width=70)),
        ],
        order=["instance"],
        empty="No such agent is reporting now",
    )


def _burn_down() -> timeseries.Panel:
    return panels.levels(
        "Task burn-down",
        "Open and done tasks in its spec or its own list. An estimate has no tasks, so it is not drawn.",
        [Series(f"max by ({q.AGENT}, status) ({q.agent('tasks')})", _named("{{status}}"))],
        stacked=False,
        colours={"open": "blue", "done": GOOD},
    ).no_value("No task list")


def _projected_finish() -> stat.Panel:
    tasks = q.agent("tasks", q.label_is("status", "open"))
    recent = f"{tasks}[{_PACE_WINDOW}]"
    # One change is no pace: it may be a switch to another list. Nor is less than a task an hour.
    pace = f"(-deriv({recent}) > 1 / 3600 and changes({recent}) >= 2)"
    return panels.number(
        "Projected finish (estimate)",
        f"When the open tasks reach zero, if they go on falling as in the last {_PACE_WINDOW}. There is none until "
        "their number has changed twice in that time.",
        Series(f"1000 * (time() + {q.by_agent(f'({tasks} > 0) / {pace}')})", _HOST),
        "dateTimeFromNow",
        absent="No projection",
    )


def _totals() -> list[stat.Panel]:
    cost = q.agent("cost_dollars_total")
    return [
        panels.number(
            "Cost in range (estimate)",
            "At list prices, within the time range. A model with no known price is left out.",
            Series(q.over_range(f"sum by ({q.AGENT}) {q.fresh_step(cost)}"), _HOST),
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
            Series(q.cache_hit_ratio(q.AGENT), _HOST),
            "percentunit",
        ).decimals(0),
        panels.number(
            "Last activity",
            "How long ago anything was last seen to advance.",
            Series(f"floor(clamp_min(time() - {q.by_agent(q.agent('last_activity_timestamp_seconds'))}, 0))", _HOST),
            "dtdurations",
        ).decimals(0),
    ]


def _situation() -> list[stat.Panel]:
    def or_zero(suffix: str) -> str:
        return f"({q.by_agent(q.agent(suffix))} or 0 * {q.by_agent(q.agent('needs_person'))})"

    return [
        panels.number(
            "Needs you",
            "A picker that you opened needs nobody. Nor does a teammate whose dialog is in its lead's pane.",
            Series(q.by_agent(q.agent("needs_person")), _HOST),
            "none",
        ).mappings([words({"0": "no", "1": "yes"}, {"1": WARNING})]),
        panels.number(
            "Goes on by itself",
            "By its own wake-up or schedule, or once a usage limit resets.",
            Series(f"1000 * {or_zero('wake_timestamp_seconds')}", _HOST),
            "dateTimeFromNow",
        ).mappings([words({"0": "no"}, {})]),
        panels.number(
            "Runs in",
            "A background session runs on whether or not a pane shows it. `claude agents` lists them.",
            Series(or_zero("background_session"), _HOST),
            "none",
        ).mappings([words({"0": "its pane", "1": "the background"}, {})]),
        panels.number(
            "Files shared",
            "Files that both it and another live agent have lately changed. Its view on the live page names them.",
            Series(or_zero("shared_files"), _HOST),
            "none",
        ).mappings([words({"0": "none"}, {})]),
    ]


def _tool_activity() -> timeseries.Panel:
    calls = {
        "files_read_total": "reads",
        "files_edited_total": "edits",
        "files_written_total": "writes",
        "commands_total": "commands",
    }
    return panels.lines(
        "Tool calls per minute",
        "Files read, edited and written, and commands run, its subagents' too.",
        [_per_minute(suffix, legend) for suffix, legend in calls.items()],
        "short",
        stacked=True,
    )


def _thinking() -> timeseries.Panel:
    share = f"sum by ({q.AGENT}) {q.fresh_rate(q.agent('thinking_seconds_total'))}"
    return panels.lines(
        "Thinking per minute",
        "Time in thinking blocks. A block counts when it ends, so a long one shows as a spike.",
        [Series(f"60 * {share}", _named("thinking"))],
        "s",
        colours={"thinking": COLOURS[State.THINKING]},
    )


def _tokens() -> timeseries.Panel:
    rate = f"60 * sum by ({q.AGENT}, token_type) {q.fresh_rate(q.agent('tokens_total'))}"
    description = "By type, over all models. Click a type in the legend to see it without the cache reads."
    return panels.lines("Tokens per minute", description, [Series(rate, _named("{{token_type}}"))], "short")


def _cost() -> timeseries.Panel:
    rate = f"3600 * sum by ({q.AGENT}, model) {q.fresh_rate(q.agent('cost_dollars_total'))}"
    series = [Series(rate, _named("{{model}}"))]
    return panels.lines("Cost per hour (estimate)", "At list prices, by model.", series, "currencyUSD", stacked=True)


def _context() -> timeseries.Panel:
    series = [Series(q.by_agent(q.agent("context_tokens")), _HOST)]
    return panels.lines("Context size", "Tokens in its context. Compacting or clearing lowers it.", series, "short")


def _errors() -> timeseries.Panel:
    return panels.lines(
        "Errors per minute",
        "Tool calls that failed, and API errors. A call that a person rejected is neither.",
        [_per_minute("tool_errors_total", "tool"), _per_minute("api_errors_total", "API")],
        "short",
        colours={"tool": WARNING, "API": BAD},
    )


def build() -> Dashboard:
    bands = [
        Band(4, [(24, _now())]),
        Band(3, [(6, panel) for panel in _situation()]),
        Band(5, [(24, panels.state_timeline().disable_pagination())]),
        Band(4, [(4, panel) for panel in (_projected_finish(), *_totals())]),
        Band(8, [(12, _burn_down()), (12, _tool_activity())]),
        Band(8, [(8, _thinking()), (8, _tokens()), (8, _cost())]),
        Band(8, [(12, _context()), (12, _errors())]),
    ]
    description = "One agent: its states, its tasks, its work and its spend."
    return board("agent", description, bands, agents=one_agent(), span="3h", refresh="30s")
