"""Says what each choice in a Claude Code dialog would do.

These patterns are not in rules.toml: a mistake there gives a wrong label, but one here would press a key.
"""

import re
from itertools import pairwise
from typing import Literal

from panewatch.clients.claude.menu import Item, Menu, joint, unwrapped
from panewatch.model import Option

# The client's own rows in a question, which are no answers
OWN_WORDS = re.compile(r"Type something(?: else|\.)?")
# A refusal that is a text field, until something is typed into it
FEEDBACK = re.compile(r"Tell Claude what to change|Type here to tell Claude what to (?:change|do differently)")
# In 2.0.77 a field that has taken a paste takes no Enter.
OLD_FEEDBACK = re.compile(r"Type here to |Type something\.?$")
_ONCE = {
    "permission": re.compile("Yes|Yes, run it"),
    # Leaving plan mode is what is asked. These leave it for the mode in which everything is asked about.
    "plan": re.compile(
        r"Yes, (?:(?:and )?manually approve edits|and switch to default \(ask each time\) for this session)"
    ),
}
_REFUSES = re.compile(r"(?:No|Deny|Decline|Cancel)(?:$|,| [—(·])")
_AGREES = re.compile(r"(?:Yes|Accept|Allow|Always|Approve|Deliver|Enable|Switch|Trust|Use)\b")
_KEY_HINT = re.compile(r"(?:shift|ctrl|alt)\+\w+ to ")
_QUESTION_HINT = re.compile(r"enter to select|space to toggle")
_FORM = re.compile(r"requests your input|backspace to unset")


def options_of(menu: Menu, reason: str | None) -> tuple[Option, ...]:
    """Gives the options in the order drawn. A form has none, nor has a list whose first is out of sight."""
    if menu.items[0].number > 1:
        return ()
    # In a short pane a question has lost its title, and only its hints tell it from a menu.
    if reason == "question" or (menu.is_partial and _QUESTION_HINT.search(" ".join(menu.foot))):
        numbered = [item for item in menu.items if item.number]
        own = next((at for at, item in enumerate(numbered) if OWN_WORDS.fullmatch(item.text)), len(numbered))
        return tuple(_described(item, menu.width) for item in numbered[:own])
    is_form = reason not in _ONCE and _FORM.search(" ".join(" ".join((*menu.head, *menu.foot)).split()))
    if is_form or any(item.is_ticked is not None for item in menu.items):
        return ()
    drawn = (_whole(item, menu.width) if reason in _ONCE else _described(item, menu.width) for item in menu.items)
    return tuple(Option(each.label, _effect(each.label, reason), each.description) for each in drawn)


def _whole(item: Item, width: int) -> Option:
    """Reads a choice all of whose rows are its label, but for a hint about keys."""
    hint = next((at for at, row in enumerate(item.rows) if at and _KEY_HINT.match(row)), len(item.rows))
    rest = (joint(above, row, width - item.column) + row for above, row in pairwise(item.rows[:hint]))
    return Option(item.rows[0] + "".join(rest))


def _described(item: Item, width: int) -> Option:
    """Reads a choice whose description stands below its label, or in a column beside it."""
    first, *rest = unwrapped(item, width)
    label, _, beside = first.partition("  ")
    return Option(label, description=" ".join([beside, *rest]).strip())


def _effect(label: str, reason: str | None) -> Literal["once", "widens", "refuse", "other"]:
    if _REFUSES.match(label) or FEEDBACK.fullmatch(label):
        return "refuse"
    if reason in _ONCE:
        return "once" if _ONCE[reason].fullmatch(label) else "widens"
    return "widens" if _AGREES.match(label) else "other"
