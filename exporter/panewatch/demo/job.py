"""The pieces of work from which the demo's scripts are made."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from panewatch.demo.agent import SimulatedAgent

# A script never ends, and yields the seconds until its next step.
Script = Iterator[float]


class Project(NamedTuple):
    name: str
    files: Sequence[str]
    build: str
    test: str


class Job(NamedTuple):
    """What a script works with."""

    agent: SimulatedAgent
    project: Project
    random: Random

    def think(self, least: float = 2, most: float = 7) -> Script:
        seconds = self.random.uniform(least, most)
        self.agent.think(seconds)
        yield seconds

    def use(self, tool: str, target: str, seconds: float, failure: str = "") -> Script:
        self.agent.call(tool, target)
        yield seconds * self.random.uniform(0.7, 1.3)
        self.agent.result(failure or "ok", failed=bool(failure))

    def read(self) -> Script:
        for _ in range(self.random.randint(2, 3)):
            yield from self.use("Read", self.random.choice(self.project.files), 1.6)

    def change(self) -> Script:
        yield from self.use(self.random.choice(("Edit", "Edit", "Write")), self.random.choice(self.project.files), 1.5)

    def test(self) -> Script:
        failure = f"Exit code 1\n{self.random.randint(1, 9)} failed" if self.random.random() < 0.25 else ""
        yield from self.use("Bash", self.project.test, 7, failure)
        if failure:
            yield from self.think()
            yield from self.change()

    def work(self, first: int = 0) -> Script:
        """One piece of work. Agents begin at different steps, so that the fleet is never in step."""
        steps = (self.read, self.think, self.change, lambda: self.use("Bash", self.project.build, 4), self.test)
        for step in steps[first:]:
            yield from step()

    def rest(self, least: float = 7, most: float = 11) -> Script:
        yield self.random.uniform(least, most)

    def dialog(self) -> Script:
        """Long enough to find a phone and answer. The director goes on at once when a person does."""
        yield self.random.uniform(600, 900)
        if self.agent.waiting_for:
            self.agent.approve()

    def await_reply(self) -> Script:
        """Likewise, after a turn that has ended with something to answer or to review."""
        yield from self.rest(600, 900)
