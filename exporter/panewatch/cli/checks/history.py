"""The index of conversations, as the running exporter keeps it."""

from collections.abc import Iterator

import msgspec

from panewatch.cli.checks import Finding
from panewatch.cli.remote import NoExporter, OtherVersion, Refused, Remote
from panewatch.server.history.status import IndexStatus
from panewatch.text.local_time import local_time

_MOST_NAMED = 5


def check_history(remote: Remote) -> Iterator[Finding]:
    try:
        status = msgspec.convert(remote.get("/api/history/index"), IndexStatus)
    except NoExporter:
        yield Finding("note", "With no exporter, only a command such as `report` updates the index.")
        return
    except Refused as refusal:
        cause = "Without the exporter's token" if refusal.status == 401 else "With this version of the exporter"
        yield Finding("note", f"{cause}, nothing shows how the index stands.")
        return
    except msgspec.ValidationError:
        raise OtherVersion(remote.url) from None
    if not status.background:
        yield _without_background(has_budget=remote.is_local and remote.settings.usage.daily_budget > 0)
    if status.failure:
        yield Finding("warn", f"The last update of the index failed. {status.failure}")
    elif status.updated_at:
        yield Finding("ok", f"The index was updated at {local_time(status.updated_at)}.")
    elif status.bytes_to_read:
        yield Finding("ok", f"The index is being updated: {status.bytes_read / status.bytes_to_read:.0%} is read.")
    elif status.background:
        yield Finding("ok", "The exporter is about to update the index.")
    # Nothing mends a damaged transcript, so a warning would stand until the client deleted it.
    for problem in status.problems[:_MOST_NAMED]:
        yield Finding("note", f"{problem.location}: {problem.cause}.")
    if status.problem_count > _MOST_NAMED:
        yield Finding("note", f"Further logs that are not counted in full: {status.problem_count - _MOST_NAMED}.")


def _without_background(has_budget: bool) -> Finding:
    if has_budget:
        text = "The daily budget is not watched, since `history.background` is off."
        return Finding("warn", text, "Turn that on, or remove `usage.daily_budget`.")
    return Finding("note", "`history.background` is off, so only a command or the page updates the index.")
