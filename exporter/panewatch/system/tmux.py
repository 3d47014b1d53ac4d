"""Finds tmux servers, and runs one tmux command under a deadline."""

import os
import re
import shutil
import stat
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from panewatch.errors import UserError

# A backslash that was typed is stored as two.
_STORED_DOLLAR = re.compile(r"(?<!\\)((?:\\\\)*)\\(?=\$[A-Za-z_{])")
_PRINTED_DOLLAR = re.compile(r"\\(?=\$[A-Za-z_{])")
# An older client cannot talk to a server of this version, and a client of this version cannot attach to an older one.
_NEW_PROTOCOL = (3, 6)


class TmuxResult(NamedTuple):
    code: int
    out: str  # undecodable bytes are kept as surrogates
    err: str


class TmuxHung(Exception):
    """The server took the connection and did not answer in time."""


def tmux_program() -> str:
    return _found_on(os.environ.get("PATH"))


@cache
def _found_on(path: str | None) -> str:
    if program := shutil.which("tmux", path=path):
        return program
    raise UserError("tmux was not found on PATH. Install tmux 3.3 or later (apt install tmux, or brew install tmux).")


def tmux_version() -> tuple[str, tuple[int, int] | None]:
    """What our tmux calls itself, and its number. A build from source may have none, and OpenBSD's has the system's."""
    name = subprocess.run([tmux_program(), "-V"], capture_output=True, text=True, timeout=10).stdout.strip()
    return name, _number(name.removeprefix("tmux "))


def _number(version: str) -> tuple[int, int] | None:
    found = re.match(r"(?:next-)?(\d+)\.(\d+)", version)
    return (int(found[1]), int(found[2])) if found else None


def cause_of_refusal(error: str) -> str:
    """Why a server that still takes connections gave this error and no answer, and the remedy."""
    name, number = tmux_version()
    if error == "server exited unexpectedly" and number and number < _NEW_PROTOCOL:
        return (
            f"The server runs, but {name} at {tmux_program()} cannot talk to one of 3.6 or later. "
            "Put tmux 3.6 or later first on panewatch's PATH."
        )
    return f"The server runs, but may be newer than {name}. Put the tmux that started it first on panewatch's PATH."


def why_not_attachable(socket: str) -> str | None:
    """Why our tmux cannot attach a terminal to a server that does answer it, and the remedy."""
    name, ours = tmux_version()
    version = run_tmux(socket, ["display-message", "-p", "#{version}"]).out.strip()
    if ours and (theirs := _number(version)) and theirs < _NEW_PROTOCOL <= ours:
        return (
            f"The server at {socket} is tmux {version}, to which {name} at {tmux_program()} cannot attach. "
            f"Put tmux {version} first on PATH, or start that server afresh when its agents are done."
        )
    return None


def unescaped(printed: str) -> str:
    """What a server of 3.4 printed, less the backslash that it puts before a `$` everywhere but in a capture."""
    return _PRINTED_DOLLAR.sub("", printed)


def as_typed(name: str) -> str:
    """A session's or a window's name, less the backslash that tmux up to 3.4 stores before a `$`."""
    return _STORED_DOLLAR.sub(r"\1", name)


def as_stored(name: str) -> list[str]:
    """The names by which a server may know a session that was given this one."""
    return [*dict.fromkeys([name, re.sub(r"\$(?=[A-Za-z_{])", r"\\$", name)])]


def tmux_command(socket: str, args: Sequence[str]) -> list[str]:
    # -N never starts a server. -u keeps non-ASCII text whole in the C locale.
    return [tmux_program(), "-N", "-u", "-S", socket, *args]


def run_tmux(socket: str, args: Sequence[str], *, stdin: str | None = None, timeout: float = 5.0) -> TmuxResult:
    script = (stdin or "").encode(errors="surrogateescape")
    try:
        done = subprocess.run(tmux_command(socket, args), input=script, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise TmuxHung(socket) from None
    return TmuxResult(
        done.returncode, done.stdout.decode(errors="surrogateescape"), done.stderr.decode(errors="replace").strip()
    )


def user_sockets(environ: Mapping[str, str]) -> list[str]:
    """The sockets in tmux's folder for this user, and that of the tmux we run in. Some may be left by dead servers."""
    try:
        paths = sorted(map(str, _socket_folder(environ).iterdir()))
    except OSError:
        paths = []
    if inside := environ.get("TMUX"):
        paths.append(inside.rsplit(",", 2)[0])
    return [path for path in dict.fromkeys(map(os.path.realpath, paths)) if _is_own_socket(path)]


def is_found_unaided(socket: str, environ: Mapping[str, str]) -> bool:
    """Whether `user_sockets` would list a server there."""
    real, inside = os.path.realpath(socket), environ.get("TMUX", "").rsplit(",", 2)[0]
    is_in_folder = os.path.dirname(real) == os.path.realpath(_socket_folder(environ))
    return is_in_folder or (bool(inside) and real == os.path.realpath(inside))


def _socket_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("TMUX_TMPDIR") or "/tmp") / f"tmux-{os.getuid()}"


def _is_own_socket(path: str) -> bool:
    try:
        found = os.stat(path)
    except OSError:
        return False
    return stat.S_ISSOCK(found.st_mode) and found.st_uid == os.getuid()
