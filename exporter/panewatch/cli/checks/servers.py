"""The state folder, its disk, the exporter's port and Redis."""

import asyncio
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from panewatch.cli.checks import Finding
from panewatch.cli.checks.config import check_reload
from panewatch.cli.checks.panes import check_exporters_tmux
from panewatch.cli.checks.prices import PriceCheck
from panewatch.cli.present import ask_exporter
from panewatch.cli.remote import NoExporter, Remote
from panewatch.config.settings import Settings
from panewatch.server.health.disk import disk_space
from panewatch.server.redis_events import redis_client
from panewatch.server.web.tokens import ADMIN_FILE, WEBHOOK_FILE, read_token


def check_state(settings: Settings) -> Iterator[Finding]:
    folder = Path(settings.state_dir)
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield Finding("fail", f"Cannot write in {nearest}.", "Give --state-dir a folder that you can write to.")
        return
    yield Finding("ok", f"The state folder {folder} can be {'written' if nearest == folder else 'made'}.")
    yield _check_disk(nearest)
    for file in filter(os.path.lexists, (folder / ADMIN_FILE, folder / WEBHOOK_FILE)):
        read_token(file)
        if file.stat().st_mode & 0o077:
            yield Finding("warn", f"Other users may read {file}.", "Run `chmod 600` on it.")


def _check_disk(folder: Path) -> Finding:
    space, remedy = disk_space(folder), f"Make room on the disk that holds {folder}."
    if space.is_full:
        return Finding("fail", "Its disk is full, so nothing is stored, and Prometheus raises no alerts.", remedy)
    if space.is_low:
        return Finding("warn", f"Its disk is nearly full, with {space.in_words} left. Then alerts stop.", remedy)
    return Finding("ok", f"Its disk has {space.in_words} free.")


def check_exporter(remote: Remote, prices: PriceCheck) -> Iterator[Finding]:
    try:
        present = ask_exporter(remote)
    except NoExporter:
        if remote.is_named:
            raise
        yield _check_port(remote.settings)
        return
    count = len(present.agents)
    yield Finding("ok", f"It runs at {remote.url}, and sees {count} agent{'s' * (count != 1)}.")
    if present.health.stale:
        yield Finding("fail", "What it shows is out of date.", "If tmux answers above, see the exporter's log.")
    if remote.is_local:
        yield from check_exporters_tmux(present.health.servers)
    if not present.health.store_up:
        yield Finding("warn", "It cannot write its database.", "See its log, and check that the disk has room.")
    yield from prices.unpriced(model for agent in present.agents for model in agent.unpriced_models)
    yield from check_reload(remote)


def _check_port(settings: Settings) -> Finding:
    try:
        family = socket.AF_INET6 if ":" in settings.address[0] else socket.AF_INET
        socket.create_server(settings.address, family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        return Finding(
            "fail", f"It could not listen on {settings.listen}: {cause.lower()}.", "Choose another --listen."
        )
    return Finding("note", f"It is not running, and {settings.listen} is free.", "Start it with `panewatch up`.")


def check_redis(settings: Settings) -> Iterator[Finding]:
    async def ping() -> Finding:
        async with redis_client(settings.redis_url) as client:
            try:
                await client.ping()
            except Exception as error:  # What listens there may be no Redis at all.
                return Finding("warn", f"Redis does not answer: {error}", "Start it, or correct --redis-url.")
        return Finding("ok", "Redis answers.")

    if settings.redis_url:
        yield asyncio.run(ping())
