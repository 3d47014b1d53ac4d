"""The exporter's part that puts an edited config in force, and reports one that it cannot."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator

from aiohttp import web
from msgspec.structs import replace

from panewatch.config.changes import changes
from panewatch.config.load import Loaded
from panewatch.errors import UserError
from panewatch.server.metrics.family import FamilyCollector
from panewatch.server.reload.status import METRICS, ReloadStatus
from panewatch.server.reload.watcher import ConfigWatcher
from panewatch.server.runtime import Reloadable, Runtime
from panewatch.server.web.access import needs_token
from panewatch.server.web.replies import json_reply
from panewatch.system import file_worker
from panewatch.system.file_helper import FileHelper, NoAnswerYet

__all__ = ["METRICS", "install"]
log = logging.getLogger(__name__)
_POLL_SECONDS = 1.0
_OWN_FAULT = "The exporter's log has the cause."


def install(app: web.Application, runtime: Runtime) -> None:
    if not runtime.config:
        return
    reloader = _Reloader(runtime, runtime.config)

    @needs_token
    async def status(request: web.Request) -> web.Response:
        return json_reply(reloader.status)

    runtime.registry.register(FamilyCollector(METRICS, lambda: reloader.status))
    app.router.add_get("/api/config", status)
    app.cleanup_ctx.append(reloader.lifetime)


class _Reloader:
    def __init__(self, runtime: Runtime, config: Reloadable) -> None:
        self._runtime, self._adjust, self._loaded = runtime, config.adjust, config.loaded
        # The monitor's helper is for the job thread alone.
        self._helper = FileHelper()
        self._watcher = ConfigWatcher(config.source, config.loaded, self._helper)
        self._stopping = asyncio.Event()
        self.status = ReloadStatus(str(config.source.file), time.time())

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._watch())
        yield
        # It is not cancelled, since the helper must not be closed under a thread that is using it.
        self._stopping.set()
        await watching
        self._helper.close()

    async def _watch(self) -> None:
        await asyncio.to_thread(self._warn_of_missing_folders)
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _POLL_SECONDS)
                return
            try:
                if loaded := await asyncio.to_thread(self._watcher.poll, time.monotonic()):
                    await self._publish(self._take(loaded))
            except UserError as error:
                await self._fail(str(error))
            except Exception:
                if self.status.error != _OWN_FAULT:
                    log.exception("The config could not be reloaded")
                    await self._fail(_OWN_FAULT)

    def _warn_of_missing_folders(self) -> None:
        settings = self._runtime.settings
        named = {f"client_dirs.{kind}": folder for kind, folder in settings.client_dirs.items()}
        for key, folder in {"claude_dir": settings.claude_dir, **named}.items():
            with contextlib.suppress(NoAnswerYet, OSError):
                # With a final slash, only a folder is found.
                if folder and not self._helper.ask(file_worker.read_if_changed, f"{folder}/", None, 0):
                    log.warning("`%s` is %s, but there is no such folder yet.", key, folder)

    def _take(self, loaded: Loaded) -> ReloadStatus:
        self._runtime.settings, applied, need_restart = changes(self._runtime.settings, self._adjust(loaded.settings))
        status = ReloadStatus(self.status.file, time.time(), "", applied, need_restart)
        logging.getLogger("panewatch").setLevel(self._runtime.settings.log_level.upper())
        if applied or not need_restart:
            log.info("Reloaded %s. Changed: %s.", status.file, ", ".join(applied) or "nothing")
        if need_restart:
            log.warning("%s", status.restart_text)
        for key, (origin, value) in loaded.outranked.items():
            if self._loaded.outranked.get(key) != (origin, value):
                log.warning("`%s` has changed in %s, but %s outranks it.", key, status.file, origin)
        for warning in loaded.warnings:
            if warning not in self._loaded.warnings:
                log.warning("%s", warning)
        self._loaded = loaded
        return status

    async def _fail(self, error: str) -> None:
        status = replace(self.status, error=error, applied=())
        log.error("%s", status.failure_text)
        await self._publish(status)

    async def _publish(self, status: ReloadStatus) -> None:
        for listener in self._runtime.reload_listeners:
            await listener(status)
        # Last, so that whoever sees a success knows that the settings are in force.
        self.status = status
