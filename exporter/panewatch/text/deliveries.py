"""Tells whether a shell line hands work over, as by a commit, a push or a pull request, and what came of it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from panewatch.text.shell import simple_commands

_SUBCOMMANDS = {
    "git": ("commit", "push", "merge", "rebase", "cherry-pick", "revert"),
    "hg": ("commit", "push"),
    "jj": ("commit", "git push"),
    "gh": ("pr create", "pr merge", "release create"),
    "glab": ("mr create", "mr merge"),
}
_VERBS = frozenset(name.split()[-1] for names in _SUBCOMMANDS.values() for name in names)
_FLAGS_WITH_VALUE = ("-C", "-c", "-R", "--repo", "--git-dir", "--work-tree")
_DOES_NOTHING = frozenset(("--dry-run", "--help", "-h", "--abort"))
_QUIET = re.compile(r"--quiet|-[as]*q[a-zF]*")
_BEFORE_PROGRAM = re.compile(r"[A-Za-z_]\w*+=|(?:if|then|else|do|time|env|command|timeout|\d++[sm]?)$")
_NAMES_DELIVERY = re.compile(r" [0-9a-f]{7,64}\] |/(?:pull|merge_requests)/\d")
_NEW_COMMIT = re.compile(r"(?<!\S)\[[^\n\[\]]{1,300}? ([0-9a-f]{7,64})\] ([^\r\n]{0,200})")
_PULL_REQUEST = re.compile(r"https?://\S{1,300}?/(?:pull|merge_requests)/(\d{1,12})")
_NEW_PULL_REQUEST = re.compile(rf"(?<!\S)({_PULL_REQUEST.pattern})[ \r]?$", re.MULTILINE)


class Delivery(NamedTuple):
    kind: Literal["commit", "pull_request"]
    reference: str = ""  # the commit's id, or the pull request's number
    text: str = ""  # its subject, or its address


def may_deliver(line: str) -> bool:
    """A quick test that holds for every line in which `deliveries_of` can find something."""
    return "commit" in line or "r create" in line


def delivery_output(output: str) -> str:
    """A command's output if it may give a new commit's id or a pull request's address, and else nothing."""
    return output if _NAMES_DELIVERY.search(output) else ""


def is_delivery(line: str) -> bool:
    return _has_verb(line) and bool(_known_subcommands(line))


def deliveries_of(line: str, output: str, outcome: str) -> list[Delivery]:
    """The commits that a shell line made and the pull requests that it opened. It may have failed after making one.

    `outcome` is the call's. It is neither `ok` nor `failed` for one that only fetched an earlier call's output.
    """
    subcommands = _known_subcommands(line) if may_deliver(line) else ()
    made = []
    if "commit" in subcommands:
        made += [Delivery("commit", *found) for found in _NEW_COMMIT.findall(output)]
    if not made and outcome == "ok":
        # With `--quiet` it prints nothing.
        made += [Delivery("commit")] * subcommands.count("quiet commit")
    if outcome != "failed" and ("pr create" in subcommands or "mr create" in subcommands):
        made += [Delivery("pull_request", number, url) for url, number in _NEW_PULL_REQUEST.findall(output)]
    return made


def pull_request_at(url: str) -> Delivery | None:
    found = _PULL_REQUEST.fullmatch(url)
    return Delivery("pull_request", found[1], url) if found else None


def _has_verb(line: str) -> bool:
    """To split a line is costly, and most have none of these words."""
    return any(map(line.__contains__, _VERBS))


@lru_cache(maxsize=1)
def _known_subcommands(line: str) -> tuple[str, ...]:
    """Both questions are asked of a line, one after the other."""
    return tuple(_subcommands(line))


def _subcommands(line: str) -> Iterator[str]:
    """Those that deliver. A commit that is told to print nothing is a `quiet commit`."""
    for words in simple_commands(line):
        start = next((index for index, word in enumerate(words) if not _BEFORE_PROGRAM.match(word)), 0)
        if not (known := _SUBCOMMANDS.get(words[start].rpartition("/")[2])) or not _DOES_NOTHING.isdisjoint(words):
            continue
        index = start + 1
        while index < len(words) and words[index].startswith("-"):
            index += 2 if words[index] in _FLAGS_WITH_VALUE else 1
        for name in (words[index : index + 1], words[index : index + 2]):
            if (subcommand := " ".join(name)) in known:
                is_quiet = subcommand == "commit" and any(map(_QUIET.fullmatch, words[index:]))
                yield "quiet commit" if is_quiet else subcommand
                break
