"""The running exporter: the engine, its jobs, and the web application with its parts."""

import asyncio
import gc
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from aiohttp import web
from prometheus_client import CollectorRegistry

from panewatch import __version__
from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.jobs import Jobs
from panewatch.monitor.engine import Engine
from panewatch.printable import printable
from panewatch.server import redis_events
from panewatch.server.alerts import receiver
from panewatch.server.health import service as health
from panewatch.server.history import service as history
from panewatch.server.hosts import service as hosts
from panewatch.server.metrics.exposition import Exposition
from panewatch.server.notifications import service as notifications
from panewatch.server.reload import service as reload
from panewatch.server.runtime import Reloadable, Runtime
from panewatch.server.web import api, history_api, needs, page
from panewatch.server.web import socket as websocket
from panewatch.server.web.address_file import write_address
from panewatch.server.web.app import create_app
from panewatch.server.web.listener import listening, serving
from panewatch.storage.formats import AGENT_STATE
from panewatch.storage.lock import locked
from panewatch.supervisor import service as supervisor
from panewatch.system.tmux import tmux_program

log = logging.getLogger(__name__)

PARTS = (
    *(api, needs, history_api, websocket, page, redis_events),
    *(hosts, notifications, receiver, health, history, supervisor, reload),
)
Install = Callable[[web.Application, Runtime], None]


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def serve(
    settings: Settings,
    on_ready: Callable[[], None] | None = None,
    extra_part: Install | None = None,
    config: Reloadable | None = None,
) -> None:
    """Returns on SIGINT, SIGTERM or SIGHUP. `on_ready` is called once requests are answered.

    `extra_part` is installed after the exporter's own parts. With `config`, it follows edits of the config file.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("panewatch").setLevel(settings.log_level.upper())
    tmux_program()
    hub, folder = Hub(), Path(settings.state_dir)
    with (
        listening(settings) as listener,
        locked(folder),
        closing(Engine(settings, os.environ, hub, folder / AGENT_STATE.file_name)) as engine,
    ):
        asyncio.run(_run(settings, hub, engine, listener, on_ready, extra_part, config))


async def _run(
    settings: Settings,
    hub: Hub,
    engine: Engine,
    listener: socket.socket,
    on_ready: Callable[[], None] | None,
    extra_part: Install | None,
    config: Reloadable | None,
) -> None:
    stopping = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a hangup is meant to be ignored.
        if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(each, stopping.set)
    registry = CollectorRegistry()
    runtime = Runtime(
        settings,
        hub,
        Exposition(hub, registry, settings.poll_interval).render,
        engine.transitions,
        engine.dismiss,
        engine.mark_seen,
        registry,
        prices=engine.prices,
        config=config,
    )
    app = create_app(runtime)
    for part in PARTS:
        part.install(app, runtime)
    if extra_part:
        extra_part(app, runtime)
    jobs = Jobs(engine, hub, settings.poll_interval)
    async with serving(app, listener, settings):
        # What has been loaded so far lives for good, so no collection need look at it again.
        gc.freeze()
        address = settings.url.rpartition(":")[0] + f":{listener.getsockname()[1]}"
        write_address(settings.state_dir, address)
        jobs.start()
        try:
            log.info("panewatch %s is serving on %s", __version__, address)
            if on_ready:
                await asyncio.to_thread(on_ready)
            while not stopping.is_set():
                jobs.guard_clock()
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), 1.0)
        finally:
            await asyncio.to_thread(jobs.stop)
