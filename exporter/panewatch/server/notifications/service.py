"""The exporter's part for notifications: its routes and metrics."""

from aiohttp import web
from msgspec.structs import replace

from panewatch.server.alerts.terminal import count_attached
from panewatch.server.metrics.family import Family, FamilyCollector
from panewatch.server.notifications.message import trial_message
from panewatch.server.notifications.notifier import Notifier
from panewatch.server.notifications.relay import ALERT_RELAY, AlertRelay
from panewatch.server.notifications.sender import send_to_each
from panewatch.server.notifications.status import ChannelStatus, configured_status
from panewatch.server.reload.status import ReloadStatus
from panewatch.server.runtime import Runtime
from panewatch.server.web.replies import json_reply


def _channels(notifier: Notifier) -> list[ChannelStatus]:
    return [
        ChannelStatus(to.channel.name, to.sent, to.failures, notifier.pending_counts.get(to.key, 0), to.failure)
        for to in notifier.channels
    ]


def _with_terminal(notifier: Notifier) -> list[ChannelStatus]:
    if not (to := notifier.terminal):
        return _channels(notifier)
    return [*_channels(notifier), ChannelStatus(to.key, to.sent, pending=notifier.pending_counts.get(to.key, 0))]


METRICS: tuple[Family[Notifier], ...] = (
    Family(
        "panewatch_notifications_sent_total",
        "Messages that a channel took. A digest is one. `channel` is the service's name, or `terminal`.",
        lambda notifier: {(each.name,): each.sent for each in _with_terminal(notifier)},
        ("channel",),
    ),
    Family(
        "panewatch_notification_failures_total",
        "Attempts to send a message that failed or hung.",
        lambda notifier: {(each.name,): each.failures for each in _channels(notifier)},
        ("channel",),
    ),
    Family(
        "panewatch_notification_channel_up",
        "0 if the last attempt to send through the channel failed, else 1.",
        lambda notifier: {(each.name,): int(not each.failure) for each in _channels(notifier)},
        ("channel",),
    ),
    Family(
        "panewatch_notifications_pending",
        "Needs, usage warnings and alerts that are due, and that the channel has not yet taken.",
        lambda notifier: {(each.name,): each.pending for each in _with_terminal(notifier)},
        ("channel",),
    ),
)


def install(app: web.Application, runtime: Runtime) -> None:
    # The part that knows today's cost may be installed later.
    notifier = Notifier(runtime.settings, runtime.hub, lambda: runtime.today_cost(), runtime.hosts)
    relay = app[ALERT_RELAY] = AlertRelay(notifier)

    async def status(request: web.Request) -> web.Response:
        return json_reply(
            replace(
                configured_status(runtime.settings, _channels(notifier)),
                attached_terminals=await count_attached(runtime.hub.snapshot) if notifier.terminal else None,
                is_quiet=notifier.is_quiet(),
                has_heard_alertmanager=relay.has_heard,
                store_up=notifier.history.is_stored,
            )
        )

    async def test(request: web.Request) -> web.Response:
        message = trial_message(runtime.settings.page_url)
        failures = await send_to_each([to.channel for to in notifier.channels], message)
        for to in notifier.channels:
            to.note_attempt(failures[to.channel.name])
        return json_reply([{"name": name, "failure": failure} for name, failure in failures.items()])

    async def follow_reload(status: ReloadStatus) -> None:
        notifier.configure(runtime.settings)

    runtime.reload_listeners.append(follow_reload)
    runtime.registry.register(FamilyCollector(METRICS, lambda: notifier))
    app.cleanup_ctx.append(notifier.lifetime)
    app.add_routes([web.get("/api/notifications", status), web.post("/api/notifications/test", test)])
