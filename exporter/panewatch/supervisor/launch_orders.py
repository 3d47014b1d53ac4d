"""What `start` and `resume` ask of a supervisor that is on."""

import asyncio
import time
from typing import Any

from msgspec import structs

from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.runtime import Runtime
from panewatch.supervisor.bodies import Body, Name
from panewatch.supervisor.engine import Supervisor
from panewatch.supervisor.forms import wording
from panewatch.supervisor.launcher import START_SECONDS, Launch
from panewatch.supervisor.worker import Worker

_ANSWER_SECONDS = 90.0


class Start(Body, frozen=True):
    agents: tuple[Name, ...] = ()


class Resume(Body, frozen=True):
    agent: Name
    session_id: Name | None = None
    ask: bool = False


class LaunchOrders:
    def __init__(self, runtime: Runtime, worker: Worker) -> None:
        self._runtime, self._call, self._supervisor = runtime, worker.call, worker.supervisor

    async def start(self, body: Start) -> Any:
        names = body.agents or [member.name for member in self._supervisor.config.agents]
        if not names:
            raise UserError("The exporter's config has no agents. Add a [[supervision.agents]] table for each.")

        async def start(name: str) -> Launch:
            try:
                return await self._follow(
                    await self._call(lambda it: it.components.launcher.start(name, it.trusted_snapshot()))
                )
            except UserError as error:
                return Launch(agent=name, outcome="failed", note=str(error))

        return [_shown(launch) for launch in await asyncio.gather(*map(start, names))]

    async def resume(self, body: Resume) -> Any:
        name = body.agent.removeprefix("@")
        opened = await self._call(
            lambda it: it.components.launcher.resume(name, body.session_id, it.trusted_snapshot())
        )
        launch = await self._follow(opened)
        return _shown(await self._ask(launch) if body.ask and launch.outcome == "started" else launch)

    async def _follow(self, launch: Launch) -> Launch:
        deadline = time.monotonic() + START_SECONDS

        def follow(it: Supervisor) -> Launch:
            if time.monotonic() < deadline:
                return it.components.launcher.follow(launch, self._runtime.hub.snapshot)
            return it.components.launcher.end(launch, "failed", f"No client showed in pane {launch.pane}. Look at it.")

        while launch.outcome == "opening":
            await asyncio.sleep(0.5)
            launch = await self._call(follow)
        return launch

    async def _ask(self, launch: Launch) -> Launch:
        sender, asked_at, key = self._supervisor.config.name, time.time(), (launch.agent.casefold(), launch.session_id)
        question = f"You have been resumed. Reply with just this line: `@{launch.agent.upper()} IDENTITY CONFIRMED`"
        text = wording(sender, launch.agent, question)
        await self._call(lambda it: it.components.messages.add("identity", sender, launch.agent, text, priority=3))
        confirmed = structs.replace(launch, confirmed_by="answer")
        while time.time() - asked_at < _ANSWER_SECONDS:
            await asyncio.sleep(0.5)
            if await self._call(lambda it: it.identified_at.get(key, 0) >= asked_at):
                return await self._call(lambda it: it.components.launcher.end(confirmed, "started"))
        note = f"It runs in pane {launch.pane}, but did not confirm its identity in that conversation. Look at it."
        return await self._call(lambda it: it.components.launcher.end(launch, "failed", note))


def _shown(launch: Launch) -> dict[str, Any]:
    return {key: printable(value) if value else value for key, value in structs.asdict(launch).items()}
