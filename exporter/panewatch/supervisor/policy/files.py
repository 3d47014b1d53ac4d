"""Decides whether a line's commands and redirections keep to the files that they may touch."""

import os.path
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from panewatch.clients.registry import settings_names
from panewatch.config.supervision import Rule
from panewatch.supervisor.policy import arguments, git, writers
from panewatch.supervisor.policy.paths import Location, below
from panewatch.supervisor.policy.rules import Access, NotCovered, Rules
from panewatch.supervisor.policy.syntax import WRITING, Command, Redirection
from panewatch.text.programs import program_name, word_set

_DEVICES = ("/dev/null", "/dev/stdout", "/dev/stderr")
# Each costs a system call, and the supervisor has one thread.
_MOST_PATH_NAMES = 20_000
_SETTINGS = word_set(".git .githooks .husky .vscode .envrc .config")
_HIDDEN = "it may change a hidden file, such as the client's or git's settings"
_OUTSIDE = "it may lead outside the project"


class FileCheck:
    """The checks for one line. Each raises `NotCovered` if a person must decide."""

    def __init__(self, rules: Rules, *, compound: bool) -> None:
        self._rules, self._compound = rules, compound
        self._moved: set[str] = set()  # what an earlier command may have made a link, or put one in
        self._names_left = _MOST_PATH_NAMES

    def free_words(self, command: Command, first: int, at: Location) -> None:
        """The words from `first` on are those that a `*` stands for."""
        words, program = command.words, program_name(command.words[0])
        if first == 0 and not at.is_inside(words[0]):
            raise NotCovered(words[0], _OUTSIDE)
        may_write, is_writer = not arguments.only_reads(words), writers.is_writer(words)
        for path in self._named_by(command, max(first, 1)):
            if not at.is_inside(path) and not (self._compound and path in _DEVICES):
                raise NotCovered(path, _OUTSIDE)
            if may_write:
                self._check_unprotected(path, at, is_written=is_writer)
            if is_writer and program in writers.FILE_COMMANDS:
                self._check_unmoved(path, at)
        for folder in writers.changed_folders(words):
            # git has wildcards of its own.
            if at.project in at.readings(folder) or (program == "git" and re.search(r"[*?]|(?:^|/):", folder)):
                raise NotCovered(folder, _HIDDEN)

    def denied_paths(self, command: Command, at: Location) -> None:
        """No word may be a path that a deny rule names, whether or not an allow rule spells it out."""
        if not (denials := [*self._rules.denied_patterns()]) or not command.words:
            return
        paths, folders = self._named_by(command, 1), writers.changed_folders(command.words)
        for rule, pattern in denials:
            if rule.write and self._compound and arguments.only_reads(command.words):
                continue
            if at.is_denied_by(pattern, *paths) or any(at.holds_denied(pattern, folder) for folder in folders):
                raise NotCovered(command.text, f"it names a path of deny {rule}")

    def value(self, assignment: str, at: Location) -> None:
        for path in self._counted(assignment, arguments.possible_paths(assignment.partition("=")[2])):
            if not at.is_inside(path):
                raise NotCovered(assignment, _OUTSIDE)
            self._check_unprotected(path, at)

    def redirection(self, redirection: Redirection, at: Location) -> Rule | None:
        """The rule that allows it, if it needs one."""
        operator, path, text = redirection
        if operator not in (*WRITING, "<") or path in _DEVICES:
            return None
        # In quotes, `~` is a folder of that name. For /dev/tcp, bash opens a connection.
        if path.startswith(("~", "/dev/")):
            raise NotCovered(text, "no rule covers this kind of redirection")
        self._check_unmoved(path, at)
        access: Access = "read" if operator == "<" else "write"
        match, denial = self._rules.denying(access, path, at)
        if match:
            raise NotCovered(text, f"it names a path of deny {denial}")
        if access == "read" and at.is_inside(path):
            return None
        if not (allowing := self._rules.allowing(access, path, at)):
            raise NotCovered(text, f"no rule lets it {access} that file")
        return allowing[0]

    def change_of_folder(self, command: Command, at: Location) -> set[str]:
        """Where a `cd` leads. It needs no rule, but must stay in the project."""
        if len(command.words) != 2 or (path := command.words[1])[:1] in ("", "-", "+", "~"):
            raise NotCovered(command.text, "where it leads cannot be told")
        if not at.is_inside(path):
            raise NotCovered(command.text, "it leads outside the project")
        if at.hidden_names(path):
            raise NotCovered(command.text, "it leads into a hidden folder")
        self._check_unmoved(path, at)
        self.denied_paths(command, at)
        # The shell remembers the way that it came, and takes a later `..` back along it.
        return {os.path.normpath(os.path.join(at.cwd, path)), *at.readings(path)}

    def note_moves(self, command: Command, at: Location) -> None:
        if writers.makes_links(command.words):
            self._moved.add("/")
        elif program_name(command.words[0]) in writers.COPIERS:
            sources = [os.path.join(at.cwd, word) for word in command.words[1:-1] if not word.startswith("-")]
            if not sources or any(os.path.islink(path) or not os.path.isfile(path) for path in sources):
                self._moved.update(*(at.readings(path) for path in self._named_by(command, 1) if path))

    def _check_unprotected(self, path: str, at: Location, *, is_written: bool = True) -> None:
        """As for a write, a hidden file needs a rule that spells it out.

        A program that is not known to write is kept only from those that say what runs, since it may take `.ts` or
        `.venv` for something else.
        """
        if self._rules.is_config_file(path, at):
            raise NotCovered(path, "it may change panewatch's own settings")
        hidden = at.hidden_names(path)
        protected = hidden if is_written else hidden & (_SETTINGS | settings_names())
        if protected and not self._rules.allowing("write", path, at):
            raise NotCovered(path, _HIDDEN)

    def _check_unmoved(self, path: str, at: Location) -> None:
        if any(below(moved, reading) is not None for moved in self._moved for reading in at.readings(path)):
            raise NotCovered(path, "an earlier command of the line may change where it leads")

    def _named_by(self, command: Command, first: int) -> list[str]:
        return self._counted(command.text, chain(self._paths_in(command.words, first), writers.copies(command.words)))

    def _paths_in(self, words: arguments.Words, first: int) -> Iterator[str]:
        texts = arguments.text_positions(words)
        folder, start = git.folder(words) if program_name(words[0]) == "git" else "", git.subcommand_position(words)
        for index, word in enumerate(words[first:], first):
            if self._compound and (index in texts or arguments.is_web_address(word)):
                continue
            for path in arguments.possible_paths(word):
                yield path
                if folder and index > start:
                    yield os.path.join(folder, path)

    def _counted(self, part: str, paths: Iterable[str]) -> list[str]:
        found = {}
        for path in paths:
            self._names_left -= 1 + path.count("/") + len(path) // 100
            if self._names_left < 0:
                raise NotCovered(part, "it has too many words to check")
            found[path] = True
        return list(found)
