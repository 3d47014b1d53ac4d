"""Runs the person's `alert_command`: one alert at a time, so that a resolution never overtakes its firing."""

import asyncio
import contextlib
import logging
import os
import signal
from collections import deque

from panewatch.server.alerts.payload import Alert

log = logging.getLogger(__name__)
DEADLINE_SECONDS = 15.0
_MOST_WAITING = 1000


class AlertCommand:
    def __init__(self, command: str, deadline: float = DEADLINE_SECONDS) -> None:
        self.failures = 0
        self._command, self._deadline = command, deadline
        self._waiting: deque[Alert] = deque()
        self._worker: asyncio.Task[None] | None = None

    def submit(self, alert: Alert) -> None:
        if len(self._waiting) >= _MOST_WAITING:
            self._failed(self._waiting.popleft(), f"was not run, because {_MOST_WAITING} alerts are waiting for it")
        self._waiting.append(alert)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    async def close(self, grace: float) -> None:
        """Gives what is waiting `grace` seconds in all, then ends it."""
        if self._worker:
            try:
                await asyncio.wait_for(self._worker, grace)
            except TimeoutError:
                log.warning("alert_command was cut short by shutdown, with %d more alerts waiting", len(self._waiting))

    async def _work(self) -> None:
        while self._waiting:
            alert = self._waiting.popleft()
            try:
                if status := await self._run(alert):
                    self._failed(alert, f"ended with status {status}")
            except TimeoutError:
                self._failed(alert, f"was killed after {self._deadline:g} s")
            except (OSError, ValueError) as error:
                self._failed(alert, f"could not start: {error}")

    async def _run(self, alert: Alert) -> int | None:
        # Its standard error is the exporter's, so that its complaints land in the log.
        process = await asyncio.create_subprocess_shell(
            self._command, stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.DEVNULL, start_new_session=True
        )
        try:
            async with asyncio.timeout(self._deadline):
                await process.communicate(f"{alert.json}\n".encode())
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                # A process that is stuck in the kernel, or is no longer ours to kill, must not hold up the rest.
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), 5)
        return process.returncode

    def _failed(self, alert: Alert, how: str) -> None:
        self.failures += 1
        log.warning("alert_command %s, for %r", how, alert.name)
