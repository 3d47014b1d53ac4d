"""The lock by which one exporter holds a state folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from panewatch.errors import UserError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the folder for one exporter. The system lets go of it however that one ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder / "exporter.lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise UserError(
            f"Cannot use the state folder {folder}: {error.strerror}. Name another with --state-dir."
        ) from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another panewatch already uses the state folder {folder}. Stop it, or name another with --state-dir."
            ) from None
        yield
    finally:
        os.close(descriptor)
