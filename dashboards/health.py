"""The panels on the health of the exporters."""

from dataclasses import replace

from grafana_foundation_sdk.builders import table, timeseries

from dashboards import counters, panels, tables
from dashboards import queries as q
from dashboards.panels import Series
from dashboards.states import BAD, GOOD, WARNING, words
from dashboards.tables import Column

_JOB = f"{q.HOST}, job_name"


def _per_host(expression: str, legend: str) -> list[Series]:
    return [panels.per_host(expression, legend, q.host("panewatch_build_info"))]


def verdict(field: str, title: str, good: str, bad: str, colour: str = BAD) -> Column:
    """A column that shows 1 as `good` and 0 as `bad`."""
    mapping = words({"1": good, "0": bad}, {"1": GOOD, "0": colour})
    return Column(field, title, "none", width=95, mapping=mapping, cell=tables.TINTED)


def exporters() -> table.Panel:
    versions = f"max by ({q.HOST}, version) (timestamp({q.host('panewatch_build_info')}))"
    return tables.table(
        "Exporters",
        "Each host seen in the time range. One is silent if its exporter is down, stale or gone. Free disk is the room "
        "beside its state folder.",
        {
            "reporting": f"{q.REPORTING_HOSTS} or 0 * {q.HOSTS}",
            "build": f"topk by ({q.HOST}) (1, {versions})",
            "tmux": q.by_host("panewatch_tmux_up"),
            "store": q.by_host("panewatch_store_up"),
            "disk": q.by_host("panewatch_disk_free_bytes"),
        },
        [
            *(tables.HOST, Column("job", "Job"), Column("version", "Version", width=110)),
            verdict("reporting", "Exporter", "reporting", "silent"),
            verdict("tmux", "tmux", "answers", "no answer", WARNING),
            verdict("store", "Store", "ok", "failing"),
            Column("disk", "Free disk", "bytes", width=95),
        ],
        order=["reporting", "instance"],
        empty="No exporter has reported in this time range",
    )


def reading() -> table.Panel:
    agents = q.by_host("panewatch_agents")
    return tables.table(
        "Agents read",
        "Unreadable agents are those that the exporter could not read in its last poll, and lost ones crashed with "
        "their tmux server. `panewatch resume --all` brings back those to resume. Malformed lines are those that it "
        "has skipped in transcripts since it started, and parser errors are faults of its own.",
        {
            "agents": agents,
            "failed": q.by_host("panewatch_agents_failed"),
            "lost": f"count by ({q.HOST}) ({q.agent('server_lost')}) or 0 * {agents}",
            "resumable": q.by_host("panewatch_agents_resumable"),
            "malformed": q.by_host("panewatch_transcript_malformed_lines_total"),
            "parser": q.by_host("panewatch_transcript_parser_errors_total"),
        },
        [
            tables.HOST,
            tables.count("agents", "Agents"),
            *(Column("failed", "Unreadable", "short", width=100), tables.count("lost", "Lost")),
            tables.count("resumable", "To resume"),
            *(tables.count("malformed", "Malformed lines"), tables.count("parser", "Parser errors")),
        ],
        order=["-failed", "instance"],
        empty="No host is reporting",
    )


def config() -> table.Panel:
    loaded = q.host("panewatch_config_last_reload_success_timestamp_seconds")
    return tables.table(
        "Config",
        "Whether each exporter could load the last edit of its config file, how long ago it last loaded one, and how "
        "many changed keys wait for a restart. `panewatch doctor` on the host has the details.",
        {
            "valid": q.by_host("panewatch_config_last_reload_successful"),
            "loaded": f"floor(clamp_min(max by ({q.HOST}) (timestamp({loaded}) - {loaded}), 0))",
            "waiting": q.by_host("panewatch_config_keys_awaiting_restart"),
        },
        [
            *(tables.HOST, verdict("valid", "Last edit", "loaded", "refused")),
            *(tables.duration("loaded", "Last load"), tables.count("waiting", "Need a restart")),
        ],
        order=["valid", "-waiting", "instance"],
        empty="No host reports on its config",
    )


def servers() -> table.Panel:
    server = f"{q.HOST}, server"
    return tables.table(
        "Servers",
        "The servers that `panewatch up` runs, and how often it has started each again within the time range.",
        {
            "up": f"max by ({server}) ({q.host('panewatch_server_up')})",
            "restarts": f"sum by ({server}) ({counters.events(q.host('panewatch_server_restarts_total'))})",
        },
        [
            *(tables.HOST, Column("server", "Server", width=115)),
            *(verdict("up", "Status", "answers", "no answer"), tables.count("restarts", "Restarts")),
        ],
        order=["up", "instance", "server"],
        empty="No host reports running any",
    )


def other_hosts() -> table.Panel:
    return tables.table(
        "Other hosts",
        "The hosts that each exporter follows with `--host`. The needs of one that is out of reach are not known. "
        "`panewatch status` gives the cause.",
        {"up": f"max by ({q.HOST}, host) ({q.host('panewatch_host_up')})"},
        [
            *(tables.HOST, Column("host", "Follows")),
            replace(verdict("up", "Status", "connected", "out of reach"), width=115),
        ],
        order=["up", "instance", "host"],
        empty="No reporting host follows another",
    )


def failed_runs() -> timeseries.Panel:
    failures = counters.per_bar(f"sum by ({_JOB}) {counters.step(q.host('panewatch_job_errors_total'))}")
    return panels.counts(
        "Failed runs per $__interval",
        "Runs of each job that ended in an error. The exporter's log has the cause.",
        _per_host(failures, "{{job_name}}"),
        empty="No failure was recorded",
    )


def job_times() -> list[timeseries.Panel]:
    def rate(suffix: str) -> str:
        return f"sum by ({_JOB}) (rate({q.host(f'panewatch_job_{suffix}')}[$__rate_interval]))"

    succeeded = q.host("panewatch_job_last_success_timestamp_seconds")
    return [
        panels.averages(
            "Time per run",
            "The mean duration of each of the exporter's jobs.",
            _per_host(f"{rate('seconds_total')} / ({rate('runs_total')} > 0)", "{{job_name}}"),
            "s",
        ),
        panels.lines(
            "Age of the last success",
            "How long before each scrape each job had last succeeded.",
            _per_host(f"max by ({_JOB}) (timestamp({succeeded}) - ({succeeded} > 0))", "{{job_name}}"),
            "s",
        ).interval("1m"),
    ]


def resources() -> list[timeseries.Panel]:
    cpu = q.on_our_hosts(f"rate({q.host('process_cpu_seconds_total')}[$__rate_interval])")
    memory = q.on_our_hosts(q.host("process_resident_memory_bytes"))
    return [
        panels.averages(
            "CPU", "The exporter's share of one core. Linux only.", [panels.by_label(cpu, "instance")], "percentunit"
        ),
        panels.lines(
            "Memory", "The exporter's resident memory. Linux only.", [panels.by_label(memory, "instance")], "bytes"
        ),
    ]
