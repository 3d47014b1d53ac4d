"""Finds the keys that answer the questions of an AskUserQuestion call."""

import re
from collections.abc import Sequence

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.claude.input import squeezed
from panewatch.clients.claude.menu import Item
from panewatch.clients.claude.options import OLD_FEEDBACK, OWN_WORDS
from panewatch.clients.claude.shown import CHANGED, HALF_ANSWERED, Check, Pane, Shown, fits, holds
from panewatch.model import Question, QuestionReply, Request
from panewatch.text.letters import letters

_TABS = re.compile(r" *(?:Ask(?: ·| {2})|←|[☐☒] )")
_ANSWERED_TAB = re.compile(r"☒|✔(?! Submit +→)")
_SUBMIT = "Submit answers"


def check_untouched(shown: Shown, request: Request) -> None:
    """Raises `Unanswerable` unless the request's first question shows, with nothing chosen or typed."""
    questions = request.questions
    if len(_ANSWERED_TAB.findall(_tabs(shown))) > request.questions_before:
        raise Unanswerable(HALF_ANSWERED)
    if not _asks(shown, questions[0]):
        raise Unanswerable(HALF_ANSWERED if any(_asks(shown, each) for each in questions[1:]) else CHANGED)
    if not _Page(questions[0]).on(1)(shown):
        raise Unanswerable(HALF_ANSWERED)


def question_steps(pane: Pane, shown: Shown, request: Request, replies: Sequence[QuestionReply]) -> list[Step]:
    questions = request.questions
    if len(replies) != len(questions):
        raise Unanswerable(f"It asks {len(questions)} questions, and needs an answer to each.")
    steps = [step for pair in zip(questions, replies, strict=True) for step in _answer(pane, shown, *pair)]
    if request.questions_after:
        return steps
    if (count := request.questions_before + len(questions)) > 1 or "✔ Submit" in _tabs(shown):
        steps.append(pane.step(lambda now: _reviews(now, replies, count), "1"))
    # An answer that is one digit does nothing but close the dialog.
    return [steps[0]._replace(may_repeat=True)] if len(steps) == 1 else steps


def _answer(pane: Pane, first: Shown, question: Question, reply: QuestionReply) -> list[Step]:
    labels = [option.label for option in question.options]
    if unknown := [label for label in reply.options if label not in labels]:
        raise Unanswerable(f"“{unknown[0]}” is not one of the options: {'; '.join(labels)}")
    chosen = {labels.index(label) + 1 for label in reply.options}
    count = len(chosen) + bool(reply.text)
    if not count or (count > 1 and not question.takes_several):
        raise Unanswerable(f"“{question.text}” takes {'at least ' * question.takes_several}one answer.")
    if reply.text and any(OLD_FEEDBACK.match(item.text) for item in first.menu.items):
        raise Unanswerable("This version of the client takes no pasted words in a question. Choose an option.")
    if not fits(reply.text, first):
        raise Unanswerable("The words would not fit in its pane, so they could not be checked. Shorten them.")
    page, own = _Page(question), len(labels) + 1
    if question.takes_several:
        return _tick(pane, page, chosen, reply.text)
    number = own if reply.text else min(chosen)
    if _asks(first, question) and first.menu.item(number) and not first.menu.is_partial:
        steps = [pane.step(page.on(1), str(number))]
    else:  # No key is sent for a row that has not been seen.
        steps = [pane.step(page.on(at), "Down") for at in range(1, number)]
        steps += [] if reply.text else [pane.step(page.on(number), "Enter")]
    if reply.text:
        steps += [pane.step(page.on(own), text=reply.text), pane.step(page.on(own, words=reply.text), "Enter")]
    return steps


def _tick(pane: Pane, page: "_Page", chosen: set[int], words: str) -> list[Step]:
    """Goes down every row, so that each tick is seen even where the list scrolls."""
    steps = []
    ticked: frozenset[int] = frozenset()
    own = len(page.question.options) + 1
    for number in range(1, own + 1):
        typed = words if number == own else ""
        if number in chosen or typed:
            steps.append(pane.step(page.on(number, ticked), "" if typed else "Space", typed))
            ticked |= {number}
        steps.append(pane.step(page.on(number, ticked, typed), "Down"))
    return [*steps, pane.step(page.on(0, ticked, words), "Enter")]


class _Page:
    def __init__(self, question: Question) -> None:
        self.question = question

    def on(self, number: int, ticked: frozenset[int] = frozenset(), words: str = "") -> Check:
        """Checks for this question with the highlight on `number` (0 for its button), and just this much entered."""
        own = len(self.question.options) + 1

        def is_right(item: Item) -> bool:
            if not item.number or item.number > own:
                return True
            if item.is_ticked != (item.number in ticked if self.question.takes_several else None):
                return False
            if item.number == own:
                return holds(item, words) if words else bool(OWN_WORDS.fullmatch(item.text))
            return _is_option(item, self.question.options[item.number - 1].label)

        def check(now: Shown) -> bool:
            # Words that were typed may have pushed the question off the pane, but they tell this dialog from any other.
            is_known = _asks(now, self.question) or (bool(words) and bool(now.menu.item(own)) and not _tabs(now))
            is_on = now.menu.current is not None and now.menu.current.number == number
            return is_known and is_on and all(map(is_right, now.menu.items))

        return check


def _tabs(shown: Shown) -> str:
    return next((row for row in shown.menu.head[:1] if _TABS.match(row)), "")


def _asks(shown: Shown, question: Question) -> bool:
    """Whether the pane shows this question: all of it, or its end where the rest is off the top."""
    drawn, asked = _letters("".join(shown.menu.head)), _letters(question.text)
    is_asked = (
        drawn.endswith(asked) if _tabs(shown) else bool(drawn) and (asked.endswith(drawn) or drawn.endswith(asked))
    )
    offered = [
        (item, question.options[item.number - 1])
        for item in shown.menu.items
        if 0 < item.number <= len(question.options)
    ]
    return is_asked and all(_is_option(item, option.label) for item, option in offered)


def _is_option(item: Item, label: str) -> bool:
    return _letters(item.text).startswith(_letters(label))


def _reviews(shown: Shown, replies: Sequence[QuestionReply], count: int) -> bool:
    """Whether it is the last page, with `count` answers and these among them, as far as it is on the pane."""
    if not holds(shown.menu.current, _SUBMIT) or shown.menu.items[0] != shown.menu.current:
        return False
    if count > len(replies) and len(_ANSWERED_TAB.findall(_tabs(shown))) != count:
        return False
    listed = _letters("".join(shown.menu.head))
    wanted = replies if _tabs(shown) else ()
    return all(_letters(each) in listed for reply in wanted for each in (*reply.options, reply.text))


def _letters(text: str) -> str:
    return letters(squeezed(text))
