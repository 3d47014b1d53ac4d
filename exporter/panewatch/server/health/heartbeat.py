"""The `Watchdog` alert always fires, so its arrival at the webhook shows that other alerts would arrive too."""

import time
from collections.abc import Sequence

from panewatch.server.alerts.payload import Alert

WATCHDOG = "Watchdog"
# `up` raises these itself, and tells the person before it hands them to Alertmanager, which sends them back.
DISK_LOW, DISK_FULL, PAGING_STOPPED = "PanewatchDiskLow", "PanewatchDiskFull", "PanewatchPagingStopped"


class Heartbeat:
    def __init__(self) -> None:
        self.heard_at: float | None = None

    def take_from(self, alerts: Sequence[Alert]) -> list[Alert]:
        """Notes a heartbeat, and returns the alerts that are still to be told."""
        if any(alert.name == WATCHDOG and alert.status == "firing" for alert in alerts):
            self.heard_at = time.time()
        return [alert for alert in alerts if alert.name not in (WATCHDOG, DISK_LOW, DISK_FULL, PAGING_STOPPED)]
