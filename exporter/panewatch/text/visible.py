"""Shows the characters with which a command or a diff could look like another."""

import re

# Controls other than the line feed and the tab, what has no width or turns the text's direction, and lone surrogates.
# The joiners stay, since emoji and several scripts are written with them.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    """Returns the text with its lines and tabs, and with each such character spelled out, as in `<U+202E>`."""
    return _HIDDEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)
