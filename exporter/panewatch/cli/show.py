"""`panewatch show`: one agent's title, need, last answer and changed files."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import click
import msgspec

from panewatch.cli.completion import agent_names
from panewatch.cli.naming import find_agent
from panewatch.cli.options import LOOKING
from panewatch.cli.present import agent_in, find_present
from panewatch.cli.remote import OtherVersion, Refused, Remote, with_remote
from panewatch.cli.wording import how_to_answer, indented, state_in_words, what_is_asked
from panewatch.config.addresses import segment
from panewatch.printable import printable
from panewatch.server.view import AgentView, detail_of
from panewatch.text.amounts import duration


@click.command()
@click.argument("name", metavar="AGENT", shell_complete=agent_names)
@click.option("--json", "as_json", is_flag=True, help="Print what /api/agents/NAME/detail gives.")
@with_remote(*LOOKING)
def show(remote: Remote, name: str, as_json: bool) -> None:
    """Show an agent's title, need, last answer and changed files."""
    present = find_present(remote)
    name = find_agent(remote, present, name).name
    if snapshot := present.snapshot:
        detail = detail_of(agent_in(snapshot, name), snapshot.clock)
    else:
        detail = _ask_detail(remote, name)
    if present.warning:
        click.echo(printable(present.warning), err=True)
    if as_json:
        click.echo(json.dumps(detail))
    else:
        click.echo("\n".join(map(printable, _lines(detail, present.health.now, not present.is_single_look))))


def _ask_detail(remote: Remote, name: str) -> dict[str, object]:
    try:
        return dict(remote.get(f"/api/agents/{segment(name)}/detail"))
    except Refused as refusal:
        # An exporter without this route takes its last word for a part of the name.
        if refusal.status == 404 and name in refusal.body.get("known", ()):
            raise OtherVersion(remote.url) from None
        raise


def _lines(detail: Mapping[str, Any], now: float, can_answer: bool) -> Iterator[str]:
    agent = msgspec.convert(detail, AgentView)
    yield f"{agent.name}: {state_in_words(agent)}"
    checkout = " on ".join(filter(None, (agent.repository, agent.branch)))
    facts = {"Title": detail["title"], "Folder": detail["cwd"], "Repository": checkout}
    yield from (f"{label}: {value}" for label, value in facts.items() if value)
    answer = (detail["lastAnswer"] or "").strip("\n")
    if need := detail["needDetail"]:
        yield from ("", f"Need {need['id']}: {need['kind']}, for {duration(now - need['since'])}")
        if need["request"] or need["text"].strip() not in answer:
            yield from what_is_asked(need)
        yield from how_to_answer(need) if can_answer else ()
    if answer:
        yield from ("", "Last answer:", *indented([answer]))
    if tasks := detail["tasks"]:
        yield from ("", "Tasks:", *indented([f"[{'x' if task['done'] else ' '}] {task['text']}" for task in tasks]))
    if files := detail["changedFiles"]:
        yield from ("", "Changed files:", *indented([_file(each, detail["cwd"]) for each in files]))


def _file(changed: Mapping[str, Any], folder: str) -> str:
    path: str = changed["path"].removeprefix(f"{folder}/") if folder else changed["path"]
    others = ", ".join(changed["alsoChangedBy"])
    return f"{path} (also changed by {others})" if others else path
