"""When trouble on the alert path has lasted long enough to be told."""

import pytest

from panewatch.stack.health.alert_path import Link
from panewatch.stack.health.paging_watch import Outage


@pytest.mark.parametrize(
    ("checks", "first_told"),
    [
        pytest.param(["pending"] * 9 + ["ok"], None, id="a start"),
        pytest.param((["broken"] * 2 + ["pending"] * 9 + ["ok"]) * 5, None, id="quick restarts"),
        pytest.param(["unproved"] * 100, None, id="no heartbeat is configured"),
        pytest.param(["ok"] + ["broken"] * 9, 6, id="a broken link"),
        pytest.param(["broken", "pending"] * 9, 10, id="a server that keeps dying"),
        pytest.param(["pending"] * 40, 29, id="a start that never ends"),
    ],
)
def test_only_lasting_trouble_is_told(checks, first_told):
    outage = Outage()
    causes = [outage.lasting_cause([Link("samples", "ok", ""), Link("rules", state, "")]) for state in checks]
    assert next((index for index, cause in enumerate(causes) if cause), None) == first_told
    assert all(cause.name == "rules" for cause in causes if cause)
