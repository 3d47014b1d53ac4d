"""What Agent shows for histories whose right answers are known. Each scene is a job of its own."""

import pytest

from panewatch.model import State
from tests.dashboards.history import NOW, minutes_ago, need_id, scrapes
from tests.dashboards.scenes import JUST_NOW, endings, namesakes

# The tasks that are done and that are open, by the minutes that have passed since 40 minutes ago.
TASKS = {
    "steady": lambda minutes: (minutes // 2, 30 - minutes // 2),
    "just begun": lambda minutes: (minutes - 36, 46 - minutes) if minutes >= 36 else None,
    "slower list": lambda minutes: (
        (minutes, 30 - minutes) if minutes < 30 else ((minutes - 30) // 5, 8 - (minutes - 30) // 5)
    ),
    "same length": lambda minutes: (minutes // 4, 9 - minutes // 4) if minutes < 36 else (minutes - 36, 45 - minutes),
    "new list": lambda minutes: (minutes, 50 - minutes) if minutes < 38 else (0, 3),
    "further on": lambda minutes: (0, 30) if minutes < 30 else (20, 3),
    "switching now": lambda minutes: (minutes, 50 - minutes) if minutes < 40 else (45, 2),
    "one done": lambda minutes: (minutes // 35, 5 - minutes // 35),
    "growing": lambda minutes: (minutes // 2, minutes),
    "done": lambda minutes: (minutes // 2, 20 - minutes // 2),
    "exited": lambda minutes: (minutes // 2, 30 - minutes // 2),
}


def sleepers(history):
    host = history.host("sleepers", "desk", JUST_NOW)
    for name in ("nightly", "plain"):
        host.agent(name, JUST_NOW, State.IDLE)
        host.add(name, "needs_person", JUST_NOW, int(name == "plain"))
    host.add("nightly", "wake_timestamp_seconds", JUST_NOW, NOW + 1500)
    host.add("nightly", "background_session", JUST_NOW, 1)
    host.add("nightly", "shared_files", JUST_NOW, 2)


def spend(history):
    """Each agent spends $1 a minute for 10 minutes, beside $1,000 of history. One of its tool calls fails."""
    host = history.host("spend", "desk", scrapes(30))
    for name, times, base in (
        ("appears", scrapes(10), 1000),
        ("resumes", scrapes(30, 25), 0),
        ("resumes", scrapes(24.75, 19.75), 1005),
    ):
        host.agent(name, times, State.WORKING)
        host.add(name, "history_read_timestamp_seconds", times, times[0])
        dollars = {at: base + (at - times[0]) / 60 for at in times}
        host.add(name, "cost_dollars_total", times, dollars.get, model="opus")
        host.add(
            name, "tokens_total", times, lambda at, dollars=dollars: 100 * dollars[at], model="opus", token_type="input"
        )
    host.add("appears", "tool_errors_total", scrapes(10), lambda at: 40 + (at > minutes_ago(4.5)))
    host.add("appears", "api_errors_total", scrapes(10), 7)


def tasks(history):
    host = history.host("tasks", "desk", scrapes(40))
    host.agent("exited", JUST_NOW, State.EXITED, "quit")
    for name, counts_after in TASKS.items():
        for at in scrapes(40):
            for status, count in zip(("done", "open"), counts_after((at - minutes_ago(40)) // 60) or (), strict=False):
                host.add(name, "tasks", [at], count, status=status)


SCENES = (namesakes, endings, sleepers, spend, tasks)


def test_namesakes_are_kept_apart_and_an_estimate_is_no_progress(page):
    agent = page.open("agent", job="namesakes", agent="api")
    assert agent.table("Now", "Host", "State", "Why", "Progress", "From", "Actions") == [
        ("laptop", "working", "–", "–", "–", "3"),
        ("server", "waiting", "has a plan to approve", "50%", "task list", "12"),
    ]
    assert agent.table("Code", "Host", "Project") == [("laptop", "new"), ("server", "shop")]
    assert agent.table("Pane", "Session", "Pane") == [("work", "%1"), ("main", "%7")]
    assert agent.table("Client", "Host", "Model") == [("laptop", "haiku"), ("server", "–")]
    for title, dollars in {"Lifetime cost (estimate)": 70, "Cost in range (estimate)": 0}.items():
        assert {host: cell.value for host, cell in agent.latest(title).items()} == {"server": dollars}


def test_only_an_agent_with_a_need_links_to_the_live_page(page):
    rows = page.open("agent", job="namesakes", agent="api").rows("Now")
    assert [(row["Live page"].text, row["Live page"].link) for row in rows] == [
        ("–", ""),
        ("open ↗", f"http://127.0.0.1:3848/?need={need_id('api', minutes_ago(90))}"),
    ]


@pytest.mark.parametrize(
    ("name", "state", "why"),
    [("crashes", "crashed", "ended without quitting"), ("quits", "exited", "quit"), ("rests", "idle", "at rest")],
)
def test_a_crash_a_quit_and_a_rest_are_told_apart(page, name, state, why):
    agent = page.open("agent", job="endings", agent=name)
    assert agent.table("Now", "State", "Why") == [(state, why)]
    assert agent.number("State timeline").text == state


@pytest.mark.parametrize("name", ["appears", "resumes"])
def test_history_makes_no_spike(page, name):
    agent = page.open("agent", job="spend", agent=name).over(3600, "Tokens every $__interval")
    for title, series, a_minute in (
        ("Cost every $__interval (estimate)", "opus", 1),
        ("Tokens every $__interval", "input", 100),
    ):
        assert max(agent.bars(title)[series]) == pytest.approx(a_minute)


def test_one_error_is_one(page):
    title = "Errors per $__interval"
    assert page.open("agent", job="spend", agent="appears").over(3600, title).bars(title) == {"tool": [1]}


def test_a_finish_is_projected_only_from_the_pace_of_the_present_list(page):
    finishes = {
        name: page.open("agent", job="tasks", agent=name).number("Projected finish (estimate)") for name in TASKS
    }
    minutes = {name: (cell.value / 1000 - NOW) / 60 for name, cell in finishes.items() if cell}
    assert minutes == pytest.approx({"steady": 20, "just begun": 6, "slower list": 30, "same length": 5})


def test_an_agent_says_whether_it_needs_you_when_it_wakes_and_where_it_runs(page):
    nightly, plain = (page.open("agent", job="sleepers", agent=name) for name in ("nightly", "plain"))
    assert nightly.number("Wakes itself").value == 1000 * (NOW + 1500)
    assert [nightly.number(title).text for title in ("Needs you", "Runs in")] == ["no", "background"]
    assert [plain.number(title).text for title in ("Needs you", "Runs in", "Wakes itself")] == [
        "yes",
        "pane",
        "no",
    ]


def test_an_agent_says_how_many_files_it_shares(page):
    shown = (page.open("agent", job="sleepers", agent=name).number("Files shared") for name in ("nightly", "plain"))
    assert [cell.text for cell in shown] == ["2", "none"]
