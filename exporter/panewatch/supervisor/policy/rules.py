"""The rules that apply to one agent."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from panewatch.config.supervision import Rule
from panewatch.printable import cut
from panewatch.supervisor.policy.paths import Location, Match, resolve

Access = Literal["read", "write"]
NO_RULE = "no rule matches"
_LONGEST_PART = 200


class NotCovered(Exception):
    """A part of a line that no rule covers, so that a person decides."""

    def __init__(self, part: str, why: str) -> None:
        self.part, self.why = part, why


def shortened(part: str) -> str:
    """On one line, for the audit trail."""
    return cut(" ".join(part[: 10 * _LONGEST_PART].split()), _LONGEST_PART)


class Rules(NamedTuple):
    allow: Sequence[Rule]
    deny: Sequence[Rule]
    variables: Sequence[str]
    config_file: str  # by which an agent could widen its own rules

    def allowing(self, access: Access, path: str, at: Location) -> list[Rule]:
        if access == "write" and self.is_config_file(path, at):
            return []
        return [rule for rule in self.allow if (pattern := getattr(rule, access)) and at.is_allowed_by(pattern, path)]

    def denying(self, access: Access, path: str, at: Location) -> tuple[Match, Rule | None]:
        found = ((at.is_denied_by(pattern, path), rule) for rule in self.deny if (pattern := getattr(rule, access)))
        return max(found, key=lambda each: each[0], default=(Match.NO, None))

    def denied_patterns(self) -> Iterator[tuple[Rule, str]]:
        return ((rule, pattern) for rule in self.deny if (pattern := rule.read or rule.write))

    def is_config_file(self, path: str, at: Location) -> bool:
        return bool(self.config_file) and resolve(self.config_file) in at.readings(path)
