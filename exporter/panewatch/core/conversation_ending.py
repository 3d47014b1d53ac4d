"""Decides how a conversation ended, from its log alone."""

from typing import NamedTuple

from panewatch.core.conversation import Conversation, Turn
from panewatch.core.turn_ending import turn_ending
from panewatch.model import State


class ConversationEnding(NamedTuple):
    kind: str = ""  # docs/history.md lists them; empty if it has had no turn
    said: str = ""  # the last answer, or the error's text
    error_reason: str = ""


def conversation_ending(conversation: Conversation) -> ConversationEnding:
    answer = conversation.answer or conversation.previous_answer
    if conversation.turn is Turn.NONE:
        return ConversationEnding()
    if conversation.turn in (Turn.OPEN, Turn.INTERRUPTED):
        return ConversationEnding(conversation.turn.value, answer)
    if conversation.turn is Turn.FAILED and (error := conversation.error):
        return ConversationEnding("limit" if error.reason == "rate_limit" else "error", error.text, error.reason)
    finished_tasks = conversation.finished_tasks_in_turn == conversation.turn_number
    ending = turn_ending(conversation.answer, conversation.work, finished_tasks, not all(conversation.tasks.values()))
    return ConversationEnding("complete" if ending.state is State.COMPLETE else ending.reason or "answered", answer)
