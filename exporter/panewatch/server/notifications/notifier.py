"""Looks at the snapshot twice a second, and hands what is due to each channel and to the terminals."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from aiohttp import web

from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.server.history.today import DayCost
from panewatch.server.hosts.state import Hosts
from panewatch.server.notifications.delivery import ChannelDelivery, TerminalDelivery
from panewatch.server.notifications.history import SentHistory
from panewatch.server.notifications.host_notices import grace_seconds, outage_key
from panewatch.server.notifications.schedule import Pending, Schedule, next_batch
from panewatch.server.notifications.sender import checked_channels
from panewatch.server.notifications.usage_warnings import WarningKeys, usage_warnings
from panewatch.storage.notifications import NOTIFICATIONS

log = logging.getLogger(__name__)
_TICK_SECONDS = 0.5
_UPKEEP_SECONDS = 30.0
_SHUTDOWN_GRACE_SECONDS = 1.5

Destination = ChannelDelivery | TerminalDelivery


class Notifier:
    def __init__(
        self, settings: Settings, hub: Hub, today_cost: Callable[[], DayCost | None], hosts: Hosts | None = None
    ) -> None:
        self.settings, self.hub, self._today_cost = settings, hub, today_cost
        self.hosts = hosts or Hosts()
        self.history = SentHistory(Path(settings.state_dir) / NOTIFICATIONS.file_name)
        self.channels: list[ChannelDelivery] = []
        self.terminal = TerminalDelivery(hub, self.history, self.is_quiet) if settings.notifications.terminal else None
        self.pending_counts: dict[str, int] = {}  # of what is due and unsent, by the destination's key
        self.schedule = Schedule(settings)
        self.warning_keys = WarningKeys()
        self._deliveries: dict[str, asyncio.Task[None]] = {}

    def configure(self, settings: Settings) -> None:
        """The channels and the terminal stay as they were at the start."""
        self.settings = self.schedule.settings = settings

    def is_quiet(self) -> bool:
        local = time.localtime()
        return self.settings.notifications.is_quiet_at(local.tm_hour, local.tm_min)

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        channels = await checked_channels(self.settings.notify)
        self.channels = [ChannelDelivery(channel, self.history, self.settings.page_url) for channel in channels]
        if not self.channels and not self.terminal:
            yield
            return
        await self.history.load()
        self.warning_keys.restore(self.history.sent_keys())
        loops = [asyncio.create_task(self._watch()), asyncio.create_task(self._prune_and_save())]
        yield
        await _cancelled(loops, grace=0)
        await _cancelled(list(self._deliveries.values()), _SHUTDOWN_GRACE_SECONDS)
        await self.history.save()

    async def _watch(self) -> None:
        while True:
            try:
                self._forget_ended_outages()
                self._start_deliveries()
                if self.terminal:
                    self.terminal.note_still_open(self.hub.snapshot)
            except Exception:
                log.exception("Notifications could not be worked out")
            await asyncio.sleep(_TICK_SECONDS)

    async def _prune_and_save(self) -> None:
        while True:
            await asyncio.sleep(_UPKEEP_SECONDS)
            if (snapshot := self.hub.snapshot).taken_at:
                now, open_needs = time.time(), {need.id for need, _ in snapshot.needs()}
                self.history.forget_old(open_needs | self._open_on_hosts() | self.warning_keys.forget_ended(now), now)
            await asyncio.shield(self.history.save())

    def _open_on_hosts(self) -> set[str]:
        """The keys of other hosts' needs and outages. A host that has not yet listed its agents may have any need."""
        hosts, sent = self.hosts, self.history.sent_keys()
        unknown = (key for key in sent if (host := hosts.host_of_need(key)) and not host.has_listed)
        return {*hosts.needs(), *unknown, *map(outage_key, hosts.followed)}

    def _forget_ended_outages(self) -> None:
        """A host that comes and goes is one outage, until it has stayed for a while."""
        for host in self.hosts.followed.values():
            if host.status == "up" and time.time() - host.since > grace_seconds(self.settings):
                for key in (TerminalDelivery.key, *(to.key for to in self.channels)):
                    self.history.forget_sent(key, outage_key(host.name))

    def _pending(self) -> list[Pending]:
        snapshot, wall = self.hub.snapshot, time.time()
        warnings = usage_warnings(snapshot.limits, self._today_cost(), self.settings, wall)
        keyed = [(self.warning_keys.key_of(period), notice) for period, notice in warnings]
        return self.schedule.pending(snapshot, self.history.alerts, wall, time.monotonic(), keyed, self.hosts)

    def _unsent(self, to: Destination, pending: Sequence[Pending]) -> list[Pending]:
        # The receiver shows alerts on the terminals as they arrive.
        meant = (each for each in pending if each.key not in self.history.alerts or to is not self.terminal)
        return [each for each in meant if not self.history.was_sent(to.key, each.key)]

    def _start_deliveries(self) -> None:
        pending, now = self._pending(), time.monotonic()
        destinations: list[Destination] = [*self.channels, *filter(None, [self.terminal])]
        for to in destinations:
            unsent = self._unsent(to, pending)
            self.pending_counts[to.key] = sum(each.due <= now for each in unsent)
            is_held = to.key in self._deliveries or now < to.not_before or (to is not self.terminal and self.is_quiet())
            if not is_held and next_batch(unsent, now):
                self._deliveries[to.key] = asyncio.create_task(self._deliver(to))

    async def _deliver(self, to: Destination) -> None:
        try:
            await to.deliver(
                lambda: [each for each in self._unsent(to, self._pending()) if each.due <= time.monotonic()]
            )
            await asyncio.shield(self.history.save())
        except Exception:
            log.exception("A notification failed")
            to.not_before = time.monotonic() + _UPKEEP_SECONDS
        finally:
            del self._deliveries[to.key]


async def _cancelled(tasks: Sequence[asyncio.Task[None]], grace: float) -> None:
    if tasks:
        await asyncio.wait(tasks, timeout=grace)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
