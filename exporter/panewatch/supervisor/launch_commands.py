"""Carries out what `start` and `resume` ask of a supervisor that is on."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import structs

from panewatch.core.roster import to_resume
from panewatch.errors import UserError
from panewatch.model import RosterEntry
from panewatch.printable import printable
from panewatch.server.runtime import Runtime
from panewatch.supervisor.bodies import Body, Name
from panewatch.supervisor.engine import Supervisor
from panewatch.supervisor.launcher import START_SECONDS, UNCONFIRMED, Choices, Launch, agent_in, described
from panewatch.supervisor.lost_agents import is_settled
from panewatch.supervisor.message_format import wording
from panewatch.supervisor.worker import Worker

log = logging.getLogger(__name__)

# A client takes seconds of CPU to start, and those of one account share its files and its sign-in.
AT_ONCE = 4
_ANSWER_SECONDS = 90.0
_SETTLE_SECONDS = 5.0
# What to report if it fails, and how to begin it.
_Command = tuple[Launch, Callable[[Supervisor], Launch]]


class Start(Body, frozen=True):
    agents: tuple[Name, ...] = ()


class Resume(Body, frozen=True):
    agent: Name | None = None
    session_id: Name | None = None
    ask: bool = False
    all: bool = False
    earlier: bool = False  # with `all`, also the fleets that were lost before the last one
    dry_run: bool = False
    keep_permissions: bool = False

    def __post_init__(self) -> None:
        if self.all == bool(self.agent):
            raise ValueError("it needs either `agent` or `all`")
        if (self.session_id or self.ask) if self.all else self.earlier:
            raise ValueError("`session_id` and `ask` go with `agent`, and `earlier` with `all`")


class LaunchCommands:
    def __init__(self, runtime: Runtime, worker: Worker) -> None:
        self._runtime, self._call, self._supervisor = runtime, worker.call, worker.supervisor

    async def start(self, body: Start) -> Any:
        names = body.agents or [member.name for member in self._supervisor.config.agents]
        if not names:
            raise UserError("The exporter's config has no agents. Add a [[supervision.agents]] table for each.")

        def start(name: str) -> _Command:
            return Launch(agent=name), lambda it: it.components.launcher.start(name, it.trusted_snapshot())

        return await self._carry_out(map(start, names))

    async def resume(self, body: Resume) -> Any:
        choices = Choices(body.dry_run, body.keep_permissions, body.ask)
        if not body.agent:
            return await self._resume_all(body.earlier, choices)
        name = body.agent.removeprefix("@")
        opened = await self._call(
            lambda it: it.components.launcher.resume(name, body.session_id, it.trusted_snapshot(), choices)
        )
        launch = await self._follow(opened)
        return _shown(await self._ask(launch) if body.ask and launch.outcome == "started" else launch)

    async def _resume_all(self, with_earlier: bool, choices: Choices) -> Any:
        def bring_back(entry: RosterEntry) -> _Command:
            return described(entry), lambda it: it.components.launcher.bring_back(entry, it.trusted_snapshot(), choices)

        await self._let_roster_settle()
        roster = (await self._call(Supervisor.trusted_snapshot)).roster.values()
        entries = to_resume(roster, with_earlier)
        left_out = len(to_resume(roster, with_earlier=True)) - len(entries)
        return {"launches": await self._carry_out(map(bring_back, entries)), "lost_earlier": left_out}

    async def _let_roster_settle(self) -> None:
        """A server may have been killed a moment ago, with its clients still on their way out."""
        began, deadline = time.time(), time.monotonic() + _SETTLE_SECONDS
        while time.monotonic() < deadline:
            snapshot = self._runtime.hub.snapshot
            if snapshot.taken_at > began and await asyncio.to_thread(is_settled, snapshot):
                return
            await asyncio.sleep(0.1)

    async def _carry_out(self, commands: Iterable[_Command]) -> list[dict[str, Any]]:
        """In their order, a few at a time. One that fails spoils nothing for the others."""
        turns = asyncio.Semaphore(AT_ONCE)

        async def carry_out(command: _Command) -> Launch:
            async with turns:
                try:
                    return await self._follow(await self._call(command[1]))
                except UserError as error:
                    note = str(error)
                except Exception:
                    log.exception("%s could not be started", command[0].agent)
                    note = "panewatch failed on it. The exporter's log has the cause."
                return structs.replace(command[0], outcome="failed", note=note)

        return [*map(_shown, await asyncio.gather(*map(carry_out, commands)))]

    async def _follow(self, launch: Launch) -> Launch:
        deadline = time.monotonic() + START_SECONDS

        def follow(it: Supervisor) -> Launch:
            if time.monotonic() < deadline:
                return it.components.launcher.follow(launch, self._runtime.hub.snapshot)
            return it.components.launcher.end(
                launch, "failed", f"No client got ready in pane {launch.pane}. Look at it."
            )

        while launch.outcome == "opening":
            await asyncio.sleep(0.5)
            launch = await self._call(follow)
        return launch

    async def _ask(self, launch: Launch) -> Launch:
        if not (agent := agent_in(launch, self._runtime.hub.snapshot)):
            return await self._call(lambda it: it.components.launcher.end(launch, "failed", "It has ended."))
        sender, asked_at, key = self._supervisor.config.name, time.time(), (launch.agent.casefold(), launch.session_id)
        question = f"You have been resumed. Reply with just this line: `@{launch.agent.upper()} IDENTITY CONFIRMED`"
        text = wording(sender, launch.agent, question)
        await self._call(
            lambda it: it.components.messages.add(
                "identity", sender, launch.agent, text, recipient_id=agent.id, priority=3
            )
        )
        confirmed = structs.replace(launch, confirmed_by="answer", note=launch.note.removesuffix(UNCONFIRMED))
        while time.time() - asked_at < _ANSWER_SECONDS:
            await asyncio.sleep(0.5)
            if await self._call(lambda it: it.identified_at.get(key, 0) >= asked_at):
                return await self._call(lambda it: it.components.launcher.end(confirmed, "started"))
        note = f"It runs in pane {launch.pane}, but did not confirm its identity in that conversation. Look at it."
        return await self._call(lambda it: it.components.launcher.end(launch, "failed", note))


def _shown(launch: Launch) -> dict[str, Any]:
    return {key: printable(value) if value else value for key, value in structs.asdict(launch).items()}
