"""The commands that open windows for agents: `start` and `resume`."""

import json
import sys
from typing import Any

import click

from panewatch.cli.remote import Refused, Remote, with_remote
from panewatch.errors import UserError
from panewatch.printable import printable

_API = "/api/supervisor"
_LAUNCH_TIMEOUT, _TIMEOUT_AN_AGENT = 200.0, 20.0
_OUTCOMES = {
    "started": "{agent} runs in pane {pane}, in {cwd}.",
    "running": "{agent} is running already.",
    "dry_run": "{agent} was not started (dry run).",
    "skipped": "{agent} is left out.",
    "failed": "{agent} failed.",
}
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@_as_json
@with_remote()
def start(remote: Remote, agents: tuple[str, ...], as_json: bool) -> None:
    """Open a window for each configured agent that is not running."""
    _tell(remote.post(f"{_API}/start", {"agents": agents}, timeout=_LAUNCH_TIMEOUT), as_json)


@click.command()
@click.argument("agent", required=False)
@click.option("--all", "everyone", is_flag=True, help="Resume those that crashed, or were lost with tmux or a reboot.")
@click.option("--earlier", is_flag=True, help="With --all, also those lost before the latest reboot or crash.")
@click.option("--dry-run", is_flag=True, help="Show what would run, and open nothing.")
@click.option("--keep-permissions", is_flag=True, help="Also repeat the flags that let a client act unasked.")
@click.option("--session", metavar="ID", help="The conversation. Default: its last in the registry.")
@click.option("--ask", is_flag=True, help="Also ask it to answer `@NAME IDENTITY CONFIRMED`.")
@_as_json
@with_remote()
def resume(
    remote: Remote,
    agent: str | None,
    everyone: bool,
    earlier: bool,
    dry_run: bool,
    keep_permissions: bool,
    session: str | None,
    ask: bool,
    as_json: bool,
) -> None:
    """Resume AGENT's conversation, or all of them after a reboot."""
    if everyone == bool(agent):
        raise click.UsageError("Name an AGENT, or give --all, but not both.")
    if (session or ask) if everyone else earlier:
        raise click.UsageError("--session and --ask go with an AGENT, and --earlier with --all.")
    # An exporter of an older release refuses a key that it does not know.
    body = {key: True for key, is_set in (("dry_run", dry_run), ("keep_permissions", keep_permissions)) if is_set}
    if not agent:
        _resume_all(remote, {**body, "all": True, "earlier": earlier}, as_json)
        return
    named = {"agent": printable(agent), "session_id": session, "ask": ask}
    _tell([remote.post(f"{_API}/resume", {**body, **named}, timeout=_LAUNCH_TIMEOUT)], as_json)


def _resume_all(remote: Remote, body: dict[str, bool], as_json: bool) -> None:
    try:
        said = remote.post(f"{_API}/resume", {**body, "dry_run": True}, timeout=_LAUNCH_TIMEOUT)
    except Refused as refusal:
        if refusal.body.get("code") == "off":
            raise UserError(f"{refusal} It remembers which agents were running, so nothing is lost.") from None
        raise
    count = sum(launch["outcome"] == "dry_run" for launch in said["launches"])
    if count and not body.get("dry_run"):
        click.echo(f"Resuming {count} agent{'s' * (count != 1)}, a few at a time.", err=True)
        said = remote.post(f"{_API}/resume", body, timeout=_LAUNCH_TIMEOUT + count * _TIMEOUT_AN_AGENT)
    if not said["launches"]:
        click.echo("There is nothing to resume: no agent is known to have been lost.", err=as_json)
    if left_out := said["lost_earlier"]:
        click.echo(f"Left out: {left_out} lost before that and never resumed. Add --earlier for those too.", err=True)
    _tell(said["launches"], as_json)


def _tell(launches: list[dict[str, Any]], as_json: bool) -> None:
    for launch in launches:
        line = _OUTCOMES[launch["outcome"]]
        if launch["outcome"] == "dry_run" and launch.get("session"):
            line += " It would open in session {session}" + ", window {window}" * bool(launch["window"])
            line += " of {socket}" * bool(launch["socket"]) + ", in {cwd}."
        line += " Its {confirmed_by} confirms conversation {session_id}." if launch["confirmed_by"] else ""
        failed = launch["outcome"] == "failed" and not as_json
        click.echo(json.dumps(launch) if as_json else f"{line} {{note}}".format(**launch).strip(), err=failed)
    if any(launch["outcome"] == "failed" for launch in launches):
        sys.exit(1)
