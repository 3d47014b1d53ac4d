"""Reads the live part of a screen of Pi: the last output, the status line, and the input box or a dialog."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from panewatch.clients.pi.dialog import read_dialog
from panewatch.clients.pi.layout import Layout, has_gone, is_input_box, joined, paragraphs, read_layout
from panewatch.clients.rules import Patterns, Rules, dialog_text
from panewatch.core.facts import Screen, ShownTotals
from panewatch.model import BUSY_STATES, State
from panewatch.text.commands import is_test_command
from panewatch.text.limits import error_reason

_LIVE_LINES = 60
_WIDGET_PARAGRAPHS = 4  # the most that extensions are taken to draw between the status line and the frame
_PROMPT_SIGNS = (">", "❯", "›", "!")
_UNITS = {"k": 1000, "M": 1_000_000}


def read_screen(lines: Sequence[str], title: str, rules: Rules) -> Screen:
    patterns, still = rules.patterns, rules.still(lines[-_LIVE_LINES:])
    if not (layout := read_layout(lines, patterns)):
        return Screen(still=still, may_be_half_drawn=True)
    if has_gone(layout, patterns):
        return replace(_left_behind(layout, patterns), still=still)
    totals = _totals(layout.below, patterns)
    behind = _above_frame(layout, patterns, has_responses=not totals or 0 not in totals.output)
    screen = behind if is_input_box(layout, patterns) else _in_frame(layout, behind, patterns)
    # Another client's status line may give the same figures, but is indented.
    has_footer = any(patterns["footer"].search(line) for line in layout.below if not line.startswith("  "))
    # Other clients begin their input box with a prompt sign.
    is_bare_box = is_input_box(layout, patterns) and not layout.frame[0].lstrip().startswith(_PROMPT_SIGNS)
    is_own_frame = is_bare_box or screen.rule in ("select", "input")
    if not (has_footer or layout.top_rule or read_dialog(layout, patterns)):
        # Under a dialog that is taller than its pane, Pi draws everything anew for each turn of its spinner.
        return Screen(still=still, may_be_half_drawn=True)
    # An extension may replace the footer. The title outlives the client, so it is not enough by itself.
    is_client = has_footer or bool(is_own_frame and patterns["title"].match(title))
    return replace(screen, is_client=is_client, may_be_half_drawn=not is_client, still=still, totals=totals)


def _left_behind(layout: Layout, patterns: Patterns) -> Screen:
    """One that was killed at work leaves a frame that says so. The shell may have written over its lower rule."""
    readings = (_above_frame(each, patterns, False) for each in (layout, layout._replace(output=layout.frame)))
    return next((each for each in readings if each.state in BUSY_STATES), Screen())


def _in_frame(layout: Layout, behind: Screen, patterns: Patterns) -> Screen:
    """Tells a dialog that waits for the person from one that the person has opened."""
    dialog, is_at_work = read_dialog(layout, patterns), behind.rule not in ("prompt", "interrupted", "api_error")
    if dialog and patterns["own_title"].match(dialog.text):
        is_picker = True
    elif dialog and dialog.form != "custom":
        is_picker = False
    else:
        # In a turn, whatever takes the box's place holds the turn up. A tall frame hides whether there is one.
        may_hold_up = is_at_work or not layout.top_rule or bool(dialog and dialog.is_permission)
        is_picker = not may_hold_up or any(map(patterns["picker"].match, layout.frame))
    text = dialog.text if dialog else dialog_text(layout.frame)
    line = text.partition("\n")[0]
    if is_picker:
        opened = Screen(state=State.WAITING, reason="dialog", rule="picker", line=line, behind=behind, is_picker=True)
        return behind if is_at_work else opened
    if not dialog:
        return Screen(state=State.WAITING, reason="question", rule="custom", line=line, dialog=text) if text else behind
    reason = "permission" if dialog.is_permission else "question"
    options = dialog.options if dialog.is_permission else ()
    return Screen(state=State.WAITING, reason=reason, rule=dialog.form, line=line, dialog=text, options=options)


def _above_frame(layout: Layout, patterns: Patterns, has_responses: bool) -> Screen:
    output = layout.output
    # A blank row stands above the frame, unless an extension has put a widget there.
    has_widget = bool(output and output[-1])
    starts = [index for index, line in enumerate(output) if line and not (index and output[index - 1])]
    for start in reversed(starts[-(_WIDGET_PARAGRAPHS + 1 if has_widget else 1) :]):
        if patterns["status"].match(output[start]):
            return _at_work(output[:start], joined(paragraphs(output[start:])[0]), patterns)
    output = output[: starts[-1]] if has_widget else output
    if patterns["busy_rule"].match(layout.top_rule):
        return _at_work(output, layout.top_rule.strip("─ "), patterns)
    return _at_rest(output, patterns, has_responses)


def _at_work(output: Sequence[str], status: str, patterns: Patterns) -> Screen:
    if patterns["retrying"].search(status):
        return Screen(state=State.ERROR, reason="retrying", rule="retrying", line=status)
    if patterns["compacting"].search(status):
        return Screen(state=State.THINKING, reason="compacting", rule="compacting", line=status)
    output = _without_last(output, patterns["queued"])
    block = _last_block(output)
    is_running = bool(output and patterns["running"].match(output[-1]))
    # Blank rows in what a command prints look like the start of a block, so the one that runs may begin further up.
    command = next(filter(None, map(patterns["command"].match, reversed(output) if is_running else block[:1])), None)
    if is_running or (command and not patterns["ended"].match(block[-1])):
        typed = command["command"] if command else ""
        state = State.TESTING if is_test_command(typed) else State.WORKING
        return Screen(state=state, rule="command", line=typed, lingers=True, shows_conversation=True)
    if len(block) == 1 and patterns["reading_tool"].match(block[0]):
        return Screen(state=State.READING, rule="reading_tool", line=block[0].strip(), lingers=True)
    if block and patterns["writing_tool"].match(block[0]):
        return Screen(state=State.WORKING, rule="writing_tool", line=block[0].strip(), lingers=True)
    return Screen(state=State.THINKING, rule="status", line=status, shows_conversation=True)


def _at_rest(output: Sequence[str], patterns: Patterns, has_responses: bool) -> Screen:
    block = _last_block(_without_last(output, patterns["notice"]))
    last = " " + joined(paragraphs(block)[-1]) if block else ""
    if patterns["cleared"].match(last):
        return Screen(state=State.IDLE, rule="prompt", shows_conversation=False)
    if patterns["interrupted"].match(last):
        return Screen(
            state=State.IDLE, reason="interrupted", rule="interrupted", line=last.strip(), shows_conversation=True
        )
    if found := patterns["api_error"].match(last):
        reason = error_reason(last)
        return Screen(
            state=State.ERROR, reason=reason, rule="api_error", line=found["message"], shows_conversation=True
        )
    # Nothing but its colour tells an answer from the welcome, or from what an extension has printed.
    is_answer = has_responses and bool(block) and not patterns["rule"].match(block[-1])
    return Screen(
        state=State.IDLE,
        rule="prompt",
        answer="\n".join(line[1:] for line in block) if is_answer else "",
        answer_is_guess=True,
        # An extension may hide the status line.
        may_be_streaming=True,
        shows_conversation=is_answer or None,
    )


def _without_last(output: Sequence[str], pattern: re.Pattern[str]) -> Sequence[str]:
    """Drops the blank rows at the end, and the last paragraphs for as long as they begin with `pattern`."""
    end = start = len(output)
    while start == end and end:
        if not output[end - 1]:
            end = start = end - 1
            continue
        while start and output[start - 1]:
            start -= 1
        end = start if pattern.match(output[start]) else end
    return output[:end]


def _last_block(output: Sequence[str]) -> Sequence[str]:
    """Two blank rows divide a prompt, a tool or an answer from the one before."""
    start = next((index for index in range(len(output) - 1, 1, -1) if not any(output[index - 2 : index])), 0)
    return output[start:]


def _totals(below: Sequence[str], patterns: Patterns) -> ShownTotals | None:
    """An extension's footer may count otherwise, so only Pi's own is read, which also gives the context's share."""
    for line in below:
        if (found := patterns["totals"].match(line)) and re.search(r"%|\?/|\.\.\.$", line):
            return ShownTotals(_rounded(found["input"] or "0"), _rounded(found["output"] or "0"))
    return None


def _rounded(shown: str) -> range:
    """The counts that would be shown as, say, `9.1k`."""
    unit = _UNITS.get(shown[-1], 1)
    middle, half = round(float(shown.rstrip("kM")) * unit), unit // (20 if "." in shown else 2)
    return range(middle - half, middle + half + 1)
