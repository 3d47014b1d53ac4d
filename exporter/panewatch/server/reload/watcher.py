"""Notices that the config file has changed, and loads it once its writer seems to have finished.

It polls by name, so it follows a rename, a link that is pointed elsewhere, and a file on another machine.
"""

from typing import NamedTuple

from panewatch.config.changes import drops_a_limit
from panewatch.config.load import MAX_CONFIG_BYTES, ConfigSource, Loaded
from panewatch.errors import UserError
from panewatch.system import file_worker
from panewatch.system.file_helper import FileHelper, NoAnswerYet
from panewatch.system.open_files import writers_of
from panewatch.textfile import decode

# How long a change must stand: any; and one that looks like a file that has been written only in part.
SETTLE_SECONDS, DOUBT_SECONDS = 1.5, 10.0


class _Content(NamedTuple):
    """With neither of these, there is no file."""

    text: str | None = None
    fault: str = ""


class ConfigWatcher:
    def __init__(self, source: ConfigSource, loaded: Loaded, helper: FileHelper) -> None:
        self._source, self._good, self._helper = source, loaded, helper
        self._path = str(source.file)
        self._seen = self._judged = _Content(loaded.text)
        self._stamp: object = None
        self._changed_at = 0.0

    def poll(self, now: float) -> Loaded | None:
        """Returns each good edit once, and raises a UserError once for each bad one. `now` is monotonic."""
        self._helper.begin_round()
        try:
            return self._poll(now)
        except NoAnswerYet:
            return None

    def _poll(self, now: float) -> Loaded | None:
        self._look(now)
        seen, age = self._seen, now - self._changed_at
        if seen == self._judged or age < SETTLE_SECONDS:
            return None
        if seen.text is not None:
            (real_path,) = self._helper.ask(file_worker.real_paths, (self._path,)) or [self._path]
            writers = writers_of(real_path)
            # A writer may have finished since the file was read.
            if self._look(now) or (writers and age < DOUBT_SECONDS):
                return None
            if writers:
                seen = _Content(fault=f"process {writers[0]} still has it open for writing")
        if seen == self._judged:
            return None
        try:
            loaded = self._load(seen)
        except Exception:
            self._judged = seen
            raise
        if age < DOUBT_SECONDS and self._seems_cut_short(loaded):
            return None
        self._judged, self._good = seen, loaded
        return loaded

    def _look(self, now: float) -> bool:
        """Whether the file has changed since the last look."""
        try:
            found = self._helper.ask(file_worker.read_if_changed, self._path, self._stamp, MAX_CONFIG_BYTES)
        except NoAnswerYet as late:
            if not late.hangs:
                raise
            found = None, "its file system does not answer"
        stamp, data = found or (None, None)
        if found and data is None:
            return False
        seen = _Content(decode(data)) if isinstance(data, bytes) else _Content(fault=data or "")
        if (stamp, seen) == (self._stamp, self._seen):
            return False
        self._stamp, self._seen, self._changed_at = stamp, seen, now
        return True

    def _load(self, content: _Content) -> Loaded:
        if content.fault:
            raise UserError(f"Cannot read {self._path}: {content.fault}.")
        if content.text is None and self._good.text is not None:
            raise UserError(f"{self._path} is gone, or out of reach. Put it back, or for the defaults leave it empty.")
        return self._source.parse(content.text)

    def _seems_cut_short(self, loaded: Loaded) -> bool:
        old, new = self._good.text or "", loaded.text or ""
        return (new != old and old.startswith(new)) or drops_a_limit(self._good.settings, loaded.settings)
