"""The commands that ask the running exporter's supervisor to look or to act."""

import json
import shlex
import sys
import time
from typing import Any

import click
import msgspec

from panewatch.cli.completion import agent_names
from panewatch.cli.naming import NoSuchAgent, find_own_agent
from panewatch.cli.options import LOOKING
from panewatch.cli.present import ask_exporter
from panewatch.cli.remote import NoExporter, Refused, Remote, with_remote
from panewatch.cli.waiting import Outcome
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.supervisor.status import NO_SUCH_AGENT

_API = "/api/supervisor"
_PRIORITIES = {"low": -1, "normal": 0, "high": 1, "urgent": 2}
_SENT = {
    "delivered": "was delivered to {agent}",
    "dry_run": "would have been typed into {agent} (dry run)",
    "queued": "is queued for {agent}",
    "typed": "is in the input box of {agent}",
    "entered": "was sent to {agent}, and is not in its transcript yet",
    "unconfirmed": "was typed into {agent}, but could not be confirmed",
    "expired": "for {agent} expired",
    "refused": "for {agent} was refused",
}
_ARRIVED, _FAILED = {"delivered", "dry_run"}, {"unconfirmed", "expired", "refused"}
_FOLLOW_SECONDS = 5.0
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@click.option("--clear", is_flag=True, help="Then close the escalations that were shown.")
@_as_json
@with_remote(*LOOKING)
def scan(remote: Remote, clear: bool, as_json: bool) -> None:
    """List what the supervisor has left for you. It types nothing, and needs no exporter."""
    try:
        report = remote.get(f"{_API}/scan")
    except NoExporter:
        if remote.is_named or clear:
            raise
        from panewatch.monitor.standalone import snapshot_once
        from panewatch.supervisor import scan_report

        snapshot, config = snapshot_once(remote.settings), remote.settings.supervision
        report = msgspec.to_builtins(
            scan_report.report(snapshot, (), (), config, time.time(), missing_exporter=remote.url)
        )
    if as_json:
        click.echo(json.dumps(report))
    else:
        width = max((len(visit["agent"]) for visit in report["visits"]), default=0)
        for visit in report["visits"]:
            state = visit["state"] + f" ({visit['reason']})" * bool(visit["reason"])
            watched = ", watched: left alone" * visit["left_alone"]
            click.echo(f"{visit['group']:<7} {visit['agent']:<{width}}  {state}{watched}")
        click.echo("\n" * bool(width) + report["text"])
    if clear:
        remote.post(f"{_API}/clear", {"last_seen": report["last_escalation"]})
    elif report["last_escalation"] and not as_json:
        given = {
            "--url": remote.is_named and remote.url,
            "--state-dir": click.get_current_context().params["state_dir"],
        }
        flags = [word for flag, value in given.items() if value for word in (flag, str(value))]
        click.echo(printable(f"To close the escalations: {shlex.join(['panewatch', 'scan', *flags, '--clear'])}"))


@click.command()
@click.argument("agent", shell_complete=agent_names)
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--priority",
    type=click.Choice(list(_PRIORITIES)),
    default="normal",
    help="Its place in the queue. Default: normal.",
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 3600),
    metavar="SECONDS",
    help="Wait so long for it to be delivered, and fail if it is not. With 0, only queue it.",
)
@_as_json
@with_remote()
def send(remote: Remote, agent: str, text: tuple[str, ...], priority: str, wait: float | None, as_json: bool) -> None:
    """Queue a message for AGENT, or for ALL. A TEXT of - is read from standard input.

    Without --wait it follows the message for 5 seconds, and one that is then still on its way is no failure. For
    ALL, any failure gives 1, and otherwise any message that is still on its way gives 124.

    \b
    Exit status:
      0    delivered, or would be in a dry run; with no --wait or --wait 0, also on its way
      1    refused, expired, or typed but not confirmed
      124  --wait ran out. It is still on its way, so do not send it again.
    """
    seconds = _FOLLOW_SECONDS if wait is None else wait
    data = sys.stdin.buffer.read() if text == ("-",) else " ".join(text).encode(errors="surrogateescape")
    body = {"text": data.decode(errors="replace"), "priority": _PRIORITIES[priority], "wait": seconds}
    _, messages = _post_about(remote, "send", agent, body, timeout=seconds + 30)
    if not messages:
        raise UserError("There is no agent to send it to. `panewatch status` lists them.")
    for message in messages:
        line = f"Message {message['id']} {_SENT[message['status']].format(agent=message['agent'])}"
        click.echo(json.dumps(message) if as_json else line + f": {message['why']}" * bool(message["why"]) + ".")
    statuses = {message["status"] for message in messages}
    if statuses & _FAILED:
        sys.exit(1)
    if wait and statuses - _ARRIVED:
        click.echo(f"panewatch: Not delivered within {wait:g} s. It is still on its way.", err=True)
        sys.exit(Outcome.TIMEOUT.value)


def _post_about(
    remote: Remote, order: str, wanted: str, body: dict[str, Any], timeout: float = 30.0
) -> tuple[str, Any]:
    """The name to which it went, and the answer.

    The name is first tried as it was given, since only the exporter knows the agents that are yet to be started.
    """
    try:
        return printable(wanted), remote.post(f"{_API}/{order}", {**body, "agent": printable(wanted)}, timeout=timeout)
    except Refused as refusal:
        if refusal.status != 400 or not str(refusal).startswith(NO_SUCH_AGENT):
            raise
        try:
            name = find_own_agent(remote, ask_exporter(remote), wanted, to_type=True).name
        except NoSuchAgent:
            raise refusal from None
    return name, remote.post(f"{_API}/{order}", {**body, "agent": name}, timeout=timeout)


def _verdict_command(name: str, about: str) -> click.Command:
    approves = name == "approve"

    @click.command(name, help=about)
    @click.argument("agent", required=False, shell_complete=agent_names)
    @click.option("--message", type=int, metavar="ID", help=f"{name.title()} a waiting message instead.")
    @click.option("--yes", "-y", is_flag=True, help="Do not ask first. It asks only at a terminal.")
    @with_remote()
    def command(remote: Remote, agent: str | None, message: int | None, yes: bool) -> None:
        if (agent is None) == (message is None):
            raise click.UsageError("Give either AGENT or --message ID.")
        if agent is None:
            status = remote.post(f"{_API}/review", {"message": message, "approve": approves})["status"]
            click.echo(f"Message {message} is {status}.")
            return
        agent, dialog = _post_about(remote, "show", agent, {})
        click.echo("\n".join(dialog["rows"]))
        if sys.stdin.isatty() and not yes:
            click.confirm(f"{name.title()} it for {agent}?", abort=True)
        answer = {"agent": agent, "choice": "once" if approves else "refuse", "mark": dialog["mark"]}
        acted = remote.post(f"{_API}/answer", answer)["mode"] != "dry-run"
        click.echo(("Approved, once." if approves else "Denied.") if acted else "No key was sent (dry run).")

    return command


approve = _verdict_command("approve", "Approve the permission or plan dialog of AGENT, once.")
deny = _verdict_command("deny", "Deny the permission or plan dialog of AGENT, with Escape.")
