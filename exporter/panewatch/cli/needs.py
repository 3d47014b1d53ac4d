"""`panewatch needs` and `panewatch dismiss`."""

import json
from typing import Any

import click

from panewatch.cli.completion import targets
from panewatch.cli.naming import find_target
from panewatch.cli.options import LOOKING
from panewatch.cli.present import Present, ask_exporter, find_present
from panewatch.cli.remote import Remote, with_remote
from panewatch.cli.wording import how_to_answer, what_is_asked
from panewatch.config.addresses import segment
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.need_view import needs_of
from panewatch.text.amounts import duration

_SHOWN_LINES = 12


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the list that /api/needs gives.")
@with_remote(*LOOKING)
def needs(remote: Remote, as_json: bool) -> None:
    """List what agents need of you, most urgent first."""
    found: list[dict[str, Any]]
    present = find_present(remote)
    if present.snapshot:
        found = needs_of(present.snapshot)
    else:
        shown = {agent.name for agent in present.agents}
        found = [need for need in remote.get("/api/needs") if need["agent"] in shown]
    if present.warning:
        click.echo(printable(present.warning), err=True)
    if as_json:
        click.echo(json.dumps(found))
        return
    described = [_described(need, present) for need in found]
    click.echo("\n\n".join(described) or f"No agent {'is known to need' if present.warning else 'needs'} you.")


def _described(need: dict[str, Any], present: Present) -> str:
    age = duration(present.health.now - need["since"])
    head = printable(f"{need['id']}  {', '.join(need['agents'])}: {need['kind']}, for {age}")
    head += " (out of date)" * bool(need.get("outOfDate"))
    # Only an exporter can answer.
    return "\n".join([head, *what_is_asked(need, _SHOWN_LINES), *([] if present.snapshot else how_to_answer(need))])


@click.command()
@click.argument("target", shell_complete=targets)
@with_remote()
def dismiss(remote: Remote, target: str) -> None:
    """Clear a need without answering it. TARGET is a need's id or an agent."""
    agent = find_target(remote, ask_exporter(remote), target)
    if not agent.need:
        raise UserError(f"{agent.name} has no open need. `panewatch needs` lists the open ones.")
    remote.post(f"/api/needs/{segment(agent.need.id)}/dismiss", {})
    click.echo(printable(f"Dismissed: {agent.name} ({agent.need.kind})."))
