"""The commands that open windows for agents: `start` and `resume`."""

import json
import sys
from typing import Any

import click

from panewatch.cli.remote import Remote, with_remote
from panewatch.printable import printable

_API = "/api/supervisor"
_LAUNCH_TIMEOUT = 200.0
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@_as_json
@with_remote()
def start(remote: Remote, agents: tuple[str, ...], as_json: bool) -> None:
    """Open a window for each configured agent that is not running."""
    _tell(remote.post(f"{_API}/start", {"agents": agents}, timeout=_LAUNCH_TIMEOUT), as_json)


@click.command()
@click.argument("agent")
@click.option("--session", metavar="ID", help="The conversation. Default: its last in the registry.")
@click.option("--ask", is_flag=True, help="Also ask it to answer `@NAME IDENTITY CONFIRMED`.")
@_as_json
@with_remote()
def resume(remote: Remote, agent: str, session: str | None, ask: bool, as_json: bool) -> None:
    """Open a window in which AGENT takes up its conversation again."""
    body = {"agent": printable(agent), "session_id": session, "ask": ask}
    _tell([remote.post(f"{_API}/resume", body, timeout=_LAUNCH_TIMEOUT)], as_json)


def _tell(launches: list[dict[str, Any]], as_json: bool) -> None:
    for launch in launches:
        line = {
            "started": "{agent} runs in pane {pane}, in {cwd}.",
            "running": "{agent} is running already.",
            "dry_run": "{agent} was not started (dry run).",
            "failed": "{agent} failed.",
        }[launch["outcome"]]
        line += " Its {confirmed_by} confirms conversation {session_id}." if launch["confirmed_by"] else ""
        failed = launch["outcome"] == "failed" and not as_json
        click.echo(json.dumps(launch) if as_json else f"{line} {{note}}".format(**launch).strip(), err=failed)
    if any(launch["outcome"] == "failed" for launch in launches):
        sys.exit(1)
