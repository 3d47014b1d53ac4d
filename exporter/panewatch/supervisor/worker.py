"""Runs the rounds, and what commands ask for, one after another on the supervisor's own thread."""

import asyncio
import contextlib
import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from aiohttp import web

from panewatch.errors import UserError
from panewatch.model import Agent, Changed, Event
from panewatch.server.runtime import Runtime
from panewatch.storage.supervisor_store import unusable
from panewatch.supervisor.engine import QUICK_SECONDS, Supervisor
from panewatch.system.tmux import TmuxHung

Result = TypeVar("Result")


class Worker:
    def __init__(self, runtime: Runtime) -> None:
        self.supervisor = Supervisor(runtime)
        self._thread = ThreadPoolExecutor(1, "supervisor")
        self._woken = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self.is_stopping = False
        runtime.hub.subscribe(self._hear)
        runtime.alert_listeners.append(self._alerted)

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        rounds = asyncio.create_task(self._make_rounds())
        yield
        self._loop = None
        rounds.cancel()
        await asyncio.wrap_future(self._thread.submit(self.supervisor.close))
        self._thread.shutdown()

    async def stop_waiting(self, app: web.Application) -> None:
        """Tells the answers under way to end, so that the exporter need not wait for their time to run out."""
        self.is_stopping = True

    def run(self, work: Callable[[Supervisor], Result]) -> Result:
        """As `call`, for a thread other than the event loop's and the supervisor's."""
        return self._thread.submit(self._guarded, work).result()

    async def call(self, work: Callable[[Supervisor], Result]) -> Result:
        try:
            return await asyncio.wrap_future(self._thread.submit(self._guarded, work))
        finally:
            self._woken.set()

    def _guarded(self, work: Callable[[Supervisor], Result]) -> Result:
        try:
            return work(self.supervisor)
        except sqlite3.Error as error:
            raise unusable(self.supervisor.database, error) from None
        except TmuxHung as hung:
            raise UserError(
                f"The tmux server at {hung} does not answer. See `panewatch audit` for what was done."
            ) from None

    async def _make_rounds(self) -> None:
        while True:
            self._woken.clear()
            pause = await asyncio.wrap_future(self._thread.submit(self.supervisor.round))
            await asyncio.sleep(QUICK_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause - QUICK_SECONDS):
                    await self._woken.wait()

    def _hear(self, events: Sequence[Event]) -> None:
        if (loop := self._loop) and any(map(_matters, events)):
            loop.call_soon_threadsafe(self._woken.set)

    def _alerted(self, alert: Mapping[str, Any]) -> None:
        self.supervisor.alerts.append(alert)
        self._woken.set()


def _matters(event: Event) -> bool:
    def essence(agent: Agent) -> tuple[object, ...]:
        return agent.reason, agent.needs_person, agent.transcript

    return not (isinstance(event, Changed) and event.previous and essence(event.agent) == essence(event.previous))
