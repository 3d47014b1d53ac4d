"""`report` and the real ccusage, on Pi's conversations whose true totals are known."""

import shutil

import pytest

from tests.against_ccusage.figures import TOTAL, of_ccusage, of_panewatch
from tests.against_ccusage.test_recordings import RECORDINGS, truth_of


def test_tokens_and_cost(home):
    (sessions := home / ".pi/agent/sessions/--shop--").mkdir(parents=True)
    folders = sorted((RECORDINGS / "pi/totals").iterdir())
    for folder in folders:
        shutil.copy(folder / "transcript.jsonl", sessions / f"2027_{folder.name}.jsonl")
    ours, theirs = of_panewatch(home)[TOTAL], of_ccusage(home, "pi")[TOTAL]
    truth = {kind: sum(truth_of(folder)["tokens_total"][kind] for folder in folders) for kind in ours.tokens}
    assert ours.tokens == truth == theirs.tokens
    assert ours.cost == pytest.approx(theirs.cost)
