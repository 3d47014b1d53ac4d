"""Tells how a conversation ended.

To read the meaning of last answers is a tenth of the work of indexing, and a report of cost has no use for it. So a
conversation is saved as `answered`, with what its last turn did, and `settle` later gives it the exact ending.
"""

import sqlite3
from typing import NamedTuple

import msgspec
from msgspec import Struct

from panewatch.core.conversation import Conversation, Turn
from panewatch.core.turn_work import TurnWork
from panewatch.model import State
from panewatch.printable import printable
from panewatch.storage.database import transaction


class LastTurn(Struct, frozen=True):
    """`conversations.last_turn`: all but the answer that decides how an answered turn ended."""

    work: TurnWork
    finished_tasks: bool
    has_open_tasks: bool

    def ending(self, answer: str) -> str:
        from panewatch.core.turn_ending import turn_ending  # Its patterns are slow to compile.

        ended = turn_ending(answer, self.work, self.finished_tasks, self.has_open_tasks)
        return "complete" if ended.state is State.COMPLETE else ended.reason or "answered"


class Ending(NamedTuple):
    kind: str = ""  # docs/reference/history.md lists them; empty if it has had no turn
    said: str = ""  # the last answer, or the error's text
    error_reason: str = ""
    last_turn: str | None = None  # set while it has yet to be settled


def ending_of(conversation: Conversation, may_put_off: bool) -> Ending:
    answer = conversation.answer or conversation.previous_answer
    if conversation.turn is Turn.NONE:
        return Ending()
    if conversation.turn in (Turn.OPEN, Turn.INTERRUPTED):
        return Ending(conversation.turn.value, answer)
    if conversation.turn is Turn.FAILED and (error := conversation.error):
        return Ending("limit" if error.reason == "rate_limit" else "error", error.text, error.reason)
    command = "\n".join(map(printable, conversation.work.last_command.split("\n")))
    turn = LastTurn(
        msgspec.structs.replace(conversation.work, last_command=command),
        conversation.finished_tasks_in_turn == conversation.turn_number,
        not all(conversation.tasks.values()),
    )
    if may_put_off and conversation.answer:
        return Ending("answered", answer, last_turn=msgspec.json.encode(turn).decode())
    return Ending(turn.ending(conversation.answer), answer)


def settle(database: sqlite3.Connection, before: float = float("inf")) -> None:
    """Gives the exact ending to each conversation whose last record is from before then."""
    query = "SELECT id, answer, last_turn, ended_at FROM conversations WHERE last_turn IS NOT NULL AND last_at < ?"
    settled = [
        (msgspec.json.decode(turn, type=LastTurn).ending(answer), conversation, ended_at)
        for conversation, answer, turn, ended_at in database.execute(query, (before,))
    ]
    if settled:
        with transaction(database):
            # Another process may have read on meanwhile.
            change = "UPDATE conversations SET ending = ?, last_turn = NULL WHERE id = ? AND ended_at = ?"
            database.executemany(f"{change} AND last_turn IS NOT NULL", settled)
