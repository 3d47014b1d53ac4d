"""The last guard, which tmux applies in one step with the key."""

import os
import signal
import threading
import time

import pytest

from panewatch.supervisor import keys
from panewatch.supervisor.pane import SIGNATURE
from panewatch.system.tmux import TmuxHung
from tests.support.waiting import until


@pytest.fixture
def pane(tmux):
    pane = tmux.session("one", "exec cat")
    until(lambda: tmux("display-message", "-p", "-t", pane, SIGNATURE).endswith("_cat"))
    return pane


def all_that_arrived(tmux, pane):
    tmux("copy-mode", "-q", "-t", pane, ";", "select-pane", "-e", "-t", pane, ";", "send-keys", "-t", pane, ".")
    return until(lambda: (text := tmux("capture-pane", "-p", "-t", pane).strip()).endswith(".") and text)


@pytest.mark.parametrize(
    "change",
    [
        (),
        ("copy-mode",),
        ("set-option", "-w", "synchronize-panes", "on"),
        ("respawn-pane", "-k"),
        ("select-pane", "-d"),
    ],
)
def test_a_key_goes_only_to_the_pane_as_it_was_seen(tmux, pane, change):
    signature = tmux("display-message", "-p", "-t", pane, SIGNATURE)
    if change:
        tmux(*change)
    sent = keys.send_if_unchanged(tmux.socket, pane, signature, time.time() + 60, f"send-keys -t {pane} x")
    assert (sent, all_that_arrived(tmux, pane)) == ((False, ".") if change else (True, "x."))


def test_a_server_that_hung_drops_the_key_when_it_wakes(tmux, pane):
    signature = tmux("display-message", "-p", "-t", pane, SIGNATURE)
    os.kill(tmux.pid, signal.SIGSTOP)
    with pytest.raises(TmuxHung):
        keys.send_if_unchanged(tmux.socket, pane, signature, time.time(), f"send-keys -t {pane} x")
    os.kill(tmux.pid, signal.SIGCONT)
    until(lambda: not any(thread.name == "supervisor-tmux" for thread in threading.enumerate()))
    assert all_that_arrived(tmux, pane) == "."
