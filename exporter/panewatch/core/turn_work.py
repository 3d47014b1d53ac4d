"""Tracks what the latest turn did, as its tool calls tell in any client and any language."""

from msgspec import Struct

from panewatch.core.entries import Prompt, Result
from panewatch.model import FILE_CHANGES, Action, ToolCall
from panewatch.text.commands import is_test_command
from panewatch.text.deliveries import is_delivery

_LONGEST_COMMAND = 2000


class TurnWork(Struct):
    """The work since the person last asked for something. It is changed in place, as its conversation is."""

    began_at: float = 0.0
    edited_at: float | None = None  # when it or a subagent last changed a file
    delivered_at: float | None = None  # when it or a subagent last committed, pushed or opened a pull request
    test_failed: bool = False  # its own last test did, and it has neither edited nor delivered since
    delivery_failed: bool = False  # its own last delivery did, and it has not edited since
    last_command: str = ""  # the last of its own calls, if that was a command and succeeded
    used_background: bool = False

    @property
    def ends_in_passed_test(self) -> bool:
        return is_test_command(self.last_command)

    def begin(self, prompt: Prompt) -> None:
        """Starts afresh, unless the prompt only brings the result of what the turn left running."""
        if not prompt.typed and self.used_background:
            return
        self.began_at = prompt.at
        # A subagent's log may have been read ahead of this one.
        self.edited_at, self.delivered_at = (
            at if at is not None and 0 < prompt.at < at else None for at in (self.edited_at, self.delivered_at)
        )
        self.test_failed = self.delivery_failed = self.used_background = False
        self.last_command = ""

    def note(self, call: ToolCall, result: Result, side: bool) -> None:
        # A subagent's log may also be read long after, and then holds the work of earlier turns.
        if result.outcome == "rejected" or (side and result.at < self.began_at):
            return
        is_ok, is_command = result.outcome == "ok", call.action is Action.COMMAND
        edits = is_ok and call.action in FILE_CHANGES
        delivers = is_command and is_delivery(call.target)
        if edits:
            self.edited_at = max(self.edited_at or 0.0, result.at)
        elif delivers and is_ok:
            self.delivered_at = max(self.delivered_at or 0.0, result.at)
        if side:
            return
        self.last_command = call.target[-_LONGEST_COMMAND:] if is_command and is_ok else ""
        # To read a command is costly, so that is done only where a test would change something.
        tests = is_command and self.test_failed == is_ok and is_test_command(call.target)
        if delivers or edits:
            self.delivery_failed = not is_ok
        if tests or edits or (delivers and is_ok):
            self.test_failed = not is_ok
