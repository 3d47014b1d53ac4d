"""Runs as the first process of a process table of its own, where the next pid can be chosen."""

import os
import sys
from pathlib import Path

import psutil

from tests.faults.checks import FAST, after_runs, paused
from tests.support.simulation import Simulation
from tests.support.tmux import Tmux
from tests.support.waiting import until


def main(folder):
    assert os.getpid() == 1
    tmux = Tmux(folder / "inner.sock")
    with Simulation(tmux, folder) as simulation, simulation.exporter(*FAST) as exporter:
        agent = simulation.start("api")
        agent.prompt()
        exporter.until_state("api", "thinking")
        pid, shell = agent.process.pid, agent.process.parent()
        with paused(exporter):
            agent.crash()
            until(lambda: not psutil.pid_exists(pid), "the client to end")
            line = f"echo {pid - 1} >/proc/sys/kernel/ns_last_pid; sleep 600"
            tmux("send-keys", "-t", agent.pane.id, line, "Enter")
            assert until(shell.children, "its successor")[0].pid == pid
        exporter.until_state("api", "exited", "crashed")
        assert after_runs(exporter, "discover", 2).states == {"api": ("exited", "crashed")}

        exporter.stop()
        assert after_runs(exporter.start(), "discover", 2).states == {"api": ("exited", "crashed")}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
