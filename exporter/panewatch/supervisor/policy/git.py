"""Holds what is known of git's command line."""

import os.path
import re
from collections.abc import Sequence
from itertools import pairwise

from panewatch.text.programs import word_set

# They leave the working tree as it is.
READERS = word_set("""
    add blame branch cat-file check-ignore commit describe diff diff-tree for-each-ref grep log ls-files ls-tree
    merge-base reflog rev-list rev-parse shortlog show show-ref status tag""")
# They change all that is below a folder that they name.
CHANGES_FOLDERS = word_set("rm mv clean restore checkout")
# They have subcommands of their own, such as `subtree push`.
NESTING = word_set("lfs subtree svn")
# Any other may be an alias.
COMMANDS = READERS | CHANGES_FOLDERS | NESTING | word_set("""
    am apply archive bisect bundle check-ref-format cherry cherry-pick clone config count-objects diff-files
    diff-index fetch format-patch fsck gc hash-object help init ls-remote merge name-rev notes pull push range-diff
    read-tree rebase remote reset revert sparse-checkout stash submodule switch symbolic-ref update-index update-ref
    verify-pack version worktree""")  # fmt: skip
_OPTIONS_WITH_VALUE = word_set("-C -c --git-dir --work-tree --namespace --config-env --attr-source")
_PLAIN_OPTION = re.compile(r"-[pP]|--(?:no-[a-z-]+|paginate|bare|[a-z]+-pathspecs|[a-z-]+=.*)", re.DOTALL)
_READS_CONFIG = word_set("--get --get-all --get-regexp --list -l get list")


def subcommand_position(words: Sequence[str]) -> int:
    """The index of the first word after git's own options."""
    index = 1
    while index < len(words) and (words[index] in _OPTIONS_WITH_VALUE or _PLAIN_OPTION.fullmatch(words[index])):
        index += 2 if words[index] in _OPTIONS_WITH_VALUE else 1
    return index


def subcommand(words: Sequence[str]) -> str | None:
    """None if there is none, or an unknown option leaves it in doubt."""
    index = subcommand_position(words)
    return words[index] if index < len(words) and not words[index].startswith("-") else None


def folder(words: Sequence[str]) -> str:
    """Where `-C` has it start, or nothing."""
    options = pairwise(words[1 : subcommand_position(words)])
    return os.path.join("", *(value for option, value in options if option == "-C"))


def changes_settings(words: Sequence[str]) -> bool:
    """git's settings name programs for it to run, such as hooks and aliases, and where it pushes."""
    index, name = subcommand_position(words), subcommand(words)
    if any(word == "-c" or word.startswith(("--config-env", "--exec-path")) for word in words[1:index]):
        return True
    rest = words[index + 1 :]
    if name in ("clone", "init"):
        return any(word.startswith(("-c", "--conf", "--temp")) for word in rest)
    if name == "remote":
        return "set-url" in rest
    rest = rest[1:] if rest and rest[0] in ("--global", "--local") else rest
    return name == "config" and not (_READS_CONFIG.intersection(rest[:1]) or (len(rest) == 1 and "." in rest[0]))
