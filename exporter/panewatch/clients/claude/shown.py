"""Reads the dialog that has the keys, and makes the checks that bind each key to it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.attributes import styled_rows
from panewatch.clients.claude.dialogs import menu_of, without_countdown
from panewatch.clients.claude.input import KEYBOARD, columns, squeezed
from panewatch.clients.claude.layout import Patterns
from panewatch.clients.claude.menu import Item, Menu
from panewatch.clients.client import Client
from panewatch.clients.keyboard import Box
from panewatch.clients.rules import screen_lines
from panewatch.core.facts import Screen

HALF_ANSWERED = "Someone has begun to answer it in its pane. Finish there."
CHANGED = "Its pane now shows another dialog."
# Rows that a text field leaves to the hints below it
_SPARE_ROWS = 6
# The title gives its place among the dialogs that wait. Their number may grow at any time, from one too.
_QUEUED = re.compile(r"(?: {2}1)? of \d+$")


class Shown(NamedTuple):
    """A dialog that takes the keys."""

    text: str  # the whole pane, without attributes
    screen: Screen
    menu: Menu
    height: int
    is_editing: bool  # the highlighted choice is a text field, with a caret in it

    @property
    def subject(self) -> str:
        """What stands above the choices, in a form that does not depend on how it is wrapped."""
        rows = [row.lstrip(" │") for row in self.menu.head if row.strip(" ╌─")]
        return squeezed(without_countdown("\n".join([*(_QUEUED.sub("", row) for row in rows[:1]), *rows[1:]])))


Check = Callable[[Shown], bool]


class Pane:
    """Turns checks of a dialog into checks of a capture."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def read(self, capture: str) -> Shown:
        """Raises `Unanswerable`, with the reason, unless a list of choices takes the keys."""
        styled = list(styled_rows(capture.removesuffix("\n")))
        text = "\n".join("".join(run.text for run in row) for row in styled)
        screen = self._client.read_screen(text, "")
        if isinstance(box := KEYBOARD.read(capture), Box) and box.dialog_waits:
            raise Unanswerable(
                "A message is half typed in its pane, and holds the dialog back. Send or clear it there."
            )
        if screen.behind:
            raise Unanswerable("Something that was opened in its pane hides the dialog. Close it there.")
        lines = screen_lines(text)
        menu = menu_of(screen, lines, Patterns.of(self._client.rules))
        if isinstance(box, Box) or not menu or not menu.current or not screen.is_client or not _ends_pane(menu):
            raise Unanswerable(
                "Its pane does not show a list of choices: the dialog is closed, scrolled away or hidden, or is a form."
                " Go to its pane."
            )
        # `lines` ends at the last row that holds anything, and may have lost blank rows further up.
        row = styled[text.rstrip().count("\n") - (len(lines) - 1 - menu.current.at)]
        return Shown(text, screen, menu, len(styled), any(run.inverse for run in row))

    def step(self, check: Check, key: str = "", text: str = "", *, closes: bool = False, picks: str = "") -> Step:
        def is_due(capture: str) -> bool:
            try:
                return check(self.read(capture))
            except Unanswerable:
                return False

        return Step(is_due, key, text, may_repeat=closes, picks=picks)


def _ends_pane(menu: Menu) -> bool:
    """Whether only the client's hints stand below the choices. Under a quoted dialog there is an input box."""
    return not any(row.startswith(("❯", ">")) for row in menu.foot)


def holds(item: Item | None, text: str) -> bool:
    return item is not None and squeezed(item.text) == squeezed(text)


def fits(text: str, shown: Shown) -> bool:
    """Whether all of `text` would show in a text field, so that it can be checked before it is sent."""
    room = max(1, int((shown.menu.width - 16) * 0.8))  # wrapping at words leaves the ends of rows empty
    needed = sum(1 + columns(line) // room for line in text.split("\n"))
    return needed == 1 or needed <= shown.height - _SPARE_ROWS
