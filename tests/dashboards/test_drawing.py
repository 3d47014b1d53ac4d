"""Every table and title, drawn by Grafana's own components for a fleet with long names and large numbers."""

import copy
import re

import pytest

from panewatch.model import NEED_KINDS, REASONS, State
from panewatch.supervisor.status import SUMMARIES
from tests.alerts.parts import RULE_FILES
from tests.dashboards import drawing
from tests.dashboards.grafana import BOARDS, panels
from tests.dashboards.history import NOW, scrapes
from tests.web.browser import chromium

# What Grafana's docked menu leaves of a 1280 px window, and of a 1600 px one.
WIDTHS = (950, 1270)
TIMES = scrapes(5)
# Grafana breaks a line only at a space or a hyphen, so some of these have none.
HOSTS = ("office-macbook-pro-16", "192.168.178.120:3848")
NAMES = ("billing_service_migration_v2", "checkout-redesign-payment-retries-round", "Refactor the export job")
PLACE = {
    "kind": "claude",
    "project": "customer-portal-frontend",
    "repository": "customer_portal_frontend",
    "branch": "feature/checkout-redesign-payment-retries",
    "session": "overnight-migrations",
    "window": "billing_service_migration_v2",
    "pane": "%1024",
    "model": "claude-sonnet-4-5-20250929",
    "version": "2.1.358",
}
AGES = (38, 754, 13 * 3600 + 45 * 60, 12 * 86400 + 22 * 3600)
VERDICTS = [(state, reason) for state in State for reason in (None, *REASONS.get(state, ()))]
ALERTS = [name for file in RULE_FILES for name in re.findall(r"- alert: (\w+)", file.read_text())]


def rising(each_second):
    return lambda at: each_second * (at - TIMES[0] + 600)


def crowded_agents(history):
    for instance in HOSTS:
        host = history.host("monitoring/panewatch", instance, TIMES)
        for index, (state, reason) in enumerate(VERDICTS):
            name = f"{NAMES[index % len(NAMES)]}{index}"
            host.agent(name, TIMES, state, reason, since=NOW - AGES[index % len(AGES)], **PLACE)
            host.add(name, "progress_ratio", TIMES, 1, source=("spec", "todo", "estimate")[index % 3])
            for counter in ("files_written", "files_edited", "files_read", "commands", "thinking_seconds"):
                host.add(name, f"{counter}_total", TIMES, (987, 48_765)[index % 2])
            host.add(name, "history_read_timestamp_seconds", TIMES, 1)
            host.add(name, "cost_dollars_total", TIMES, rising(0.5), model=PLACE["model"])
            host.add(name, "need_seconds_total", TIMES, rising(1))
            host.add(name, "context_tokens", TIMES, 987_654)
            host.add(name, "context_ratio", TIMES, 1)


def crowded_hosts(history):
    for is_up, instance in enumerate(HOSTS):
        host = {"job": "monitoring/panewatch", "instance": instance}

        def add(suffix, value, host=host, **labels):
            history.add(f"panewatch_{suffix}", host | labels, TIMES, value)

        for flag in ("tmux_up", "store_up", "supervisor_suspended", "config_last_reload_successful"):
            add(flag, is_up)
        for link in ("samples", "rules", "alertmanager", "webhook"):
            add("alert_path_up", is_up, link=link)
        for count in ("agents", "transcript_malformed_lines_total", "transcript_parser_errors_total"):
            add(count, 48_765)
        add("agents_resumable", 987)
        history.add("panewatch_host_up", host | {"host": "build_server_eu_west_02"}, TIMES, is_up)
        add("config_keys_awaiting_restart", 12)
        add("config_last_reload_success_timestamp_seconds", NOW - AGES[-1])
        add("disk_free_bytes", 987 * 2**30)
        add("alert_heartbeat_timestamp_seconds", NOW - AGES[-1])
        add("unpriced_tokens_total", 987_654_321, model="gemini-3-flash-preview-09-2026")
        add("server_up", is_up, server="alertmanager")
        add("server_restarts_total", rising(1), server="alertmanager")
        add("notification_channel_up", is_up, channel="Microsoft Teams")
        for count in ("notifications_pending", "notifications_sent_total", "notification_failures_total"):
            add(count, rising(50), channel="Microsoft Teams")
        add("supervisor_mode", 1, mode="dry-run")
        add("supervisor_last_round_timestamp_seconds", NOW - AGES[-1])
        add("supervisor_queue_depth", 987, status="queued")
        for reason in SUMMARIES:
            add("supervisor_escalations", 12, reason=reason)
        for kind in NEED_KINDS:
            add("need_longest_wait_seconds", AGES[-2], kind=kind)
            add("need_wait_seconds_count", rising(50), kind=kind)
            for edge, each_second in {"600.0": 0, "43200.0": 50, "+Inf": 50}.items():
                add("need_wait_seconds_bucket", rising(each_second), kind=kind, le=edge)
        for index, name in enumerate(ALERTS):
            severity = ("critical", "warning", "info")[index % 3]
            alert = host | {"alertname": name, "agent": NAMES[index % len(NAMES)], "severity": severity}
            history.add("ALERTS", alert | {"alertstate": "firing"}, TIMES, 1)
            history.add("ALERTS_FOR_STATE", alert, TIMES, NOW - AGES[index % len(AGES)])


def crowded_usage(history):
    for is_up, instance in enumerate(HOSTS):
        host = {"job": "monitoring/panewatch", "instance": instance}

        def add(suffix, value, host=host, **labels):
            history.add(f"panewatch_{suffix}", host | labels, TIMES, value)

        used = {label: PLACE[label] for label in ("kind", "model", "repository")}
        add("usage_cost_dollars_total", rising(20), **used)
        add("usage_tokens_total", rising(987_654), **used, token_type="cache_read")
        for window in ("five_hour", "seven_day", "43200_minutes"):
            limit = {"kind": "claude", "account": "claude_customer_portal", "window": window}
            add("usage_limit_ratio", 1, **limit)
            add("usage_limit_read_timestamp_seconds", NOW - AGES[-1], **limit)
            for moment in ("reset", "forecast"):
                add(f"usage_limit_{moment}_timestamp_seconds", NOW + 3600, **limit)
        for figure, value in {"cost_dollars": 12_345.67, "cost_partial": is_up, "end_timestamp_seconds": NOW}.items():
            add(f"usage_today_{figure}", value)
        add("usage_daily_budget_dollars", 1000)
        add("history_index_up", is_up)
        add("history_index_last_success_timestamp_seconds", NOW - AGES[-1])
        add("history_index_failures_total", rising(50))
        for figure, value in {"duration_seconds": 754, "problems": 48_765, "pending_bytes": 987 * 2**20}.items():
            add(f"history_index_{figure}", value)


SCENES = [crowded_agents, crowded_hosts, crowded_usage]


@pytest.fixture(scope="module")
def faults(page, tmp_path_factory):
    bundled = drawing.bundle(tmp_path_factory.mktemp("bundle"))
    with chromium() as browser:

        def draw(board, shown, widths=WIDTHS):
            # The Agent dashboard shows one agent at a time. Here its tables get a row for each.
            opened = page.open(board, agent=page.choices("agent")) if board == "agent" else page.open(board)
            return drawing.faults(browser, bundled, opened, shown, widths)

        yield draw


@pytest.mark.parametrize("board", BOARDS)
def test_no_text_is_cut_and_no_table_scrolls_sideways(faults, board):
    found = faults(board, list(panels(board).values()))
    assert not found, "\n".join(found)


def test_a_long_number_a_wide_table_and_a_long_title_are_each_found(faults):
    panel = copy.deepcopy(panels("fleet")["Needs you now"])
    panel["title"] = title = "Needs you now " * 20
    spoilt = {"For": {"unit": "dtdurations", "decimals": 1, "mappings": []}, "Why": {"custom.width": 2000}}
    for heading, options in spoilt.items():
        properties = [{"id": option, "value": value} for option, value in options.items()]
        panel["fieldConfig"]["overrides"].append(
            {"matcher": {"id": "byName", "options": heading}, "properties": properties}
        )
    found = "\n".join(faults("fleet", [panel], WIDTHS[:1]))
    assert "cuts '38 seconds, 0 milliseconds'" in found
    assert f"cuts {title!r}" in found
    assert "scrolls sideways" in found
