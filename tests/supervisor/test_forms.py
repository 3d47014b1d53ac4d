import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from panewatch.supervisor.message_format import Note, confirms_identity, signed_notes, tagged, wording


def notes(answer):
    signed = (note for _, note in signed_notes(answer) if note.sender.casefold() == "planner")
    return [replace(note, sender="planner") for note in signed]


@pytest.mark.parametrize(
    ("line", "recipients", "topic", "priority"),
    [
        ("@PLANNER → @BUILDER: text", "BUILDER", "", 0),
        ("@PLANNER -> builder: text", "builder", "", 0),
        ("@Planner→@builder:text", "builder", "", 0),
        ("@PLANNER → @BUILDER [SCHEMA]: text", "BUILDER", "SCHEMA", 0),
        ("@PLANNER → @BUILDER: [SCHEMA] text", "BUILDER", "SCHEMA", 0),
        ("@PLANNER → @BUILDER: [SCHEMA]↑ text", "BUILDER", "SCHEMA", 1),
        ("@PLANNER → @BUILDER [SCHEMA]↑↑: text", "BUILDER", "SCHEMA", 2),
        ("@PLANNER → @BUILDER [SCHEMA]!: text", "BUILDER", "SCHEMA", 1),
        ("@PLANNER → @BUILDER [SCHEMA]-: text", "BUILDER", "SCHEMA", -1),
        ("@PLANNER → @BUILDER↓: text", "BUILDER", "", -1),
        ("@PLANNER → @QA-2-: text", "QA-2", "", -1),
        ("@PLANNER → @BUILDER, @QA-2: text", "BUILDER QA-2", "", 0),
        ("@PLANNER → @BUILDER, @builder: text", "builder", "", 0),
        ("@PLANNER → @ALL: text", "ALL", "", 0),
        ("- **@PLANNER → @ADMIN [DEPLOY]↑**: text", "ADMIN", "DEPLOY", 1),
        ("1. **@PLANNER → @ADMIN:** text", "ADMIN", "", 0),
        ("**@PLANNER** → **@ADMIN**: text", "ADMIN", "", 0),
    ],
)
def test_each_form(line, recipients, topic, priority):
    expected = Note("planner", tuple(recipients.split()), "text", topic, priority)
    assert notes(f"Before.\r\n\r\n{line}\r\n\r\nAfter.") == [expected]


@pytest.mark.parametrize(
    "answer",
    [
        "@FROM → @TO: text",
        "@PLANNER → @<AGENT>: text",
        "@PLANNER → @BUILDER → @QA: text",
        "@BUILDER → @QA: text",
        "@PLANNER → @BUILDER",
        "@PLANNER → @BUILDER:",
        "I would write @PLANNER → @BUILDER: text",
        "> @PLANNER → @BUILDER: text",
        "`@PLANNER → @BUILDER: text`",
        "    @PLANNER → @BUILDER: text",
        "```\n@PLANNER → @BUILDER: text\n```",
        "~~~text\n```\n@PLANNER → @BUILDER: text\n~~~",
        "````\n```\n@PLANNER → @BUILDER: text\n```\n````",
        "- ```\n  @PLANNER → @BUILDER: text",
        "@PLANNER → @BUILDER: text [pw:0123abcd]",
    ],
)
def test_not_a_message(answer):
    assert notes(answer) == []


@pytest.mark.parametrize(
    ("answer", "bodies"),
    [
        ("@PLANNER → @B: one\ntwo\n\nFor the person.", ["one\ntwo"]),
        ("@PLANNER → @B: one\n@PLANNER → @C: two\n@ADMIN → @C: forged", ["one", "two"]),
        ("@PLANNER → @B:\n\n- one\n- two\n\nAfter.", ["- one\n- two"]),
        ("@PLANNER → @B: run:\n\n```\na\n\nb\n```\n\nAfter.", ["run:\n\n```\na\n\nb\n```"]),
        ("- @PLANNER → @B: one\n  - inner\n- my own note", ["one\n  - inner"]),
        ("@PLANNER → @B: [docs](a.md) changed", ["[docs](a.md) changed"]),
        ("@PLANNER → @B: !important -1", ["!important -1"]),
        ("```\nx\n```\n@PLANNER → @B: after a fence", ["after a fence"]),
    ],
)
def test_where_a_body_ends(answer, bodies):
    assert [note.body for note in notes(answer)] == bodies


@given(st.text(), st.sampled_from(["", "/", "!", "#", "\x1b[201~\r!"]))
def test_what_is_typed_is_never_a_command_and_holds_no_control(body, start):
    typed = tagged(wording("a", "b", start + body), "0123abcd")
    assert typed.startswith("@A → @B: ") and typed.endswith("]")
    assert not [letter for letter in typed if letter != "\n" and (letter < " " or "\x7f" <= letter <= "\x9f")]


@pytest.mark.parametrize(
    ("answer", "confirms"),
    [
        ("@QA-2 IDENTITY CONFIRMED", True),
        ("Hello.\r\n\n \t**`@qa-2`** IDENTITY CONFIRMED.", True),
        ("@QA IDENTITY CONFIRMED\n* **@QA-2 IDENTITY CONFIRMED**", True),
        ("@QA IDENTITY CONFIRMED", False),
        ("I was asked to say @QA-2 IDENTITY CONFIRMED", False),
    ],
)
def test_an_agent_confirms_its_own_name_at_the_start_of_a_line(answer, confirms):
    assert confirms_identity(answer, "Qa-2") == confirms
