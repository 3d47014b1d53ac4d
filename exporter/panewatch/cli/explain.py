"""`panewatch explain`."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import click

from panewatch.cli.completion import names_or_folders
from panewatch.cli.naming import find_agent
from panewatch.cli.options import LOOKING
from panewatch.cli.present import agent_in, find_present
from panewatch.cli.remote import Remote, with_remote
from panewatch.clients.registry import load_clients
from panewatch.config.addresses import segment
from panewatch.errors import UserError
from panewatch.prices import PriceTable
from panewatch.printable import printable
from panewatch.server.explanation import explanation
from panewatch.text.local_time import local_time


@click.command()
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True, shell_complete=names_or_folders)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each target.")
@with_remote(*LOOKING)
def explain(remote: Remote, targets: tuple[str, ...], as_json: bool) -> None:
    """Explain why an agent is shown in its state.

    A TARGET is a live agent, or the folder of a recording.
    """
    explained, failed = _explainer(remote), False
    for target in targets:
        try:
            found = explained(target)
        except UserError as error:
            click.echo(f"panewatch: {printable(str(error))}", err=True)
            found, failed = {"name": target, "state": None, "reason": None, "error": str(error)}, True
        if as_json:
            click.echo(json.dumps(found))
        elif found["state"]:
            click.echo(_as_text(found))
    if failed:
        raise SystemExit(1)


def _explainer(remote: Remote) -> Callable[[str], dict[str, Any]]:
    from panewatch.monitor.recording import is_recording, judge_recording

    settings = remote.settings
    clients, prices = load_clients(settings.rules_dir), PriceTable(settings.prices)
    present = cache(lambda: find_present(remote))

    def explained(target: str) -> dict[str, Any]:
        # An agent is often named after its project's folder, so a bare name is a recording only if it looks like one.
        if is_recording(Path(target)) or target.startswith(("/", "./", "../")) or target.endswith("/"):
            return explanation(judge_recording(Path(target), clients, settings, prices))
        name, snapshot = find_agent(remote, present(), target).name, present().snapshot
        if snapshot:
            return explanation(agent_in(snapshot, name))
        return dict(remote.get(f"/api/agents/{segment(name)}/evidence"))

    return explained


def _as_text(found: dict[str, Any]) -> str:
    lines = [f"{found['name']}: {found['state']}" + (f" ({found['reason']})" if found["reason"] else "")]
    lines += (f"  {line}" for line in found["evidence"])
    if (progress := found["progress"]) and progress["source"] != "estimate":
        lines.append(f"  progress: {progress['done']} done, {progress['open']} open, by its {progress['source']}")
    elif progress:
        lines.append(f"  progress: no task list; estimated at {progress['ratio']:.0%} from its number of actions alone")
    counters = {name.removesuffix("_total").replace("_", " "): value for name, value in found["counters"].items()}
    counters |= {f"{kind} tokens": count for kind, count in counters.pop("tokens", {}).items()}
    if counted := ", ".join(f"{name} {value:,}" for name, value in counters.items() if value):
        lines.append(f"  counted: {counted}")
    if found.get("cost_is_partial"):
        models = ", ".join(found.get("unpriced_models", ())) or "a model that it has used"
        lines.append(f"  its cost is partial: there is no price for {models}")
    if need := found.get("need"):
        lines.append(f"  need: {need['kind']}")
    if wakes_at := found.get("wake_timestamp_seconds"):
        lines.append(f"  goes on by itself at {local_time(wakes_at)}")
    if command := found.get("open_command"):
        lines.append(f"  runs in the background; to open it: {command}")
    if failure := found.get("read_failure"):
        lines.append(f"  only partly seen: {failure}")
    return "\n".join(map(printable, lines))
