"""The `[supervision]` table."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from panewatch.config.patterns import name_patterns, path_patterns
from panewatch.config.shell import simple_words

ADMIN, EVERYONE = "ADMIN", "ALL"
# A name that can stand after the `@` of a message.
NAME = r"\w(?:[\w.-]{0,62}\w)?"
_Seconds = Annotated[float, Meta(gt=0, le=1e9)]
_Count = Annotated[int, Meta(ge=1, le=10_000)]
_Text = Annotated[str, Meta(min_length=1, max_length=2000)]
_VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z_0-9]*$")]


def _check_name(name: str) -> None:
    if not re.fullmatch(NAME, name) or name.upper() in (ADMIN, EVERYONE):
        raise ValueError(f"the name {name!r} must be letters, digits, `-`, `_` and `.`, and neither ADMIN nor ALL")


class _Table(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Rule(_Table, frozen=True, kw_only=True):
    """Which dialogs to answer. It has one of `command`, `exactly`, `write` and `read`."""

    command: _Text | None = None  # a simple command's words; a last word of `*` stands for any further ones
    exactly: _Text | None = None  # a whole command line, letter for letter
    write: _Text | None = None  # a path pattern, which is relative to the agent's project unless it is absolute
    read: _Text | None = None
    agent: _Text = "*"
    remember: bool = False

    def __post_init__(self) -> None:
        if sum(subject is not None for subject in (self.command, self.exactly, self.write, self.read)) != 1:
            raise ValueError("a rule needs exactly one of `command`, `exactly`, `write` and `read`")
        if self.command is not None and not self.words:
            raise ValueError(
                f"`command` is {self.command!r}, but must be one simple command with no `~` or `$`, and with `*`"
                " only as its last word, as in `git push *` (`exactly` takes any command line)"
            )
        if self.remember and self.write != "**":
            raise ValueError('`remember` lets the client write anywhere in its project, so it needs write = "**"')
        name_patterns(self.agent)
        if pattern := self.write or self.read:
            path_patterns(pattern)
            path_patterns(pattern, is_generous=True)

    @property
    def words(self) -> list[str]:
        """Those of `command`, with its `*`."""
        command = (self.command or "").strip()
        if command == "*":
            return ["*"]
        words = simple_words(command.removesuffix(" *")) or []
        return [*words, "*"] if words and command.endswith(" *") else words

    def __str__(self) -> str:
        key = next(key for key in ("command", "exactly", "write", "read") if getattr(self, key) is not None)
        return f'{key} = "{getattr(self, key)}"'


class Route(_Table, frozen=True, kw_only=True):
    sender: _Text = field(default="*", name="from")
    to: _Text = "*"
    action: Literal["deliver", "approve", "refuse"] = "approve"

    def __post_init__(self) -> None:
        name_patterns(self.sender)
        name_patterns(self.to)


class AutoPrompt(_Table, frozen=True, kw_only=True):
    """A prompt that the supervisor sends by itself."""

    prompt: _Text
    after: _Seconds
    limit: _Count = 3  # for each agent, in 24 hours
    agent: _Text = "*"
    alerts: tuple[_Text, ...] = ()  # if any are named, they trigger it in place of `after`

    def __post_init__(self) -> None:
        name_patterns(self.agent)


class Nudge(AutoPrompt, frozen=True, kw_only=True):
    after: _Seconds = 600.0


class Continue(AutoPrompt, frozen=True, kw_only=True):
    prompt: _Text = "continue"
    after: _Seconds = 60.0


class Member(_Table, frozen=True, kw_only=True):
    """An agent that `start` opens."""

    name: str
    dir: str
    kind: str = "claude"
    command: tuple[_Text, ...] = ()  # left out, the client's own program
    session: _Text = "agents"

    def __post_init__(self) -> None:
        _check_name(self.name)
        if not (self.dir.startswith(("/", "~/")) or self.dir == "~"):
            raise ValueError(f"`dir` is {self.dir!r}, but must start with `/` or `~/`")
        if re.search(r"[:.]", self.session):
            raise ValueError(f"`session` is {self.session!r}, but tmux allows neither `:` nor `.` there")


class Supervision(_Table, frozen=True, kw_only=True):
    name: str = "PANEWATCH"
    leave_watched: bool = True
    expire_after: _Seconds = 1800.0
    confirm_within: _Seconds = 30.0
    max_length: Annotated[int, Meta(ge=1, le=100_000)] = 4000
    rate_limit: _Count = 10
    broadcast_limit: _Count = 3
    rate_window: _Seconds = 600.0
    blocked_after: _Seconds = 120.0
    bottleneck: Annotated[int, Meta(ge=2)] = 3
    routes: tuple[Route, ...] = ()
    compound: bool = False  # whether allow rules cover a line of several commands, with redirections and variables
    variables: tuple[_VariableName, ...] = ()  # further ones that such a line may set
    allow: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()
    nudge: Nudge | None = None
    continue_: Continue | None = field(default=None, name="continue")
    agents: tuple[Member, ...] = ()

    def __post_init__(self) -> None:
        _check_name(self.name)
        for rule in self.deny:
            if rule.words[-1:] == ["..."] or any(word.endswith(",") for word in rule.words):
                raise ValueError(f"deny {rule} would match nothing: give each command its own rule, ending in ` *`")
        if any(rule.remember for rule in self.deny):
            raise ValueError("`remember` belongs in an allow rule, not a deny rule")
        names = [name.casefold() for name in (self.name, *(member.name for member in self.agents))]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"the name {twice!r} is used twice")

    def member(self, name: str) -> Member | None:
        return next((member for member in self.agents if member.name.casefold() == name.casefold()), None)
