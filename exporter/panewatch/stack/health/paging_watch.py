"""Watches, under `up`, for what would stop paging in silence: a full disk, or a broken link in the alert path."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import web

from panewatch.printable import printable
from panewatch.server.alerts.receiver import RECEIVER
from panewatch.server.health.disk import disk_space
from panewatch.server.health.heartbeat import DISK_FULL, DISK_LOW, PAGING_STOPPED
from panewatch.server.runtime import Runtime
from panewatch.stack.addresses import Status
from panewatch.stack.health.alert_path import AlertPath, Link
from panewatch.stack.health.own_alerts import OwnAlerts
from panewatch.stack.parts import ALERTMANAGER, PROMETHEUS, Part
from panewatch.stack.registry import ServerRegistry

log = logging.getLogger(__name__)
DISK_CHECK_SECONDS = 3.0
PATH_CHECK_SECONDS = 10.0
HEARTBEAT_OVERDUE_SECONDS = 20.0


class Outage:
    """Decides when trouble has lasted. It counts checks and reads no clock, so that a laptop's sleep adds nothing."""

    BROKEN_CHECKS = 6
    PENDING_CHECKS = 30

    def __init__(self) -> None:
        self._broken = self._pending = 0

    @property
    def is_over(self) -> bool:
        return not self._broken and not self._pending

    def lasting_cause(self, links: list[Link]) -> Link | None:
        """Takes one check's result. Only a sound path starts the count anew, so a server that keeps dying is told."""
        if broken := next((link for link in links if link.state == "broken"), None):
            self._broken += 1
            return broken if self._broken >= self.BROKEN_CHECKS else None
        if pending := next((link for link in links if link.state == "pending"), None):
            self._pending += 1
            return pending if self._pending >= self.PENDING_CHECKS else None
        self._broken = self._pending = 0
        return None


class PagingWatch:
    def __init__(self, alerts: OwnAlerts, runtime: Runtime, registry: ServerRegistry) -> None:
        self._alerts, self._runtime, self._registry = alerts, runtime, registry
        self._outage = Outage()

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        loops = [
            asyncio.create_task(_every(DISK_CHECK_SECONDS, self._check_disk)),
            asyncio.create_task(_every(DISK_CHECK_SECONDS, self._alerts.show_to_new_terminals)),
            asyncio.create_task(_every(PATH_CHECK_SECONDS, self._check_path)),
        ]
        yield
        for loop in loops:
            loop.cancel()
        await asyncio.gather(*loops, return_exceptions=True)

    async def _check_disk(self) -> None:
        alerts, folder = self._alerts, self._runtime.settings.state_dir
        try:
            space = await asyncio.to_thread(disk_space, folder)
        except OSError:
            return  # It is not for want of room. If paging suffers, the path's check tells.
        remedy = f"Make room on the disk that holds {printable(folder)}."
        if space.is_full:
            await alerts.fire(
                DISK_FULL, "critical", "The disk is full, so Prometheus's alerts and history have stopped", remedy
            )
        elif space.is_low and DISK_FULL not in alerts.firing:
            summary = f"The disk is nearly full, with {space.in_words} left"
            await alerts.fire(DISK_LOW, "warning", summary, f"When it is full, alerts and history stop. {remedy}")
        # Each ends well above where it began, so that a disk that hovers there is told of once.
        if space.free > space.low_mark / 10:
            await alerts.resolve(DISK_FULL, f"The disk has room again: {space.in_words}.")
        if space.free > 2 * space.low_mark:
            await alerts.resolve(DISK_LOW)

    async def _check_path(self) -> None:
        links = await asyncio.to_thread(self._links)
        self._runtime.alert_links.clear()
        self._runtime.alert_links.update(
            {link.name: link.state == "ok" for link in links if link.state in ("ok", "broken")}
        )
        if DISK_FULL in self._alerts.firing:
            self._outage = Outage()  # The cause has been told.
        elif cause := self._outage.lasting_cause(links):
            description = f"{cause.text} Run `panewatch doctor`. {cause.remedy}"
            await self._alerts.fire(PAGING_STOPPED, "critical", "Alerting is broken", description)
        elif self._outage.is_over:
            await self._alerts.resolve(PAGING_STOPPED, "Alerting works again.")
        await self._alerts.hand_to(self._url(ALERTMANAGER))

    def _links(self) -> list[Link]:
        if trouble := self._server_trouble(PROMETHEUS, "samples"):
            return [trouble]
        if not (prometheus := self._url(PROMETHEUS)):
            return []
        trouble = self._server_trouble(ALERTMANAGER, "alertmanager")
        path = AlertPath(self._runtime.settings.url, prometheus, None if trouble else self._url(ALERTMANAGER))
        heard_at = self._runtime.heartbeat.heard_at or 0
        links = path.links(has_heartbeat=abs(time.time() - heard_at) < HEARTBEAT_OVERDUE_SECONDS)
        return [*links, *filter(None, [trouble])]

    def _server_trouble(self, part: Part, link: str) -> Link | None:
        """Finds no trouble in a server that is left out, missing or on its way: `up` has said so, or was told so."""
        status = self._registry.statuses().get(part.name, Status("missing"))
        remedy = f"Read {self._registry.plan.folder / part.name / 'log'}."
        match status.state:
            case "starting":
                return Link(link, "pending", f"{part.title} is still starting.", remedy)
            case "silent":
                return Link(link, "broken", f"{part.title} does not answer.", remedy)
            case "restarting":
                return Link(link, "broken", f"{part.title} has stopped ({status.detail}).", remedy)
        return None

    def _url(self, part: Part) -> str | None:
        server = self._registry.plan.servers.get(part)
        return server.url if server else None


async def _every(seconds: float, check: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await check()
        except Exception:
            log.exception("A check of paging failed")


def install(app: web.Application, runtime: Runtime, registry: ServerRegistry) -> None:
    app.cleanup_ctx.append(PagingWatch(OwnAlerts(app[RECEIVER], runtime.hub), runtime, registry).lifetime)
