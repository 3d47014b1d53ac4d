"""From a person's words to a reply, whether it fits, and whether the records bear it out."""

import json
import time
from datetime import UTC, datetime

import msgspec
import pytest

from panewatch.cli.answer_words import Asked, reply_from
from panewatch.clients.answering import Step
from panewatch.clients.registry import load_clients
from panewatch.core.entries import Called, Interrupted, Prompt, Result
from panewatch.core.facts import Session
from panewatch.errors import UserError
from panewatch.model import Action, Option, Question, QuestionReply, Reply, Request, ToolCall
from panewatch.supervisor.client_records import ClientRecords
from panewatch.supervisor.confirming import Finding, calls_asked_about, dialog_finding, prompt_finding
from panewatch.supervisor.pane import Held
from panewatch.supervisor.replies import check_widening, fitted
from tests.supervisor.builders import agent

FORMS = ("yes", "no", "no_with_words", "option")
ALWAYS, OTHERWISE = "Yes, and don\u2019t ask again", "No, and say what to do instead"
OPTIONS = (Option("Yes", "once"), Option(ALWAYS, "widens"), Option(OTHERWISE, "refuse"))
PERMISSION = Request(tool="Bash", command="make db-reset", options=OPTIONS, call_id="c1")
PLAN = Request(tool="ExitPlanMode", options=(Option("Yes", "widens"), Option("Yes, manually approve edits", "once")))
STORE = Question("Which store?", options=tuple(map(Option, ("Postgres", "No", "No cache, ever", "Yes please"))))
PARTS = Question("Which parts?", options=tuple(map(Option, ("Auth", "Audit log", "A\u202eB"))), takes_several=True)
ASKED = {
    "permission": (PERMISSION, FORMS),
    "plan": (PLAN, FORMS),
    "store": (Request(questions=(STORE,)), ("no", "option", "text")),
    "parts": (Request(questions=(PARTS,)), ("no", "option", "text")),
    "both": (Request(questions=(STORE, PARTS)), ("no", "option", "text")),
    **dict.fromkeys(("asked", "review", ""), (Request(), ("text",))),
}


def typed(what, words, is_text=False):
    """As the command reads the words, and then as the exporter takes the reply."""
    request, forms = ASKED[what]
    need = {"agent": "a", "kind": "question" if request.questions else what, "replyForms": forms}
    asked = msgspec.convert({**need, "request": msgspec.to_builtins(request)}, Asked)
    return fitted(reply_from(words, asked, is_text), request, forms, 100)


def lone(*options, text=""):
    return Reply(options=options, text=text, questions=(QuestionReply(options, text),))


@pytest.mark.parametrize(
    ("what", "words", "expected"),
    [
        ("permission", ["YES"], Reply("yes")),
        ("permission", ["no."], Reply("no")),
        ("permission", ["no", "use", "staging"], Reply("no", text="use staging")),
        ("permission", ["No, yes\r\nlater"], Reply("no", text="yes\nlater")),
        ("permission", OTHERWISE.lower().split(), Reply(options=(OTHERWISE,))),
        ("permission", ["yes, and don't ask again"], Reply(options=(ALWAYS,))),
        ("plan", ["yes"], Reply("yes")),
        ("plan", ["good", "but", "long"], Reply("no", text="good but long")),
        ("plan", ["yesterday's", "way"], Reply("no", text="yesterday's way")),
        ("store", ["postgres"], lone("Postgres")),
        ("store", ["no"], lone("No")),
        ("store", ["no", "cache,", "ever"], lone("No cache, ever")),
        ("store", ["yes", "please"], lone("Yes please")),
        ("store", ["no", "idea"], lone(text="no idea")),
        ("parts", ["no"], Reply("no")),
        ("parts", ["auth", "audit log", "Auth"], lone("Auth", "Audit log")),
        ("parts", ["auth,", "audit", "log"], lone("Auth", "Audit log")),
        ("parts", ["auth", "first"], lone(text="auth first")),
        (
            "both",
            ["no", "Auth, audit log"],
            Reply(questions=(QuestionReply(("No",)), QuestionReply(("Auth", "Audit log")))),
        ),
        ("both", ["Redis", "auth"], Reply(questions=(QuestionReply(text="Redis"), QuestionReply(("Auth",))))),
        ("asked", ["yes"], Reply(text="yes")),
        ("", ["now", "the", "docs"], Reply(text="now the docs")),
    ],
)
def test_words_become_the_reply_that_they_say(what, words, expected):
    assert typed(what, words) == expected


def test_forced_text_is_never_a_choice():
    assert typed("store", ["Postgres"], is_text=True) == lone(text="Postgres")
    assert typed("plan", ["yes"], is_text=True) == Reply("no", text="yes")
    assert typed("review", ["yes"], is_text=True) == Reply(text="yes")
    with pytest.raises(UserError, match="does not answer"):
        typed("permission", ["yes"], is_text=True)


@pytest.mark.parametrize(
    ("what", "words", "problem"),
    [
        *(
            ("permission", words, "does not answer")
            for words in (["sure"], ["1"], ["y"], ["yes", "but", "not", "prod"], [""])
        ),
        *(
            ("plan", words, "does not answer")
            for words in (["yes,", "manually"], ["Approve"], ["ok!"], ["looks", "good"])
        ),
        ("plan", ["2"], "does not answer"),
        ("store", ["Postgres", "No"], "just one"),
        ("both", ["Postgres"], "2 questions"),
        ("review", ["yes"], "no open dialog"),
        ("", ["no", "use", "staging"], "no open dialog"),
        ("", [" "], "empty"),
        ("", ["a\x1b[201~b"], "U\\+001B"),
        ("", ["x" * 101], "max_length"),
    ],
)
def test_words_that_say_nothing_sure_are_refused(what, words, problem):
    with pytest.raises(UserError, match=problem):
        typed(what, words)


@pytest.mark.parametrize(
    ("what", "reply"),
    [
        ("permission", Reply(text="go ahead")),
        ("permission", Reply("yes", text="but carefully")),
        ("permission", Reply("yes", options=(ALWAYS,))),
        ("permission", Reply(options=("Yes", ALWAYS))),
        ("permission", Reply(options=("Yes, and",))),
        ("permission", Reply(questions=(QuestionReply(("Yes",)),))),
        ("store", Reply("yes")),
        ("store", Reply(options=("Postgres",), text="too")),
        ("both", Reply(options=("Postgres",))),
        ("both", Reply(questions=(QuestionReply(("Postgres",)), QuestionReply()))),
        ("asked", Reply("yes")),
    ],
)
def test_a_reply_that_does_not_fit_is_refused(what, reply):
    with pytest.raises(UserError):
        fitted(reply, *ASKED[what], 100)


def test_a_label_is_taken_back_as_it_was_shown():
    assert fitted(Reply(options=("A\ufffdB",)), *ASKED["parts"], 100) == lone("A\u202eB")


def step(key="", **fields):
    return Step(lambda capture: True, key, **fields)


def test_no_step_widens_permissions_unless_that_option_was_chosen():
    yes, chosen, paste = Reply("yes"), Reply(options=(ALWAYS,)), step(text="2")
    for safe in (step("1"), step("Escape"), step("Down"), step("y", picks="Yes"), paste):
        check_widening(safe, None, OPTIONS, yes)
    check_widening(step("Enter"), paste, OPTIONS, yes)
    for unsafe in (step("2"), step("2", picks="Yes"), step("Enter"), step("BTab"), step("a", picks=ALWAYS)):
        check_widening(unsafe, step("Down"), OPTIONS, chosen)
        with pytest.raises(Held, match="widens"):
            check_widening(unsafe, step("Down"), OPTIONS, yes)


CALL = ToolCall("c1", "Bash", Action.COMMAND, "make db-reset")
RAN, REFUSED = Result("c1", "ok", at=1), Result("c1", "rejected", "The user said: use \\@staging/x", at=1)
AGAIN = [Called(msgspec.structs.replace(CALL, id="c2"), at=2), Result("c2", "ok", at=2)]
BUSY = Session(id="s", status="busy")
YES, NO, WORDS = Reply("yes"), Reply("no"), Reply("no", text="use @staging/x")


@pytest.mark.parametrize(
    ("reply", "after", "moved", "agrees"),
    [
        (YES, [], None, None),
        (YES, [RAN], None, True),
        (YES, [Result("c1", "failed", at=1)], None, True),
        (YES, [Result("another", "ok", at=1)], None, None),
        (YES, [REFUSED], BUSY, False),
        (YES, [Interrupted(at=1)], BUSY, False),
        (YES, [REFUSED, *AGAIN], BUSY, False),
        # A call that was only foreseen is closed without a word, and logged again once it has run.
        (YES, [Result("c1", "rejected", at=1), *AGAIN], None, True),
        (Reply(options=(ALWAYS,)), [REFUSED], BUSY, False),
        (NO, [], BUSY, None),
        (NO, [REFUSED, *AGAIN], BUSY, True),
        (NO, [RAN], BUSY, False),
        (Reply(options=(OTHERWISE,)), [RAN], BUSY, False),
        (WORDS, [REFUSED], BUSY, True),
        (WORDS, [Result("c1", "rejected", "Refused.", at=1)], BUSY, None),
        (WORDS, [Interrupted(at=1), Prompt("p", WORDS.text, at=2)], None, True),
    ],
)
def test_the_records_must_show_the_answer_that_was_given(reply, after, moved, agrees):
    finding = dialog_finding(reply, PERMISSION, [CALL], after, moved)
    assert (finding and finding.agrees) is agrees


def test_the_result_of_a_twin_call_does_not_hide_a_refusal():
    calls, after = [CALL, AGAIN[0].call], [AGAIN[1], REFUSED]
    request = msgspec.structs.replace(PERMISSION, call_id="")
    assert [dialog_finding(reply, request, calls, after, None).agrees for reply in (NO, YES)] == [True, False]


def test_a_session_file_alone_confirms_a_yes_only_once_a_refusal_would_have_been_logged():
    assert dialog_finding(YES, PERMISSION, [CALL], [], BUSY) == Finding(True, after_seconds=1.0)


@pytest.mark.parametrize(
    ("recorded", "agrees"),
    [
        (("No", "Auth, Audit log"), True),
        (("No", "Audit log, Auth"), True),
        (("No cache, ever", "Auth, Audit log"), False),
        (("No", "Auth"), False),
        (("No", "Auth, Audit log, A\u202eB"), False),
        (("No",), False),
    ],
)
def test_the_recorded_answers_to_questions_must_be_those_given(recorded, agrees):
    reply = Reply(questions=(QuestionReply(("No",)), QuestionReply(("Auth", "Audit log"))))
    request, result = Request(questions=(STORE, PARTS), call_id="c1"), Result("c1", "ok", answers=recorded, at=1)
    assert dialog_finding(reply, request, [CALL], [result], BUSY).agrees is agrees


@pytest.mark.parametrize(("recorded", "agrees"), [(("No", "Auth"), True), (("No", "Audit log"), False)])
def test_the_last_drawn_question_is_confirmed_by_its_own_answer_in_a_call_that_is_logged_late(recorded, agrees):
    request = Request(tool="AskUserQuestion", questions=(PARTS,), questions_before=1)
    late = Called(ToolCall("late", "AskUserQuestion", Action.QUESTION, ""), at=1)
    after = [Result(CALL.id, "ok", at=1), late, Result("late", "ok", answers=recorded, at=1)]
    reply = Reply(questions=(QuestionReply(("Auth",)),))
    assert dialog_finding(reply, request, calls_asked_about(request, [CALL]), after, BUSY).agrees is agrees


def test_only_the_persons_own_prompt_confirms_a_reply():
    assert prompt_finding("/clear it", [Prompt("p", "\\/clear it", at=1)]) == Finding(True)
    assert prompt_finding("go on", [Prompt("p", "stop", at=1), Prompt("q", "go on", typed=False, at=1)]) is None


def test_a_log_that_is_saved_whole_confirms_nothing_by_its_old_entries(tmp_path):
    log, messages = tmp_path / "session-1.json", []

    def say(text, at):
        stamp = datetime.fromtimestamp(at, UTC).isoformat()
        messages.append({"id": f"m{len(messages)}", "timestamp": stamp, "type": "user", "content": text})
        log.write_text(json.dumps({"sessionId": "s", "messages": messages}, indent=2))
        records.refresh(agent(kind="gemini", transcript=str(log), session_id="s"), ())

    records = ClientRecords(load_clients()["gemini"], time.time())
    say("go on", time.time() - 60)
    records.begin()
    say("stop", time.time() + 1)
    assert [entry.text for entry in records.after] == ["stop"]
