"""Puts a person's words into Claude Code's input box so that they stay words."""

import re
import unicodedata
from collections.abc import Callable
from itertools import accumulate

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.claude.input import KEYBOARD
from panewatch.clients.keyboard import Box

# The client ends if a prompt is just one of these.
_LEAVES = re.compile(r"exit|quit|:w?q!?", re.IGNORECASE)
_JOINERS = "\u200c\u200d"  # Emoji and some scripts need these.
_UNSEEN_START = re.compile(rf"\A[\s{_JOINERS}\ufe00-\ufe0f]+")
_IMAGE_PATH = re.compile(r"""/.{0,1000}?\.(?:png|jpe?g|gif|webp)['"]?(?= *$| +/)""", re.IGNORECASE | re.MULTILINE)
# A longer paste is folded, and the model is told that it is something pasted, and not the person's own words.
_LONGEST_PIECE, _LINES_IN_A_PIECE = 400, 2
_MOST_PIECES = 30
_LEAST_ROWS = 12  # In a shorter pane the client folds even a paste of two lines.


def input_box(capture: str) -> Box | None:
    return focus if isinstance(focus := KEYBOARD.read(capture), Box) else None


def as_words(text: str) -> str:
    """Prepares text for any of the client's fields.

    The client would stop and ask for a review of invisible characters, and would attach an image in place of its path.
    """
    kept = "".join(each for each in text if unicodedata.category(each) != "Cf" or each in _JOINERS)
    return _IMAGE_PATH.sub(r"\g<0>.", kept.strip())


def as_prompt(words: str) -> str:
    """Changes as little as will keep the client from acting on the words itself."""
    text = KEYBOARD.literal(_UNSEEN_START.sub("", as_words(words)))
    if not text:
        raise Unanswerable("There are no words to send.")
    if _LEAVES.fullmatch(text):
        text += "."
    elif text[0] in "/@":  # A command, or a message to a teammate. A space before it would be trimmed.
        text = "\\" + text
    elif text[0] in "!#&?":
        text = " " + text
    # Without a last space, Enter would accept a completion of the last word, or follow a backslash as a line break.
    return text + " "


def typing_steps(words: str, height: int) -> list[Step]:
    """Pastes the words into an empty input box, in a pane of `height` rows, and sends them."""
    text = as_prompt(words)
    pieces = _pieces(text)
    if len(pieces) > _MOST_PIECES or height < _LEAST_ROWS:
        pieces = [text]
    before = accumulate(pieces, initial="")
    return [
        *(Step(_holding(typed), text=piece) for typed, piece in zip(before, pieces, strict=False)),
        Step(_holding(text), "Enter"),
    ]


def _pieces(text: str) -> list[str]:
    lines = text.split("\n")
    groups = ["\n".join(lines[at : at + _LINES_IN_A_PIECE]) for at in range(0, len(lines), _LINES_IN_A_PIECE)]
    groups = [*(group + "\n" for group in groups[:-1]), groups[-1]]
    # A piece ends between words where it can, so that no emoji is cut in two.
    piece = re.compile(rf".{{1,{_LONGEST_PIECE}}}(?:(?<=\s)|\Z)|.{{1,{_LONGEST_PIECE}}}", re.DOTALL)
    return [each for group in groups for each in piece.findall(group)]


def _holding(typed: str) -> Callable[[str], bool]:
    def is_due(capture: str) -> bool:
        if (box := input_box(capture)) is None:
            return False
        return KEYBOARD.holds(box, typed) or KEYBOARD.holds_folded(box, typed) if typed else not box.text

    return is_due
