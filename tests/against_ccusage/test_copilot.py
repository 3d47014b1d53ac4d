"""`report` and the real ccusage, on Copilot CLI conversations whose true totals are known."""

from collections import Counter

import pytest

from tests.against_ccusage.figures import TOTAL
from tests.against_ccusage.test_recordings import RECORDINGS, both_figures, longest_copies, truth_of


@pytest.mark.parametrize(
    ("name", "ccusage_lacks"),
    [
        ("1.0.102-gpt", {}),
        # A compaction, which the client leaves out of its own totals.
        ("1.0.102", {"input": 117, "output": 169, "cache_read": 6700, "cache_write": 510}),
        # The run after a resume. This version's totals begin anew, and ccusage takes them to go on.
        ("1.0.22-gpt", {"input": 104, "output": 78, "cache_read": 5400}),
    ],
)
def test_a_report_has_the_true_tokens(home, name, ccusage_lacks):
    folder = RECORDINGS / "copilot/totals" / name
    ours, theirs = both_figures(home, longest_copies(folder), "copilot")
    assert ours[TOTAL].tokens == truth_of(folder)["tokens_total"]
    assert ours[TOTAL].tokens == theirs[TOTAL].tokens + Counter(ccusage_lacks)
