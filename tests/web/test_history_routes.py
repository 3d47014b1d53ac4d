"""The routes under /api/history/, on a real exporter with real transcripts."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.web.past import DAY, cost_of

BAD_QUERIES = {
    "cost?days=0": "`days` is '0'",
    "cost?days=3661": "from 1 to 3660",
    "cost?days=1.5": "whole number",
    "cost?days=%D9%A3": "whole number",
    "cost?day=7": "no parameter 'day'",
    "cost?zone=Mars/Olympus": "not the name of a time zone",
    "cost?zone=../../etc/passwd": "not the name of a time zone",
    "cost?zone=%00": "not the name of a time zone",
    "cost?zone=": "not the name of a time zone",
    "digest?since=whenever": "whenever",
    "digest?since=2999-01-01": "future",
    "digest?since=": "`since`",
    "conversations?limit=101": "`limit`",
    "conversations?offset=-1": "`offset`",
    f"conversations?offset={'9' * 400}": "`offset`",
    f"conversations?search={'a' * 501}": "more than 500 characters",
}
BAD_BODIES = (
    ("looked", b"", "not the JSON"),
    ("looked", b'{"mark": "\xff"}', "not the JSON"),
    ("looked", {"mark": 1}, "$.mark"),
    ("looked", {"mark": "yesterday"}, "`mark`"),
    ("digest", {}, "either `since` or `after`"),
    ("digest", {"since": 1e300}, "not a time"),
    ("digest", {"after": "[]"}, "`mark`"),
)


def titles(digest):
    return sorted(each["title"] for repository in digest["repositories"] for each in repository["conversations"])


def test_private_text_and_every_post_need_the_token_and_a_bad_request_is_told_the_cause(past):
    past.finished("Secret title", "Secret answer.")
    past.exporter.start()
    past.update_index()
    for route, body in (("digest", None), ("conversations", None), ("digest", {"since": 1}), ("looked", {"mark": ""})):
        assert past.ask(f"history/{route}", body, signed_in=False)[0] == 401, route
    status, cost = past.ask("history/cost", signed_in=False)
    assert status == 200 and cost["total"]["costDollars"] > 0 and "Secret" not in str(cost)

    for route, body, cause in (*((route, None, cause) for route, cause in BAD_QUERIES.items()), *BAD_BODIES):
        status, answer = past.ask(f"history/{route}", body)
        assert status == 400 and cause in answer["error"], (route, body, answer)
    assert past.looked_at() is None
    assert "Traceback" not in past.exporter.log.read_text()


def test_a_digest_can_be_had_again_from_its_start_after_the_person_has_looked(past):
    past.finished("Old", ago=3 * DAY)
    past.finished("First", ago=300)
    past.exporter.start()
    past.update_index()
    first = past.ask("history/digest")[1]
    assert titles(first) == ["First"] and "First" in first["markdown"]
    assert past.ask("history/looked", {"mark": first["mark"]}) == (200, {"lookedAt": first["until"]})
    assert titles(past.ask("history/digest")[1]) == []
    assert past.ask("history/digest", first["start"])[1]["total"] == first["total"]

    later = past.finished("Second", ago=200)
    past.update_index()
    second = past.ask("history/digest")[1]
    past.ask("history/looked", {"mark": second["mark"]})
    again = past.ask("history/digest", second["start"])[1]
    assert titles(again) == ["Second"] and again["total"]["costDollars"] == pytest.approx(cost_of(later))
    assert titles(past.ask("history/digest?since=7d")[1]) == ["First", "Old", "Second"]


def test_cost_has_every_day_of_the_zone_that_is_asked_for(past):
    evening = (datetime.now(UTC) - timedelta(days=3)).replace(hour=22, minute=0)
    spent = past.finished("Late", ago=time.time() - evening.timestamp())
    past.finished("Too old", ago=20 * DAY, repository="attic")
    past.exporter.start()
    past.update_index()
    for zone, day in (("America/Los_Angeles", evening), ("Asia/Kathmandu", evening + timedelta(days=1))):
        cost = past.ask(f"history/cost?days=7&zone={zone}")[1]
        by_day = {row["key"]: row["costDollars"] for row in cost["days"]}
        assert cost["zone"] == zone and len(by_day) == 7 and list(by_day) == sorted(by_day)
        assert {key: value for key, value in by_day.items() if value} == {f"{day:%F}": pytest.approx(cost_of(spent))}
        assert [row["key"] for row in cost["repositories"]] == ["shop"]


def test_an_index_that_cannot_be_read_is_a_503_with_the_cause(past):
    past.exporter.start()
    past.update_index()
    with closing(sqlite3.connect(past.exporter.state_dir / "history.db")) as database:
        database.execute("PRAGMA user_version = 999")
    status, answer = past.ask("history/cost")
    assert status == 503 and "newer panewatch" in answer["error"]
