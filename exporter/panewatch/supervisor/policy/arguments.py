"""Tells what a program does with its words: which are only text, which may be paths, and which are another command."""

import re
from collections.abc import Iterator, Sequence

from panewatch.supervisor.policy import git
from panewatch.text.programs import (
    ASSIGNMENT,
    SHELLS,
    WRAPPERS,
    WRAPPING_VERBS,
    from_operand,
    inline_script,
    program_name,
    word_set,
    wrapped,
)

Words = Sequence[str]

# They neither run nor change what they name, unless they have one of `_ACTING_OPTIONS`.
_READERS = word_set("""
    basename cat cmp comm cut df diff dirname du echo egrep false fgrep file find grep head jq ls md5sum nl od printf
    pwd readlink realpath rg sha256sum stat tac tail test tr true type wc which""")
_ACTING_OPTIONS = re.compile(r"--(?:out|pre\b|open|ext-diff|hostname-bin)|-(?:O|exec|ok|delete|fprint|fls)")
# By program and subcommand, the options whose value is text.
_TEXT_OPTIONS = {
    name: re.compile(options)
    for names, options in (
        ("git:commit git:tag", "-[aqsv]*m|--message"),
        ("git:merge git:stash", "-m|--message"),
        ("git:log", "--grep|--format|--pretty"),
        ("gh:pr gh:issue gh:release", "-b|--body|--title|--notes|-q|--jq"),
        ("gh:api gh:run gh:repo", "-q|--jq"),
    )
    for name in names.split()
}
# With no options but these, the first operand is a pattern or a filter, and no file.
_SWITCHES = {
    **dict.fromkeys(("grep", "egrep"), re.compile(r"-[rRnivlLcEFPowqhHs]+|-[ABC]\d*|--(?:in|ex)clude(?:-dir)?=.*")),
    "rg": re.compile(r"-[nivlcFPowqHsS]+|-[ABC]\d*"),
    "jq": re.compile(r"-[rcsenRSjM]+"),
}
_WEB_ADDRESS = re.compile(r"https?://[^\s/.]\S*")


def only_reads(words: Words) -> bool:
    program = program_name(words[0])
    if program == "sed":
        prints_lines = len(words) > 2 and words[1] == "-n" and bool(re.fullmatch(r"[\d,$;p]+", words[2]))
        return prints_lines and not any(word.startswith("-") for word in words[3:])
    is_reader = program in _READERS or (program == "git" and git.subcommand(words) in git.READERS)
    return is_reader and not any(_ACTING_OPTIONS.match(word) for word in words[1:])


def text_positions(words: Words) -> set[int]:
    """The words that the program only prints, stores or searches for, such as a commit's message."""
    program = program_name(words[0])
    if program in ("echo", "printf"):
        return set(range(1, len(words)))
    if switch := _SWITCHES.get(program):
        if not all(switch.fullmatch(word) for word in words[1:] if word.startswith("-")):
            return set()
        operands = (index for index in range(1, len(words)) if not words[index].startswith("-"))
        return {next((index for index in operands if words[index - 1] not in ("-A", "-B", "-C")), 0)} - {0}
    start = git.subcommand_position(words) if program == "git" else 1
    if not (options := _TEXT_OPTIONS.get(f"{program}:{''.join(words[start : start + 1])}")):
        return set()
    found: set[int] = set()
    for index in range(start + 1, len(words)):
        if index in found:
            continue
        if words[index] == "--":
            break
        if options.fullmatch(words[index]):
            # It may be the value of the option before it, so an option after it stays an option.
            if not re.fullmatch(r"-\S*", "".join(words[index + 1 : index + 2])):
                found.add(index + 1)
        elif words[index].startswith("--") and options.fullmatch(words[index].partition("=")[0]):
            found.add(index)
    return found


def is_web_address(word: str) -> bool:
    # To a program that takes it for a path, `http://a/../../..` leads out of the project.
    return bool(_WEB_ADDRESS.fullmatch(word)) and "/.." not in word


def possible_paths(word: str) -> Iterator[str]:
    """The word, and each value that may be joined to an option, as in `--out=x`, `-ox`, `a,x` and `@x`."""
    yield word
    yield from (word[index + 1 :] for index, letter in enumerate(word) if letter in "=,:@ ")
    if word.startswith("-") and not word.startswith("--"):
        yield from (word[index:] for index in range(2, min(len(word), 12)) if word[1:index].isalnum())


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
