"""Reads the live part of a Copilot CLI screen: the last blocks above the input box, or the dialog in its place."""

import re
from collections.abc import Sequence
from textwrap import dedent

from msgspec.structs import replace

from panewatch.clients.copilot.layout import Layout, blocks_of, content_lines, layout_of
from panewatch.clients.copilot.menu import Frame, frame_of, menu_of
from panewatch.clients.rules import Patterns, Rules, dialog_text
from panewatch.core.facts import Screen
from panewatch.model import State
from panewatch.text.commands import is_test_command
from panewatch.text.limits import error_reason

_LIVE_LINES = 40
_FOOT_LINES = 8
_ABOVE_BOX_LINES = 4  # in which an older version draws its status
_HINT_LINES = 3
_DETAIL = re.compile(r" {2,3}[│└] ")
_TIMER = re.compile(r" {3,}(?:\d{1,3}[hms] ?)+$")

Block = Sequence[str]


def read_screen(all_lines: Sequence[str], title: str, rules: Rules) -> Screen:
    patterns, lines = rules.patterns, content_lines(all_lines)
    own = [line for line in lines[-_FOOT_LINES:] if not patterns["shell"].match(line)]
    has_shell, lines = len(own) < len(lines[-_FOOT_LINES:]), [*lines[:-_FOOT_LINES], *own]
    if layout := layout_of(lines, patterns):
        screen = _with_box(layout, patterns)
    else:
        dialog = _dialog(lines, patterns) or _form(lines, patterns)
        screen = dialog or (_left_behind(lines, patterns) if has_shell else _picker(lines, patterns) or Screen())
    # The title outlives a client that was killed, so it only tells whose a screen is that has been recognised.
    is_client = screen.is_client or bool(screen.state and patterns["title"].search(title))
    screen = replace(screen, still=rules.still(lines[-_LIVE_LINES:]), is_client=is_client and not has_shell)
    return replace(screen, shows_conversation=None) if has_shell else screen


def _first(pattern: re.Pattern[str], lines: Sequence[str]) -> str:
    return next((line for line in lines if pattern.search(line)), "")


def _dialog(lines: Sequence[str], patterns: Patterns) -> Screen | None:
    frame = frame_of(lines, patterns)
    if not frame or (frame.cursor is None and not frame.hint):
        return None
    reason, line = _reason(frame, patterns)
    menu = menu_of(frame, patterns) if reason == "permission" else None
    return Screen(
        state=State.WAITING,
        reason=reason,
        rule=reason,
        line=line,
        dialog=dialog_text(frame.rows),
        options=menu.options if menu else (),
        is_client=bool(_first(patterns["own_hint"], [frame.hint, *frame.labels, *frame.rows[-2:]])),
    )


def _reason(frame: Frame, patterns: Patterns) -> tuple[str, str]:
    """The client's own words decide before the model's, which may be a question or a plan that says anything."""
    rows = [row.strip() for row in frame.rows if row]
    for reasons, words in (
        (("question", "plan", "trust", "permission"), [*frame.labels, frame.hint]),
        (("trust", "plan", "permission"), [*rows[:1], *rows[-_FOOT_LINES:]]),
    ):
        for reason in reasons:
            if line := _first(patterns[reason], words):
                return reason, _first(patterns[reason], rows[::-1]) or line
    return "dialog", rows[0] if rows else frame.hint


def _form(lines: Sequence[str], patterns: Patterns) -> Screen | None:
    """Newer versions ask a question in a form between two rules."""
    if not lines or not patterns["box_bottom"].match(lines[-1]):
        return None
    top = max((index for index, line in enumerate(lines[:-1]) if line.startswith("──────")), default=-1)
    rows = lines[top + 1 : -1]
    heading = _first(patterns["form"], rows[:1])
    if not heading and not patterns["form_hint"].search(" ".join(rows[-_HINT_LINES:])):
        return None
    asked = [row for row in rows[bool(heading) :] if not patterns["hint"].search(row)]
    line = (heading or rows[-1]).strip()
    return Screen(
        state=State.WAITING, reason="question", rule="form", line=line, dialog=dialog_text(asked), is_client=True
    )


def _picker(lines: Sequence[str], patterns: Patterns) -> Screen | None:
    """What the person opens has its keys on the last lines, below any frame."""
    hint = _first(patterns["hint"], lines[-_HINT_LINES:])
    if not hint or hint.startswith("   ") or patterns["status"].match(hint):
        return None
    screen = Screen(state=State.WAITING, reason="dialog", rule="hint", line=hint.strip(" │"))
    if _first(patterns["demand"], lines[-_FOOT_LINES - _HINT_LINES :]):
        return replace(screen, dialog=dialog_text(lines[-_FOOT_LINES - _HINT_LINES : -1]))
    is_client = _first(patterns["tabs"], lines[:1]) or patterns["own_hint"].search(hint.removeprefix(" "))
    return replace(screen, is_picker=True, is_client=bool(is_client))


def _left_behind(lines: Sequence[str], patterns: Patterns) -> Screen:
    """A shell prints over the box of a client that was killed. What is left around it tells if it was in a turn."""
    if (end := _place_line(lines, _FOOT_LINES, patterns)) is None:
        return Screen()
    heads = [block[0] for block in blocks_of(lines[:end])[-1:]]
    line = _first(patterns["status"], [*heads, *lines[end:]]) or _first(patterns["echo"], heads)
    return Screen(state=State.THINKING, rule="status", line=line.strip()) if line else Screen()


def _place_line(lines: Sequence[str], within: int, patterns: Patterns) -> int | None:
    """Finds the line that names the directory, which is the first of the box's furniture."""
    return max((index for index in range(len(lines))[-within:] if patterns["place"].match(lines[index])), default=None)


def _with_box(layout: Layout, patterns: Patterns) -> Screen:
    output = [line for line in layout.output if line[0] != "┃"]  # those are suggestions for what is being typed
    end = _place_line(output, _ABOVE_BOX_LINES, patterns)
    # An older version draws its status above the directory, and flush with the box.
    nearest = output[-_ABOVE_BOX_LINES:end]
    above = [line for line in nearest if _indent(line) == _indent(layout.box[0])]
    status = _first(patterns["status"], layout.footer) or _first(patterns["status"], above[-1:])
    compacting = _first(patterns["compacting"], [*layout.footer, *above[-1:]])
    has_tabs = bool(_first(patterns["tabs"], output[:1]))
    shells = next(filter(None, map(patterns["background"].search, layout.footer)), None)
    blocks = blocks_of([line for line in output[has_tabs:end] if line not in (status, compacting)])
    # Its turn is over by then, and a server that it has started may run for good.
    awaits_shells = bool(patterns["awaits_shells"].search(status))
    if compacting:
        screen = Screen(state=State.THINKING, reason="compacting", rule="compacting", line=compacting.strip())
    elif status and not awaits_shells:
        screen = _busy(blocks, status.strip().partition("   ")[0], patterns)
    else:
        screen = _at_rest(blocks, patterns)
    return replace(
        screen,
        is_client=has_tabs or bool(_first(patterns["footer"], [*layout.box, *layout.footer])) or _is_own(status),
        background_tasks=int(shells["count"]) if shells else int(awaits_shells),
        shows_conversation=screen.rule != "prompt" or _shows_conversation(blocks, has_tabs, patterns),
    )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_own(status: str) -> bool:
    """Other clients have a box like it, but none has this spinner."""
    return status.lstrip()[:1] in ("◉", "◎", "○", "●", "∙") and "esc" in status.lower()


def _shows_conversation(blocks: Sequence[Block], has_tabs: bool, patterns: Patterns) -> bool | None:
    for block in reversed(blocks):
        if patterns["echo"].match(block[0]):
            return True
        if _first(patterns["welcome"], block[:1] if patterns["answer"].match(block[0]) else block[:4]):
            return False
    if all(patterns["notice"].match(block[0]) for block in blocks):
        is_new = _first(patterns["loaded"], [block[0] for block in blocks]) if blocks else has_tabs
        return False if is_new else None
    return True


def _busy(blocks: Sequence[Block], status: str, patterns: Patterns) -> Screen:
    if patterns["awaits_agents"].search(status):
        return Screen(state=State.WORKING, rule="awaits_agents", line=status)
    steps = (each for each in reversed(blocks) if not _first(patterns["queued"], each[1:]))
    # An older version leaves its reasoning below whatever has come since.
    head, *rest = next((each for each in steps if not patterns["reasoning"].match(each[0])), [""])
    if patterns["retrying"].match(" ".join([head, *rest[:2]])) and not patterns["reasoning"].match(blocks[-1][0]):
        return Screen(state=State.ERROR, reason="retrying", rule="retrying", line=head)
    if patterns["command"].match(head) or (patterns["running"].match(head) and "".join(rest).lstrip().startswith("$ ")):
        # A command that has ended is drawn like one that runs.
        command = " ".join(row.strip(" │└") for row in rest if not row.endswith("...")).removeprefix("$ ")
        state = State.TESTING if is_test_command(command) else State.WORKING
        return Screen(state=state, rule="command", line=command, lingers=True)
    for rule, state in (("reading", State.READING), ("running", State.WORKING)):
        if patterns[rule].match(head):
            return Screen(state=state, rule=rule, line=_TIMER.sub("", head), lingers=True)
    return Screen(state=State.THINKING, rule="status", line=status)


def _at_rest(blocks: Sequence[Block], patterns: Patterns) -> Screen:
    steps = (each for each in reversed(blocks) if not patterns["reasoning"].match(each[0]))
    head, *rest = next((each for each in steps if not patterns["notice"].match(each[0])), [""])
    said = " ".join(row.strip() for row in (head, *rest))
    if patterns["interrupted"].match(said):
        return Screen(state=State.IDLE, reason="interrupted", rule="interrupted", line=head)
    if patterns["task_complete"].match(head):
        return Screen(state=State.COMPLETE, rule="task_complete", line=head)
    is_tool = any(map(_DETAIL.match, rest[:1]))
    if not is_tool and patterns["api_error"].match(said):
        return Screen(state=State.ERROR, reason=error_reason(said[2:]), rule="api_error", line=said[2:])
    if head.startswith("  "):
        return Screen(state=State.IDLE, rule="prompt", answer=dedent("\n".join([head, *rest])))
    if is_tool or not patterns["answer"].match(head) or _shows_conversation(blocks, False, patterns) is False:
        return Screen(state=State.IDLE, rule="prompt")
    return Screen(state=State.IDLE, rule="prompt", answer="\n".join([head[2:], dedent("\n".join(rest))]).strip())
