"""Finds the keys that choose one option of a permission dialog, a plan or any other menu."""

import re

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.claude.input import squeezed
from panewatch.clients.claude.menu import Item
from panewatch.clients.claude.options import FEEDBACK, OLD_FEEDBACK
from panewatch.clients.claude.prompt import typing_steps
from panewatch.clients.claude.shown import HALF_ANSWERED, Check, Pane, Shown, fits
from panewatch.model import Reply

_PLAIN_NO = "No"
# The placeholders of empty fields, without their spaces. A narrow pane cuts one short.
_EMPTY_NO = re.compile(r"No,(?:and)?tell(?:Claudewhattododifferently|.*…)")
_EMPTY_FEEDBACK = re.compile(r"Tell(?:Claudewhattochange|.*…)")


class MenuSteps:
    """Makes the steps for one dialog, as it is shown now. Options are known by their index among those in sight."""

    def __init__(self, pane: Pane, shown: Shown) -> None:
        self._pane, self._shown = pane, shown
        self._items, self._options = shown.menu.items, shown.screen.options
        self._start = next(at for at, item in enumerate(self._items) if item.has_cursor)
        self._hints = squeezed("".join(shown.menu.foot)).lower()
        self._is_approval = shown.screen.reason in ("permission", "plan") and self._items[0].number == 1

    def steps(self, reply: Reply) -> list[Step]:
        if self._is_touched():
            raise Unanswerable(HALF_ANSWERED)
        if reply.options:
            wanted = [squeezed(label) for label in reply.options]
            named = [at for at, option in enumerate(self._options) if [squeezed(option.label)] == wanted]
            return self._pick(self._only(named))
        if reply.choice == "yes" and not reply.text:
            return self._pick(self._only(self._with_effect("once")))
        if reply.choice != "no":
            raise Unanswerable("This dialog takes words only with a no.")
        if not self._is_approval:
            return self._pick(self._only([] if reply.text else self._with_effect("refuse")))
        return self._refuse_with(reply.text) if reply.text else self._refuse()

    def _is_touched(self) -> bool:
        if not self._is_approval:
            return self._shown.is_editing
        # In a pane that has lost the focus, a field shows no caret. But the hint about Tab or Enter has gone.
        has_hint = "enterto" in self._hints or "tabto" in self._hints
        is_permission = self._shown.screen.reason == "permission"
        is_amended = is_permission and not has_hint and self._options[0].label.startswith("Yes, ")
        return self._start != 0 or self._shown.is_editing or is_amended or self._has_words_left()

    def _has_words_left(self) -> bool:
        """Words that were typed into a field stay in its label when the highlight moves back."""
        labels = [option.label for option in self._options]
        if "tabtoamend" in self._hints:
            return any(label.startswith("No, ") for label in labels)
        # A plan's field is known by the hint under it.
        return any(self._hint_under(at) and not FEEDBACK.fullmatch(label) for at, label in enumerate(labels))

    def _with_effect(self, effect: str) -> list[int]:
        return [at for at, option in enumerate(self._options) if option.effect == effect]

    def _only(self, found: list[int]) -> int:
        if len(found) != 1:
            offered = "; ".join(option.label for option in self._options)
            raise Unanswerable(f"No one option means that. Name one of these: {offered}")
        return found[0]

    def _pick(self, at: int) -> list[Step]:
        option = self._options[at]
        if FEEDBACK.fullmatch(option.label):  # With no words in it, the field takes no Enter.
            return [self._pane.step(self._untouched, "Escape", closes=True, picks=option.label)]
        if self._is_approval and self._with_effect("once"):
            return [self._pane.step(self._untouched, str(self._items[at].number), closes=True, picks=option.label)]
        # Elsewhere a digit may mean something else, or nothing.
        return [*self._walk(at), self._pane.step(self._on(at), "Enter", closes=True, picks=option.label)]

    def _refuse(self) -> list[Step]:
        if plain := [at for at, option in enumerate(self._options) if option.label == _PLAIN_NO]:
            return self._pick(plain[0])
        return [self._pane.step(self._untouched, "Escape", closes=True)]

    def _refuse_with(self, words: str) -> list[Step]:
        at = next(iter(self._with_effect("refuse")), None)
        label = "" if at is None else self._options[at].label
        if at is not None and fits(words, self._shown):
            if label == _PLAIN_NO and "tabtoamend" in self._hints:
                opening = [*self._walk(at), self._pane.step(self._on(at), "Tab")]
                return [*opening, *self._fill(at, _EMPTY_NO, words, f"No, {words}")]
            if FEEDBACK.fullmatch(label) and not OLD_FEEDBACK.match(label):
                return [*self._walk(at), *self._fill(at, _EMPTY_FEEDBACK, words, words)]
        # With no field that can take the words, they follow as a prompt, which the client then asks for.
        return [self._pane.step(self._untouched, "Escape"), *typing_steps(words, self._shown.height)]

    def _fill(self, at: int, placeholder: re.Pattern[str], words: str, filled: str) -> list[Step]:
        """Pastes `words` over a field's placeholder, and sends them once the choice reads as `filled`."""

        def field(now: Shown) -> str:
            item = now.menu.current
            if not item or item.number != self._items[at].number or not self._is_same_subject(now):
                return ""
            return squeezed(item.text).removesuffix(self._hint_under(at))

        return [
            self._pane.step(lambda now: bool(placeholder.fullmatch(field(now))), text=words),
            self._pane.step(lambda now: field(now) == squeezed(filled), "Enter"),
        ]

    def _hint_under(self, at: int) -> str:
        return squeezed(self._items[at].text).removeprefix(squeezed(self._options[at].label))

    def _walk(self, to: int) -> list[Step]:
        """Moves the highlight one row at a time. It never wraps round, which not every list does."""
        way = 1 if to > self._start else -1
        return [self._pane.step(self._on(at), "Down" if way > 0 else "Up") for at in range(self._start, to, way)]

    def _untouched(self, now: Shown) -> bool:
        return now.subject == self._shown.subject and not now.is_editing and _marks(now) == _marks(self._shown)

    def _on(self, at: int) -> Check:
        if at == self._start:
            return self._untouched
        wanted = self._items[at]._replace(has_cursor=True)
        return lambda now: self._is_same_subject(now) and _mark(now.menu.current) == _mark(wanted)

    def _is_same_subject(self, now: Shown) -> bool:
        """A list that scrolls, or a field that grows, pushes the dialog's top off the pane, then its first choice."""
        before = self._shown.subject
        return now.menu.items[0].number > 1 or before.endswith(now.subject) or now.subject.endswith(before)


def _mark(item: Item | None) -> tuple[int, str, bool] | None:
    return item and (item.number, squeezed(item.text), item.has_cursor)


def _marks(shown: Shown) -> list[tuple[int, str, bool] | None]:
    return [_mark(item) for item in shown.menu.items]
