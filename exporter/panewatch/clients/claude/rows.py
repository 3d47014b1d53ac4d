"""The settled rows of a Claude Code screen, by which an agent with no transcript is counted."""

import re
from collections.abc import Iterator, Sequence

from panewatch.clients.claude.layout import Block, Patterns, block_above, filled, find_box, kind_of
from panewatch.clients.claude.screen import read_screen
from panewatch.core.facts import Row
from panewatch.model import State

Counts = tuple[tuple[str, float], ...]
_COUNTED_TOOLS = {
    "Read": "files_read",
    "Write": "files_written",
    "Create": "files_written",
    "Edit": "files_edited",
    "Update": "files_edited",
    "MultiEdit": "files_edited",
    "Bash": "commands",
    "PowerShell": "commands",
}
_SUMMARIES = {
    "files_read": re.compile(r"\b[Rr]ead (\d{1,4}) files?"),
    "files_written": re.compile(r"\b[Ww]rote (\d{1,4}) files?"),
    "files_edited": re.compile(r"\b[Ee]dited (\d{1,4}) files?"),
    "commands": re.compile(r"\b[Rr]an (\d{1,4}) (?:shell|bash) commands?"),
}
_THOUGHT = re.compile(r"Thought for (?:(\d{1,3})m ?)?(?:(\d{1,4})s)?")
# A row is known by its start, which stays the same when the pane is resized.
_KNOWN_BY = 32


def settled_rows(all_lines: Sequence[str], patterns: Patterns) -> list[Row]:
    lines = filled(all_lines, patterns)
    state = read_screen(lines, "", patterns).state
    box = find_box(lines, patterns)
    body = lines[: box.top] if box else lines
    if box or state is State.WAITING:
        last = block_above(body, len(body), patterns)
        body = body[: last.start] if last.kind == "spinner" else body
    items = list(_items(body, patterns))
    if state is State.WAITING:
        # The call that is asked about, and the dialog's own rows, are not yet anything.
        while items and (items[-1].kind != "echo" or patterns.option.match(items[-1].lines[0])):
            if _has_result(items[-1], patterns):
                break
            items.pop()
    elif box and state is not State.IDLE and items and items[-1].kind in ("bullet", None):
        items.pop()
    return [Row(_identity(item), _counts(item, patterns)) for item in items]


def _items(lines: Sequence[str], patterns: Patterns) -> Iterator[Block]:
    """Blocks, split again at each summary of tools, which has no bullet of its own."""
    starts = [
        (index, kind)
        for index, line in enumerate(lines)
        if (kind := kind_of(line, patterns)) or patterns.summary.match(line)
    ]
    for (start, kind), (end, _) in zip(starts, [*starts[1:], (len(lines), None)], strict=False):
        yield Block(kind, start, lines[start:end])


def _identity(item: Block) -> str:
    head = item.lines[0][2:] if item.kind else item.lines[0].strip()
    return (head.partition("…")[0] if item.kind == "spinner" else head)[:_KNOWN_BY]


def _has_result(item: Block, patterns: Patterns) -> bool:
    results = [line for line in item.lines if patterns.result.match(line)]
    return bool(results) and not patterns.running.search(results[0]) and not patterns.command.match(results[0])


def _counts(item: Block, patterns: Patterns) -> Counts:
    head = item.lines[0]
    results = [line[mark.end() :] for line in item.lines if (mark := patterns.result.match(line))]
    said = [*results, head[2:]] if item.kind == "notice" else results
    failures: Counts = (("api_errors", 1),) if any(patterns.api_error.match(text) for text in said) else ()
    if item.kind == "echo":
        return failures if head[0] == "!" or head[2] == "/" else (("turns", 1), *failures)
    if item.kind == "spinner":
        return (("thinking_blocks", 1),)
    if patterns.summary.match(head):
        return (*_summed(head), *failures)
    if not (call := patterns.call.match(head)) or any(patterns.interrupted.match(text) for text in results[:1]):
        return failures
    counter = _COUNTED_TOOLS.get(call["tool"])
    if results and results[0].startswith("Error"):
        return (("tool_errors", 1), *((("commands", 1),) if counter == "commands" else ()), *failures)
    return ((counter, 1), *failures) if counter else failures


def _summed(summary: str) -> Iterator[tuple[str, float]]:
    for counter, pattern in _SUMMARIES.items():
        if found := pattern.search(summary):
            yield counter, int(found[1])
    if thought := _THOUGHT.search(summary):
        yield "thinking_blocks", 1
        yield "thinking_seconds", 60 * int(thought[1] or 0) + int(thought[2] or 0)
