"""Versions that keep no log that panewatch reads, so that the screen alone tells. The rig's scenario is `early`."""

import json

import pytest

from panewatch.clients.answering import Unanswerable
from panewatch.clients.registry import load_clients
from panewatch.collect.presence import client_shown
from panewatch.config.settings import Settings
from panewatch.model import Reply
from panewatch.monitor.recording import judge_recording
from panewatch.prices import PriceTable
from panewatch.system.batch import Capture
from tests.support.recordings import RECORDINGS

CLIENTS = load_clients()
COPILOT, OPENCODE = RECORDINGS / "copilot/early/0.0.354", RECORDINGS / "opencode/early/1.0.185"


def judged(folder):
    return judge_recording(folder, CLIENTS, Settings(), PriceTable({}))


def screen_of(folder):
    return (folder / "screen.txt").read_text()


def test_each_moment_is_told_and_its_client_recognised():
    wrong = {}
    for file in RECORDINGS.glob("*/early/*/*/case.json"):
        case, agent = json.loads(file.read_text()), judged(file.parent)
        assert client_shown(CLIENTS, Capture(screen_of(file.parent), ""), "").kind == case["kind"], file
        if (agent.state, agent.reason) != (case["state"], case.get("reason")):
            wrong[case["version"], case["note"]] = agent.state
    # It draws a command that runs just as one that has ended.
    assert wrong == {("1.0.185", "a test runs"): "thinking"}


def test_a_request_among_the_output_is_shown_but_not_answered():
    agent = judged(OPENCODE / "early-04")
    assert (agent.need.text, agent.need.kind) == ("# Run the test suite\n$ pytest -q", "permission")
    assert not CLIENTS["opencode"].answerer.reply_forms(agent)


def test_the_footer_tells_of_a_request_that_is_out_of_sight():
    rows = [row for row in screen_of(OPENCODE / "early-04").split("\n") if not row.endswith("  ┃") or len(row) < 9]
    assert "Permission required" not in "".join(rows)
    assert CLIENTS["opencode"].read_screen("\n".join(rows), "").reason == "permission"


def test_a_request_that_a_command_prints_is_none():
    asked = [row for row in screen_of(OPENCODE / "early-04").split("\n") if "accept" in row or "required" in row]
    quoting = screen_of(OPENCODE / "early-05").replace("collected 12 items", "\n  ┃  ".join(asked))
    assert "accept always" in quoting
    assert CLIENTS["opencode"].read_screen(quoting, "").state == "thinking"


def test_a_yes_that_would_allow_a_folder_for_good_is_never_given():
    answerer, command, folder = CLIENTS["copilot"].answerer, COPILOT / "early-04", COPILOT / "early-08"
    assert [step.key for step in answerer.dialog_steps(screen_of(command), judged(command), Reply("yes"))] == ["1"]
    with pytest.raises(Unanswerable):
        answerer.dialog_steps(screen_of(folder), judged(folder), Reply("yes"))


def test_a_dialog_is_found_whatever_its_hint_says():
    reworded = screen_of(COPILOT / "early-04").replace("Confirm with number keys", "Pick one with the digits")
    assert CLIENTS["copilot"].read_screen(reworded.replace("Cancel with", "Leave  with"), "").reason == "permission"
