"""The seam between the supervisor and a client's input.

Nothing here sends a key: it only says what one would mean.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal, Protocol

from msgspec import Struct

from panewatch.model import ToolCall


class Choice(StrEnum):
    ONCE = "once"
    REMEMBER = "remember"  # yes, and ask no more about writes in the project
    REFUSE = "refuse"


class Box(Struct, frozen=True):
    """The input box of the agent's own conversation, when keys go to it."""

    text: str  # empty for a dim suggestion
    scrolled: bool = False  # the start of the text is out of sight
    dialog_waits: bool = False  # a dialog is drawn, and takes no keys until the box is empty


class Dialog(Struct, frozen=True):
    kind: Literal["permission", "plan"]
    rows: tuple[str, ...]  # what it is about, as drawn
    question: str
    keys: Mapping[Choice, str]  # tmux's name for the one key that makes each choice on offer
    width: int


class Keyboard(Protocol):
    def read(self, capture: str) -> Box | Dialog | None:
        """What takes the keys, from a capture with attributes. None for anything that is not known for sure."""

    def holds(self, box: Box, text: str) -> bool:
        """Whether the box shows `text` and nothing else."""

    def holds_folded(self, box: Box, text: str) -> bool:
        """Whether the box shows only a stand-in for a long paste, of the shape that `text` would have."""

    def literal(self, text: str) -> str:
        """`text`, with whatever the client would act on in the middle of a prompt made plain."""

    def is_safe_while_busy(self, version: str) -> bool:
        """Whether a dialog that opens between a paste and its Enter leaves the Enter to the box."""

    def shows(self, dialog: Dialog, call: ToolCall, project: str) -> bool:
        """Whether the dialog is about this call."""

    def may_show(self, dialog: Dialog, call: ToolCall) -> bool:
        """Whether it might be. A call that is drawn oddly must not pass for a harmless one that is pending too."""

    def is_plain(self, call: ToolCall) -> bool:
        """Whether the call does only what its action and target say."""
