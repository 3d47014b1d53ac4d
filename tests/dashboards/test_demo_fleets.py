"""The whole way: two demo fleets, a real exporter for each, a real Prometheus with the real alerts, and the panels."""

import contextlib
import time

import pytest

from panewatch.demo.fleet import Fleet
from tests.dashboards.grafana import BOARDS, ONLY_UNDER_UP, ROOT, Page, panels
from tests.notifications.listener import Listener
from tests.support.exporter import Exporter
from tests.support.prometheus import Prometheus
from tests.support.tmux import Tmux
from tests.support.waiting import until

HOSTS = ("laptop", "server")
# Parts that the demo's scripts hold for over a minute.
IN_NEED = {
    "infra-rollout": ("permission", "asks permission"),
    "deps-upgrade": ("unfinished", "stopped with tasks open"),
    "invoice-backfill": ("limit", "hit a usage limit"),
    "import-profiler": ("crashed", "ended without quitting"),
}
# The demo's limits last until they reset. test_usage.py has one that does not.
NOT_IN_THE_DEMO = ("Usage limits", "forecast")
COUNTERS = {
    "Written": "files_written_total",
    "Edited": "files_edited_total",
    "Read": "files_read_total",
    "Thinking": "thinking_seconds_total",
}


@pytest.fixture
def demo(grafana, tmp_path):
    """The server's fleet, whose agents have the laptop's names; the exporters; and a function that opens Fleet now."""
    with contextlib.ExitStack() as running:
        exporters, listener = {}, running.enter_context(Listener())
        flags = ("--supervisor", "dry-run", "--notify", listener.json_url, "--host", f"gone=http://{listener.address}")
        for seed, host in enumerate(HOSTS):
            fleet = running.enter_context(Fleet(seed))
            with (fleet.folder / "config.toml").open("a") as config:
                config.write("\n[usage]\ndaily_budget = 50\n")
            # The demo's status line leaves its limits in the fleet's own state folder.
            exporter = Exporter(tmp_path / host, None, None, *fleet.flags, "--state-dir", fleet.state_dir, *flags)
            running.callback(exporter.stop)
            exporters[host] = exporter.start(ready=False)
        targets = {exporter.url: {"instance": host} for host, exporter in exporters.items()}
        rules = sorted((ROOT / "alerts/rules").glob("*.yml"))
        prometheus = running.enter_context(Prometheus(tmp_path / "prometheus", targets, rule_files=rules))
        # A little behind the clock, so that no scrape can still land before it and change an answer.
        yield fleet, exporters, lambda: Page(grafana, prometheus, at=int(time.time()) - 2, seconds=300, step=2)


def by_agent(rows):
    keyed = {(row["Host"].text, row["Agent"].text): row for row in rows}
    assert len(keyed) == len(rows), "an agent has two rows"
    return keyed


def page_with_all_in_need(open_now, names):
    expected = {(host, name): verdict for host in HOSTS for name, verdict in IN_NEED.items()}
    seen = {}

    def check():
        nonlocal seen
        page = open_now()
        seen = {key: (row["Need"].text, row["Why"].text) for key, row in by_agent(page.rows("Needs you now")).items()}
        # A short run may come and go before a poll has seen it.
        scraped = len(page.prometheus.query("panewatch_agent_info", page.at)) == len(HOSTS) * len(names)
        return scraped and expected.items() <= seen.items() and page

    return until(check, lambda: f"all agents, and those in need; saw {seen}", 120)


def check_each_row_against_the_raw_series(page, names):
    scraped = page.prometheus.query('{__name__=~"panewatch_agent_.+"}', page.at)
    rows = by_agent(page.rows("All agents"))
    assert set(rows) == {(host, name) for host in HOSTS for name in names}
    sources = set()
    for key, row in rows.items():
        own = [each for each in scraped if (each["metric"]["instance"], each["metric"]["agent"]) == key]

        def series(suffix, own=own):
            named = (each for each in own if each["metric"]["__name__"] == f"panewatch_agent_{suffix}")
            return [(each["metric"], float(each["value"][1])) for each in named]

        (state,) = [labels["state"] for labels, value in series("state") if value]
        reason = "".join(labels["reason"] for labels, _ in series("state_reason"))
        assert row["State"].text == (reason if reason in ("crashed", "idle") else state)
        needs = [each for each in series("need_since_timestamp_seconds") if each[0]["kind"] != "review"]
        began = needs or series("state_since_timestamp_seconds")
        assert [row["For"].value] == [int(max(page.at - at, 0)) for _, at in began]
        progress = [(labels["source"], ratio) for labels, ratio in series("progress_ratio")]
        sources |= {source for source, _ in progress}
        assert [row["Progress"].value] == ([ratio for source, ratio in progress if source != "estimate"] or [None])
        for heading, suffix in COUNTERS.items():
            counts = [value for _, value in series(suffix)]
            assert row[heading].value == (pytest.approx(sum(counts)) if counts else None), (key, heading)
    assert sources == {"spec", "todo", "estimate"}


def check_each_link_against_the_exporter(page, exporters):
    rows = by_agent(page.rows("Needs you now"))
    for host, exporter in exporters.items():
        need = exporter.json("/api/agents/infra-rollout")["need"]
        assert rows[host, "infra-rollout"]["Live page"].link == f"{exporter.url}/?need={need['id']}"


def wait_for_data_in_every_query(open_now, names):
    """Some take a while: an alert has to fire, and a projection needs two ticked tasks."""
    empty = [
        (board, title, target)
        for board in BOARDS
        for title, panel in panels(board).items()
        if title not in ONLY_UNDER_UP
        for target in panel["targets"]
        if (title, target["refId"]) != NOT_IN_THE_DEMO
    ]

    def check():
        nonlocal empty
        page = open_now()
        opened = {board: page.open(board) for board in BOARDS} | {"agent": page.open("agent", agent="checkout-ui")}
        # That agent's first list is nearly done when the demo starts, so any agent's projection will do.
        by_title = {"Projected finish (estimate)": page.open("agent", agent=sorted(names))}
        empty = [
            (board, title, target)
            for board, title, target in empty
            if not by_title.get(title, opened[board]).has_data(target)
        ]
        time.sleep(1)
        return not empty and opened

    return until(check, lambda: f"data in {[(board, title, each['refId']) for board, title, each in empty]}", 180)


# One test, so that only one process of a parallel run pays for the fleets.
def test_every_query_has_data_and_each_agent_one_right_row(demo):
    server, exporters, open_now = demo
    names = set(server.names)
    fleet = page_with_all_in_need(open_now, names)
    check_each_row_against_the_raw_series(fleet, names)
    check_each_link_against_the_exporter(fleet, exporters)
    assert fleet.number("Need you").value == len(fleet.rows("Needs you now"))
    assert sum(cell.value for cell in fleet.latest("Agents by state").values()) == len(HOSTS) * len(names)
    assert [fleet.choices(name) for name in ("job", "instance", "agent")] == [["panewatch"], [*HOSTS], sorted(names)]

    # Answer a dialog in the pane that the table names. That agent goes on to leave a message for the person.
    pane = by_agent(fleet.rows("Needs you now"))["server", "infra-rollout"]["Pane"].text
    Tmux(server.socket)("send-keys", "-t", pane, "Enter")
    until(lambda: ("server", "infra-rollout") not in by_agent(open_now().rows("Needs you now")), "its row to go")
    opened = wait_for_data_in_every_query(open_now, names)
    for board, title in (("agent", "Now"), ("efficiency", "Exporters"), ("supervisor", "Supervisors")):
        assert sorted(row["Host"].text for row in opened[board].rows(title)) == [*HOSTS]
    assert [row["Mode"].text for row in opened["supervisor"].rows("Supervisors")] == ["dry-run"] * 2
