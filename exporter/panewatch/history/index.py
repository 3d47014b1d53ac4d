"""Opens `history.db`, and brings it up to date with the clients' logs."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from panewatch.config.settings import Settings
from panewatch.storage.database import connect
from panewatch.storage.history_format import HISTORY

# Is told how many bytes have been read, and how many there are to read.
Progress = Callable[[int, int], None]


class Problem(NamedTuple):
    """A log or a folder that could not be counted in full."""

    location: str
    cause: str


class Update(NamedTuple):
    problems: Sequence[Problem] = ()
    logs_read: int = 0


def open_index(settings: Settings) -> sqlite3.Connection:
    """Raises UserError."""
    return connect(Path(settings.state_dir) / HISTORY.file_name, HISTORY)


def update_index(
    database: sqlite3.Connection, settings: Settings, environ: Mapping[str, str], progress: Progress | None = None
) -> Update:
    """Raises UserError if the index cannot be written. What was saved until then stays."""
    raise NotImplementedError
