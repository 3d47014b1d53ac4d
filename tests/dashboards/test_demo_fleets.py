"""The whole way: two demo fleets, a real exporter for each, a real Prometheus with the real alerts, and the panels."""

import contextlib
import time

import pytest

from panewatch.demo.fleet import Fleet
from tests.dashboards.grafana import BOARDS, COLOURS, ROOT, Page, panels
from tests.notifications.listener import Listener
from tests.support.exporter import Exporter
from tests.support.prometheus import Prometheus
from tests.support.tmux import Tmux
from tests.support.waiting import until

HOSTS = ("laptop", "server")
# Parts that the demo's scripts hold for over a minute.
IN_NEED = {
    "infra-rollout": ("waiting", "asks permission"),
    "deps-upgrade": ("stuck", "stopped with tasks open"),
    "invoice-backfill": ("error", "hit a usage limit"),
    "import-profiler": ("exited", "crashed"),
}
COUNTERS = {
    "Written": "files_written_total",
    "Edited": "files_edited_total",
    "Read": "files_read_total",
    "Thinking": "thinking_seconds_total",
    "Tokens": "tokens_total",
}


@pytest.fixture
def demo(grafana, tmp_path):
    """The server's fleet, whose agents have the laptop's names, and a function that opens the Fleet dashboard now."""
    with contextlib.ExitStack() as running:
        targets, listener = {}, running.enter_context(Listener())
        flags = ("--supervisor", "dry-run", "--notify", listener.json_url)
        for seed, host in enumerate(HOSTS):
            fleet = running.enter_context(Fleet(seed))
            exporter = Exporter(tmp_path / host, None, None, *fleet.flags, *flags)
            running.callback(exporter.stop)
            targets[exporter.start(ready=False).url] = {"instance": host}
        rules = sorted((ROOT / "alerts/rules").glob("*.yml"))
        prometheus = running.enter_context(Prometheus(tmp_path / "prometheus", targets, rule_files=rules))
        # A little behind the clock, so that no scrape can still land before it and change an answer.
        yield fleet, lambda: Page(grafana, prometheus, at=int(time.time()) - 2, seconds=300, step=2)


def by_agent(rows):
    keyed = {(row["Host"].text, row["Agent"].text): row for row in rows}
    assert len(keyed) == len(rows), "an agent has two rows"
    return keyed


def page_with_all_in_need(open_now):
    expected = {(host, name): verdict for host in HOSTS for name, verdict in IN_NEED.items()}
    seen = {}

    def check():
        nonlocal seen
        page = open_now()
        seen = {key: (row["State"].text, row["Why"].text) for key, row in by_agent(page.rows("Needs you now")).items()}
        return expected.items() <= seen.items() and page

    return until(check, lambda: f"the agents in need; saw {seen}", 120)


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
        assert (row["State"].text, row["State"].colour) == (state, COLOURS[state])
        assert row["Why"].value == "".join(labels["reason"] for labels, _ in series("state_reason"))
        assert [row["Project"].text] == [labels["project"] for labels, _ in series("info")]
        needs = [each for each in series("need_since_timestamp_seconds") if each[0]["kind"] != "review"]
        began = needs or series("state_since_timestamp_seconds")
        assert [row["For"].value] == [int(max(page.at - at, 0)) for _, at in began]
        progress = [(labels["source"], ratio) for labels, ratio in series("progress_ratio")]
        sources |= {source for source, _ in progress}
        listed = [each for each in progress if each[0] != "estimate"]
        assert [(row["From"].value or None, row["Progress"].value)] == (listed or [(None, None)])
        actions = [
            value for name in ("files_written", "files_edited", "commands") for _, value in series(f"{name}_total")
        ]
        assert row["Actions"].value == (sum(actions) if actions else None)
        for heading, suffix in COUNTERS.items():
            counts = [value for _, value in series(suffix)]
            assert row[heading].value == (pytest.approx(sum(counts)) if counts else None), (key, heading)
    assert sources == {"spec", "todo", "estimate"}
    assert {row["From"].text for row in rows.values()} == {"task spec", "task list", "–"}


def wait_for_data_in_every_query(open_now):
    """Some take a while: an alert has to fire, and a projection needs two ticked tasks."""
    empty = [
        (board, title, target)
        for board in BOARDS
        for title, panel in panels(board).items()
        for target in panel["targets"]
    ]

    def check():
        nonlocal empty
        page = open_now()
        opened = {board: page.open(board) for board in BOARDS} | {"agent": page.open("agent", agent="checkout-ui")}
        empty = [(board, title, target) for board, title, target in empty if not opened[board].run(target)]
        time.sleep(1)
        return not empty and opened

    return until(check, lambda: f"data in {[(board, title, each['refId']) for board, title, each in empty]}", 180)


# One test, so that only one process of a parallel run pays for the fleets.
def test_every_query_has_data_and_each_agent_one_right_row(demo):
    server, open_now = demo
    names = set(server.agents)
    fleet = page_with_all_in_need(open_now)
    check_each_row_against_the_raw_series(fleet, names)
    assert fleet.number("Need you").value == len(fleet.rows("Needs you now"))
    assert sum(cell.value for cell in fleet.latest("Agents by state").values()) == len(HOSTS) * len(names)
    assert [fleet.choices(name) for name in ("job", "instance", "agent")] == [["panewatch"], [*HOSTS], sorted(names)]

    # Answer a dialog in the pane that the table names. That agent goes on to leave a message for the person.
    pane = by_agent(fleet.rows("Needs you now"))["server", "infra-rollout"]["Pane"].text
    Tmux(server.socket)("send-keys", "-t", pane, "Enter")
    until(lambda: ("server", "infra-rollout") not in by_agent(open_now().rows("Needs you now")), "its row to go")
    opened = wait_for_data_in_every_query(open_now)
    for board, title in (("agent", "Now"), ("efficiency", "Exporters"), ("supervisor", "Supervisors")):
        assert sorted(row["Host"].text for row in opened[board].rows(title)) == [*HOSTS]
    assert [row["Mode"].text for row in opened["supervisor"].rows("Supervisors")] == ["dry-run"] * 2
