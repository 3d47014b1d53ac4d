"""What a simulated agent does with the keys that are typed into its pane."""

import codecs
import re

from panewatch.demo.agent import SimulatedAgent
from panewatch.demo.dialogs import Decision, Trust

_KEY = re.compile(r"\x1b\[[0-9;]*[A-Za-z~]|\x1bO.|.", re.DOTALL)
_PASTE = {"\x1b[200~": True, "\x1b[201~": False}
_MAX_DRAFT = 100_000


class Keyboard:
    def __init__(self, agent: SimulatedAgent) -> None:
        self._agent, self._pasting = agent, False
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def listen(self) -> str:
        """Acts on the keys that have come, and returns them. After the client has ended they are the shell's."""
        with self._agent.lock:
            typed = self._decoder.decode(self._agent.pane.terminal.keys()) if self._agent.alive else ""
            for key in _KEY.findall(typed):
                # A terminal has two spellings for each arrow.
                self._press(key.replace("\x1bO", "\x1b["))
            if typed:
                self._agent.show_dialog(self._agent.dialog)
                self._agent.publish()
            return typed

    def _press(self, key: str) -> None:
        agent, screen = self._agent, self._agent.screen
        if key in _PASTE:
            self._pasting = _PASTE[key]
        elif dialog := agent.dialog:
            if self._pasting:
                dialog.paste(key)
            elif decision := dialog.press(key):
                self._settle(decision)
        elif key == "\x1b" and agent.busy:
            agent.interrupt()
        elif key == "\r" and not self._pasting:
            text, screen.draft = screen.draft, ""
            if text.strip():
                agent.prompt(text)
        elif key in ("\x03", "\x15", "\x7f"):
            screen.draft = screen.draft[:-1] if key == "\x7f" else ""
        elif (key in "\r\n" or key.isprintable()) and len(screen.draft) < _MAX_DRAFT:
            screen.draft += key.replace("\r", "\n")

    def _settle(self, decision: Decision) -> None:
        agent = self._agent
        if isinstance(agent.dialog, Trust):
            if decision.choice == "yes":
                agent.ready()
            else:
                agent.quit()
        elif decision.choice == "no":
            agent.refuse(decision.feedback)
        elif decision.answers:
            agent.approve(decision.answers)
        else:
            agent.approve()
