"""Says which keys give a person's answer to Copilot CLI."""

import re
from collections.abc import Sequence

from panewatch.clients.answering import Step, Unanswerable, cursor_steps
from panewatch.clients.attributes import plain
from panewatch.clients.copilot.layout import content_lines, layout_of
from panewatch.clients.copilot.menu import frame_of, menu_of
from panewatch.clients.keyboard import Box
from panewatch.clients.numbered import Menu, NumberedAnswerer
from panewatch.clients.prompts import squeezed
from panewatch.clients.rules import screen_lines
from panewatch.model import Agent, Reply, ReplyForm, Request

_PASTE_NUMBER = re.compile(r"(?<=^\[Paste )#\d+ - ")
_SELECTED = re.compile(r"(?:│ | )❯ (?P<label>.+?) *│?")
_NUMBER = re.compile(r"^\d+\. ")


class CopilotAnswerer(NumberedAnswerer):
    # A slash command, a shell command, help, a task for the cloud, the words that are commands, and a file to attach.
    escapes = re.compile(r"\A(?=[/!?&$]|(?i:exit|exit print|quit|help)\Z)|(?<!\\)(?=@\S)")
    # It folds a paste by its number of lines, so blanks would not help.
    folded_length = 0

    def reply_forms(self, agent: Agent) -> Sequence[ReplyForm]:
        return ("option",) if _choices(agent.request) else super().reply_forms(agent)

    def dialog_steps(self, capture: str, agent: Agent, reply: Reply) -> Sequence[Step]:
        """A newer version's question has no numbers, so the cursor is moved, and checked before each key."""
        if not (labels := _choices(agent.request)):
            return super().dialog_steps(capture, agent, reply)
        if reply.text or len(reply.options) != 1 or labels.count(reply.options[0]) != 1:
            raise Unanswerable("This question takes one of its options. To answer in your own words, go to its pane.")
        start, end = self._selected(agent, capture), labels.index(reply.options[0])
        if start is None:
            raise Unanswerable("Its pane does not show that question with an option selected. Go to its pane.")
        return cursor_steps(start, end, lambda index, later: self._selected(agent, later) == index, labels[end])

    def _selected(self, agent: Agent, capture: str) -> int | None:
        """Gives the index of the option under the cursor, if the pane shows the agent's question."""
        text = plain(capture)
        screen = self._client.read_screen(text, "")
        if screen.reason != "question" or self._client.read_request(text, screen, agent.pending, "") != agent.request:
            return None
        lines = content_lines(screen_lines(text))
        if not (row := next(filter(None, map(_SELECTED.fullmatch, reversed(lines))), None)):
            return None
        drawn = squeezed(_NUMBER.sub("", row["label"]) if row[0][0] == "│" else row["label"])
        labels = [*map(squeezed, _choices(agent.request))]
        # A label that comes near the edge may have wrapped, so its first row is all there is to go by.
        may_wrap = len(row["label"]) > max(map(len, lines)) / 2
        fitting = [
            index for index, label in enumerate(labels) if label == drawn or (may_wrap and label.startswith(drawn))
        ]
        return fitting[0] if len(fitting) == 1 else None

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


def _choices(request: Request | None) -> list[str]:
    """Gives the labels of the options, if the dialog is a single question."""
    return [option.label for option in request.choices] if request and len(request.questions) == 1 else []
