"""Whether a line's commands and redirections keep to the files that they may touch."""

import os.path
from collections.abc import Iterable
from itertools import chain

from panewatch.config.supervision import Rule
from panewatch.supervisor.policy import arguments
from panewatch.supervisor.policy.paths import Location, below
from panewatch.supervisor.policy.rules import Access, NotCovered, Rules
from panewatch.supervisor.policy.syntax import WRITING, Command, Redirection
from panewatch.text.programs import program_name

_DEVICES = ("/dev/null", "/dev/stdout", "/dev/stderr")
# Each costs a system call, and the supervisor has one thread.
_MOST_PATH_NAMES = 20_000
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
        for path in self._named_by(command, max(first, 1)):
            if not at.is_inside(path) and not (self._compound and path in _DEVICES):
                raise NotCovered(path, _OUTSIDE)
            if not arguments.only_reads(words):
                is_whole = program in arguments.CHANGES_FOLDERS and (program, path) != ("mv", words[-1])
                self._check_unprotected(path, at, is_whole=is_whole)
            if program in arguments.WRITERS:
                self._check_unmoved(path, at)
        if (folder := arguments.merged_into(words)) is not None:
            self._check_unprotected(folder, at, is_whole=True)

    def denied_paths(self, command: Command, at: Location) -> None:
        """No word may be a path that a deny rule names, whether or not an allow rule spells it out."""
        if not (denials := [*self._rules.denied_patterns()]) or not command.words:
            return
        paths = self._named_by(command, 1)
        folders = paths if program_name(command.words[0]) in arguments.CHANGES_FOLDERS else []
        if (folder := arguments.merged_into(command.words)) is not None:
            folders = [*folders, folder]
        for rule, pattern in denials:
            is_named = any(at.is_denied_by(pattern, path) for path in paths)
            if is_named or any(path and at.holds_denied(pattern, path) for path in folders):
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
        if at.is_hidden(path):
            raise NotCovered(command.text, "it leads into a hidden folder")
        self._check_unmoved(path, at)
        self.denied_paths(command, at)
        # The shell remembers the way that it came, and takes a later `..` back along it.
        return {os.path.normpath(os.path.join(at.cwd, path)), *at.readings(path)}

    def note_moves(self, command: Command, at: Location) -> None:
        program = program_name(command.words[0])
        if program in arguments.MAKES_LINKS:
            self._moved.add("/")
        elif program in arguments.COPIERS:
            self._moved.update(*(at.readings(path) for path in self._named_by(command, 1) if path))

    def _check_unprotected(self, path: str, at: Location, *, is_whole: bool = False) -> None:
        """As for a write, a hidden file needs a rule that spells it out. The whole project holds such files."""
        if self._rules.is_config_file(path, at):
            raise NotCovered(path, "it may change panewatch's own settings")
        is_hidden = at.is_hidden(path) and not self._rules.allowing("write", path, at)
        if is_hidden or (is_whole and path and at.project in at.readings(path)):
            raise NotCovered(path, "it may change a hidden file, such as the client's or git's settings")

    def _check_unmoved(self, path: str, at: Location) -> None:
        if any(below(moved, reading) is not None for moved in self._moved for reading in at.readings(path)):
            raise NotCovered(path, "an earlier command of the line may change where it leads")

    def _named_by(self, command: Command, first: int) -> list[str]:
        texts = arguments.text_positions(command.words) if self._compound else set()
        words = (word for index, word in enumerate(command.words) if index >= first and index not in texts)
        named = (path for word in words for path in arguments.possible_paths(word))
        return self._counted(command.text, chain(named, arguments.copies(command.words)))

    def _counted(self, part: str, paths: Iterable[str]) -> list[str]:
        found = {}
        for path in paths:
            self._names_left -= 1 + path.count("/") + len(path) // 100
            if self._names_left < 0:
                raise NotCovered(part, "it has too many words to check")
            found[path] = True
        return list(found)
