"""`panewatch history search` and `panewatch history purge`."""

import math
import os
import time
from datetime import tzinfo
from pathlib import Path

import click

from panewatch.cli.history_index import (
    chosen_zone,
    or_the_demo,
    print_result,
    timezone_option,
    updated_history,
)
from panewatch.cli.options import with_settings
from panewatch.config.settings import Settings
from panewatch.history.index import opened_index
from panewatch.history.other_folders import other_indexes
from panewatch.history.queries import search as searches
from panewatch.history.queries import wording as words
from panewatch.history.queries.conversations import Conversation
from panewatch.history.queries.dates import read_start
from panewatch.history.queries.digest_text import excerpt
from panewatch.history.retention import purge_text
from panewatch.printable import printable
from panewatch.storage.history_format import HISTORY


@click.group()
def history() -> None:
    """Search past conversations, or delete their stored text."""


@history.command(short_help="Find past conversations by their words.")
@click.argument("wanted", metavar="[WORDS]...", nargs=-1)
@click.option("--limit", type=click.IntRange(1), default=10, metavar="COUNT", help="How many to show. Default: 10.")
@timezone_option
@click.option("--json", "wants_json", is_flag=True, help="Print JSON, with all that is kept of each.")
@with_settings("state_dir", "claude_dir")
def search(settings: Settings, wanted: tuple[str, ...], limit: int, timezone: str | None, wants_json: bool) -> None:
    """List the latest conversations that hold all the WORDS, each with its resume command.

    It looks in the title, the last answer, the repository, the branch and the session id.
    """
    zone = chosen_zone(timezone)
    with updated_history(or_the_demo(settings)) as index:
        found = searches.search(index.database, index.prices, os.environ, " ".join(wanted), limit=limit)
        why_empty = index.why_empty()
    if wants_json:
        print_result(index.as_json(found))
        return
    blocks = [_described(conversation, zone) for conversation in found.conversations]
    if found.total > len(blocks):
        blocks.append(f"These are the latest {len(blocks)} of {found.total:,}. --limit shows more.")
    print_result("\n\n".join(blocks) or why_empty or "No conversation holds all of those words.")


def _described(conversation: Conversation, zone: tzinfo) -> str:
    when = words.moment(conversation.last_at, zone) if conversation.last_at else words.NO_DATE
    place = " on ".join(filter(None, (conversation.repository, conversation.branch)))
    turns = words.counted(conversation.turns, "turn")
    details = (
        ", ".join(filter(None, (conversation.client, place, conversation.ending, turns, *words.figures(conversation)))),
        conversation.answer and f'"{excerpt(conversation.answer, keeps_end=conversation.ending == "asked")}"',
        conversation.resume_command or "It cannot be resumed.",
    )
    return "\n    ".join(map(printable, filter(None, (f"{when}  {words.name_of(conversation)}", *details))))


@history.command(short_help="Delete the stored text, and keep the figures.")
@click.option("--before", metavar="WHEN", help="Only of conversations that were last active before this date or time.")
@timezone_option
@with_settings("state_dir", "claude_dir")
def purge(settings: Settings, before: str | None, timezone: str | None) -> None:
    """Remove titles, answers, paths and commits' subjects from the index.

    The figures stay, and neither the clients' own logs nor the exporter's records of recent agents are touched.
    """
    zone = chosen_zone(timezone)
    limit = math.inf if before is None else read_start("--before", before, time.time(), zone)
    settings = or_the_demo(settings)
    # It reads first, so that the text of logs that were not yet indexed does not come in afterwards.
    with updated_history(settings) as index:
        count = purge_text(index.database, limit)
    for other in other_indexes(settings):
        with opened_index(other) as database:
            count += purge_text(database, limit)
    for copy in sorted(Path(settings.state_dir).glob(f"{HISTORY.file_name}.*")):
        click.echo(printable(f"panewatch: warning: {copy} is an old copy that may hold text. Delete it."), err=True)
    print_result(f"Removed the text of {words.counted(count, 'conversation')} from the index. All figures are kept.")
