"""The dialogs of a simulated agent. Each is drawn, and takes keys, as that of Claude Code 2.1.358."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from panewatch.demo.screen import DASHES, RULE, TOP

ENTER, ESCAPE, TAB, BACKSPACE = "\r", "\x1b", "\t", "\x7f"
UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
_LONGEST_TEXT = 100_000
_AUTO_MODE = "Yes, and switch to auto mode · auto mode handles these prompts for you"
_ACCEPT_EDITS = (
    "Yes, and switch to accept edits (auto-approve file edits and common file commands) for this session (shift+tab)"
)


class Decision(NamedTuple):
    """How a person closed a dialog."""

    choice: Literal["yes", "no"]
    feedback: str = ""  # what to do instead
    answers: Mapping[str, str] = {}  # by the text of each question


class Dialog(ABC):
    """A list with a cursor, some of whose rows are text fields."""

    waiting_for = "permission prompt"  # as the session file has it

    def __init__(self) -> None:
        self.cursor, self.text = 0, ""

    @abstractmethod
    def rows(self, width: int) -> list[str]:
        """Its lines in a pane that is so wide."""

    @property
    @abstractmethod
    def _count(self) -> int:
        """How many rows the cursor can stand on."""

    @property
    def _is_typing(self) -> bool:
        return False

    @abstractmethod
    def _choose(self) -> Decision | None:
        """Enter on the row at the cursor."""

    def press(self, key: str) -> Decision | None:
        """Returns the decision if the key closes the dialog."""
        if key == ESCAPE:
            return Decision("no")
        if key == ENTER:
            return self._choose()
        if key in (UP, DOWN):
            self.cursor = (self.cursor + (1 if key == DOWN else -1)) % self._count
        elif self._is_typing and key == BACKSPACE:
            self._set_text(self.text[:-1])
        elif self._is_typing and key.isprintable():
            self.paste(key)
        elif len(key) == 1 and key in "123456789"[: self._count]:
            return self._digit(int(key) - 1)
        return None

    def paste(self, text: str) -> None:
        """Only a text field takes a paste, so none can choose an option."""
        if self._is_typing and len(self.text) < _LONGEST_TEXT:
            self._set_text(self.text + text.replace("\r", "\n"))

    def _set_text(self, text: str) -> None:
        self.text = text

    def _digit(self, index: int) -> Decision | None:
        self.cursor = index
        return None if self._is_typing else self._choose()

    def _option(self, index: int, label: str, margin: int, width: int, lead: str = "") -> list[str]:
        """`lead` stands between the number and a label whose further lines are aligned with its first."""
        return wrapped(f"{' ' * margin}{'❯' if index == self.cursor else ' '} {index + 1}. {lead}", label, width)


class Permission(Dialog):
    """Asks whether a tool may run. `target` is its command, or its path within the project."""

    def __init__(self, tool: str, target: str, description: str = "", change: Sequence[str] = ()) -> None:
        super().__init__()
        self._tool, self._target, self._description, self._change = tool, target, description, change
        self._is_amending = False
        if tool in ("Write", "Edit"):
            self._labels = ["Yes", _ACCEPT_EDITS, "No"]
        else:
            remembered = " ".join(word for word in target.split()[:2] if not word.startswith("-"))
            self._labels = ["Yes", f"Yes, and don’t ask again for: {remembered} *", _AUTO_MODE, "No"]

    @property
    def _count(self) -> int:
        return len(self._labels)

    @property
    def _can_amend(self) -> bool:
        return self.cursor in (0, self._count - 1)

    @property
    def _is_typing(self) -> bool:
        return self._is_amending

    def press(self, key: str) -> Decision | None:
        if key in (TAB, UP, DOWN):
            self._is_amending, self.text = key == TAB and self._can_amend and not self._is_amending, ""
        return super().press(key)

    def _choose(self) -> Decision:
        return Decision("no", self.text.strip()) if self.cursor == self._count - 1 else Decision("yes")

    def rows(self, width: int) -> list[str]:
        name = self._target.rpartition("/")[2]
        if self._tool in ("Write", "Edit"):
            title, act = ("Create file", "create") if self._tool == "Write" else ("Edit file", "make this edit to")
            heading, shown, asked = [title, self._target], list(self._change), f"{act} {name}"
        elif self._tool == "Bash":
            heading, asked = ["Bash command", self._description or "Run shell command"], "proceed"
            lines = wrapped("", self._target, width - 6)
            shown = [f" {'│ ' * (len(lines) > 1)}{line}" for line in lines]
        else:
            heading, shown, asked = [f"{self._tool} file"], [f" {self._tool}({self._target})"], "proceed"
        rows = [RULE, *(f" {line}" for line in heading), "", DASHES, *shown, DASHES, "", f" Do you want to {asked}?"]
        for index, label in enumerate(self._labels):
            if self._is_amending and index == self.cursor:
                prompt = f"and tell Claude what to do {'differently' if index else 'next'}"
                rows += self._option(index, self.text or prompt, 1, width, f"{label}, ")
            else:
                rows += self._option(index, label, 1, width)
        return [*rows, "", f" {'tab to amend · ' * (self._can_amend and not self._is_amending)}esc to cancel"]


class Plan(Dialog):
    """Asks whether to carry out a plan. Its last row takes feedback."""

    _count = 3

    def __init__(self, plan: str, file: str) -> None:
        super().__init__()
        self._plan, self._file = plan, file

    @property
    def _is_typing(self) -> bool:
        return self.cursor == 2

    def _choose(self) -> Decision | None:
        if not self._is_typing:
            return Decision("yes")
        return Decision("no", self.text.strip()) if self.text.strip() else None

    def rows(self, width: int) -> list[str]:
        dashes, rule = (f"  {glyph * (width - 4)}" for glyph in (DASHES, RULE))
        steps = [row for line in self._plan.strip().split("\n") for row in wrapped("   ", line.lstrip("# "), width)]
        labels = ("Yes, and use auto mode", "Yes, manually approve edits", self.text or "Tell Claude what to change")
        return [
            *(TOP, "   Ready to code?", "   Here is Claude's plan:", "", dashes, *steps, dashes, "", rule),
            *("   Would you like to proceed?", ""),
            *(row for index, label in enumerate(labels) for row in self._option(index, label, 3, width)),
            *("        shift+tab to approve with this feedback", ""),
            *wrapped("   ", f"ctrl+g to edit in Vim · {self._file} · esc to cancel", width),
        ]


class Trust(Dialog):
    """Asks whether a folder is trusted, before the client starts. Its rows have no digits."""

    _count = 2

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder

    def _digit(self, index: int) -> None:
        return None

    def _choose(self) -> Decision:
        return Decision("yes" if self.cursor else "no")

    def rows(self, width: int) -> list[str]:
        about = [" Trust this folder?", "", f" {self._folder}", "", " Files here can run code without asking.", ""]
        labels = enumerate(("No, exit", "Yes, I trust this folder"))
        options = [f" {'❯' if index == self.cursor else ' '} {label}" for index, label in labels]
        return [RULE, *about, *options, "", " enter to confirm · esc to cancel"]


def wrapped(lead: str, text: str, width: int) -> list[str]:
    """The rows of `text`, the first after `lead` and the others aligned with it."""
    room = max(10, width - len(lead))
    lines = [row for line in text.split("\n") for row in textwrap.wrap(line, room, break_on_hyphens=False) or [""]]
    return [(" " * len(lead) if index else lead) + line for index, line in enumerate(lines)]
