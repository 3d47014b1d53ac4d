"""Whether a line runs a command that a deny rule names, in any spelling."""

import os.path
import re
from collections.abc import Iterable, Iterator, Sequence

from panewatch.config.supervision import Rule
from panewatch.supervisor.policy.arguments import (
    GIT_COMMANDS,
    Words,
    from_git_subcommand,
    git_subcommand,
    inner_command,
    only_reads,
    text_positions,
)
from panewatch.supervisor.policy.paths import Match
from panewatch.supervisor.policy.syntax import Command, every_command
from panewatch.text.programs import ASSIGNMENT, INTERPRETERS, SHELLS, from_operand, program_name, word_set, word_table

_DEEPEST_WRAPPER = 12
# They may run text that another command of the line has written.
_RUNS_INPUT = SHELLS | INTERPRETERS | word_set("xargs parallel eval source . at batch ssh awk sed make")
_ADDS_WORDS = word_set("xargs parallel")
# Their long options have one dash.
_ONE_DASH = word_set("find go terraform tofu java ffmpeg openssl xcodebuild")
_RECURSIVE = {"r": "recursive", "R": "recursive", "f": "force"}
_OPTION_NAMES = {
    **{program: word_table(_RECURSIVE) for program in ("rm", "cp", "chmod", "chown")},
    **{program: word_table({"X request": "method"}) for program in ("curl", "gh")},
    "git": word_table({"f force-with-lease mirror": "force", "d": "delete", "D": "delete force"}),
}
_BETWEEN_WORDS = re.compile(r"[\s;&|()<>`=,:!$\[\]{}]+")


def with_wrapped(commands: Iterable[Command]) -> list[Command]:
    """Each command, and each that it runs through wrappers."""
    return [found for each in commands for found in _unwrapped(each, _DEEPEST_WRAPPER)]


def denial(rule: Rule, line: str, commands: Sequence[Command]) -> tuple[Match, str]:
    """The best match of a `command` or `exactly` rule, and the part of the line that has it."""
    if line == rule.exactly:
        return Match.SURELY, line
    if rule.command:
        return _best(rule.words, line, commands)
    parts = [each for each in every_command(rule.exactly or "") if each.words]
    if [each.text for each in parts] == [rule.exactly]:
        return _best(parts[0].words, line, commands)
    # The rule is for a line that does more than one thing, so this line can only be like it.
    return Match.MAYBE if parts and all(_best(each.words, line, commands)[0] for each in parts) else Match.NO, line


def _unwrapped(command: Command, depth: int) -> Iterator[Command]:
    yield command
    if command.words and depth and (inner := inner_command(command.words)):
        for each in every_command(inner) if isinstance(inner, str) else [Command(command.text, tuple(inner))]:
            yield from _unwrapped(each._replace(text=command.text), depth - 1)


def _best(wanted: Words, line: str, commands: Sequence[Command]) -> tuple[Match, str]:
    is_open = wanted[-1] == "*"
    if not (wanted := wanted[:-1] if is_open else wanted):
        return Match.SURELY, line
    running = [each for each in commands if each.words]
    if sure := next((each for each in running if _surely_is(wanted, is_open, each)), None):
        return Match.SURELY, sure.text
    if likely := next((each for each in running if _may_be(wanted, each)), None):
        return Match.MAYBE, likely.text
    programs = {program_name(each.words[0]) for each in running}
    if programs & _RUNS_INPUT:
        tokens = _tokens([line, *(word for each in running for word in each.words)])
        has_program = program_name(wanted[0]) in map(program_name, tokens)
        if has_program and (programs & _ADDS_WORDS or _has_all(wanted, tokens)):
            return Match.MAYBE, line
    return Match.NO, ""


def _surely_is(wanted: Words, is_open: bool, command: Command) -> bool:
    """The same program, with the rule's operands first and in order, and with each of its options somewhere."""
    program, words = program_name(wanted[0]), command.words
    if "=" in wanted[0]:
        written = (*command.assignments, *words)
        return tuple(wanted) == (written[: len(wanted)] if is_open else written)
    if program_name(words[0]) != program:
        return False
    has_subcommand = len(wanted) > 1 and not wanted[1].startswith("-")
    texts = text_positions(words)
    given = ["" if index in texts and word not in wanted else word for index, word in enumerate(words)]
    arguments: Words = given[1:]
    if has_subcommand:
        arguments = from_git_subcommand(given) if program == "git" else from_operand(program, arguments)
    asked, operands = _operands(wanted[1:]), _operands(arguments)
    options = _options(program, given[1 : given.index("--") if "--" in given else None])
    return asked == (operands[: len(asked)] if is_open else operands) and _options(program, wanted[1:]) <= options


def _may_be(wanted: Words, command: Command) -> bool:
    """Somewhere the rule's program is named, and after that comes something like each of its other words."""
    program, words = program_name(wanted[0]), command.words
    texts = text_positions(words)
    written = [word for index, word in enumerate(words) if index not in texts]
    if "=" in wanted[0]:
        return _has_all(["", *wanted], _tokens([*command.assignments, *written]))
    if program_name(words[0]) == program:
        subcommand = git_subcommand(words) if program == "git" else None
        asked = git_subcommand(wanted) if program == "git" else None
        if subcommand and asked and subcommand not in GIT_COMMANDS:
            return True
        if (not asked or subcommand in (None, asked)) and _has_all(wanted, _tokens(written[1:])):
            return True
    elif os.path.basename(words[0]).startswith(f"{program}-"):  # git's own `git-push`
        written = [*os.path.basename(words[0]).split("-", 1), *written[1:]]
        return _has_all(wanted, _tokens(written[1:]))
    # A variable, a word or the input may be a command that the program runs.
    given = [*command.assignments, *filter(ASSIGNMENT.match, words[:1])]
    given += [] if only_reads(words) else [*written[1:], *(each.target for each in command.redirections)]
    tokens = _tokens(given)
    named = next((index for index, token in enumerate(tokens) if program_name(token) == program), None)
    return named is not None and _has_all(wanted, tokens[named + 1 :])


def _has_all(wanted: Words, tokens: Words) -> bool:
    program = program_name(wanted[0])
    options = {option for option in _options(program, tokens) if "=" not in option}
    values = {
        _normal(each).casefold() for token in tokens for each in (token, token[2:] * token.startswith("-")) if each
    }
    for number, word in enumerate(wanted[1:]):
        if word.startswith("-") and word.strip("-"):
            name, _, value = word.partition("=")
            if not all(any(_is_like(asked, given) for given in options) for asked in _options(program, [name])):
                return False
            word = value
        # npm and others take the start of a subcommand for the whole.
        is_shortened = number == 0 and any(word.startswith(each) for each in values if each.isalpha())
        if word.strip("-") and _normal(word).casefold() not in values and not is_shortened:
            return False
    return True


def _is_like(one: str, other: str) -> bool:
    """`-f` may be `--force`, and `--rec` may be `--recursive`."""
    short, long = sorted((one, other), key=len)
    return short == long or (len(long) > 1 and long.lower().startswith(short.lower()))


def _tokens(words: Iterable[str]) -> list[str]:
    """Each word, and the words within it, since it may be a script."""
    found: list[str] = []
    for word in words:
        within = [each for each in _BETWEEN_WORDS.split(re.sub(r"""['"\\]""", "", word)) if each]
        found += [word, *within] if within != [word] else [word]
    return found


def _operands(arguments: Words) -> list[str]:
    return [_normal(word) for word in arguments if word and not word.startswith("-")]


def _normal(word: str) -> str:
    """`./build/` is `build`, and git's `+main` is `main`."""
    return os.path.normpath(word).removeprefix("+")


def _options(program: str, arguments: Words) -> set[str]:
    """Each by its name, and also as NAME=VALUE where a value is joined to it."""
    found: set[str] = set()
    for word in arguments:
        name, equals, value = word.lstrip("-").partition("=")
        if not (word.startswith("-") and name):
            continue
        is_long = word.startswith("--") or program in _ONE_DASH or "-" in name
        for each in [name] if is_long else re.split("[^A-Za-z0-9]", name)[0]:
            found |= _OPTION_NAMES.get(program, {}).get(each, {each})
        found |= {f"{name}={value}"} if equals else set()
    if program == "git" and "push" in arguments:
        found |= {{"+": "force", ":": "delete"}[word[0]] for word in arguments if word[:1] in ("+", ":")}
    return found
