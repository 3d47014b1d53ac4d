"""Answers a client whose dialogs list numbered options, and which takes one key as the whole answer.

That is safer than moving a cursor and pressing Enter. It does not depend on where the cursor stands, and should it
ever reach the input box, it sends nothing.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from msgspec import Struct

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.attributes import plain
from panewatch.clients.client import Client
from panewatch.clients.keyboard import Box
from panewatch.clients.rules import Patterns
from panewatch.core.requests import bounded
from panewatch.model import Agent, Option, Reply, ReplyForm, Request, State

# The description of a refusal after which the client stands at its prompt. Only such a one can be followed by words.
ENDS_THE_TURN = "Ends the turn, so that you can say what to do instead."
_LONGEST_UNFOLDED = 40  # characters that fit in the input box of a very small pane
# A client takes an Enter that comes hard upon a paste for a line break within it.
_PAUSE_BEFORE_ENTER = 0.2
_PASTE_NUMBER = re.compile(r"#\d+(?=\]?$)")  # tells a stand-in from an earlier one of the same size
_ONLY_PATHS = re.compile(r"""(?i)(?:["']?(?:~|\.\.?)/\S++\s*+)++|(?:["']/|file:).*|\S+\.(?:png|jpe?g|gif|webp)["']?""")


class Menu(Struct, frozen=True, kw_only=True):
    """A dialog that lists numbered options, as it is drawn."""

    rows: tuple[str, ...]  # what stands above the options
    options: tuple[Option, ...]  # those whose labels are in sight
    keys: tuple[str, ...]  # tmux's name for the key of each; empty where that is in doubt
    cancel_key: str = ""  # the key that its hints give for refusing
    decisions: int = 0  # see Screen.decisions


def option_of(number: int, label: str, patterns: Patterns, ends_turn: bool) -> Option:
    """Tells what an option of a permission dialog does. Whatever is not known may widen permissions."""
    if patterns["option_refuse"].match(label):
        return Option(label, "refuse", ENDS_THE_TURN if ends_turn and patterns["option_words"].match(label) else "")
    # A longer label that has been cut short could pass for the plain yes, but it never comes first.
    return Option(label, "once" if number == 1 and patterns["option_once"].match(label) else "widens")


def squeezed(parts: Iterable[str]) -> str:
    """Drops all blanks, so that text compares equal however it is wrapped."""
    return "".join("".join(parts).split())


class NumberedAnswerer(ABC):
    """The part of an `Answerer` that such clients share. It answers the dialogs for which `Request.tool` is known."""

    # Matches where a backslash keeps the client from acting on a prompt's text.
    escapes: ClassVar[re.Pattern[str]]
    # A paste of at least this many characters is shown as a stand-in of one line.
    folded_length: ClassVar[int]

    def __init__(self, client: Client) -> None:
        self._client, self._patterns = client, client.rules.patterns

    @abstractmethod
    def menu(self, text: str) -> Menu | None:
        """Reads the permission dialog that ends a plain capture."""

    @abstractmethod
    def box(self, capture: str) -> Box | None:
        """Reads the input box, if keys go to it and it is in its ordinary mode."""

    @abstractmethod
    def stand_in(self, pasted: str) -> str:
        """Gives what the box shows for a paste that it folds."""

    def reply_forms(self, agent: Agent) -> Sequence[ReplyForm]:
        request = agent.request
        if not (request and request.tool and request.options):
            return ()
        offered: dict[ReplyForm, bool] = {
            "yes": any(option.effect == "once" for option in request.options) and _shows_subject(request),
            "no": True,
            "no_with_words": any(option.description == ENDS_THE_TURN for option in request.options),
            "option": _shows_subject(request),
        }
        return [form for form, is_offered in offered.items() if is_offered]

    def dialog_steps(self, capture: str, agent: Agent, reply: Reply) -> Sequence[Step]:
        menu = self._menu_of(agent, plain(capture))
        option = _chosen(menu, reply)
        key = menu.keys[menu.options.index(option)] if option else menu.cancel_key
        if not key:
            raise Unanswerable("The dialog does not show a key for that answer. Go to its pane.")
        choice = Step(lambda later: self.menu(plain(later)) == menu, key, picks=option.label if option else "")
        return [choice, *self._typing(reply.text, self._was_refused)] if reply.text else [choice]

    def prompt_steps(self, capture: str, text: str) -> Sequence[Step]:
        if (box := self.box(capture)) is None:
            raise Unanswerable(
                "Its input box is hidden, or in shell mode, vim mode or a search, so words could become commands."
                " Go to its pane."
            )
        if box.text:
            raise Unanswerable("Its input box holds a draft. Send or clear that in its pane.")
        return self._typing(text, self._is_empty)

    def _literal(self, text: str) -> str:
        """Gives `text` in a form that the client neither runs nor replaces with a file."""
        return self.escapes.sub(r"\\", f"`{text}`" if _ONLY_PATHS.fullmatch(text) else text)

    def _menu_of(self, agent: Agent, text: str) -> Menu:
        menu, asked = self.menu(text), agent.request
        if not (menu and asked and asked.tool):
            raise Unanswerable("Its pane shows no dialog that can be answered from here. Go to its pane.")
        screen = self._client.read_screen(text, "")
        if bounded(self._client.read_request(text, screen, agent.pending, agent.cwd), screen.dialog) != asked:
            raise Unanswerable("Its dialog is no longer the one that you were shown. Read it again.")
        return menu

    def _typing(self, text: str, is_ready: Callable[[str], bool]) -> list[Step]:
        literal = self._literal(text.strip())
        # The client drops the blanks at the end. One closes any list of suggestions, which would take the Enter. More
        # make it fold a text that might scroll in the box, where it could not be checked.
        is_short = len(literal) <= _LONGEST_UNFOLDED and "\n" not in literal
        pasted = f"{literal} ".ljust(0 if is_short else self.folded_length)

        def holds_it(capture: str) -> bool:
            box = self.box(capture)
            held = squeezed(box.text) if box else ""
            return held == squeezed(pasted) or _PASTE_NUMBER.sub("", held) == squeezed(self.stand_in(pasted))

        return [Step(is_ready, text=pasted), Step(holds_it, "Enter", pause=_PAUSE_BEFORE_ENTER)]

    def _is_empty(self, capture: str) -> bool:
        return self.box(capture) == Box("")

    def _was_refused(self, capture: str) -> bool:
        screen = self._client.read_screen(plain(capture), "")
        return screen.state is State.IDLE and screen.reason == "interrupted" and self._is_empty(capture)


def _shows_subject(request: Request) -> bool:
    """In a small pane, with no log to tell, nothing may be known of what a yes would allow."""
    return bool(request.command or request.path or request.diff)


def _chosen(menu: Menu, reply: Reply) -> Option | None:
    """None for a refusal that is out of sight."""
    if reply.choice == "no":
        refusals = [option for option in menu.options if option.effect == "refuse"]
        if ending := [option for option in refusals if option.description == ENDS_THE_TURN]:
            return ending[0]
        if reply.text:
            raise Unanswerable("This dialog takes no words. Say no, and reply once the agent is at its prompt.")
        return refusals[0] if refusals else None
    if reply.text or reply.questions or bool(reply.choice) == bool(reply.options):
        raise Unanswerable("This dialog takes yes, no or one of its options.")
    is_yes = reply.choice == "yes"
    fitting = [each for each in menu.options if (each.effect == "once" if is_yes else (each.label,) == reply.options)]
    if len(fitting) != 1:
        raise Unanswerable("The dialog has no single option that gives this answer. Choose one by its label.")
    if fitting[0].effect == "other":
        raise Unanswerable(f"{fitting[0].label!r} needs you at the terminal. Go to its pane.")
    return fitting[0]
