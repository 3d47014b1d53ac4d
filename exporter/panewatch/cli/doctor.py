"""`panewatch doctor`: checks the set-up, and says how to fix it."""

import itertools
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator

import click
from msgspec.structs import replace

from panewatch.cli.checks import Finding
from panewatch.cli.checks.alerts import check_alert_path
from panewatch.cli.checks.config import check_config
from panewatch.cli.checks.history import check_history
from panewatch.cli.checks.hosts import check_hosts
from panewatch.cli.checks.notifications import check_notifications
from panewatch.cli.checks.panes import check_agents, check_clients, check_tmux
from panewatch.cli.checks.prices import PriceCheck
from panewatch.cli.checks.servers import check_exporter, check_redis, check_state
from panewatch.cli.checks.stack import StackCheck
from panewatch.cli.options import LOOKING, Command, command_config
from panewatch.cli.remote import Remote, with_remote
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.stack.parts import PARTS

_COLOURS = {"ok": "green", "note": "blue", "warn": "yellow", "fail": "red"}


def _with_ports(command: Command) -> Command:
    for part in reversed(PARTS):
        command = click.option(
            f"--{part.name}-port",
            envvar=f"PANEWATCH_{part.name.upper()}_PORT",
            type=click.IntRange(1, 65535),
            metavar="PORT",
            help=f"Where to look for {part.title}, as for `up`.",
        )(command)
    return command


@click.command()
@_with_ports
@with_remote("listen", *LOOKING, "redis_url", "notify", "notify_after", "public_url", "supervisor", "host", warn=False)
def doctor(remote: Remote, **ports: int | None) -> None:
    """Check the set-up, and say how to fix what is wrong.

    It changes nothing, and sends no notification. The exit status is 1 if a check fails.
    """
    stack = replace(remote.settings.stack, **{key: port for key, port in ports.items() if port})
    settings = replace(remote.settings, stack=stack)
    prices, servers = PriceCheck(), StackCheck(settings, os.environ)
    sections = {
        "Config": [check_config(*command_config())],
        "tmux": [check_tmux(settings, os.environ)],
        "Clients": [check_clients(settings, os.environ)],
        "Agents": [check_agents(settings, prices)],
        "Exporter": [check_state(settings), check_exporter(remote, prices), check_redis(settings)],
        "Other machines": [check_hosts(remote)],
        "History": [check_history(remote)],
        "Stack": [servers.findings()],
        "Alerts": [check_alert_path(remote, servers)],
        "Notifications": [check_notifications(remote)],
    }
    levels: Counter[str] = Counter()
    for title, checks in sections.items():
        for index, finding in enumerate(itertools.chain.from_iterable(map(_to_the_end, checks))):
            if index == 0:
                click.secho(title, bold=True)
            levels[finding.level] += 1
            click.echo(f"  {click.style(finding.level.ljust(4), _COLOURS[finding.level])}  {printable(finding.text)}")
            if finding.remedy:
                click.echo(f"        {printable(finding.remedy)}")
    if levels["fail"] or levels["warn"]:
        click.echo(f"\n{levels['fail']} failed, {levels['warn']} to look at.")
    else:
        click.echo("\nAll is well.")
    sys.exit(1 if levels["fail"] else 0)


def _to_the_end(check: Iterator[Finding]) -> Iterator[Finding]:
    """A check that cannot go on is a finding, and the others still run."""
    try:
        yield from check
    except (UserError, OSError, subprocess.SubprocessError) as error:
        yield Finding("fail", str(error))
