"""Each agent's recent changes of state."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from panewatch.model import BUSY_STATES, Transition

_KEPT = 500


class History:
    def __init__(self, saved: Iterable[tuple[str, Transition]]) -> None:
        self._by_name: dict[str, list[Transition]] = {}
        for name, transition in saved:
            self.add(name, transition)

    def of(self, name: str) -> Sequence[Transition]:
        """Safe on any thread."""
        return tuple(self._by_name.get(name.casefold(), ()))

    def add(self, name: str, transition: Transition) -> bool:
        """False if that is how the agent already stood."""
        known = self._by_name.setdefault(name.casefold(), [])
        if known and (known[-1].state, known[-1].reason) == (transition.state, transition.reason):
            return False
        known.append(transition)
        if len(known) > _KEPT:
            self._by_name[name.casefold()] = _thinned(known)
        return True

    def keep_only(self, names: Iterable[str]) -> None:
        self._by_name = {name: self._by_name[name] for name in names if name in self._by_name}


def _thinned(known: list[Transition]) -> list[Transition]:
    """A busy agent changes state every few seconds. Merging the oldest of those keeps its waits longer."""
    older, newer = known[: _KEPT // 2], known[_KEPT // 2 :]
    goes_on = [
        False,
        *(before.state in BUSY_STATES and after.state in BUSY_STATES for before, after in pairwise(older)),
    ]
    return [*(each for each, is_merged in zip(older, goes_on, strict=True) if not is_merged), *newer][
        -_KEPT * 9 // 10 :
    ]
