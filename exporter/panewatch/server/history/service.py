"""The exporter's part for the index and today's cost: its routes and metrics."""

from collections.abc import Callable
from typing import NamedTuple

from aiohttp import web

from panewatch.server.history.status import IndexStatus
from panewatch.server.history.today import DayCost
from panewatch.server.history.updater import IndexUpdater
from panewatch.server.metrics.family import Family, FamilyCollector, Reading
from panewatch.server.reload.status import ReloadStatus
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import needs_token
from panewatch.server.web.replies import json_reply

INDEX_UPDATER = web.AppKey("index_updater", IndexUpdater)
_REFRESH_WAIT_SECONDS = 2.0


class _Scraped(NamedTuple):
    status: IndexStatus
    today: DayCost | None
    budget: float | None


def _index(name: str, help: str, read: Callable[[IndexStatus], Reading]) -> Family[_Scraped]:
    def reading(scraped: _Scraped) -> Reading:
        return read(scraped.status) if scraped.status.has_tried or scraped.status.updating else None

    return Family(f"panewatch_history_index_{name}", help, reading)


def _today(name: str, help: str, read: Callable[[DayCost], Reading]) -> Family[_Scraped]:
    return Family(f"panewatch_usage_today_{name}", help, lambda it: read(it.today) if it.today else None)


METRICS: tuple[Family[_Scraped], ...] = (
    _index(
        "up",
        "0 if the last update of the index of conversations failed, else 1. Absent until the first has ended.",
        lambda index: int(not index.failure) if index.has_tried else None,
    ),
    _index("failures_total", "Updates of the index that failed or hung.", lambda index: index.failures),
    _index("last_success_timestamp_seconds", "When the last good update ended.", lambda index: index.updated_at),
    _index("duration_seconds", "How long that update took.", lambda index: index.seconds),
    _index(
        "problems",
        "Logs and folders that are unreadable or damaged, and so not counted in full. `doctor` names them.",
        lambda index: index.problem_count if index.updated_at else None,
    ),
    _index(
        "pending_bytes",
        "What the update under way has yet to read.",
        lambda index: index.bytes_to_read - index.bytes_read,
    ),
    _today(
        "cost_dollars",
        "What all indexed conversations have cost in the exporter's local day, at list prices. Absent until known.",
        lambda today: today.cost_dollars,
    ),
    _today(
        "cost_partial",
        "1 if a model with no price was used today, so that the cost is only a part of the whole.",
        lambda today: int(today.cost_partial),
    ),
    _today("end_timestamp_seconds", "When the day of that cost ends.", lambda today: today.ends_at),
    Family("panewatch_usage_daily_budget_dollars", "The daily budget. Absent if none is set.", lambda it: it.budget),
)


def install(app: web.Application, runtime: Runtime) -> None:
    updater = app[INDEX_UPDATER] = IndexUpdater(runtime.settings, runtime.prices)
    runtime.today_cost = updater.today

    def budget() -> float | None:
        return runtime.settings.usage.daily_budget or None

    @needs_token
    async def status(request: web.Request) -> web.Response:
        return json_reply(updater.status)

    @needs_token
    async def refresh(request: web.Request) -> web.Response:
        return json_reply(await updater.refresh(_REFRESH_WAIT_SECONDS))

    async def today(request: web.Request) -> web.Response:
        return json_reply({"budgetDollars": budget(), "today": updater.today()})

    async def follow_reload(status: ReloadStatus) -> None:
        updater.configure(runtime.settings)

    runtime.reload_listeners.append(follow_reload)
    runtime.registry.register(FamilyCollector(METRICS, lambda: _Scraped(updater.status, updater.today(), budget())))
    app.cleanup_ctx.append(updater.lifetime)
    app.router.add_get("/api/history/index", status)
    app.router.add_post("/api/history/index", refresh)
    app.router.add_get("/api/usage/today", today)
