"""Processes through psutil, for systems with no /proc, such as macOS."""

from collections.abc import Callable
from typing import TypeVar

import psutil

from panewatch.system.processes import Process

Answer = TypeVar("Answer")


class Psutil:
    def pids(self) -> set[int]:
        return set(psutil.pids())

    def read(self, pid: int) -> Process | None:
        return _ask(pid, _described, None)

    def started_at(self, process: Process) -> float:
        return float(process.start)

    def argv(self, pid: int) -> list[str]:
        return _ask(pid, lambda process: [word for word in process.cmdline() if word], [])

    def cwd(self, pid: int) -> str:
        return _ask(pid, psutil.Process.cwd, "")

    def variable(self, pid: int, name: str) -> str:
        return _ask(pid, lambda process: process.environ().get(name, ""), "")

    def open_files(self, pid: int) -> list[str]:
        return _ask(pid, lambda process: [file.path for file in process.open_files()], [])


def _ask(pid: int, question: Callable[[psutil.Process], Answer], otherwise: Answer) -> Answer:
    try:
        return question(psutil.Process(pid))
    except (psutil.Error, OSError, ValueError):
        return otherwise


def _described(process: psutil.Process) -> Process | None:
    with process.oneshot():
        if (status := process.status()) == psutil.STATUS_ZOMBIE:
            return None
        try:
            cpu_seconds = sum(process.cpu_times()[:4])
        except psutil.AccessDenied:
            # Another user's process, such as `login` or `sudo`, is still a link in the tree.
            cpu_seconds = 0.0
        start = f"{process.create_time():.2f}"
        return Process(process.pid, process.ppid(), process.name(), start, status == psutil.STATUS_STOPPED, cpu_seconds)
