"""Describes a past conversation as the search and the digest show it."""

import sqlite3
from collections.abc import Mapping

from msgspec import Struct, field

from panewatch.history.queries.totals import Totals

# The most files, commits, pull requests and needs that are listed for one conversation. All are counted.
MOST_LISTED = 20


class ChangedFile(Struct, rename="camel"):
    path: str  # empty if text is not kept
    lines_added: int
    lines_removed: int


class Delivery(Struct):
    """A commit or a pull request."""

    kind: str
    at: float
    reference: str  # the commit's id or the pull request's number, where that is known
    text: str  # the commit's subject or the pull request's address; empty if text is not kept


class Wait(Struct, rename="camel"):
    """A need that has ended."""

    kind: str
    agent: str  # empty if it was timed from a transcript
    since: float
    seconds: float
    outcome: str


class Work(Totals, kw_only=True):
    """The figures of some work, with what came of it and how long it waited for a person."""

    files_changed: int = 0
    commits: int = 0
    pull_requests: int = 0
    waits: int = 0
    waited_seconds: float = 0.0

    def count_delivery(self, delivery: Delivery) -> None:
        self.commits += delivery.kind == "commit"
        self.pull_requests += delivery.kind == "pull_request"

    def count_wait(self, wait: Wait) -> None:
        self.waits += 1
        self.waited_seconds += wait.seconds


class Conversation(Work, kw_only=True):
    client: str = ""
    session_id: str = ""
    title: str = ""
    repository: str = ""
    branch: str = ""
    cwd: str = ""
    started_at: float = 0.0
    last_at: float = 0.0
    ending: str = ""  # how its last turn ended; docs/reference/history.md lists the values
    ended_at: float = 0.0
    error_reason: str = ""
    answer: str = ""  # its last answer, or the text of the error
    resume_command: str | None = None
    files: list[ChangedFile] = field(default_factory=list)  # the most changed first
    deliveries: list[Delivery] = field(default_factory=list)  # pull requests and then commits, the latest first
    needs: list[Wait] = field(default_factory=list)  # the longest first

    def shorten_lists(self) -> None:
        self.files = sorted(self.files, key=lambda each: -each.lines_added - each.lines_removed)[:MOST_LISTED]
        self.deliveries = sorted(self.deliveries, key=lambda each: (each.kind == "commit", -each.at))[:MOST_LISTED]
        self.needs = sorted(self.needs, key=lambda each: -each.seconds)[:MOST_LISTED]


# A `review` is quiet: nothing is held up while it stands.
IS_WAIT = "kind != 'review'"
WAIT_COLUMNS = "kind, agent, since, max(0, ended_at - since), outcome"
DELIVERY_COLUMNS = "kind, at, reference, text"
_DESCRIPTION = ("session_id", "title", "repository", "branch", "cwd", "started_at", "last_at")
_ENDING = ("ending", "ended_at", "error_reason", "answer")


def describe(database: sqlite3.Connection, number: int, conversation: Conversation, environ: Mapping[str, str]) -> None:
    """Fills in all that is not a figure, from the conversation's own row."""
    # Loading the clients takes longer than a whole report, which needs none of this.
    from panewatch.history.queries.resume import resume_command

    names = (*_DESCRIPTION, *_ENDING)
    query = f"SELECT kind, folder, has_log, {', '.join(names)} FROM conversations WHERE id = ?"
    conversation.client, folder, has_log, *values = database.execute(query, (number,)).fetchone()
    for name, value in zip(names, values, strict=True):
        setattr(conversation, name, value)
    if has_log:
        conversation.resume_command = resume_command(
            conversation.client, conversation.session_id, conversation.cwd, folder, environ
        )
    conversation.shorten_lists()
