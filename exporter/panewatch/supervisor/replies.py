"""Checks that a person's reply fits what was asked, and that no step does more than the reply says."""

import re
from collections.abc import Sequence

from panewatch.clients.answering import Step
from panewatch.errors import UserError
from panewatch.model import Option, Question, QuestionReply, Reply, ReplyForm, Request
from panewatch.printable import printable
from panewatch.supervisor.keys import CONTROL_CHARACTER
from panewatch.supervisor.pane import Held

_CHOOSES_NOTHING = frozenset(("Escape", "Tab", "Up", "Down", "Left", "Right"))
_FORM_NAMES: dict[ReplyForm, str] = {
    "yes": "yes",
    "no": "no",
    "no_with_words": "no with words",
    "option": "an option",
    "text": "free text",
}


def fitted(reply: Reply, request: Request, forms: Sequence[ReplyForm], max_length: int) -> Reply:
    """The reply with plain text and the client's own labels. A lone question's answer is given in both its places."""
    text = _plain(reply.text, max_length)
    if reply.choice:
        if reply.options or reply.questions or (text and reply.choice == "yes"):
            raise UserError("A yes stands alone, and a no takes only words. Give one answer.")
        _check_form("no_with_words" if text else reply.choice, forms)
        return Reply(reply.choice, text=text)
    if not (text or reply.options or reply.questions):
        raise UserError(f"The answer is empty. Give {_listed_forms(forms)}.")
    if request.questions:
        if reply.questions and (text or reply.options):
            raise UserError("Give the answers either in `questions`, or in `options` and `text`.")
        given = reply.questions or (QuestionReply(reply.options, text),)
        if len(given) != len(request.questions):
            raise UserError(f"Give one answer for each question: it asks {len(request.questions)}, not {len(given)}.")
        answers = tuple(_answer(*pair, forms, max_length) for pair in zip(given, request.questions, strict=True))
        only = answers[0] if len(answers) == 1 else QuestionReply()
        return Reply(options=only.options, text=only.text, questions=answers)
    if reply.questions or (reply.options and text) or len(reply.options) > 1:
        raise UserError(f"It takes a single answer. Give {_listed_forms(forms)}.")
    _check_form("option" if reply.options else "text", forms)
    return Reply(options=_labels(reply.options, request.options), text=text)


def check_widening(step: Step, previous: Step | None, offered: Sequence[Option], reply: Reply) -> None:
    """Raises `Held` if the step might pick an option that widens permissions, unless the reply names that option."""
    unchosen = {each.label for each in offered if each.effect == "widens" and each.label not in reply.options}
    if not unchosen or step.text or step.key in _CHOOSES_NOTHING:
        return
    if step.key.isdecimal():
        picked = {step.picks, *(each.label for number, each in enumerate(offered, 1) if str(number) == step.key)}
        is_safe = unchosen.isdisjoint(picked)
    elif step.picks:
        is_safe = step.picks not in unchosen
    else:
        is_safe = step.key == "Enter" and previous is not None and bool(previous.text)
    if not is_safe:
        raise Held("the key might pick an option that widens permissions, which you did not choose")


def described(reply: Reply) -> str:
    """The reply in a line."""
    said = "; ".join(", ".join(filter(None, (*each.options, each.text))) for each in reply.answers)
    return ": ".join(filter(None, (reply.choice, said)))


def _answer(given: QuestionReply, question: Question, forms: Sequence[ReplyForm], max_length: int) -> QuestionReply:
    labels, text = _labels(given.options, question.options), _plain(given.text, max_length)
    count = len(labels) + bool(text)
    if not count or (count > 1 and not question.takes_several):
        raise UserError(f"{question.text[:200]!r} takes {'an' if not count else 'just one'} answer. Give one.")
    if labels:
        _check_form("option", forms)
    if text:
        _check_form("text", forms)
    return QuestionReply(labels, text)


def _labels(given: Sequence[str], offered: Sequence[Option]) -> tuple[str, ...]:
    """A label is taken as it is, or in the form in which it was shown."""
    labels = []
    for wanted in given:
        fits = [each.label for each in offered if each.label == wanted]
        fits = fits or [each.label for each in offered if printable(each.label) == wanted]
        if len(fits) != 1:
            listed = "; ".join(each.label for each in offered)
            problem = "is the label of several options" if fits else "is not one of its options"
            raise UserError(f"{wanted[:200]!r} {problem}. " + (f"It offers: {listed}." if listed else "It has none."))
        labels += fits
    return tuple(dict.fromkeys(labels))


def _plain(text: str, max_length: int) -> str:
    text = re.sub("\r\n?", "\n", text).expandtabs(4).strip()
    if found := CONTROL_CHARACTER.search(text):
        raise UserError(f"The text holds the control character U+{ord(found[0]):04X}. Take it out.")
    if len(text) > max_length:
        raise UserError(f"The text has {len(text)} characters, and `max_length` is {max_length}. Shorten it.")
    return text


def _check_form(form: ReplyForm, forms: Sequence[ReplyForm]) -> None:
    if form not in forms:
        raise UserError(f"It cannot be answered with {_FORM_NAMES[form]}. Give {_listed_forms(forms)}.")


def _listed_forms(forms: Sequence[ReplyForm]) -> str:
    *others, last = (_FORM_NAMES[form] for form in forms)
    return f"{', '.join(others)} or {last}" if others else last
