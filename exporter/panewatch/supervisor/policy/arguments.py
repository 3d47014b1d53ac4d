"""What a program does with its words: which are only text, which may be paths, and which are another command."""

import os.path
import re
from collections.abc import Iterator, Sequence

from panewatch.text.programs import (
    ASSIGNMENT,
    SHELLS,
    WRAPPERS,
    WRAPPING_VERBS,
    from_operand,
    inline_script,
    program_name,
    word_set,
    word_table,
    wrapped,
)

Words = Sequence[str]

# They neither run nor change what they name, unless they have one of `_ACTING_OPTIONS`.
_READERS = word_set("""
    basename cat cmp comm cut df diff dirname du echo egrep false fgrep file find grep head jq ls md5sum nl od printf
    pwd readlink realpath rg sha256sum stat tac tail test tr true type wc which""")
_ACTING_OPTIONS = re.compile(r"--(?:out|pre\b|open|ext-diff|hostname-bin)|-(?:O|exec|ok|delete|fprint|fls)")
_GIT_READERS = word_set("""
    add blame branch cat-file check-ignore commit describe diff diff-tree for-each-ref grep log ls-files ls-tree
    merge-base reflog rev-list rev-parse shortlog show show-ref status tag""")
# Those that run no further subcommand of git's. Any other may be an alias.
GIT_COMMANDS = _GIT_READERS | word_set("""
    am apply archive bisect bundle check-ref-format checkout cherry cherry-pick clean clone config count-objects
    diff-files diff-index fetch format-patch fsck gc hash-object help init ls-remote merge mv name-rev notes pull push
    range-diff read-tree rebase remote reset restore revert rm sparse-checkout stash submodule switch symbolic-ref
    update-index update-ref verify-pack version worktree""")
_GIT_OPTIONS_WITH_VALUE = word_set("-C -c --git-dir --work-tree --namespace --config-env --attr-source")
_GIT_PLAIN_OPTION = re.compile(r"-[pP]|--(?:no-[a-z-]+|paginate|bare|[a-z]+-pathspecs|[a-z-]+=.*)", re.DOTALL)
_GIT_CONFIG_READING = word_set("--get --get-all --get-regexp --list -l get list")
_TEXT_OPTIONS = word_table({
    "git:commit git:tag": "-m -am --message",
    "git:merge git:stash": "-m --message",
    "git:log": "--grep --format --pretty",
    "gh:pr gh:issue gh:release": "-b --body --title --notes --jq -q",
    "gh:api gh:run gh:repo": "--jq -q",
})  # fmt: skip
# With no options but these, the first operand is a pattern or a filter, and no file.
_SWITCHES = {
    **dict.fromkeys(("grep", "egrep"), re.compile(r"-[rRnivlLcEFPowqhHs]+|-[ABC]\d+|--(?:in|ex)clude(?:-dir)?=.*")),
    "rg": re.compile(r"-[nivlcFPowqHsS]+|-[ABC]\d+"),
    "jq": re.compile(r"-[rcsenRSjM]+"),
}
COPIERS = word_set("cp mv ln install rsync")
# After these, any path may lead where it did not before.
MAKES_LINKS = word_set("ln tar unzip")
# They may change all that is below a folder that they name.
CHANGES_FOLDERS = word_set("rm mv chmod chown chgrp")
WRITERS = COPIERS | MAKES_LINKS | CHANGES_FOLDERS | word_set("tee sed touch dd truncate mkdir")


def only_reads(words: Words) -> bool:
    program = program_name(words[0])
    is_reader = program in _READERS or (program == "git" and git_subcommand(words) in _GIT_READERS)
    return is_reader and not any(_ACTING_OPTIONS.match(word) for word in words[1:])


def git_subcommand(words: Words) -> str | None:
    """None if there is none, or an unknown option leaves it in doubt."""
    index = _after_git_options(words)
    return words[index] if index < len(words) and not words[index].startswith("-") else None


def configures_git(words: Words) -> bool:
    """git's settings name programs for it to run, such as hooks and aliases."""
    if program_name(words[0]) != "git":
        return False
    index = _after_git_options(words)
    if any(word == "-c" or word.startswith(("--config-env", "--exec-path")) for word in words[1:index]):
        return True
    rest = words[index + 1 :]
    is_reading = bool(_GIT_CONFIG_READING.intersection(rest[:1])) or (len(rest) == 1 and "." in rest[0])
    is_scoped = len(rest) > 1 and rest[0] in ("--global", "--local") and rest[1] in _GIT_CONFIG_READING
    return git_subcommand(words) == "config" and not (is_reading or is_scoped)


def text_positions(words: Words) -> set[int]:
    """The words that the program only prints, stores or searches for, such as a commit's message."""
    program = program_name(words[0])
    if program in ("echo", "printf"):
        return set(range(1, len(words)))
    if switch := _SWITCHES.get(program):
        first = next((index for index in range(1, len(words)) if not switch.fullmatch(words[index])), 0)
        others = (word for word in words[first:] if word.startswith("-"))
        return {first} if first and all(map(switch.fullmatch, others)) else set()
    start = _after_git_options(words) if program == "git" else 1
    options = _TEXT_OPTIONS.get(f"{program}:{''.join(words[start : start + 1])}", frozenset())
    found: set[int] = set()
    for index in range(start + 1, len(words) if options else 0):
        if index in found:
            continue
        if words[index] == "--":
            break
        if words[index] in options:
            # It may be the value of the option before it, so an option after it stays an option.
            if not re.fullmatch(r"-\S*", "".join(words[index + 1 : index + 2])):
                found.add(index + 1)
        elif words[index].startswith("--") and words[index].partition("=")[0] in options:
            found.add(index)
    return found


def possible_paths(word: str) -> Iterator[str]:
    """The word, and each value that may be joined to an option, as in `--out=x`, `-ox`, `a,x` and `@x`."""
    yield word
    yield from (word[index + 1 :] for index, letter in enumerate(word) if letter in "=,:@ ")
    if word.startswith("-") and not word.startswith("--"):
        yield from (word[index:] for index in range(2, min(len(word), 12)) if word[1:index].isalnum())


def copies(words: Words) -> Iterator[str]:
    """Where `cp` and its like put each file, if their last word, or that after `-t`, is a folder."""
    if program_name(words[0]) in COPIERS and (operands := [word for word in words[1:] if word[:1] != "-"]):
        joined = [word.partition("=")[2] or word.partition("t")[2] for word in words[1:] if word[:1] == "-"]
        names_folder = any(re.match(r"-[A-Za-z]*t|--t", word) for word in words[1:])
        for folder in (*operands, *filter(None, joined)) if names_folder else operands[-1:]:
            yield from (os.path.join(folder, os.path.basename(each.rstrip("/"))) for each in operands if each != folder)


def merged_into(words: Words) -> str | None:
    """The folder that gets all that is in another, hidden files too, as with `cp -r template/. .`."""
    operands = [word for word in words[1:] if word[:1] != "-"]
    by_option = any(re.match(r"-[A-Za-z]*T|--no-t", word) for word in words[1:])
    by_source = any(each.endswith(("/", "/.")) or each in (".", "..") for each in operands[:-1])
    return operands[-1] if program_name(words[0]) in COPIERS and operands and (by_option or by_source) else None


def inner_command(words: Words) -> list[str] | str | None:
    """What a wrapper such as `timeout`, `sudo` or `sh -c` runs: words, or a line. None for any other program."""
    program, arguments = program_name(words[0]), words[1:]
    if ASSIGNMENT.match(words[0]):
        return list(arguments)
    if program == "eval":
        return " ".join(arguments)
    if program in SHELLS:
        return inline_script(program, arguments)
    if program in WRAPPERS:
        return wrapped(program, arguments)
    operands = from_operand(program, arguments)
    return from_operand(program, operands[1:]) if set(operands[:1]) & WRAPPING_VERBS.get(program, frozenset()) else None


def _after_git_options(words: Words) -> int:
    index = 1
    while index < len(words) and (words[index] in _GIT_OPTIONS_WITH_VALUE or _GIT_PLAIN_OPTION.fullmatch(words[index])):
        index += 2 if words[index] in _GIT_OPTIONS_WITH_VALUE else 1
    return index


def from_git_subcommand(words: Words) -> Words:
    return words[_after_git_options(words) :]
