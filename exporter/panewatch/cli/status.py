"""`panewatch status`: the agents, most urgent first."""

import contextlib
import sys
import time

import click
import msgspec

from panewatch.cli.options import LOOKING
from panewatch.cli.present import find_present, with_limits
from panewatch.cli.remote import Remote, with_remote
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.status_line import status_line

_WATCH_SECONDS = 1.0


@click.command()
@click.option("--watch", is_flag=True, help="Keep it up to date until Ctrl+C.")
@click.option("--json", "as_json", is_flag=True, help="Print the list that /api/agents gives.")
@click.option("--line", is_flag=True, help="Print one short line for tmux's status bar: #(panewatch status --line)")
@with_remote(*LOOKING)
def status(remote: Remote, watch: bool, as_json: bool, line: bool) -> None:
    """Show the agents, most urgent first, and the usage limits.

    It asks the running exporter. If there is none, it takes a single look itself.
    """
    if as_json and line:
        raise UserError("Give --json or --line, and not both.")
    if not watch:
        _print(remote, as_json, line)
        return
    with contextlib.suppress(KeyboardInterrupt):
        if not (as_json or line) and sys.stdout.isatty():
            from panewatch.cli.table import watch_table

            watch_table(lambda: with_limits(remote, find_present(remote)), _WATCH_SECONDS)
        while True:
            try:
                _print(remote, as_json, line)
            except UserError as error:
                click.echo(f"panewatch: {printable(str(error))}", err=True)
            time.sleep(_WATCH_SECONDS)


def _print(remote: Remote, as_json: bool, line: bool) -> None:
    try:
        present = find_present(remote)
    except UserError:
        if line:  # tmux discards standard error, and a blank would look like calm.
            click.echo("panewatch: no answer")
        raise
    if line:
        click.echo(status_line(present.agents, present.health.stale, present.health.hosts))
    elif as_json:
        click.echo(msgspec.json.encode(present.agents))
        if present.warning:
            click.echo(present.warning, err=True)
    else:
        from panewatch.cli.table import print_table

        print_table(with_limits(remote, present))
