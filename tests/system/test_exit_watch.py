import os
import signal

import psutil
import pytest

from panewatch.system.exit_watch import ExitWatch
from panewatch.system.panes import accepts
from tests.support.tmux import TMUX_PROGRAMS, Tmux
from tests.support.waiting import until


def is_waiting(process):
    is_client = process.status() == psutil.STATUS_SLEEPING and "wait-for" in process.cmdline()
    return is_client and process.net_connections("unix")


@pytest.mark.parametrize("version", TMUX_PROGRAMS)
@pytest.mark.parametrize("how", ["kill-session", "kill-server", "SIGTERM", "SIGKILL"])
def test_a_server_that_ran_out_of_panes_is_told_from_one_that_was_killed(home, monkeypatch, version, how):
    tmux = Tmux(home / "tmux.sock", TMUX_PROGRAMS[version])
    monkeypatch.setenv("PATH", os.pathsep.join(filter(None, [os.path.dirname(tmux.program), os.environ["PATH"]])))
    watch = ExitWatch(tmux.socket)
    try:
        tmux.session("a")
        watch.keep_up()
        (client,) = until(lambda: [*filter(is_waiting, psutil.Process().children())], "the client to wait", 10)
        tmux("has-session")
        # A client that gets no CPU for a while must come to the same finding.
        client.suspend()
        os.kill(tmux.pid, getattr(signal, how)) if how.startswith("SIG") else tmux(how)
        until(lambda: "a:" not in tmux("list-sessions", check=False))
        client.resume()
        until(lambda: not watch.is_waiting and not accepts(tmux.socket), "both to end")
        assert watch.was_emptied == (how == "kill-session")
    finally:
        watch.close()
        tmux.close()
