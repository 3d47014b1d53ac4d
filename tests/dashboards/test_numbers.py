"""What the panels show for histories whose right answers are known. Each scene is a job of its own."""

from urllib.parse import parse_qs, urlsplit

import pytest

from panewatch.model import REASONS, Agent, Place, State
from tests.dashboards.grafana import BOARDS, COLOURS, Page, panels
from tests.dashboards.history import NOW, SCRAPE_INTERVAL, History, minutes_ago, scrapes
from tests.support.prometheus import Prometheus
from tests.support.records import completed, need_kind

JUST_NOW = scrapes(0.25)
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


def sleepers(history):
    host = history.host("sleepers", "desk", JUST_NOW)
    for name in ("nightly", "plain"):
        host.agent(name, JUST_NOW, State.IDLE)
        host.add(name, "needs_person", JUST_NOW, int(name == "plain"))
    host.add("nightly", "wake_timestamp_seconds", JUST_NOW, NOW + 1500)
    host.add("nightly", "background_session", JUST_NOW, 1)
    host.add("nightly", "shared_files", JUST_NOW, 2)


def channels(history):
    history.host("channels", "desk", times := scrapes(30))
    host = {"job": "channels", "instance": "desk"}
    history.add("panewatch_signed_in_devices", host, times, 2)
    for channel, is_up in (("ntfy", True), ("slack", False)):
        labels = {**host, "channel": channel}
        moving, still = ("notifications_sent", "notification_failures")[:: 1 if is_up else -1]
        history.add(f"panewatch_{moving}_total", labels, times, lambda at: 7 + 3 * (at > minutes_ago(10)))
        history.add(f"panewatch_{still}_total", labels, times, 5)
        history.add("panewatch_notification_channel_up", labels, times, int(is_up))
        history.add("panewatch_notifications_pending", labels, times, int(not is_up))


def odd_names(history):
    host = history.host("odd names", "[::1]:3848", JUST_NOW)
    for name in ODD_NAMES:
        host.agent(name, JUST_NOW, State.WAITING, "permission")


def namesakes(history):
    """Two agents called `api`. A minute ago, every label of the laptop's that can change did."""
    before, after, whole = scrapes(3, 1.25), scrapes(1), scrapes(3)
    laptop = history.host("namesakes", "laptop", whole)
    laptop.agent("api", before, State.STUCK, "unfinished", project="old", model="opus")
    laptop.add("api", "progress_ratio", before, 0.9, source="spec")
    laptop.agent("api", after, State.WORKING, project="new", model="haiku")
    laptop.add("api", "progress_ratio", after, 0.3, source="estimate")
    for name, count in {"files_written": 0, "files_edited": 1, "commands": 2}.items():
        laptop.add("api", f"{name}_total", after, count)
    unpriced = "panewatch_unpriced_tokens_total"
    history.add(unpriced, {"job": "namesakes", "instance": "laptop", "model": "house"}, whole, 40)
    # And the server's target was given a label, so all its series began anew.
    for times, labels in ((before, {}), (after, {"sleeps": "true"})):
        server = history.host("namesakes", "server", times, **labels)
        server.agent("api", times, State.WAITING, "plan", since=minutes_ago(90), session="main", pane="%7")
        server.add("api", "progress_ratio", times, 0.5, source="todo")
        counts = {"files_written": 2, "files_edited": 3, "files_read": 5, "thinking_seconds": 42, "commands": 7}
        for name, count in counts.items():
            server.add("api", f"{name}_total", times, count)
        server.add("api", "tokens_total", times, 1000, model="opus", token_type="input")
        server.add("api", "tokens_total", times, 500, model="haiku", token_type="output")
        server.add("api", "cost_dollars_total", times, 70, model="opus")
        server.add("api", "history_read_timestamp_seconds", times, 1)
        for model, tokens in {"house": 300, "new": 500}.items():
            history.add(unpriced, {"job": "namesakes", "instance": "server", "model": model, **labels}, times, tokens)


def spend(history):
    """Each agent spends $1 a minute for 10 minutes or so, beside $1,000 of history."""
    host = history.host("spend", "desk", scrapes(30))

    def spends(name, first, last, base, read_at, model="opus", project="shop"):
        times = scrapes(first, last)

        def dollars(at):
            return base + (at - times[0]) / 60

        host.agent(name, times, State.WORKING, project=project)
        host.add(name, "history_read_timestamp_seconds", times, minutes_ago(read_at))
        host.add(name, "cost_dollars_total", times, dollars, model=model)
        host.add(name, "tokens_total", times, lambda at: 100 * dollars(at), model=model, token_type="input")
        host.add(
            name, "tokens_total", times, lambda at: 300 * (dollars(at) - base), model=model, token_type="cache_read"
        )

    spends("appears", 10, 0, base=1000, read_at=10)
    spends("resumes", 30, 25, base=0, read_at=30, project="blog")
    spends("resumes", 24.5, 19.5, base=1005, read_at=24.5, project="blog")
    spends("moves", 10, 6, base=1000, read_at=10, model="sonnet", project="blog")
    spends("moves", 5.75, 0, base=1004.25, read_at=10, model="sonnet", project="")
    # One request to a second model, whose series begins with it.
    host.add("appears", "cost_dollars_total", scrapes(2), 0.5, model="haiku")


def lost_time(history):
    stays = [
        (State.WORKING, None, 6),
        (State.WAITING, "permission", 12),
        (State.ERROR, "retrying", 3),
        (State.WORKING, None, 3),
        (State.ERROR, "auth", 6),
        (State.WORKING, None, 3),
        (State.STUCK, "idle", 9),
        (State.EXITED, "quit", 3),
    ]
    host, start = history.host("lost", "desk", scrapes(45)), 45
    # It has a long past, which the range must not take in.
    seconds = {at: dict.fromkeys(State, 90_000) for at in scrapes(45)}
    in_need = dict.fromkeys(scrapes(45), 90_000)
    for state, reason, minutes in stays:
        host.agent("api", scrapes(start, start - minutes + 0.25 * (start > minutes)), state, reason)
        for at, totals in seconds.items():
            totals[state] += (spent := min(max(at - minutes_ago(start), 0), 60 * minutes))
            in_need[at] += spent if need_kind(state, reason) else 0
        start -= minutes
    host.add("api", "need_seconds_total", scrapes(45), in_need.get)
    for state in State:
        host.add("api", "state_seconds_total", scrapes(45), lambda at, state=state: seconds[at][state], state=state)


def renames(history):
    """For 20 minutes two agents each spend $1 a minute and wait all the while. Half way, they swap names."""
    host, start = history.host("renames", "swap", scrapes(20)), minutes_ago(20)
    for name, before, after in (("api", 1000, 0), ("web", 0, 1000)):
        host.agent(name, scrapes(20), State.STUCK, "asked", since=minutes_ago(15), need_since=start)
        for times, base, read_at in ((scrapes(20, 10.25), before, start), (scrapes(10), after, minutes_ago(10))):
            host.add(name, "history_read_timestamp_seconds", times, read_at)
            host.add(name, "cost_dollars_total", times, lambda at, base=base: base + (at - start) / 60, model="opus")
            host.add(name, "need_seconds_total", times, lambda at, base=base: 60 * base + at - start)
            host.add(name, "state_seconds_total", times, lambda at, base=base: 60 * base + at - start, state="stuck")


def tasks(history):
    times = scrapes(40)
    host = history.host("tasks", "desk", times)
    still_open = {
        "steady": lambda at: 10 + (NOW - at) // 120,
        "switched": lambda at: 30 if at < minutes_ago(10) else 3,
        "growing": lambda at: 30 - (NOW - at) // 120,
        "done": lambda at: (NOW - at) // 120,
    }
    for name, count in still_open.items():
        host.add(name, "tasks", times, count, status="open")


def hosts(history):
    history.host("hosts", "well", scrapes(20)).agent("api", JUST_NOW, State.WORKING)
    history.host("hosts", "stale", scrapes(20), stale=1)
    history.host("hosts", "gone", scrapes(20, 10))
    history.add("up", {"job": "hosts", "instance": "never up"}, scrapes(20), 0)
    history.host("old", "release", scrapes(20), reports_needs=False)
    history.host("dark", "gone", scrapes(20, 10))
    history.add("up", {"job": "node", "instance": "not ours"}, scrapes(20), 0)
    for job, instance in (("node", "not ours"), ("hosts", "well")):
        history.add("process_resident_memory_bytes", {"job": job, "instance": instance}, JUST_NOW, 5e7)


def alerts(history):
    def alert(name, minutes, severity, state="firing", job="hosts", **labels):
        labels |= {"alertname": name, "severity": severity, "job": job}
        history.add("ALERTS", {**labels, "alertstate": state}, JUST_NOW, 1)
        history.add("ALERTS_FOR_STATE", labels, JUST_NOW, minutes_ago(minutes))

    alert("AgentWaiting", 4, "critical", instance="well", agent="api")
    alert("PanewatchDown", 9, "critical", instance="gone")
    alert("UsageLimitReached", 2, "warning")
    alert("AgentStuck", 1, "critical", "pending", instance="well", agent="api")
    alert("PanewatchAsleep", 1, "none", instance="gone")
    alert("DiskFull", 1, "critical", job="node", instance="not ours")


@pytest.fixture(scope="module")
def page(grafana, tmp_path_factory):
    history = History()
    of_agents = (every_verdict, sleepers, odd_names, namesakes, spend, lost_time, renames, tasks)
    for scene in (*of_agents, hosts, alerts, channels):
        scene(history)
    prometheus = Prometheus(tmp_path_factory.mktemp("history"))
    history.write(prometheus)
    with prometheus:
        yield Page(grafana, prometheus, at=NOW, seconds=3600, step=SCRAPE_INTERVAL)


def texts(rows, *headings):
    return [tuple(row[heading].text for heading in headings) if headings[1:] else row[headings[0]].text for row in rows]


def values(cells):
    return {name: pytest.approx(cell.value) for name, cell in cells.items()}


@pytest.mark.parametrize("board", BOARDS)
def test_no_query_breaks_on_all_the_scenes_at_once(page, board):
    opened = page.open(board, **{"agent": "api"} if board == "agent" else {})
    for title, panel in panels(board).items():
        (opened.rows if panel["type"] == "table" else opened.series)(title)


def test_who_needs_you_is_the_models_own_answer_longest_wait_first(page):
    fleet = page.open("fleet", job="verdicts")
    expected = sorted((agent for agent in EVERY_VERDICT if agent.needs_person), key=lambda agent: agent.since)
    rows = fleet.rows("Needs you now")
    assert texts(rows, "Agent") == [agent.name for agent in expected]
    assert [row["For"].value for row in rows] == [int(NOW - agent.since) for agent in expected]
    assert fleet.number("Need you")[:3] == (len(expected), str(len(expected)), COLOURS["waiting"])


def test_all_agents_come_in_the_models_order_of_urgency(page):
    rows = page.open("fleet", job="verdicts").rows("All agents")
    expected = sorted(EVERY_VERDICT, key=lambda agent: agent.urgency)
    assert texts(rows, "Agent", "State") == [(agent.name, agent.state) for agent in expected]
    assert [row["Why"].value for row in rows] == [agent.reason or "" for agent in expected]
    assert [row["Why"].text == "–" for row in rows] == [not agent.reason for agent in expected]


def test_a_state_has_one_colour_everywhere(page):
    fleet, efficiency = page.open("fleet", job="verdicts"), page.open("efficiency", job="lost")
    by_name = [
        fleet.latest("Agents by state"),
        efficiency.latest("Time by state"),
        efficiency.latest("Agents by state"),
    ]
    for cells in by_name:
        assert {name: cell.colour for name, cell in cells.items()} == COLOURS
    for cells in ([row["State"] for row in fleet.rows("All agents")], fleet.latest("State timeline").values()):
        assert {(cell.text, cell.colour) for cell in cells} == set(COLOURS.items())


def test_the_counts_by_state_keep_their_order(page):
    counts = page.open("fleet", job="verdicts").latest("Agents by state")
    states = [agent.state for agent in sorted(EVERY_VERDICT, key=lambda agent: agent.urgency[1])]
    assert [(name, cell.value) for name, cell in counts.items()] == [
        (state, states.count(state)) for state in dict.fromkeys(states)
    ]


def test_namesakes_have_a_row_each_with_their_newest_labels(page):
    fleet = page.open("fleet", job="namesakes")
    headings = [
        "Agent",
        "Host",
        "Project",
        "State",
        "Why",
        "For",
        "Progress",
        "From",
        "Actions",
        "Written",
        "Edited",
        "Read",
        "Thinking",
        "Tokens",
    ]
    rows = fleet.rows("All agents")
    assert list(rows[0]) == headings
    assert ["|".join(row) for row in texts(rows, *headings)] == [
        "api|server|shop|waiting|has a plan to approve|1h|50%|task list|12|2|3|5|42 s|1.50 K",
        "api|laptop|new|working|–|1m|–|–|3|0|1|–|–|–",
    ]
    assert texts(fleet.rows("Needs you now"), "Agent", "Host", "For", "Session", "Pane") == [
        ("api", "server", "1h", "main", "%7")
    ]
    assert {name: cell.value for name, cell in fleet.latest("Agents by state").items() if cell.value} == {
        "waiting": 1,
        "working": 1,
    }
    timeline = fleet.series("State timeline")
    assert [cell.text for cell in timeline["api · laptop"]] == ["stuck"] * 8 + ["working"] * 5
    assert [cell.text for cell in timeline["api · server"]] == ["waiting"] * 13


def test_models_with_no_price_are_named(page):
    shown = values(page.open("efficiency", job="namesakes").latest("Tokens with no price"))
    assert [*shown.items()] == [("new", 500), ("house", 340)]
    assert values(page.open("efficiency", job="spend").latest("Tokens with no price")) == {"(none)": 0}


def test_an_agents_page_keeps_namesakes_apart(page):
    agent = page.open("agent", job="namesakes", agent="api")
    assert texts(agent.rows("Now"), "Host", "State", "Model", "From") == [
        ("laptop", "working", "haiku", "estimate"),
        ("server", "waiting", "–", "task list"),
    ]
    assert values(agent.latest("Lifetime cost (estimate)")) == {"server": 70}
    assert values(agent.latest("Cost in range (estimate)")) == {"server": 0}


@pytest.mark.parametrize("title", ["Needs you now", "All agents"])
def test_each_link_opens_that_agent_alone(page, title):
    rows = page.open("fleet", job="odd names").rows(title)
    assert sorted(texts(rows, "Agent")) == sorted(ODD_NAMES)
    for row in rows:
        link = urlsplit(row["Agent"].link)
        given = parse_qs(link.query)
        chosen = {name: given[f"var-{name}"] for name in ("job", "instance", "agent")}
        assert link.path == f"/d/{BOARDS['agent']['uid']}"
        assert chosen == {"job": ["odd names"], "instance": ["[::1]:3848"], "agent": [row["Agent"].text]}
        assert list(page.open("agent", **chosen).series("State timeline")) == [f"{row['Agent'].text} · [::1]:3848"]


def test_several_odd_names_can_be_chosen_together(page):
    fleet = page.open("fleet", job="odd names", agent=ODD_NAMES[::2])
    assert sorted(fleet.choices("agent")) == sorted(ODD_NAMES)
    assert sorted(texts(fleet.rows("All agents"), "Agent")) == sorted(ODD_NAMES[::2])


def test_history_is_never_fresh_spend(page):
    efficiency = page.open("efficiency", job="spend")
    assert efficiency.number("Cost (estimate)").text == "$30.50"
    assert values(efficiency.latest("Cost by model (estimate)")) == {"opus": 20, "sonnet": 10, "haiku": 0.5}
    by_project = efficiency.latest("Cost by project (estimate)")
    assert [(name, cell.text) for name, cell in by_project.items()] == [
        ("blog", "$14.00"),
        ("shop", "$10.50"),
        ("(unknown)", "$6.00"),
    ]
    assert efficiency.number("Cache hit ratio").text == "75%"


@pytest.mark.parametrize("name", ["appears", "resumes"])
def test_history_makes_no_spike(page, name):
    agent = page.open("agent", job="spend", agent=name)
    assert max(cell.value for cell in agent.series("Cost per hour (estimate)")["opus · desk"]) == pytest.approx(60)
    assert max(cell.value for cell in agent.series("Tokens per minute")["input · desk"]) == pytest.approx(100)


def test_hours_lost_leave_out_retries_mere_idleness_and_quitting(page):
    efficiency = page.open("efficiency", job="lost")
    # 12 minutes at a dialog, and 6 without a login.
    assert efficiency.number("Agent-hours lost waiting on a person").text == "0.30 h"
    assert texts(efficiency.rows("Hours lost, by agent"), "Agent", "Host", "Lost") == [("api", "desk", "0.30 h")]
    assert efficiency.number("Agent-hours at work").text == "0.20 h"
    hours = {name: cell.text for name, cell in efficiency.latest("Time by state").items() if cell.value}
    assert hours == {"waiting": "0.20 h", "error": "0.15 h", "stuck": "0.15 h", "working": "0.20 h", "exited": "0.05 h"}


def test_a_new_name_makes_no_jump(page):
    efficiency = page.open("efficiency", job="renames")
    # Each loses the one step in which it was renamed.
    assert efficiency.number("Cost (estimate)").text == "$39.50"
    assert efficiency.number("Agent-hours lost waiting on a person").text == "0.66 h"
    assert efficiency.latest("Time by state")["stuck"].text == "0.66 h"
    assert max(cell.value for cell in efficiency.series("Agents by state")["stuck"]) == pytest.approx(2)


def test_a_wait_is_the_needs_and_not_the_states(page):
    assert [row["For"].value for row in page.open("fleet", job="renames").rows("Needs you now")] == [1200, 1200]


def test_a_host_that_is_too_old_to_report_needs_is_not_calm(page):
    fleet = page.open("fleet", job="old")
    assert (fleet.number("Need you"), fleet.number("Silent hosts").value) == (None, 1)


def test_a_finish_is_projected_only_from_a_pace(page):
    def finish(name):
        return page.open("agent", job="tasks", agent=name).number("Projected finish (estimate)")

    assert finish("steady").value / 1000 - NOW == pytest.approx(10 * 120, rel=0.02)
    assert [finish(name) for name in ("switched", "growing", "done")] == [None] * 3


def test_silent_hosts_are_counted_and_named(page):
    assert page.open("fleet", job="hosts").number("Silent hosts").value == 3
    assert page.open("fleet", job="verdicts").number("Silent hosts").value == 0
    assert texts(page.open("efficiency", job="hosts").rows("Exporters"), "Host", "Exporter", "Version") == [
        ("gone", "silent", "–"),
        ("never up", "silent", "–"),
        ("stale", "silent", "1.10"),
        ("well", "reporting", "1.10"),
    ]


def test_nobody_needs_you_is_said_only_while_a_host_reports(page):
    calm, dark = page.open("fleet", job="hosts"), page.open("fleet", job="dark")
    assert (calm.number("Need you").value, calm.rows("Needs you now")) == (0, [])
    assert (dark.number("Need you"), dark.number("Silent hosts").value) == (None, 1)


def test_other_jobs_in_the_same_prometheus_stay_out(page):
    efficiency = page.open("efficiency")
    assert "node" not in efficiency.choices("job")
    assert "node" not in texts(efficiency.rows("Exporters"), "Job")
    assert list(efficiency.series("Memory")) == ["well"]


def test_firing_alerts_are_ours_and_really_firing(page):
    assert texts(page.open("fleet").rows("Firing alerts"), "Alert", "Agent", "Host", "Severity", "For") == [
        ("PanewatchDown", "–", "gone", "critical", "9m"),
        ("AgentWaiting", "api", "well", "critical", "4m"),
        ("UsageLimitReached", "–", "–", "warning", "2m"),
    ]


def test_an_agent_says_whether_it_needs_you_when_it_wakes_and_where_it_runs(page):
    nightly, plain = (page.open("agent", job="sleepers", agent=name) for name in ("nightly", "plain"))
    assert nightly.number("Goes on by itself").value == 1000 * (NOW + 1500)
    assert [nightly.number(title).text for title in ("Needs you", "Runs in")] == ["no", "the background"]
    assert [plain.number(title).text for title in ("Needs you", "Runs in", "Goes on by itself")] == [
        "yes",
        "its pane",
        "no",
    ]


def test_an_agent_says_how_many_files_it_shares(page):
    shown = (page.open("agent", job="sleepers", agent=name).number("Files shared") for name in ("nightly", "plain"))
    assert [cell.text for cell in shown] == ["2", "none"]


def test_a_channel_that_fails_comes_first_with_the_figures_of_the_range(page):
    efficiency = page.open("efficiency", job="channels")
    assert texts(efficiency.rows("Notification channels"), "Channel", "Status", "Sent", "Failed", "Pending") == [
        ("slack", "failing", "0", "3", "1"),
        ("ntfy", "ok", "3", "0", "0"),
    ]
    assert efficiency.number("Devices signed in").value == 2
