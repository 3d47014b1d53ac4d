"""`panewatch status`: the agents, most urgent first."""

import contextlib
import re
import sys
import time

import click
import msgspec

from panewatch.cli.options import LOOKING
from panewatch.cli.present import Present, find_present
from panewatch.cli.remote import Remote, with_remote
from panewatch.errors import UserError
from panewatch.model import BUSY_STATES, State
from panewatch.printable import printable
from panewatch.server.view import STATE_COLOURS

_WATCH_SECONDS = 1.0
_NAMES_IN_LINE = 2
_NAME_LENGTH_IN_LINE = 20


@click.command()
@click.option("--watch", is_flag=True, help="Keep it up to date until Ctrl+C.")
@click.option("--json", "as_json", is_flag=True, help="Print the list that /api/agents gives.")
@click.option("--line", is_flag=True, help="Print one short line for tmux's status bar: #(panewatch status --line)")
@with_remote(*LOOKING)
def status(remote: Remote, watch: bool, as_json: bool, line: bool) -> None:
    """Show the agents, most urgent first.

    It asks the running exporter. If there is none, it takes a single look itself.
    """
    if as_json and line:
        raise UserError("--json and --line are two forms of the same answer. Give one of them.")
    if not watch:
        _print(remote, as_json, line)
        return
    with contextlib.suppress(KeyboardInterrupt):
        if not (as_json or line) and sys.stdout.isatty():
            from panewatch.cli.table import watch_table

            watch_table(lambda: find_present(remote), _WATCH_SECONDS)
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
        click.echo(status_line(present))
    elif as_json:
        click.echo(msgspec.json.encode(present.agents))
        if present.warning:
            click.echo(present.warning, err=True)
    else:
        from panewatch.cli.table import print_table

        print_table(present)


def status_line(present: Present) -> str:
    """In tmux's markup, such as `2 need you: api, docs | 5 busy | 1 done`."""
    needing = [agent for agent in present.agents if agent.needs_person]
    others = [agent.state for agent in present.agents if not agent.needs_person]
    parts = ["stale"] if present.health.stale else []
    if needing:
        names = ", ".join(_tmux_text(_shortened(agent.name)) for agent in needing[:_NAMES_IN_LINE])
        more = f" +{len(needing) - _NAMES_IN_LINE}" if len(needing) > _NAMES_IN_LINE else ""
        style = f"#[fg=black,bg={STATE_COLOURS[State.WAITING].lower()}]"
        parts.append(f"{style} {len(needing)} need{'s' * (len(needing) == 1)} you: {names}{more} #[default]")
    counts = {
        "busy": sum(state in BUSY_STATES or state is State.ERROR for state in others),  # that error is being retried
        "done": others.count(State.COMPLETE),
        "idle": others.count(State.IDLE) + others.count(State.STUCK),
        "unknown": others.count(State.UNKNOWN),
    }
    parts += [f"{count} {word}" for word, count in counts.items() if count]
    return " | ".join(parts) or "no agents"


def _shortened(name: str) -> str:
    return printable(name if len(name) <= _NAME_LENGTH_IN_LINE else name[: _NAME_LENGTH_IN_LINE - 1] + "…")


def _tmux_text(text: str) -> str:
    """tmux halves a run of `#` when it expands a job's output, unless `[` follows, and again when it draws it."""
    return re.sub(r"(#+)(\[?)", lambda found: found[1] * (2 if found[2] else 4) + found[2], text)
