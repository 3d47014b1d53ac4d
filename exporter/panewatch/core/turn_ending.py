"""Decides how a turn ended, from its last answer and from what it did. docs/reference/states.md gives the order."""

from typing import NamedTuple

from panewatch.core.turn_work import TurnWork
from panewatch.model import State
from panewatch.text.answers.failures import Failure
from panewatch.text.answers.meaning import Meaning, meaning_of
from panewatch.text.answers.requests import Ask

_BRIEF = 3  # sentences. A longer answer after a mere test run is an explanation.


class TurnEnding(NamedTuple):
    """The state in which a turn leaves its agent."""

    state: State
    reason: str | None = None
    why: str = ""  # in words, for `explain`; empty if there is nothing to say


def turn_ending(
    answer: str, work: TurnWork | None = None, finished_tasks: bool = False, has_open_tasks: bool = False
) -> TurnEnding:
    """`work` is None where only the screen is known. `finished_tasks`: the turn ticked its last open task."""
    said, work = meaning_of(answer), work or TurnWork()
    if said.ask is Ask.REQUEST:
        return TurnEnding(State.IDLE, "asked", "the last answer asks for something")
    if _has_failed(said, work, finished_tasks):
        if said.ask >= Ask.HANDOVER:
            return TurnEnding(State.IDLE, "asked", "the last answer tells of a failure, and asks what to do")
        return TurnEnding(State.IDLE, "blocked", "the last answer says that it failed or cannot go on")
    undone = _sign_of_open_work(said, work, has_open_tasks)
    told = "the turn ticked its last open task" if finished_tasks else _done_in_words(said, bool(undone))
    if said.ask is Ask.OFFER and not told:
        # Edits alone do not show that what is offered is something further, and not the work itself.
        return TurnEnding(State.IDLE, "asked", "the last answer ends in a question")
    if why := told or ("" if undone else _done_in_deeds(said, work)):
        return TurnEnding(State.COMPLETE, None, why)
    if said.ask:
        return TurnEnding(State.IDLE, "asked", "the last answer asks for something, and tells of no finished work")
    return TurnEnding(State.IDLE, None, undone)


def _has_failed(said: Meaning, work: TurnWork, finished_tasks: bool) -> bool:
    if said.failure is Failure.GIVEN_UP or (said.failure and work.delivery_failed):
        return True
    has_worked = work.edited_at is not None or work.delivered_at is not None or finished_tasks
    return said.failure is Failure.OBSTACLE and not (said.claims or said.reports or has_worked)


def _done_in_words(said: Meaning, has_open_work: bool) -> str:
    if said.claims and not said.leaves_work:
        return "the last answer says that the work is done"
    return "the last answer reports what was done" if said.reports and not has_open_work else ""


def _done_in_deeds(said: Meaning, work: TurnWork) -> str:
    if said.is_no_report or said.has_question:
        return ""
    if work.delivered_at is not None:
        return "the turn committed or pushed its work, and the last answer leaves nothing open"
    if work.edited_at is not None:
        return "the turn changed files, and the last answer leaves nothing open"
    if work.ends_in_passed_test and said.length <= _BRIEF and not said.failure:
        return "the turn ended on a test that passed"
    return ""


def _sign_of_open_work(said: Meaning, work: TurnWork, has_open_tasks: bool) -> str:
    if said.leaves_work:
        return "the last answer says that work is left"
    if has_open_tasks:
        return "its own list has open tasks"
    if work.test_failed:
        return "the turn's last test failed"
    return "the turn's last commit or push failed" if work.delivery_failed else ""
