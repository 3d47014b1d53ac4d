"""Reads a capture that was taken with attributes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Its one group holds the codes of a change of attributes.
_SEQUENCE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\][^\x1b\x07]*(?:\x1b\\|\x07)|[\x0e\x0f]")
_CODE = re.compile(r"[345]8;(?:5;\d+|2;\d+;\d+;\d+)|[\d:]+")
_BACKGROUND = re.compile(r"48[;:]|(?:4|10)[0-7]$")


class Run(NamedTuple):
    """A stretch of one row whose attributes do not change."""

    text: str
    dim: bool
    inverse: bool


def plain(capture: str) -> str:
    """Gives the text alone."""
    return _SEQUENCE.sub("", capture)


def without_dim(capture: str) -> str:
    """Gives the text alone, with blanks in the place of whatever is drawn dim."""
    rows = ("".join(" " * len(run.text) if run.dim else run.text for run in row) for row in styled_rows(capture))
    return "\n".join(rows)


def styled_rows(capture: str) -> Iterator[list[Run]]:
    """tmux carries attributes over from one row to the next."""
    dim = inverse = False
    for line in capture.split("\n"):
        row = []
        for index, part in enumerate(_SEQUENCE.split(line)):
            if index % 2 == 0:
                row += [Run(part, dim, inverse)] if part else []
            elif part is not None:
                for code in _attributes(part):
                    dim = code == "2" or (dim and code not in ("", "0", "22"))
                    inverse = code == "7" or (inverse and code not in ("", "0", "27"))
        yield row


def _attributes(parameters: str) -> Iterator[str]:
    """Without the colours, whose numbers would pass for attributes."""
    codes = iter(parameters.split(";"))
    for code in codes:
        if code not in ("38", "48", "58"):
            yield code
        else:
            for _ in range(3 if next(codes, "") == "2" else 1):
                next(codes, "")


def backgrounds(capture: str) -> Iterator[list[tuple[str, str]]]:
    """Each row's stretches of text, each with the codes of its background colour. Those are empty for the default."""
    colour = ""
    for line in capture.split("\n"):
        row = []
        for index, part in enumerate(_SEQUENCE.split(line)):
            if index % 2 == 0:
                row += [(part, colour)] if part else []
            elif part is not None:
                for code in _CODE.findall(part or "0"):
                    colour = "" if code in ("0", "49") else code if _BACKGROUND.match(code) else colour
        yield row
