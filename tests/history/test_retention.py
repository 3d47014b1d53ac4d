"""A conversation's words leave the index's files when they should, and its figures stay."""

import time
from contextlib import closing

import pytest

from panewatch.history.retention import purge_text
from tests.history.indexed import Indexed
from tests.support.claude_records import answer, call, prompt, result, used

FIGURES = """SELECT (SELECT sum(output) FROM usage), (SELECT count(DISTINCT file) FROM changes),
    (SELECT count(*) FROM deliveries), (SELECT group_concat(ending) FROM conversations)"""


def secretive(days_ago=0, word="zebra"):
    """It has `word` wherever the index might keep text."""
    commit = call("Bash", command=f"git commit -m {word}")
    records = [
        prompt(f"Fix the {word}"),
        *used("TodoWrite", todos=[{"content": word, "status": "completed"}]),
        *used("Write", file_path=f"/p/{word}.md", content=word),
        *[commit, result(commit, f"[main 1a2b3c4] {word}")],
        *used("Bash", command=f"echo {word}"),
        answer(f"The {word} work is done."),
    ]
    return [each | {"timestamp": prompt(at=time.time() - days_ago * 86400)["timestamp"]} for each in records]


@pytest.fixture
def index(home):
    made = Indexed(home, text_days=30)
    with closing(made.database):
        yield made


def test_text_that_is_left_out_is_never_written(index):
    index.keep_text_for(0)
    # A reader keeps the write-ahead log from being emptied, so whatever was written would still be there.
    with closing(Indexed(index.home).database) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM marks").fetchall()
        index.write("one", secretive())
        index.update()
        assert b"zebra" not in index.stored_bytes()
    assert index.rows(FIGURES) == [(100, 1, 1, "complete")]


def test_without_text_a_growing_transcript_is_still_counted_once(index):
    index.keep_text_for(0)
    for _ in range(3):
        index.write("one", prompt(), answer("Done", output=5))
        index.update()
    assert (index.output(), index.rows("SELECT sum(turns) FROM activity")) == (15, [(3,)])


@pytest.mark.parametrize("figures_only", [True, False])
def test_text_expires(index, figures_only):
    index.write("old", secretive(20))
    index.update(figures_only=figures_only)
    assert b"zebra" in index.stored_bytes()
    index.write("new", prompt("Feed the okapi"))
    index.keep_text_for(10)
    index.update(figures_only=figures_only)
    assert b"zebra" not in index.stored_bytes() and b"okapi" in index.stored_bytes()
    assert index.rows(FIGURES) == [(100, 1, 1, "complete,open")]


def test_purged_text_does_not_come_back_with_a_copy(index):
    records = secretive(1)
    index.write("one", records)
    index.update(figures_only=True)
    assert purge_text(index.database, time.time()) == 1
    assert b"zebra" not in index.stored_bytes()
    index.write("one", records, project="copy")
    index.update()
    assert b"zebra" not in index.stored_bytes()
    assert index.rows(FIGURES) == [(100, 1, 1, "complete")]


def test_a_purge_up_to_a_future_date_spares_later_conversations(index):
    purge_text(index.database, float("inf"))
    index.write("one", secretive(-0.001))
    index.update()
    assert index.conversation()["title"] == "Fix the zebra"


def test_unless_a_period_is_set_text_lasts_as_long_as_the_log_and_at_least_90_days(index):
    index.keep_text_for(None)
    logs = [index.write("old", secretive(100)), index.write("new", secretive(80, "okapi"))]
    index.update()
    assert b"zebra" in index.stored_bytes()
    for log in logs:
        log.unlink()
    index.update()
    assert b"zebra" not in index.stored_bytes() and b"okapi" in index.stored_bytes()
