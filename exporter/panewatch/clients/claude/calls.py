"""Tells from the rows of a Claude Code screen which tool is running."""

from collections.abc import Sequence

from panewatch.clients.claude.layout import Block, Patterns, block_above, without_furniture
from panewatch.core.facts import Screen
from panewatch.model import State
from panewatch.text.commands import is_test_command

_PARALLEL_CALLS = 10


def running_among(body: Sequence[str], block: Block, patterns: Patterns) -> Screen | None:
    """Of calls that were made together, the last may have finished, or may wait its turn."""
    tool = running_tool(block, patterns)
    if tool and not patterns.waits_its_turn.match(block.lines[-1]):
        return tool
    for _ in range(_PARALLEL_CALLS):
        below, block = block, block_above(body, block.start, patterns)
        if not (patterns.call.match(below.head) and patterns.call.match(block.head)):
            break
        if shows_running(block, patterns) and not patterns.waits_its_turn.match(block.lines[-1]):
            return running_tool(block, patterns)
    return tool


def shows_running(block: Block, patterns: Patterns) -> bool:
    """Whether it ends in a row that only a running tool has."""
    lines = without_furniture(block.lines, patterns)
    return bool(lines) and bool(patterns.still_running.match(lines[-1]))


def running_tool(block: Block, patterns: Patterns, or_finished: bool = False) -> Screen | None:
    """The block's last tool, if it still runs. Its bullet blinks, so it may hang from the block before it."""
    lines = without_furniture(block.lines, patterns)
    head = patterns.call.match(block.head)
    # The calls that hang from a subagent's row are not the agent's own.
    is_subagent = head and patterns.agent_tool.match(head["tool"]) and not any(map(patterns.agent_done.match, lines))
    for index in (0,) if is_subagent else range(len(lines) - 1, -1, -1):
        line = lines[index]
        if command := patterns.command.match(line):
            return _command(command["command"].partition(" (")[0], "command", line)
        if line.startswith("   "):
            continue
        if call := patterns.call.match(line):
            rest = lines[index + 1 :]
            has_result = any(patterns.result.match(each) for each in rest)
            if patterns.agent_tool.match(call["tool"]):
                runs = not any(patterns.agent_done.match(each) for each in rest)
            else:
                runs = not has_result or line[0] == " " or any(patterns.running.search(each) for each in rest)
            if not (runs or or_finished):
                return None
            if call["tool"] in ("Bash", "PowerShell"):
                wrapped = () if has_result else rest[:2]
                return _command(" ".join([call["argument"], *wrapped]).rstrip(")…"), "call", line)
            state = State.READING if patterns.reading_tool.match(call["tool"]) else State.WORKING
            return Screen(state=state, rule="call", line=line.strip())
        is_tool_row = line.endswith(("…", "expand)")) or (index + 1 < len(lines) and "⎿" in lines[index + 1])
        if is_tool_row and patterns.works_now.search(line):
            return Screen(state=State.WORKING, rule="works_now", line=line.strip())
        if is_tool_row and patterns.reads_now.search(line):
            return Screen(state=State.READING, rule="reads_now", line=line.strip(), lingers=True)
        if patterns.summary.match(line):
            reads = or_finished and line.lstrip("●⏺ ").startswith(("Read", "Searched", "Listed"))
            return Screen(state=State.READING, rule="summary", line=line.strip()) if reads else None
    if not shows_running(block, patterns):
        return None
    # A command that the person typed, a tool with a row of its own kind, or one whose first row is off the pane.
    return _command(block.head[2:] if block.head.startswith("! ") else "", "still_running", lines[-1])


def _command(command: str, rule: str, line: str) -> Screen:
    return Screen(state=State.TESTING if is_test_command(command) else State.WORKING, rule=rule, line=line.strip())
