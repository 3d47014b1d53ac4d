"""POST /api/alerts: tells news from repeats, and passes the news on."""

import logging
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from aiohttp import web

from panewatch.server.alerts import terminal
from panewatch.server.alerts.command import AlertCommand
from panewatch.server.alerts.history import History
from panewatch.server.alerts.payload import Alert, parse_alerts
from panewatch.server.hosts.alerts import alert_here, is_about_other_host
from panewatch.server.metrics.family import Family, FamilyCollector
from panewatch.server.notifications.relay import ALERT_RELAY
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import needs_webhook_token
from panewatch.server.web.app import had_first_look
from panewatch.server.web.replies import json_reply
from panewatch.storage.formats import AGENT_STATE

log = logging.getLogger(__name__)
_OUTCOMES = ("firing", "resolved", "repeat")
_SHUTDOWN_GRACE_SECONDS = 3.0


class Receiver:
    def __init__(self, runtime: Runtime, app: web.Application) -> None:
        settings = runtime.settings
        self.received = dict.fromkeys(_OUTCOMES, 0)
        self.command = AlertCommand(settings.alert_command) if settings.alert_command else None
        self._runtime, self._app = runtime, app
        self._history = History(Path(settings.state_dir) / AGENT_STATE.file_name)

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        await self._history.load()
        yield
        await self._history.save()
        if self.command:
            await self.command.close(_SHUTDOWN_GRACE_SECONDS)

    @needs_webhook_token
    async def receive(self, request: web.Request) -> web.Response:
        alerts, now = self._runtime.heartbeat.take_from(parse_alerts(await request.read())), time.time()
        if relay := self._app.get(ALERT_RELAY):
            relay.has_heard = True
        news = [alert for alert in alerts if self._history.note(alert, now)]
        firing = [alert for alert in news if alert.status == "firing"]
        tally = {"firing": len(firing), "resolved": len(news) - len(firing), "repeat": len(alerts) - len(news)}
        for outcome, count in tally.items():
            self.received[outcome] += count
        for alert in firing:
            # The supervisor would take another host's agent for one of the same name here.
            if not is_about_other_host(alert, self._runtime.hosts):
                self._tell_listeners(alert)
        if alerts:
            # Shown before it is stored: if the exporter dies in between, Alertmanager's retry is still news.
            await self.pass_on(news)
            await self._history.save()
        return json_reply(tally)

    def _tell_listeners(self, alert: Alert) -> None:
        for listener in self._runtime.alert_listeners:
            try:
                listener(alert.as_sent)
            except Exception:
                log.exception("An alert listener failed")

    async def pass_on(self, news: Sequence[Alert]) -> None:
        """Gives alerts that have newly fired or ended to `alert_command`, terminals and channels. It needs no disk."""
        news = [alert_here(alert, self._runtime.hosts, self._runtime.settings.page_url) for alert in news]
        if self.command:
            for alert in news:
                self.command.submit(alert)
        if firing := [alert for alert in news if alert.status == "firing"]:
            log.info("%s", terminal.headline(firing))
            # Alertmanager retries while the exporter is down, so an alert may arrive before any server has been found.
            await had_first_look(self._runtime.hub)
        if relay := self._app.get(ALERT_RELAY):
            await relay.relay(news)
        else:
            await terminal.show_alerts(self._runtime.hub.snapshot, firing)


RECEIVER = web.AppKey("receiver", Receiver)
METRICS: tuple[Family[Receiver], ...] = (
    Family(
        "panewatch_alerts_received_total",
        "Alerts that reached the webhook: newly firing, newly resolved, or a repeat of either.",
        lambda receiver: {(outcome,): count for outcome, count in receiver.received.items()},
        ("status",),
    ),
    Family(
        "panewatch_alert_command_failures_total",
        "Runs of alert_command that failed, overran or were dropped. Absent if there is no such command.",
        lambda receiver: receiver.command.failures if receiver.command else None,
    ),
)


def install(app: web.Application, runtime: Runtime) -> None:
    receiver = app[RECEIVER] = Receiver(runtime, app)
    runtime.registry.register(FamilyCollector(METRICS, lambda: receiver))
    app.cleanup_ctx.append(receiver.lifetime)
    app.router.add_post("/api/alerts", receiver.receive)
