"""What a simulated agent does with the keys that are typed into its pane."""

import codecs
import re

from panewatch.demo.dialogs import Decision, Trust
from panewatch.demo.puppet import Puppet

_KEY = re.compile(r"\x1b\[[0-9;]*[A-Za-z~]|\x1bO.|.", re.DOTALL)
_PASTE = {"\x1b[200~": True, "\x1b[201~": False}
_MAX_DRAFT = 100_000


class Keyboard:
    def __init__(self, puppet: Puppet) -> None:
        self._puppet, self._pasting = puppet, False
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def listen(self) -> str:
        """Acts on the keys that have come, and returns them. After the client has ended they are the shell's."""
        with self._puppet.lock:
            typed = self._decoder.decode(self._puppet.pane.terminal.keys()) if self._puppet.alive else ""
            for key in _KEY.findall(typed):
                # A terminal has two spellings for each arrow.
                self._press(key.replace("\x1bO", "\x1b["))
            if typed:
                self._puppet.show_dialog(self._puppet.dialog)
                self._puppet.publish()
            return typed

    def _press(self, key: str) -> None:
        puppet, screen = self._puppet, self._puppet.screen
        if key in _PASTE:
            self._pasting = _PASTE[key]
        elif dialog := puppet.dialog:
            if self._pasting:
                dialog.paste(key)
            elif decision := dialog.press(key):
                self._settle(decision)
        elif key == "\x1b" and puppet.busy:
            puppet.interrupt()
        elif key == "\r" and not self._pasting:
            text, screen.draft = screen.draft, ""
            if text.strip():
                puppet.prompt(text)
        elif key in ("\x03", "\x15", "\x7f"):
            screen.draft = screen.draft[:-1] if key == "\x7f" else ""
        elif (key in "\r\n" or key.isprintable()) and len(screen.draft) < _MAX_DRAFT:
            screen.draft += key.replace("\r", "\n")

    def _settle(self, decision: Decision) -> None:
        puppet = self._puppet
        if isinstance(puppet.dialog, Trust):
            if decision.choice == "yes":
                puppet.ready()
            else:
                puppet.quit()
        elif decision.choice == "no":
            puppet.refuse(decision.feedback)
        elif decision.answers:
            puppet.approve(decision.answers)
        else:
            puppet.approve()
