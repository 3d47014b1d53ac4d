"""Decides whether allow rules cover a shell line: each of its commands, and all else that it does."""

import re
import shlex
from collections.abc import Iterable

from panewatch.config.supervision import Rule
from panewatch.supervisor.policy import git
from panewatch.supervisor.policy.arguments import Words, inner_command
from panewatch.supervisor.policy.files import FileCheck
from panewatch.supervisor.policy.folders import Folders
from panewatch.supervisor.policy.paths import Location
from panewatch.supervisor.policy.plain_line import Operator, read_plain
from panewatch.supervisor.policy.rules import NO_RULE, NotCovered, Rules
from panewatch.supervisor.policy.syntax import Command
from panewatch.text.programs import ASSIGNMENT, SHELLS, WRAPPERS, program_name, word_set

_MOST_FOLDERS, _DEEPEST_WRAPPER = 16, 8
# They choose how a program reports, and never which program or file it loads.
_HARMLESS_VARIABLES = word_set("""
    CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE PY_COLORS CARGO_TERM_COLOR TZ LANG LC_ALL DEBUG VERBOSE LOG_LEVEL
    NODE_ENV RUST_BACKTRACE RUST_LOG PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED""")
# They change the shell that runs the rest of the line, or have it run their words.
_SHELL_CHANGERS = word_set("""
    . - alias autoload bind builtin command compgen complete declare emulate enable eval exec export fc functions
    getopts hash history jobs let local mapfile nocorrect noglob print read readarray readonly set setopt shopt source
    trap typeset ulimit umask unalias unset unsetopt wait zmodload""")
_OTHER_MOVES = word_set("pushd popd chdir")
# They fetch a package and run its program, so their rule is a rule for those programs.
_PACKAGE_RUNNERS = word_set("npx bunx pnpx uvx")
# With any other option, a wrapper may change the folder, write a file or add words.
_WRAPPER_OPTION = re.compile(r"-l?c|-[nk]\d*|[\d.]+[smhd]?")


class LineCheck:
    """The check of one line. It raises `NotCovered` at the first part about which a person must decide."""

    def __init__(self, rules: Rules, project: str, *, compound: bool) -> None:
        self._rules, self._project, self._compound = rules, project, compound
        self._files = FileCheck(rules, compound=compound)
        self.used: list[Rule] = []

    def steps(self, steps: Iterable[Command | Operator], cwd: str, depth: int = 0) -> None:
        shells = [Folders({cwd})]
        for step in steps:
            folders = shells[-1]
            if step == "(":
                shells.append(Folders(folders.current))
            elif step == ")":
                shells.pop()
                shells[-1].ran()
            elif not isinstance(step, Command):
                folders.go_on(step)
            elif len(folders.current) > _MOST_FOLDERS:
                raise NotCovered(step.text, "it may run in too many folders")
            else:
                places = [Location(self._project, each) for each in sorted(folders.current)]
                folders.ran({moved_to for at in places for moved_to in self.command(step, at, depth)})
                for at in places if step.words else ():
                    self._files.note_moves(step, at)

    def command(self, command: Command, at: Location, depth: int = 0) -> set[str]:
        """Returns where it leads, if it is a `cd`."""
        self.used += filter(None, (self._files.redirection(each, at) for each in command.redirections))
        words, assignments = command.words, command.assignments
        rule, free = self._rule_for(command, (*assignments, *words))
        is_export = words[:1] == ("export",) and len(words) > 1 and all(map(ASSIGNMENT.match, words[1:]))
        if self._compound and is_export and (rule is None or free):
            words, assignments, rule = (), (*assignments, *words[1:]), None
        if rule is None or len(free) > len(words):  # No rule spells out its variables.
            for assignment in assignments:
                self._variable(assignment, at)
            rule, free = self._rule_for(command, words)
        if not words:
            return set()
        if self._compound and words[0] == "cd":
            self.used += [rule] if rule else []
            return self._files.change_of_folder(command, at)
        if rule is None:
            raise NotCovered(shlex.join(words) if command.redirections or assignments else command.text, NO_RULE)
        if self._compound and words[0] in _OTHER_MOVES:
            raise NotCovered(command.text, "where it leads cannot be told")
        self.used.append(rule)
        if rule.words[-1:] == ["*"]:
            self._free_words(command, len(words) - len(free), at, depth)
        self._files.denied_paths(command, at)
        return set()

    def _rule_for(self, command: Command, words: Words) -> tuple[Rule | None, Words]:
        """The rule that spells out most of the command, and the words that its `*` stands for."""
        matching: list[tuple[Rule | None, Words]] = []
        for rule in self._rules.allow:
            if rule.exactly == command.text:
                return rule, ()
            wanted = rule.words
            fixed = wanted[:-1] if (is_open := wanted[-1:] == ["*"]) else wanted
            if wanted and list(words[: len(fixed)] if is_open else words) == fixed:
                matching.append((rule, words[len(fixed) :]))
        return min(matching, key=lambda found: len(found[1]), default=(None, ()))

    def _variable(self, assignment: str, at: Location) -> None:
        name = assignment.partition("=")[0]
        if name not in _HARMLESS_VARIABLES and name not in self._rules.variables:
            raise NotCovered(name, "this variable may change what runs, and is not in `variables`")
        self._files.value(assignment, at)

    def _free_words(self, command: Command, first: int, at: Location, depth: int) -> None:
        words = command.words
        if program_name(words[0]) == "git" and git.changes_settings(words) and not git.changes_settings(words[:first]):
            raise NotCovered(command.text, "it changes git's settings, which say what git runs")
        # bash runs what is in a subscript of a variable's name, even in quotes.
        if words[0] in ("printf", "test", "[") and any(word.startswith(("-v", "-R")) for word in words):
            raise NotCovered(command.text, "it names a variable")
        if self._compound and words[:2] != ("command", "-v"):
            if words[0] in _SHELL_CHANGERS:
                raise NotCovered(command.text, "it changes the shell, so a rule must spell it out, with no `*`")
            if self._wraps_a_free_command(words, first):
                if first == 0 and "/" in words[0]:
                    self._files.free_words(command._replace(words=words[:1]), 0, at)
                self._wrapped(command, at, depth)
                return
        self._files.free_words(command, first, at)

    def _wraps_a_free_command(self, words: Words, first: int) -> bool:
        """Whether it is a wrapper, such as `timeout`, whose rule does not say what it may run."""
        program, inner = program_name(words[0]), inner_command(words)
        if program in SHELLS:
            # It may run a script, as any program may.
            return len(words) == 1 or words[1].startswith(("-", "+"))
        if program not in WRAPPERS or program in _PACKAGE_RUNNERS or len(words) == 1:
            return False
        return not (isinstance(inner, list) and len(words) - len(inner) < first)

    def _wrapped(self, command: Command, at: Location, depth: int) -> None:
        words, inner = command.words, inner_command(command.words)
        own = words[1 : len(words) - (len(inner) if isinstance(inner, list) else 1)]
        is_understood = all(map(_WRAPPER_OPTION.fullmatch, own)) and program_name(words[0]) not in ("xargs", "watch")
        if not inner or not is_understood or depth >= _DEEPEST_WRAPPER:
            raise NotCovered(command.text, "what it runs cannot be told")
        if isinstance(inner, str):
            steps = read_plain(inner)
        else:
            count = next((index for index, word in enumerate(inner) if not ASSIGNMENT.match(word)), len(inner))
            steps = [Command(shlex.join(inner), tuple(inner[count:]), tuple(inner[:count]))]
        self.steps(steps, at.cwd, depth + 1)
