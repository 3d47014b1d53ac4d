"""`panewatch jump`: takes a person's tmux client to an agent. It types nothing into any pane."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import click

from panewatch.cli.completion import agent_names
from panewatch.cli.naming import find_agent
from panewatch.cli.options import LOOKING
from panewatch.cli.present import find_present
from panewatch.cli.remote import Remote, with_remote
from panewatch.cli.wording import state_in_words
from panewatch.config.hosts import parse_hosts
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.hosts.jump import jump_arguments
from panewatch.server.hosts.view import HostView
from panewatch.server.view import AgentView, Health
from panewatch.system.batch import Batch
from panewatch.system.panes import accepts
from panewatch.system.tmux import TmuxHung, as_typed, cause_of_refusal, run_tmux, why_not_attachable


class _Client(NamedTuple):
    socket: str
    tty: str
    pane: str

    def is_on_server_of(self, agent: AgentView) -> bool:
        return not agent.host and os.path.realpath(self.socket) == os.path.realpath(agent.socket)


@click.command()
@click.argument("name", required=False, shell_complete=agent_names)
@click.option("--next", "onward", is_flag=True, help="If you are at an agent that needs you, go to the one after it.")
@click.option("--client", "tty", metavar="TTY", help="The tmux client to move. Default: the one that you used last.")
@with_remote(*LOOKING)
def jump(remote: Remote, name: str | None, onward: bool, tty: str | None) -> None:
    """Go to the agent that most needs you, or to the agent NAME.

    Inside tmux it moves your client. In a terminal outside tmux it attaches. For an agent on another machine it logs
    in with ssh, and you come back when you detach there.
    """
    if not remote.is_local:
        raise UserError(f"The agents of {remote.url} are on another machine. Run `panewatch jump` there.")
    present = find_present(remote)
    # An agent of a host that is away may have moved on, and ssh would only hang.
    needing = [agent for agent in present.agents if agent.needs_person and not agent.out_of_date]
    wanted = needing if name is None else [find_agent(remote, present, name)]
    if not wanted:
        if present.warning:
            raise UserError(f"No agent is known to need you. {present.warning}")
        click.echo("No agent needs you.")
        return
    try:
        _go(_still_there(wanted), present.health, onward, tty, os.environ)
    except TmuxHung:
        raise UserError("tmux does not answer. `panewatch doctor` says which server, and what to do.") from None


def _still_there(agents: Sequence[AgentView]) -> list[AgentView]:
    # A server that starts afresh reuses pane ids, so the session must match too.
    sockets = {agent.socket for agent in agents if agent.pane and not agent.host}
    panes = {(socket, line) for socket in sockets for line in _panes_and_sessions(socket)}

    def is_there(agent: AgentView) -> bool:
        if agent.host:
            return bool(agent.pane)
        return (agent.socket, f"{agent.pane} {agent.session}") in panes

    if there := [*filter(is_there, agents)]:
        return there
    if command := agents[0].open_command:
        raise UserError(f"{agents[0].name} runs in the background, and no pane shows it. Open it with: {command}")
    raise UserError(f"The pane of {agents[0].name} is gone. `panewatch status` shows how it ended.")


def _panes_and_sessions(socket: str) -> list[str]:
    """Listed as the exporter lists them, so that the names agree."""
    call = Batch(socket)
    call.add("panes", "list-panes -a -F '#{pane_id} #{session_name}'")
    if not call.run():
        _check_refusal(socket, call.error)
    return [printable(as_typed(line)) for line in call.part("panes").split("\n")]


def _check_refusal(socket: str, error: str) -> None:
    """A server that runs and cannot be read must not pass for an empty one."""
    if error != "no current target" and accepts(socket):
        raise UserError(f"tmux at {socket} gave no listing ({error}). {cause_of_refusal(error)}")


def _go(agents: Sequence[AgentView], health: Health, onward: bool, tty: str | None, environ: Mapping[str, str]) -> None:
    agent, hosts = agents[0], health.hosts
    own_socket = environ.get("TMUX", "").rsplit(",", 2)[0]
    if not (own_socket or tty) and (os.isatty(0) or os.isatty(1)):
        # Even in a pipeline it was typed in this terminal, and no other is to move. tmux attaches its standard input.
        _check_attachable(agent)
        if not os.isatty(0):
            os.dup2(1, 0)
        command = _attach_command(agent, hosts)
        os.execvp(command[0], command)

    watched = [socket for socket, status in health.servers.items() if status == "up"]
    sockets = [own_socket] if own_socket else watched if agent.host else [agent.socket]
    client = next(filter(None, (_find_client(each, tty, environ.get("TMUX_PANE")) for each in sockets)), None)
    if client is None:
        missing = f"There is no tmux client at {tty}." if tty else "No tmux client is attached."
        raise UserError(f"{missing} In a terminal, run: {shlex.join(_attach_command(agent, hosts))}")
    if onward:
        here = (index for index, each in enumerate(agents) if each.pane == client.pane and client.is_on_server_of(each))
        agent = agents[(next(here, -1) + 1) % len(agents)]
    if client.is_on_server_of(agent):
        move = ["switch-client", "-c", client.tty, "-t", agent.pane]
    else:
        _check_attachable(agent)
        # A client belongs to one server, so it is replaced by a client of the other.
        command = _attach_command(agent, hosts)
        if agent.host:
            command = _and_back(command, client)
        move = ["detach-client", "-t", client.tty, "-E", f"exec {shlex.join(command)}"]
    if (result := run_tmux(client.socket, move)).code:
        raise UserError(f"tmux would not go to {agent.name}: {result.err}. Try: {agent.jump_command}")
    # From a key binding, tmux would lay any output over the very pane that the person came to see.
    if sys.stdout.isatty() or not own_socket:
        click.echo(printable(f"{agent.name}: {state_in_words(agent)}"))


def _find_client(socket: str, tty: str | None, own_pane: str | None) -> _Client | None:
    """The client named; else the last used of those that show this command's pane; else the last used of all."""
    layout = "#{client_control_mode} #{client_activity} #{pane_id} #{client_name}"
    ranked = []
    for line in _lines(socket, "list-clients", "-F", layout):
        control_mode, activity, pane, name = line.split(" ", 3)
        if tty in (None, name):
            # A control client is most often a program's, but iTerm2's is a person's.
            ranked.append(((control_mode != "1", pane == own_pane, int(activity or 0)), _Client(socket, name, pane)))
    return max(ranked)[1] if ranked else None


def _check_attachable(agent: AgentView) -> None:
    """Asked first, because tmux would blame the terminal, and by then the person's client would be gone."""
    if agent.host and not shutil.which("ssh"):
        raise UserError(f"{agent.name} is on another machine, and there is no `ssh` on your PATH. Install OpenSSH.")
    if not agent.host and (problem := why_not_attachable(agent.socket)):
        raise UserError(problem)


def _attach_command(agent: AgentView, hosts: Sequence[HostView]) -> list[str]:
    """Builds it from checked parts. The record's own `jump_command` is text from whatever answers on the port."""
    if not agent.host:
        return ["tmux", "-S", agent.socket, "attach-session", "-t", agent.pane]
    try:
        (host,) = parse_hosts(f"{each.name}={each.address}" for each in hosts if each.name == agent.host)
    except ValueError:
        raise UserError(f"The exporter gives no address for {agent.host}. Restart it.") from None
    return jump_arguments(host, agent.socket, agent.pane)


def _and_back(ssh: Sequence[str], client: _Client) -> list[str]:
    """Returns the person to their pane afterwards. If ssh fails, they first get to read why."""
    pause = "{ printf 'Press Enter to go back.'; read -r _; }"
    script = f'socket=$1 pane=$2; shift 2; "$@" || {pause}; exec tmux -S "$socket" attach-session -t "$pane"'
    return ["sh", "-c", script, "sh", client.socket, client.pane, *ssh]


def _lines(socket: str, *command: str) -> list[str]:
    result = run_tmux(socket, command)
    if result.code:
        _check_refusal(socket, result.err)
    return [line for line in result.out.split("\n") if line]
