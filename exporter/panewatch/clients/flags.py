"""Sorts a client's flags into those that are given to it again when it is resumed, and those that are not."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from panewatch.model import Invocation

# `permission` lets the client act unasked. `private` may hold a secret or a prompt. `once` chooses or begins the
# conversation, and has done its work.
Use = Literal["keep", "permission", "private", "once"]
# What stands for the flags of a client that has overwritten its command line.
HIDDEN_FLAGS = ("any flags that it had",)
_NAME = re.compile(r"--[A-Za-z][A-Za-z0-9-]{0,60}|-[A-Za-z]")


class Flag(NamedTuple):
    values: Literal["none", "one", "optional", "many"]
    use: Use | Callable[[str], Use] = "keep"  # a function is given each value


class _Given(NamedTuple):
    name: str
    words: Sequence[str]
    use: Use


Flags = Mapping[str, Flag]
# A flag that is not known may take a secret.
_UNKNOWN = Flag("optional", "private")


def flag_table(groups: Mapping[str, Flag]) -> Flags:
    """Each key holds names with spaces between them."""
    return {name: flag for names, flag in groups.items() for name in names.split()}


def permission_unless(*harmless: str) -> Callable[[str], Use]:
    return lambda value: "keep" if value in harmless else "permission"


def private_unless_path(value: str) -> Use:
    """For a flag that takes either a file or the JSON itself."""
    return "private" if re.search(r'[{"\n]|://', value) else "keep"


def sorted_flags(table: Flags, arguments: Sequence[str]) -> Invocation:
    given = [*_given(table, arguments)]
    return Invocation(
        flags=tuple(word for each in given if each.use == "keep" for word in each.words),
        permission_flags=tuple(word for each in given if each.use == "permission" for word in each.words),
        dropped_flags=tuple(dict.fromkeys(each.name for each in given if each.use == "private")),
    )


def repeatable(table: Flags, arguments: Sequence[str]) -> list[str]:
    """All of a configured command's arguments but its prompt and its choice of conversation."""
    return [word for each in _given(table, arguments) if each.use != "once" for word in each.words]


def _given(table: Flags, arguments: Sequence[str]) -> Iterator[_Given]:
    """Passes over any word that is neither a flag nor its value, since that is a prompt or a subcommand."""
    end = 0
    while end < len(arguments) and (word := arguments[end]) != "--":
        start, end = end, end + 1
        name, equals, attached = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if not _NAME.fullmatch(name):
            continue
        flag = table.get(name, _UNKNOWN)
        if equals or attached:
            # Short flags that are run together are not taken apart.
            flag, values = _UNKNOWN if flag.values == "none" and not equals else flag, [attached]
        else:
            most = min(len(arguments), end + {"none": 0, "many": len(arguments)}.get(flag.values, 1))
            while end < most and (flag.values == "one" or not arguments[end].startswith("-")):
                end += 1
            values = [*arguments[start + 1 : end]]
        uses = {flag.use} if isinstance(flag.use, str) else set(map(flag.use, values))
        strictest: Use = "once" if "once" in uses else "private" if "private" in uses else "keep"
        if strictest == "keep" and "permission" in uses:
            strictest = "permission"
        yield _Given(name, arguments[start:end], strictest)
