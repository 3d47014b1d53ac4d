"""The other machines that `--host` names."""

import asyncio
from collections.abc import Iterator

import aiohttp

from panewatch.cli.checks import Finding
from panewatch.cli.present import ask_exporter
from panewatch.cli.remote import Remote
from panewatch.config.hosts import Host, parse_hosts
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.model import TYPING_MODES
from panewatch.server.hosts.connection import ANSWER_SECONDS, Unreachable, connect, token_file
from panewatch.server.hosts.view import HostView
from panewatch.server.web.loopback import is_loopback_url


def check_hosts(remote: Remote) -> Iterator[Finding]:
    """Asks the running exporter about its hosts, and itself tries those of the settings that the exporter lacks."""
    try:
        shown, is_running = ask_exporter(remote).health.hosts, True
    except UserError:  # The exporter's own check reports that.
        shown, is_running = [], False
    for view in shown:
        yield from _as_shown(view)
    known = {view.name for view in shown if view.address}
    others = [host for host in parse_hosts(remote.settings.host) if host.name not in known and remote.is_local]
    yield from asyncio.run(_try_all(others, remote.settings))
    if others and is_running:
        names = ", ".join(host.name for host in others)
        yield Finding("warn", f"The running exporter does not show {names}.", "Restart it with these settings.")
    for name, address in (*((view.name, view.address) for view in shown), *((h.name, h.address) for h in others)):
        if address and address.startswith("http://") and not is_loopback_url(address):
            remedy = "Use ssh:// or https://, unless the network is private."
            yield Finding("warn", f"The token of {name} travels unencrypted.", remedy)


def _as_shown(host: HostView) -> Iterator[Finding]:
    if host.status != "up":
        is_failure = host.status in ("away", "hung", "refused", "other_version")
        yield Finding("fail" if is_failure else "warn", f"{host.summary}.", host.detail or "")
        return
    yield Finding("ok", f"{host.summary}, with {host.agents} agent{'s' * (host.agents != 1)}.", host.detail or "")
    if host.supervisor not in TYPING_MODES:
        yield Finding("note", f"Answering is off on {host.name}.", "Turn it on there with --supervisor manual.")


async def _try_all(hosts: list[Host], settings: Settings) -> list[Finding]:
    return await asyncio.gather(*(_try(host, settings) for host in hosts))


async def _try(host: Host, settings: Settings) -> Finding:
    try:
        async with connect(host, settings) as connection:
            try:
                async with asyncio.timeout(ANSWER_SECONDS), connection.session.get(connection.url("/api/needs")) as got:
                    status = got.status
            except (aiohttp.ClientError, OSError) as error:
                raise connection.explain(error) from None
    except Unreachable as error:
        return Finding("fail", f"{host.name} cannot be reached.", str(error))
    if status == 401:
        remedy = "Check its state folder in the address." if host.ssh else f"Copy it to {token_file(host, settings)}."
        return Finding("fail", f"{host.name} wants another token.", remedy)
    if status == 404:
        return Finding("fail", f"{host.name} runs panewatch {connection.version}, which is too old.", "Upgrade it.")
    return Finding("ok", f"{host.name} can be reached, and runs panewatch {connection.version}.")
