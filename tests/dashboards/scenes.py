"""The made-up histories that both Fleet and Agent are tested on. Each is a job of its own."""

from panewatch.model import State
from tests.dashboards.history import minutes_ago, scrapes

JUST_NOW = scrapes(0.25)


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
    # And the server's target was given a label, so all its series began anew.
    for times, labels in ((before, {}), (after, {"sleeps": "true"})):
        server = history.host("namesakes", "server", times, **labels)
        server.agent("api", times, State.WAITING, "plan", since=minutes_ago(90), session="main", pane="%7")
        server.add("api", "progress_ratio", times, 0.5, source="todo")
        counts = {"files_written": 2, "files_edited": 3, "files_read": 5, "thinking_seconds": 42, "commands": 7}
        for name, count in counts.items():
            server.add("api", f"{name}_total", times, count)
        server.add("api", "cost_dollars_total", times, 70, model="opus")
        server.add("api", "history_read_timestamp_seconds", times, 1)


def endings(history):
    """Each agent worked until two minutes ago."""
    host = history.host("endings", "desk", scrapes(5))
    for name, state, reason in (
        ("crashes", State.EXITED, "crashed"),
        ("quits", State.EXITED, "quit"),
        ("rests", State.STUCK, "idle"),
        ("loops", State.STUCK, "looping"),
    ):
        host.agent(name, scrapes(5, 2.25), State.WORKING)
        host.agent(name, scrapes(2), state, reason)
