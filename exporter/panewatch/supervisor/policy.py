"""What the user's rules say about a pending call. A deny rule is read widely, and an allow rule narrowly."""

import os.path
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from panewatch.clients.keyboard import Choice
from panewatch.config.shell import simple_words
from panewatch.config.supervision import Rule, Supervision
from panewatch.model import Action, Agent, ToolCall

# Makes a path absolute, with `~` and every symbolic link followed.
Resolve = Callable[[str], str]
_NO_PATH = re.compile("[\0\ud800-\udfff]")


class Verdict(NamedTuple):
    choice: Choice | None  # None leaves it to a person
    why: str


def names(pattern: str, *known_as: str) -> bool:
    return any(fnmatchcase(name.casefold(), pattern.removeprefix("@").casefold()) for name in known_as)


def judge(call: ToolCall, agent: Agent, config: Supervision, resolve: Resolve) -> Verdict:
    if agent.read_failure:
        # Resolving a path on a mount that hangs would stop the supervisor for every agent.
        return Verdict(None, agent.read_failure)
    if not os.path.isabs(agent.cwd) or _NO_PATH.search(call.target + call.cwd):
        return Verdict(None, "its paths cannot be resolved")
    scene = _Scene(resolve(agent.cwd), call.cwd or agent.cwd, resolve)
    denials = [rule for rule in config.deny if names(rule.agent, *agent.names)]
    if rule := next((rule for rule in denials if scene.denies(rule, call)), None):
        return Verdict(Choice.REFUSE, f"deny {rule}")
    matching = [rule for rule in config.allow if names(rule.agent, *agent.names) and scene.allows(rule, call)]
    if not matching:
        return Verdict(None, "no rule matches")
    if call.action is Action.COMMAND:
        for path in _possible_paths((simple_words(call.target) or [])[1:]):
            if rule := next((rule for rule in denials if scene.may_be(rule.read or rule.write, path)), None):
                return Verdict(None, f"it names a path of deny {rule}")
    # A client that asks no more would never show the writes, or file commands, that a deny rule is there to stop.
    if any(rule.remember for rule in matching) and all(rule.read for rule in denials):
        return Verdict(Choice.REMEMBER, 'allow write = "**", remember')
    return Verdict(Choice.ONCE, f"allow {matching[0]}")


def agreed(verdicts: Sequence[Verdict]) -> Verdict:
    """The verdict on a dialog, from those on each pending call that it may be about."""
    if not verdicts:
        return Verdict(None, "the dialog shows no pending call that a rule can name")
    if len({verdict.choice for verdict in verdicts}) > 1:
        return Verdict(None, "the dialog may be about either of two calls")
    return verdicts[0]


class _Scene(NamedTuple):
    project: str
    cwd: str
    resolve: Resolve

    def denies(self, rule: Rule, call: ToolCall) -> bool:
        if call.action is not Action.COMMAND:
            return self.may_be(_path_pattern(rule, call), call.target)
        words, wanted = simple_words(call.target), rule.words
        if not words or not wanted:
            return call.target == rule.exactly
        return any(_further(wanted, [name, *words[1:]]) is not None for name in (words[0], os.path.basename(words[0])))

    def allows(self, rule: Rule, call: ToolCall) -> bool:
        if call.action is not Action.COMMAND:
            return self.surely_is(_path_pattern(rule, call), call.target)
        if not self.is_inside("."):
            return False
        words, wanted = simple_words(call.target), rule.words
        if not words or not wanted:
            return call.target == rule.exactly
        further = _further(wanted, words)
        return further is not None and all(self.is_inside(path) for path in _possible_paths(further))

    def readings(self, path: str) -> set[str]:
        """A client may drop `link/..` before the system sees it, so a path can lead to two places."""
        whole = path if path.startswith("~") else os.path.join(self.cwd, path)
        return {self.resolve(whole), self.resolve(os.path.normpath(whole))}

    def is_inside(self, path: str) -> bool:
        return all(_below(self.project, reading) is not None for reading in self.readings(path))

    def surely_is(self, pattern: str | None, path: str) -> bool:
        if pattern is None:
            return False
        root, parts = self._split(pattern)
        below = [_below(root, reading) for reading in self.readings(path)]
        return all(rest is not None and _matches(parts, rest, hidden=False) for rest in below)

    def may_be(self, pattern: str | None, path: str) -> bool:
        if pattern is None:
            return False
        # Taken from the project, the pattern's own links are followed too.
        places = {self._split(pattern), self._split(pattern if pattern[0] in "/~" else f"{self.project}/{pattern}")}
        written = os.path.normpath(os.path.join(self.resolve(self.cwd), path))
        return any(
            (rest := _below(root.casefold(), reading.casefold())) is not None
            and _matches([*(part.casefold() for part in parts), "**"], rest, hidden=True)
            for root, parts in places
            for reading in (written, *self.readings(path))
        )

    def _split(self, pattern: str) -> tuple[str, tuple[str, ...]]:
        """The folder that a pattern starts from, and its remaining parts."""
        parts = [part for part in (pattern + "**" * pattern.endswith("/")).split("/") if part not in ("", ".")]
        if pattern[0] not in "/~":
            return self.project, tuple(parts)
        fixed = next((index for index, part in enumerate(parts) if set(part) & set("*?[")), len(parts))
        return self.resolve("/" * (pattern[0] == "/") + "/".join(parts[:fixed])), tuple(parts[fixed:])


def _path_pattern(rule: Rule, call: ToolCall) -> str | None:
    return {Action.WRITE: rule.write, Action.EDIT: rule.write, Action.READ: rule.read}.get(call.action)


def _further(wanted: Sequence[str], words: Sequence[str]) -> Sequence[str] | None:
    """The words that a rule's `*` stands for, or None if it does not match."""
    if wanted[-1] != "*":
        return () if list(wanted) == list(words) else None
    fixed = len(wanted) - 1
    return words[fixed:] if list(wanted[:fixed]) == list(words[:fixed]) else None


def _possible_paths(words: Sequence[str]) -> Iterator[str]:
    """Each word, and each value that may be joined to an option, as in `--out=x`, `-ox`, `a,x` and `@x`."""
    for word in words:
        yield word
        yield from (word[index + 1 :] for index, letter in enumerate(word) if letter in "=,:@ ")
        if word.startswith("-") and not word.startswith("--"):
            yield from (word[index:] for index in range(2, min(len(word), 12)) if word[1:index].isalnum())


def _below(root: str, path: str) -> list[str] | None:
    start, parts = ([part for part in each.split("/") if part] for each in (root, path))
    return parts[len(start) :] if parts[: len(start)] == start else None


def _matches(pattern: Sequence[str], parts: Sequence[str], *, hidden: bool) -> bool:
    """Without `hidden`, no wildcard takes a name that starts with a dot: such files configure git and the client."""
    reached = {0}
    for wanted in pattern:
        takes = [hidden or wanted.startswith(".") or not part.startswith(".") for part in parts]
        if wanted == "**":
            for index in range(len(parts)):
                reached |= {index + 1} if index in reached and takes[index] else set()
        else:
            reached = {at + 1 for at in reached if at < len(parts) and takes[at] and fnmatchcase(parts[at], wanted)}
    return len(parts) in reached
