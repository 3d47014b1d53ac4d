"""What a simulated agent does with the keys that are typed into its pane."""

import codecs
import re
from collections.abc import Iterator

from panewatch.demo.agent import SimulatedAgent
from panewatch.demo.dialogs import Decision, Trust
from panewatch.demo.terminal import Terminal

_KEY = re.compile(r"\x1b\[[0-9;]*[A-Za-z~]|\x1bO.|.", re.DOTALL)
_PASTE = {"\x1b[200~": True, "\x1b[201~": False}
_MAX_DRAFT = 100_000


class KeyReader:
    """Splits what is typed into a terminal into keys."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._is_pasting = terminal, False
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self.typed = ""  # all that the last read took

    def read(self) -> Iterator[tuple[str, bool]]:
        """Each key that has come, and whether it is part of a paste."""
        self.typed = self._decoder.decode(self._terminal.keys())
        for key in _KEY.findall(self.typed):
            if key in _PASTE:
                self._is_pasting = _PASTE[key]
            else:
                # A terminal has two spellings for each arrow.
                yield key.replace("\x1bO", "\x1b["), self._is_pasting


def edited_draft(draft: str, key: str) -> str:
    """The text in an input box after a key that does not send it."""
    if key in ("\x03", "\x15", "\x7f"):
        return draft[:-1] if key == "\x7f" else ""
    is_text = key in "\r\n" or key.isprintable()
    return draft + key.replace("\r", "\n") if is_text and len(draft) < _MAX_DRAFT else draft


class Keyboard:
    """Acts on keys as Claude Code does."""

    def __init__(self, agent: SimulatedAgent) -> None:
        self._agent, self._keys = agent, KeyReader(agent.pane.terminal)

    def listen(self) -> str:
        """Acts on the keys that have come, and returns them. After the client has ended they are the shell's."""
        with self._agent.lock:
            if not self._agent.alive:
                return ""
            for key, is_pasted in self._keys.read():
                self._press(key, is_pasted)
            if self._keys.typed:
                self._agent.show_dialog(self._agent.dialog)
                self._agent.publish()
            return self._keys.typed

    def _press(self, key: str, is_pasted: bool) -> None:
        agent, screen = self._agent, self._agent.screen
        if dialog := agent.dialog:
            if is_pasted:
                dialog.paste(key)
            elif decision := dialog.press(key):
                self._settle(decision)
        elif key == "\x1b" and agent.busy:
            agent.interrupt()
        elif key == "\r" and not is_pasted:
            text, screen.draft = screen.draft, ""
            if text.strip():
                agent.prompt(text)
        else:
            screen.draft = edited_draft(screen.draft, key)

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
