"""Reads the options of a Gemini CLI permission dialog."""

import re
from collections.abc import Sequence

from panewatch.clients.numbered import Menu, option_of
from panewatch.clients.rules import Patterns
from panewatch.model import Option

_FRAMED = re.compile(r" ?│ (.*?) *│")
_NUMBERED = re.compile(r"([● ]) (\d)\. (\S.*)")
_SHORTCUT = re.compile(r" \(esc\)$")
_LATER_IN_BATCH = re.compile(r"(?<!\d)(?!1 )\d+ of \d+$")
# A narrow pane cuts labels short. One that can be only one of these is given whole.
_LABELS = (
    "Allow once",
    "Allow for this session",
    "Allow for all future sessions",
    "Allow for this file in all future sessions",
    "Allow this command for all future sessions",
    "Allow tool for this session",
    "Allow tool for all future sessions",
    "Allow all server tools for this session",
    "Modify with external editor",
    "No, suggest changes (esc)",
)


def read_menu(lines: Sequence[str], patterns: Patterns) -> Menu | None:
    """`lines` has no blank ones. It reads from the foot upwards, so no text of the model's can pass for an option."""
    ends = (index for index in range(len(lines) - 1, -1, -1) if patterns["frame_bottom"].match(lines[index]))
    rows: list[str] = []
    bottom = next(ends, 0)
    for line in reversed(lines[:bottom]):
        if not (framed := _FRAMED.fullmatch(line)):
            break
        rows.insert(0, framed[1])
    # Older versions log no call while it waits, so only the one that has ended above tells a dialog from its twin.
    decisions = sum(bool(patterns["decision"].match(line)) for line in lines[: bottom - len(rows)])
    entries: list[re.Match[str]] = []
    while rows and (entry := _NUMBERED.fullmatch(rows[-1])):
        entries.insert(0, entry)
        rows.pop()
    numbers = [entry[2] for entry in entries]
    if [entry[1] for entry in entries].count("●") != 1 or numbers != [str(each + 1) for each in range(len(entries))]:
        return None
    # The turn goes on if another call of the same batch was allowed, or if the call was a subagent's.
    ends_turn = not any(_LATER_IN_BATCH.search(row) for row in rows[:1])
    options = [
        Option(label) if patterns["option_other"].match(label) else option_of(number, label, patterns, ends_turn)
        for number, label in enumerate((_whole(entry[3]) for entry in entries), 1)
    ]
    if any(map(patterns["mode_change"].match, rows)):
        options = [Option(each.label, "widens") if each.effect == "once" else each for each in options]
    return Menu(rows=tuple(rows), options=tuple(options), keys=tuple(numbers), decisions=decisions)


def _whole(label: str) -> str:
    known = [each for each in _LABELS if label.endswith("…") and each.startswith(label[:-1].partition(" ~")[0])]
    return _SHORTCUT.sub("", known[0] if len(known) == 1 else label.partition(" ~/")[0])
