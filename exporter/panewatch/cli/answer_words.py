"""Turns the words of `panewatch answer` into a reply to what is asked."""

import re
from collections.abc import Sequence

from msgspec import Struct

from panewatch.cli.naming import folded
from panewatch.errors import UserError
from panewatch.model import REASONS, Option, Question, QuestionReply, Reply, ReplyForm, State

_YES_OR_NO = re.compile(r"\s*(yes|no)(?:[,:;.!]*$|[,:;.!]*\s+(.*))", re.IGNORECASE | re.DOTALL)
# As feedback on a plan these would reject it, which is the opposite of what was meant.
_ASSENT = re.compile(
    r"\W*(?:y|yea?h?|yep|ok(?:ay)?|sure|fine|approved?|accept(?:ed)?|go(?: ahead| on)?|proceed|continue|do it|lgtm"
    r"|(?:looks|sounds) good|\d)\W*",
    re.IGNORECASE,
)
# The kinds of need at which the agent has put something to the person, so that a plain yes or no is a reply.
_ASKS_IN_PROSE = ("asked", "blocked")


class _Offer(Struct, frozen=True):
    options: tuple[Option, ...] = ()
    questions: tuple[Question, ...] = ()


class Asked(Struct, frozen=True, kw_only=True, rename="camel"):
    """What the command needs of a need, as `/api/needs` gives it. An agent with none has no `id` and no `kind`."""

    agent: str
    id: str = ""
    kind: str = ""
    text: str = ""
    mark: str = ""
    request: _Offer | None = None
    reply_forms: tuple[ReplyForm, ...] = ()
    cannot_answer: str | None = None

    @property
    def is_dialog(self) -> bool:
        return self.kind in REASONS[State.WAITING] or bool(self.request and self.request.options)


def begins_with_yes_or_no(words: Sequence[str]) -> bool:
    return _YES_OR_NO.fullmatch(" ".join(words)) is not None


def reply_from(words: Sequence[str], asked: Asked, is_text: bool) -> Reply:
    """Only the word yes by itself, or a whole label, ever approves anything."""
    whole, offer, forms = " ".join(words), asked.request or _Offer(), asked.reply_forms
    verdict = None if is_text else _YES_OR_NO.fullmatch(whole)
    word, rest = (verdict[1].lower(), verdict[2] or "") if verdict else ("", "")
    if not asked.is_dialog:
        if word and asked.kind not in _ASKS_IN_PROSE:
            raise UserError(
                f"{asked.agent} has no open dialog or question, so nothing was typed."
                " To send that as a prompt, add --text."
            )
        return Reply(text=whole)
    if offer.questions:
        return _to_questions(words, offer.questions, is_text, declines=(word, rest) == ("no", "") and "no" in forms)
    if word in forms and not rest:
        return Reply("yes" if word == "yes" else "no")
    if not is_text and (label := _label(whole, offer.options)):
        return Reply(options=(label,))
    if word == "no":
        return Reply("no", text=rest)
    if not word and "text" in forms:
        return Reply(text=whole)
    if not word and asked.kind == "plan" and "no_with_words" in forms and (is_text or not _ASSENT.fullmatch(whole)):
        return Reply("no", text=whole)
    plain = [{"no_with_words": "no WORDS"}.get(form, form) for form in forms if form not in ("option", "text")]
    choices = "; ".join([*plain, *(f'"{each.label}"' for each in offer.options if "option" in forms)])
    raise UserError(f"That does not answer the dialog of {asked.agent}, so nothing was typed. Give one of: {choices}.")


def _to_questions(words: Sequence[str], questions: Sequence[Question], is_text: bool, declines: bool) -> Reply:
    if declines and not (len(questions) == 1 and _labels(words, questions[0].options)):
        return Reply("no")
    if len(questions) > 1 and len(words) != len(questions):
        listed = " ".join(f"({number}) {each.text}" for number, each in enumerate(questions, 1))
        raise UserError(f"It asks {len(questions)} questions. Give one REPLY for each, in quotes: {listed}")
    answers = []
    for question, given in zip(questions, [[word] for word in words] if len(questions) > 1 else [words], strict=True):
        labels = () if is_text else _labels(given, question.options)
        answers.append(QuestionReply(labels, "" if labels else " ".join(given)))
    return Reply(questions=tuple(answers))


def _labels(words: Sequence[str], options: Sequence[Option]) -> tuple[str, ...]:
    """The labels that the words name: all as one, one each, or between commas. Empty if anything is left over."""
    whole = " ".join(words)
    for parts in ([whole], words, whole.split(",")):
        if all(labels := [_label(part, options) for part in parts]):
            return tuple(labels)
    return ()


def _label(text: str, options: Sequence[Option]) -> str:
    fits = [each.label for each in options if each.label == text]
    fits = fits or [each.label for each in options if _comparable(each.label) == _comparable(text)]
    if len(set(fits)) > 1:
        raise UserError(f"{text!r} could mean several options. Give one exactly: {'; '.join(fits)}.")
    return fits[0] if fits else ""


def _comparable(text: str) -> str:
    """A keyboard has no typographic apostrophe, and a label may."""
    return " ".join(folded(text).replace("\u2019", "'").split())
