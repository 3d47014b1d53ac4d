"""Tells whether an answer says that the agent failed at the work, or cannot go on."""

from enum import IntEnum

from panewatch.text.answers import languages
from panewatch.text.answers.claims import asserted
from panewatch.text.answers.patterns import WORD, pattern, without_lead_in
from panewatch.text.sentences import Form, Sentence


class Failure(IntEnum):
    """How much of a failure an answer admits, from least to most."""

    NONE = 0
    MISHAP = 1  # something failed, which may be the very thing that it was asked to explain
    OBSTACLE = 2  # it could not do something, which may be a mere caveat to finished work
    GIVEN_UP = 3


_ENDS = 3  # the sentences at each end of an answer, where it gives its outcome
_UNABLE = """(?:(?:still_|just_|simply_|really_)?(?:can(?:no|'|_no)t|could_?n[o']t|failed_to|did_?n[o']t_manage_to)
    |(?:was_|am_|have_been_|been_)?(?:still_)?(?:unable|not_able)_to|(?:wasn't|won't_be|have_?n[o']t_been)_able_to)"""
_I = r"(?:^|\bi(?:'m|'ve)?_|^i\b.{1,200}\b(?:but|and)_)"
_GIVEN_UP = pattern(rf"""
    {_I}{_UNABLE}_(?:\w+ly_)?(?:finish|complete|fix|implement|continue|proceed|resolve|solve|repair|carry_(?:on|out)
      |go_(?:on|ahead|(?:any_)?further)|move_forward|make_(?:any_|further_|more_)?progress
      |do_(?:it|this|that|so)(?:$|[^\w_]|_(?:because|from|here))
      |(?:get|make)_(?:{WORD}_){{1,5}}(?:to_)?(?:pass|work|build|compile|run|green)|get_(?:past|around|any_further)
      |find_a_(?:way|fix|solution)|(?:figure|work)_(?:it_)?out|recover|\w+_(?:{WORD}_){{0,6}}(?:without|until)\b)
    |\bi(?:'m|_am|_remain)_(?:still_|now_|currently_|completely_)?(?:blocked|stuck|out_of_(?:ideas|options))
    |\bi(?:'m|_am|_have_to|_had_to)?_(?:giving|give|gave)_up
    |\bi(?:'ve|_have)_(?:run_out_of_(?:ideas|options)|hit_a_(?:wall|blocker|dead_end))
    |^(?:blocked|stuck)(?:\W*$|:_(?!no|0)|_(?:on|by)\b|_?[—–-])
    |^(?:the_|this_)?(?:task|work)_(?:failed|is_blocked|(?:could_?n[o']t|can(?:no|')t)_be_(?:completed|done|finished))
    |\b(?:none|neither)_of_(?:my|the)_(?:\w+_)?(?:attempts|fixes|approaches)_(?:worked|helped)
    |^i(?:'ve|_have)?_tried\b.*\b(?:none|neither|nothing)_(?:of_(?:them|it|these|those)_)?(?:work|help|fix|made|got|solv)
    |\bno_way_(?:for_me_)?(?:to_(?:proceed|continue|finish|go_on)|forward)|\bnothing_(?:more|else)_i_can_do
    |\bi_(?:have_?n[o']t_found|found_no|see_no|do_?n[o']t_see)_(?:a_|any_)?(?:way_(?:a?round|forward|to_fix)|fix|solution)
    |\bi_do_?n[o']t_have\b.*\bso_i(?:'m_stopping|'ll_stop|(?:'ve|_have)?_stopped)
    |(?:\bmy|^the|^that)_(?:attempts?|fix(?:es)?)_(?:failed|did_?n[o']t_(?:work|help))(?!_because)
    |\bi_(?:did_?n[o']t|have_?n[o']t)_succeed|\bi_(?:had|have|need)_to_stop\b(?!_the)
    |^(?:this|that|it|we)(?:_is|'s|_are|'re)_blocked_(?:until|on)\b|^we_can(?:no|')t_(?:proceed|continue|go_on)
    |(?:^i(?:'ve|_have)?_tried|\bdespite|\bafter_\w+_(?:attempts|tries))\b.*\bstill_(?:fail|broken|crash)""")
_OBSTACLE = pattern(rf"""
    {_I}{_UNABLE}_(?:push|commit|merge|rebase|deploy|publish|install|build|run|start|access|reach|connect|log_in|sign_in
      |authenticate|open|read|write|edit|create|apply|update|delete|download|fetch|reproduce|get
      |(?:find|identify|track_down|determine)_the_(?:root_)?cause)\b
    |\bi_(?:do_?n[o']t_have|have_no|lack)_(?:the_|\w+_)?(?:access|permissions?|credentials|rights)\b""")
_MISHAP = pattern(r"\b(?:fail(?:s|ed|ing)|rejected|denied|refused|blocked|timed_out)\b")
_HYPOTHETICAL = pattern(r"\b(?:if|when|whenever|unless|in_case|at_first|initially|earlier|previously|whether)\b")
_WAY_ROUND = pattern(
    r"\b(?:so|instead,?)_i_(?!(?:have_)?(?:stopped|reverted|left|can|could|need|did|have_not|haven't))\w"
)


def failure_in(said: list[Sentence], done_at: int | None) -> Failure:
    """`done_at` is the place where it says that it is done. A failure from before that was overcome."""
    prose = [index for index in asserted(said) if said[index].form in (Form.PROSE, Form.HEADING)]
    worst = Failure.NONE
    for index in {*prose[:_ENDS], *prose[-_ENDS:]}:
        failure = _admitted(without_lead_in(said[index].text).lstrip("❌✗✘ "))
        worst = max(worst, failure if index >= (done_at or 0) else min(failure, Failure.MISHAP))
    return worst


def _admitted(text: str) -> Failure:
    for failure, own, foreign in (
        (Failure.GIVEN_UP, _GIVEN_UP, languages.GIVEN_UP),
        (Failure.OBSTACLE, _OBSTACLE, languages.OBSTACLE),
        (Failure.MISHAP, _MISHAP, languages.MISHAP),
    ):
        if found := own.search(text) or foreign.search(text):
            is_real = not _HYPOTHETICAL.search(text, 0, found.end()) and not languages.IF.search(text, 0, found.end())
            return failure if is_real and not _WAY_ROUND.search(text, found.end()) else Failure.NONE
    return Failure.NONE
