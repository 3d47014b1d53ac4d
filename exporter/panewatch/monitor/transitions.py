"""Each agent's recent changes of state, by its id."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from panewatch.model import BUSY_STATES, Transition

_KEPT = 500


class TransitionLog:
    def __init__(self, saved: Iterable[tuple[str, Transition]]) -> None:
        self._by_agent: dict[str, list[Transition]] = {}
        for agent, transition in saved:
            self.add(agent, transition)

    def of(self, agent: str) -> Sequence[Transition]:
        """Safe on any thread."""
        return tuple(self._by_agent.get(agent, ()))

    def add(self, agent: str, transition: Transition) -> bool:
        """False if that is how the agent already stood."""
        known = self._by_agent.setdefault(agent, [])
        if known and (known[-1].state, known[-1].reason) == (transition.state, transition.reason):
            return False
        known.append(transition)
        if len(known) > _KEPT:
            self._by_agent[agent] = _thinned(known)
        return True

    def keep_only(self, agents: Iterable[str]) -> None:
        self._by_agent = {agent: self._by_agent[agent] for agent in agents if agent in self._by_agent}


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
