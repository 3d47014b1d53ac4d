"""`panewatch digest`."""

import os
import time

import click
import msgspec

from panewatch.cli.history_index import chosen_zone, print_result, timezone_option, updated_history
from panewatch.cli.remote import Remote, with_remote
from panewatch.errors import UserError
from panewatch.history.queries import digest as digests
from panewatch.history.queries.checkpoint import set_looked
from panewatch.history.queries.dates import read_period
from panewatch.history.queries.digest_text import MOST_CONVERSATIONS, OpenNeed, as_markdown, as_plain_text
from panewatch.printable import printable

_EXPORTER_SECONDS = 3.0


@click.command()
@click.option("--since", metavar="WHEN", help="A date or time, such as monday or 7d. Default: when you last looked.")
@click.option("--until", metavar="WHEN", help="With --since: up to this time, or to the end of this day or week.")
@timezone_option
@click.option("--json", "wants_json", is_flag=True, help="Print JSON, with every conversation.")
@click.option("--markdown", "wants_markdown", is_flag=True, help="Print Markdown, to paste into an update.")
@with_remote("claude_dir")
def digest(
    remote: Remote, since: str | None, until: str | None, timezone: str | None, wants_json: bool, wants_markdown: bool
) -> None:
    """Summarise what agents finished, changed and cost.

    Without --since it goes on from the last such digest, or the first time from 24 hours ago. It needs no exporter,
    but asks one that runs which needs are open.
    """
    if wants_json and wants_markdown:
        raise click.UsageError("Give --json or --markdown, and not both.")
    if until is not None and since is None:
        raise click.UsageError("--until needs --since.")
    zone = chosen_zone(timezone)
    start, end = read_period(since, until, time.time(), zone)
    if start is not None and start > time.time():
        raise UserError(f"--since {since!r} is in the future.")
    with updated_history(remote.settings) as history:
        most = None if wants_json else MOST_CONVERSATIONS
        made = digests.digest(
            history.database, history.prices, os.environ, time.time(), start, until=end, most_conversations=most
        )
        open_needs = _open_needs(remote) if made.until != end else None
        if why_empty := history.why_empty():
            click.echo(why_empty, err=True)
        if wants_json:
            print_result(history.as_json(made, openNeeds=msgspec.to_builtins(open_needs)))
        else:
            print_result((as_markdown if wants_markdown else as_plain_text)(made, zone, open_needs or ()))
        # After an empty history, the person may well name the right folder and ask again.
        if since is None and not why_empty:
            set_looked(history.database, made.mark)


def _open_needs(remote: Remote) -> list[OpenNeed] | None:
    """Returns None if no exporter says."""
    try:
        needs = msgspec.convert(remote.get("/api/needs", timeout=_EXPORTER_SECONDS), list[OpenNeed])
    except (UserError, msgspec.ValidationError) as error:
        if remote.is_named:
            click.echo(f"panewatch: warning: open needs are left out. {printable(str(error))}", err=True)
        return None
    return [need for need in needs if need.kind != "review"]
