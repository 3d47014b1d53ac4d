"""Answers a client whose dialogs list numbered options, and which takes one key as the whole answer.

That is safer than moving a cursor and pressing Enter. It does not depend on where the cursor stands, and should it
ever reach the input box, it sends nothing.
"""

from abc import abstractmethod
from collections.abc import Sequence

from msgspec import Struct

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.attributes import plain
from panewatch.clients.prompts import NO_DIALOG, PromptAnswerer
from panewatch.clients.rules import Patterns
from panewatch.model import Agent, Option, Reply, ReplyForm, Request

# The description of a refusal after which the client stands at its prompt. Only such a one can be followed by words.
ENDS_THE_TURN = "Ends the turn, so that you can say what to do instead."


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


class NumberedAnswerer(PromptAnswerer):
    """The part of an `Answerer` that such clients share. It answers the dialogs for which `Request.tool` is known."""

    @abstractmethod
    def menu(self, text: str) -> Menu | None:
        """Reads the permission dialog that ends a plain capture."""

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

    def _menu_of(self, agent: Agent, text: str) -> Menu:
        menu, asked = self.menu(text), agent.request
        if not (menu and asked and asked.tool):
            raise Unanswerable(NO_DIALOG)
        self._check_request(text, agent)
        return menu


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
