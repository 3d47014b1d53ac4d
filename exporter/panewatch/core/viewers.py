"""Decides which pane shows which background session. The client records only that some terminal does."""

from collections.abc import Callable, Hashable, Mapping
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from panewatch.core.facts import Screen, Session

_Pane = TypeVar("_Pane", bound=Hashable)


class View(NamedTuple):
    """What a pane with a viewer has."""

    opened: str  # see Viewer.opened
    screen: Screen


class Shown(Struct, Generic[_Pane], frozen=True):
    pane: _Pane
    is_open: bool  # the pane shows the session itself, and not its row in the list


def shown_in(views: Mapping[_Pane, View], sessions: Mapping[str, Session]) -> dict[str, Shown[_Pane]]:
    """By job. Both belong to one client's folder. Where it is not certain that a pane has a session open, none has."""
    shown: dict[str, Shown[_Pane]] = {}
    unmatched = {pane: view for pane, view in views.items() if not view.screen.lists_sessions}

    def match(fits: Callable[[View, Session], bool]) -> None:
        for pane, view in [*unmatched.items()]:
            jobs = [job for job, each in sessions.items() if each.is_on_show and job not in shown and fits(view, each)]
            if len(jobs) == 1 and _may_be_named(view, sessions[jobs[0]]):
                shown[jobs[0]] = Shown(pane, is_open=True)
                del unmatched[pane]

    match(lambda view, session: bool(view.screen.session_name) and _may_be_named(view, session))
    match(_began_with)
    if len(unmatched) == 1:
        match(lambda view, session: True)
    lists = [pane for pane, view in views.items() if view.screen.lists_sessions]
    for job in sessions.keys() - shown.keys() if lists else ():
        own = (pane for pane in lists if _began_with(views[pane], sessions[job]))
        shown[job] = Shown(next(own, lists[0]), is_open=False)
    return shown


def _may_be_named(view: View, session: Session) -> bool:
    """The screen may show no name, or a long one cut short."""
    start, cut, _ = view.screen.session_name.partition("…")
    return session.name.startswith(start) if cut else start in ("", session.name)


def _began_with(view: View, session: Session) -> bool:
    return bool(view.opened) and (
        view.opened == session.name or session.job.startswith(view.opened[: len(session.job)])
    )
