"""A client's rules file: its process names, its named patterns, and rules that decide a state outright."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from panewatch.core.facts import Screen
from panewatch.errors import UserError
from panewatch.model import REASONS, State

Patterns = Mapping[str, re.Pattern[str]]

# These bound what one screen can cost, whatever a pattern does.
MAX_LINES, MAX_COLUMNS = 400, 1000
# Stuck, exited and unknown are the core's to conclude.
_SHOWN_STATES = tuple(state for state in State if state not in (State.STUCK, State.EXITED, State.UNKNOWN))
_FRAME = " │─╌▔╭╮╰╯"
_GAP = re.compile(r"\n(?: *\n){8,}")
_BLANKS = {"\u00a0": " ", "\t": " ", "\r": "", "\ufe0f": "", "\ufe0e": ""}


class RuleText(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    state: str = ""
    reason: str | None = None
    pattern: str = ""
    title: str = ""
    unless: str = ""
    lines: Annotated[int, Meta(ge=1, le=MAX_LINES)] = 10
    identifies: bool = False
    enabled: bool = True


class RulesText(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    process: list[str] | str | None = None
    patterns: dict[str, str] = {}
    rules: dict[str, RuleText] = {}


class _Rule(NamedTuple):
    text: RuleText
    state: State
    pattern: re.Pattern[str]
    title: re.Pattern[str]
    unless: re.Pattern[str] | None


def screen_lines(text: str) -> list[str]:
    """A capture's last lines, with plain spaces, and none at the end of a line or of the screen."""
    for blank, plain in _BLANKS.items():
        text = text.replace(blank, plain)
    if text.count("\n") > MAX_LINES:
        # A tall pane may have a dialog at its top and a panel at its foot.
        text = _GAP.sub("\n\n", text)
    return [line[:MAX_COLUMNS].rstrip() for line in text.rstrip().rsplit("\n", MAX_LINES)[-MAX_LINES:]]


def dialog_text(lines: Sequence[str]) -> str:
    """A dialog's words, without its frames and rules."""
    return "\n".join(filter(None, (line.strip(_FRAME) for line in lines)))


def shows_conversation(output: Sequence[str], patterns: Mapping[str, re.Pattern[str]]) -> bool | None:
    """See `Screen.shows_conversation`. `output` is all that stands above the input box."""
    for line in reversed(output):
        if patterns["conversation"].match(line):
            return True
        if patterns["welcome"].match(line):
            return False
    # Either has scrolled away: under a long answer, a dialog that has closed, or what a slash command printed.
    return None if not any(output) or any(map(patterns["command_output"].match, output)) else True


class Rules:
    def __init__(self) -> None:
        self.process: tuple[str, ...] = ()
        self.patterns: Mapping[str, re.Pattern[str]] = {}
        self._rules: dict[str, _Rule] = {}

    def overlay(self, text: RulesText, origin: str) -> None:
        """Lays a file over what is there. Its rules come first, and replace any of the same name."""
        if text.process is not None:
            self.process = (text.process,) if isinstance(text.process, str) else tuple(text.process)
        patterns = dict(self.patterns)
        for name, source in text.patterns.items():
            if self.patterns and name not in self.patterns:
                raise UserError(f"{origin}: there is no pattern `{name}`. Use one of: {', '.join(self.patterns)}.")
            patterns[name] = _compiled(source, f"{origin}: pattern `{name}`")
            if name in self.patterns and (lost := self.patterns[name].groupindex.keys() - patterns[name].groupindex):
                raise UserError(f"{origin}: pattern `{name}` lacks a group. Add (?P<{min(lost)}>...) to it.")
        self.patterns = patterns
        added = {name: _rule(rule, f"{origin}: rule `{name}`") for name, rule in text.rules.items() if rule.enabled}
        self._rules = added | {name: rule for name, rule in self._rules.items() if name not in text.rules}

    def names_process(self, program: str) -> bool:
        """A name matches the end of the program's path. One that ends in a slash matches the folder that holds it."""
        path = "/" + program
        folder = path[: path.rfind("/") + 1]
        return any((folder if name.endswith("/") else path).endswith("/" + name) for name in self.process)

    def decide(self, lines: Sequence[str], title: str) -> Screen | None:
        """The first rule that matches. Each sees only its own number of the last lines that are not blank."""
        filled = [line for line in lines if line] if self._rules else []
        for name, rule in self._rules.items():
            tail = "\n".join(filled[-rule.text.lines :])
            found = rule.title.search(title) and rule.pattern.search(tail)
            if found and not (rule.unless and rule.unless.search(tail)):
                start = tail.rfind("\n", 0, found.start()) + 1
                return Screen(
                    state=rule.state,
                    reason=rule.text.reason or {State.WAITING: "dialog", State.ERROR: "api"}.get(rule.state),
                    rule=name,
                    line=tail[start:].partition("\n")[0].strip() if rule.text.pattern else title,
                    is_client=rule.text.identifies,
                    still=self.still(lines),
                )
        return None

    def still(self, lines: Sequence[str]) -> int:
        """See `Screen.still`. The pattern `moving` matches whatever changes by itself."""
        return hash(tuple(self.patterns.get("moving", _MOVING).sub("", "\n".join(lines)).split()))


_MOVING = re.compile(r"(?<![\w.])\d{1,6}(?:\.\d{1,3})? ?(?:ms|s|m|h)\b|[\u2800-\u28ff]")


def _rule(text: RuleText, origin: str) -> _Rule:
    if text.state not in _SHOWN_STATES:
        raise UserError(f"{origin}: `state` is {text.state!r}. Use one of: {', '.join(_SHOWN_STATES)}.")
    state = State(text.state)
    if text.reason is not None and text.reason not in (reasons := REASONS.get(state, ())):
        remedy = f"Use one of: {', '.join(reasons)}." if reasons else "Leave it out."
        raise UserError(f"{origin}: {text.reason!r} is not a reason for `{state}`. {remedy}")
    if not (text.pattern or text.title):
        raise UserError(f"{origin} would match every screen. Give it a `pattern` or a `title`.")
    unless = _compiled(text.unless, origin) if text.unless else None
    return _Rule(text, state, _compiled(text.pattern, origin), _compiled(text.title, origin), unless)


def _compiled(source: str, origin: str) -> re.Pattern[str]:
    try:
        return re.compile(source, re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise UserError(f"{origin} is not a regular expression: {error}. Correct it.") from None
