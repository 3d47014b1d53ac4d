"""Reads an agent's working directory: its repository, its branch and its task spec."""

import os.path
import random
from collections.abc import Sequence

from panewatch.collect.real_paths import RealPaths
from panewatch.collect.specs import SpecCache, StillParsing
from panewatch.config.settings import Settings
from panewatch.core.conversation import Conversation
from panewatch.core.observation import Project
from panewatch.core.progress import candidates, from_spec
from panewatch.model import Progress, Task
from panewatch.system import file_worker
from panewatch.system.file_helper import FileHelper, NoAnswerYet
from panewatch.text.checkboxes import TaskCount


class ProjectCollector:
    def __init__(self, settings: Settings, helper: FileHelper, specs: SpecCache) -> None:
        self._settings, self._helper, self._specs = settings, helper, specs
        self.project: Project | None = None
        self.real_paths = RealPaths(helper)
        self.due = 0.0  # the clock at which it is read again
        self.is_late = False  # the last reading has yet to end
        self.hangs = False
        self._inputs: object = None
        self._is_slow = False
        # What the present reading has had answered, so that one on a slow mount ends in time.
        self._folder: tuple[list[str], str, str] | None = None
        self._counts: dict[str, TaskCount | None] = {}

    def refresh(
        self,
        names: Sequence[str],
        cwd: str,
        spec_option: str,
        conversation: Conversation | None,
        has_todo: bool,
        clock: float,
    ) -> None:
        # Any edit or command may have changed the spec or the branch.
        inputs = (names, cwd, spec_option, has_todo, conversation and (conversation.actions, conversation.turn_number))
        if inputs == self._inputs and clock < self.due:
            return
        if inputs != self._inputs or not self.is_late:
            self._inputs, self._folder, self._counts = inputs, None, {}
        try:
            if self._folder is None:
                found = self._helper.ask(file_worker.describe_project, cwd, wait=not self._is_slow) if cwd else None
                self._folder = found or ([], "", "")
            present, repository, branch = self._folder
            configured = os.path.expanduser(spec_option or self._configured(names))
            spec, tasks = self._spec(names, cwd, present, configured, conversation, has_todo)
        except NoAnswerYet as late:
            self.is_late, self._is_slow, self.hangs, self.due = True, True, late.hangs, clock
            return
        except StillParsing:
            self.is_late, self.hangs, self.due = True, False, clock
            return
        is_first = self.project is None
        self.project = Project(repository=repository, branch=branch, spec=spec, spec_tasks=tasks)
        self.is_late = self._is_slow = self.hangs = False
        # Early enough to leave time for a poll and for parsing.
        period = max(self._settings.spec_refresh * 0.9 - 3 * self._settings.poll_interval, 0.0)
        # Agents that were found together must not all fall due in one poll ever after.
        self.due = clock + period * (random.random() if is_first else 1.0)

    def _spec(
        self,
        names: Sequence[str],
        cwd: str,
        present: Sequence[str],
        configured: str,
        conversation: Conversation | None,
        has_todo: bool,
    ) -> tuple[Progress | None, tuple[Task, ...]]:
        edited = {path: each.touched_checkbox for path, each in conversation.documents.items()} if conversation else {}
        for choice in candidates(names, cwd, present, configured, edited, has_todo):
            if choice.path not in self._counts:
                self._counts[choice.path] = self._specs.count(choice.path, choice.is_set, wait=not self._is_slow)
            if (tasks := self._counts[choice.path]) and tasks.total:
                return from_spec(choice, tasks), tasks.tasks
        return None, ()

    def _configured(self, names: Sequence[str]) -> str:
        by_name = {agent.casefold(): spec for agent, spec in self._settings.specs.items()}
        return next((by_name[name.casefold()] for name in names if name.casefold() in by_name), "")
