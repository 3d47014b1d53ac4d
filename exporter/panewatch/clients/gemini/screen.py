"""Reads the live part of a Gemini CLI screen: the last turn above the input box, or the dialog in its place.

The title is no witness of a dialog: it also says "Action Required" of any command that has been silent for a while.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from panewatch.clients.gemini.menu import read_menu
from panewatch.clients.rules import Patterns, Rules, dialog_text, shows_conversation
from panewatch.core.facts import Screen
from panewatch.model import State
from panewatch.text.commands import is_test_command
from panewatch.text.limits import error_reason

_LIVE_LINES = 40
_BOX_LINES = 6  # from its rule down to its prompt


def read_screen(all_lines: Sequence[str], title: str, rules: Rules, has_room: bool) -> Screen:
    """`has_room`: the pane has blank rows to spare below these lines."""
    patterns = rules.patterns
    lines = content_lines(all_lines, patterns)
    own = [line for line in lines[-_BOX_LINES:] if not patterns["shell"].match(line)]
    screen = _read([*lines[:-_BOX_LINES], *own], title, rules, has_room)
    return screen if len(own) == len(lines[-_BOX_LINES:]) else replace(screen, is_client=False, shows_conversation=None)


def content_lines(lines: Sequence[str], patterns: Patterns) -> list[str]:
    """Drops blank lines, the scrollbar and the edges of the input box."""
    bare = (patterns["scrollbar"].sub("", line).rstrip() for line in lines if not patterns["edge"].match(line))
    return [line for line in bare if line]


def _read(lines: Sequence[str], title: str, rules: Rules, has_room: bool) -> Screen:
    patterns, still = rules.patterns, rules.still(lines[-_LIVE_LINES:])
    top = box_top(lines, patterns)
    top = _bare_box_top(lines, patterns) if top is None else top
    if top is None:
        return replace(_dialog(lines, patterns) or Screen(), still=still)
    output, box = lines[:top], lines[top:]
    shells = _first(patterns["background"], box[:_BOX_LINES])
    tasks = _first(patterns["tasks"], [*box, *output[:-_LIVE_LINES:-1]])
    screen = _above_box(output, title, patterns)
    printed = output[:-1] if output and patterns["hint"].match(output[-1]) else output
    # With its banner hidden, a cleared screen holds only the box. So does a pane that has room for no more.
    shown = shows_conversation(printed, patterns) if printed or not has_room else False
    return replace(
        screen,
        shows_conversation=screen.rule != "prompt" or shown,
        is_client=bool(_first(patterns["footer"], box)),
        still=still,
        background_tasks=int(shells["count"]) if shells else 0,
        tasks=(int(tasks["done"]), int(tasks["total"])) if tasks else None,
    )


def _first(pattern: re.Pattern[str], lines: Sequence[str]) -> re.Match[str] | None:
    return next(filter(None, map(pattern.search, lines)), None)


def box_top(lines: Sequence[str], patterns: Patterns) -> int | None:
    """Where the input box begins. An earlier prompt looks like it, but has no rule above it and has output below."""
    for index in range(len(lines) - 1, -1, -1):
        line = lines[index]
        if patterns["placeholder"].match(line) or (line[0] != "│" and patterns["prompt"].match(line)):
            above = range(index - 1, max(index - 1 - _BOX_LINES, -1), -1)
            rules = [each for each in above if patterns["rule"].match(lines[each])]
            is_box = patterns["placeholder"].match(line) or (rules and not _first(patterns["picker"], lines[index:]))
            # Without colours a second rule touches the prompt.
            return next((each for each in rules if each < index - 1), index) if is_box else None
        is_frame = patterns["frame_bottom"].match(line)
        if is_frame and not (index and patterns["placeholder"].match(lines[index - 1])):
            return None
        if line[0] != " " and not is_frame and not patterns["rule"].match(line):
            return None
    return None


def _bare_box_top(lines: Sequence[str], patterns: Patterns) -> int | None:
    """Older versions take the prompt out of the box while a slash command runs."""
    top = next((index for index in range(len(lines))[:-_BOX_LINES:-1] if lines[index][0] != " "), None)
    is_box = top is not None and patterns["rule"].match(lines[top]) and _first(patterns["footer"], lines[top:])
    return top if is_box else None


def _dialog(lines: Sequence[str], patterns: Patterns) -> Screen | None:
    """A dialog is a frame that ends the screen, but for a hint or the footer."""
    bottom = len(lines) - 1
    while bottom >= 0 and lines[bottom][0] == " " and not patterns["frame_bottom"].match(lines[bottom]):
        if patterns["picker"].match(lines[bottom]):
            return Screen(state=State.WAITING, reason="dialog", rule="picker", line=lines[bottom].strip())
        bottom -= 1
    if bottom < 0 or not (patterns["frame_bottom"].match(lines[bottom]) or lines[bottom][0] == "│"):
        return None
    top = next((index for index in range(bottom, -1, -1) if patterns["frame_top"].match(lines[index])), 0)
    frame = lines[top:]
    if not (choice := _first(patterns["choice"], frame)):
        return None
    for reason in ("question", "plan", "trust", "permission"):
        if found := _first(patterns[reason], frame):
            line, asked = found.string.strip("│ "), dialog_text(frame[: frame.index(choice.string)])
            menu = read_menu(lines, patterns) if reason == "permission" else None
            # Other clients frame the same words, with another cursor. A question may have no options at all.
            is_own = reason == "question" or "●" in choice.string
            screen = Screen(state=State.WAITING, reason=reason, rule=reason, line=line, dialog=asked, is_client=is_own)
            if menu:
                return replace(screen, dialog=dialog_text(menu.rows), options=menu.options, decisions=menu.decisions)
            return screen
    return Screen(state=State.WAITING, reason="dialog", rule="choice", line=choice.string.strip("│ "))


def _above_box(output: Sequence[str], title: str, patterns: Patterns) -> Screen:
    turn = list(_since_answer(output, patterns))
    status = _first(patterns["status"], turn)
    if status or patterns["busy_title"].match(title):
        said = status.string.strip().partition("  ")[0] if status else title.strip()
        return _busy(turn, said, "status" if status else "busy_title", patterns)
    for index, line in enumerate(turn):
        if patterns["interrupted"].match(line):
            return Screen(state=State.IDLE, reason="interrupted", rule="interrupted", line=line)
        if patterns["api_error"].match(line):
            said = " ".join([line[2:], *_hanging(turn[:index][::-1])])
            return Screen(state=State.ERROR, reason=error_reason(said), rule="api_error", line=said)
    if turn and patterns["answer"].match(turn[-1]) and not _first(patterns["tool"], turn):
        return Screen(state=State.IDLE, rule="prompt", answer="\n".join([turn[-1][2:], *_hanging(turn[-2::-1])]))
    return Screen(state=State.IDLE, rule="prompt")


def _since_answer(output: Sequence[str], patterns: Patterns) -> Iterator[str]:
    """From the last line up to the start of the last answer or prompt, or to the welcome."""
    for line in reversed(output):
        yield line
        if any(patterns[name].match(line) for name in ("answer", "echo", "welcome")):
            return


def _hanging(lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        # Hints stand far to the right.
        if not line.startswith("  ") or (line.startswith(" " * 16) and line.endswith("for shortcuts")):
            return
        yield line[2:]


def _busy(turn: Sequence[str], status: str, rule: str, patterns: Patterns) -> Screen:
    if patterns["retrying"].search(status):
        return Screen(state=State.ERROR, reason="retrying", rule="retrying", line=status)
    if patterns["compacting"].search(status):
        return Screen(state=State.THINKING, reason="compacting", rule="compacting", line=status)
    if found := _first(patterns["subagent"], turn):
        return Screen(state=State.WORKING, rule="subagent", line=found.string.strip("│ "))
    if found := _first(patterns["running"], turn):
        target = found["target"].strip()
        tests = is_test_command(target) or patterns["described_tests"].match(target)
        if patterns["shell_tool"].match(found["tool"]) and tests:
            state = State.TESTING
        else:
            state = State.READING if patterns["reading_tool"].match(found["tool"]) else State.WORKING
        return Screen(state=state, rule="running", line=found.string.strip("│ "))
    return Screen(state=State.THINKING, rule=rule, line=status)
