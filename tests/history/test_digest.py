"""The digest tells of a period, and one digest follows on from the last exactly."""

import random

import msgspec
import pytest

from panewatch.errors import UserError
from panewatch.history.queries.checkpoint import looked_at, read_mark, set_looked
from panewatch.history.queries.digest import digest
from tests.history.made_index import ENVIRON, MILLION, PRICES, at

NOON = at("2026-03-04T12:00Z")


def look(index, now):
    made = digest(index.database, PRICES, ENVIRON, now)
    set_looked(index.database, made.mark)
    return made


def test_it_tells_what_finished_changed_failed_and_waited_in_the_period_alone(index):
    index.use(1, NOON - 7200, input=50 * MILLION)
    index.deliver(1, NOON - 7200, "commit", "0ld", "Earlier")
    index.use(1, NOON, input=MILLION)
    index.change(1, NOON, "/src/shop/cart.py", 10, 2)
    index.change(1, NOON + 900, "/src/shop/cart.py", 1)
    index.deliver(1, NOON + 60, "commit", "abc1234", "Add a cart")
    index.deliver(1, NOON + 90, "pull_request", "7", "https://example.com/pull/7")
    index.need(1, NOON, 120)
    index.need(1, NOON + 200, 999, "review")
    index.need(None, NOON, 300, "trust")
    index.end(1, NOON + 1000, "complete", "The cart works.")
    index.end(2, NOON + 5, "error", "Overloaded")

    made = digest(index.database, PRICES, ENVIRON, NOON + 3600, since=NOON)
    total = made.total
    assert (total.conversations, total.finished, total.failed, total.cost_dollars) == (2, 1, 1, 1)
    assert (total.files_changed, total.lines_added, total.lines_removed) == (1, 11, 2)
    assert (total.commits, total.pull_requests, total.waits, total.waited_seconds) == (1, 1, 2, 420)
    assert [(wait.kind, wait.seconds) for wait in made.longest_waits] == [("trust", 300), ("permission", 120)]
    (shop,), (blog,) = (repository.conversations for repository in made.repositories)
    assert (shop.title, shop.outcome, shop.answer, shop.waited_seconds) == (
        "Checkout",
        "finished",
        "The cart works.",
        120,
    )
    assert [each.reference for each in shop.deliveries] == ["7", "abc1234"]
    assert (blog.outcome, blog.answer) == ("failed", "Overloaded")


def test_a_period_ends_just_before_its_until(index):
    for number, when in ((1, NOON - 1), (2, NOON)):
        index.use(number, when, input=number)
        index.end(number, when, "complete")
    made = digest(index.database, PRICES, ENVIRON, NOON + 3600, NOON - 3600, until=NOON)
    assert (made.until, made.total.total_tokens, made.total.finished) == (NOON, 1, 1)


def test_a_digest_can_be_made_again_after_an_earlier_look(index):
    index.use(1, NOON, input=1)
    earlier = read_mark(look(index, NOON + 10).mark)
    index.use(1, NOON, input=10)
    seen = look(index, NOON + 20)
    assert digest(index.database, PRICES, ENVIRON, NOON + 20, after=earlier) == seen


def test_the_first_covers_a_day_and_only_its_mark_moves_the_last_look(index):
    index.use(1, NOON - 25 * 3600, input=1)
    index.use(1, NOON - 23 * 3600, input=10)
    made = digest(index.database, PRICES, ENVIRON, NOON)
    assert (made.since, made.looked_at, made.total.total_tokens) == (NOON - 86400, None, 10)
    assert looked_at(index.database) is None
    set_looked(index.database, made.mark)
    later = digest(index.database, PRICES, ENVIRON, NOON + 1)
    assert (looked_at(index.database), later.since, later.looked_at, later.repositories) == (NOON, NOON, NOON, [])


@pytest.mark.parametrize("seed", range(5))
def test_digests_in_a_row_report_all_work_once_though_it_reaches_the_index_late(index, seed):
    chance, now, steps, totals = random.Random(seed), NOON, 60, []
    for step in range(steps):
        now += chance.choice((1, 20, 400, 900, 5000))
        when, number = now - chance.choice((0, 0.5, 30, 890)), chance.choice((1, 2))
        index.use(number, when, input=MILLION)
        index.change(number, when, f"file{step % 3}", 2, 1)
        index.deliver(number, when, "commit", "", "Same subject")
        index.need(number, when - 10 - step / 1000, 10)
        index.conversation(10 + step)
        index.end(10 + step, when, "complete")
        totals += [look(index, now).total for _ in range(chance.choice((0, 1, 2)))]
    totals.append(look(index, now).total)
    each_step = {"cost_dollars": 1, "lines_added": 2, "commits": 1, "waited_seconds": 10, "finished": 1}
    for name, amount in each_step.items():
        assert sum(getattr(total, name) for total in totals) == pytest.approx(steps * amount), name


def test_work_that_an_idle_index_did_not_hold_yet_is_in_the_next_digest(index):
    index.database.execute("INSERT INTO marks VALUES ('updated_at', ?)", (NOON - 7200,))
    look(index, NOON)
    index.use(1, NOON - 3600, input=7)
    assert look(index, NOON + 60).total.total_tokens == 7


def test_a_clock_that_went_back_neither_repeats_work_nor_hides_it_for_good(index):
    index.end(1, NOON, "complete")
    assert [look(index, now).total.finished for now in (NOON, NOON - 60, NOON + 60)] == [1, 0, 0]
    look(index, NOON + 365 * 86400)
    index.use(2, NOON + 900, input=3)
    assert look(index, NOON + 1000).total.total_tokens == 3


def test_a_long_list_is_cut_but_counted_and_keeps_each_outcome(index):
    for number in range(10, 20):
        index.conversation(number)
        index.end(number, NOON, "complete" if number == 19 else "error")
    (shop,) = digest(index.database, PRICES, ENVIRON, NOON, most_conversations=3).repositories
    assert [entry.outcome for entry in shop.conversations] == ["failed", "failed", "finished"]
    assert shop.total.conversations == 10


def test_the_mark_holds_no_text_and_anything_else_is_refused(index):
    index.change(1, NOON, "secret.py", 1)
    index.deliver(1, NOON, "commit", "abc", "secret")
    made = digest(index.database, PRICES, ENVIRON, NOON)
    assert b"secret" in msgspec.json.encode(made) and "secret" not in made.mark
    for mark in ("", "{}", '{"at": 1e99, "overlap_since": 0}', "\ud800"):
        with pytest.raises(UserError, match="not the `mark` of a digest"):
            set_looked(index.database, mark)
