"""Runs one Claude Code agent's script again and again, and makes room for whoever types into its pane."""

from collections.abc import Callable
from pathlib import Path
from random import Random

from panewatch.demo.agent import SimulatedAgent
from panewatch.demo.job import DEMO_OPENS, Job, Script
from panewatch.demo.keyboard import Keyboard

REPLY = "I am only a simulation, so I will go back to my script."
# After a person has broken into a script, the outcome stays on show for this long.
PAUSE_SECONDS = 12.0


class ScriptRunner:
    def __init__(self, agent: SimulatedAgent, script: Callable[[Job], Script], branch: str, random: Random) -> None:
        self._agent, self._script, self._keyboard = agent, script, Keyboard(agent)
        self._branch, self._random = branch, random
        self._steps, self._due = self._repeat(), 0.0
        self._previous: Path | None = None

    def step(self, now: float) -> None:
        agent = self._agent
        turns, refusals, dialog, was_busy = agent.counts["turns"], agent.refusals, agent.dialog, agent.busy
        if self._keyboard.listen():
            is_prompted = agent.counts["turns"] > turns and not was_busy
            if agent.busy and (is_prompted or agent.refusals > refusals):
                self._steps, self._due = self._reply(), now
            elif agent.refusals > refusals or not agent.alive:
                self._steps, self._due = self._start_over(), now + PAUSE_SECONDS
            elif dialog and not agent.dialog:
                self._due = now
        if now >= self._due:
            with agent.one_update():
                self._due = now + next(self._steps)
        elif agent.alive:
            agent.tick()

    def _repeat(self) -> Script:
        """Only the first run skips to where the demo opens, so that no later one spends its tokens in an instant."""
        job = Job(self._agent, self._branch, self._random)
        steps = self._script(job)
        while (seconds := next(steps)) != DEMO_OPENS:
            self._agent.backdate_turn(seconds)
        job.hurry()
        while True:
            yield from steps
            self._new_conversation()
            steps = self._script(Job(self._agent, self._branch, self._random))

    def _reply(self) -> Script:
        self._agent.ready()
        self._agent.think(2.5)
        yield 2.5
        self._agent.answer(REPLY)
        yield PAUSE_SECONDS
        yield from self._start_over()

    def _start_over(self) -> Script:
        self._new_conversation()
        yield from self._repeat()

    def _new_conversation(self) -> None:
        """It deletes the conversation before the last, so the demo's files never outgrow a few megabytes."""
        agent = self._agent
        if not agent.alive:
            agent.session_file.path.unlink(missing_ok=True)
            agent.restart()
        agent.ready()
        while agent.has_shells:
            agent.background_ends()
        if self._previous:
            self._previous.unlink(missing_ok=True)
        self._previous = agent.transcript.path
        agent.clear()
