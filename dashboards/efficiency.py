"""Where the fleet's time and money went, and how the exporters are."""

from grafana_foundation_sdk.builders import bargauge, stat, table, timeseries
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import panels, reach, tables
from dashboards import queries as q
from dashboards.board import Band, board, many_agents
from dashboards.panels import Series
from dashboards.states import BAD, COLOURS, GOOD, WARNING, words
from dashboards.tables import Column
from panewatch.model import BUSY_STATES, State

_STATE_SECONDS = "state_seconds_total"
_COST = q.fresh_step(q.agent("cost_dollars_total"))
_LIST_PRICES = "at list prices, within the time range. A model with no known price is left out."
_LOST = "Time in the range during which agents needed a person. Finished work that waits for review does not count."


def _hours_lost(labels: str) -> str:
    return q.over_range(f"sum by ({labels}) {q.time_step(q.agent('need_seconds_total'))}") + " / 3600"


def _hours(labels: str, *matchers: str) -> str:
    return q.over_range(f"sum by ({labels}) {q.time_step(q.agent(_STATE_SECONDS, *matchers))}") + " / 3600"


def _headlines() -> list[stat.Panel]:
    busy = f'state=~"{"|".join(sorted(BUSY_STATES))}"'
    return [
        panels.number("Agent-hours lost waiting on a person", _LOST, Series(_hours_lost("")), "suffix:h")
        .decimals(2)
        .color_scheme(panels.fixed(COLOURS[State.WAITING])),
        panels.number(
            "Agent-hours at work",
            "Time in the range that agents spent thinking, reading, working or testing.",
            Series(_hours("", busy)),
            "suffix:h",
        ).decimals(2),
        panels.number(
            "Cost (estimate)", f"Spend {_LIST_PRICES}", Series(q.over_range(f"sum{_COST}")), "currencyUSD"
        ).decimals(2),
        panels.number(
            "Cache hit ratio",
            "The share of prompt tokens that were read from the cache, within the time range.",
            Series(q.cache_hit_ratio("")),
            "percentunit",
        ).decimals(0),
    ]


def _time_by_state() -> bargauge.Panel:
    description = "Agent-hours in each state, within the time range."
    panel = panels.bars("Time by state", description, _hours("state"), "state", "suffix:h")
    for state, colour in COLOURS.items():
        panel.override_by_name(state, panels.coloured(colour))
    return panel.decimals(2).transformations(panels.in_order([*COLOURS]))


def _states_over_time() -> timeseries.Panel:
    return panels.lines(
        "Agents by state",
        "The average number of agents in each state, from the time that the exporter counted between scrapes.",
        [Series(f"sum by (state) {q.fresh_rate(q.agent(_STATE_SECONDS))}", "{{state}}")],
        "short",
        stacked=True,
        colours=panels.STATE_COLOURS,
    )


def _by_agent() -> table.Panel:
    return tables.table(
        "Hours lost, by agent",
        _LOST,
        {"lost": f"{_hours_lost(q.AGENT)} > 0"},
        [tables.LINKED_AGENT, tables.HOST, Column("lost", "Lost", "suffix:h", 90, decimals=2), tables.HIDDEN_JOB],
        order=["-lost"],
        empty="None",
    )


def _waits() -> bargauge.Panel:
    def ended(suffix: str) -> str:
        return f"sum by (kind) (increase({q.host(f'panewatch_need_wait_seconds_{suffix}')}[$__range]))"

    return panels.bars(
        "Mean wait, by kind of need",
        "How long the needs that ended in the time range had stood, over all of the chosen hosts' agents.",
        f"sort_desc({ended('sum')} / ({ended('count')} > 0))",
        "kind",
        "s",
    ).decimals(0)


def _cost_by(label: str, steps: str) -> bargauge.Panel:
    spend = q.over_range(f"sum by ({label}) ({steps})")
    named = f'sort_desc(label_replace({spend}, "{label}", "(unknown)", "{label}", ""))'
    return panels.bars(f"Cost by {label} (estimate)", f"Spend {_LIST_PRICES}", named, label, "currencyUSD").decimals(2)


def _cost_over_time() -> timeseries.Panel:
    series = [Series(f"3600 * sum by (model) {q.fresh_rate(q.agent('cost_dollars_total'))}", "{{model}}")]
    return panels.lines("Cost per hour (estimate)", "At list prices, by model.", series, "currencyUSD", stacked=True)


def _unpriced() -> bargauge.Panel:
    none = f'label_replace(0 * count({q.REPORTING_HOSTS}), "model", "(none)", "", "")'
    return panels.bars(
        "Tokens with no price",
        "All that the chosen hosts have ever counted for each model that has no price, whatever the time range. Every "
        "cost leaves them out. Add the price under [prices] in the config file, and restart the exporter.",
        f"sort_desc(sum by (model) (max by ({q.HOST}, model) ({q.host('panewatch_unpriced_tokens_total')})))"
        f" or on () {none}",
        "model",
        "short",
    ).color_scheme(panels.fixed(WARNING))


def _exporters() -> table.Panel:
    def by_host(metric: str) -> str:
        return f"max by ({q.HOST}) ({q.host(metric)})"

    def verdict(field: str, title: str, good: str, bad: str, colour: str) -> Column:
        mapping = words({"1": good, "0": bad}, {"1": GOOD, "0": colour})
        return Column(field, title, "none", mapping=mapping, cell=tables.TINTED)

    versions = f"max by ({q.HOST}, version) (timestamp({q.host('panewatch_build_info')}))"
    return tables.table(
        "Exporters",
        "Each host seen in the time range. One is silent if its exporter is down, stale or gone. Unreadable agents "
        "are those that it could not read in its last poll, and lost ones crashed with their tmux server. Malformed "
        "lines are those that it has skipped in transcripts, and parser errors are faults of its own.",
        {
            "reporting": f"{q.REPORTING_HOSTS} or 0 * {q.HOSTS}",
            "build": f"topk by ({q.HOST}) (1, {versions})",
            "tmux": by_host("panewatch_tmux_up"),
            "store": by_host("panewatch_store_up"),
            "agents": by_host("panewatch_agents"),
            "failed": by_host("panewatch_agents_failed"),
            "lost": f"count by ({q.HOST}) ({q.agent('server_lost')}) or 0 * {by_host('panewatch_agents')}",
            "parser": by_host("panewatch_transcript_parser_errors_total"),
            "malformed": by_host("panewatch_transcript_malformed_lines_total"),
        },
        [
            *(tables.HOST, Column("job", "Job"), verdict("reporting", "Exporter", "reporting", "silent", BAD)),
            *(
                verdict("tmux", "tmux", "answers", "no answer", WARNING),
                verdict("store", "Store", "ok", "failing", BAD),
            ),
            *(tables.count("agents", "Agents"), tables.count("failed", "Unreadable"), tables.count("lost", "Lost")),
            *(tables.count("malformed", "Malformed lines"), tables.count("parser", "Parser errors")),
            Column("version", "Version"),
        ],
        order=["reporting", "instance"],
        empty="No exporter has reported in the time range",
    )


def _job_health() -> list[timeseries.Panel]:
    def rate(suffix: str) -> str:
        return f"sum by ({q.HOST}, job_name) (rate({q.host(f'panewatch_job_{suffix}')}[$__rate_interval]))"

    legend = "{{job_name}} · {{instance}}"
    succeeded = q.host("panewatch_job_last_success_timestamp_seconds")
    return [
        panels.lines(
            "Time per run",
            "The mean duration of each of the exporter's jobs.",
            [Series(f"{rate('seconds_total')} / ({rate('runs_total')} > 0)", legend)],
            "s",
        ),
        panels.lines(
            "Failed runs per minute",
            "Runs of each job that ended in an error. The exporter's log has the cause.",
            [Series(f"60 * {rate('errors_total')}", legend)],
            "short",
        ),
        panels.lines(
            "Age of the last success",
            "How long before each scrape each job had last succeeded.",
            [Series(f"max by ({q.HOST}, job_name) (timestamp({succeeded}) - ({succeeded} > 0))", legend)],
            "s",
        ),
    ]


def _resources() -> list[timeseries.Panel]:
    cpu = q.on_our_hosts(f"rate({q.host('process_cpu_seconds_total')}[$__rate_interval])")
    memory = q.on_our_hosts(q.host("process_resident_memory_bytes"))
    return [
        panels.lines(
            "CPU", "The exporter's share of one core. Linux only.", [Series(cpu, "{{instance}}")], "percentunit"
        ),
        panels.lines(
            "Memory", "The exporter's resident memory. Linux only.", [Series(memory, "{{instance}}")], "bytes"
        ),
    ]


def build() -> Dashboard:
    by_project, by_model = _cost_by("project", q.with_info(_COST, "project")), _cost_by("model", _COST)
    bands = [
        Band(4, [(6, headline) for headline in _headlines()]),
        Band(10, [(7, _time_by_state()), (10, _states_over_time()), (7, _by_agent())], "Time"),
        Band(7, [(24, _waits())]),
        Band(8, [(7, by_project), (7, by_model), (10, _cost_over_time())], "Cost"),
        Band(4, [(24, _unpriced())]),
        Band(5, [(19, reach.channels()), (5, reach.devices())], "Reaching you"),
        Band(6, [(24, _exporters())], "The exporter's own health"),
        Band(8, [(8, panel) for panel in _job_health()]),
        Band(7, [(12, panel) for panel in _resources()]),
    ]
    description = "Where the agents' time and money went, and the health of the exporters."
    return board("efficiency", description, bands, agents=many_agents(), span="24h", refresh="1m")
