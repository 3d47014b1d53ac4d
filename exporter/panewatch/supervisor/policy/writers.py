"""Tells what the programs that change files do to the paths that they are given."""

import os.path
import re
from collections.abc import Iterator

from panewatch.supervisor.policy import git
from panewatch.supervisor.policy.arguments import Words, only_reads
from panewatch.text.programs import program_name, word_set

COPIERS = word_set("cp mv ln install rsync scp")
_CHANGES_FOLDERS = word_set("rm mv chmod chown chgrp find")
FILE_COMMANDS = COPIERS | _CHANGES_FOLDERS | word_set("tar unzip tee sed touch dd truncate mkdir rmdir unlink")
_OTHER_WRITERS = word_set("git curl wget patch sort uniq perl ed")


def is_writer(words: Words) -> bool:
    """Whether it is known to write to the paths that it names. Of most programs, that is not known."""
    return program_name(words[0]) in FILE_COMMANDS | _OTHER_WRITERS and not only_reads(words)


def makes_links(words: Words) -> bool:
    """After it, any path may lead where it did not before."""
    program = program_name(words[0])
    by_option = program == "cp" and any(re.match(r"-[A-Za-z]*[sl]|--(?:sy|l)", word) for word in words[1:])
    return by_option or program in ("ln", "tar", "unzip")


def changed_folders(words: Words) -> list[str]:
    """Those of which it may change any file, as `rm -r a` and `cp -r template/. a` do."""
    program, operands = program_name(words[0]), _operands(words)
    if only_reads(words):
        return []
    if program == "git":
        paths = (
            _operands(words[git.subcommand_position(words) :]) if git.subcommand(words) in git.CHANGES_FOLDERS else []
        )
        paths = paths[:-1] if git.subcommand(words) == "mv" else paths
        return [os.path.join(git.folder(words), path) for path in paths]
    found = []
    if program in _CHANGES_FOLDERS:
        found = operands[:-1] if program == "mv" and not _names_folder(words) else operands
    if program in COPIERS:
        by_option = any(re.match(r"-[A-Za-z]*T|--no-t", word) for word in words[1:])
        for folder in _destinations(words):
            sources = (each for each in operands if each != folder)
            if by_option or any(each.endswith(("/", "/.")) or each in (".", "..") for each in sources):
                found = [*found, folder]
    return found


def copies(words: Words) -> Iterator[str]:
    """Where `cp` and its like put each file, if their destination is a folder."""
    for folder in _destinations(words) if program_name(words[0]) in COPIERS else ():
        yield from (
            os.path.join(folder, os.path.basename(each.rstrip("/"))) for each in _operands(words) if each != folder
        )


def _destinations(words: Words) -> list[str]:
    """The last operand, unless an option names another, or the last may be an option's value."""
    operands = _operands(words)
    if _names_folder(words):
        joined = (word.partition("=")[2] or word.partition("t")[2] for word in words[1:] if word.startswith("-"))
        return [*operands, *filter(None, joined)]
    count = len(operands)
    return operands[-1:] if list(words[len(words) - count :]) == operands else operands[1:]


def _names_folder(words: Words) -> bool:
    return any(re.match(r"-[A-Za-z]*t|--t", word) for word in words[1:])


def _operands(words: Words) -> list[str]:
    return [word for word in words[1:] if word and not word.startswith("-")]
