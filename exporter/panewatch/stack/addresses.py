"""Where a running `up` has its servers and how each fares, for other commands to read."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from panewatch.stack.provision.files import write_files

_FILE = "stack-addresses.json"
# `looking`: Docker is being asked. `silent`: its process lives, but no longer answers. `missing`: it cannot be had.
State = Literal["looking", "downloading", "starting", "running", "silent", "restarting", "missing"]


class Status(msgspec.Struct, frozen=True):
    state: State
    detail: str = ""  # why it is restarting or missing, in one line
    restarts: int = 0


class _Record(msgspec.Struct):
    pid: int
    urls: dict[str, str] = {}
    statuses: dict[str, Status] = {}


def read_addresses(state_dir: str | Path) -> dict[str, str]:
    """The URLs of the servers that have a port, by name. Empty unless an `up` is running on this state folder."""
    return _read(state_dir).urls


def read_statuses(state_dir: str | Path) -> dict[str, Status]:
    """The status of each server that is wanted, by name. Empty unless an `up` is running on this state folder."""
    return _read(state_dir).statuses


def write_addresses(state_dir: str | Path, urls: dict[str, str], statuses: Mapping[str, Status] = {}) -> None:
    write_files(Path(state_dir), {_FILE: msgspec.json.encode(_Record(os.getpid(), urls, dict(statuses)))})


def forget_addresses(state_dir: str | Path) -> None:
    with contextlib.suppress(OSError):
        Path(state_dir, _FILE).unlink()


def _read(state_dir: str | Path) -> _Record:
    try:
        record = msgspec.json.decode(Path(state_dir, _FILE).read_bytes(), type=_Record)
        os.kill(record.pid, 0)
    except (OSError, OverflowError, msgspec.DecodeError):
        return _Record(pid=0)
    return record
