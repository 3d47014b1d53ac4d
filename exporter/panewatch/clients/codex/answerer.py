"""Says which keys give a person's answer to Codex."""

import re

from panewatch.clients.attributes import plain, without_dim
from panewatch.clients.codex.menu import read_menu
from panewatch.clients.codex.screen import last_prompt
from panewatch.clients.keyboard import Box
from panewatch.clients.numbered import Menu, NumberedAnswerer
from panewatch.clients.rules import screen_lines
from panewatch.model import State


class CodexAnswerer(NumberedAnswerer):
    # A slash command, a shell command, and a skill, which it finds even with a backslash before the dollar sign.
    escapes = re.compile(r"\A(?=[/!])|(?<=\A\$)(?=[a-z])")
    folded_length = 1001

    def menu(self, text: str) -> Menu | None:
        is_asking = self._client.read_screen(text, "").reason == "permission"
        return read_menu(screen_lines(text), self._patterns) if is_asking else None

    def box(self, capture: str) -> Box | None:
        patterns = self._patterns
        text, bright = (patterns["sparkle"].sub(" ", each) for each in (plain(capture), without_dim(capture)))
        lines = [line.rstrip() for line in text.rstrip().split("\n")]
        prompt = last_prompt(lines, patterns)
        if prompt is None or self._client.read_screen(text, "").state in (None, State.WAITING):
            return None
        # The box ends at a rule. In older versions it ends at the blank row above the footer.
        is_ruled = prompt > 0 and bool(patterns["rule"].match(lines[prompt - 1]))
        ends = [patterns["rule"].match(line) if is_ruled else not line for line in lines]
        end = next((index for index in range(len(lines) - 1, prompt, -1) if ends[index]), 0)
        footer, above = lines[end + 1 :], lines[max(prompt - 3, 0) : prompt]
        if not end or not (is_ruled or any(map(patterns["footer"].search, footer))):
            return None
        if any(map(patterns["other_mode"].search, footer)) or any(map(patterns["suggestions"].search, above + footer)):
            return None
        # The placeholder is dim. So is the prompt's sign in the echo of an earlier prompt, and while input is off.
        rows = bright.split("\n")[prompt:end]
        return Box("\n".join(row[2:].rstrip() for row in rows).strip()) if rows[0][0] in "›»" else None

    def stand_in(self, pasted: str) -> str:
        return f"[Pasted Content {len(pasted)} chars]"
