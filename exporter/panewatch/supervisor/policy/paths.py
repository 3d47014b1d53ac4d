"""Tells where a path leads, and whether it matches a rule's pattern."""

import os.path
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import fnmatchcase

from panewatch.config.patterns import path_patterns
from panewatch.text.letters import composed

_Parts = Sequence[str]


class Match(IntEnum):
    """How well a deny rule matches. `SURELY` refuses the call, and `MAYBE` leaves it to a person."""

    NO = 0
    MAYBE = 1
    SURELY = 2


def resolve(path: str) -> str:
    """Absolute, with `~` and every symbolic link followed."""
    return os.path.realpath(os.path.expanduser(path))


@dataclass(frozen=True)
class Location:
    """Where an agent stands. It remembers where paths led, so it serves one decision only."""

    project: str  # resolved
    cwd: str
    _readings: dict[str, set[str]] = field(default_factory=dict, compare=False)

    def readings(self, path: str) -> set[str]:
        """A client may drop `link/..` before the system sees it, so a path can lead to two places."""
        if path not in self._readings:
            whole = path if path.startswith("~") else os.path.join(self.cwd, path)
            self._readings[path] = {resolve(each) for each in {whole, os.path.normpath(whole)}}
        return self._readings[path]

    def is_inside(self, path: str) -> bool:
        return all(below(self.project, reading) is not None for reading in self.readings(path))

    def hidden_names(self, path: str) -> set[str]:
        """The names on its way from the project that start with a dot, in small letters. Go's `./...` is none."""
        found: set[str] = set()
        for spelling in self._spellings(path):
            folder, hidden = self.project, set()
            for name in below(self.project, spelling) or ():
                folder += f"/{name}"
                if name.startswith(".") and name.strip("."):
                    hidden.add(name.lower())
                # A git worktree is a project of its own, even in a folder such as `.worktrees`.
                if hidden and os.path.isfile(f"{folder}/.git"):
                    hidden.clear()
            found |= hidden
        return found

    def is_allowed_by(self, pattern: str, path: str) -> bool:
        return all(
            any(
                (rest := below(root, reading)) is not None and len(rest) in _reached(parts, rest, hidden=False)
                for root, parts in map(self._split, path_patterns(pattern))
            )
            for reading in self.readings(path)
        )

    def is_denied_by(self, pattern: str, *paths: str) -> Match:
        """What is inside a folder that matches is denied too. Case is ignored, as macOS ignores it."""
        spellings = {_folded(each) for path in paths for each in self._spellings(path)}
        matches = (
            match
            for alternative in path_patterns(pattern, is_generous=True)
            for match, root, parts in self._meanings(alternative)
            for spelling in spellings
            # Inside the project, the names of the folders above it do not count.
            if root or below(_folded(self.project), spelling) is None
            if (rest := below(_folded(root), spelling)) is not None and _reached([*map(_folded, parts)], rest)
        )
        return max(matches, default=Match.NO)

    def holds_denied(self, pattern: str, path: str) -> bool:
        """Whether it is a folder above one that the pattern names."""
        roots = (self._split(self._absolute(each))[0] for each in path_patterns(pattern, is_generous=True))
        return any(below(_folded(reading), _folded(root)) for root in roots for reading in self.readings(path))

    def _spellings(self, path: str) -> set[str]:
        return {*(os.path.normpath(os.path.join(cwd, path)) for cwd in self.readings(".")), *self.readings(path)}

    def _meanings(self, pattern: str) -> Iterator[tuple[Match, str, _Parts]]:
        """What the writer of a deny pattern may have meant: each a folder, and the parts below it."""
        # `src/**.pem` means any depth.
        pattern = "/".join(f"**/{part}" if part[:2] == "**" != part else part for part in pattern.split("/"))
        # Taken from the project, the pattern's own links are followed too.
        yield Match.SURELY, *self._split(self._absolute(pattern))
        parts = _parts(pattern)
        if pattern[0] == "/":
            # In a .gitignore, that is the top of the project.
            is_real = bool(parts) and os.path.isdir(f"/{parts[0]}")
            if parts and parts[0].strip("*"):
                yield Match.MAYBE if is_real else Match.SURELY, self.project, parts
        elif pattern[0] != "~":
            yield Match.SURELY, self.project, parts
            if not pattern.startswith("./") and pattern.strip("*/."):
                is_name = "/" not in pattern.rstrip("/")
                yield Match.SURELY if is_name else Match.MAYBE, self.project, ("**", *parts)
                yield Match.MAYBE, "", ("**", *parts)
                if parts[0] == "*":
                    yield Match.MAYBE, self.project, ("**", *parts[1:])
                if re.fullmatch(r"\.\w+", pattern):  # It may be an extension.
                    yield Match.MAYBE, self.project, ("**", f"*{pattern}")

    def _absolute(self, pattern: str) -> str:
        return pattern if pattern[0] in "/~" else f"{self.project}/{pattern}"

    def _split(self, pattern: str) -> tuple[str, _Parts]:
        """The folder that a pattern starts from, and its remaining parts."""
        parts = _parts(pattern)
        if pattern[0] not in "/~":
            return self.project, parts
        fixed = next((index for index, part in enumerate(parts) if set(part) & set("*?[")), len(parts))
        return resolve("/" * (pattern[0] == "/") + "/".join(parts[:fixed])), parts[fixed:]


def below(root: str, path: str) -> list[str] | None:
    """The names that lead from `root` to `path`, or None if it is not there."""
    start, parts = ([part for part in each.split("/") if part] for each in (root, path))
    return parts[len(start) :] if parts[: len(start)] == start else None


def _parts(pattern: str) -> _Parts:
    return [part for part in (pattern + "**" * pattern.endswith("/")).split("/") if part not in ("", ".")]


def _folded(text: str) -> str:
    return composed(text).casefold()


def _reached(pattern: _Parts, names: _Parts, *, hidden: bool = True) -> set[int]:
    """How many of the first names the whole pattern can match.

    Without `hidden`, no wildcard takes a name that starts with a dot: such files configure git and the client.
    """
    reached = {0}
    for wanted in pattern:
        takes = [hidden or wanted.startswith(".") or not name.startswith(".") for name in names]
        if wanted == "**":
            for index in range(len(names)):
                reached |= {index + 1} if index in reached and takes[index] else set()
        else:
            reached = {at + 1 for at in reached if at < len(names) and takes[at] and _is_named(names[at], wanted)}
    return reached


def _is_named(name: str, pattern: str) -> bool:
    """Brackets are a choice of letters, and also themselves, as in Next.js's `[id]`."""
    return fnmatchcase(name, pattern) or ("[" in pattern and fnmatchcase(name, pattern.replace("[", "[[]")))
