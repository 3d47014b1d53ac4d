"""Carries out what a person's commands ask of a supervisor that is on.

Each takes a request's body and returns the reply's.
"""

import asyncio
import time
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from panewatch.clients.keyboard import Choice
from panewatch.config.supervision import ADMIN, EVERYONE
from panewatch.errors import UserError
from panewatch.model import Agent, Snapshot
from panewatch.printable import printable
from panewatch.server.runtime import Runtime
from panewatch.supervisor import escalations
from panewatch.supervisor.bodies import Body, Name
from panewatch.supervisor.directory import Directory
from panewatch.supervisor.engine import Supervisor
from panewatch.supervisor.message_format import Note
from panewatch.supervisor.messages import Message
from panewatch.supervisor.status import NO_SUCH_AGENT
from panewatch.supervisor.worker import Worker

_Number = Annotated[int, Meta(ge=0, le=2**53)]
_Wait = Annotated[float, Meta(ge=0, le=3600)]


class Send(Body, frozen=True):
    agent: Name
    text: str
    priority: Annotated[int, Meta(ge=-1, le=2)] = 0
    wait: _Wait = 0.0


class Show(Body, frozen=True):
    agent: Name


class Answer(Body, frozen=True):
    agent: Name
    choice: Literal["once", "refuse"]
    mark: str


class Review(Body, frozen=True):
    message: _Number
    approve: bool


class Clear(Body, frozen=True):
    last_seen: _Number | None = None  # all up to this id, and so none that the person has not been shown
    ids: tuple[_Number, ...] | None = None


class Commands:
    def __init__(self, runtime: Runtime, worker: Worker) -> None:
        self._runtime, self._call, self._supervisor = runtime, worker.call, worker.supervisor

    async def send(self, body: Send) -> Any:
        name = body.agent.removeprefix("@")
        if not body.text.strip():
            raise UserError("The message is empty. Give some text.")
        if name.upper() == ADMIN:
            raise UserError(f"{ADMIN} is you. Name an agent, and rename one that is called so.")
        snapshot = self._runtime.hub.snapshot
        if name.upper() != EVERYONE and not Directory(snapshot, self._supervisor.config).for_person(name).agent:
            raise _no_such_agent(name)
        note = Note(ADMIN, (name,), body.text, priority=body.priority)

        def take(it: Supervisor) -> list[tuple[Message, str]]:
            taken = it.components.message_receiver.from_person(note, it.directory(it.trusted_snapshot()), time.time())
            # A script that sends and then waits must find the message pending, even before the next round.
            recipients = {*it.status.recipients, *(message.recipient for message, _ in taken if message.is_open)}
            it.status = structs.replace(it.status, recipients=tuple(recipients))
            return taken

        taken = await self._call(take)

        def progress(it: Supervisor) -> list[tuple[Message, str]]:
            holds = it.components.message_sender.holds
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
                        if agent := self._runtime.hub.snapshot.find(name):
                            it.components.messages.stop_waiting(agent, time.time())
            it.round()
            # A round that is suspended does not get as far as this.
            it.status = structs.replace(it.status, escalations=escalations.open_escalations(store))

        await self._call(clear)
        return {}


def _agent(name: str, snapshot: Snapshot) -> Agent:
    if agent := snapshot.find(name) or snapshot.find(name.removeprefix("@")):
        return agent
    raise _no_such_agent(name)


def _no_such_agent(name: str) -> UserError:
    return UserError(f"{NO_SUCH_AGENT} {name}. `panewatch status` lists them.")
