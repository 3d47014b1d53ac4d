"""Resolves the symbolic links in the paths of an agent's changed files, so that one file has one name."""

from collections.abc import Mapping

from panewatch.system import file_worker
from panewatch.system.file_helper import FileHelper, NoAnswerYet


class RealPaths:
    def __init__(self, helper: FileHelper) -> None:
        self._helper = helper
        self._changed_files: Mapping[str, float] | None = None  # as they were when last resolved
        self._real: dict[str, str] = {}

    def of(self, changed_files: Mapping[str, float], wait: bool) -> Mapping[str, str]:
        """Each path is resolved once. One on a mount that is slow is missing, and is asked for again next time."""
        if changed_files is not self._changed_files:
            new = tuple(path for path in changed_files if path not in self._real)
            try:
                answer = self._helper.ask(file_worker.real_paths, new, wait=wait) if new else None
            except NoAnswerYet:
                return self._real
            found = answer or [*new]
            # A path that is its own real path is kept once, and not as two equal strings.
            known = self._real | {path: path if real == path else real for path, real in zip(new, found, strict=True)}
            self._changed_files, self._real = changed_files, {path: known[path] for path in changed_files}
        return self._real
