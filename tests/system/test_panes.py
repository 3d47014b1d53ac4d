import pytest

from panewatch.system import panes
from panewatch.system.batch import Batch
from panewatch.system.panes import Server
from tests.support.waiting import until


@pytest.fixture
def calls(monkeypatch):
    made, run = [], Batch.run
    monkeypatch.setattr(Batch, "run", lambda call: made.append(call) or run(call))
    return made


def makes_no_call(server, wanted, calls):
    calls.clear()
    server.sweep(wanted)
    return not calls


def test_a_silent_server_is_not_called_until_a_pane_prints(tmux, calls, monkeypatch):
    monkeypatch.setattr(panes, "DETAIL_SECONDS", 3600)
    pane, server = tmux.session("quiet", "cat"), Server(tmux.socket)
    until(lambda: makes_no_call(server, {pane: 0}, calls), "a poll that calls no tmux")
    assert server.status == "up"
    tmux("send-keys", "-t", pane, "awake")
    until(lambda: "awake" in repr(server.sweep({pane: 0}).captures), "the new text to be captured")


def test_what_changes_with_nothing_printed_is_still_seen(tmux):
    pane, server = tmux.session("quiet", "cat"), Server(tmux.socket)
    server.sweep({})
    tmux("set-option", "-p", "-t", pane, "@panewatch-name", "renamed")
    until(lambda: server.sweep({}) and server.panes[pane].name_option == "renamed", "the new name")


def test_every_quiet_screen_is_read_again_though_more_are_due_than_one_call_takes(tmux, monkeypatch):
    monkeypatch.setattr(panes, "CAPTURES_PER_CALL", 2)
    monkeypatch.setattr(panes, "RECAPTURE_SECONDS", 1e-6)
    wanted, server = {tmux.session(f"quiet-{number}", "cat"): 0 for number in range(5)}, Server(tmux.socket)

    def sweep_with_no_activity():
        server.ask_for_details()
        sweep = server.sweep(wanted)
        return None if sweep.active else sweep

    until(sweep_with_no_activity, "the panes to go quiet")
    assert until(sweep_with_no_activity, "another quiet sweep").captures.keys() == wanted.keys()
