"""Reads the live part of a Claude Code screen: the last blocks above the input box, or what has taken its place."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from panewatch.clients.claude.calls import running_among, running_tool, shows_running
from panewatch.clients.claude.dialogs import awaited_approval, find_overlay, menu_of, read_dialog
from panewatch.clients.claude.layout import (
    Block,
    Box,
    Patterns,
    block_above,
    ends_in_shell,
    filled,
    find_box,
    joined,
    last_result,
    without_asides,
    without_furniture,
)
from panewatch.clients.claude.options import options_of
from panewatch.clients.claude.shown_usage import read_shown_usage
from panewatch.core.facts import Screen
from panewatch.model import State
from panewatch.text.answers.meaning import claims_completion
from panewatch.text.limits import error_reason

_LIVE_LINES = 20
# A status line may have many rows.
_FOOTER_LINES = 14
_SHELL_LINES = 6


def read_screen(all_lines: Sequence[str], title: str, patterns: Patterns) -> Screen:
    lines = filled(all_lines, patterns)
    box = find_box(lines, patterns)
    if box and _lists_sessions(box, title, patterns):
        is_client = not ends_in_shell(box.footer, patterns)
        return Screen(state=State.IDLE, rule="sessions_title", is_client=is_client, lists_sessions=True)
    screen = _conversation(lines, box, title, patterns)
    if menu := menu_of(screen, all_lines, patterns):
        screen = replace(screen, options=options_of(menu, screen.reason))
    if shown := read_shown_usage(screen, all_lines, lines, box, patterns):
        screen = replace(screen, shown_usage=shown)
    # It is set into the box's upper rule, or the rule below a dialog.
    named = patterns.session_name.match(lines[box.top if box else -1]) if lines else None
    return replace(screen, session_name=named["name"]) if named else screen


def _lists_sessions(box: Box, title: str, patterns: Patterns) -> bool:
    # A client that is killed leaves its title behind, so a conversation's footer outweighs that.
    has_title = patterns.sessions_title.search(title) and not any(map(patterns.footer.match, box.footer))
    return bool(has_title or patterns.sessions_prompt.match(box.draft))


def _conversation(lines: Sequence[str], box: Box | None, title: str, patterns: Patterns) -> Screen:
    if found := _suspended(box.footer if box else lines, patterns) or _dialog(lines, box, patterns):
        if found.state is State.WAITING and (overlay := find_overlay(lines, patterns)):
            found = replace(found, behind=_behind(lines[: overlay.top], title, patterns), is_picker=overlay.is_picker)
        return replace(found, still=_still(lines, patterns))
    if not box:
        return replace(_without_box(lines, patterns), still=_still(lines, patterns))
    body = without_asides(lines[: box.top], patterns)
    last = block_above(body, len(body), patterns)
    footer = box.footer[:_FOOTER_LINES]
    screen = awaited_approval(body, patterns) or _above_box(body, last, box._replace(footer=footer), title, patterns)
    counted = (_count(patterns.background, line) for line in (*footer, _turn_summary(last, patterns)))
    return replace(
        screen,
        # A closed frame with nothing below it may as well be another client's picker.
        is_client=not ends_in_shell(box.footer, patterns) and bool(box.footer or "╭" not in lines[box.top]),
        # The list of agents below the box has their token counts.
        still=hash((_still(body, patterns), box.draft, *patterns.tokens.findall("\n".join(box.footer)))),
        background_tasks=next(filter(None, counted), 0) + (screen.background_tasks or 0),
        tasks=_tasks(last, patterns),
        goes_on_after_limit=screen.reason == "rate_limit" and any(map(patterns.limit_wait.search, footer)),
    )


def _behind(output: Sequence[str], title: str, patterns: Patterns) -> Screen:
    """What shows above an overlay, which has taken the box's place."""
    body = without_asides(output, patterns)
    last = block_above(body, len(body), patterns)
    return replace(_above_box(body, last, Box(len(body), "", ()), title, patterns), still=_still(body, patterns))


def _count(pattern: re.Pattern[str], line: str) -> int:
    return sum(int(found["count"]) for found in pattern.finditer(line))


def _turn_summary(block: Block, patterns: Patterns) -> str:
    """The line that ends a turn, which also says what still runs."""
    return joined(block.lines[:2], patterns) if block.kind == "finished" else ""


def _suspended(lines: Sequence[str], patterns: Patterns) -> Screen | None:
    """After Ctrl+Z its last frame stays, above a notice and the shell's prompt."""
    for line in reversed(lines[-_SHELL_LINES:]):
        if patterns.suspended.match(line):
            return Screen(state=State.IDLE, reason="suspended", rule="suspended", line=line)
        if patterns.rule.match(line):
            break
    return None


def _dialog(lines: Sequence[str], box: Box | None, patterns: Patterns) -> Screen | None:
    if not box:
        return read_dialog(lines, patterns)
    if any(patterns.held_dialog.match(line) for line in lines[: box.top][-3:]):
        held = read_dialog(lines[: box.top], patterns)
        return held and replace(held, is_client=not ends_in_shell(box.footer, patterns))
    # A box with a dialog below it is a quotation, or an earlier client's. A status line or a hint is no such dialog.
    if len(box.footer) < 3 or not any(line[:2] != "  " for line in box.footer):
        return None
    found = read_dialog(box.footer, patterns)
    is_bare_hint = found and found.rule == "dialog_hint" and not any(map(patterns.rule.match, box.footer))
    return None if is_bare_hint else found


def _above_box(body: Sequence[str], last: Block, box: Box, title: str, patterns: Patterns) -> Screen:
    hint = next((line for line in box.footer if patterns.busy_hint.search(line)), None)
    if any(map(patterns.scrolled_back.search, body[-3:])):
        # What shows is history.
        return _busy((), 0, hint, "busy_hint", patterns) if hint else Screen()
    status = last
    while status.kind == "echo" and not last_result(status.lines, patterns):
        # Messages that were sent while it works may wait below the spinner.
        status = block_above(body, status.start, patterns)
    is_live = status is last or hint or patterns.queued.search(box.draft) or patterns.busy_hint.search(status.head)
    is_live = is_live or patterns.counting.search(status.head)
    if status.kind == "spinner" and is_live and not patterns.interrupted.match(last_result(status.lines, patterns)):
        return _busy(body, status.start, status.head, "spinner", patterns)
    if last.kind == "awaiting_agents" and (agents := _agents_at_work(last, (), patterns)):
        return agents
    if hint:
        return _busy(body, len(body), hint, "busy_hint", patterns)
    if patterns.busy_title.match(title):
        return _busy(body, len(body), title, "busy_title", patterns)
    if last.kind != "finished" and shows_running(last, patterns):
        return _busy(body, len(body), last.lines[-1], "still_running", patterns)
    ended = _after_turn(body, last, patterns)
    if ended.state is State.ERROR:
        return ended
    if patterns.failed_draft.match(box.draft):
        return _failed(last_result(last.lines, patterns) or joined(last.lines, patterns)[2:], "failed_draft")
    return _limit_below(box.footer, patterns) or _agents_at_work(last, box.footer, patterns) or ended


def _agents_at_work(last: Block, footer: Sequence[str], patterns: Patterns) -> Screen | None:
    if awaited := patterns.awaiting_agents.match(last.head):
        count = int(awaited["count"] or 1)
        return Screen(state=State.WORKING, rule="awaiting_agents", line=last.head, background_tasks=count)
    for line in (_turn_summary(last, patterns), *footer):
        if count := _count(patterns.background_agents, line):
            return Screen(state=State.WORKING, rule="background_agents", line=line.strip(), background_tasks=count)
    return None


def _limit_below(footer: Sequence[str], patterns: Patterns) -> Screen | None:
    line = next(filter(patterns.limit_footer.match, footer), None)
    return Screen(state=State.ERROR, reason="rate_limit", rule="limit_footer", line=line.strip()) if line else None


def _failed(text: str, rule: str) -> Screen:
    return Screen(state=State.ERROR, reason=error_reason(text), rule=rule, line=text)


def _busy(body: Sequence[str], end: int, status: str, rule: str, patterns: Patterns) -> Screen:
    """`status` is the line that shows it to be busy, and the output ends at `end`."""
    if patterns.retrying.search(status):
        return Screen(state=State.ERROR, reason="retrying", rule="retrying", line=status)
    if patterns.compacting.match(status):
        return Screen(state=State.THINKING, reason="compacting", rule="compacting", line=status)
    if not patterns.thinking.search(status):
        block = block_above(body, end, patterns)
        while block.kind == "echo" and _is_no_prompt(block, patterns):
            above = block_above(body, block.start, patterns)
            block = above if last_result(block.lines, patterns) else above._replace(lines=[*above.lines, *block.lines])
        if found := _retry(block, patterns) or running_among(body, block, patterns):
            return found
        if patterns.using_tool.search(status):
            return Screen(state=State.WORKING, rule="using_tool", line=status)
    return Screen(state=State.THINKING, rule=rule, line=status.strip())


def _retry(block: Block, patterns: Patterns) -> Screen | None:
    """The notice with which older clients end the output while they wait to try again."""
    lines = [line for line in block.lines if not patterns.retry_cause.match(line)]
    result = last_result(lines, patterns)
    retry = patterns.retrying.search(result)
    # They leave the last one standing, at 0 seconds, once they have got through.
    if not retry or retry["wait"] == "0" or result.startswith("$ "):
        return None
    # A tool may retry something of its own, and say so.
    if patterns.call.match(block.head) and sum(bool(patterns.result.match(line)) for line in lines) < 2:
        return None
    return Screen(state=State.ERROR, reason="retrying", rule="retrying", line=result)


def _is_no_prompt(echo: Block, patterns: Patterns) -> bool:
    """It is a message that still waits, or a running tool's output in a capture that has lost its indentation."""
    if result := last_result(echo.lines, patterns):
        return bool(patterns.queued.match(result))
    return any(patterns.running.search(line) for line in echo.lines[1:])


def _after_turn(body: Sequence[str], block: Block, patterns: Patterns) -> Screen:
    """How the last turn ended. Its time, and commands that only look at something, may stand below that."""
    turn_finished = False
    while block.kind == "finished" or (block.kind == "echo" and patterns.passive_command.match(block.head)):
        if block.kind == "finished" and patterns.api_error.match(result := last_result(block.lines, patterns)):
            return _failed(result, "api_error")
        turn_finished = block.kind == "finished"
        block = block_above(body, block.start, patterns)
    return _at_prompt(block, turn_finished, patterns)


def _at_prompt(block: Block, turn_finished: bool, patterns: Patterns) -> Screen:
    result = "" if _goes_on_in_prose(block, patterns) else last_result(block.lines, patterns)
    own = joined([block.head[2:], *block.lines[1:]], patterns) if block.kind in ("bullet", "notice") else ""
    if patterns.interrupted.match(result) or (patterns.interrupted.match(own) and (result or block.kind == "notice")):
        return Screen(state=State.IDLE, reason="interrupted", rule="interrupted", line=result or own)
    # An answer that begins "API Error" is drawn as a notice too, but only an answer is followed by the turn's time.
    is_prose = block.kind == "notice" and turn_finished and own.startswith("API Error")
    # What a command that the person typed has printed is not the client's.
    is_typed = block.head.startswith("! ") and sum(bool(patterns.result.match(line)) for line in block.lines) < 2
    if not is_typed and patterns.api_error.match(result):
        return _failed(result, "api_error")
    if own and not is_prose and (patterns.api_error.match(own) or patterns.api_error.match(block.head[2:])):
        return _failed(own, "api_error")
    if result or block.kind not in ("bullet", None) or running_tool(block, patterns, or_finished=True):
        return Screen(state=State.IDLE, rule="prompt")
    lines = without_furniture(block.lines, patterns)
    answer = "\n".join(line[2:] if line[:2] in ("  ", "● ", "⏺ ") else line for line in lines)
    return Screen(state=State.IDLE, rule="prompt", answer=answer)


def _goes_on_in_prose(block: Block, patterns: Patterns) -> bool:
    """Whether it is an answer that only quotes a `⎿` row. What belongs to a real one is indented further."""
    if block.kind != "bullet" or patterns.call.match(block.head):
        return False
    line = without_furniture(block.lines, patterns)[-1]
    return line[:2] == "  " and line[2] not in " ⎿" and not patterns.limit_wait.search(line)


def _without_box(lines: Sequence[str], patterns: Patterns) -> Screen:
    """With no box and no dialog, the last output decides."""
    prompt = next((index for index in range(len(lines))[:-4:-1] if lines[index].strip() in ("❯", ">")), None)
    if prompt is not None and any(line[0] != " " for line in lines[prompt + 1 :]):
        prompt = None
    footer = lines[prompt + 1 :] if prompt is not None else ()
    if any(map(patterns.busy_hint.search, footer)):
        return _without_box(lines[:prompt], patterns)
    output = without_asides(lines[:prompt], patterns)
    block = block_above(output, len(output), patterns)
    if found := _retry(block, patterns) or _limit_below(footer, patterns) or _agents_at_work(block, footer, patterns):
        return found
    ended = _after_turn(output, block, patterns)
    if ended.state is State.ERROR:
        return ended
    if output and patterns.output_error.match(failure := _last_statement(block)):
        return Screen(state=State.ERROR, reason="output", rule="output_error", line=failure.strip())
    if output and patterns.api_error.match(output[-1]):
        return _failed(output[-1], "api_error")
    if output and output[-1][0] not in " ●⏺❯>" and claims_completion(output[-1]):
        return Screen(state=State.IDLE, rule="last output", answer=output[-1])
    if prompt is None and block.kind == "spinner":
        return _busy(output, block.start, block.head, "spinner", patterns)
    is_tool = block.kind == "bullet" or shows_running(block, patterns)
    if prompt is None and is_tool and not ended.reason and (tool := running_tool(block, patterns, or_finished=True)):
        return tool
    is_clear = prompt is not None or ended.reason or block.kind == "finished"
    return ended if is_clear or (block.kind == "bullet" and claims_completion(ended.answer)) else Screen()


def _last_statement(block: Block) -> str:
    """The last line, less any indented lines that hang from it, as a stack trace does."""
    return next((line for line in reversed(block.lines) if line[0] != " " or "⎿" in line), block.lines[-1])


def _tasks(block: Block, patterns: Patterns) -> tuple[int, int] | None:
    for line in block.lines:
        if count := patterns.task_count.match(line):
            return int(count["done"] or count["ticked"]), int(count["total"] or count["listed"])
    if block.kind != "spinner" or any(line.lstrip().startswith("… +") for line in block.lines):
        return None
    rows = [bool(row["done"]) for line in block.lines[1:] if (row := patterns.task_row.match(line))]
    return (sum(rows), len(rows)) if rows else None


def _still(lines: Sequence[str], patterns: Patterns) -> int:
    """Of a spinner only the token count is kept, and of what stands below it nothing: tips and notices come and go."""
    last = block_above(lines, len(lines), patterns)
    if last.kind in ("spinner", "awaiting_agents", "finished"):
        output, tokens = lines[: last.start], patterns.tokens.findall(last.lines[0])
    else:
        output, tokens = without_furniture(lines, patterns), []
    return hash((_unmoving("\n".join(output[-_LIVE_LINES:]), patterns.moving), *tokens))


# In most captures of a busy pane only the spinner is new.
@lru_cache(maxsize=256)
def _unmoving(output: str, moving: re.Pattern[str]) -> int:
    return hash(tuple(moving.sub("", output).split()))
