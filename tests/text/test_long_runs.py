"""Text is read in linear time. At these sizes quadratic work takes from many minutes to days."""

import pytest

from panewatch.clients.claude import input as claude_input
from panewatch.text.letters import composed
from tests.support import long_runs
from tests.support.long_runs import MARKS, run_of

LENGTH = 1_000_000


@pytest.mark.parametrize("unit", ["\n", " \n", "*\n", " ", "*", "`", "@"])
def test_an_identity(unit):
    assert long_runs.identity(run_of(unit, LENGTH))


@pytest.mark.parametrize("unit", ["\n", " ", "*", "`", "@", "- ", "1. ", "@a, "])
def test_messages(unit):
    # Blank lines are each a step of a loop, where the others are one line.
    found = long_runs.messages(run_of(unit, LENGTH // 10 if unit == "\n" else LENGTH))
    assert found[-1].startswith("@A → @B: start")


@pytest.mark.parametrize("unit", ["\n", " ", "*", "`"])
def test_a_transcript(unit):
    assert long_runs.transcript(run_of(unit, LENGTH)).previous_answer.endswith(" x")


def test_a_codex_script_that_quotes_patches():
    assert long_runs.codex_script(run_of('\\"*** Begin Patch', 3 * LENGTH))[:2] == ([], [])


@pytest.mark.parametrize("kind", ["codex", "gemini"])
@pytest.mark.parametrize(("end", "is_quoted"), [(" x", False), ("a ../b", True)])
def test_a_reply_that_is_nearly_all_paths(kind, end, is_quoted):
    """Here the time was exponential."""
    assert long_runs.reply(kind, "./" * 1000 + end)[0].text.startswith("`") == is_quoted


def test_combining_marks():
    assert long_runs.confirmation(run_of(MARKS, 2 * LENGTH)).agrees
    assert composed("─" * 100 + " cafe\u0301 \u1112\u1161\u11ab") == "─" * 100 + " café 한"


@pytest.mark.parametrize(
    ("recording", "below", "unit"),
    [
        ("claude/2.1.358/permission-01", "Bash command", " "),
        ("claude/2.1.358/permission-01", "Bash command", MARKS),
        ("claude/2.1.358/permission-01", "1. Yes", " "),
        ("claude/2.1.358/question-01", "1. ", " "),
    ],
)
def test_a_wide_row_in_a_dialog(recording, below, unit):
    assert long_runs.dialog(recording, run_of(unit, LENGTH), below).state == "waiting"


def test_the_rows_of_a_tall_dialog_are_each_compared_a_few_times(monkeypatch):
    compared, squeezed = [], claude_input.squeezed
    monkeypatch.setattr(claude_input, "squeezed", lambda text: compared.append(len(text)) or squeezed(text))
    text = run_of("echo a\n", 3000)
    long_runs.dialog("claude/2.0.77/permission-01", text, "Bash command")
    assert 0 < sum(compared) < 20 * len(text)
