"""The seam between a person's answer and a client's input. Nothing here sends a key: it only says which to send."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from panewatch.clients.keyboard import Box
from panewatch.model import Agent, Reply, ReplyForm


class Unanswerable(Exception):
    """No keys are known to give this reply to what the pane shows. The message tells the person why."""


class Step(NamedTuple):
    """One key or one paste. It is sent only to a pane for whose capture `is_due` holds."""

    is_due: Callable[[str], bool]
    key: str = ""  # tmux's name for it
    text: str = ""
    # Its only effect is to close this dialog, so it may be sent again if the client's records show that it was ignored.
    may_repeat: bool = False
    pause: float = 0.0  # seconds to wait once it is due, after which the pane is looked at again
    picks: str = ""  # the label of the dialog's option that it chooses; a digit need not say


def cursor_steps(start: int, end: int, is_at: Callable[[int, str], bool], label: str) -> list[Step]:
    """Moves a list's cursor and presses Enter. Before each key, `is_at` must find the cursor at the expected index."""
    key, way = ("Down", 1) if end > start else ("Up", -1)
    moves = [Step(partial(is_at, index), key) for index in range(start, end, way)]
    return [*moves, Step(partial(is_at, end), "Enter", picks=label)]


class Answerer(Protocol):
    """Every `capture` is of the visible pane, with attributes."""

    def reply_forms(self, agent: Agent) -> Sequence[ReplyForm]:
        """What the agent's open dialog can be answered with. It goes by the record alone."""

    def dialog_steps(self, capture: str, agent: Agent, reply: Reply) -> Sequence[Step]:
        """Raises `Unanswerable` unless `capture` shows the dialog that `agent.request` describes, untouched."""

    def prompt_steps(self, capture: str, text: str) -> Sequence[Step]:
        """Sends `text` as a prompt, and never as a command. Raises `Unanswerable` unless the input box is empty."""

    def box(self, capture: str) -> Box | None:
        """The input box, if keys go to it."""
