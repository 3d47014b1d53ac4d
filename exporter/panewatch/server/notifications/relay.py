"""Passes Alertmanager's alerts on to the channels and the terminals, except what they are told anyway."""

import re
import time
from collections.abc import Sequence
from hashlib import blake2b
from urllib.parse import urlsplit

from aiohttp import web

from panewatch.printable import cut, printable
from panewatch.server.alerts import terminal
from panewatch.server.alerts.payload import Alert
from panewatch.server.notifications.delivery import TerminalDelivery
from panewatch.server.notifications.notifier import Notifier
from panewatch.server.notifications.overlap import (
    Overlap,
    far_need_id,
    is_about_one_need,
    is_own_instance,
    is_wanted_on_channels,
    overlap_of,
)
from panewatch.server.notifications.usage_warnings import is_turned_off, period_of
from panewatch.server.web.loopback import is_loopback
from panewatch.storage.notifications import FiringAlert

# A link is sent unescaped, so it may hold nothing that a service reads as markup.
_PLAIN_LINK = re.compile(r"https?://[\w.:/?=&%~\[\]-]{1,300}", re.ASCII)


class AlertRelay:
    def __init__(self, notifier: Notifier) -> None:
        self.has_heard = False  # from Alertmanager
        self._notifier, self._history = notifier, notifier.history

    async def relay(self, news: Sequence[Alert]) -> None:
        """Takes the alerts that have newly fired or been resolved."""
        firing = []
        for alert in news:
            if period := period_of(alert):
                if self._take_usage_alert(alert, self._notifier.warning_keys.key_of(period)):
                    firing.append((alert, Overlap((), False, ())))
                continue
            self._history.remove_alert(_key_of(alert))
            if alert.status == "firing":
                overlap = overlap_of(alert, self._notifier.hub.snapshot, self._notifier.settings, self._notifier.hosts)
                has_ended = overlap.is_ours and not overlap.need_ids and (is_about_one_need(alert) or not overlap.kinds)
                if not has_ended:
                    firing.append((alert, overlap))
                    self._pass_to_channels(alert, overlap)
        await self._show(firing)
        await self._history.save()

    def _take_usage_alert(self, alert: Alert, key: str) -> bool:
        """Returns whether the terminals are to show it. Unlike other alerts, it is no news when it fires again."""
        notifier = self._notifier
        self._history.remove_alert(key)
        if alert.status != "firing" or is_turned_off(alert, notifier.settings):
            return False
        # The notifier warns of its own usage from the same figures, and sooner.
        is_ours = is_own_instance(alert.labels.get("instance", ""), notifier.settings)
        if notifier.channels and not is_ours:
            self._history.add_alert(key, self._in_words(alert))
        if (is_ours and notifier.terminal) or self._history.was_sent(TerminalDelivery.key, key):
            return False
        self._history.note_sent(TerminalDelivery.key, [key], time.time())
        return True

    def _pass_to_channels(self, alert: Alert, overlap: Overlap) -> None:
        if not self._notifier.channels:
            return
        for need_id in overlap.need_ids:
            self._notifier.schedule.hasten(need_id)
        if overlap.is_ours or not is_wanted_on_channels(alert, self._notifier.settings):
            return
        self._history.add_alert(key := _key_of(alert), self._in_words(alert))
        # An alert can fire again under the same key after its own resolution, but a need is told only once.
        for channel in () if far_need_id(alert) else self._notifier.channels:
            self._history.forget_sent(channel.key, key)

    def _in_words(self, alert: Alert) -> FiringAlert:
        summary, instance = alert.summary, alert.labels.get("instance", "")
        is_placed = alert.shown_agent or instance in summary.split()
        if not is_placed and not is_own_instance(instance, self._notifier.settings):
            summary += f" (on {instance})"
        headline, detail, agent = map(printable, (cut(summary, 200), cut(alert.description, 500), cut(alert.agent, 80)))
        return FiringAlert(time.time(), headline, detail, agent, link_of(alert, self._notifier.settings.page_url))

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
        return overlap.is_ours and terminals.showed_lately(alert.agent, overlap.kinds)


ALERT_RELAY = web.AppKey("alert_relay", AlertRelay)


def link_of(alert: Alert, page_url: str = "") -> str:
    """Returns the link to another host's need, unless only that host could open it."""
    link = alert.annotations.get("url", "")
    try:
        is_ours = alert.host and link.startswith(f"{page_url}/")
        is_usable = _PLAIN_LINK.fullmatch(link) and (is_ours or not is_loopback(urlsplit(link).hostname or ""))
    except ValueError:
        return ""
    return link if is_usable else ""


def _key_of(alert: Alert) -> str:
    return far_need_id(alert) or "alert-" + blake2b(ascii(alert.key).encode(), digest_size=8).hexdigest()
