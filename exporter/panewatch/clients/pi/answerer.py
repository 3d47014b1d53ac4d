"""Says which keys give a person's answer to Pi. Its dialogs have no shortcuts, so the cursor is moved to an option."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from panewatch.clients.answering import Step, Unanswerable, cursor_steps
from panewatch.clients.attributes import plain
from panewatch.clients.keyboard import Box
from panewatch.clients.pi.dialog import Dialog, read_dialog, read_request
from panewatch.clients.pi.layout import Layout, has_gone, is_input_box, read_layout
from panewatch.clients.prompts import NO_DIALOG, OTHER_DIALOG, PAUSE_BEFORE_ENTER, PromptAnswerer, paste_size, squeezed
from panewatch.clients.rules import screen_lines
from panewatch.core.requests import bounded
from panewatch.model import Agent, Option, Reply, ReplyForm

_MOST_UNFOLDED_LINES = 10
# With less time than this, a dialog might close by itself and leave the Enter to the input box.
_LEAST_SECONDS = 3


class PiAnswerer(PromptAnswerer):
    # A slash command and a shell command.
    escapes = re.compile(r"\A(?=[/!])")
    folded_length = 1001

    def box(self, capture: str) -> Box | None:
        layout = self._layout(capture)
        # An extension's editor, such as one with vim's modes, writes on its rules and takes keys in its own way.
        is_plain = layout and not layout.top_rule.strip("─") and not layout.bottom_rule.strip("─")
        if not (layout and is_plain and is_input_box(layout, self._patterns)):
            return None
        rows = "\n".join(row.strip() for row in layout.frame)
        return Box(re.sub(r"^\[paste #\d+ ", "[paste ", rows))

    def stand_in(self, pasted: str) -> str:
        lines, length = paste_size(pasted)
        return f"[paste {f'+{lines} lines' if lines > _MOST_UNFOLDED_LINES else f'{length} chars'}]"

    def reply_forms(self, agent: Agent) -> Sequence[ReplyForm]:
        if not (request := agent.request):
            return ()
        if request.questions:
            return ("option",) if request.choices else ("text",)
        is_known = bool(request.options) and not request.is_cut
        offered: dict[ReplyForm, bool] = {
            "yes": is_known and len(_fitting(request.options, Reply("yes"))) == 1,
            "no": bool(_fitting(request.options, Reply("no"))),
            "option": is_known,
        }
        return [form for form, is_offered in offered.items() if is_offered]

    def dialog_steps(self, capture: str, agent: Agent, reply: Reply) -> Sequence[Step]:
        dialog = self._dialog(capture)
        if not (dialog and dialog.takes_enter and self.reply_forms(agent)):
            raise Unanswerable(NO_DIALOG)
        shown, now = agent.request, bounded(read_request(dialog, agent.pending), dialog.text)
        # The words of a dialog that is taller than the pane may have been read from the pane's history.
        if now != shown and not (shown and now.tool and now == replace(shown, warning="")):
            raise Unanswerable(OTHER_DIALOG)
        return self._typing_in(dialog, reply.text) if dialog.form == "input" else self._choosing(dialog, reply)

    def _choosing(self, dialog: Dialog, reply: Reply) -> list[Step]:
        fitting = _fitting(dialog.options, reply)
        if reply.text or len(fitting) != 1:
            raise Unanswerable("The dialog has no single option that gives this answer. Choose one by its label.")
        (goal,) = fitting

        def is_at(index: int, later: str) -> bool:
            return self._shows(replace(dialog, cursor=index))(later)

        return cursor_steps(dialog.cursor, goal, is_at, dialog.options[goal].label)

    def _typing_in(self, dialog: Dialog, text: str) -> list[Step]:
        if dialog.typed:
            raise Unanswerable("Its dialog holds a draft. Send or clear that in its pane.")
        if not text or "\n" in text:
            raise Unanswerable("This dialog takes one line of text.")

        def holds_it(capture: str) -> bool:
            # A long text scrolls sideways, so that only its end shows.
            typed = later.typed if (later := self._dialog(capture)) else ""
            is_there = bool(typed) and squeezed(text).endswith(squeezed(typed))
            return is_there and self._shows(replace(dialog, typed=typed))(capture)

        return [Step(self._shows(dialog), text=text), Step(holds_it, "Enter", pause=PAUSE_BEFORE_ENTER)]

    def _shows(self, expected: Dialog) -> Callable[[str], bool]:
        def is_due(capture: str) -> bool:
            dialog = self._dialog(capture)
            if not dialog or (dialog.seconds_left is not None and dialog.seconds_left < _LEAST_SECONDS):
                return False
            return replace(dialog, seconds_left=expected.seconds_left) == expected

        return is_due

    def _dialog(self, capture: str) -> Dialog | None:
        layout = self._layout(capture)
        return read_dialog(layout, self._patterns) if layout and not is_input_box(layout, self._patterns) else None

    def _layout(self, capture: str) -> Layout | None:
        layout = read_layout(screen_lines(plain(capture)), self._patterns)
        return layout if layout and not has_gone(layout, self._patterns) else None


def _fitting(options: Sequence[Option], reply: Reply) -> list[int]:
    """The indexes of the options that give this answer. Of several refusals, any will do."""
    if reply.choice == "no":
        return [index for index, each in enumerate(options) if each.effect == "refuse"][:1]
    if reply.choice == "yes":
        return [index for index, each in enumerate(options) if each.effect == "once"]
    return [index for index, each in enumerate(options) if (each.label,) == reply.options]
