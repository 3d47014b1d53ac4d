"""Reads an OpenCode screen: the dialog or the input box at its foot, and the end of the output above that."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from panewatch.clients.opencode.dialogs import read_dialog
from panewatch.clients.opencode.layout import Layout, first_match, read_layout
from panewatch.clients.rules import Patterns, Rules, dialog_text
from panewatch.core.facts import Screen
from panewatch.model import State
from panewatch.text.commands import is_test_command
from panewatch.text.limits import error_reason

_MOST_FOOTER_ROWS = 12  # a narrow pane wraps its words, and the welcome has a tip


class _Paragraph(NamedTuple):
    """Rows of output between blank ones."""

    rows: list[str]  # without the bar and the margin
    is_block: bool
    is_signature: bool  # it ends a response, and names the model


def read_screen(lines: Sequence[str], title: str, rules: Rules) -> Screen:
    patterns, layout = rules.patterns, read_layout(lines, rules.patterns)
    screen = _read(layout, patterns)
    if layout.is_left_over:
        return replace(screen, is_client=False, shows_conversation=None, still=rules.still(lines))
    named = patterns["title"].match(title)
    screen = replace(
        screen,
        still=rules.still([*layout.output, *layout.panel]),
        tasks=_tasks(layout, patterns),
        session_name=f"{named['name']}{'…' if named['cut'] else ''}" if named else "",
    )
    if not (layout.overlay and (screen.state is State.IDLE or (named and not screen.state))):
        return screen
    # The window may cover part of the answer.
    behind = replace(screen, answer="")
    return replace(
        behind, state=State.WAITING, reason="dialog", rule="overlay", line=layout.overlay, behind=behind, is_picker=True
    )


def has_box(layout: Layout, patterns: Patterns) -> bool:
    """Whether the panel is the input box."""
    if len(layout.footer) > _MOST_FOOTER_ROWS or first_match(patterns["signature"], layout.footer):
        return False
    if any(line.lstrip().startswith("╻") for line in layout.output[-1:]):
        return False  # Another client's box has the same bar and lower edge, but an upper edge too.
    return layout.has_edge or any(first_match(patterns[name], layout.footer) for name in ("footer", "busy", "retrying"))


def _read(layout: Layout, patterns: Patterns) -> Screen:
    if has_box(layout, patterns):
        return _at_box(layout, patterns)
    if dialog := read_dialog(layout, patterns):
        return Screen(
            state=State.WAITING,
            reason=dialog.reason,
            rule=dialog.reason,
            line=next(filter(None, layout.panel), "").strip(),
            dialog=dialog_text(dialog.rows),
            options=dialog.options,
            is_client=dialog.is_certain,
        )
    # A subagent's conversation says nothing of what its parent is doing.
    rows = [
        row.strip(" ┃") for row in (*layout.output[:6], *layout.panel) if patterns["bar"].match(row) or row[:1] != " "
    ]
    return Screen(is_client=bool(layout.panel and first_match(patterns["subagent_view"], rows)))


def _at_box(layout: Layout, patterns: Patterns) -> Screen:
    output = _paragraphs(layout.output, patterns)
    status = " ".join(" ".join(layout.footer).split())
    is_welcome = layout.is_centred or (
        not any(each.is_block or each.is_signature for each in output)
        and bool(first_match(patterns["logo"], layout.output) or first_match(patterns["placeholder"], layout.panel))
    )
    if is_welcome:
        screen = Screen(state=State.IDLE, rule="welcome")
    elif patterns["retrying"].search(status):
        screen = Screen(state=State.ERROR, reason="retrying", rule="retrying", line=status.lstrip("■⬝[⋯] "))
    elif patterns["busy"].search(status):
        screen = _inline_permission(layout, patterns) or _busy(output, patterns)
    else:
        screen = _at_rest(output, patterns)
    return replace(screen, is_client=True, shows_conversation=not is_welcome)


def _inline_permission(layout: Layout, patterns: Patterns) -> Screen | None:
    """Version 1.0 asks among its output, and keeps its input box and its spinner meanwhile."""
    drawn = first_match(patterns["inline_permission"], layout.output)
    if not (found := drawn or first_match(patterns["permission_count"], layout.footer)):
        return None
    above = layout.output[: layout.output.index(drawn.string)] if drawn else ()
    block = [*takewhile(lambda line: line.endswith(" ┃"), reversed(above))]
    asked = dialog_text([line.strip(" ┃") for line in reversed(block)])
    return Screen(state=State.WAITING, reason="permission", rule="inline", line=found[0].strip(" ┃"), dialog=asked)


def _paragraphs(lines: Sequence[str], patterns: Patterns) -> list[_Paragraph]:
    found: list[_Paragraph] = []
    is_open = False
    for line in lines:
        is_block = line[:4].strip() == "┃"
        # A notice in the top right corner has bars of its own.
        row = (line.partition("┃")[2].removeprefix("  ") if is_block else line[5:]).partition("   ┃")[0].rstrip()
        if (row or is_block) and not (is_open and found[-1].is_block == is_block):
            found.append(_Paragraph([], is_block, bool(patterns["signature"].match(line))))
        if row:
            found[-1].rows.append(row)
        is_open = bool(row or is_block)
    return [each for each in found if each.rows]


def _busy(output: Sequence[_Paragraph], patterns: Patterns) -> Screen:
    latest = [*dropwhile(lambda each: patterns["queued"].match(each.rows[-1]), reversed(output))]
    is_signed = bool(latest) and latest[0].is_signature
    if latest and (found := first_match(patterns["compacting"], latest[0].rows)):
        return Screen(state=State.THINKING, reason="compacting", rule="compacting", line=found.string)
    turn = [*takewhile(lambda each: not each.is_signature, latest[is_signed:])] if is_signed else []
    for index, each in enumerate(turn):
        for row in each.rows[:1] if each.is_block else each.rows:
            if (found := patterns["running"].match(row)) and not patterns["thought"].match(found["what"]):
                # Older versions draw the spinner beside a command's description, and the command below that. In a
                # theme with no background, a block has no bar, and so falls into paragraphs.
                below = each.rows[1:2] if each.is_block else turn[index - 1].rows[:1] if index else []
                is_description = each.is_block or not patterns["reading_tool"].match(found["what"])
                command = first_match(patterns["command"], below) if is_description else None
                state = _activity(command.string if command else found["what"], patterns)
                return Screen(state=state, rule="running", line=row)
    # Some tools have no spinner, so their row looks the same once they have ended.
    row = turn[0].rows[-1] if turn and not turn[0].is_block else ""
    if (patterns["tool"].match(row) or patterns["command"].match(row)) and not patterns["finished_tool"].search(row):
        return Screen(state=_activity(row, patterns), rule="tool", line=row, lingers=True)
    return Screen(state=State.THINKING, rule="busy")


def _activity(what: str, patterns: Patterns) -> State:
    if patterns["reading_tool"].match(what):
        return State.READING
    return State.TESTING if is_test_command(what.removeprefix("$ ")) else State.WORKING


def _at_rest(output: Sequence[_Paragraph], patterns: Patterns) -> Screen:
    if len(output) < 2 or not output[-1].is_signature:
        return Screen(state=State.IDLE, rule="prompt")
    signature, last = " ".join(row.strip() for row in output[-1].rows), output[-2]
    if patterns["interrupted"].search(signature):
        return Screen(state=State.IDLE, reason="interrupted", rule="interrupted", line=signature)
    if patterns["compacting"].search(signature):
        return Screen(state=State.IDLE, rule="prompt")
    if not patterns["finished"].search(signature):
        # No time is given for a response that failed, or whose call was refused.
        if refusal := first_match(patterns["refusal"], last.rows):
            return Screen(state=State.IDLE, reason="interrupted", rule="refused", line=refusal.string.strip())
        if last.is_block and not patterns["tool_block"].match(last.rows[0]) and len(output) > 2:
            if output[-3].is_signature:  # The block is the prompt, so the response is empty.
                return Screen(state=State.IDLE, reason="interrupted", rule="unanswered", line=signature)
            said = " ".join(last.rows)
            return Screen(state=State.ERROR, reason=error_reason(said), rule="error", line=said, lingers=True)
        is_call = first_match(patterns["tool"], last.rows) or first_match(patterns["command"], last.rows)
        if is_call and not last.is_block:
            return Screen(state=State.IDLE, reason="interrupted", rule="refused", line=is_call.string)
    prose = takewhile(lambda each: not (each.is_block or each.is_signature), output[-2::-1])
    answer = [*takewhile(lambda each: not first_match(patterns["tool"], each.rows[:1]), prose)]
    return Screen(state=State.IDLE, rule="prompt", answer="\n\n".join("\n".join(each.rows) for each in answer[::-1]))


def _tasks(layout: Layout, patterns: Patterns) -> tuple[int, int] | None:
    """From the sidebar, or else from the last list in the output."""
    blocks = [each.rows for each in _paragraphs(layout.output, patterns) if each.is_block]
    for rows in (layout.sidebar, *blocks[::-1]):
        listed = dropwhile(lambda row: not patterns["todos"].match(row), rows)
        if marks := [found["mark"] for row in listed if (found := patterns["todo"].match(row))]:
            return marks.count("✓"), len(marks)
    return None
