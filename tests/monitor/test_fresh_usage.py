"""The counters of fresh work: nothing but new work moves them, and nothing makes them fall."""

import contextlib
import sqlite3
import time

import pytest

from panewatch.config.settings import Price
from panewatch.core.figures import Figures, Terms
from panewatch.core.observation import Moment
from panewatch.demo.checkout import check_out
from panewatch.monitor import fresh_usage
from panewatch.monitor.fresh_usage import FreshUsage
from panewatch.prices import PriceTable
from panewatch.storage.agent_store import AgentStore, StoredConversation
from tests.support.claude_records import answer, prompt

HOUSE = {"house": Price(input=0, output=1_000_000)}  # a dollar for each token of output
DAY = 86400


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(fresh_usage, "AT_ZERO_SECONDS", 0.0)


def work(output, ago=0.0, model="house"):
    at = time.time() - ago
    return prompt(at=at), answer("Hello.", model=model, output=output, at=at)


def shown(watch, name, output, measure="output"):
    """The counters by repository, once the agent itself shows that much output."""

    def has_read(agent):
        return agent.counters and sum(each["output"] for each in agent.counters.tokens.values()) == output

    watch.until(name, has_read)
    return {key[2]: amount for key, amount in watch.step().usage.items() if key[3] == measure}


def edit_store(watch, script):
    watch.stop()
    with contextlib.closing(sqlite3.connect(watch.home / "agent-state.db")) as database, database:
        database.executescript(script)


def test_what_was_done_before_the_first_start_is_history(watch, at_once):
    api = watch.client("api", cwd=check_out(watch.home, "shop", "main")).announce()
    api.write(*work(1000))
    assert shown(watch, "api", 1000) == {}
    api.write(*work(7))
    assert shown(watch, "api", 1007) == {"shop": 7}
    assert dict(watch.hub.snapshot.usage) == {
        ("claude", "house", "shop", kind): tokens
        for kind, tokens in {"input": 10, "output": 7, "cache_read": 100, "cache_write": 0}.items()
    }


def test_a_resume_a_fork_a_rename_and_a_departure_move_nothing(watch, tmux, at_once, monkeypatch):
    monkeypatch.setattr("panewatch.core.step.EXITED_SHOWN_SECONDS", 0)
    tmux.session("shell")
    watch.step()
    edit_store(watch, f"UPDATE totals SET value = value - {DAY} WHERE name = 'usage_since'")
    watch.step()
    api = watch.client("api", cwd=check_out(watch.home, "shop", "main")).announce()
    # Its conversation ran elsewhere until a minute ago, and its log is first read with new work in it.
    api.write(*(copied := [*work(1000, ago=DAY / 2), *work(100, ago=60), *work(7)]))
    assert shown(watch, "api", 1107) == {"shop": 7}
    fork = watch.client("fork", cwd=check_out(watch.home, "shop", "fix")).announce()
    fork.write(*copied, *work(20))
    assert shown(watch, "fork", 20) == {"shop": 27}
    tmux("rename-session", "-t", "api", "web")
    assert shown(watch, "web", 1107) == {"shop": 27}
    api.session_file.unlink()
    api.kill()
    watch.until_names("fork")
    assert shown(watch, "fork", 20) == {"shop": 27}
    again = watch.client("again", cwd=api.cwd)
    again.session_id = api.session_id
    again.announce()
    assert shown(watch, "again", 1107) == {"shop": 27}


def test_a_restart_keeps_the_counters_and_adds_the_last_ten_minutes(watch, at_once, monkeypatch):
    watch.start()
    api = watch.client("api").announce()
    api.write(*work(7))
    assert shown(watch, "api", 7) == {"": 7}
    watch.stop()
    api.write(*work(1000), *work(20, ago=-300))
    # It comes back 14 minutes later.
    later = time.time
    monkeypatch.setattr(time, "time", lambda: later() + 840)
    assert watch.start().step().usage["claude", "house", "", "output"] == 7
    assert shown(watch, "api", 1027) == {"": 27}


def test_a_price_applies_to_later_work_only(watch, at_once):
    watch.start()
    api = watch.client("api").announce()
    api.write(*work(1000))
    assert shown(watch, "api", 1000, "dollars") == {}
    watch.start(prices=HOUSE)
    api.write(*work(7))
    assert shown(watch, "api", 1007, "dollars") == {"": pytest.approx(7)}
    watch.start(prices={"house": Price(input=0, output=500_000)})
    assert shown(watch, "api", 1007, "dollars") == {"": pytest.approx(7)}
    api.write(*work(4))
    assert shown(watch, "api", 1011, "dollars") == {"": pytest.approx(9)}


class Counting:
    """The counters and a store alone, on a clock that the test sets."""

    def __init__(self, file, booted_at=0.0):
        self.store = AgentStore(file)
        self.usage = FreshUsage(self.store, PriceTable(HOUSE), booted_at)

    def at(self, clock, **output_by_repository):
        """The output that is shown by repository, in the poll after the one that adds that much."""
        for repository, output in output_by_repository.items():
            conversation = StoredConversation(id=1, kind="claude", session_id="s", location="l", repository=repository)
            self.usage.note("agent", conversation, Figures(tokens={Terms("house"): [0, output, 0, 0, 0]}))
        for _ in range(2):
            counters = self.usage.update(lambda _: None, Moment(0.0, clock))
            self.store.save(0.0, {"saved_at": 1000.0})
        return {key[2]: amount for key, amount in counters.items() if key[3] == "output"}


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stores:

        def started(**options):
            counting = Counting(tmp_path / "agent-state.db", **options)
            stores.callback(counting.store.close)
            return counting

        yield started


def test_a_new_series_is_0_for_longer_than_a_minute_of_watching_even_across_a_restart(start):
    assert start().at(100, shop=7) == {"shop": 0}
    counting = start()
    assert counting.at(170, shop=1, blog=2) == {"shop": 0, "blog": 0}
    assert counting.at(175) == {"shop": 8, "blog": 0}
    assert counting.at(245, shop=1) == {"shop": 9, "blog": 2}


def test_what_cannot_be_saved_is_not_shown_until_it_is(start, tmp_path, at_once, monkeypatch):
    monkeypatch.setattr("panewatch.storage.agent_store._RETRY_SECONDS", 0.0)
    counting = start()
    assert counting.at(1, shop=7) == {"shop": 7}
    with contextlib.closing(sqlite3.connect(tmp_path / "agent-state.db", isolation_level=None)) as database:
        database.execute("CREATE TRIGGER no BEFORE INSERT ON totals BEGIN SELECT RAISE(ABORT, 'full'); END")
        assert counting.at(2, shop=1, blog=2) == {"shop": 7, "blog": 0}
        database.execute("DROP TRIGGER no")
    assert counting.at(3) == start().at(4) == {"shop": 8, "blog": 2}


def test_they_begin_anew_after_a_reboot(start):
    start().at(0, shop=7, blog=2)
    counting = start(booted_at=1001.0)
    assert counting.at(100, shop=1) == {"shop": 0}
    assert counting.at(200) == start().at(200) == {"shop": 1}


def test_the_series_are_bounded_and_an_unused_one_makes_room(start, at_once):
    counting = start()
    crowd = counting.at(0, **{f"clone{number}": 1 for number in range(300)})
    assert (len(crowd), crowd["other"], sum(crowd.values())) == (201, 100, 300)
    assert counting.at(6 * DAY, clone0=1) == crowd | {"clone0": 2}
    assert counting.at(7 * DAY) == {"clone0": 2}
    assert counting.at(7 * DAY, clone299=5) == start().at(7 * DAY) == {"clone0": 2, "clone299": 5}
