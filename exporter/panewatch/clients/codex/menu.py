"""Reads the options of a Codex permission dialog. It draws one kind for commands and edits, and one for MCP tools."""

import re
from collections.abc import Sequence

from panewatch.clients.numbered import Menu, option_of
from panewatch.clients.rules import Patterns

_NUMBERED = re.compile(r"(?P<margin>  )?(?P<cursor>› |  )(?P<number>\d)\. (?=\S)")
_HINT_ROW = re.compile(r"  (?!› |\d\. )\S")
_SHORTCUT = re.compile(r" ?\(([^()`]{1,20})\)$")
_CANCEL_HINT = re.compile(r"(?:^|\| |\bor )(\S+) to cancel\b")
_PARTIAL_HINT = re.compile(r"option \d+/\d")
_GAP = re.compile(r"(?<=\S) {2,}(?=\S)")
_BREAKS_IN_WORD = re.compile(r"\w[/-]$")
_MOST_HINT_ROWS = 4


def read_menu(lines: Sequence[str], patterns: Patterns) -> Menu | None:
    """It reads from the foot upwards, so no text that the model wrote above the options can pass for one."""
    foot = len(lines)
    while foot > max(len(lines) - _MOST_HINT_ROWS, 0) and _HINT_ROW.match(lines[foot - 1]):
        foot -= 1
    hints, is_spaced = " ".join(line.strip() for line in lines[foot:]), foot > 0 and not lines[foot - 1]
    top, entries = _entries(lines[: foot - is_spaced])
    heads = [found for entry in entries if (found := _NUMBERED.match(entry[0]))]
    if sum(head["cursor"] == "› " for head in heads) != 1:
        return None
    start = next((index for index in range(top, 0, -1) if lines[index - 1][:1].strip()), 0)
    start = next((index for index in range(start, top) if patterns["permission"].search(lines[index])), start)
    rows = tuple(line[2:] for line in lines[start:top])
    has_columns = bool(heads[0]["margin"])
    labels = _first_column(entries, heads[0].end()) if has_columns else [_label(entry) for entry in entries]
    shortcuts = [found[1] if not has_columns and (found := _SHORTCUT.search(each)) else "" for each in labels]
    is_last_cut = _PARTIAL_HINT.search(hints) if has_columns else not (is_spaced or shortcuts[-1])
    numbers = [head["number"] for head in heads[: -1 if is_last_cut and len(heads) > 1 else None]]
    ends_turn = not any(map(patterns["subagent_field"].match, rows))
    cancel = _CANCEL_HINT.search(hints)
    return Menu(
        rows=rows,
        options=tuple(
            option_of(int(number), _SHORTCUT.sub("", label) if shortcut else label, patterns, ends_turn)
            for number, label, shortcut in zip(numbers, labels, shortcuts, strict=False)
        ),
        # A shortcut can be rebound, even to another option's number, and then it comes first.
        keys=tuple(
            _key(shortcut) or ("" if number in shortcuts else number)
            for number, shortcut in zip(numbers, shortcuts, strict=False)
        ),
        cancel_key=_key(cancel[1]) if cancel else "",
        decisions=sum(bool(patterns["decision"].match(line)) for line in lines[:start]),
    )


def _key(shortcut: str) -> str:
    """Gives tmux's name for a shortcut as it is drawn. It is empty for a chord, which a terminal may not pass on."""
    return "Escape" if shortcut == "esc" else shortcut if re.fullmatch("[a-z0-9]", shortcut) else ""


def _entries(lines: Sequence[str]) -> tuple[int, list[Sequence[str]]]:
    """Gives the rows of each option at the end of `lines`, and the index at which they begin."""
    entries: list[Sequence[str]] = []
    top, expected = len(lines), None
    for index in range(len(lines) - 1, -1, -1):
        if found := _NUMBERED.match(lines[index]):
            if expected not in (None, int(found["number"])):
                break
            entries.insert(0, lines[index:top])
            top, expected = index, int(found["number"]) - 1
        elif not lines[index].startswith(" " * 5):
            break
    return top, entries


def _label(entry: Sequence[str]) -> str:
    label = _NUMBERED.sub("", entry[0], count=1)
    for row in entry[1:]:
        label += row.strip() if _BREAKS_IN_WORD.search(label) else f" {row.strip()}"
    return label


def _first_column(entries: Sequence[Sequence[str]], start: int) -> list[str]:
    """A description stands beside each label, and either may wrap."""
    gap = _GAP.search(entries[0][0], start)
    return [" ".join(" ".join(row[start : gap.end() if gap else None] for row in entry).split()) for entry in entries]
