"""Takes apart what a Claude Code dialog draws above its options."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_FIRST_OPTION = re.compile(r" ++(?:❯ ++)?1\. ")
_QUESTION = re.compile(r" +(?:Do you want to|Would you like to)")
_QUESTION_ROWS = 4
# The client indents whatever a model wrote, so a rule at the left edge is its own.
_TOP = re.compile(r"[─▔]{3}|╭─")
_DIVIDER = re.compile(r" {0,2}(?:╌{3,}|─{3,}|[╭╰]─+[╮╯])")


class Panel(NamedTuple):
    has_top: bool  # otherwise it is taller than the pane, and begins with the pane's first row
    rows: Sequence[str]  # from its title to above its question, with no blank ones
    question: str
    width: int

    @property
    def title(self) -> str:
        return self.rows[0].strip() if self.has_top and self.rows else ""

    @property
    def sections(self) -> list[list[str]]:
        """The rows, split at each divider."""
        sections: list[list[str]] = [[]]
        for row in self.rows:
            if _DIVIDER.fullmatch(row):
                sections.append([])
            else:
                sections[-1].append(row)
        return sections


def read_panel(lines: Sequence[str]) -> Panel | None:
    """Reads the lowest dialog on the screen. None if no numbered options show."""
    rows = [row for row in map(_unframed, lines) if row.strip()]
    first = max((index for index, row in enumerate(rows) if _FIRST_OPTION.match(row)), default=None)
    if first is None:
        return None
    above = range(first - 1, max(-1, first - 1 - _QUESTION_ROWS), -1)
    asked = next((index for index in above if _QUESTION.match(rows[index])), first)
    top = max((index for index in range(asked) if _TOP.match(rows[index])), default=-1)
    question = " ".join(row.strip() for row in rows[asked:first])
    return Panel(top >= 0, rows[top + 1 : asked], question, max(map(len, lines)))


def _unframed(line: str) -> str:
    """Version 1 draws a frame around the dialog, and another around a diff or a plan."""
    if not (line.startswith("│") and line.endswith("│")):
        return line.rstrip()
    inner = line[1:-1].rstrip()
    return inner[2:-1].rstrip() if inner.startswith(" │") and inner.endswith("│") else inner
