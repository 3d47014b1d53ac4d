"""Raises the alerts that Prometheus cannot, since they say that it is out of order. Nothing here needs the disk."""

import asyncio
import contextlib
import json
import logging
from datetime import UTC, datetime
from typing import Any

from panewatch.hub import Hub
from panewatch.server.alerts import terminal
from panewatch.server.alerts.payload import Alert, parse_alerts
from panewatch.server.alerts.receiver import Receiver
from panewatch.stack.client import NoAnswer, post_json

log = logging.getLogger(__name__)
_RUNBOOK = "docs/alerts.md#when-alerting-itself-breaks"


class OwnAlerts:
    def __init__(self, receiver: Receiver, hub: Hub) -> None:
        self.firing: dict[str, Alert] = {}
        self._receiver, self._hub = receiver, hub
        self._unshown: set[str] = set()  # raised while no terminal was attached
        self._ended: list[Alert] = []  # of which Alertmanager has yet to hear

    async def fire(self, name: str, severity: str, summary: str, description: str) -> None:
        """Tells the person, unless that alert is firing already."""
        if name in self.firing:
            return
        alert = self.firing[name] = _alert(
            status="firing",
            labels={"alertname": name, "job": "panewatch", "severity": severity},
            annotations={"summary": summary, "description": description, "runbook": _RUNBOOK},
            startsAt=datetime.now(UTC).isoformat(),
        )
        # The receiver logs each alert, but only at that level.
        if not log.isEnabledFor(logging.INFO):
            log.warning("%s. %s", summary, description)
        self._unshown.discard(name)
        is_attached = await terminal.count_attached(self._hub.snapshot)
        await self._receiver.pass_on([alert])
        if not is_attached:
            self._unshown.add(name)

    async def resolve(self, name: str, news: str = "") -> None:
        """Ends that alert if it is firing, and then logs `news`."""
        if alert := self.firing.pop(name, None):
            ended = _alert(**{**alert.as_sent, "status": "resolved", "endsAt": datetime.now(UTC).isoformat()})
            self._ended.append(ended)
            if news:
                log.warning("%s", news)
            await self._receiver.pass_on([ended])

    async def show_to_new_terminals(self) -> None:
        unshown = [alert for name, alert in self.firing.items() if name in self._unshown]
        if await terminal.show_alerts(self._hub.snapshot, unshown):
            self._unshown.difference_update(alert.name for alert in unshown)

    async def hand_to(self, alertmanager: str | None) -> None:
        """Reaches a person whom only Slack or PagerDuty pages. Alertmanager forgets an alert that is not repeated."""
        alerts, self._ended = [*self._ended, *self.firing.values()], []
        if alerts and alertmanager:
            with contextlib.suppress(NoAnswer):
                await asyncio.to_thread(post_json, f"{alertmanager}/api/v2/alerts", [each.as_sent for each in alerts])


def _alert(**fields: Any) -> Alert:
    [alert] = parse_alerts(json.dumps({"alerts": [fields]}).encode())
    return alert
