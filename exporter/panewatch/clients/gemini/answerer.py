"""Says which keys give a person's answer to Gemini CLI."""

import re
from itertools import takewhile

from panewatch.clients.attributes import plain
from panewatch.clients.gemini.menu import read_menu
from panewatch.clients.gemini.screen import box_top, content_lines
from panewatch.clients.keyboard import Box
from panewatch.clients.numbered import Menu, NumberedAnswerer
from panewatch.clients.prompts import paste_size, squeezed
from panewatch.clients.rules import screen_lines

# `*` is the sign when it approves everything. Shell mode and the search of past prompts have others.
_PROMPT = re.compile(r" ?[>*](?: |$)")
_MOST_UNFOLDED_LINES = 5


class GeminiAnswerer(NumberedAnswerer):
    # A slash command, a shell command, a request for help, and a file to attach.
    escapes = re.compile(r"\A(?=[/!?])|(?<!\\)(?=@\S)")
    folded_length = 501

    def menu(self, text: str) -> Menu | None:
        is_asking = self._client.read_screen(text, "").reason == "permission"
        return read_menu(content_lines(screen_lines(text), self._patterns), self._patterns) if is_asking else None

    def box(self, capture: str) -> Box | None:
        patterns, all_lines = self._patterns, screen_lines(plain(capture))
        if box_top(content_lines(all_lines, patterns), patterns) is None:
            return None
        prompt = max((index for index, line in enumerate(all_lines) if patterns["prompt"].match(line)), default=0)
        first, *below = all_lines[prompt:]
        if not (sign := _PROMPT.match(first)) or any(map(patterns["other_mode"].search, below)):
            return None
        if any(map(patterns["shell"].match, below)):
            return None
        rows = [first[sign.end() :], *takewhile(lambda line: line.startswith("  "), below)]
        if patterns["placeholder"].match(first) and patterns["empty_box"].fullmatch(squeezed(rows)):
            return Box("")
        # Without its placeholder it holds something, if only blanks.
        return Box("\n".join(row.strip() for row in rows) or " ")

    def stand_in(self, pasted: str) -> str:
        lines, length = paste_size(pasted)
        return f"[Pasted Text: {f'{lines} lines' if lines > _MOST_UNFOLDED_LINES else f'{length} chars'}]"
