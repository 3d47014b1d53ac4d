"""`report` and the real ccusage, on transcripts whose true totals are known. Where the two differ, a test says why."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from panewatch.model import TOKEN_TYPES
from tests.against_ccusage.figures import TOTAL, differences, of_ccusage, of_panewatch
from tests.against_ccusage.layout import find_sessions, lay_out
from tests.support.past_conversations import PastConversations

TESTS = Path(__file__).parents[1]
RECORDINGS = TESTS / "recordings"
_FORK = RECORDINGS / "codex/0.177.3/resumed-07/transcript.jsonl"
_SCRIPTED_RESPONSE = Counter(input=400, output=45, cache_read=9000)


def longest_copies(*folders):
    return [copies[-1] for copies in find_sessions(folders).values()]


def both_figures(home, copies, kind):
    lay_out(copies, home)
    return of_panewatch(home), of_ccusage(home, kind)


def truth_of(folder):
    return json.loads((folder / "totals.json").read_text())


@pytest.mark.parametrize(
    "case",
    [
        "last-line-no-newline",
        "one-message-id-relay",
        "subagent-only-in-progress-records",
        "advisor-tokens",
        "fast-mode-claude",
        "price-at-the-time-codex",
    ],
)
def test_both_have_the_true_totals_of_an_awkward_case(home, case):
    (copy,) = longest_copies(folder := TESTS / "cases" / case)
    ours, theirs = both_figures(home, [copy], copy.kind)
    truth = truth_of(folder)
    assert ours[TOTAL].tokens == theirs[TOTAL].tokens == truth["tokens_total"]
    assert ours[TOTAL].cost == pytest.approx(truth.get("cost_dollars_total") or theirs[TOTAL].cost)
    assert differences(ours, theirs) == {}


def test_they_agree_on_months_of_generated_conversations(home):
    past = PastConversations(home / ".claude").grow_to(20e6)
    ours, theirs = of_panewatch(home, ["model"]), of_ccusage(home, "claude")
    assert ours[TOTAL].tokens == {kind: past.totals[kind] for kind in TOKEN_TYPES}
    assert ours[TOTAL].cost == pytest.approx(theirs[TOTAL].cost)
    # Not by day: their times follow the present, so at some hours a response is written across midnight.
    assert differences(ours, {row: each for row, each in theirs.items() if not row.startswith("day")}) == {}


def test_a_response_across_midnight_is_on_the_day_that_it_began(home):
    """ccusage has it on the day that it ended."""
    path = home / ".claude/projects/shop/night.jsonl"
    path.parent.mkdir(parents=True)
    for at, output in (("2026-02-11T23:59:52.000Z", 1), ("2026-02-12T00:00:03.000Z", 521)):
        message = {"id": "msg_1", "model": "claude-opus-4-6", "usage": {"input_tokens": 3, "output_tokens": output}}
        record = {"type": "assistant", "uuid": at, "timestamp": at, "requestId": "req_1", "message": message}
        with path.open("a") as file:
            print(json.dumps(record, separators=(",", ":")), file=file)
    ours, theirs = of_panewatch(home), of_ccusage(home, "claude")
    assert ours[TOTAL].tokens == theirs[TOTAL].tokens == Counter(input=3, output=521)
    assert (ours["day 2026-02-11"].tokens["input"], theirs["day 2026-02-12"].tokens["input"]) == (3, 3)


def test_claude_codes_recordings(home):
    """The scripted API did not split cache writes by lifetime. The client logged 0 for each, which ccusage adds up."""
    copies = [copy for copy in longest_copies(RECORDINGS) if copy.kind == "claude"]
    assert len(copies) > 90
    ours, theirs = both_figures(home, copies, "claude")
    assert ours[TOTAL].tokens["cache_write"] > theirs[TOTAL].tokens["cache_write"]

    for path in list(home.glob(".claude/**/*.jsonl")):
        text = re.sub(r', ?"cache_creation": ?\{[^}]*\}', "", path.read_text())
        path.unlink()  # It may be a link to the recording.
        path.write_text(text)
    assert differences(ours, of_ccusage(home, "claude")) == {}


def test_codexs_recordings(home):
    """Codex logs a response's tokens at once, and `token_count` only after its calls. ccusage waits for that."""
    copies = [copy for copy in longest_copies(RECORDINGS / "codex") if not copy.subagents and copy.path != _FORK]
    settled = [copy for copy in copies if _last_usage_record(copy.path) != "token_usage_record"]
    assert len(settled) > 60
    assert differences(*both_figures(home / "settled", settled, "codex")) == {}

    in_a_call = [copy for copy in copies if copy not in settled]
    ours, theirs = both_figures(home / "in-a-call", in_a_call, "codex")
    assert ours[TOTAL].tokens - theirs[TOTAL].tokens == sum((_SCRIPTED_RESPONSE for _ in in_a_call), Counter())


def test_a_codex_fork_whose_response_has_the_same_counts_as_its_parents(home):
    """ccusage takes it for a copy, though it has an id of its own."""
    parent = re.search(r'"forked_from_id":"([^"]+)"', _FORK.read_text())[1]
    copies = [copy for copy in longest_copies(_FORK.parents[1]) if copy.path == _FORK or copy.session_id == parent]
    responses = {found for copy in copies for found in re.findall(r'"response_id":"(\w+)"', copy.path.read_text())}
    ours, theirs = both_figures(home, copies, "codex")
    assert ours[TOTAL].tokens == sum((_SCRIPTED_RESPONSE for _ in responses), Counter())
    assert ours[TOTAL].tokens - theirs[TOTAL].tokens == _SCRIPTED_RESPONSE


def _last_usage_record(path):
    return ["", *re.findall(r'"type":"(token_usage_record|token_count)"', path.read_text())][-1]


@pytest.mark.parametrize(("version", "ccusage_has_subagent"), [("0.120.0", True), ("0.177.3", False)])
def test_a_codex_subagent(home, version, ccusage_has_subagent):
    """ccusage drops a fork's first responses if they come in a burst, as those of the scripted API do in 0.177.3."""
    (copy,) = longest_copies(folder := RECORDINGS / "codex/totals" / version)
    ours, theirs = both_figures(home / "with", [copy], "codex")
    without, _ = both_figures(home / "without", [copy._replace(subagents=[])], "codex")
    assert ours[TOTAL].tokens == truth_of(folder)["tokens_total"] != without[TOTAL].tokens
    assert differences(ours if ccusage_has_subagent else without, theirs) == {}


def test_geminis_recordings(home):
    """Google has billed `gemini-2.5-pro` at a newer model's rates since December 2026. ccusage has the old ones."""
    copies = longest_copies(RECORDINGS / "gemini")
    assert len(copies) > 70
    ours, theirs = both_figures(home / "december", copies, "gemini")
    assert {row: each.tokens for row, each in ours.items()} == {row: each.tokens for row, each in theirs.items()}
    assert ours[TOTAL].cost < theirs[TOTAL].cost

    lay_out(copies, earlier := home / "november")
    for path in list(earlier.glob(".gemini/**/*.json*")):
        text = path.read_text().replace('"2026-12-', '"2026-11-')
        path.unlink()  # It may be a link to the recording.
        path.write_text(text)
    assert differences(of_panewatch(earlier), of_ccusage(earlier, "gemini")) == {}


def test_the_command_prints_each_difference_and_fails_only_if_there_is_one():
    def compare(folder):
        command = [sys.executable, "-m", "tests.against_ccusage", folder]
        return subprocess.run(command, cwd=TESTS.parent, capture_output=True, text=True)

    agreed, differed = compare(TESTS / "cases/advisor-tokens"), compare(RECORDINGS / "codex/totals/0.177.3")
    assert (agreed.returncode, differed.returncode) == (0, 1), agreed.stderr + differed.stderr
    assert "2 of 2 models agree" in agreed.stdout
    assert "transcript.jsonl: total: input 1,736 against 1,391" in differed.stdout
