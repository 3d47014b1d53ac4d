"""Each agent's recent changes of state, by its id."""

import struct
from collections.abc import Iterable, Sequence

from panewatch.model import REASONS, State, Transition

# The last hour is kept whole, so that the times which are summed from it are true.
WHOLE_SECONDS = 3600.0
_FEWEST_KEPT = 500
# More than five changes a second for an hour. It only bounds what a clock gone wrong can cost.
_MOST = 20_000
_TRIMMED_EVERY = 64
# A busy agent changes state every few seconds, so each transition is packed: its time, and an index into the kinds.
_PACKED = struct.Struct("<dH")


class TransitionLog:
    def __init__(self, saved: Iterable[tuple[str, Transition]]) -> None:
        self._kinds = [(state, reason) for state in State for reason in (None, *REASONS.get(state, ()))]
        self._by_agent: dict[str, bytearray] = {}
        for agent, transition in saved:
            self.add(agent, transition)

    def of(self, agent: str) -> Sequence[Transition]:
        """Safe on any thread."""
        packed = bytes(self._by_agent.get(agent, b""))
        return [Transition(at, *self._kinds[kind]) for at, kind in _PACKED.iter_unpack(packed)]

    def add(self, agent: str, transition: Transition) -> bool:
        """False if that is how the agent already stood."""
        if (named := (transition.state, transition.reason)) not in self._kinds:
            self._kinds.append(named)
        kind, known = self._kinds.index(named), self._by_agent.setdefault(agent, bytearray())
        if known and _PACKED.unpack_from(known, -_PACKED.size)[1] == kind:
            return False
        known += _PACKED.pack(transition.at, kind)
        count = len(known) // _PACKED.size
        if count > _FEWEST_KEPT and not count % _TRIMMED_EVERY:
            self._by_agent[agent] = _trimmed(known, transition.at)
        return True

    def keep_only(self, agents: Iterable[str]) -> None:
        self._by_agent = {agent: self._by_agent[agent] for agent in agents if agent in self._by_agent}


def _trimmed(known: bytearray, now: float) -> bytearray:
    """Drops the oldest. One may go once the next, too, is over an hour old."""
    count, first = len(known) // _PACKED.size, 0
    while (
        count - first > _FEWEST_KEPT and _PACKED.unpack_from(known, (first + 1) * _PACKED.size)[0] < now - WHOLE_SECONDS
    ):
        first += 1
    return known[max(first, count - _MOST) * _PACKED.size :]
