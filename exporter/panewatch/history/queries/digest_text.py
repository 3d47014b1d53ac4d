"""Writes a digest for a terminal or as Markdown. However much happened, it stays short enough to paste."""

import re
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import Literal, NamedTuple

from msgspec import Struct

from panewatch.history.queries import wording as words
from panewatch.history.queries.digest import Digest, Entry, Repository, some_of_each_outcome
from panewatch.history.queries.periods import quarter_start
from panewatch.printable import cut, printable
from panewatch.text.amounts import compact, duration

MOST_CONVERSATIONS = 6
_MOST_REPOSITORIES = 10
_MOST_FILES = _MOST_DELIVERIES = 3
_MOST_WAITS = 5
_LONGEST_NAME, _LONGEST_ANSWER, _LONGEST_LINE = 100, 240, 500
# An underscore within a word marks nothing, and an address would keep the backslash.
_MARKDOWN = re.compile(r"[\\`*~\[\]<>|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|#(?!\d)|\$(?![\d,]+\.\d\d)")
# A zero-width space after this keeps a pasted name from notifying anyone.
_MENTION = re.compile(r"(?<!\w)@(?=\w)")
# The marks of an answer's own Markdown, which mean nothing once it is on one line.
_DECORATION = re.compile(r"^ *(?:#{1,6} |```.*)|(\*\*|`)(\S(?:.{0,200}?\S)??)\1", re.MULTILINE)


class OpenNeed(Struct):
    id: str
    agent: str
    kind: str
    since: float


class _Line(NamedTuple):
    """One line of plain words. Each begins with words of ours, unless it is a heading, so it can start no block."""

    role: Literal["title", "heading", "paragraph", "item", "detail"]
    text: str


def as_plain_text(digest: Digest, zone: tzinfo, open_needs: Sequence[OpenNeed] = ()) -> str:
    starts = {"title": "", "heading": "\n", "paragraph": "", "item": "  ", "detail": "      "}
    return "\n".join(starts[line.role] + _safe(line.text) for line in _lines(digest, open_needs, zone))


def as_markdown(digest: Digest, zone: tzinfo, open_needs: Sequence[OpenNeed] = ()) -> str:
    forms = {"title": "## {}\n", "heading": "\n### {}\n", "paragraph": "\n{}\n", "item": "- {}", "detail": "  - {}"}
    lines = (forms[line.role].format(_escaped(_safe(line.text))) for line in _lines(digest, open_needs, zone))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _safe(text: str) -> str:
    return printable(cut(text, _LONGEST_LINE))


def _escaped(text: str) -> str:
    return _MENTION.sub("@\u200b", _MARKDOWN.sub(r"\\\g<0>", text))


def _lines(digest: Digest, open_needs: Sequence[OpenNeed], zone: tzinfo) -> Iterator[_Line]:
    looked = " (since you last looked)" if digest.looked_at else ""
    yield _Line("title", f"From {words.moment(digest.since, zone)} to {words.moment(digest.until, zone)}{looked}")
    yield from (_Line("paragraph", text) for text in _summary(digest))
    if not digest.looked_at and digest.total.conversations and (start := quarter_start(digest.since)) < digest.since:
        yield _Line("paragraph", f"Cost and changes count from the full quarter hour, {words.moment(start, zone)}.")
    for repository in digest.repositories[:_MOST_REPOSITORIES]:
        yield from _repository(repository)
    if others := digest.repositories[_MOST_REPOSITORIES:]:
        count = words.counted(sum(each.total.conversations for each in others), "conversation")
        failed = sum(each.total.failed for each in others)
        yield _Line("heading", "Other repositories")
        yield _Line("paragraph", f"{len(others)} more, with {count}, of which {failed} failed.")
    if digest.longest_waits:
        yield _Line("heading", "Longest waits")
    for wait in digest.longest_waits[:_MOST_WAITS]:
        when = words.moment(wait.since, zone)
        yield _Line("item", f"{duration(wait.seconds)} from {when}: {', '.join(filter(None, (wait.kind, wait.agent)))}")
    if open_needs:
        yield _Line("heading", "Still waiting")
    for need in open_needs[:_MOST_WAITS]:
        yield _Line("item", f"{duration(digest.until - need.since)} so far: {need.kind}, {need.agent}")
    if len(open_needs) > _MOST_WAITS:
        yield _Line("item", f"And {len(open_needs) - _MOST_WAITS} more.")


def _summary(digest: Digest) -> Iterator[str]:
    total = digest.total
    if not total.conversations and not total.waits:
        yield "Nothing happened."
        return
    yield f"{words.counted(total.conversations, 'conversation')}: {total.finished} finished, {total.failed} failed."
    if changes := words.changes(total):
        yield f"Changes: {', '.join(changes)}."
    if total.waits:
        yield f"Waited for a person: {words.counted(total.waits, 'time')}, {duration(total.waited_seconds)} in all."
    if total.models:
        yield f"Cost at list prices: {words.cost(total)}, for {compact(total.total_tokens)} tokens."
    if total.unpriced_models:
        yield words.unpriced_note(total)


def _repository(repository: Repository) -> Iterator[_Line]:
    total = repository.total
    yield _Line("heading", cut(repository.name, _LONGEST_NAME) or words.NO_REPOSITORY)
    if total.conversations > 1:
        yield _Line("paragraph", ", ".join([words.counted(total.conversations, "conversation"), *words.figures(total)]))
    for entry in (listed := some_of_each_outcome(repository.conversations, MOST_CONVERSATIONS)):
        yield from _entry(entry)
    if unlisted := total.conversations - len(listed):
        yield _Line("item", f"And {words.counted(unlisted, 'more conversation')}.")


def _entry(entry: Entry) -> Iterator[_Line]:
    outcome = {"": "Worked on", "unfinished": "Not ended"}.get(entry.outcome, entry.outcome.capitalize())
    if entry.outcome == "failed":
        outcome += f" ({(entry.error_reason or entry.ending).replace('_', ' ')})"
    about = ", ".join(filter(None, (cut(entry.branch, _LONGEST_NAME), *words.figures(entry))))
    yield _Line("item", f"{outcome}: {cut(words.name_of(entry), _LONGEST_NAME)}" + f" — {about}" * bool(about))
    if entry.answer and entry.outcome in ("finished", "failed", "asked"):
        yield _Line("detail", f'"{excerpt(entry.answer, keeps_end=entry.outcome == "asked")}"')
    paths = [cut(each.path.removeprefix(f"{entry.cwd}/"), _LONGEST_NAME) for each in entry.files if each.path]
    if paths := paths[:_MOST_FILES]:
        more = entry.files_changed - len(paths)
        yield _Line("detail", f"Files: {', '.join(paths)}" + f" and {more} more" * bool(more))
    for delivery in [each for each in entry.deliveries if each.reference or each.text][:_MOST_DELIVERIES]:
        name = (
            f"Commit {delivery.reference[:10]}" if delivery.kind == "commit" else f"Pull request {delivery.reference}"
        )
        yield _Line("detail", ": ".join(filter(None, (name.strip(), cut(delivery.text, _LONGEST_ANSWER)))))


def excerpt(answer: str, keeps_end: bool) -> str:
    """Returns an answer on one short line. A question stands at its end, and a result at its start."""
    text = " ".join(_DECORATION.sub(lambda found: found[2] or "", answer).split())
    return cut(text[::-1], _LONGEST_ANSWER)[::-1] if keeps_end else cut(text, _LONGEST_ANSWER)
