"""Frames shaped like those of Claude Code 2.1.358."""

import textwrap
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from panewatch.printable import printable

VERSION = "2.1.358"
_GLYPHS = "·✢*✶✻✽✻✶*✢"
# A row that is just one of these is drawn across the pane.
RULE, DASHES, TOP = "─", "╌", "▔"
_TASK_MARKS = {"completed": "✔", "in_progress": "◼", "pending": "◻"}


@dataclass
class Screen:
    banner: Sequence[str]
    output: deque[str] = field(default_factory=lambda: deque(maxlen=60))
    running: Sequence[str] = ()  # the rows of a tool in flight
    spinner: str | None = None  # what follows the glyph, while it is busy
    beat: int = 0
    dialog: Sequence[str] = ()
    draft: str = ""
    shells: int = 0
    tasks: Mapping[str, str] = field(default_factory=dict)  # a status, by subject

    def add(self, first: str, text: str, *under: str) -> None:
        """A block of output: `first` is its bullet."""
        rows = [row for line in text.split("\n") for row in textwrap.wrap(printable(line), 110) or [""]]
        self.output.extend(["", first + rows[0], *(f"  {row}" for row in rows[1:]), *map(printable, under)])

    def rows(self, width: int, height: int) -> list[str]:
        above = [*self.banner, *self.output, *(["", *self.running] if self.running else [])]
        if self.dialog:
            above, below = [*above, "", *self.dialog], []
        else:
            above, below = [*above, *self._activity()], self._box(width)
        room = max(1, height - len(below))
        rows = [*above[-room:], *[""] * (room - len(above)), *below][-height:]
        return [row * width if row in (RULE, DASHES, TOP) else printable(row)[:width] for row in rows]

    def _activity(self) -> list[str]:
        marked = [f"{_TASK_MARKS[status]} {subject}" for subject, status in self.tasks.items()]
        if self.spinner is not None:
            under = [("  ⎿  " if index == 0 else "     ") + row for index, row in enumerate(marked)]
            return ["", f"{_GLYPHS[self.beat % len(_GLYPHS)]} {self.spinner}", *under]
        done = list(self.tasks.values()).count("completed")
        return ["", f"  {done}/{len(marked)} tasks done", *(f"  {row}" for row in marked)] if marked else []

    def _box(self, width: int) -> list[str]:
        typed = [row for line in self.draft.split("\n") for row in textwrap.wrap(line, max(10, width - 4)) or [""]]
        hints = ["⏸ manual mode on"]
        if self.shells:
            hints.append(shells(self.shells))
        if not self.draft:
            hints.append("? for shortcuts" if self.spinner is None else "esc to interrupt")
        box = [f"❯\u00a0{typed[0]}", *(f"  {row}" for row in typed[1:])]
        return ["◐ medium · /effort".rjust(width - 2), RULE, *box, RULE, "  " + " · ".join(hints)]


def banner(model: str, cwd: str) -> list[str]:
    family, _, number = model.removeprefix("claude-").partition("-")
    title = f"{family.title()} {number.replace('-', '.')}"
    return ["", f" ▐▛███▛█   Claude Code v{VERSION}", f"▝▜██████▀  {title} · Claude Max", f" ▝▝   ▝▝   {cwd}"]


def shells(count: int) -> str:
    return f"{count} shell{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def running(tool: str, target: str, seconds: float) -> list[str]:
    if tool == "Bash":
        hint = "     (ctrl+b twice to run in background)"
        return [f"● Running a command · {duration(seconds)}", f"  ⎿  $ {target} ({duration(seconds)})", hint]
    if tool == "Read":
        return [f"  Reading {target}", f"  ⎿  {target}"]
    if tool in ("Grep", "Glob"):
        return [f"  Finding {target}", f'  ⎿  "{target}"']
    return [f"● {'Update' if tool == 'Edit' else tool}({target})"]


def finished(tool: str, target: str, change: Sequence[str]) -> list[str]:
    """`change` holds the numbered lines of a new file or an edit, if the call gave them."""
    summary = {"Bash": "Ran 1 shell command", "Read": "Read 1 file", "Grep": "Searched for 1 pattern"}.get(tool)
    if summary:
        return [f"  {summary}"]
    detail, margin = "Done", 5
    if tool == "Write":
        detail, margin = f"Wrote {_lines(len(change) or 2)} to {target}", 4
    elif tool == "Edit":
        marks = [row.lstrip().partition(" ")[2][:1] for row in change] or ["+", "-"]
        counts = (("added", marks.count("+")), ("removed", marks.count("-")))
        detail = ", ".join(f"{verb} {_lines(count)}" for verb, count in counts if count).capitalize()
    return [*running(tool, target, 0)[:1], f"  ⎿  {detail}", *(" " * margin + row for row in change)]


def _lines(count: int) -> str:
    return f"{count} line{'s' * (count != 1)}"
