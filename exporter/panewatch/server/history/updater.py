"""Decides when the index is updated, and keeps the result."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator

from aiohttp import web
from msgspec.structs import replace

from panewatch.config.settings import Settings
from panewatch.core.figures import Prices
from panewatch.errors import UserError
from panewatch.server.history.child import IndexChild
from panewatch.server.history.messages import Progressed
from panewatch.server.history.status import IndexStatus
from panewatch.server.history.today import DayCost, cost_of_day

log = logging.getLogger(__name__)
# The live agents come first at a start.
FIRST_UPDATE_SECONDS = 15.0
INTERVAL_SECONDS = 300.0
# While a budget is set, and after a failure.
SHORT_INTERVAL_SECONDS = 60.0
# No timer follows the wall clock through a suspend, so midnight is looked for.
_LONGEST_SLEEP_SECONDS = 5.0
_OWN_FAULT = "panewatch itself failed. The exporter's log has the cause."


class IndexUpdater:
    """It is for use on the event loop. Any thread may read `status` and call `today`."""

    def __init__(self, settings: Settings, prices: Prices) -> None:
        self.status = IndexStatus(settings.history.background)
        self._settings, self._prices, self._child = settings, prices, IndexChild()
        self._day_cost: DayCost | None = None
        self._started_at = time.monotonic()
        self._ended_at: float | None = None  # of the last attempt, on the monotonic clock
        self._is_asked = False
        self._wake, self._at_rest = asyncio.Event(), asyncio.Event()

    def today(self) -> DayCost | None:
        """Returns None until today's cost is known, and whenever nothing keeps it up to date."""
        cost = self._day_cost
        return cost if cost and self.status.background and cost.holds(time.time()) else None

    def configure(self, settings: Settings) -> None:
        before, self._settings = self._settings, settings
        self.status = replace(self.status, background=settings.history.background)
        # Text that is no longer to be kept goes at once, and a new budget is held against a new figure.
        if settings.history.background and (settings.history, settings.usage) != (before.history, before.usage):
            self._ask()

    async def refresh(self, wait: float) -> IndexStatus:
        """Has an update begin now, or after the one under way. Returns when that has ended, or after `wait` seconds."""
        self._ask()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait):
                await self._at_rest.wait()
        return self.status

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        updating = asyncio.create_task(self._keep_updating())
        yield
        updating.cancel()
        await asyncio.wait([updating])

    def _ask(self) -> None:
        self._is_asked, self.status = True, replace(self.status, updating=True)
        self._at_rest.clear()
        self._wake.set()

    async def _keep_updating(self) -> None:
        while True:
            if self._day_cost and not self._day_cost.holds(time.time()):
                self._day_cost = None
                self._is_asked |= self.status.background
            if self._is_asked or self._seconds_until_due() <= 0:
                await self._attempt()
                continue
            self.status = replace(self.status, updating=False)
            self._at_rest.set()
            self._wake.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(self._seconds_until_due(), _LONGEST_SLEEP_SECONDS)):
                    await self._wake.wait()

    def _seconds_until_due(self) -> float:
        if not self.status.background:
            return float("inf")
        if self._ended_at is None:
            return self._started_at + FIRST_UPDATE_SECONDS - time.monotonic()
        is_pressing = self._settings.usage.daily_budget or self.status.failure
        return self._ended_at + (SHORT_INTERVAL_SECONDS if is_pressing else INTERVAL_SECONDS) - time.monotonic()

    async def _attempt(self) -> None:
        self._is_asked, self.status = False, replace(self.status, updating=True)
        try:
            await self._update()
        except UserError as error:
            self._note_failure(str(error))
        except Exception:
            if self.status.failure != _OWN_FAULT:
                log.exception("Updating the index failed")
            self._note_failure(_OWN_FAULT)
        self._ended_at, self.status = time.monotonic(), replace(self.status, bytes_read=0, bytes_to_read=0)

    async def _update(self) -> None:
        began, as_of = time.monotonic(), time.time()
        finished = await self._child.update(self._settings, self._note_progress)
        self._day_cost = await asyncio.to_thread(cost_of_day, self._settings.state_dir, self._prices, as_of)
        if self.status.failure:
            log.info("The index of conversations is up to date again.")
        self.status = replace(
            self.status,
            updated_at=time.time(),
            seconds=time.monotonic() - began,
            failure=None,
            problem_count=finished.problem_count,
            problems=finished.problems,
        )

    def _note_progress(self, progress: Progressed) -> None:
        self.status = replace(self.status, bytes_read=progress.bytes_read, bytes_to_read=progress.bytes_to_read)

    def _note_failure(self, cause: str) -> None:
        if cause != self.status.failure:
            log.warning("The index of conversations was not updated. %s", cause)
        self.status = replace(self.status, failure=cause, failures=self.status.failures + 1)
