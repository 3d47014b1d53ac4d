"""Plays one agent's script, and makes room for whoever types into its pane."""

from pathlib import Path
from random import Random

from panewatch.demo.agent import SimulatedAgent
from panewatch.demo.agents import AgentSpec
from panewatch.demo.job import Job, Script
from panewatch.demo.keyboard import Keyboard

# A conversation this long is cleared, and the one before it deleted, so the demo's files never outgrow a few megabytes.
MAX_TRANSCRIPT_BYTES = 200_000
# After a person has broken into a script, the outcome stays on show for this long.
_PAUSE_SECONDS = 12.0


class ScriptRunner:
    def __init__(self, spec: AgentSpec, agent: SimulatedAgent, seed: int) -> None:
        self._spec, self._agent, self._keyboard = spec, agent, Keyboard(agent)
        agent.topic = spec.title
        self._job = Job(agent, spec.project, Random(f"{seed} {spec.name}"))
        self._script, self._due = spec.script(self._job), 0.0
        self._previous: Path | None = None

    def step(self, now: float) -> None:
        agent = self._agent
        turns, refusals, dialog, was_busy = agent.counts["turns"], agent.refusals, agent.dialog, agent.busy
        if self._keyboard.listen():
            is_prompted = agent.counts["turns"] > turns and not was_busy
            if agent.busy and (is_prompted or agent.refusals > refusals):
                self._script, self._due = self._reply(), now
            elif agent.refusals > refusals or not agent.alive:
                self._script, self._due = self._from_the_top(), now + _PAUSE_SECONDS
            elif dialog and not agent.dialog:
                self._due = now
        if now >= self._due:
            if agent.transcript.size > MAX_TRANSCRIPT_BYTES and agent.at_rest:
                self._clear()
            self._due = now + next(self._script)
        elif agent.alive:
            agent.tick()

    def _reply(self) -> Script:
        self._agent.ready()
        yield from self._job.think(2, 3)
        self._agent.answer("I am only a simulation, so I will go back to my script.")
        yield _PAUSE_SECONDS
        yield from self._from_the_top()

    def _from_the_top(self) -> Script:
        if not self._agent.alive:
            self._agent.restart()
        self._agent.ready()
        while self._agent.screen.shells:
            self._agent.background_ends()
        self._clear()
        yield from self._spec.script(self._job)

    def _clear(self) -> None:
        if self._previous:
            self._previous.unlink(missing_ok=True)
        self._previous = self._agent.transcript.path
        self._agent.clear()
