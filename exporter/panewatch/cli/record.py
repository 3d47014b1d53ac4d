"""`panewatch record`."""

from pathlib import Path

import click
from msgspec.structs import replace

from panewatch.cli.completion import agent_names
from panewatch.cli.naming import find_agent, find_own_agent
from panewatch.cli.options import LOOKING
from panewatch.cli.present import agent_in, exporter_for, present_of
from panewatch.cli.remote import Remote, with_remote
from panewatch.errors import UserError
from panewatch.model import Agent, State
from panewatch.printable import printable
from panewatch.server.view import AgentView


@click.command()
@click.argument("name", metavar="AGENT", shell_complete=agent_names)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@with_remote(*LOOKING)
def record(remote: Remote, name: str, folder: Path) -> None:
    """Save an agent's screen and files, for a bug report or a test."""
    from panewatch.monitor.recording import save_recording
    from panewatch.monitor.standalone import polled_engine

    # Where names clash, a running exporter knows which pane has which.
    present = exporter_for(remote) if remote.is_local else None
    known = find_own_agent(remote, present, name) if present else None
    # It may also watch a server that is not among this user's usual ones.
    settings = replace(remote.settings, tmux_socket=(known.socket,)) if known and known.socket else remote.settings
    with polled_engine(settings) as (engine, snapshot):
        agent = next((each for each in snapshot.agents.values() if known and _is_same(each, known)), None)
        if known and known.state is State.EXITED and not agent:
            raise UserError(f"{known.name} has exited, and only a running client can be recorded. Use `explain`.")
        agent = agent or agent_in(snapshot, find_agent(remote, present_of(snapshot, settings), name).name)
        save_recording(agent, engine.tracked(agent.name), folder)
    click.echo(
        printable(f"Saved in {folder}. It holds the screen and the whole conversation: read it before you share it.")
    )


def _is_same(agent: Agent, known: AgentView) -> bool:
    return agent.open_command == known.open_command if known.open_command else agent.place.pane == known.pane
