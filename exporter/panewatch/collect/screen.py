"""Holds an agent's latest capture, and what its client makes of it."""

from collections.abc import Callable, Sequence

from panewatch.clients.client import Client
from panewatch.core.conversation import Conversation
from panewatch.core.facts import Row, Screen, Session
from panewatch.core.requests import bounded
from panewatch.model import Action, Request, State, ToolCall
from panewatch.system.batch import Capture


class ScreenCollector:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.capture: Capture | None = None
        self.screen: Screen | None = None
        self._has_new_rows = False
        self._request: tuple[object, Request] | None = None  # with what it was read from

    def show(self, capture: Capture) -> bool:
        """True if the screen has changed."""
        if capture == self.capture:
            return False
        # If the client's code fails on it, nothing is recognised, and the last screen does not stand in.
        self.capture, self.screen, self._has_new_rows = capture, Screen(), False
        self.screen, self._has_new_rows = self._client.read_screen(capture.text, capture.title), True
        return True

    def clear(self) -> None:
        self.capture, self.screen, self._has_new_rows = None, None, False

    def request(self, pending: Callable[[], Sequence[ToolCall]], cwd: str) -> Request | None:
        """Tells what the dialog on the screen asks. None if there is no dialog."""
        capture, screen = self.capture, self.screen
        if screen and screen.may_be_half_drawn and not screen.state and self._request:
            # It is shown only for as long as the need stands.
            return self._request[1]
        if not (capture and screen and (screen.state is State.WAITING or screen.options)):
            self._request = None
            return None
        calls = pending()
        # A call's bullet blinks above some dialogs, and a diff is too costly to make anew for each blink.
        source = (screen.dialog, screen.options, screen.reason, screen.still, capture.size, calls, cwd)
        if not self._request or self._request[0] != source:
            self._request = source, bounded(self._client.read_request(capture.text, screen, calls, cwd), screen.dialog)
        return self._request[1]

    def lone_request(self, session: Session | None, conversation: Conversation | None) -> Request | None:
        """Describes the only pending call, while the session file tells of a dialog that the screen does not show."""
        is_drawn = self.screen is not None and self.screen.state is State.WAITING
        if is_drawn or not (session and session.status == "waiting" and conversation):
            return None
        calls = [call for call in conversation.pending() if call.action is not Action.DELEGATE]
        return self._client.describe_call(calls[0]) if len(calls) == 1 else None

    def take_rows(self) -> Sequence[Row] | None:
        """None if they cannot have changed since they were last taken."""
        has_new_rows, self._has_new_rows = self._has_new_rows, False
        return self._client.rows(self.capture.text) if has_new_rows and self.capture else None
