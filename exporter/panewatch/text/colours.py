"""Takes a terminal's colours out of a line."""

import re

# Colours and links, as `capture-pane -e` leaves them. The last may have been cut short.
_ESCAPE = re.compile(r"\x1b(?:\[[\d;:?]*(?:[A-Za-z]|$)|\][^\x1b\x07]*(?:\x1b\\|\x07|$)|\(B)")


def without_colours(line: str) -> str:
    return _ESCAPE.sub("", line).rstrip() if "\x1b" in line else line
