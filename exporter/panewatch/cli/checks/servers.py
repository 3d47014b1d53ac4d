"""The state folder, the exporter's port, Redis, and the servers that `up` runs."""

import asyncio
import http.client
import json
import os
import socket
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from panewatch.cli.checks import Finding
from panewatch.cli.checks.panes import check_exporters_tmux
from panewatch.cli.checks.prices import PriceCheck
from panewatch.cli.present import ask_exporter
from panewatch.cli.remote import NoExporter, Remote
from panewatch.config.settings import Settings
from panewatch.server.redis_events import redis_client
from panewatch.server.web.tokens import ADMIN_FILE, WEBHOOK_FILE, read_token
from panewatch.stack.addresses import read_addresses
from panewatch.stack.parts import PARTS, Part, find_compose

# A path, and a key of its JSON by which each server is told from a program that answers 200 to everything.
_SIGNATURES = {
    "prometheus": ("/api/v1/query?query=panewatch_build_info", "resultType"),
    "alertmanager": ("/api/v2/status", "versionInfo"),
    "grafana": ("/api/health", "database"),
}


def check_state(settings: Settings) -> Iterator[Finding]:
    folder = Path(settings.state_dir)
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield Finding("fail", f"Cannot write in {nearest}.", "Give --state-dir a folder that you can write to.")
        return
    yield Finding("ok", f"The state folder {folder} can be {'written' if nearest == folder else 'made'}.")
    for file in filter(os.path.lexists, (folder / ADMIN_FILE, folder / WEBHOOK_FILE)):
        read_token(file)
        if file.stat().st_mode & 0o077:
            yield Finding("warn", f"Other users may read {file}.", "Run `chmod 600` on it.")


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


def _check_port(settings: Settings) -> Finding:
    try:
        family = socket.AF_INET6 if ":" in settings.address[0] else socket.AF_INET
        socket.create_server(settings.address, family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        return Finding(
            "fail", f"It could not listen on {settings.listen}: {cause.lower()}.", "Choose another --listen."
        )
    return Finding("note", f"It is not running, and {settings.listen} is free.", "Start it with `panewatch serve`.")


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


def check_stack(settings: Settings, environ: Mapping[str, str]) -> Iterator[Finding]:
    started_by_up = read_addresses(settings.state_dir)
    wanted = [part for part in PARTS if part.name not in settings.stack.without]
    has_compose = not all(part.find(environ) for part in wanted) and bool(find_compose(environ))
    for part in wanted:
        url = started_by_up.get(part.name) or f"http://127.0.0.1:{part.port(settings)}"
        answer = _ask(url, *_SIGNATURES[part.name])
        if isinstance(answer, dict):
            yield Finding("ok", f"{part.title} runs at {url}.")
            if part.name == "prometheus" and not answer.get("result"):
                remedy = f"See {url}/targets. It needs a job that scrapes {settings.url}/metrics."
                yield Finding("warn", "It has no metrics of panewatch.", remedy)
        elif part.name in started_by_up:
            yield Finding("fail", f"{part.title} does not answer at {url}.", "See what `panewatch up` printed.")
        else:
            yield _check_startable(part, part.find(environ) or ("Docker" if has_compose else None))
            if answer:
                remedy = f"`up` takes the next free one, or the one in --{part.name}-port."
                yield Finding("note", f"Another program has {part.title}'s port, {part.port(settings)}.", remedy)


def _check_startable(part: Part, source: str | None) -> Finding:
    if source:
        return Finding("ok", f"{part.title} is not running. `panewatch up` would start it from {source}.")
    remedy = f"Get it ({part.how_to_get}), or start Docker."
    return Finding("note", f"{part.title} was not found, so `up` gives no {part.needed_for}.", remedy)


def _ask(url: str, path: str, key: str) -> dict[str, Any] | bool:
    """The JSON, if it has `key`; else whether anything listens there."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=3)
    try:
        connection.connect()
    except OSError:
        return False
    try:
        connection.request("GET", path)
        answer = json.loads(connection.getresponse().read(2**20))
    except (OSError, ValueError, http.client.HTTPException):
        return True
    finally:
        connection.close()
    if isinstance(answer, dict):
        answer = answer.get("data", answer)  # Prometheus wraps each answer so.
    return answer if isinstance(answer, dict) and key in answer else True
