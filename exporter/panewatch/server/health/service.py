"""The exporter's part for the heartbeat and the disk: a route and the metrics."""

import shutil

from aiohttp import web

from panewatch.server.metrics.family import Family, FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.web.replies import json_reply


def _free_bytes(runtime: Runtime) -> int | None:
    try:
        return shutil.disk_usage(runtime.settings.state_dir).free
    except OSError:
        return None


METRICS: tuple[Family[Runtime], ...] = (
    Family("panewatch_disk_free_bytes", "Free space on the disk that holds the state folder.", _free_bytes),
    Family(
        "panewatch_alert_heartbeat_timestamp_seconds",
        "When the Watchdog alert last reached the webhook. Absent until it first does.",
        lambda runtime: runtime.heartbeat.heard_at,
    ),
    Family(
        "panewatch_alert_path_up",
        "Under `up`, 1 if a link works: `samples`, `rules`, `alertmanager` or `webhook`. Absent while that is unknown.",
        lambda runtime: {(link,): int(works) for link, works in runtime.alert_links.copy().items()},
        ("link",),
    ),
)


def install(app: web.Application, runtime: Runtime) -> None:
    async def heartbeat(request: web.Request) -> web.Response:
        return json_reply({"heardAt": runtime.heartbeat.heard_at})

    runtime.registry.register(FamilyCollector(METRICS, lambda: runtime))
    app.router.add_get("/api/alerts/heartbeat", heartbeat)
