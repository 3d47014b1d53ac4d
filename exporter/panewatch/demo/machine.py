"""The panes and processes of simulated agents.

Each pane is a shell, and its client is a second shell, under a name such as `claude`, that only sleeps. One
program outside draws on every pane and writes every file, so a thousand agents need little memory and no CPU at rest.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from panewatch.demo.terminal import Terminal
from panewatch.errors import UserError

_DEADLINE = 60
_PROGRAMS = ("claude", "codex", "copilot", "opencode", "pi")
# tmux takes about 16 KB of arguments at a time.
_PANES_PER_CALL = 10
# Opening a pipe that has no writer sleeps for ever, with no child process.
_SLEEPER = 'echo $$ >"$0$TMUX_PANE"\nread -r never <"$0.pipe"\n'


class Placement(NamedTuple):
    """Where an agent is to run: in a tmux session of its name, or else in a window of its name in `session`."""

    name: str
    cwd: Path
    session: str | None = None


class Pane(NamedTuple):
    id: str
    address: str  # session:@window.%pane
    terminal: Terminal


class Machine:
    """A private tmux server, which starts with its first pane, and a scratch folder that is its HOME."""

    def __init__(self, socket: str, folder: Path, claude_dir: Path, program: str = "tmux") -> None:
        self.socket, self.folder, self.claude_dir, self._program = socket, folder, claude_dir, program
        self.clock: Callable[[], float] = time.time  # what the agents stamp their records with
        self._sleeper = folder / "sleeper"
        (claude_dir / "sessions").mkdir(parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        # /bin/sh may be BusyBox, which takes its name for an order, or on macOS a shim that becomes another program.
        shell = shutil.which("dash") or shutil.which("bash") or "/bin/sh"
        for name in _PROGRAMS:
            (folder / name).symlink_to(shell)
        self._sleeper.write_text(_SLEEPER)
        os.mkfifo(f"{self._sleeper}.pipe")

    def tmux(self, *commands: Sequence[str], check: bool = True) -> str:
        words = [word for command in commands for word in (";", *map(_whole_word, command))][1:]
        environment = {"HOME": str(self.folder), "PATH": os.environ.get("PATH", os.defpath), "SHELL": "/bin/sh"}
        try:
            done = subprocess.run(
                [self._program, "-u", "-S", self.socket, "-f", os.devnull, *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=environment,
                cwd="/",
                timeout=_DEADLINE,
            )
        except FileNotFoundError:
            raise UserError("The demo needs tmux, which is not on the PATH. Install tmux 3.3 or later.") from None
        except subprocess.TimeoutExpired:
            raise UserError(f"The demo's tmux server at {self.socket} does not answer. Start the demo again.") from None
        if check and done.returncode:
            raise UserError(f"The demo's tmux failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout.decode(errors="replace")

    def open(self, placements: Sequence[Placement], size: tuple[int, int] = (120, 40)) -> list[Pane]:
        """A pane with a shell for each placement."""
        sessions = set(self.tmux(["list-sessions", "-F", "#{session_name}"], check=False).splitlines())
        folders = [f"SIMULATION={self.folder}", f"CLAUDE_CONFIG_DIR={self.claude_dir}"]
        folders.append(f"CODEX_HOME={self.client_dir('codex')}")
        shell = ["env", "PS1=$ ", "HISTFILE=", *folders, "/bin/sh", "-i"]
        report = ["-dP", "-F", "#{pane_id} #{pane_tty} #{session_name}:#{window_id}.#{pane_id}"]
        commands = []
        for placement in placements:
            placement.cwd.mkdir(parents=True, exist_ok=True)
            where = ["-n", _no_formats(placement.name)] if placement.session else []
            if placement.session in sessions:
                command = ["new-window", "-t", f"={placement.session}:"]
            else:
                name = placement.session or placement.name
                command = ["new-session", "-s", _no_formats(name), "-x", str(size[0]), "-y", str(size[1])]
                sessions.add(name)
            commands.append([*command, *where, *report, "-c", _no_formats(str(placement.cwd)), *shell])
        reports = [line.split(" ", 2) for line in self._in_batches(commands).split("\n")[:-1]]
        return [Pane(pane, address, Terminal(device)) for pane, device, address in reports]

    def launch(self, panes: Sequence[Pane], program: str = "claude", *flags: str) -> list[psutil.Process]:
        """Starts a client from each pane's shell."""
        line = " ".join([f'"$SIMULATION/{program}"', *flags, '"$SIMULATION/sleeper"'])
        self._in_batches([["send-keys", "-t", pane.id, "C-u", line, "Enter"] for pane in panes])
        return [self._client_of(pane) for pane in panes]

    def client_dir(self, kind: str) -> Path:
        return self.claude_dir.with_name(kind)

    def shortened(self, path: Path) -> str:
        """The path as a client shows it, with `~` for the home folder."""
        return f"~/{path.relative_to(self.folder)}" if path.is_relative_to(self.folder) else str(path)

    def _in_batches(self, commands: Sequence[Sequence[str]]) -> str:
        starts = range(0, len(commands), _PANES_PER_CALL)
        return "".join(self.tmux(*commands[start : start + _PANES_PER_CALL]) for start in starts)

    def _client_of(self, pane: Pane) -> psutil.Process:
        note, deadline = Path(f"{self._sleeper}{pane.id}"), time.monotonic() + _DEADLINE
        while not (note.exists() and (pid := note.read_text()).endswith("\n")):
            if time.monotonic() > deadline:
                raise UserError("The demo's simulated agents did not start. Install dash or bash, which they run in.")
            time.sleep(0.01)
        note.unlink()
        return psutil.Process(int(pid))


def _whole_word(word: str) -> str:
    return word[:-1] + "\\;" if word.endswith(";") else word


def _no_formats(text: str) -> str:
    return text.replace("#", "##")
