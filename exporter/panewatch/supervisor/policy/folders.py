"""Follows `cd` through a line. Any command may fail, so the shell may be in one of several folders."""

from dataclasses import dataclass, field

from panewatch.supervisor.policy.plain_line import Operator


@dataclass
class Folders:
    """Where one shell or subshell may be."""

    current: set[str]  # for the pipeline under way
    succeeded: set[str] = field(default_factory=set)  # if the status of the list so far is 0
    failed: set[str] = field(default_factory=set)
    is_piped: bool = False

    def ran(self, moved_to: set[str] | None = None) -> None:
        # zsh runs the last command of a pipeline in the shell itself, and bash does not.
        self.succeeded |= (moved_to or self.current) | (self.current if self.is_piped else set())
        self.failed |= self.current

    def go_on(self, operator: Operator) -> None:
        self.is_piped = operator == "|"
        if operator == "&&":
            self.current, self.succeeded = self.succeeded or self.current, set()
        elif operator == "||":
            self.current, self.failed = self.failed or self.current, set()
        elif operator == ";":
            self.current, self.succeeded, self.failed = self.succeeded | self.failed or self.current, set(), set()
