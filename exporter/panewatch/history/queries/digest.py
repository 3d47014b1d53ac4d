"""Gathers what happened in a period: what finished, changed, failed and waited, and what it cost."""

import math
import sqlite3
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from msgspec import Struct, field

from panewatch.core.figures import PERIOD_SECONDS, Prices
from panewatch.history.metadata import updated_at
from panewatch.history.queries import digest_rows
from panewatch.history.queries.checkpoint import Checkpoint, last_checkpoint, mark_of
from panewatch.history.queries.conversations import (
    MOST_LISTED,
    ChangedFile,
    Conversation,
    Delivery,
    Wait,
    Work,
    describe,
)
from panewatch.history.queries.totals import add_activity, add_usage
from panewatch.storage.database import read_transaction

_FIRST_PERIOD_SECONDS = 86400
# By how its last turn ended. The order is that in which a repository's conversations are listed.
_OUTCOMES = {
    **dict.fromkeys(("error", "limit", "blocked"), "failed"),
    "asked": "asked",
    **dict.fromkeys(("complete", "answered"), "finished"),
    "interrupted": "interrupted",
}
_ORDER = (*dict.fromkeys(_OUTCOMES.values()), "unfinished", "")


class Entry(Conversation, kw_only=True):
    """A conversation with the figures, files, deliveries and needs of the digest's period alone."""

    # One of _OUTCOMES if its last turn ended in the period, `unfinished` if that has not ended, and else empty.
    outcome: str = ""


class Summary(Work, kw_only=True):
    conversations: int = 0
    finished: int = 0
    failed: int = 0


class Repository(Struct, kw_only=True):
    name: str  # empty where it is not known
    total: Summary = field(default_factory=Summary)  # of all its conversations, listed or not
    conversations: list[Entry] = []


class Digest(Struct, rename="camel", kw_only=True):
    since: float
    until: float
    looked_at: float | None  # when the person last looked, if the period begins there
    total: Summary
    repositories: list[Repository]  # by falling cost
    longest_waits: list[Wait]  # also of agents whose conversation is not known
    mark: str  # for `set_looked`, once the person has seen this digest


def digest(
    database: sqlite3.Connection,
    prices: Prices,
    environ: Mapping[str, str],
    now: float,
    since: float | None = None,
    *,
    until: float | None = None,
    after: Checkpoint | None = None,
    most_conversations: int | None = 20,
) -> Digest:
    """Returns what happened from `since`, or since the person last looked, up to `until` or `now`.

    `after` stands in for that last look. `most_conversations` is how many are listed for each repository. This changes
    nothing in the index.
    """
    with read_transaction(database):
        checkpoint = (after or last_checkpoint(database)) if since is None else None
        if checkpoint and checkpoint.at > now + PERIOD_SECONDS:
            # The clock was wrong, and nothing would be new until it caught up.
            checkpoint = None
        if since is None:
            since = checkpoint.at if checkpoint else now - _FIRST_PERIOD_SECONDS
        now = max(now, checkpoint.at) if checkpoint else now
        # The present moment belongs to the period, but an earlier end begins the next one.
        end, last = (now, now) if until is None or until > now else (until, math.nextafter(until, 0))
        source = digest_rows.DigestRows(database, since, last, checkpoint)
        builder = _DigestBuilder(database)
        builder.add_figures(source, prices)
        builder.add_events(source)
        repositories = builder.listed(environ, most_conversations)
        indexed_until = min(now, updated_at(database) or now)
        return Digest(
            since=since,
            until=end,
            looked_at=checkpoint.at if checkpoint else None,
            total=builder.total,
            repositories=repositories,
            longest_waits=sorted(builder.waits, key=lambda each: -each.seconds)[:MOST_LISTED],
            mark=mark_of(source.checkpoint(indexed_until - PERIOD_SECONDS)),
        )


def some_of_each_outcome(entries: Sequence[Entry], most: int | None) -> list[Entry]:
    """Returns the costliest, by outcome. The outcomes take turns, so many failures do not crowd out what finished."""
    by_cost = sorted(entries, key=lambda entry: (-(entry.cost_dollars or 0), -entry.total_tokens))
    groups = ([entry for entry in by_cost if entry.outcome == outcome] for outcome in _ORDER)
    in_turns = [entry for turn in zip_longest(*groups) for entry in turn if entry]
    return sorted(in_turns[:most], key=lambda entry: _ORDER.index(entry.outcome))


class _DigestBuilder:
    """Adds each row to its conversation, its repository and the total."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.total = Summary()
        self.waits: list[Wait] = []
        self._entries: dict[int, Entry] = {}
        self._repositories: dict[str, Repository] = {}

    def add_figures(self, source: digest_rows.DigestRows, prices: Prices) -> None:
        for item in source.read(digest_rows.USAGE):
            add_usage((*item.key, *item.amounts), prices, *self._totals_of(item))
        for item in source.read(digest_rows.ACTIVITY):
            add_activity(item.amounts, *self._totals_of(item))
        files: dict[str, set[int]] = {}
        for item in source.read(digest_rows.CHANGES):
            entry, repository, total = self._totals_of(item)
            entry.files_changed += 1
            entry.files.append(ChangedFile(item.details[0], *item.amounts[1:]))
            if len(entry.files) > 2 * MOST_LISTED:
                entry.shorten_lists()
            if item.key[0] not in (known := files.setdefault(entry.repository, set())):
                known.add(item.key[0])
                repository.files_changed += 1
                total.files_changed += 1

    def add_events(self, source: digest_rows.DigestRows) -> None:
        for item in source.read(digest_rows.DELIVERIES):
            totals, delivery = self._totals_of(item), Delivery(*item.details)
            totals[0].deliveries.append(delivery)
            for each in totals:
                each.count_delivery(delivery)
        for item in source.read(digest_rows.WAITS):
            self.waits.append(wait := Wait(*item.details))
            self.total.count_wait(wait)
            if item.conversation is not None:
                entry, repository, _ = self._totals_of(item)
                entry.needs.append(wait)
                entry.count_wait(wait)
                repository.count_wait(wait)
        for item in source.read(digest_rows.ENDINGS):
            entry, *summaries = self._totals_of(item)
            entry.outcome = _OUTCOMES.get(item.details[0], "")
            for summary in summaries:
                summary.finished += entry.outcome == "finished"
                summary.failed += entry.outcome == "failed"

    def listed(self, environ: Mapping[str, str], most_conversations: int | None) -> list[Repository]:
        numbers = {id(entry): number for number, entry in self._entries.items()}
        for entry in self._entries.values():
            self._repositories[entry.repository].conversations.append(entry)
        for repository in self._repositories.values():
            repository.conversations = some_of_each_outcome(repository.conversations, most_conversations)
            for entry in repository.conversations:
                describe(self._database, numbers[id(entry)], entry, environ)
        return sorted(self._repositories.values(), key=lambda each: (-(each.total.cost_dollars or 0), each.name))

    def _totals_of(self, item: digest_rows.Item) -> tuple[Entry, Summary, Summary]:
        assert item.conversation is not None
        if (entry := self._entries.get(item.conversation)) is None:
            query = "SELECT repository, ending FROM conversations WHERE id = ?"
            name, ending = self._database.execute(query, (item.conversation,)).fetchone()
            entry = Entry(repository=name, outcome="unfinished" if ending == "open" else "")
            self._entries[item.conversation] = entry
            self._repositories.setdefault(name, Repository(name=name)).total.conversations += 1
            self.total.conversations += 1
        return entry, self._repositories[entry.repository].total, self.total
