"""Tells whether an answer ends by asking the person for something, with a question mark or without."""

import re
from enum import IntEnum
from itertools import pairwise

from panewatch.text.answers import languages
from panewatch.text.answers.patterns import pattern, without_lead_in
from panewatch.text.sentences import Form, Sentence


class Ask(IntEnum):
    """What an answer wants of the person, from least to most."""

    NOTHING = 0
    ACTION = 1  # something to do, with no report back: "Please restart the server."
    HANDOVER = 2  # an offer that only finished work allows: "Want me to push it?"
    OFFER = 3  # a question that needs no reply if the work is finished: "Want me to add a test?"
    REQUEST = 4


_MAX_REMARKS = 3  # the sentences that may follow a question, its options apart
_QUESTION_MARK = re.compile(r"(?:[?？؟\u037e]|(?<=[α-ώ]);)(?:[^\w(]{0,10}+| ?\([^()]{0,200}+\)\W{0,3}+)$|¿")
_LABEL = r"(?:[^:]{1,40}:_|[^,—–]{1,60}(?:,_|_?[—–]_?|_-_))?"
# Its options follow in a list, and often no question mark does.
_OPEN_QUESTION = pattern(rf"""{_LABEL}(?:(?:would|do|could|can)_you|want_(?:me_)?to
    |(?:should|shall)_(?:i|we|it|the|this)
    |(?:which|what|how)_(?:\w+_){{0,3}}(?:(?:would|do)_you|should_(?:i|we)))\b.*:$""")
_TO_THE_READER = pattern(r"""\b(?:(?:do|would|could|can|will|did|are|have|were)_you|want_(?:me|to)
    |(?:should|shall)_(?:i|we)(?=.*\bor\b)|your_(?:prefer\w*|call|choice|take))\b|^(?:\w+_){0,2}questions?(?:_for_you)?:""")
_LEAVE = pattern(r"\b(?:should|shall)_(?:i|we)\b")
_HEADS_QUESTIONS = pattern(r"""\W{0,4}(?:\w+_){0,3}(?:questions?|decisions?_needed)
    (?:_(?:for|to|before)_[\w_]{1,30})?:?$""")
_PERSONAL = pattern(r"\b(?:you|your|i|we|me|which|ok(?:ay)?|proceed|right|good|acceptable|sense|thoughts|prefer\w*)\b")
# The writer answers these itself, unless they speak of a person.
_RHETORICAL = pattern(r"(?:why|how|what|where|when|the|does|is|was|warum|wieso|pourquoi|por_qué|почему)\b|为什么|なぜ")
_SELF_ANSWER = pattern(r"(?:yes|no|nope|because|not_(?:yet|really|quite)|ja|nein|weil)(?:$|[^\w_]|_(?<=because_))")
_RECALLED = pattern(r"\b(?:asked|asks|wondered|your_question)\b")

_OFFERS = pattern(rf"""{_LABEL}(?:(?:do_you_)?(?:want|need)_(?:me_)?to|would_you_like(?:_me)?(?:_to)?
    |(?P<leave>(?:shall|should|can|may)_i|ready_(?:for_me_)?to|ok_to))\b""")
_ANYTHING_ELSE = pattern(r"(?:is_there_|(?:do_you_)?need_|can_i_help_with_)?anything_else\b")
_HANDING_OVER = pattern(r"_(?:commit|push|(?:open|create|make)_(?:an?|the)_(?:\w+_)?(?:pr|pull_request|commit))\b")
_FOLLOW_UP = pattern(r"""_(?:go_ahead_and_)?(?:add|write|document|update|run|test|verify|check|mark|create|file|open
    |post|reply|explain|show|walk|summari[sz]e|look|clean|tidy|commit|push|see|an?)\b""")
_ADDITION = pattern(r"\b(?:also|too|as_well|additional|any_other|anything_else|further)\b")
_CHOICE = pattern(r"\b(?:or|which|instead|either|first|before)\b")
# Whatever has been done so far, these ask leave to do the work itself, or something that cannot be undone.
_THE_WORK_ITSELF = pattern(r"""\b(?:proceed|continue|go_(?:on|with)|keep_going|move_(?:on|to)|implement\w*|start
    |begin|apply|execute|fix|address|tackle|try|investigate|revert|delete|drop|overwrite|force
    |do_(?:it|that|this|so)|make_(?:this|that|these|those|the)|next|remaining|rest|prod|production)\b""")

_CLAUSE_START = r"(?:^|[,;:—–]_?|_-_|_(?:and|then|or|so)_)(?:(?:please|just|now|then|and)_){0,2}"
_THEN_I = r"(?:and|then)_i(?:'ll|_will|_can)\b"
_REQUEST = pattern(rf"""
    {_CLAUSE_START}(?:
      (?:tell|show|send|give|ping)_me\b(?!_(?:if|a_shout))|report_back|get_back_to_me
      |let_me_know_(?:which|what(?!_else|_you_think)|how(?!_else|_(?:it|that)_goes)|whether|once|where|your|the
        |when(?!_you(?:'d|_want|_need)))\b
      |let_me_know,?_and_i|(?:reply|respond|answer)_(?:with|CITED|yes)|(?:type|say)_(?:approved?|yes|done|continue|go)\b
      |(?:type|say)_CITED_(?:to_(?:continue|proceed|confirm|approve)|when|once|if|or\b|{_THEN_I})
      |(?:paste|share|send)_(?:it_here|what
        |(?:the|its|that|your)_(?:\w+_){{0,2}}(?:output|errors?|logs?|results?|trace|message)\b)
      |(?:pick|choose|select)(?::|_(?:one|an_option|which|a_number|between|\w+_or)\b)
      |confirm_(?:and_i|to_(?:proceed|continue)|which|whether))
    |^(?:before_i\b[^,]*,_)?(?:confirm|approve|decide|specify)_(?!with\b)|\bbefore_i_(?:continue|proceed|go_on)\W*$
    |\bplease_(?:\w+_and_)?(?:confirm|provide|share|paste|send|choose|pick|select|specify|clarify|approve|advise|reply
      |answer|decide)\b
    |\b(?:and|so)_(?:then_)?let_me_know\b(?!_if_(?:you|any|there))
    |^i(?:'ll|_will)?_(?:still_|just_)?need_(?:you_to|your|to_know)\b
    |\bto_(?:continue|proceed|go_on|finish),?_i(?:'ll|_will)?_need\b
    |\bi(?:'ll|_will)?_need_(?:\w+_){{0,8}}from_you\b|^(?:it's_)?(?:your_call|up_to_you)\b
    |\b(?:wait(?:ing)?_(?:for|on)|awaiting)_(?:you|your(?!_next))\b
    |(?:^|\bi'm_|\bi_am_)(?:waiting_for|awaiting)_(?:approval|confirmation)
    |^(?:once|when|after)_you\b.*,_(?:then_)?i(?:'ll|_will|_can)_(?:continue|proceed|verify|re-?run|retry|finish)
    |^(?:check|run|set|add|log|sign|unlock|open|restart|click|try|paste|enable|grant|review)\b.*\b{_THEN_I}""")
_ASKS_LEAVE = pattern(r"""\blet_me_know_if_(?:
    (?:you(?:'d|_would)?_(?:want|like)_(?:me_)?to|i_should)_(?:proceed|go_ahead|continue)
    |.*\bi(?:'ll|_will)_(?:continue|proceed))""")
_ACTION = pattern(r"^please_(?!note|be_|keep_|let_me|feel|see|refer|remember|do_?n|ignore)\w")
_CONDITIONAL = pattern(
    r"^(?:if|should_you|in_case|otherwise|feel_free)\b|\bif_you(?:'d|_would)?_(?:want|like|need|prefer)"
)


def asked_for(said: list[Sentence]) -> Ask:
    closing = _closing(said)
    asks = [_asked_in(said, index) for index in closing]
    if _has_earlier_question(said[: closing[0]] if closing else said) or _has_listed_questions(said):
        return Ask.REQUEST
    return max(asks, default=Ask.NOTHING)


def has_open_question(said: list[Sentence]) -> bool:
    """Whether there is a question anywhere that may be the reader's to answer."""
    return any(
        form is Form.PROSE and _is_question(text) and _wants_answer(text, form, following)
        for (text, form), following in pairwise(said)
    )


def _closing(said: list[Sentence]) -> range:
    """The last sentences, with the lists and code among them."""
    remarks = 0
    for index in reversed(range(len(said))):
        text, form = said[index]
        remarks += form is Form.PROSE
        if remarks > _MAX_REMARKS or (form is Form.HEADING and index < len(said) - 1 and not _is_question(text)):
            return range(index, len(said))
    return range(len(said))


def _asked_in(said: list[Sentence], index: int) -> Ask:
    text, form = without_lead_in(said[index].text), said[index].form
    following = _following(said, index)
    has_options = form is not Form.ITEM and following is not None and following.form is Form.ITEM
    if _is_question(said[index].text):
        if following and not _wants_answer(text, form, following):
            return Ask.NOTHING
        return Ask.REQUEST if has_options else _kind_of_question(text)
    if has_options and (_OPEN_QUESTION.match(text) or languages.OPEN_QUESTION.search(text)):
        return Ask.REQUEST
    if form is Form.ITEM and following:
        return Ask.NOTHING
    if _ASKS_LEAVE.search(text) or (_REQUEST.search(text) and not _CONDITIONAL.search(text)):
        return Ask.REQUEST
    if languages.REQUEST.search(text) and not languages.IF.search(text):
        return Ask.REQUEST
    return Ask.ACTION if _ACTION.match(text) else Ask.NOTHING


def _following(said: list[Sentence], index: int) -> Sentence | None:
    """The next sentence, past a mere label such as "Options:"."""
    after = said[index + 1 : index + 3]
    is_label = len(after) == 2 and after[0].text.endswith((":", "：")) and after[1].form is Form.ITEM
    return after[is_label] if after else None


def _is_question(text: str) -> bool:
    # Half an emoji is read as a lone question mark.
    return len(text) > 1 and bool(_QUESTION_MARK.search(text) or languages.QUESTION_ENDING.search(text))


def _wants_answer(text: str, form: Form, following: Sentence) -> bool:
    """Whether a question that the answer does not end with is the reader's to answer."""
    if _RECALLED.search(text) or (following.form is Form.PROSE and _SELF_ANSWER.match(following.text)):
        return False
    if form is not Form.PROSE:
        return bool(_TO_THE_READER.search(text) or (form is Form.ITEM and _LEAVE.search(text)))
    return following.form is Form.ITEM or bool(_PERSONAL.search(text)) or not _RHETORICAL.match(text)


def _kind_of_question(question: str) -> Ask:
    if _ANYTHING_ELSE.match(question):
        return Ask.REQUEST if "before" in question else Ask.OFFER
    if languages.OFFER.search(question):
        return Ask.REQUEST if languages.CHOICE.search(question) else Ask.HANDOVER
    if not (offer := _OFFERS.match(question)) or _CHOICE.search(question):
        return Ask.REQUEST
    is_addition = _ADDITION.search(question)
    if _THE_WORK_ITSELF.search(question) and not is_addition:
        return Ask.REQUEST
    if _HANDING_OVER.match(question, offer.end()):
        return Ask.HANDOVER
    # "Should I …?" is as often a doubt about the work as an offer.
    is_follow_up = not offer["leave"] and _FOLLOW_UP.match(question, offer.end())
    return Ask.OFFER if is_addition or is_follow_up else Ask.REQUEST


def _has_earlier_question(said: list[Sentence]) -> bool:
    """Whether the reader is asked something further up, where a summary may follow it."""
    return any(
        form is Form.PROSE
        and _is_question(text)
        and _TO_THE_READER.search(text)
        and not _RECALLED.search(text)
        and _kind_of_question(without_lead_in(text)) is Ask.REQUEST
        for text, form in said
    )


def _has_listed_questions(said: list[Sentence]) -> bool:
    """Whether a question stands under such words as "Two questions for you:"."""
    is_headed = False
    for text, form in said:
        if is_headed and form is not Form.HEADING and _is_question(text):
            return True
        if form is Form.HEADING or (form is Form.PROSE and (text.endswith(":") or not is_headed)):
            is_headed = bool(_HEADS_QUESTIONS.match(text))
    return False
