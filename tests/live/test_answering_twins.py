"""Subagents of a real Claude Code ask for the very same thing, so their dialogs look alike."""

import time

from tests.live import dialogs
from tests.live.dialogs import PATIENCE
from tests.rig.mock_api import reply
from tests.rig.scenarios import bash, delegate
from tests.supervisor.supervised import Supervised
from tests.support.waiting import until

# It has no result for as long as the test runs.
COMMAND = "mktemp ran.XXXXXX && tail -f /dev/null"


def test_an_answer_to_one_dialog_never_lands_on_its_queued_twin(home):
    with dialogs.rig_for(home) as rig, Supervised(home / "exporter", rig.socket, rig.config, "", "manual") as exporter:
        agent, lanes = rig.start(), ("FIRST-AUDIT", "SECOND-AUDIT", "THIRD-AUDIT")
        rig.tmux("set-option", "-p", "-t", agent.pane, "@panewatch-name", "lead")
        rig.api.push(reply(*(delegate(rig, lane) for lane in lanes)))
        for lane in lanes:
            rig.api.push(reply(bash(COMMAND)), lane=lane)
        agent.say("Audit it three times please")

        def runs():
            return len(list(rig.project.glob("ran.*")))

        def next_need(*earlier):
            ids = {need["id"] for need in earlier}
            return until(lambda: (need := exporter.need_of("lead"))["id"] not in ids and need, agent.screen, PATIENCE)

        agent.expect("1 of 3", PATIENCE)
        first = next_need()
        until(lambda: time.time() > first["since"] + 1, "the dialog to take keys")
        agent.keys("1")
        agent.expect("2 of 3", PATIENCE)
        assert exporter.answer(first, choice="yes") == (409, "gone") and not exporter.audited("lead", "key")

        # Nothing is recorded of this yes while its command runs.
        second = next_need(first)
        assert exporter.answer(second, choice="yes") == (202, "unconfirmed")
        assert exporter.answer(second, choice="yes") == (409, "answered")

        assert exporter.answer(next_need(first, second), choice="no") == (200, "answered")
        until(lambda: runs() == 2, "the two commands that were allowed")
        assert len(exporter.keys_sent("lead")) == 2
