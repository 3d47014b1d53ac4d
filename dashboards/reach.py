"""The panels on how a person is reached: the notification channels, the alerts' path, and the signed-in devices."""

from dataclasses import replace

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


def alert_path() -> table.Panel:
    def works(link: str) -> str:
        return q.by_host("panewatch_alert_path_up", q.label_is("link", link))

    links = {"samples": "Samples", "rules": "Rules", "alertmanager": "Alertmanager", "webhook": "Webhook"}
    heard = q.by_host("panewatch_alert_heartbeat_timestamp_seconds")
    return tables.table(
        "From a rule to the receiver",
        "Whether an alert would get through. The Watchdog alert always fires, and its heartbeat is how long ago it "
        "last arrived. Only `panewatch up` checks each link. `panewatch doctor` says why one is broken.",
        {**{link: works(link) for link in links}, "heartbeat": q.seconds_since(heard)},
        [
            tables.HOST,
            *(replace(health.verdict(link, title, "ok", "broken"), width=115) for link, title in links.items()),
            tables.duration("heartbeat", "Last heartbeat"),
        ],
        order=["-heartbeat"],
        empty="No host reports a heartbeat",
    )


def devices() -> stat.Panel:
    signed_in = Series(f"sum({q.by_host('panewatch_signed_in_devices')})")
    about = "Browsers that may read private text and answer. `panewatch devices` lists them."
    return panels.number("Devices signed in", about, signed_in, "none", absent="No host reports")
