"""The `@FROM → @TO: text` form: finding it in an answer, and writing it for a recipient."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from panewatch.config.supervision import NAME
from panewatch.printable import printable
from panewatch.text.message_tags import tags_in

_BOLD = r"(?:\*\*)?"
_TOPIC = r"\[([^\W\d_][\w ./-]{0,39})\](?!\()"
_PRIORITY = "(↑↑|↑|!!|!|↓↓|↓|-)"
_HEAD = re.compile(
    rf"(?P<item> {{0,8}}(?:[-*+•]|\d{{1,3}}[.)]) +| {{0,3}}){_BOLD}@(?P<sender>{NAME}){_BOLD} *(?:→|->) *(?P<rest>.*)"
)
_RECIPIENTS = re.compile(
    rf"((?:{_BOLD}@?{NAME}{_BOLD})(?:(?:, *| +(?=@)){_BOLD}@?{NAME}{_BOLD}){{0,50}})"
    rf" ?(?:{_TOPIC})? ?{_PRIORITY}? ?{_BOLD}:(?:\*\*(?= |$))? *(.*)"
)
_LATE_TOPIC = re.compile(rf"{_TOPIC}{_PRIORITY}?:?(?: +|$)|()(↑↑|↑|↓↓|↓) +")
_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d{1,3}[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
_LIST_ITEM = re.compile(r"( *)(?:[-*+•]|\d{1,3}[.)]) ")
_PRIORITIES = {"↑↑": 2, "!!": 2, "↑": 1, "!": 1, "↓": -1, "↓↓": -1, "-": -1}
_MARKS = {2: "↑↑", 1: "↑", -1: "↓"}
# Its lead-in stays within a line. One that ran on would cross a run of blank lines once for each of them.
_IDENTITY = re.compile(r"^(?:[^\S\n]|[*`])*+@(.{1,100}?)[*`]{0,8}+ IDENTITY CONFIRMED", re.MULTILINE)


class Note(Struct, frozen=True):
    """A message as its sender wrote it."""

    sender: str
    recipients: tuple[str, ...]
    body: str
    topic: str = ""
    priority: int = 0


def signed_notes(answer: str) -> Iterator[tuple[int, Note]]:
    """Each message, whoever signed it, with the number of its first line, from 0."""
    lines = answer.replace("\r\n", "\n").split("\n")
    fenced = _fenced(lines)
    heads = [None if inside else _HEAD.fullmatch(line) for line, inside in zip(lines, fenced, strict=True)]
    starts = [index for index, head in enumerate(heads) if head]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        head = heads[start]
        if not head or not (found := _RECIPIENTS.fullmatch(head["rest"])):
            continue
        names, topic, priority, first = found.groups()
        if not topic and (late := _LATE_TOPIC.match(first)):
            topic, priority, first = late[1], priority or late[2] or late[4], first[late.end() :]
        item_indent = len(head["item"]) - len(head["item"].lstrip()) if head["item"].strip() else None
        body = _body(first, lines[start + 1 : end], fenced[start + 1 : end], item_indent)
        if body and not tags_in(body):  # With a tag, it is a delivered message that the agent quotes.
            recipients = tuple({name.casefold(): name for name in re.findall(NAME, names)}.values())
            yield start, Note(head["sender"], recipients, body, topic or "", _PRIORITIES.get(priority, 0))


def wording(sender: str, recipient: str, body: str, topic: str = "", priority: int = 0) -> str:
    """It starts with the names, so no body can make it a client's command, and holds no control but the line break."""
    head = f"@{sender.upper()} → @{recipient.upper()}{f' [{topic}]' if topic else ''}{_MARKS.get(priority, '')}"
    lines = body.replace("\r\n", "\n").expandtabs(4).strip().split("\n")
    return f"{printable(head)}: " + "\n".join(printable(line) for line in lines)


def tagged(text: str, tag: str) -> str:
    """The tag finds it in the transcript. It also ends it, since after `@x` or `\\` Enter would not submit."""
    return f"{text} [pw:{tag}]"


def confirms_identity(answer: str, name: str) -> bool:
    """Whether a line of the answer starts with `@NAME IDENTITY CONFIRMED`, plain, in bold or as code."""
    return any(found.casefold() == name.casefold() for found in _IDENTITY.findall(answer))


def _fenced(lines: Sequence[str]) -> list[bool]:
    inside, opener = [], ""
    for line in lines:
        fence = _FENCE.fullmatch(line)
        inside.append(bool(opener or fence))
        if fence and not opener:
            opener = fence[1]
        elif fence and fence[1].startswith(opener) and not fence[2].strip():
            opener = ""
    return inside


def _body(first: str, following: Sequence[str], fenced: Sequence[bool], item_indent: int | None) -> str:
    """It runs to the end of its paragraph or list item, and past a blank line only where a colon promises more."""
    body, promised = [first], not first.strip() or first.rstrip().endswith(":")
    for line, inside in zip(following, fenced, strict=True):
        item = _LIST_ITEM.match(line)
        sibling = item is not None and item_indent is not None and len(item[1]) <= item_indent
        if not inside and (sibling or not (line.strip() or promised)):
            break
        body.append(line)
        if line.strip():
            promised = line.rstrip().endswith(":")
    return "\n".join(body).strip()
