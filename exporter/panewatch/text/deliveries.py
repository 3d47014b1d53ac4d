"""Whether a shell line hands work over: a commit, a push, a merge or a pull request."""

import re

from panewatch.text.shell import simple_commands

_MENTIONS = re.compile(r"\b(?:git|gh|glab|jj|hg)\b")
_SUBCOMMANDS = {
    "git": ("commit", "push", "merge", "rebase", "cherry-pick", "revert"),
    "hg": ("commit", "push"),
    "jj": ("commit", "git push"),
    "gh": ("pr create", "pr merge", "release create"),
    "glab": ("mr create", "mr merge"),
}
_FLAGS_WITH_VALUE = ("-C", "-c", "-R", "--repo", "--git-dir", "--work-tree")
_DOES_NOTHING = frozenset(("--dry-run", "--help", "-h", "--abort"))
_BEFORE_PROGRAM = re.compile(r"[A-Za-z_]\w*+=|(?:if|then|else|do|time|env|command|timeout|\d++[sm]?)$")
_NAMES_DELIVERY = re.compile(r" [0-9a-f]{7,64}\] |/(?:pull|merge_requests)/\d")


def may_name_delivery(output: str) -> bool:
    """Whether a command's output may give a new commit's id, or a pull request's address."""
    return bool(_NAMES_DELIVERY.search(output))


def is_delivery(line: str) -> bool:
    return bool(_MENTIONS.search(line)) and any(map(_delivers, simple_commands(line)))


def _delivers(words: list[str]) -> bool:
    start = next((index for index, word in enumerate(words) if not _BEFORE_PROGRAM.match(word)), 0)
    program, index = words[start].rpartition("/")[2], start + 1
    while index < len(words) and words[index].startswith("-"):
        index += 2 if words[index] in _FLAGS_WITH_VALUE else 1
    names = (" ".join(words[index : index + length]) for length in (1, 2))
    return any(name in _SUBCOMMANDS.get(program, ()) for name in names) and _DOES_NOTHING.isdisjoint(words)
