"""Reads the size of the context window from what `/context` prints, in the transcript or on the screen."""

import re
from collections.abc import Sequence

from panewatch.core.context_window import ContextSize
from panewatch.core.entries import ContextSized
from panewatch.text.colours import without_colours

_OUTPUT, _MODEL_COMMAND = "<local-command-stdout>", "<command-name>/model</command-name>"
_TITLE = re.compile(r"[ ⎿#]{0,12}Context [Uu]sage$")
_FIGURES = re.compile(r"(?<![\d.])[\d.]{1,8}[kmM]? ?/ ?(?P<size>\d{1,7}(?:\.\d{1,3})?)(?P<unit>[kmM]?) tokens \(")
_MODEL = re.compile(r"\bclaude-[\w.\[\]-]{1,80}")
_UNITS = {"": 1, "k": 1000, "m": 1_000_000}
# The figures stand beside the first rows of its grid. Further down come names that the person chose.
_HEAD_LINES = 8


def from_command(text: str, at: float, side: bool) -> list[ContextSized]:
    """`text` is the record of a command that the person typed, or of what the client printed for it."""
    if text.startswith(_MODEL_COMMAND):
        # One model may come with either of two windows.
        return [ContextSized(None, at=0.0, side=side)]
    if not text.startswith(_OUTPUT):
        return []
    lines = text[len(_OUTPUT) : 4096].split("\n")[: _HEAD_LINES + 2]
    size = printed_size([line for each in lines if (line := without_colours(each).strip())], at)
    return [ContextSized(size, at=0.0, side=side)] if size else []


def printed_size(lines: Sequence[str], at: float) -> ContextSize | None:
    if not lines or not _TITLE.match(lines[0]):
        return None
    head = "\n".join(lines[1:_HEAD_LINES])
    if not (figures := _FIGURES.search(head)):
        return None
    tokens, model = round(float(figures["size"]) * _UNITS[figures["unit"].lower()]), _MODEL.search(head)
    return ContextSize(tokens, model[0] if model else "", at) if tokens else None
