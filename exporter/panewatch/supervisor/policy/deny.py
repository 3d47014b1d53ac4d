"""Decides whether a line runs a command that a deny rule names, in any spelling."""

import os.path
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from panewatch.config.supervision import Rule
from panewatch.supervisor.policy import git
from panewatch.supervisor.policy.arguments import Words, inner_command, only_reads, text_positions
from panewatch.supervisor.policy.paths import Match
from panewatch.supervisor.policy.spellings import alternatives, has_all, is_long, operands_of, options_of, tokens_of
from panewatch.supervisor.policy.syntax import Command, every_command
from panewatch.text.programs import ASSIGNMENT, INTERPRETERS, SHELLS, from_operand, program_name, word_set

_DEEPEST_WRAPPER = 12
# They may run text that another command of the line has written.
_RUNS_INPUT = SHELLS | INTERPRETERS | word_set("xargs parallel eval source . at batch ssh awk sed make")
_ADDS_WORDS = word_set("xargs parallel")
# A longer run of letters may be one option and its value, as in `-odata.json`.
_CLUSTER = re.compile("-[A-Za-z0-9]{1,5}")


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
    programs = {program_name(each.words[0]) for each in running}
    tokens = tokens_of([line, *(word for each in running for word in each.words)]) if programs & _RUNS_INPUT else []
    for spelling in alternatives(wanted):
        if likely := next((each for each in running if _may_be(spelling, each)), None):
            return Match.MAYBE, likely.text
        has_program = program_name(spelling[0]) in map(program_name, tokens)
        if has_program and (programs & _ADDS_WORDS or has_all(spelling, tokens)):
            return Match.MAYBE, line
    return Match.NO, ""


def _surely_is(wanted: Words, is_open: bool, command: Command) -> bool:
    """The same program, with the rule's operands first and in order, and with each of its options somewhere."""
    program, words = program_name(wanted[0]), command.words
    if "=" in wanted[0]:
        written = (*command.assignments, *words)
        return tuple(wanted) == (written[: len(wanted)] if is_open else written)
    if not _is_same_program(wanted[0], words[0]) or ("--" in wanted and "--" not in words):
        return False
    if any(word.startswith(("--dry-run", "--help")) and word not in wanted for word in words):
        return False
    texts = text_positions(words)
    given = ["" if index in texts and word not in wanted else word for index, word in enumerate(words)]
    arguments: Words = given[1:]
    if len(wanted) > 1 and not wanted[1].startswith("-"):
        arguments = given[git.subcommand_position(given) :] if program == "git" else from_operand(program, arguments)
    asked, operands = operands_of(wanted[1:]), operands_of(arguments)
    own = list(takewhile(lambda word: word != "--", given[1:]))
    if program in INTERPRETERS | SHELLS and not asked:  # What follows the script is the script's.
        own = list(takewhile(lambda word: word.startswith("-"), own))
    clear = [
        word for word in own if word[:1] != "-" or word in wanted or is_long(program, word) or _CLUSTER.fullmatch(word)
    ]
    has_options = options_of(program, wanted[1:]) <= options_of(program, clear)
    return has_options and asked == (operands[: len(asked)] if is_open else operands)


def _is_same_program(wanted: str, given: str) -> bool:
    """A rule for `pip` is one for `.venv/bin/pip3`, but not the other way round."""
    if "/" in wanted and not os.path.isabs(wanted):
        return os.path.normpath(wanted) == os.path.normpath(given)
    return os.path.basename(wanted).lower() in (os.path.basename(given).lower(), program_name(given))


def _may_be(wanted: Words, command: Command) -> bool:
    """Somewhere the rule's program is named, and after that comes something like each of its other words."""
    program, words = program_name(wanted[0]), command.words
    texts = text_positions(words)
    written = [word for index, word in enumerate(words) if index not in texts]
    if "=" in wanted[0]:
        return has_all(["", *wanted], tokens_of([*command.assignments, *written]))
    if program_name(words[0]) == program:
        given, asked = (git.subcommand(words), git.subcommand(wanted)) if program == "git" else (None, None)
        if given and asked and given not in git.COMMANDS:
            return True
        if (not asked or given in (None, asked, *git.NESTING)) and has_all(wanted, tokens_of(written[1:])):
            return True
    elif (name := os.path.basename(words[0])).startswith(f"{program}-"):  # as in `git-push` and `docker-compose`
        return has_all(wanted, tokens_of([name.removeprefix(f"{program}-"), *written[1:]]))
    # A variable, a word or the input may be a command that the program runs.
    passed = [*command.assignments, *filter(ASSIGNMENT.match, words[:1])]
    passed += [] if only_reads(words) else [*written[1:], *(each.target for each in command.redirections)]
    tokens = tokens_of(passed)
    named = next((index for index, token in enumerate(tokens) if program_name(token) == program), None)
    return named is not None and has_all(wanted, tokens[named + 1 :])
