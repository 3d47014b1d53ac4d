"""What an agent is called."""

from collections.abc import Callable
from itertools import count

from panewatch.printable import printable
from panewatch.system.panes import Pane

_LONGEST = 120


def wanted_name(pane: Pane) -> str:
    window = pane.place.window if pane.window_is_named else ""
    names = (printable(name).strip()[:_LONGEST].strip() for name in (pane.name_option, window, pane.place.session))
    return next((name for name in names if name), "agent")


def free_name(wanted: str, is_taken: Callable[[str], bool]) -> str:
    """`is_taken` is asked about casefolded names."""
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if not is_taken(name.casefold()))
