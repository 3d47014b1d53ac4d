"""What the simulated agents of Copilot CLI, OpenCode and Pi share: each does one task, rests, and does it again.

They open no dialog. A prompt that is typed during a turn is answered after it.
"""

import time
from abc import ABC, abstractmethod
from collections import deque
from pathlib import Path
from random import Random
from typing import ClassVar, Literal, NamedTuple

from panewatch.demo.console import Console
from panewatch.demo.job import Script
from panewatch.demo.machine import Machine, Pane
from panewatch.demo.script_runner import REPLY
from panewatch.demo.transcript import new_id

_REST_SECONDS = 60.0
# The first turn is short, so that there is soon something to see. Later thoughts stay below the demo's `stuck_after`.
_BRISK_THOUGHT, _USUAL_THOUGHT = (0.5, 1.5), (5.0, 9.0)
_FIRST_CONTEXT = 14_000
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Call(NamedTuple):
    tool: Literal["read", "write", "run"]
    target: str  # a path or a command
    text: str  # what the file holds, or what the command prints


class Task(NamedTuple):
    kind: str  # of the client that does it
    prompt: str
    calls: tuple[Call, ...]
    answer: str


class Usage(NamedTuple):
    input: int
    output: int
    cache_read: int
    cache_write: int


class Setting(NamedTuple):
    """Where an agent runs, and what it is called."""

    machine: Machine
    pane: Pane
    cwd: Path
    branch: str
    title: str
    model: str


def spinner() -> str:
    return _SPINNER[int(time.time() * 4) % len(_SPINNER)]


class LoopingAgent(ABC):
    """A subclass starts one client's process, and logs and draws each event as that client does."""

    pane_title: ClassVar[str]  # with the fields `title` and `folder`

    def __init__(self, setting: Setting, task: Task, random: Random) -> None:
        self.cwd, self.title, self.model = setting.cwd, setting.title, setting.model
        self.shown_cwd = setting.machine.shortened(setting.cwd)
        self.is_busy, self.context = False, 0
        self.running: Call | None = None
        self._task, self._random, self._typed = task, random, deque[str]()
        self._steps, self._due = self._repeat(), 0.0
        self.start(setting)
        self.console = Console(setting.pane.terminal, self.pane_title.format(title=self.title, folder=self.cwd.name))

    def step(self, now: float) -> None:
        self._typed.extend(self.console.prompts())
        if now >= self._due or (self._typed and not self.is_busy):
            self._due = now + next(self._steps)
        self.draw()

    def _repeat(self) -> Script:
        thought = _BRISK_THOUGHT
        while True:
            if self._typed:
                yield from self._turn(self._task._replace(prompt=self._typed.popleft(), calls=(), answer=REPLY), (2, 3))
            else:
                self.context = _FIRST_CONTEXT
                yield from self._turn(self._task, thought)
            thought = _USUAL_THOUGHT
            yield _REST_SECONDS

    def _turn(self, task: Task, thought: tuple[float, float]) -> Script:
        self.is_busy = True
        self.prompted(task.prompt)
        for call in task.calls:
            yield self._random.uniform(*thought)
            self.running, call_id = call, new_id("toolu")
            self.called(call, call_id, self._usage())
            yield 6.0 if call.tool == "run" else 1.5
            self.running = None
            self.returned(call, call_id)
        yield self._random.uniform(*thought)
        self.answered(task.answer, self._usage())
        self.is_busy = False

    def _usage(self) -> Usage:
        between = self._random.randint
        usage = Usage(between(3, 12), between(120, 700), self.context, between(900, 4000))
        self.context = sum(usage)
        return usage

    @abstractmethod
    def start(self, setting: Setting) -> None: ...

    @abstractmethod
    def prompted(self, text: str) -> None: ...

    @abstractmethod
    def called(self, call: Call, call_id: str, usage: Usage) -> None: ...

    @abstractmethod
    def returned(self, call: Call, call_id: str) -> None: ...

    @abstractmethod
    def answered(self, text: str, usage: Usage) -> None: ...

    @abstractmethod
    def draw(self) -> None: ...
