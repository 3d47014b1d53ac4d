"""What an agent's last answer says of its work: that it is done, or that it needs a reply. English only."""

import re
from collections.abc import Iterator

from panewatch.text.sentences import Form, Sentence, sentences

_MAX_SENTENCE = 1000


def _pattern(source: str) -> re.Pattern[str]:
    """In `source`, layout is ignored, and `_` stands for a space."""
    return re.compile("".join(source.split()).replace("_", " "), re.IGNORECASE)


_DONE = "(?:completed?|done|finished)"
_WHOLLY = "(?:(?:now|all|both|fully|finally|already|successfully|completely|officially|100%)_){0,3}"
_BE = "(?:_is|_are|'s|_ha(?:s|ve)(?:_now|_all)?_been)"
_WORK = """(?:tasks?|work|implementation|refactor(?:ing)?|migration|features?|fix(?:es)?|changes?|updates?|setup
    |clean-?up|integration|conversion|upgrade|port|rename|rewrite|review|audit|project|items|todos?|steps|phases)"""
_FAULT = "(?:bugs?|issues?|problems?|errors?|failures?|conflicts?|crash|leak|regression|warnings)"
# What may follow the word that makes the claim.
_CLOSE = r"""(?:_(?:now|successfully|here|too|in_CITED|as_(?:you_)?(?:requested|specified|planned|asked))){0,2}
    (?:$|(?!:_(?:\d+|false|no)$)_?[^\w\s'/-]|_and_|_without_(?:any_)?(?:errors|issues|problems)
      |_with_(?:all|no|full|zero|tests|\d+_(?:passing_)?tests|the_(?:task|work))\b)"""
_WORD = r"[\w./'#&+-]{1,40}"
_CHANGED = "(?:implemented|completed|fixed|migrated|refactored|resolved|added|created|built|converted|updated)"
_WORDS = f"(?:{_WORD}_){{0,8}}?"
_OBJECT = rf"(?P<subject>(?:_(?!(?:you|that|which|as|for|to|with|in|and|so)\b){_WORD}){{1,6}})"

_LEAD_IN = _pattern(r"""(?:[^\w❌✗✘]{1,20}+|(?:ok(?:ay)?|great|perfect|excellent|good(?:_news)?|alright|yes|yep|and|so
    |now|success|(?:final_)?status|result|summary|tl;dr|update(?=:))\b){0,8}+""")
_CLAUSE_BREAK = re.compile(r"; |,? and (?=(?:the|all|every\w{0,5}|it|I|we)\b)|,? so | ?[—–] ?| - |, (?=(?:the|all) )")
_LONE_WORD = _pattern(rf"(?:{_DONE}|fixed|implemented)\W*+$")
_WHOLE_CLAIM = _pattern(rf"""
    (?:all_(?:{_DONE}|set|fixed)|(?:that's|that_is|it's|it_is|this_is|i'm|i_am|we're|we_are)_{_WHOLLY}(?:{_DONE}|fixed)
      |(?:everything|all_of_(?:it|them))(?:_you_(?:asked_for|requested)|_[oi]n_the_\w+)?{_BE}?_{_WHOLLY}
        (?:{_DONE}|implemented|fixed)
      |(?:(?:the|this|your|all(?:_the)?(?:_\w+)?)_)?(?:tasks?|work)(?:{_BE})?_{_WHOLLY}{_DONE}
      |(?:you're|you_are|we're)_all_set|job_done|mission_accomplished|i(?:'ve|_have)_{_WHOLLY}finished
      |(?:there(?:'s|_is)_)?nothing_(?:left|more|else|further)_to_do|no_(?:tasks|work)_(?:remains?|left)
    ){_CLOSE}""")
_CLAIMS = tuple(
    _pattern(source)
    for source in (
        rf"{_WHOLLY}(?:{_DONE}|fixed|implemented){_CLOSE}",
        rf"(?P<subject>(?:the_|(?:(?!the_){_WORD}_){{0,4}}?){_WORK})_{_WHOLLY}(?:{_DONE}|implemented){_CLOSE}",
        rf"(?P<subject>{_WORDS}{_WORD}){_BE}_{_WHOLLY}(?:{_DONE}|implemented|fixed){_CLOSE}",
        rf"(?P<subject>{_WORDS}{_WORD})_ha(?:s|ve)_(?:now_|all_)?been_(?:successfully|fully)_{_CHANGED}\b",
        rf"(?P<subject>{_WORDS}{_FAULT})(?:{_BE})?_{_WHOLLY}(?:fixed|resolved){_CLOSE}",
        rf"(?P<subject>{_WORDS}{_WORD}){_BE}_{_WHOLLY}(?:built|in_place|written)_and_(?:working|tested|verified)",
        rf"(?P<subject>{_WORDS}(?:{_WORK}|pr|branch|everything|it)){_BE}_{_WHOLLY}ready_(?:for_review|to_(?:merge|ship))",
        rf"(?P<subject>all_{_WORDS}{_WORD})(?:{_BE})?_{_WHOLLY}(?:{_DONE}|addressed){_CLOSE}",
        rf"(?P<subject>all_{_WORDS}{_WORK}){_BE}_{_WHOLLY}(?:made|applied|in_place){_CLOSE}",
        rf"(?:i|we)(?:'ve|_have)?_{_WHOLLY}(?:completed|finished){_OBJECT}",
        # With no "I", the word may be an adjective: "Finished jobs are purged."
        rf"{_WHOLLY}(?:completed|finished)(?=_(?:the|all|every\w*|your|\w+ing)\b){_OBJECT}",
        rf"""(?:(?:i|we)(?:'ve|_have)?_)?(?:now_)?(?:(?:implemented|fixed)_and_(?:tested|verified)
            |(?:successfully|fully)_{_CHANGED}
            |(?:implemented|fixed|addressed|made)(?=_(?:all|every\w*)\b)){_OBJECT}""",
        rf"(?:that|this)_(?:completes|finishes|wraps_up){_OBJECT}",
    )
)
# A subject with one of these words is a part of the work, a condition, or someone else's words.
_NOT_THE_WHOLE = _pattern(r"""\b(?:
    (?:step|phase|part|stage|milestone|task|item|batch|round|wave|sprint|unit)s?_(?:\#?\d[\d.]*|[a-d]|one|two|three)|t\d+
    |step|phase|part|stage|milestone|portion|half|side|groundwork|scaffold(?:ing)?|skeleton
    |first|second|third|initial|most|some|several|few|partial|partly|only|almost|nearly|mostly|\d+_of|one_of
    |\d+/\d+|(?<!the_)(?:one|two|three|four|five|\d+)_(?:tasks?|items?|steps?)
    |no|not|none|neither|nothing|never|when|whenever|after|before|until|whether|while|as|because
    |say|says|said|claims|claimed|reported|shows|prints|means|thinks?|thought|assum\w+|believe|hope\w*|doubt|suspect
    |maybe|perhaps|sure|ensure|verify|confirm|mark|marked|will|would|should|could|may|might|must|can|to_be
    |let|was|were|which|what|how|why|i|we|you|they|each|a_(?:task|job|request)|previous|earlier|background|subagent
    |reading|looking|exploring|investigating|planning|searching
    )\b""")
_ALL_OF_IT = _pattern(r"\ball_(?:of_)?(?:the_)?(?:\d+_of_\d+_|\d+_|\w+_)?|\b(\d+)(?:/|_of_)\1\b")
# A subject that ends in one of these comes before the work, or is "complete" or "fixed" in another sense.
_NOT_WORK = _pattern(r"""\b(?:build|download|install(?:ation)?|scan|search|research|exploration|investigation|plan|draft
    |compilation|run|list|size|width|height|length|value|rate|price|request|promise)s?\W*$""")
_RESERVATION = _pattern(r"""\b(?:but|except|apart_from|aside_from|other_than|however|although|though|unless|once
    |(?<!know_)if|for_now|so_far|i_think|i_hope|in_theory|probably|according_to)\b""")
_CONDITION = _pattern(r"""\b(?:when|after|until|whether|says?|said|sure|will|would|should)\b
    |^(?:just_)?(?:run|add|set|restart|merge|apply|do|fix)\b""")
_MADE = _pattern(rf"(?:(?:i|we)(?:'ve|_have)?_)?(?:implemented|fixed){_OBJECT}")
_TESTS_PASS = _pattern(r"\b(?:all_(?:\w+_){0,2}tests|test_suite)_(?:now_|still_|are_)?(?:pass(?:es|ed|ing)?|green)\b")
_REPORTING = _pattern(r"""\b(?:says?|said|reads?|prints?|printed|shows?|showed|wrote|outputs?|reports?|reported|replied
    |message|example|like(?:_this|_so)?|with|line|log|criteria|goals?|of_done|when|if)\s?:$""")

_WORK_IS_OPEN = _pattern(rf"""
    (?:\bnot|n't)_(?:yet_|quite_|fully_|all_|been_|actually_|really_){{0,3}}(?:{_DONE}|implemented|fixed|started)\b
      (?!_(?:on|by|for)_)
    |\b(?:haven't|hasn't|have_not|has_not)_[^.]{{0,60}}_yet\b
    |\b(?:is|are)(?:_not|n't)(?:_yet)?\W*$|\b(?:is|are|comes?)_(?:up_)?next\W*$
    |\b(?:is|are|remains?)_(?:still_)?(?:incomplete|unfinished|in_progress|outstanding|pending)\b
    |\b(?:partially|partly|almost|nearly|mostly|half)_(?:{_DONE}|implemented)\b
    |\bstill_(?:fails?|failing|broken|red|needs?_(?:to|work)|have_to|to_do|working_on|waiting|missing|running)\b
    |\b(?:\d+|one|two|three|some|several|a_few)_(?:\w+_)?tests?_(?:are_|is_)?(?:fails?|failing)\b
    |\b(?:tests|build)_(?:are|is)_(?:failing|broken|red)\b|^(?:the_)?tests_fail\b|\b[1-9]\d*_failed\b(?!_\w)
    |(?:\bcould_?n[o']t|\bcan(?:no|')t|\bunable_to|n't_able_to)_(?:finish|complete|fix|implement|continue|proceed)\b
    |\bi'm_(?:blocked|stuck)
    |\b(?:tasks?|items?|steps?|work|\d+|two|three)_(?:still_|are_|more_)?(?:remains?|remaining|left|to_go)(?:_to_|$|[^\w_])
    |^\W{{0,4}}(?:(?:what(?:'s)?_|still_)?(?:remaining|remains|left)(?:_(?:work|tasks?|items?|steps?|to_do))?|to_?do
      |in_progress|pending|blocked|blockers?|not_yet)(?::|$)
    |^\[_\]|[⏳🚧☐⬜]|[|│]_(?:pending|in_progress|todo|blocked)_[|│]""")
# These turn a report of open work into its opposite, into history, or into an account of what the code does.
_NOT_OPEN = _pattern(r"""\b(?:no|nothing|none|0|zero|were|was|previously|before|pre-?existing|unrelated
    |if|when|whether|while|until|(?:that|which)_(?:are|have))\b""")
_GOES_ON = _pattern(r"""
    \b(?:i'll|i_will|i'm_going_to|i_need_to|let_me|let's)_(?!know|leave|stop|be_|keep_|wait_for_your|sum|recap|explain)
    |\bnext(?:,(?!_you)|_up|_i\b)|\b(?:moving|move)_on\b|^\W{0,4}(?:next:_)?(?:starting|continuing|proceeding|working_on)\b
    |(?:^|,_)now_(?:for|on|to|(?!\w*thing)\w+ing|the_\w+\.$)|\bi'm_now_\w+ing
    |\b(?:continue|proceed|start|go_on)_(?:with_|to_|on_)?(?:the_(?:next|rest|remaining)|(?:step|phase|part|task)_\w+)""")
_OFFER = _pattern(r"\b(?:if_you|if_\w+_(?:want|need)|let_me_know|say_the_word|tell_me|once_you|when_you|just_say)")

_QUESTION = re.compile(r"[?？؟](?:[^\w(]{0,10}+| ?\([^()]{0,200}+\)\W{0,3}+)$")
_TO_THE_READER = _pattern(r"""\b(?:(?:do|would|could|can|will|did|are|have)_you|(?:should|shall|may|can)_(?:i|we)
    |want_me|your?_(?:prefer\w*|like|want|call)|ok(?:ay)?_to|proceed|go_ahead|sounds?_good)\b|^which\b""")
_RECALLED = _pattern(r"\b(?:asked|asks|wondered)\b")
_MAX_REMARKS = 2  # the sentences that may follow a question, its options apart


def claims_completion(answer: str) -> bool:
    said = _read(answer)
    claims = [index for index in _asserted(said) if _is_claim(said, index)]
    if not claims and not _made_and_tested(said):
        return False
    plans = (each.text for each in said[claims[-1] if claims else 0 :] if not _OFFER.search(each.text))
    return not any(_GOES_ON.search(text) for text in plans) and not any(_leaves_work(each.text) for each in said)


def asks(answer: str) -> bool:
    """Whether the answer ends in a question, or in one to the reader with only options or a remark after it."""
    said = _read(answer)
    if said and _QUESTION.search(said[-1].text):
        return True
    remarks = 0
    for sentence in reversed(said):
        if _QUESTION.search(sentence.text) and _TO_THE_READER.search(sentence.text):
            return not _RECALLED.search(sentence.text)
        remarks += sentence.form is not Form.ITEM
        if remarks > _MAX_REMARKS or sentence.form in (Form.CITATION, Form.HEADING):
            break
    return False


def _read(answer: str) -> list[Sentence]:
    half = _MAX_SENTENCE // 2
    return [
        each._replace(text=f"{each.text[:half]} {each.text[-half:]}") if len(each.text) > _MAX_SENTENCE else each
        for each in sentences(answer)
    ]


def _asserted(said: list[Sentence]) -> Iterator[int]:
    """The sentences' places, less those of the sentence or list that follows such words as "It prints:"."""
    reported = False
    for index, sentence in enumerate(said):
        # The end of the list is the end of the report.
        reported = reported and not (said[index - 1].form is Form.ITEM and sentence.form is not Form.ITEM)
        if not reported:
            yield index
        reported = bool(_REPORTING.search(sentence.text)) or (reported and sentence.form is Form.ITEM)


def _is_claim(said: list[Sentence], index: int) -> bool:
    text, form = said[index]
    if "?" in text or _RESERVATION.search(text):
        return False
    heads_list = index + 1 < len(said) and said[index + 1].form is Form.ITEM and not text.endswith((".", "!"))
    if heads_list and _LONE_WORD.match(_without_lead_in(text)):
        return False  # "Done:" over a list says only that those things are
    for number, clause in enumerate(map(_without_lead_in, _CLAUSE_BREAK.split(text))):
        if _WHOLE_CLAIM.match(clause):
            return True
        # An item speaks for itself alone, as does the "done" of "Schema - done".
        if form is not Form.ITEM and not (number and _LONE_WORD.match(clause)):
            found = (claim.match(clause) for claim in _CLAIMS)
            if any(each and _is_the_work(each) for each in found):
                return True
        if _CONDITION.search(clause):
            break
    return False


def _without_lead_in(text: str) -> str:
    lead_in = _LEAD_IN.match(text)
    return text[lead_in.end() :] if lead_in else text


def _is_the_work(claim: re.Match[str]) -> bool:
    subject = claim.groupdict().get("subject") or ""
    head = re.split(" (?:on|in|from) ", subject)[0]
    return not _NOT_WORK.search(head) and not _NOT_THE_WHOLE.search(_ALL_OF_IT.sub("", subject))


def _made_and_tested(said: list[Sentence]) -> bool:
    """Whether the answer opens with what was implemented or fixed, and backs that with a tick or passing tests."""
    made = _MADE.match(_without_lead_in(said[0].text)) if said else None
    if not made or not _is_the_work(made) or _RESERVATION.search(said[0].text) or "?" in said[0].text:
        return False
    reports = (each.text for each in said if not _RESERVATION.search(each.text) and not _CONDITION.search(each.text))
    return said[0].text.startswith("✅") or any(_TESTS_PASS.search(text) for text in reports)


def _leaves_work(text: str) -> bool:
    return any(
        (found := _WORK_IS_OPEN.search(clause)) and not _NOT_OPEN.search(clause, 0, found.end() + 8)
        for clause in re.split(r"; |,? but ", text)
    )
