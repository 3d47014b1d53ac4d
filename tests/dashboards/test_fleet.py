"""What Fleet shows for histories whose right answers are known. Each scene is a job of its own."""

import colorsys
from urllib.parse import parse_qs, urlsplit

import pytest

from panewatch.model import NEED_KINDS, REASONS, Agent, Place, State
from tests.dashboards.grafana import BOARDS, SHOWN_COLOURS, panels
from tests.dashboards.history import NOW, minutes_ago, need_id, scrapes
from tests.dashboards.scenes import JUST_NOW, endings, namesakes
from tests.support.records import completed

WAITS = {
    0: "0s",
    8: "8s",
    38: "38s",
    60: "1m",
    299: "4m",
    599: "9m",
    600: "10m",
    3599: "59m",
    7500: "2h",
    180_000: "50h",
}
VERDICTS = [(state, reason) for state in State for reason in (None, *REASONS.get(state, ()))]
EVERY_VERDICT = [
    completed(
        Agent(
            name=f"{state}/{reason}",
            kind="claude",
            place=Place("/tmux", "work", "", "%1"),
            state=state,
            reason=reason,
            since=NOW - 60 * (1 + index * 7 % len(VERDICTS) + index / 100),
        )
    )
    for index, (state, reason) in enumerate(VERDICTS)
]
# Read as a pattern, the first would also match the second.
ODD_NAMES = [
    "a.b",
    "a-b",
    "c++ (v2)|[x]*",
    "q&a=1#top?/50%",
    'say "hi"',
    "it's",
    "back\\slash",
    "007",
    "1000",
    "日本語",
]


def every_verdict(history):
    host = history.host("verdicts", "desk", JUST_NOW)
    for agent in EVERY_VERDICT:
        host.agent(agent.name, JUST_NOW, agent.state, agent.reason, agent.since)


def odd_names(history):
    host = history.host("odd names", "[::1]:3848", JUST_NOW)
    for name in ODD_NAMES:
        host.agent(name, JUST_NOW, State.WAITING, "permission")


def waits(history):
    host = history.host("waits", "desk", JUST_NOW)
    for seconds in WAITS:
        host.agent(f"for {seconds}", JUST_NOW, State.STUCK, "asked", since=NOW, need_since=NOW - seconds)
    host.agent("finished", JUST_NOW, State.COMPLETE, since=NOW - 200_000)


def pages(history):
    """The laptop's page moved a minute ago, when its agent's plan gave way to a question."""
    for times, page, reason in ((scrapes(3, 1.25), "http://old:1", "plan"), (scrapes(1), "http://new:2", "question")):
        history.host("pages", "laptop", times, page=page).agent("web", times, State.WAITING, reason)
    server = history.host("pages", "server", JUST_NOW, page="https://example.org/watch")
    server.agent("web", JUST_NOW, State.ERROR, "auth")
    server.agent("docs", JUST_NOW, State.COMPLETE)


def hosts(history):
    history.host("hosts", "well", scrapes(20)).agent("api", JUST_NOW, State.WORKING)
    history.host("hosts", "stale", scrapes(20), stale=1)
    history.host("hosts", "gone", scrapes(20, 10))
    history.add("up", {"job": "hosts", "instance": "never up"}, scrapes(20), 0)
    history.host("old", "release", scrapes(20), reports_needs=False)
    history.host("dark", "gone", scrapes(20, 10))
    history.add("up", {"job": "node", "instance": "not ours"}, scrapes(20), 0)


def alerts(history):
    def alert(name, minutes, severity, state="firing", job="hosts", **labels):
        labels |= {"alertname": name, "severity": severity, "job": job}
        history.add("ALERTS", {**labels, "alertstate": state}, JUST_NOW, 1)
        history.add("ALERTS_FOR_STATE", labels, JUST_NOW, minutes_ago(minutes))

    alert("AgentComplete", 30, "info", instance="well", agent="docs", since="1")
    alert("AgentWaiting", 4, "critical", instance="well", agent="api", since="3")
    # The alert of its last need lingers, and that of its next is not yet firing.
    alert("AgentWaiting", 8, "critical", instance="well", agent="api", since="2")
    alert("AgentWaiting", 0, "critical", "pending", instance="well", agent="api", since="4")
    for minutes in (1, 2):
        alert("AgentCrashed", minutes, "critical", instance="well", agent="web", since=f"{minutes}", burst=f"{minutes}")
    alert("Custom", 40, "low", instance="well")
    alert("PanewatchDown", 9, "critical", instance="gone")
    alert("UsageLimitReached", 20, "warning")
    alert("AgentStuck", 1, "critical", "pending", instance="well", agent="api")
    alert("PanewatchAsleep", 1, "none", instance="gone")
    alert("DiskFull", 1, "critical", job="node", instance="not ours")


SCENES = (every_verdict, odd_names, namesakes, endings, waits, pages, hosts, alerts)


def shown_state(agent):
    return "idle" if agent.is_resting else "crashed" if agent.reason == "crashed" else agent.state


def hue(colour):
    return colorsys.rgb_to_hls(*(part / 255 for part in bytes.fromhex(colour[1:])))[0]


def counted(fleet):
    return {name: cell.value for name, cell in fleet.latest("Agents by state").items() if cell.value}


@pytest.mark.parametrize("board", BOARDS)
def test_no_query_breaks_on_all_the_scenes_at_once(page, board):
    opened = page.open(board, **{"agent": "api"} if board == "agent" else {})
    for title, panel in panels(board).items():
        (opened.rows if panel["type"] == "table" else opened.series)(title)


def test_who_needs_you_is_the_models_own_answer_longest_wait_first(page):
    fleet = page.open("fleet", job="verdicts")
    expected = sorted((agent for agent in EVERY_VERDICT if agent.needs_person), key=lambda agent: agent.since)
    rows = fleet.rows("Needs you now")
    assert [(row["Agent"].text, row["Need"].text, row["For"].value) for row in rows] == [
        (agent.name, agent.need.kind, int(NOW - agent.since)) for agent in expected
    ]
    assert {row["Need"].text for row in rows} == set(NEED_KINDS) - {"review"}
    assert all(" " in row["Why"].text for row in rows), "each reason is put in words"
    assert fleet.number("Need you").value == len(expected)


def test_a_wait_is_the_needs_and_not_the_states_and_is_short(page):
    fleet = page.open("fleet", job="waits")
    assert {row["For"].value: row["For"].text for row in fleet.rows("Needs you now")} == WAITS
    assert [fleet.number(title).text for title in ("Need you", "Longest wait")] == ["10", "50h"]


def test_a_need_links_to_its_own_hosts_page(page):
    rows = page.open("fleet", job="pages").rows("Needs you now")
    assert [(row["Host"].text, row["Why"].text, row["Live page"].link) for row in rows] == [
        ("laptop", "asks a question", f"http://new:2/?need={need_id('web', minutes_ago(1))}"),
        ("server", "needs a login", f"https://example.org/watch/?need={need_id('web', JUST_NOW[0])}"),
    ]


def test_all_agents_come_in_the_models_order_of_urgency(page):
    assert page.open("fleet", job="verdicts").table("All agents", "Agent", "State") == [
        (agent.name, shown_state(agent)) for agent in sorted(EVERY_VERDICT, key=lambda agent: agent.urgency)
    ]


def test_a_crash_is_no_quit_and_a_rest_is_not_stuck(page):
    fleet = page.open("fleet", job="endings")
    expected = {"loops": "stuck", "crashes": "crashed", "rests": "idle", "quits": "exited"}
    assert fleet.table("All agents", "Agent", "State") == [*expected.items()]
    assert counted(fleet) == dict.fromkeys(expected.values(), 1)
    assert {name: [cell.text for cell in cells] for name, cells in fleet.series("State timeline").items()} == {
        name: ["working"] * 12 + [state] * 9 for name, state in expected.items()
    }
    assert fleet.table("Needs you now", "Agent", "Need") == [("crashes", "crashed"), ("loops", "looping")]


def test_a_state_has_one_colour_which_is_lighter_under_text(page):
    fleet = page.open("fleet", job="verdicts")
    assert {cell.text: cell.colour for cell in fleet.latest("State timeline").values()} == SHOWN_COLOURS
    tiles = {name: cell.colour for name, cell in fleet.latest("Agents by state").items()}
    assert {row["State"].text: row["State"].colour for row in fleet.rows("All agents")} == tiles
    for state, colour in tiles.items():
        assert hue(colour) == pytest.approx(hue(SHOWN_COLOURS[state]), abs=0.02), state


def test_every_background_is_one_that_grafana_writes_on_in_black(page):
    fleet = page.open("fleet")
    columns = {"Needs you now": "Need", "All agents": "State", "Firing alerts": "Severity"}
    cells = [row[heading] for title, heading in columns.items() for row in fleet.rows(title)]
    for cell in [fleet.number("Need you"), *(cell for cell in cells if cell.text != "low")]:
        red, green, blue = bytes.fromhex(cell.colour[1:])
        assert (299 * red + 587 * green + 114 * blue) / 1000 > 180, cell


def test_the_counts_by_state_keep_their_order_and_their_zeros(page):
    order = "waiting error stuck complete unknown idle testing working reading thinking crashed exited"
    assert list(page.open("fleet", job="endings").latest("Agents by state")) == order.split()
    states = [shown_state(agent) for agent in EVERY_VERDICT]
    assert counted(page.open("fleet", job="verdicts")) == {state: states.count(state) for state in states}
    assert page.open("fleet", job="dark").latest("Agents by state") == {}


def test_namesakes_have_a_row_each_with_their_newest_labels_and_no_estimate(page):
    fleet = page.open("fleet", job="namesakes")
    headings = ["Agent", "Host", "State", "For", "Progress", "Written", "Edited", "Read", "Thinking"]
    assert list(fleet.rows("All agents")[0]) == headings
    assert fleet.table("All agents", *headings) == [
        ("api", "server", "waiting", "1h", "50%", "2", "3", "5", "42s"),
        ("api", "laptop", "working", "1m", "–", "0", "1", "–", "–"),
    ]
    assert fleet.table("Needs you now", "Agent", "Host", "Why", "For", "Pane") == [
        ("api", "server", "has a plan to approve", "1h", "%7")
    ]
    assert counted(fleet) == {"waiting": 1, "working": 1}
    timeline = fleet.series("State timeline")
    assert [cell.text for cell in timeline["api · laptop"]] == ["stuck"] * 8 + ["working"] * 5
    assert [cell.text for cell in timeline["api · server"]] == ["waiting"] * 13


@pytest.mark.parametrize("title", ["Needs you now", "All agents"])
def test_each_link_opens_that_agent_alone(page, title):
    rows = page.open("fleet", job="odd names").rows(title)
    assert sorted(row["Agent"].text for row in rows) == sorted(ODD_NAMES)
    for row in rows:
        link = urlsplit(row["Agent"].link)
        given = parse_qs(link.query)
        chosen = {name: given[f"var-{name}"] for name in ("job", "instance", "agent")}
        assert link.path == f"/d/{BOARDS['agent']['uid']}"
        assert chosen == {"job": ["odd names"], "instance": ["[::1]:3848"], "agent": [row["Agent"].text]}
        assert page.open("agent", **chosen).table("Now", "Host", "State") == [("[::1]:3848", "waiting")]


def test_several_odd_names_can_be_chosen_together(page):
    fleet = page.open("fleet", job="odd names", agent=ODD_NAMES[::2])
    assert sorted(fleet.choices("agent")) == sorted(ODD_NAMES)
    assert sorted(row["Agent"].text for row in fleet.rows("All agents")) == sorted(ODD_NAMES[::2])


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("hosts", {"gone": 1, "never up": 1, "stale": 1}),
        (["hosts", "old"], {"4 hosts: see Efficiency": 1}),
        ("old", {"release": 1}),
        ("verdicts", {"Every host is reporting": 0}),
        ("node", {"No host has reported": 0}),
    ],
)
def test_silent_hosts_are_named(page, job, expected):
    assert {name: cell.value for name, cell in page.open("fleet", job=job).latest("Silent hosts").items()} == expected


def test_nobody_needs_you_is_said_only_while_a_host_reports_needs(page):
    calm = page.open("fleet", job="hosts")
    assert (calm.number("Need you").value, calm.rows("Needs you now")) == (0, [])
    for job in ("dark", "old"):
        assert [page.open("fleet", job=job).number(title) for title in ("Need you", "Longest wait")] == [None, None]


def test_firing_alerts_are_ours_and_really_firing_the_most_severe_first(page):
    fleet = page.open("fleet")
    assert fleet.table("Firing alerts", "Severity", "Alert", "Agent", "Host", "For") == [
        ("critical", "PanewatchDown", "–", "gone", "9m"),
        ("critical", "AgentWaiting", "api", "well", "4m"),
        ("critical", "AgentCrashed", "web", "well", "1m"),
        ("warning", "UsageLimitReached", "–", "–", "20m"),
        ("info", "AgentComplete", "docs", "well", "30m"),
        ("low", "Custom", "–", "well", "40m"),
    ]
    assert fleet.number("Alerts").value == 4
