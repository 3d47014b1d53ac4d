"""`panewatch wait`: lets a script or a lead agent go on once other agents have stopped."""

import json
import math
import sys
import time

import click
import msgspec

from panewatch.cli.completion import agent_names
from panewatch.cli.following import following
from panewatch.cli.options import LOOKING
from panewatch.cli.remote import Remote, with_remote
from panewatch.cli.waiting import Outcome, Wait
from panewatch.cli.wording import state_in_words
from panewatch.model import State
from panewatch.printable import printable
from panewatch.server.view import AgentView


def _check_timeout(context: click.Context, parameter: click.Parameter, seconds: float | None) -> float:
    if seconds is not None and not seconds >= 0:
        raise click.BadParameter("Give a number of seconds that is 0 or more.")
    return math.inf if seconds is None else seconds


@click.command()
@click.argument("names", metavar="AGENT...", nargs=-1, required=True, shell_complete=agent_names)
@click.option(
    "--until",
    "states",
    type=click.Choice([state.value for state in State], case_sensitive=False),
    multiple=True,
    metavar="STATE",
    help=f"Wait for this state instead, through any need; repeatable. One of: {', '.join(State)}.",
)
@click.option("--any", "takes_any", is_flag=True, help="Of several agents, wait only for the first.")
@click.option("--timeout", type=float, callback=_check_timeout, metavar="SECONDS", help="Give up after so long.")
@click.option("--json", "as_json", is_flag=True, help="Print the agents' records, each with its `outcome`.")
@with_remote(*LOOKING)
def wait(
    remote: Remote, names: tuple[str, ...], states: tuple[str, ...], takes_any: bool, timeout: float, as_json: bool
) -> None:
    """Wait until an agent needs you or has finished.

    With several, it ends as soon as one needs a person, or when all have stopped.

    \b
    Exit status:
      0    at rest, or in the state that --until names
      3    one needs a person
      4    one has exited
      124  the timeout passed
    """
    deadline = time.monotonic() + timeout
    with following(remote, names) as follower:
        if sys.stderr.isatty():
            click.echo(printable(f"Waiting for {', '.join(agent.name for agent in follower.agents)}."), err=True)
        waiting = Wait(follower, states, takes_any)
        outcome = waiting.until(deadline)
    _report(follower.agents, waiting.outcomes, as_json)
    if outcome is Outcome.TIMEOUT:
        click.echo(f"panewatch: Gave up after {timeout:g} s.", err=True)
    sys.exit(outcome.value)


def _report(agents: list[AgentView], outcomes: list[Outcome | None], as_json: bool) -> None:
    if as_json:
        names = [None if each is None else each.name.lower() for each in outcomes]
        records = zip(msgspec.to_builtins(agents), names, strict=True)
        click.echo(json.dumps([{**record, "outcome": name} for record, name in records]))
        return
    for agent in agents:
        need = f", need {agent.need.id}" if agent.need and agent.needs_person else ""
        click.echo(printable(f"{agent.name}: {state_in_words(agent)}{need}"))
