"""Counts the lines that Claude Code's writes and edits add and remove."""

from collections import Counter
from typing import Any

import msgspec
from msgspec import Raw, Struct

from panewatch.text.diffs import line_count, marked_lines


class _Hunk(Struct, gc=False):
    lines: list[str] = []


class _Edited(Struct, rename="camel", gc=False):
    structured_patch: list[_Hunk] = []


_decode = msgspec.json.Decoder(_Edited).decode


def changes(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    """A call of MultiEdit makes several."""
    edits = arguments.get("edits")
    return [each for each in edits if isinstance(each, dict)] if isinstance(edits, list) else [arguments]


def lines_in_call(arguments: dict[str, Any], compares: bool) -> list[int]:
    """Added and removed. A call does not tell what a write replaces, nor how often `replace_all` applies.

    With `compares`, lines that an edit keeps are left out. That is slow, and wasted where the result will have a patch.
    """
    added = removed = 0
    for change in changes(arguments):
        old = _text(change.get("old_string"))
        new = _text(change.get("new_string") or change.get("content") or change.get("new_source"))
        kept = (Counter(_lines(old)) & Counter(_lines(new))).total() if compares and old and new else 0
        added, removed = added + line_count(new) - kept, removed + line_count(old) - kept
    return [added, removed]


def lines_in_result(result: Raw) -> list[int] | None:
    """Added and removed. None if it has no patch, as for a new file and for most subagents' calls."""
    # The whole file as it was comes before the patch, and to search past it is far quicker than to decode it.
    _, key, rest = bytes(result).rpartition(b'"structuredPatch"')
    try:
        hunks = _decode(b"{" + key + rest).structured_patch if key else []
    except (ValueError, RecursionError):
        return None
    return [*marked_lines("\n".join("\n".join(hunk.lines) for hunk in hunks))] if hunks else None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")
