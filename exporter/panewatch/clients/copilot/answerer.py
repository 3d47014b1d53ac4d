"""Says which keys give a person's answer to Copilot CLI."""

import re

from panewatch.clients.attributes import plain
from panewatch.clients.copilot.layout import content_lines, layout_of
from panewatch.clients.copilot.menu import frame_of, menu_of
from panewatch.clients.keyboard import Box
from panewatch.clients.numbered import Menu, NumberedAnswerer
from panewatch.clients.rules import screen_lines

_PASTE_NUMBER = re.compile(r"(?<=^\[Paste )#\d+ - ")


class CopilotAnswerer(NumberedAnswerer):
    # A slash command, a shell command, help, a task for the cloud, and a file to attach.
    escapes = re.compile(r"\A(?=[/!?&$])|(?<!\\)(?=@\S)")
    # It folds a paste by its number of lines, so blanks would not help.
    folded_length = 0

    def menu(self, text: str) -> Menu | None:
        if self._client.read_screen(text, "").reason != "permission":
            return None
        frame = frame_of(content_lines(screen_lines(text)), self._patterns)
        return menu_of(frame, self._patterns) if frame else None

    def box(self, capture: str) -> Box | None:
        patterns, text = self._patterns, plain(capture)
        layout = layout_of(content_lines(screen_lines(text)), patterns)
        if not layout or not self._client.read_screen(text, "").is_client:
            return None
        prompt = patterns["prompt"].match(layout.box[1])
        if not prompt or prompt["sign"] in "!$" or any(map(patterns["other_mode"].search, layout.footer)):
            return None
        rows = [row.removeprefix(prompt["sign"]).strip() for row in layout.box[1:-1]]
        return Box("" if patterns["placeholder"].match(rows[0]) else _PASTE_NUMBER.sub("", "\n".join(rows)))

    def stand_in(self, pasted: str) -> str:
        return f"[Paste {len(pasted.splitlines())} lines]"
