"""The process table, kept up to date by reading only what is new."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple, Protocol

_TICKS = os.sysconf("SC_CLK_TCK")
# A process that has just been forked is about to become another program.
_YOUNG_SECONDS = 3.0


class Process(NamedTuple):
    pid: int
    parent: int
    name: str
    start: str  # with the pid, this names one process for good
    stopped: bool
    cpu_seconds: float  # with that of the children that it has waited for


def has_start(process: Process, start: str) -> bool:
    """Whether `start`, which was saved with this pid, is this process's.

    On macOS an earlier release saved a time that had moved forward by whole seconds. A process that took the pid over
    began later than what was saved, so it does not pass.
    """
    if process.start == start:
        return True
    (seconds, _, fraction), (saved_seconds, _, saved_fraction) = process.start.partition("."), start.partition(".")
    return bool(fraction) and fraction == saved_fraction and int(saved_seconds) > int(seconds)


class System(Protocol):
    """Each method gives an empty answer for a process that is gone or is not ours to see."""

    def pids(self) -> set[int]: ...
    def read(self, pid: int) -> Process | None: ...
    def started_at(self, process: Process) -> float: ...
    def argv(self, pid: int) -> list[str]: ...
    def executable(self, pid: int) -> str: ...
    def cwd(self, pid: int) -> str: ...
    def variable(self, pid: int, name: str) -> str: ...
    def open_files(self, pid: int) -> list[str]: ...


class ProcFs:
    """Linux. Reading /proc directly costs a sixth of what psutil does."""

    def pids(self) -> set[int]:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}

    def read(self, pid: int) -> Process | None:
        head, _, rest = _contents(f"/proc/{pid}/stat", 1024).rpartition(b") ")
        fields = rest.split(None, 20)
        if len(fields) < 20 or fields[0] in b"ZX":
            return None
        ticks = int(fields[11]) + int(fields[12]) + int(fields[13]) + int(fields[14])
        name = os.fsdecode(head.partition(b"(")[2])
        return Process(pid, int(fields[1]), name, fields[19].decode(), fields[0] == b"T", ticks / _TICKS)

    def started_at(self, process: Process) -> float:
        uptime = float(_contents("/proc/uptime", 64).split()[0])
        return time.time() - uptime + int(process.start) / _TICKS

    def argv(self, pid: int) -> list[str]:
        words = os.fsdecode(_contents(f"/proc/{pid}/cmdline", 1 << 17)).rstrip("\0")
        return words.split("\0") if words else []

    def executable(self, pid: int) -> str:
        return _target(f"/proc/{pid}/exe")

    def cwd(self, pid: int) -> str:
        return _target(f"/proc/{pid}/cwd")

    def variable(self, pid: int, name: str) -> str:
        environment = b"\0" + _contents(f"/proc/{pid}/environ", 1 << 18)
        return os.fsdecode(environment.partition(f"\0{name}=".encode())[2].partition(b"\0")[0])

    def open_files(self, pid: int) -> list[str]:
        try:
            return [_target(f"/proc/{pid}/fd/{number}") for number in os.listdir(f"/proc/{pid}/fd")]
        except OSError:
            return []


def bytes_read_by(pid: int) -> int | None:
    """From files and terminals, so far. None where the system does not say."""
    first_line = _contents(f"/proc/{pid}/io", 64).split()[:2]
    return int(first_line[1]) or None if first_line[:1] == [b"rchar:"] else None


def _contents(path: str, limit: int) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, limit)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _target(link: str) -> str:
    try:
        return os.readlink(link)
    except OSError:
        return ""


def this_system() -> System:
    if os.path.exists("/proc/self/stat"):
        return ProcFs()
    from panewatch.system.portable import Psutil

    return Psutil()


def booted_at(system: System) -> float:
    """When the first process began. In a container, that is the container's own."""
    if first := system.read(1):
        return system.started_at(first)
    import psutil

    return psutil.boot_time()


class ProcessTable:
    def __init__(self, system: System) -> None:
        self.system = system
        self._listed: set[int] = set()
        self._processes: dict[int, Process] = {}
        self._children: dict[int, set[int]] = {}
        self._young: dict[int, float] = {}

    def refresh(self) -> set[int]:
        """Returns the processes that are new, that became another program, or that lost a child."""
        now, listed = time.monotonic(), self.system.pids()
        touched = {self._processes[pid].parent for pid in self._listed - listed if pid in self._processes}
        for pid in self._listed - listed:
            self._forget(pid)
        if self._listed:
            self._young = {pid: born for pid, born in self._young.items() if now - born < _YOUNG_SECONDS}
            self._young |= dict.fromkeys(listed - self._listed, now)
        for pid in (listed - self._listed) | (listed & self._young.keys()):
            before, after = self._processes.get(pid), self.reread(pid)
            if after and (not before or before.name != after.name):
                touched.add(pid)
        self._listed = listed
        return touched

    def all(self) -> list[Process]:
        return [*self._processes.values()]

    def get(self, pid: int) -> Process | None:
        return self._processes.get(pid)

    def reread(self, pid: int) -> Process | None:
        before, after = self._processes.get(pid), self.system.read(pid)
        if before and (not after or (before.parent, before.start) != (after.parent, after.start)):
            self._forget(pid, with_children=not after or before.start != after.start)
        if after:
            self._processes[pid] = after
            self._children.setdefault(after.parent, set()).add(pid)
        return after

    def children(self, pid: int) -> list[int]:
        return sorted(self._children.get(pid, ()))

    def tree(self, root: int) -> Iterator[int]:
        """`root` and its descendants, the nearest first."""
        found = [root]
        for pid in found:
            yield pid
            found += (child for child in self.children(pid) if child != root)

    def cpu_seconds(self, root: int, with_root: bool) -> float:
        """What the descendants of `root` have used."""
        processes = (self.reread(pid) for pid in [*self.tree(root)] if with_root or pid != root)
        return sum(process.cpu_seconds for process in processes if process)

    def lineage(self, pid: int) -> Iterator[int]:
        """`pid`, its parent, and so on."""
        for _ in range(64):
            if not (process := self._processes.get(pid)):
                return
            yield pid
            pid = process.parent

    def _forget(self, pid: int, with_children: bool = True) -> None:
        if (process := self._processes.pop(pid, None)) and process.parent in self._children:
            self._children[process.parent].discard(pid)
        for orphan in self._children.pop(pid, ()) if with_children else ():
            self._young[orphan] = time.monotonic()
