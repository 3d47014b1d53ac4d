"""Which of Pi's logs is whose, by the tokens that each screen shows."""

import json
from datetime import UTC, datetime

import pytest

from panewatch.clients.log import LogInfo
from panewatch.clients.pi.log import PiLog
from panewatch.collect.by_totals import Candidate, TotalsMatcher
from panewatch.core.facts import ShownTotals

FRESH = ShownTotals(range(1), range(1))


def after(responses):
    return ShownTotals(range(100 * responses, 100 * responses + 1), range(10 * responses, 10 * responses + 1))


@pytest.fixture
def choose(home):
    """`logs` gives each log's start and its number of responses, by name. They were last written in that order."""

    def chosen(logs, me, *rivals):
        source, found = PiLog(), []
        for name, (began, responses) in logs.items():
            header = {"type": "session", "id": name, "timestamp": datetime.fromtimestamp(began, UTC).isoformat()}
            response = {"type": "message", "message": {"role": "assistant", "usage": {"input": 100, "output": 10}}}
            file = home / f"{name}.jsonl"
            file.write_text("".join(json.dumps(each) + "\n" for each in (header, *[response] * responses)))
            found.append(LogInfo(str(file), 5000 + len(found), source.describe(str(file)).header))
        me, *rivals = (
            Candidate(began, own and str(home / f"{own}.jsonl"), totals) for began, own, totals in (me, *rivals)
        )
        log = TotalsMatcher(source).choose(found, me, rivals)
        return log and log.header.session_id

    return chosen


def test_a_new_conversation_is_not_given_to_an_agent_that_stands_by(choose):
    logs, renewed, fresh = {"old": (1001, 3), "new": (2001, 1)}, (1000, "old", after(1)), (2000, None, FRESH)
    assert (choose(logs, renewed, fresh), choose({"new": logs["new"]}, fresh, renewed)) == ("new", None)


def test_nor_is_the_log_of_an_agent_that_has_left(choose):
    assert choose({"left": (1001, 2)}, (1000, None, FRESH)) is None


def test_equal_totals_are_told_apart_by_time_or_not_at_all(choose):
    first, second = (1000, None, after(1)), (1100, None, after(1))
    logs = {"first": (1001, 1), "second": (1101, 1)}
    assert (choose(logs, first, second), choose(logs, second, first)) == ("first", "second")
    assert choose({"first": (1001, 1), "twin": (1001, 1)}, first, (1000, None, after(1))) is None


def test_agents_that_start_together_are_told_apart_by_their_totals(choose):
    logs, first, second = {"first": (1001, 1), "second": (1001, 2)}, (1000, None, after(1)), (1000, None, after(2))
    assert (choose(logs, first, second), choose(logs, second, first)) == ("first", "second")


def test_an_old_conversation_that_is_taken_up_is_followed(choose):
    assert choose({"own": (1001, 1), "old": (5, 4)}, (1000, "own", after(4))) == "old"
    assert choose({"own": (1001, 4), "other": (2000, 4)}, (1000, "own", after(4))) is None


def test_with_no_totals_in_sight_only_a_lone_or_a_just_started_agent_takes_a_log(choose):
    early, late = (1000, None, None), (2000, None, None)
    assert choose({"log": (3000, 1)}, early) == "log"
    assert [choose({"log": (3000, 1)}, *pair) for pair in ((early, late), (late, early))] == [None, None]
    assert [choose({"log": (2001, 1)}, *pair) for pair in ((early, late), (late, early))] == [None, "log"]
