"""Writes and removes the unit's file, and keeps a copy of one that the person has edited."""

import hashlib
import itertools
import os
from pathlib import Path

from panewatch.private_file import replace_private
from panewatch.stack.assets import bundled
from panewatch.stack.units.manager import Job, Manager


def read_job(manager: Manager) -> Job:
    return manager.parse(_contents(manager).decode(errors="replace"))


def keep_if_edited(manager: Manager) -> Path | None:
    """Returns the copy, whose name no manager takes for a unit's."""
    contents = _contents(manager)
    body = b"".join(contents.splitlines(keepends=True)[:-1])
    is_ours = contents in (b"", _stamped(manager, body), bundled(manager.template).read_bytes())
    if is_ours or hashlib.sha256(contents).hexdigest() == manager.released_digest:
        return None
    names = (Path(f"{manager.file}.edited-{number}") for number in itertools.count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    replace_private(copy, contents)
    return copy


def write_unit(manager: Manager, job: Job) -> None:
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    replace_private(manager.file, _stamped(manager, manager.render(job).encode()))


def _stamped(manager: Manager, body: bytes) -> bytes:
    stamp = f"Written by `panewatch service install`. SHA-256 of the lines above: {hashlib.sha256(body).hexdigest()}"
    return body + f"{manager.comment.format(stamp)}\n".encode()


def _contents(manager: Manager) -> bytes:
    return manager.file.read_bytes() if manager.file.is_file() else b""
