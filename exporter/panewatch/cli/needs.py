"""`panewatch needs` and `panewatch dismiss`."""

import json
import time
from typing import Any

import click

from panewatch.cli.options import LOOKING
from panewatch.cli.present import ask_exporter, exporter_for, find_view, look_quietly
from panewatch.cli.remote import Remote, segment, with_remote
from panewatch.cli.table import duration
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.view import needs_of

_SHOWN_CHARACTERS = 100


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the list that /api/needs gives.")
@with_remote(*LOOKING)
def needs(remote: Remote, as_json: bool) -> None:
    """List what agents need of you, most urgent first."""
    found: list[dict[str, Any]]
    if present := exporter_for(remote):
        shown = {agent.name for agent in present.agents}
        found = [need for need in remote.get("/api/needs") if need["agent"] in shown]
        if present.warning:
            click.echo(printable(present.warning), err=True)
    else:
        found = needs_of(look_quietly(remote.settings)[0])
    if as_json:
        click.echo(json.dumps(found))
        return
    for need in found:
        head = f"{need['id']}  {', '.join(need['agents'])}: {need['kind']}, for {duration(time.time() - need['since'])}"
        text = " ".join(need["text"].split())
        click.echo(printable(head))
        if text:
            click.echo(printable(f"    {'…' * (len(text) > _SHOWN_CHARACTERS)}{text[-_SHOWN_CHARACTERS:]}"))
    if not found:
        click.echo("No agent needs you.")


@click.command()
@click.argument("target")
@with_remote()
def dismiss(remote: Remote, target: str) -> None:
    """End a need without answering it. TARGET is a need's id or an agent."""
    agents = ask_exporter(remote).agents
    agent = next((each for each in agents if each.need and each.need.id == target), None) or find_view(agents, target)
    if not (agent and agent.need):
        problem = f"{agent.name} has no open need" if agent else f"{target!r} is neither an open need nor an agent"
        raise UserError(f"{problem}. `panewatch needs` lists the open ones.")
    remote.post(f"/api/needs/{segment(agent.need.id)}/dismiss", {})
    click.echo(printable(f"Dismissed: {agent.name} ({agent.need.kind})."))
