"""Processes through psutil, for systems with no /proc, such as macOS."""

from collections.abc import Callable
from typing import TypeVar

import psutil

from panewatch.system.processes import Process

Answer = TypeVar("Answer")
_BOOT_TIME = psutil.boot_time()


class Psutil:
    def pids(self) -> set[int]:
        return set(psutil.pids())

    def read(self, pid: int) -> Process | None:
        return _ask(pid, _described, None)

    def started_at(self, process: Process) -> float:
        return float(process.start)

    def argv(self, pid: int) -> list[str]:
        return _ask(pid, lambda process: [word for word in process.cmdline() if word], [])

    def executable(self, pid: int) -> str:
        return _ask(pid, psutil.Process.exe, "")

    def cwd(self, pid: int) -> str:
        return _ask(pid, psutil.Process.cwd, "")

    def variable(self, pid: int, name: str) -> str:
        return _ask(pid, lambda process: process.environ().get(name, ""), "")

    def open_files(self, pid: int) -> list[str]:
        return _ask(pid, lambda process: [file.path for file in process.open_files()], [])


def _ask(pid: int, question: Callable[[psutil.Process], Answer], otherwise: Answer) -> Answer:
    try:
        return question(psutil.Process(pid))
    except (psutil.Error, OSError, ValueError, SystemError):  # psutil 7.2.2 on macOS raises the last for arguments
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
        try:
            name = process.name()
        except SystemError:
            # A long name is completed from the arguments. Failing to read them does not show that it has ended.
            name = ""
        start = f"{_start_time(process):.2f}"
        return Process(process.pid, process.ppid(), name, start, status == psutil.STATUS_STOPPED, cpu_seconds)


def _start_time(process: psutil.Process) -> float:
    """As the kernel recorded it. `create_time()` moves with the boot time, which a Mac corrects after each sleep."""
    try:
        # psutil tells processes apart by this value, but has no public way to it.
        recorded: float = process._proc.create_time(monotonic=True)  # type: ignore[attr-defined]
    except (AttributeError, TypeError):  # Before 7.1 it has no such option, and on macOS makes no correction.
        return process.create_time()
    return recorded if psutil.MACOS else recorded + _BOOT_TIME
