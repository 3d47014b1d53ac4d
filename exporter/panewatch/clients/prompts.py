"""Types a person's words into a client's input box, so that they are sent as a prompt and never run as a command."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.attributes import plain
from panewatch.clients.client import Client
from panewatch.clients.keyboard import Box
from panewatch.core.requests import bounded
from panewatch.model import Agent, State

NO_DIALOG = "Its pane shows no dialog that can be answered from here. Go to its pane."
OTHER_DIALOG = "Its dialog is no longer the one that you were shown. Read it again."
_LONGEST_UNFOLDED = 40  # characters that fit in the input box of a very small pane
# A client takes an Enter that comes hard upon a paste for a line break within it.
PAUSE_BEFORE_ENTER = 0.2
_BYTE_ORDER_MARK = "\ufeff"  # JavaScript trims it like a blank, which would uncover a command's sign behind it
_PASTE_NUMBER = re.compile(r"#\d+(?=\]?$)")  # tells a stand-in from an earlier one of the same size
_ONLY_PATHS = re.compile(r"""(?i)(?:["']?(?:~|\.\.?)/\S++\s*+)++|(?:["']/|file:).*|\S+\.(?:png|jpe?g|gif|webp)["']?""")


def squeezed(parts: Iterable[str]) -> str:
    """Drops all blanks, so that text compares equal however it is wrapped."""
    return "".join("".join(parts).split())


def paste_size(pasted: str) -> tuple[int, int]:
    """Its lines and its length, as a client in JavaScript counts them. There an emoji is two characters."""
    return pasted.count("\n") + 1, len(pasted.encode("utf-16-le", "replace")) // 2


class PromptAnswerer(ABC):
    """The part of an `Answerer` that replies at the prompt, whatever the client's dialogs are like."""

    # Matches where a backslash keeps the client from acting on a prompt's text.
    escapes: ClassVar[re.Pattern[str]]
    # A paste of at least this many characters is shown as a stand-in of one line.
    folded_length: ClassVar[int]

    def __init__(self, client: Client) -> None:
        self._client, self._patterns = client, client.rules.patterns

    @abstractmethod
    def box(self, capture: str) -> Box | None:
        """Reads the input box, if keys go to it and it is in its ordinary mode."""

    @abstractmethod
    def stand_in(self, pasted: str) -> str:
        """Gives what the box shows for a paste that it folds."""

    def prompt_steps(self, capture: str, text: str) -> Sequence[Step]:
        if (box := self.box(capture)) is None:
            raise Unanswerable(
                "Its input box is hidden, or in shell mode, vim mode or a search, so words could become commands."
                " Go to its pane."
            )
        if box.text:
            raise Unanswerable("Its input box holds a draft. Send or clear that in its pane.")
        return self._typing(text, self._is_empty)

    def _check_request(self, text: str, agent: Agent) -> None:
        """Raises `Unanswerable` unless the plain capture `text` asks what the person was shown."""
        screen = self._client.read_screen(text, "")
        if bounded(self._client.read_request(text, screen, agent.pending, agent.cwd), screen.dialog) != agent.request:
            raise Unanswerable(OTHER_DIALOG)

    def _literal(self, text: str) -> str:
        """Gives `text` in a form that the client neither runs nor replaces with a file."""
        return self.escapes.sub(r"\\", f"`{text}`" if _ONLY_PATHS.fullmatch(text) else text)

    def _typing(self, text: str, is_ready: Callable[[str], bool]) -> list[Step]:
        literal = self._literal(text.replace(_BYTE_ORDER_MARK, "").strip())
        # The client drops the blanks at the end. One closes any list of suggestions, which would take the Enter. More
        # make it fold a text that might scroll in the box, where it could not be checked.
        is_short = len(literal) <= _LONGEST_UNFOLDED and "\n" not in literal
        pasted = f"{literal} ".ljust(0 if is_short else self.folded_length)

        def holds_it(capture: str) -> bool:
            box = self.box(capture)
            held = squeezed(box.text) if box else ""
            return held == squeezed(pasted) or _PASTE_NUMBER.sub("", held) == squeezed(self.stand_in(pasted))

        return [Step(is_ready, text=pasted), Step(holds_it, "Enter", pause=PAUSE_BEFORE_ENTER)]

    def _is_empty(self, capture: str) -> bool:
        return self.box(capture) == Box("")

    def _was_refused(self, capture: str) -> bool:
        screen = self._client.read_screen(plain(capture), "")
        return screen.state is State.IDLE and screen.reason == "interrupted" and self._is_empty(capture)
