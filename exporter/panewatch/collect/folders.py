"""Says whether a client's own folder answers, just before its files are read."""

import time

from panewatch.system import file_worker
from panewatch.system.file_helper import FileHelper, NoAnswerYet

_LOCAL_SECONDS = 10.0


class FolderProbe:
    """Those files are read too often to go through the helper, so it is only asked once a round for each folder.

    A folder on a local disk cannot hang, and is asked about far less often.
    """

    def __init__(self, helper: FileHelper) -> None:
        self._helper = helper
        self._late: dict[str, NoAnswerYet | None] = {}
        self._local_until: dict[str, float] = {}

    def begin_round(self) -> None:
        self._helper.begin_round()
        now = time.monotonic()
        self._local_until = {folder: until for folder, until in self._local_until.items() if until > now}
        self._late = dict.fromkeys(self._local_until)

    def answers(self, folder: str) -> bool:
        if folder and folder not in self._late:
            try:
                if self._helper.ask(file_worker.probe, folder):
                    self._local_until[folder] = time.monotonic() + _LOCAL_SECONDS
                self._late[folder] = None
            except NoAnswerYet as late:
                self._late[folder] = late
        return self._late.get(folder) is None

    def hangs(self, folder: str) -> bool:
        late = self._late.get(folder)
        return late is not None and late.hangs
