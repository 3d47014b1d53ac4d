"""Tells whether an answer says that work is left, that it means to go on, or that it waits for something to finish."""

import re

from panewatch.text.answers import languages
from panewatch.text.answers.patterns import DONE, pattern
from panewatch.text.sentences import Form, Sentence

_WORK_IS_OPEN = pattern(rf"""
    (?:\bnot|n't)_(?:yet_|quite_|fully_|all_|been_|actually_|really_){{0,3}}(?:{DONE}|implemented|fixed|started)\b
      (?!_(?:on|by|for)_)
    |\b(?:haven't|hasn't|have_not|has_not)_[^.]{{0,60}}_yet\b
    |\b(?:is|are)(?:_not|n't)(?:_yet)?\W*$|\b(?:is|are|comes?)_(?:up_)?next\W*$
    |\b(?:is|are|remains?)_(?:still_)?(?:incomplete|unfinished|in_progress|outstanding|pending)\b
    |\b(?:partially|partly|almost|nearly|mostly|half)_(?:{DONE}|implemented)\b
    |\bstill_(?:fails?|failing|broken|red|needs?_(?:to|work)|have_to|to_do|working_on|waiting|missing|running)\b
    |\b(?:\d+|one|two|three|some|several|a_few)_(?:\w+_)?tests?_(?:are_|is_)?(?:fails?|failing)\b
    |\b(?:tests|build)_(?:are|is)_(?:failing|broken|red)\b|^(?:the_)?tests_fail\b|\b[1-9]\d*_failed\b(?!_\w)
    |\bi(?:_was|'m)?(?:_could_?n[o']t|_can(?:no|')t|_unable_to|n't_able_to)_(?:finish|complete|fix|implement|continue)\b
    |\bi'm_(?:blocked|stuck)|^❌
    |\b(?:tasks?|items?|steps?|work|\d+|two|three)_(?:still_|are_|more_)?(?:remains?|remaining|left|to_go)(?:_to_|$|[^\w_])
    |^\W{{0,4}}(?:(?:what(?:'s)?_|still_)?(?:remaining|remains|left)(?:_(?:work|tasks?|items?|steps?|to_do))?|to_?do
      |in_progress|pending|blocked|blockers?|not_yet)(?::|$)""")
_OPEN_MARK = pattern(r"^\[_\]|[⏳🚧☐⬜]|[|│]_(?:pending|in_progress|todo|blocked)_[|│]")
# These turn a report of open work into its opposite, into history, or into an account of what the code does.
_NOT_OPEN = pattern(r"""\b(?:no|nothing|none|0|zero|were|was|previously|before|at_first|initially
    |pre-?existing|unrelated|if|when|whether|while|until|(?:that|which)_(?:are|have))\b""")
_GOES_ON = pattern(r"""
    \b(?:i'll|i_will|i'm_going_to|i_need_to|let_me|let's)_
      (?!know|leave|stop|be_|keep_|(?:now_)?wait_for_your|sum|recap|explain)
    |\bnext(?:,(?!_you)|_up|_i\b)|\bmoving_on\b|\bto_move_on\b
    |^\W{0,4}(?:next:_)?(?:starting|continuing|proceeding|working_on)\b
    |(?:^|,_)now_(?:for|on_?to|to|(?!\w*thing|show|us|work|pass|return)\w+ing|the_\w+\.$)|\bi'm_now_\w+ing
    |\b(?:continue|proceed|start|go_on)_(?:with_|to_|on_)?(?:the_(?:next|rest|remaining)|(?:step|phase|part|task)_\w+)""")
_OFFER = pattern(r"""\b(?:if_you|if_\w+_(?:want|need)|let_me_know|say_the_word|tell_me|once_you|when_you
    |just_say|future|next_time|from_now_on)""")
_WAITS = pattern(r"""(?:^\W{0,4}|\bi'm_|\bi_am_|\bstill_|\bnow_|[,—–]_?)waiting_(?:on|for)\b
    |\b(?:is|are|'s)_(?:still_|now_)?running_in_the_background|^(?:the_)?\w+_(?:is|are)_(?:still_|now_)running\b
    |\bi'll_(?:report|check)_back|\bi'll_(?:let_you_know|be_notified|update_you)""")
_CLOSING = 2  # the sentences in which an agent says what it will do next


def leaves_work(said: list[Sentence], done_at: int | None) -> bool:
    """`done_at` is the place where it says that it is done. A plan from before that has been carried out."""
    start = max(done_at or 0, len(said) - _CLOSING)
    plans = (each.text for each in said[start:] if each.form is not Form.ITEM and not _OFFER.search(each.text))
    if any(_GOES_ON.search(text) or _WAITS.search(text) for text in plans):
        return True
    # The items of a summary describe the code, in which much may be "pending" or "not implemented".
    return any(_OPEN_MARK.search(text) or (form is not Form.ITEM and _is_open(text)) for text, form in said)


def _is_open(text: str) -> bool:
    return bool(languages.OPEN_WORK.search(text)) or any(
        (found := _WORK_IS_OPEN.search(clause)) and not _NOT_OPEN.search(clause, 0, found.end() + 8)
        for clause in re.split(r"; |,? but ", text)
    )
