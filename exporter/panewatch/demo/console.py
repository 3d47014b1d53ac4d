"""The screen and the input box of a simulated agent that has no dialogs."""

import textwrap
from collections.abc import Iterator, Sequence

from panewatch.demo.keyboard import KeyReader, edited_draft
from panewatch.demo.terminal import Terminal
from panewatch.printable import printable

_KEPT_ROWS = 60


def wrapped(text: str, first: str, others: str) -> list[str]:
    """The rows of a paragraph. The first row begins with `first`, and the rest with `others`."""
    return textwrap.wrap(text, 116, initial_indent=first, subsequent_indent=others)


class Console:
    def __init__(self, terminal: Terminal, title: str) -> None:
        self._terminal, self._keys, self._output = terminal, KeyReader(terminal), list[str]()
        self.draft = ""
        terminal.take_over()
        terminal.write(f"\x1b]2;{title}\x1b\\")

    @property
    def width(self) -> int:
        return self._terminal.size()[0]

    def prompts(self) -> Iterator[str]:
        """Takes the keys that have come, and yields each draft that they send."""
        for key, is_pasted in self._keys.read():
            if key == "\r" and not is_pasted and self.draft.strip():
                sent, self.draft = self.draft, ""
                yield sent
            else:
                self.draft = edited_draft(self.draft, key)

    def print(self, *rows: str) -> None:
        self._output = [*self._output, *rows][-_KEPT_ROWS:]

    def draw(self, live: Sequence[str], bottom: Sequence[str], dim: str = "") -> None:
        """`live` follows what has been printed, and `bottom` is at the pane's foot. The text `dim` is drawn faint."""
        width, height = self._terminal.size()
        above, room = [*self._output, *live], max(1, height - len(bottom))
        rows = [printable(row)[:width] for row in (*above[-room:], *[""] * (room - len(above)), *bottom)][-height:]
        self._terminal.show([row.replace(dim, f"\x1b[2m{dim}\x1b[0m") for row in rows] if dim else rows)
