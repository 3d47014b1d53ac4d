"""Questions that are known only from the screen, since the client has not logged their call."""

import pytest
from msgspec.structs import replace

from panewatch.clients.answering import Unanswerable
from panewatch.clients.claude.call_requests import describe_call
from panewatch.model import Reply
from tests.claude.recorded_answers import CLAUDE, agent_at, plain, recorded

SQLITE, CACHE = Reply(options=("SQLite",)), Reply(options=("Cache",))


def steps_at(capture, reply):
    return CLAUDE.answerer.dialog_steps(capture, agent_at(capture), reply)


@pytest.mark.parametrize(
    ("name", "capture", "before", "after"),
    [
        ("2.1.358-question", 0, 0, 0),
        ("2.1.358-questions-words", 0, 0, 1),
        ("2.1.358-questions-words", 3, 1, 0),
        ("2.0.77-multi-select", 0, 0, 0),
        ("2.0.77-questions", 0, 0, 1),
        ("2.0.77-questions", 1, 1, 0),
    ],
)
def test_the_drawn_question_is_the_one_that_the_call_asks(name, capture, before, after):
    record = recorded(name)
    request, asked = agent_at(record.captures[capture]).request, describe_call(record.call).questions[before]
    assert [replace(each, header=asked.header) for each in request.questions] == [asked]
    assert request.questions[0].header in ("", asked.header)
    assert (request.questions_before, request.questions_after) == (before, after)


@pytest.mark.parametrize(
    ("name", "capture"),
    [
        pytest.param("2.1.358-small-questions", 0, id="options out of sight"),
        pytest.param("2.1.358-questions-words", 2, id="words typed"),
        pytest.param("2.1.358-questions-words", 10, id="the page that sends the answers"),
    ],
)
def test_what_the_pane_does_not_show_whole_takes_no_answer(name, capture):
    agent = agent_at(recorded(name).captures[capture])
    assert (agent.request.questions, CLAUDE.answerer.reply_forms(agent)) == ((), ())


def test_a_key_that_leads_to_the_next_question_is_never_repeated():
    (lone,) = steps_at(recorded("2.1.358-question").captures[0], SQLITE)
    (first,) = steps_at(recorded("2.1.358-questions-words").captures[0], SQLITE)
    assert [(step.key, step.may_repeat) for step in (lone, first)] == [("2", True), ("2", False)]


def test_the_last_answer_sends_them_all_unless_one_is_missing():
    record = recorded("2.1.358-questions-words")
    submit = steps_at(record.captures[3], Reply(questions=record.reply.questions[1:]))[-1]
    review = plain(record.captures[-1])
    assert submit.key == "1" and submit.is_due(review)
    assert not submit.is_due(review.replace("Database ✔", "Database"))


def test_an_answer_is_not_given_to_the_same_question_on_a_later_page():
    first = plain(recorded("2.1.358-questions-words").captures[0])
    with pytest.raises(Unanswerable, match="another dialog"):
        CLAUDE.answerer.dialog_steps(first.replace("Database ", "Database ✔ ", 1), agent_at(first), SQLITE)


def test_a_question_with_a_tick_in_it_is_left_to_the_person():
    with pytest.raises(Unanswerable, match="begun to answer"):
        steps_at(recorded("2.0.77-questions").captures[2], CACHE)
