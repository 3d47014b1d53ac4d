"""Polls one tmux server in batches. It never attaches, and changes nothing there."""

import logging
import socket as sockets
import subprocess
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from panewatch.model import Place
from panewatch.system.batch import DEADLINE_SECONDS, Batch, Capture
from panewatch.system.processes import bytes_read_by
from panewatch.system.tmux import TmuxHung, as_typed, cause_of_refusal, tmux_command

log = logging.getLogger(__name__)

# A person's keys wait while the server works through a batch. But a call costs it more than its captures do.
CAPTURES_PER_CALL = 125
# Names and flags are listed this often, and less so on a server of many panes.
DETAIL_SECONDS = 1.9
_DETAIL_SECONDS_A_PANE = 0.006
# A few changes, such as `send-keys -R`, do not count as activity. So every screen is read again this often.
RECAPTURE_SECONDS = 60.0
WATCHED_SECONDS = 120
# On a pane that `resume` has opened: the id of the roster's entry that it takes up.
RESUMES_OPTION = "@panewatch-resumes"
_FLAGS = {"*": "active", "!": "bell", "-": "last", "~": "silence"}
_DETAIL = (
    *("pane_id", "pane_pid", "pane_dead", "window_id", "window_raw_flags", "automatic-rename"),
    *("session_name", "window_name", "@panewatch-name", "@panewatch-spec", RESUMES_OPTION, "window_index"),
)
_VISIBLE = "#{?window_zoomed_flag,#{pane_id},#{P:#{pane_id} }}"
_COSTLY_DETAIL = ("pane_current_command", "pane_current_path")


class Pane(Struct, frozen=True, kw_only=True):
    place: Place
    pid: int
    dead: bool
    window_flags: frozenset[str]
    window_is_named: bool  # by a person, and not after the program that runs in it
    name_option: str
    spec_option: str
    resumes_option: str = ""
    window_id: str = ""
    window_index: int = 0
    # These two are fetched only where the panes' processes cannot be seen.
    command: str = ""
    path: str = ""


class Sweep(Struct, kw_only=True):
    active: set[str] = set()  # the panes that may have printed something
    altered: set[str] = set()  # those that came, went or changed in their details, or in being watched
    captures: dict[str, Capture] = {}


class Server:
    def __init__(self, socket: str) -> None:
        self.socket = socket
        self.status: Literal["up", "absent", "hung"] = "absent"
        self.pid = 0
        self.identity = ""  # differs for a new server on the same socket, whose pane ids start again
        self.panes: dict[str, Pane] = {}
        self.by_pid: dict[int, str] = {}  # each pane's id, by its first process
        self.watched: dict[str, int] = {}  # the panes that a person can see, each with the time of their last key
        self.homes: dict[str, str] = {}  # the session that each pane is taken to be in
        self.wants_commands = False
        self._rows: dict[str, Pane] = {}
        self._named_windows: dict[tuple[str, str], bool] = {}
        self._listed_at = 0  # by the server's clock
        self._detail_due = self._rota_moved_at = 0.0
        self._expected: set[str] = set()
        self._rota: deque[str] = deque()
        self._probe: subprocess.Popen[bytes] | None = None
        self._bytes_read: int | None = None
        self._refusals = 0  # calls in a row that failed though the server takes connections

    def sweep(self, wanted: Mapping[str, int], asked: Mapping[str, int] = {}) -> Sweep:
        """Lists the panes. It captures all of `asked`, and those of `wanted` that may have changed.

        Both give each pane's lines of scrollback.
        """
        if self._still_hung():
            return Sweep()
        if self.status == "absent" and not accepts(self.socket):
            return Sweep()
        if self._is_untouched() and not asked:
            return Sweep()
        try:
            return self._sweep({**wanted, **asked}, asked)
        except TmuxHung:
            self._hang()
            return Sweep()

    def capture(self, wanted: Mapping[str, int]) -> dict[str, Capture]:
        try:
            return self._capture(list(wanted), wanted) if self.status == "up" else {}
        except TmuxHung:
            self._hang()
            return {}

    def ask_for_details(self) -> None:
        self._detail_due = 0.0

    @property
    def details_are_asked_for(self) -> bool:
        return not self._detail_due

    def close(self) -> None:
        if self._probe:
            self._probe.kill()
            self._probe.wait()
            self._probe = None

    def _sweep(self, wanted: Mapping[str, int], asked: Iterable[str]) -> Sweep:
        # What was active last time most likely still is, so one call usually does for the listing and the captures.
        due = [*asked, *self._due_again(wanted)]
        guessed = [pane for pane in dict.fromkeys([*self._expected, *due]) if pane in wanted][:CAPTURES_PER_CALL]
        call = Batch(self.socket)
        call.add("server", "display-message -p '#{pid} #{start_time} %s'")
        # `>=`, because activity has whole seconds: a second write within one would not show as a change.
        recent = f"#{{e|>=:#{{window_activity}},{self._listed_at}}}"
        call.add("active", f"list-panes -a -f '{recent}' -F '#{{pane_id}} #{{pane_pid}} #{{window_activity}}'")
        call.add("clients", f"list-clients -F '#{{client_control_mode}} #{{client_activity}} {_VISIBLE}'")
        if time.monotonic() >= self._detail_due:
            self._add_details(call)
        call.add_captures(guessed, wanted)
        sweep = Sweep()
        if not call.run() or len(about := call.part("server").split()) != 3:
            return self._lost(call.error)
        if (identity := f"{about[0]}-{about[1]}") != self.identity:
            sweep.altered.update(self.panes)
            self.panes, self._rows, self._named_windows = {}, {}, {}
            self.pid, self.identity, self._listed_at = int(about[0]), identity, 0
        now = int(about[2])
        active = [line.split() for line in call.part("active").splitlines()]
        # After the clock is set back, old activity lies in the future.
        pids = {pane: int(pid) for pane, pid, at in active if int(at) <= now + DEADLINE_SECONDS}
        detailed = call
        if not call.has("details") and (not self.panes or any(self._is_new(*each) for each in pids.items())):
            self._add_details(detailed := Batch(self.socket))
            detailed.run()
        if detailed.has("details"):
            sweep.altered |= self._take_details(detailed)
        sweep.active = set(self.panes if now < self._listed_at or self.status != "up" else pids)
        self.status, self._listed_at, self._refusals = "up", now, 0
        watched = _watched(call.part("clients"), now)
        sweep.altered.update(pane for pane, _ in watched.items() ^ self.watched.items())
        self.watched = watched
        sweep.captures = call.captures()
        missed = [pane for pane in sweep.active.union(due) if pane in wanted and pane not in sweep.captures]
        sweep.captures |= self._capture(missed, wanted)
        self._expected = sweep.active
        return sweep

    def _is_untouched(self) -> bool:
        """A server that has read nothing since before the last call has nothing new on any screen."""
        before, self._bytes_read = self._bytes_read, None if self.wants_commands else bytes_read_by(self.pid)
        is_same = before is not None and before == self._bytes_read
        return is_same and self.status == "up" and time.monotonic() < self._detail_due

    def _is_new(self, pane: str, pid: int) -> bool:
        return pane not in self.panes or self.panes[pane].pid != pid

    def _due_again(self, wanted: Mapping[str, int]) -> list[str]:
        now = time.monotonic()
        count = int(len(wanted) * min(now - self._rota_moved_at, RECAPTURE_SECONDS) / RECAPTURE_SECONDS)
        if count:
            self._rota_moved_at = now
            self._rota = self._rota or deque(wanted)
        return [self._rota.popleft() for _ in range(min(count, len(self._rota)))]

    def _capture(self, panes: Sequence[str], wanted: Mapping[str, int]) -> dict[str, Capture]:
        captures: dict[str, Capture] = {}
        for start in range(0, len(panes), CAPTURES_PER_CALL):
            call = Batch(self.socket)
            call.add_captures(panes[start : start + CAPTURES_PER_CALL], wanted)
            if call.run():
                captures |= call.captures()
        return captures

    def _add_details(self, call: Batch) -> None:
        fields = (*_DETAIL, *_COSTLY_DETAIL) if self.wants_commands else _DETAIL
        layout = "".join(f"#{{{field}}}{call.separator}" for field in fields)
        call.add("renaming", "show-options -gwv automatic-rename")
        call.add("details", f"list-panes -a -F '{layout}'")

    def _take_details(self, call: Batch) -> set[str]:
        self._detail_due = time.monotonic() + max(DETAIL_SECONDS, _DETAIL_SECONDS_A_PANE * len(self.panes))
        rows = [row.replace(call.separator, "\0") for row in call.part("details").split(f"{call.separator}\n")[:-1]]
        if call.part("renaming").strip() == "off":
            self._find_named_windows([row.split("\0") for row in rows if row not in self._rows])
        self._rows = {row: self._rows.get(row) or self._pane(row.split("\0")) for row in rows}
        panes: dict[str, Pane] = {}
        for pane in self._rows.values():
            # A linked window is listed once for each session. It stays with the one that it was first seen in.
            if pane.place.pane not in panes or self.homes.get(pane.place.pane) == pane.place.session:
                panes[pane.place.pane] = pane
        altered = {pane for pane in panes.keys() | self.panes.keys() if panes.get(pane) is not self.panes.get(pane)}
        self.panes, self.homes = panes, {pane_id: pane.place.session for pane_id, pane in panes.items()}
        self.by_pid = {pane.pid: pane_id for pane_id, pane in panes.items()}
        return altered

    def _find_named_windows(self, rows: Sequence[Sequence[str]]) -> None:
        """With renaming off for all windows, only a window's own option shows that someone named it."""
        call = Batch(self.socket)
        for row in rows:
            call.add(row[3], f"show-options -wqv -t {row[3]} automatic-rename")
        if rows and call.run():
            self._named_windows = {(row[3], row[7]): bool(call.part(row[3]).strip()) for row in rows}

    def _pane(self, row: Sequence[str]) -> Pane:
        pane, pid, dead, window_id, flags, renamed, session, window, name, spec, resumes, index, *costly = row
        return Pane(
            place=Place(self.socket, as_typed(session), as_typed(window), pane),
            pid=int(pid),
            dead=dead == "1",
            window_flags=frozenset(name for mark, name in _FLAGS.items() if mark in flags),
            window_is_named=renamed == "0" and self._named_windows.get((window_id, window), True),
            name_option=name,
            spec_option=spec,
            resumes_option=resumes,
            window_id=window_id,
            window_index=int(index),
            command=costly[0] if costly else "",
            path=costly[1] if costly else "",
        )

    def _lost(self, error: str) -> Sweep:
        is_empty = error == "no current target"
        # A server that is there and cannot be read must not pass for none. Nor does one failed call prove it empty.
        if accepts(self.socket) and (self.status == "up" or not is_empty):
            self.status, self._refusals = "hung", self._refusals + 1
            if self._refusals == 2:  # One that is just closing refuses once.
                log.warning("tmux at %s gave no listing (%s). %s", self.socket, error, cause_of_refusal(error))
            return Sweep()
        sweep, self._refusals = Sweep(altered=set(self.panes)), 0
        self.status, self.identity, self.panes, self.watched = "absent", "", {}, {}
        self.by_pid = {}
        return sweep

    def _hang(self) -> None:
        """Leaves one question with the server, so that waiting for it holds up nothing else."""
        log.warning("tmux at %s does not answer. Its panes keep their last screens until it does.", self.socket)
        self.status = "hung"
        nothing = subprocess.DEVNULL
        command = tmux_command(self.socket, ["has-session"])
        self._probe = subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing)

    def _still_hung(self) -> bool:
        if self._probe and self._probe.poll() is not None:
            self._probe = None
        return self._probe is not None


def _watched(clients: str, now: int) -> dict[str, int]:
    people = [
        row for row in map(str.split, clients.splitlines()) if row[0] == "0" and now - int(row[1]) < WATCHED_SECONDS
    ]
    return {pane: int(row[1]) for row in sorted(people, key=lambda row: int(row[1])) for pane in row[2:]}


def accepts(path: str) -> bool:
    """Whether a server listens there. Asking costs far less than running tmux."""
    with sockets.socket(sockets.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(path)
        except BlockingIOError:
            return True
        except OSError:
            return False
    return True
