"""Keeps one agent's progress up to date."""

import os.path

from panewatch.collect.specs import Specs, StillParsing
from panewatch.config.settings import Settings
from panewatch.core.conversation import Conversation
from panewatch.core.progress import candidates, estimated, first_spec, from_todo
from panewatch.model import Progress


class Measure:
    def __init__(self, settings: Settings, specs: Specs) -> None:
        self._settings, self._specs = settings, specs
        self._spec: Progress | None = None
        self._looked_for: object = None
        self.due = 0.0  # the clock at which the spec is looked at again
        self.progress: Progress | None = None
        self.has_open_tasks = False  # of its own
        self.finished_spec = False  # in the latest turn

    def update(
        self,
        name: str,
        cwd: str,
        spec_option: str,
        conversation: Conversation | None,
        todo: list[bool],
        actions: int,
        clock: float,
    ) -> None:
        documents = conversation.documents if conversation else {}
        # Any edit or command may have changed the spec, or have made one.
        looking_for = (name, cwd, spec_option, bool(todo), actions, conversation and conversation.turn_number)
        if looking_for != self._looked_for or clock >= self.due:
            configured = spec_option or self._configured(name)
            choices = candidates(
                name, cwd, configured, {path: each.touched_checkbox for path, each in documents.items()}
            )
            try:
                self._spec = first_spec(choices, lambda each: self._specs.count(each.path, each.is_set), bool(todo))
            except StillParsing:
                self._looked_for, self.due = None, clock
                return
            # Early enough to leave time for a poll and for parsing.
            refresh, interval = self._settings.spec_refresh, self._settings.poll_interval
            self._looked_for, self.due = looking_for, clock + max(refresh * 0.9 - 3 * interval, 0.0)
        spec = self._spec
        self.progress = spec or from_todo(todo) or estimated(name, actions, self._settings.estimate)
        self.has_open_tasks = not all(todo) or bool(spec and spec.own and spec.open)
        document = documents.get(os.path.normpath(spec.file)) if spec and spec.file and not spec.open else None
        self.finished_spec = bool(
            conversation and document and document.ticked_in_turn == conversation.turn_number and all(todo)
        )

    def _configured(self, name: str) -> str:
        return next((spec for agent, spec in self._settings.specs.items() if agent.casefold() == name.casefold()), "")
