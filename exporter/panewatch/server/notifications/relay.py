"""Passes Alertmanager's alerts on to the channels and the terminals, except what they are told anyway."""

import time
from collections.abc import Sequence
from hashlib import blake2b

from aiohttp import web

from panewatch.printable import printable
from panewatch.server.alerts import terminal
from panewatch.server.alerts.payload import Alert
from panewatch.server.notifications.delivery import TerminalDelivery
from panewatch.server.notifications.message import cut
from panewatch.server.notifications.notifier import Notifier
from panewatch.server.notifications.overlap import Overlap, is_own_instance, is_wanted_on_channels, overlap_of
from panewatch.storage.notifications import FiringAlert


class AlertRelay:
    def __init__(self, notifier: Notifier) -> None:
        self.has_heard = False
        self._notifier, self._history, self._settings = notifier, notifier.history, notifier.settings

    async def relay(self, news: Sequence[Alert]) -> None:
        """Takes the alerts that have newly fired or been resolved."""
        self.has_heard = True
        firing = []
        for alert in news:
            self._history.remove_alert(_key_of(alert))
            if alert.status == "firing":
                overlap = overlap_of(alert, self._notifier.hub.snapshot, self._settings)
                firing.append((alert, overlap))
                self._pass_to_channels(alert, overlap)
        await self._show(firing)
        await self._history.save()

    def _pass_to_channels(self, alert: Alert, overlap: Overlap) -> None:
        if not self._notifier.channels:
            return
        for need_id in overlap.need_ids:
            self._notifier.schedule.hasten(need_id)
        if overlap.is_ours or not is_wanted_on_channels(alert, self._settings):
            return
        key, summary, instance = _key_of(alert), terminal.summary_of(alert), alert.labels.get("instance", "")
        if instance not in summary.split() and not is_own_instance(instance, self._settings):
            summary += f" (on {instance})"
        headline, detail = cut(summary, 200), cut(alert.annotations.get("description", ""), 500)
        self._history.add_alert(key, FiringAlert(time.time(), printable(headline), printable(detail)))
        for channel in self._notifier.channels:
            # An alert can fire again under the same key after its own resolution.
            self._history.forget_sent(channel.key, key)

    async def _show(self, firing: Sequence[tuple[Alert, Overlap]]) -> None:
        snapshot, is_quiet = self._notifier.hub.snapshot, self._notifier.is_quiet()
        if not (terminals := self._notifier.terminal):
            await terminal.show_alerts(snapshot, [alert for alert, _ in firing], is_quiet=is_quiet)
            return
        async with terminals.showing:
            untold = [(alert, overlap) for alert, overlap in firing if not self._was_shown(alert, overlap, terminals)]
            if await terminal.show_alerts(snapshot, [alert for alert, _ in untold], is_quiet=is_quiet):
                terminals.note_shown([need_id for _, overlap in untold for need_id in overlap.need_ids], snapshot)

    def _was_shown(self, alert: Alert, overlap: Overlap, terminals: TerminalDelivery) -> bool:
        if overlap.need_ids:
            return all(self._history.was_sent(terminals.key, need_id) for need_id in overlap.need_ids)
        return overlap.is_ours and terminals.showed_lately(alert.labels.get("agent", ""), overlap.kinds)


ALERT_RELAY = web.AppKey("alert_relay", AlertRelay)


def _key_of(alert: Alert) -> str:
    return "alert-" + blake2b(ascii(alert.key).encode(), digest_size=8).hexdigest()
