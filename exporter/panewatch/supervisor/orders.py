"""What a person's commands ask of a supervisor that is on. Each takes a request's body and returns the reply's."""

import asyncio
import time
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from panewatch.clients.keyboard import Choice
from panewatch.config.supervision import ADMIN, EVERYONE
from panewatch.errors import UserError
from panewatch.model import Agent, Snapshot
from panewatch.printable import printable
from panewatch.server.runtime import Runtime
from panewatch.supervisor import escalations
from panewatch.supervisor.engine import Supervisor
from panewatch.supervisor.forms import Note, wording
from panewatch.supervisor.launcher import START_SECONDS, Launch
from panewatch.supervisor.messages import Message
from panewatch.supervisor.status import NO_SUCH_AGENT
from panewatch.supervisor.worker import Worker

_Name = Annotated[str, Meta(min_length=1, max_length=200)]
_Number = Annotated[int, Meta(ge=0, le=2**53)]
_Wait = Annotated[float, Meta(ge=0, le=3600)]
_ANSWER_SECONDS = 90.0


class _Body(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Send(_Body, frozen=True):
    agent: _Name
    text: str
    priority: Annotated[int, Meta(ge=-1, le=2)] = 0
    wait: _Wait = 0.0


class Show(_Body, frozen=True):
    agent: _Name


class Answer(_Body, frozen=True):
    agent: _Name
    choice: Literal["once", "refuse"]
    mark: str


class Review(_Body, frozen=True):
    message: _Number
    approve: bool


class Start(_Body, frozen=True):
    agents: tuple[_Name, ...] = ()


class Resume(_Body, frozen=True):
    agent: _Name
    session_id: _Name | None = None
    ask: bool = False


class Clear(_Body, frozen=True):
    last_seen: _Number | None = None  # all up to this id, and so none that the person has not been shown
    ids: tuple[_Number, ...] | None = None


class Orders:
    def __init__(self, runtime: Runtime, worker: Worker) -> None:
        self._runtime, self._call, self._config = runtime, worker.call, runtime.settings.supervision

    async def send(self, body: Send) -> Any:
        name = body.agent.removeprefix("@")
        if not body.text.strip():
            raise UserError("The message is empty. Give some text.")
        if name.upper() == ADMIN:
            raise UserError(f"{ADMIN} is you. Name an agent, and rename one that is called so.")
        if name.upper() != EVERYONE and not self._config.member(name):
            _agent(name, self._runtime.hub.snapshot)
        note = Note(ADMIN, (name,), body.text, priority=body.priority)

        def take(it: Supervisor) -> list[tuple[Message, str]]:
            taken = it.components.intake.from_person(note, it.trusted_snapshot(), time.time())
            # A script that sends and then waits must find the message pending, even before the next round.
            recipients = {*it.status.recipients, *(message.recipient for message, _ in taken if message.is_open)}
            it.status = structs.replace(it.status, recipients=tuple(recipients))
            return taken

        taken = await self._call(take)

        def progress(it: Supervisor) -> list[tuple[Message, str]]:
            holds = it.components.courier.holds
            return [(it.components.messages.get(each.id) or each, holds.get(each.id, why)) for each, why in taken]

        deadline = time.monotonic() + body.wait
        latest = taken
        while any(message.is_open for message, _ in latest) and time.monotonic() < deadline:
            await asyncio.sleep(0.25)
            latest = await self._call(progress)
        return [
            {"id": message.id, "agent": printable(message.recipient), "status": message.status, "why": printable(why)}
            for message, why in latest
        ]

    async def show(self, body: Show) -> Any:
        dialog, mark = await self._call(
            lambda it: it.components.dialogs.show(_agent(body.agent, it.trusted_snapshot()))
        )
        return {"rows": [printable(row) for row in (*dialog.rows, f" {dialog.question}")], "mark": mark}

    async def answer(self, body: Answer) -> Any:
        choice = Choice(body.choice)
        await self._call(
            lambda it: it.components.dialogs.answer(_agent(body.agent, it.trusted_snapshot()), choice, body.mark)
        )
        return {"mode": self._runtime.settings.supervisor}

    async def review(self, body: Review) -> Any:
        def review(it: Supervisor) -> str:
            message = it.components.messages.get(body.message)
            if not message or message.status not in ("needs_approval", "queued")[: 1 if body.approve else 2]:
                found = f"is {message.status}" if message else "does not exist"
                raise UserError(f"Message {body.message} {found}. `panewatch scan` lists those that await approval.")
            return it.components.messages.move(message, "queued" if body.approve else "refused", "by hand").status

        return {"id": body.message, "status": await self._call(review)}

    async def clear(self, body: Clear) -> Any:
        if body.last_seen is None and body.ids is None:
            raise UserError("The body names no escalations. Give `ids` or `last_seen`.")
        ids, last_seen = set(body.ids or ()), body.last_seen or 0

        def clear(it: Supervisor) -> None:
            store = it.components.store
            for escalation in escalations.clear(store, last_seen, ids):
                if escalation.reason in ("cycle", "bottleneck"):
                    for name in escalation.agents[escalation.reason == "bottleneck" :]:
                        it.components.messages.stop_waiting(name)
            it.round()
            # A round that is suspended does not get as far as this.
            it.status = structs.replace(it.status, escalations=escalations.open_escalations(store))

        await self._call(clear)
        return {}

    async def start(self, body: Start) -> Any:
        names = body.agents or [member.name for member in self._config.agents]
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
        sender, asked_at, key = self._config.name, time.time(), (launch.agent.casefold(), launch.session_id)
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


def _agent(name: str, snapshot: Snapshot) -> Agent:
    if agent := snapshot.find(name) or snapshot.find(name.removeprefix("@")):
        return agent
    raise UserError(f"{NO_SUCH_AGENT} {name}. `panewatch status` lists them.")


def _shown(launch: Launch) -> dict[str, Any]:
    return {key: printable(value) if value else value for key, value in structs.asdict(launch).items()}
