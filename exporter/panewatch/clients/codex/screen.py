"""Reads the live part of a Codex screen: the last blocks above the input box, or the dialog in its place."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from panewatch.clients.codex.commands import classify
from panewatch.clients.codex.menu import read_menu
from panewatch.clients.rules import Patterns, Rules, dialog_text, shows_conversation
from panewatch.core.facts import Screen
from panewatch.model import Action, State
from panewatch.text.commands import is_test_command
from panewatch.text.limits import error_reason

_LIVE_LINES = 40
_FOOT_LINES = 4


def read_screen(lines: Sequence[str], title: str, rules: Rules) -> Screen:
    own = [line for line in lines[-_FOOT_LINES:] if not rules.patterns["shell"].match(line)]
    screen = _read([*lines[:-_FOOT_LINES], *own], title, rules)
    return (
        screen if len(own) == len(lines[-_FOOT_LINES:]) else replace(screen, is_client=False, shows_conversation=None)
    )


def _read(lines: Sequence[str], title: str, rules: Rules) -> Screen:
    patterns, still = rules.patterns, rules.still(lines[-_LIVE_LINES:])
    prompt = last_prompt(lines, patterns)
    is_ruled = bool(prompt and patterns["rule"].match(lines[prompt - 1]))
    if not is_ruled and (dialog := _dialog(lines, title, patterns)):
        return replace(dialog, still=still)
    if prompt is None:
        return Screen(still=still)
    footer = _last_paragraph(lines[prompt + 1 :], patterns)
    is_client = any(patterns["footer"].search(line) for line in footer)
    output = lines[: prompt - is_ruled]
    counted = (patterns["background"].search(line) for line in output[:-12:-1])
    screen = _above_box(output, footer, title, patterns)
    is_covered = any(map(patterns["suggestions"].search, output[-2:]))
    return replace(
        screen,
        is_client=is_client,
        shows_conversation=screen.rule != "prompt" or (None if is_covered else shows_conversation(output, patterns)),
        still=still,
        background_tasks=next((int(found["count"]) for found in counted if found and found["count"].isdecimal()), 0),
    )


def last_prompt(lines: Sequence[str], patterns: Patterns) -> int | None:
    """The box is the last thing to begin in the first column: all that it holds or has below it is indented."""
    for index in range(len(lines) - 1, -1, -1):
        if lines[index][:1].strip() and not patterns["rule"].match(lines[index]):
            return index if patterns["prompt"].match(lines[index]) else None
    return None


def _last_paragraph(lines: Sequence[str], patterns: Patterns) -> Sequence[str]:
    breaks = (
        index for index in range(len(lines), 0, -1) if not lines[index - 1] or patterns["rule"].match(lines[index - 1])
    )
    return lines[next(breaks, 0) :]


def _dialog(lines: Sequence[str], title: str, patterns: Patterns) -> Screen | None:
    """A dialog ends the screen with its hints or its options. A quotation or a draft has the footer below it."""
    last = _last_paragraph(lines, patterns)
    if any(line[:1].strip() and not (patterns["option"].match(line) or line.startswith("enter")) for line in last[-1:]):
        return None
    hints = " ".join(line.strip() for line in last[-_FOOT_LINES:])
    if patterns["suggestions"].search(hints):
        return None
    # A dialog begins below the last output, and none of its lines but the cursor's is in the first column.
    starts = (index for index in range(len(lines), 0, -1) if _is_output(lines[index - 1], patterns))
    body = lines[next(starts, 0) :]
    cursor = next((line for line in body if (found := patterns["option"].match(line)) and found["cursor"]), "")
    ends_in_options = cursor in last and sum(bool(patterns["option"].match(line)) for line in last) > 1
    if patterns["dialog_hint"].search(hints) or ends_in_options:
        for reason in ("question", "plan", "permission", "trust"):
            if line := next((line for line in body if patterns[reason].search(line)), None):
                menu = read_menu(lines, patterns) if reason == "permission" else None
                below = takewhile(lambda each: not patterns["option"].match(each), body[body.index(line) :])
                return Screen(
                    state=State.WAITING,
                    reason=reason,
                    rule=reason,
                    line=line.strip(),
                    dialog=dialog_text(menu.rows if menu else [*below]),
                    options=menu.options if menu else (),
                    decisions=menu.decisions if menu else 0,
                    is_client="›" in cursor,
                )
        return Screen(state=State.WAITING, reason="dialog", rule="dialog_hint", line=hints, is_client="›" in cursor)
    if patterns["asking_title"].match(title) and not patterns["footer"].search(hints):
        return Screen(state=State.WAITING, reason="dialog", rule="asking_title", line=title)
    return None


def _is_output(line: str, patterns: Patterns) -> bool:
    return bool(line[:1].strip()) and not patterns["option"].match(line)


def _blocks(output: Sequence[str], patterns: Patterns) -> list[list[str]]:
    """The last two. An error wraps to the first column, so only a glyph begins a block."""
    blocks: list[list[str]] = []
    block: list[str] = []
    for line in reversed(output):
        if patterns["aside"].match(line) or not (line or block):
            continue
        block.append(line)
        if patterns["block"].match(line) or patterns["status"].match(line):
            if not patterns["furniture"].match(line):
                blocks.append(block[::-1])
            block = []
            if len(blocks) == 2:
                break
    return [*blocks, block[::-1] or [""], [""]][:2]


def _above_box(output: Sequence[str], footer: Sequence[str], title: str, patterns: Patterns) -> Screen:
    last, before = _blocks(output, patterns)
    head = last[0]
    title_is_busy = patterns["busy_title"].match(title) or patterns["asking_title"].match(title)
    # A narrow pane cuts the status line short of all that marks it.
    if patterns["status"].match(head) or (title_is_busy and head.endswith("…")):
        if patterns["retrying"].match(head):
            return Screen(state=State.ERROR, reason="retrying", rule="retrying", line=head)
        if patterns["compacting"].match(head):
            return Screen(state=State.THINKING, reason="compacting", rule="compacting", line=head)
        return (
            _tool(last, patterns) or _tool(before, patterns) or Screen(state=State.THINKING, rule="status", line=head)
        )
    # While an answer streams there is no status line. Older versions have no hint, and the title may stand still.
    if hint := next((line for line in footer if patterns["busy_hint"].search(line)), None):
        return _tool(last, patterns) or Screen(state=State.THINKING, rule="busy_hint", line=hint.strip())
    if patterns["busy_title"].match(title):
        return _tool(last, patterns) or Screen(state=State.THINKING, rule="busy_title", line=title)
    said = " ".join(line.strip() for line in last)
    if patterns["interrupted"].match(said):
        return Screen(state=State.IDLE, reason="interrupted", rule="interrupted", line=head)
    if patterns["api_error"].match(said):
        return Screen(state=State.ERROR, reason=error_reason(said[2:]), rule="api_error", line=said[2:])
    # The API words a refusal as it likes. An error in the place of an answer is one, unless the log knows better.
    if patterns["error"].match(said) and patterns["unanswered"].match(before[0]):
        return Screen(state=State.ERROR, reason=error_reason(said[2:]), rule="error", line=said[2:], lingers=True)
    answer = "\n".join(line[2:] for line in last) if patterns["answer"].match(head) else ""
    return Screen(state=State.IDLE, rule="prompt", answer=answer, may_be_streaming=True)


def _tool(block: Sequence[str], patterns: Patterns) -> Screen | None:
    """The row of a command in the background stands on, and prose can look like one, so the log has the last word."""
    head = block[0]
    if patterns["status"].match(head) and not patterns["working"].match(head):
        return None
    if found := patterns["running"].match(head):
        reads = classify(found["command"])[0] is not Action.COMMAND
        state = State.READING if reads else State.TESTING if is_test_command(found["command"]) else State.WORKING
        return Screen(state=state, rule="running", line=head.strip(), lingers=True)
    for rule, state in (("reading", State.READING), ("working", State.WORKING)):
        if patterns[rule].match(head):
            return Screen(state=state, rule=rule, line=head.strip(), lingers=True)
    return None
