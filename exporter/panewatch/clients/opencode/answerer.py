"""Says which keys give a person's answer to OpenCode.

A permission is granted with Enter, which takes whichever button is selected. Only its colour shows which that is.
"""

import re
from collections.abc import Callable, Sequence
from itertools import dropwhile

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.attributes import backgrounds, plain
from panewatch.clients.keyboard import Box
from panewatch.clients.opencode.dialogs import ALWAYS, ONCE, REJECT, Dialog, read_dialog
from panewatch.clients.opencode.layout import Layout, first_match, read_layout
from panewatch.clients.opencode.screen import has_box
from panewatch.clients.prompts import NO_DIALOG, PromptAnswerer, squeezed
from panewatch.clients.rules import screen_lines
from panewatch.model import Action, Agent, Reply, ReplyForm, Request

_MOST_DIGIT_KEYS = 9


class OpenCodeAnswerer(PromptAnswerer):
    # A slash command, a shell command, and the words with which it quits.
    escapes = re.compile(r"\A(?=[/!]|(?:exit|quit|:q)\Z)")
    # It trims a paste before it measures it, so blanks cannot make it fold one.
    folded_length = 0

    def dialog(self, text: str) -> Dialog | None:
        layout = self._layout(text)
        return None if has_box(layout, self._patterns) else read_dialog(layout, self._patterns)

    def box(self, capture: str) -> Box | None:
        layout, patterns = self._layout(capture), self._patterns
        if not (has_box(layout, patterns) and self._takes_keys(capture)):
            return None
        # Its last rows, below a blank one, name the agent and the model.
        filled = [*dropwhile(lambda row: not row, reversed(layout.panel))]
        above = [*dropwhile(bool, filled)]
        if not above or first_match(patterns["shell_mode"], [filled[len(filled) - len(above) - 1], *layout.footer]):
            return None
        rows = [row for row in reversed(above) if row]
        return Box("" if patterns["placeholder"].match(" ".join(rows)) else "\n".join(rows))

    def stand_in(self, pasted: str) -> str:
        lines = pasted.strip().count("\n") + 1
        return f"[Pasted ~{lines} lines]"

    def reply_forms(self, agent: Agent) -> Sequence[ReplyForm]:
        request = agent.request
        if not (request and request.tool):
            return ()
        if request.questions:
            return "option", "text", "no"
        return ("yes", "no", "no_with_words") if request.command or request.path else ("no", "no_with_words")

    def dialog_steps(self, capture: str, agent: Agent, reply: Reply) -> Sequence[Step]:
        dialog, request = self._dialog_of(agent, capture)

        def is_unchanged(later: str) -> bool:
            return self._takes_keys(later) and self.dialog(later) == dialog

        if dialog.reason == "question":
            return self._question_steps(dialog, request, reply, is_unchanged)
        if reply.choice == "no":
            return [Step(is_unchanged, "Escape"), *self._after_refusal(agent, capture, reply.text)]
        if reply.choice != "yes":
            raise Unanswerable("This dialog takes yes or no. To allow it always, go to its pane.")
        if _selected(capture) != ONCE.label:
            raise Unanswerable(f"Its dialog does not show that {ONCE.label!r} is selected. Go to its pane.")
        return [Step(lambda later: is_unchanged(later) and _selected(later) == ONCE.label, "Enter", picks=ONCE.label)]

    def _layout(self, capture: str) -> Layout:
        return read_layout(screen_lines(plain(capture)), self._patterns)

    def _takes_keys(self, capture: str) -> bool:
        """Whether keys go to the panel, and neither to a window over it nor to a shell."""
        layout = self._layout(capture)
        return not (layout.overlay or layout.is_left_over)

    def _dialog_of(self, agent: Agent, capture: str) -> tuple[Dialog, Request]:
        text, asked = plain(capture), agent.request
        if not ((dialog := self.dialog(text)) and asked and asked.tool):
            raise Unanswerable(NO_DIALOG)
        if not self._takes_keys(capture):
            raise Unanswerable("A window is open over its dialog. Go to its pane.")
        self._check_request(text, agent)
        return dialog, asked

    def _after_refusal(self, agent: Agent, capture: str, words: str) -> Sequence[Step]:
        """A refusal ends the turn. That of a subagent's request asks for words first, and the subagent goes on."""
        is_drawn = first_match(self._patterns["subagent"], self._layout(capture).output)
        if not (is_drawn or any(call.action is Action.DELEGATE for call in agent.pending)):
            return self._typing(words, self._was_refused) if words else ()

        def holds(text: str) -> Callable[[str], bool]:
            return lambda later: self._refusal_words(later) == squeezed(text)

        words = " ".join(words.split())
        confirm = Step(holds(words), "Enter", picks=REJECT.label)
        return [Step(holds(""), text=words), confirm] if words else [confirm]

    def _refusal_words(self, capture: str) -> str | None:
        """None unless it is asking for them. They stand below the heading and a line of advice, beside the hints."""
        panel = self._layout(capture).panel
        if not (self._takes_keys(capture) and self.dialog(capture)):
            return None
        found = self._patterns["asks_for_words"].match("\n".join(panel).strip())
        return squeezed(self._patterns["words_hints"].sub("", found["words"])) if found else None

    def _question_steps(
        self, dialog: Dialog, request: Request, reply: Reply, is_unchanged: Callable[[str], bool]
    ) -> Sequence[Step]:
        labels = [option.label for option in request.choices]
        if dialog.own_answer or len(labels) >= _MOST_DIGIT_KEYS or not dialog.is_certain:
            raise Unanswerable("It holds a draft, has too many options, or does not fit in its pane. Go there.")
        if reply.choice == "no":
            return [Step(is_unchanged, "Escape")]
        if reply.options:
            return [Step(is_unchanged, str(labels.index(reply.options[0]) + 1), picks=reply.options[0])]
        if dialog.own_answer is None:
            raise Unanswerable("This question takes only one of its options.")
        words = " ".join(reply.text.split())

        def typed(later: str) -> str:
            now = self.dialog(later) if self._takes_keys(later) else None
            return (now and now.question == dialog.question and now.own_answer) or ""

        def is_open(later: str) -> bool:
            """Until something is typed, the field repeats the option's label."""
            return bool(self._patterns["own_answer"].fullmatch(typed(later)))

        opening = Step(is_unchanged, str(len(labels) + 1))
        return [opening, Step(is_open, text=words), Step(lambda it: squeezed(typed(it)) == squeezed(words), "Enter")]


def _selected(capture: str) -> str | None:
    """The label of the button whose background differs from that of the others."""
    labels = (ONCE.label, ALWAYS.label, REJECT.label[:2])  # a narrow pane cuts the last
    for row in reversed([*backgrounds(capture)]):
        colours = [next((colour for text, colour in row if label in text), None) for label in labels]
        if colours[0] is not None and colours[1] is not None:
            alone = [label for label, colour in zip(labels, colours, strict=True) if colours.count(colour) == 1]
            return alone[0] if len(alone) == 1 and None not in colours else None
    return None
