"""The commands that read the supervisor's records. They work whether or not an exporter runs."""

import contextlib
import json
import time
from urllib.parse import urlencode

import click
import msgspec

from panewatch.cli.completion import agent_names
from panewatch.cli.naming import NoSuchAgent, find_own_agent
from panewatch.cli.options import with_settings
from panewatch.cli.present import ask_exporter
from panewatch.cli.remote import NoExporter, Remote, with_remote
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.storage.supervisor_store import MAX_AUDIT_ROWS, AuditRow, opened, read_audit
from panewatch.supervisor.patterns import Patterns, read_patterns
from panewatch.supervisor.registry import as_text, history, merge, parse, prune
from panewatch.textfile import UnreadableFile, read_text

_MAX_IMPORT_BYTES = 8 * 1024 * 1024


@click.command()
@click.argument("agent", required=False, shell_complete=agent_names)
@click.option(
    "--limit", type=click.IntRange(1, MAX_AUDIT_ROWS), default=50, metavar="ROWS", help="How many to show. Default: 50."
)
@click.option("--patterns", is_flag=True, help="Show common routes, recurring blockages and rules to consider.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, one line for each row.")
@with_remote()
def audit(remote: Remote, agent: str | None, limit: int, patterns: bool, as_json: bool) -> None:
    """Show what the supervisor has decided and typed."""
    state_dir = remote.settings.state_dir
    if patterns:
        asked = remote.is_named and msgspec.convert(remote.get("/api/supervisor/patterns"), Patterns)
        found = asked or read_patterns(state_dir)
        click.echo(json.dumps(msgspec.to_builtins(found)) if as_json else _described(found))
        return
    rows = _rows(remote, limit, agent)
    if agent and not rows:
        # The name as given comes first, since the trail also holds agents that have gone.
        with contextlib.suppress(NoExporter, NoSuchAgent):
            agent = find_own_agent(remote, ask_exporter(remote), agent).name
            rows = _rows(remote, limit, agent)
    for row in rows:
        at, why = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(row.at)), f"({row.why})" * bool(row.why)
        who = f"{row.agent}:" if row.agent else ""
        line = " ".join(filter(None, (at, f"{row.mode:<7}", who, row.kind, row.action, row.subject, why)))
        click.echo(json.dumps(msgspec.to_builtins(row)) if as_json else printable(line))
    if not rows and not as_json:
        where = f" for {agent}" * bool(agent) + (f" at {remote.url}" if remote.is_named else f" in {state_dir}")
        click.echo(printable(f"Nothing is recorded{where}. The supervisor records unless it is off."))


def _rows(remote: Remote, limit: int, agent: str | None) -> list[AuditRow]:
    if not remote.is_named:
        return read_audit(remote.settings.state_dir, limit, agent)
    query = urlencode({"limit": limit, **({"agent": printable(agent)} if agent else {})})
    return msgspec.convert(remote.get(f"/api/supervisor/audit?{query}"), list[AuditRow])


def _described(found: Patterns) -> str:
    lines = []
    for title, tallies in (("Common routes", found.routes), ("Recurring blockages", found.blockages)):
        lines += [f"{title}:", *([f"{each.count:>6}  {each.what}" for each in tallies] or ["  none"]), ""]
    lines.append("Dialogs that keep coming back, with a rule for each if you trust it:")
    for each in found.rules:
        lines += ["", f"[[supervision.allow]]  # asked {each.count} times", each.what]
    return "\n".join(map(printable, lines if found.rules else [*lines, "  none"]))


@click.group()
def registry() -> None:
    """Import or export which conversation each agent had."""


@registry.command()
@with_settings("state_dir")
def export(settings: Settings) -> None:
    """Print it as TIMESTAMP AGENT SESSION_ID lines."""
    with opened(settings.state_dir) as store:
        click.echo(as_text(history(store)), nl=False)


@registry.command("import")
@click.argument("file")
@with_settings("state_dir")
def import_(settings: Settings, file: str) -> None:
    """Add the TIMESTAMP AGENT SESSION_ID lines of FILE. If one is wrong, none is added."""
    try:
        entries = list(parse(read_text(file, _MAX_IMPORT_BYTES), file))
    except UnreadableFile as error:
        raise UserError(f"Cannot read {file}: {error}. Name another file.") from None
    with opened(settings.state_dir) as store:
        added = merge(store, entries)
        prune(store, time.time())
    click.echo(f"{added} of {len(entries)} entries were new.")
