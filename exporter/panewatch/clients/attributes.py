"""Reads a capture that was taken with attributes."""

import re

# Its one group holds the codes of a change of attributes.
SEQUENCE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\][^\x1b\x07]*(?:\x1b\\|\x07)|[\x0e\x0f]")
# A colour's own numbers are not attributes.
_COLOUR = re.compile(r"(?<![^;])[345]8;(?:5;\d+|2;\d+;\d+;\d+)")
_NOT_A_LINE_BREAK = re.compile(r"[^\n]")


def plain(capture: str) -> str:
    """Gives the text alone."""
    return SEQUENCE.sub("", capture)


def without_dim(capture: str) -> str:
    """Gives the text alone, with blanks in the place of whatever is drawn dim."""
    first, *rest = SEQUENCE.split(capture)
    parts, is_dim = [first], False
    for codes, text in zip(rest[::2], rest[1::2], strict=True):
        for code in () if codes is None else _COLOUR.sub("39", codes).split(";"):
            is_dim = code == "2" or (is_dim and code not in ("", "0", "22"))
        parts.append(_NOT_A_LINE_BREAK.sub(" ", text) if is_dim else text)
    return "".join(parts)
