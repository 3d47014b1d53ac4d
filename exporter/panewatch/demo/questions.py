"""The dialog in which a simulated agent asks one question or several, as Claude Code 2.1.358 does."""

from collections.abc import Sequence

from panewatch.demo.dialogs import LEFT, RIGHT, TAB, Decision, Dialog, wrapped
from panewatch.demo.screen import RULE
from panewatch.model import Question

_OWN_WORDS = "Type something else"


class Questions(Dialog):
    """One page for each question. Several questions are followed by a page on which the answers are submitted."""

    waiting_for = "input needed"

    def __init__(self, questions: Sequence[Question]) -> None:
        super().__init__()
        self._questions, self._page = questions, 0
        self._ticked: list[int] = []
        self._answers: dict[str, str] = {}

    @property
    def _question(self) -> Question | None:
        """None on the page of answers."""
        return self._questions[self._page] if self._page < len(self._questions) else None

    @property
    def _count(self) -> int:
        return len(asked.options) + 1 + asked.takes_several if (asked := self._question) else 2

    @property
    def _is_typing(self) -> bool:
        return self._question is not None and self.cursor == len(self._question.options)

    def press(self, key: str) -> Decision | None:
        takes_several = self._question is not None and self._question.takes_several
        if takes_several and key == TAB and len(self._questions) == 1:
            self.cursor = self._count - 1
        elif key == TAB or (key in (LEFT, RIGHT) and not self._is_typing):
            if len(self._questions) > 1:
                self._turn_to(self._page + (-1 if key == LEFT else 1))
        elif takes_several and key == " " and not self._is_typing:
            self._toggle(self.cursor)
        else:
            return super().press(key)
        return None

    def _set_text(self, text: str) -> None:
        """Among several options, one's own words are ticked for as long as there are any."""
        self.text = text
        if (asked := self._question) and asked.takes_several:
            self._ticked = [each for each in self._ticked if each != self.cursor] + [self.cursor] * bool(text)
            self._keep(asked, self._ticked)

    def _digit(self, index: int) -> Decision | None:
        if self._question and self._question.takes_several:
            self._toggle(index)
            return None
        return super()._digit(index)

    def _choose(self) -> Decision | None:
        if not (asked := self._question):
            return Decision("no") if self.cursor else Decision("yes", answers=self._answers)
        if not asked.takes_several:
            self._keep(asked, [self.cursor])
        elif self.cursor < self._count - 1:
            self._toggle(self.cursor)
            return None
        if asked.text not in self._answers:
            return None
        if len(self._questions) == 1:
            return Decision("yes", answers=self._answers)
        self._turn_to(self._page + 1)
        return None

    def _toggle(self, index: int) -> None:
        if (asked := self._question) and asked.takes_several and index <= len(asked.options):
            self._ticked = [each for each in self._ticked if each != index] + [index] * (index not in self._ticked)
            self._keep(asked, self._ticked)

    def _keep(self, asked: Question, chosen: Sequence[int]) -> None:
        labels = [*(option.label for option in asked.options), self.text.strip()]
        self._answers.pop(asked.text, None)
        if answer := ", ".join(labels[index] for index in chosen if labels[index]):
            self._answers[asked.text] = answer

    def _turn_to(self, page: int) -> None:
        self._page = max(0, min(page, len(self._questions)))
        self.cursor, self.text, self._ticked = 0, "", []

    def rows(self, width: int) -> list[str]:
        if len(self._questions) == 1:
            heading = f"  Ask · {self._questions[0].header}"
        else:
            tabs = [each.header + " ✔" * (each.text in self._answers) for each in self._questions]
            heading = "  Ask  " + "   ".join([*tabs, "Submit"])
        body = self._page_of(asked, width) if (asked := self._question) else self._review(width)
        return [RULE, heading, "", *body, "", *wrapped("  ", " · ".join(self._hints()), width)]

    def _page_of(self, asked: Question, width: int) -> list[str]:
        def box(index: int) -> str:
            return f"[{'✔' if index in self._ticked else ' '}] " * asked.takes_several

        rows = wrapped("  ", asked.text, width)
        for index, option in enumerate(asked.options):
            rows += self._option(index, option.label, 2, width, box(index))
            rows += wrapped(" " * (7 + len(box(index))), option.description, width) if option.description else []
        rows += self._option(len(asked.options), self.text or _OWN_WORDS, 2, width, box(len(asked.options)))
        if asked.takes_several:
            cursor = "❯" if self.cursor == self._count - 1 else " "
            rows.append(f"  {cursor}    {'Submit' if len(self._questions) == 1 else 'Next'}")
        return rows

    def _review(self, width: int) -> list[str]:
        column = max(len(each.header) for each in self._questions) + 3
        answered = [(f"  {each.header + ':':<{column}}", self._answers.get(each.text, "")) for each in self._questions]
        rows = [row for lead, answer in answered for row in wrapped(lead, answer, width)]
        return [*rows, "", *self._option(0, "Submit answers", 2, width), *self._option(1, "Cancel", 2, width)]

    def _hints(self) -> list[str]:
        takes_several = self._question is not None and self._question.takes_several
        if self._is_typing:
            keys = [f"enter to {'confirm' if takes_several else 'submit'}", "ctrl+g to edit in Vim"]
        elif takes_several and self.cursor == self._count - 1:
            keys = ["enter to confirm"]
        else:
            keys = ["←/→ to switch"] * (len(self._questions) > 1)
            keys.append("space to toggle" if takes_several else "enter to select")
        return ["↑/↓ to navigate", *keys, "esc to cancel"]
