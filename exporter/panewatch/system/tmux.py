"""Finds tmux servers, and runs one tmux command under a deadline."""

import os
import shutil
import stat
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from panewatch.errors import UserError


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
    folder = Path(environ.get("TMUX_TMPDIR") or "/tmp") / f"tmux-{os.getuid()}"
    try:
        paths = sorted(map(str, folder.iterdir()))
    except OSError:
        paths = []
    if inside := environ.get("TMUX"):
        paths.append(inside.rsplit(",", 2)[0])
    return [path for path in dict.fromkeys(map(os.path.realpath, paths)) if _is_own_socket(path)]


def _is_own_socket(path: str) -> bool:
    try:
        found = os.stat(path)
    except OSError:
        return False
    return stat.S_ISSOCK(found.st_mode) and found.st_uid == os.getuid()
