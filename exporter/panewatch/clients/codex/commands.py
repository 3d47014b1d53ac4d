"""What Codex's commands and patches do. It has no tool for reading: it reads files through the shell."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from panewatch.model import Action
from panewatch.text.diffs import marked_lines
from panewatch.text.shell import simple_commands

_SHELLS = frozenset(("bash", "sh", "zsh", "dash"))
_READERS = frozenset(("cat", "head", "tail", "nl", "sed", "bat"))
_SEARCHERS = frozenset(("rg", "grep", "egrep", "ag", "find", "fd", "ls", "tree"))
_HARMLESS = frozenset(("cd", "pwd", "echo", "printf", "wc", "sort", "uniq", "cut", "true"))
_ACTING_OPTION = re.compile(r"-(?:delete|exec|execdir|-exec)")
_IN_PLACE = re.compile(r"-[a-zA-Z]{0,4}i|--in-place")
_QUOTED = re.compile(r"""'[^']*'?|"[^"]*"?""")
_WRITES_OUTPUT = re.compile(r">(?![>&]| ?/dev/null)|<<")
_LINE_RANGE = re.compile(r"[-+]|[\d,$;p]+$")
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.*)$", re.MULTILINE)


def command_line(argv: Sequence[str]) -> str:
    """The script of `bash -lc SCRIPT`, or else the words as they are."""
    return argv[2] if len(argv) == 3 and PurePath(argv[0]).name in _SHELLS else " ".join(argv)


def classify(command: str) -> tuple[Action, str]:
    """A read and its file, a search, or any other command."""
    files, searches = [], False
    for program, *arguments in simple_commands(command):
        name = PurePath(program).name
        if name in _READERS and not (name == "sed" and any(map(_IN_PLACE.match, arguments))):
            files += [word for word in arguments if not _LINE_RANGE.match(word)][
                name == "sed" and "-n" not in arguments :
            ]
        elif name in _SEARCHERS and not any(map(_ACTING_OPTION.fullmatch, arguments)):
            searches = True
        elif name not in _HARMLESS:
            return Action.COMMAND, command
    if _WRITES_OUTPUT.search(_QUOTED.sub("", command)) or not (files or searches):
        return Action.COMMAND, command
    return (Action.READ, files[-1]) if files else (Action.SEARCH, command)


def patched_files(patch: str) -> Iterator[tuple[Action, str, str]]:
    """What a patch does to each file, its path, and the text on both sides of the change."""
    parts = _PATCHED_FILE.split(patch)
    for verb, path, hunks in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        yield Action.WRITE if verb == "Add" else Action.EDIT, path.strip(), changed_text(hunks)


def patched_lines(patch: str) -> list[tuple[int, int]]:
    """The lines added and removed in each of `patched_files`. A patch does not say what a deleted file held."""
    return [marked_lines(hunks.partition("\n*** End Patch")[0]) for hunks in _PATCHED_FILE.split(patch)[3::3]]


def changed_text(diff: str) -> str:
    return "\n".join(line[1:] for line in diff.split("\n") if line.startswith(("+", "-")))
