"""Tells what takes the keys in Claude Code, as seen on 2.0.77 and 2.1.358.

These patterns are not in rules.toml: a mistake there gives a wrong label, but one here would press a key.
The client indents whatever a model or a tool wrote, so a rule at column 0 is always the client's own.
"""

import os.path
import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from panewatch.clients.attributes import Run, styled_rows
from panewatch.clients.keyboard import Box, Choice, Dialog, Keyboard
from panewatch.model import Action, ToolCall
from panewatch.text.letters import composed

_RULE = re.compile(r"─{3,}(?: .* ─+)?")
_DASHES = re.compile(r"╌{3,}")
_SCROLLED = re.compile(r"─+ ↑ \d+ more ─")
# The box is drawn, but the keys go to a search or a list, or the text would go to a subagent.
_ELSEWHERE = re.compile(r"search prompts|no matching prompt|to select|to cancel|◯ main", re.IGNORECASE)
_DIALOG_WAITS = "Send or clear your message to answer"
_FOLDED = re.compile(r"\[Pasted text #\d+(?: \+(\d+) lines?)?\]")
_OPTION = re.compile(r" ++(❯ )? *+(\d)\. (.*)")
_QUESTION = re.compile(r" +(?:(Do you want to)|Would you like to proceed\?)")
_ONCE = {"permission": re.compile("Yes"), "plan": re.compile("Yes, (?:and )?manually approve edits")}
_REMEMBER = re.compile(
    r"Yes, (?:allow all edits during this session"
    r"|and switch to accept edits \(auto-approve file edits and common file commands\) for this session)"
    r"(?: \(shift\+tab\))?"
)
_FILE_TITLE = re.compile(r" (?:Create|Overwrite|Edit) file(?: · from .*)?")
_FILE_QUESTION = re.compile(r"Doyouwantto(?:create|overwrite|makethiseditto)(.+)\?")
_NUMBERED = re.compile(r" *\d+ ([+-]?)(.*)")
# `@path` attaches that file to the prompt, from anywhere and with no dialog. A bare name is left as it is.
_MENTION = re.compile(r"(?<![!-~])@(?!\s|$|(?!agent-)\w[\w-]*[,:;.!?)↑↓]*(?:\s|$))")
_PLAIN_ARGUMENTS = {
    "Bash": {"command", "description", "timeout", "run_in_background"},
    "Read": {"file_path", "offset", "limit", "pages"},
    "Write": {"file_path", "content"},
    "Edit": {"file_path", "old_string", "new_string", "replace_all"},
}
_FIRST_SAFE_WHILE_BUSY = (2, 1, 358)
_DIALOG_MARGINS = 10
_SURELY_DRAWN = 30  # letters of a command, however it is cut short


class ClaudeKeyboard:
    def read(self, capture: str) -> Box | Dialog | None:
        styled = list(styled_rows(capture))
        rows = ["".join(run.text for run in row).rstrip(" ") for row in styled]
        return _box(rows, styled) or _dialog(rows)

    def holds(self, box: Box, text: str) -> bool:
        shown = squeezed(box.text)
        return bool(shown) and (squeezed(text).endswith(shown) if box.scrolled else squeezed(text) == shown)

    def holds_folded(self, box: Box, text: str) -> bool:
        folded = _FOLDED.fullmatch(box.text.strip())
        return folded is not None and int(folded[1] or 0) == text.count("\n")

    def literal(self, text: str) -> str:
        return _MENTION.sub(r"\\@", text)

    def is_safe_while_busy(self, version: str) -> bool:
        return tuple(map(int, re.findall(r"\d{1,9}", version)[:3])) >= _FIRST_SAFE_WHILE_BUSY

    def shows(self, dialog: Dialog, call: ToolCall, project: str) -> bool:
        if dialog.kind != "permission" or not dialog.rows or not call.target:
            return False
        if call.action is Action.COMMAND:
            return _shows_command(dialog, call)
        if call.action is Action.READ:
            return _shows_read(dialog, call, project)
        return call.action in (Action.WRITE, Action.EDIT) and _shows_change(dialog, call, project)

    def may_show(self, dialog: Dialog, call: ToolCall) -> bool:
        target, drawn = squeezed(call.target), squeezed("".join(dialog.rows))
        if not target.isprintable():
            return True
        if call.action is Action.COMMAND:
            return any(squeezed(each)[:_SURELY_DRAWN] in drawn for each in (call.target, _unwrapped(call.target)))
        name = os.path.basename(os.path.normpath(target))
        if call.action is Action.READ:
            return drawn.startswith("Readfile") and name in drawn
        named = _FILE_QUESTION.fullmatch(squeezed(dialog.question))
        return call.action in (Action.WRITE, Action.EDIT) and named is not None and named[1] == name

    def is_plain(self, call: ToolCall) -> bool:
        given = {name for name, value in call.arguments.items() if value is not False}
        return call.tool in _PLAIN_ARGUMENTS and given <= _PLAIN_ARGUMENTS[call.tool]


KEYBOARD: Keyboard = ClaudeKeyboard()


def _box(rows: Sequence[str], styled: Sequence[Sequence[Run]]) -> Box | None:
    rules = [index for index, row in enumerate(rows) if _RULE.fullmatch(row)]
    if len(rules) < 2 or rules[-1] - rules[-2] < 2:
        return None
    top, bottom = rules[-2:]
    scrolled = bool(_SCROLLED.match(rows[top]))
    # The list of sessions has a box too, with a plain space after the glyph. Its text would start a new session.
    if not (scrolled or rows[top + 1][:2] in ("❯\xa0", "❯")):
        return None
    if any(row[:2].strip() for row in (*rows[top + 2 : bottom], *rows[bottom + 1 :])):
        return None
    cells = [
        [Run(letter, run.dim, run.inverse) for run in row for letter in run.text][2:]
        for row in styled[top + 1 : bottom]
    ]
    cursor = next((column for row in cells for column, cell in enumerate(row) if cell.inverse), None)
    cursor_below = cursor is None and any(run.inverse for row in styled[bottom + 1 :] for run in row)
    if cursor_below or _ELSEWHERE.search(" ".join(rows[bottom + 1 :])):
        return None
    text = "\n".join(row[2:] for row in rows[top + 1 : bottom])
    inked = [cell for row in cells for cell in row if not cell.text.isspace()]
    # The cursor stands on a suggestion's first letter, which is then not dim.
    suggested = inked[1:] if inked and cursor == 0 and inked[0].inverse else inked
    if suggested and all(cell.dim for cell in suggested):
        text = ""
    elif cursor and not text:
        text = " " * cursor
    waits = squeezed(_DIALOG_WAITS) in squeezed("".join(rows[max(0, top - 6) : top]))
    return Box(text, scrolled, waits and bool(text))


def _dialog(screen: Sequence[str]) -> Dialog | None:
    rows = [row for row in screen if row.strip()]
    first = max(
        (index for index, row in enumerate(rows) if (found := _OPTION.fullmatch(row)) and found[2] == "1"), default=0
    )
    asked = next((index for index in range(first - 1, max(-1, first - 4), -1) if _QUESTION.match(rows[index])), None)
    if asked is None or not (options := _options(rows[first:])):
        return None
    kind: Literal["permission", "plan"] = "permission" if rows[asked].lstrip().startswith("Do ") else "plan"
    keys = {Choice.REFUSE: "Escape"}
    for digit, label in options.items():
        if _ONCE[kind].fullmatch(label):
            keys[Choice.ONCE] = digit
        elif kind == "permission" and _REMEMBER.fullmatch(label):
            keys[Choice.REMEMBER] = digit
    if kind == "permission" and Choice.ONCE not in keys:  # A person is amending it.
        return None
    top = max((index for index in range(asked) if _RULE.fullmatch(rows[index]) or rows[index][0] == "▔"), default=-1)
    width = max((len(row) for row in rows if _RULE.fullmatch(row) or _DASHES.fullmatch(row)), default=0)
    question = " ".join(row.strip() for row in rows[asked:first])
    return Dialog(kind, tuple(rows[top + 1 : asked]), question, keys, width)


def _options(rows: Sequence[str]) -> dict[str, str]:
    """Each label by its digit. Empty unless this is the foot of a live dialog that nobody has begun to answer."""
    labels: list[str] = []
    end = 0
    for end, row in enumerate(rows):  # noqa: B007
        if found := _OPTION.fullmatch(row):
            # Once the highlight has moved, it may stand on a text field, which would take a digit as text.
            if found[2] != str(len(labels) + 1) or bool(found[1]) != (not labels):
                return {}
            labels.append(found[3])
        elif row.startswith("     "):
            labels[-1] += " " + row.strip()
        else:
            break
    footer = squeezed("".join(rows[end:])).lower()
    foreign = any(row[0] != " " and not _RULE.fullmatch(row) for row in rows[end:])
    if foreign or len(labels) < 2 or "toselect" in footer or not re.search("esctocancel|ctrl.gtoedit", footer):
        return {}
    return {str(number): label for number, label in enumerate(labels, 1)}


def _sections(dialog: Dialog) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for row in dialog.rows:
        if _DASHES.fullmatch(row):
            sections.append([])
        else:
            sections[-1].append(row)
    return sections


def _shows_command(dialog: Dialog, call: ToolCall) -> bool:
    if dialog.rows[0].partition(" · ")[0] != " Bash command" or dialog.question != "Do you want to proceed?":
        return False
    sections = _sections(dialog)
    if len(sections) == 3:
        return _spells([row.removeprefix(" │") for row in sections[1]], call.target, dialog.width)
    # 2.0.77 draws the command and then its description, with nothing between them.
    rows, description = dialog.rows[1:], squeezed(str(call.arguments.get("description") or "Run shell command"))
    cut, length = len(rows), 0
    while cut > 1 and length < len(description):
        cut -= 1
        length += len(squeezed(rows[cut]))
    return squeezed("".join(rows[cut:])) == description and _spells(rows[:cut], _unwrapped(call.target), dialog.width)


def _unwrapped(command: str) -> str:
    """2.0.77 draws one message in a here-document as if it were only in quotes."""
    before, opens, rest = command.partition("\"$(cat <<'EOF'\n")
    message, _, after = rest.rpartition(')"')
    body, _, delimiter = message.rstrip().rpartition("\n")
    is_whole = opens and body and delimiter.strip() == "EOF" and "\n" not in before + after
    return f'{before.strip()} "{body.strip()}"{after.strip()}' if before and is_whole else command


def _spells(rows: Sequence[str], command: str, width: int) -> bool:
    """Whether the rows are `command`, wrapped. A row that ends early is a line break, which starts another command."""
    lines = [line for line in command.split("\n") if line.strip()]
    words = [row.split() for row in rows if row.strip()]
    if len(words) == 1:
        return len(lines) == 1 and words[0] == command.split()
    early_ends = sum(
        columns(" ".join([*row, following[0]])) <= width - _DIALOG_MARGINS for row, following in pairwise(words)
    )
    return squeezed("".join(rows)) == squeezed(command) and early_ends < len(lines)


def _shows_read(dialog: Dialog, call: ToolCall, project: str) -> bool:
    sections = _sections(dialog)
    shown = squeezed("".join(sections[1] if len(sections) == 3 else dialog.rows[1:]))
    return dialog.rows[0].partition(" · ")[0] == " Read file" and any(
        re.fullmatch(rf"Read\({re.escape(path)}(?:·[\w,-]+)?\)", shown)
        for path in map(squeezed, path_spellings(call, project))
    )


def _shows_change(dialog: Dialog, call: ToolCall, project: str) -> bool:
    named = _FILE_QUESTION.fullmatch(squeezed(dialog.question))
    sections = _sections(dialog)
    if not named or named[1] != squeezed(os.path.basename(call.target)) or len(sections) not in (2, 3):
        return False
    if len(sections) == 3 and sections[0] and (title := _FILE_TITLE.match(sections[0][0])):
        header = [sections[0][0][title.end() :], *sections[0][1:]]
        # A warning may follow the path.
        starts = {squeezed("".join(header[:count])) for count in range(1, len(header) + 1)}
        return not starts.isdisjoint(map(squeezed, path_spellings(call, project)))
    # A long change has pushed the path off the screen, so its text must bear the name out.
    written = squeezed("".join(str(call.arguments.get(key, "")) for key in ("content", "old_string", "new_string")))
    numbered = [found for row in sections[-2] if (found := _NUMBERED.fullmatch(row))]
    changed = [found[2] for found in numbered if found[1]]
    shown = changed or [found[2] for found in numbered] or sections[-2]
    return bool(shown) and all(squeezed(row) in written for row in shown)


def path_spellings(call: ToolCall, project: str) -> list[str]:
    """The ways in which the client may draw the call's path."""
    path = os.path.normpath(os.path.join(call.cwd or project, call.target))
    return [path, *(os.path.relpath(path, base) for base in (call.cwd, project) if os.path.isabs(base))]


def squeezed(text: str) -> str:
    """Without what wrapping adds or takes away, and what a terminal does not keep."""
    return re.sub("[\\s\u200b-\u200f\ufe0e\ufe0f]+", "", composed(text))


def columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
