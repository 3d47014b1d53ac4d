"""Compares text by its letters and digits alone, since a screen wraps it and renders its Markdown."""

import re
import unicodedata

_OTHER = re.compile(r"[\W_]+")
# Combining marks are among these.
_RUN_OF_SIGNS = re.compile(r"([^\w\x00-\x7f]{64})")


def composed(text: str) -> str:
    """In Unicode's form NFC. That sorts a run of combining marks in quadratic time, so a long run goes in pieces."""
    return "".join(unicodedata.normalize("NFC", piece) for piece in _RUN_OF_SIGNS.split(text))


def letters(text: str) -> str:
    return _OTHER.sub("", text)


def last_letters(text: str) -> str:
    return letters(text[-200:])[-30:]


def is_part_of(drawn: str, written: str) -> bool:
    """Whether what is drawn ends in a piece of what is written."""
    return bool(written) and last_letters(drawn) in letters(written)
