"""Decides what an agent is called."""

import os.path
from collections.abc import Callable
from itertools import count

from msgspec import Struct

from panewatch.printable import printable

_LONGEST = 120


class NameSources(Struct, frozen=True, kw_only=True):
    """Where an agent's name can come from. It keeps its name for as long as these stay the same."""

    tmux: str = ""  # empty for a background session that never had a pane of its own
    is_option: bool = False  # `tmux` is the pane's @panewatch-name, which stands even if it is a number
    given: str = ""  # by the person, to the client
    folder: str = ""  # the one that the client started in
    is_inherited: bool = False  # from stored format 1, which kept only `tmux`. The rest is yet to be filled in.

    @property
    def is_numbered(self) -> bool:
        return self.tmux.isdecimal() and not self.is_option

    @property
    def is_named_in_tmux(self) -> bool:
        return bool(self.tmux) and not self.is_numbered

    @property
    def wanted(self) -> str:
        return self.tmux if self.is_named_in_tmux else self.given or self.folder or self.tmux or "agent"

    @property
    def is_chosen(self) -> bool:
        """Whether a person chose the name, and so means this agent by it."""
        return self.is_named_in_tmux or bool(self.given)


def name_sources(option: str, window: str, session: str, given: str, cwd: str) -> NameSources:
    """`window` is empty unless a person named it."""
    in_tmux = next(filter(None, map(_cleaned, (option, window, session))), "agent")
    sources = NameSources(tmux=in_tmux, is_option=bool(_cleaned(option)) and in_tmux.isdecimal())
    if not sources.is_numbered:
        return sources
    return NameSources(tmux=in_tmux, given=_cleaned(given), folder=_cleaned(os.path.basename(cwd.rstrip("/"))))


def background_sources(known: NameSources, given: str, cwd: str) -> NameSources:
    """A background session is not named after a pane that merely shows it, but keeps the name that it had in one."""
    if known.is_named_in_tmux:
        return known
    folder = known.folder or _cleaned(os.path.basename(cwd.rstrip("/")))
    return NameSources(tmux=known.tmux, given=_cleaned(given) or known.given, folder=folder)


def free_name(wanted: str, is_taken: Callable[[str], bool]) -> str:
    """`is_taken` is asked about casefolded names."""
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if not is_taken(name.casefold()))


def _cleaned(name: str) -> str:
    return printable(name).strip()[:_LONGEST].strip()
