"""The panels on how a person is reached: the notification channels, and the devices that are signed in."""

from grafana_foundation_sdk.builders import stat, table

from dashboards import counters, health, panels, tables
from dashboards import queries as q
from dashboards.panels import Series
from dashboards.tables import Column

_CHANNEL = f"{q.HOST}, channel"


def channels() -> table.Panel:
    def now(metric: str) -> str:
        return f"max by ({_CHANNEL}) ({q.host(metric)})"

    def in_range(metric: str) -> str:
        return f"sum by ({_CHANNEL}) ({counters.events(q.host(metric))})"

    return tables.table(
        "Notification channels",
        "Messages sent and attempts that failed, within the time range. A digest is one message. Pending are the "
        "needs and alerts that a channel has yet to take. `panewatch doctor` says why one fails.",
        {
            "pending": now("panewatch_notifications_pending"),
            "up": now("panewatch_notification_channel_up"),
            "sent": in_range("panewatch_notifications_sent_total"),
            "failed": in_range("panewatch_notification_failures_total"),
        },
        [
            *(tables.HOST, Column("channel", "Channel")),
            health.verdict("up", "Status", "ok", "failing"),
            *(tables.count("sent", "Sent"), tables.count("failed", "Failed"), tables.count("pending", "Pending")),
        ],
        order=["-pending", "instance", "channel"],
        empty="No reporting host has notifications set up",
    )


def devices() -> stat.Panel:
    signed_in = Series(f"sum(max by ({q.HOST}) ({q.host('panewatch_signed_in_devices')}))")
    about = "Browsers that may read private text and answer. `panewatch devices` lists them."
    return panels.number("Devices signed in", about, signed_in, "none", absent="No host reports")
