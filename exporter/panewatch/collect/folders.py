"""Says whether a client's own folder answers, just before its files are read."""

from panewatch.system import file_worker
from panewatch.system.file_helper import FileHelper, NoAnswerYet


class FolderProbe:
    """Those files are read too often to go through the helper, so it is only asked once a round for each folder."""

    def __init__(self, helper: FileHelper) -> None:
        self._helper = helper
        self._late: dict[str, NoAnswerYet | None] = {}

    def begin_round(self) -> None:
        self._helper.begin_round()
        self._late = {}

    def answers(self, folder: str) -> bool:
        if folder and folder not in self._late:
            try:
                self._helper.ask(file_worker.probe, folder)
                self._late[folder] = None
            except NoAnswerYet as late:
                self._late[folder] = late
        return self._late.get(folder) is None

    def hangs(self, folder: str) -> bool:
        late = self._late.get(folder)
        return late is not None and late.hangs
