"""Decides what is to be told, and when. It does no I/O, and is given the time."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from panewatch.config.settings import Settings
from panewatch.model import NEED_KINDS, Agent, Need, Snapshot
from panewatch.server.hosts.state import Hosts
from panewatch.server.notifications.host_notices import far_needs, grace_seconds, outages
from panewatch.server.notifications.message import Notice, notice_of
from panewatch.storage.notifications import FiringAlert

# A pane on show may have nobody in front of it, so it puts a notification off only by this much.
ON_SHOW_SECONDS = 60.0
# A message waits until nothing new has come for this long,
_SETTLE_SECONDS = 3.0
# and for what will be due within this time,
_GATHER_SECONDS = 10.0
# but in all no longer than this after its first part was due.
_LONGEST_WAIT_SECONDS = 20.0


class Pending(NamedTuple):
    """A need, a usage warning or an alert that the person should hear of. Its times are on the monotonic clock."""

    key: str
    notice: Notice
    appeared: float
    due: float


class _Timer(NamedTuple):
    appeared: float
    due: float


class Schedule:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._timers: dict[str, _Timer] = {}
        self._hastened: set[str] = set()

    def hasten(self, need_id: str) -> None:
        """Makes a need or a host's outage due at once, because Alertmanager has reported it."""
        self._hastened.add(need_id)

    def pending(
        self,
        snapshot: Snapshot,
        alerts: Mapping[str, FiringAlert],
        wall: float,
        now: float,
        warnings: Iterable[tuple[str, Notice]] = (),
        hosts: Hosts | None = None,
    ) -> list[Pending]:
        """Returns all that is unseen, most urgent first, whether or not it is due or has been sent."""
        after, config = self.settings.notify_after, self.settings.notifications
        hosts, timers, pending = hosts or Hosts(), {}, []
        # Most needs of a large fleet are reviews, which are not told. They matter only if an alert has the key of one.
        kinds = NEED_KINDS if alerts else config.kinds
        needs = [*self._own_needs(snapshot, wall, kinds), *far_needs(hosts, kinds)]
        for need, agents, is_in_sight in sorted(
            needs, key=lambda each: (NEED_KINDS.index(each[0].kind), each[0].since)
        ):
            timer = self._timers.get(need.id) or _Timer(now, now + min(max(need.since + after - wall, 0.0), after))
            timer = timers[need.id] = timer._replace(due=min(timer.due, now)) if need.id in self._hastened else timer
            if is_in_sight and need.kind in config.kinds and not any(agent.need_is_seen for agent in agents):
                due = timer.due + ON_SHOW_SECONDS * any(agent.watched for agent in agents)
                notice = notice_of(need, agents, private_text=config.private_text)
                pending.append(Pending(need.id, notice, timer.appeared, due))
        for key, notice in outages(hosts):
            timer = self._timers.get(key) or _Timer(now, now + grace_seconds(self.settings))
            timers[key] = timer._replace(due=min(timer.due, now)) if key in self._hastened else timer
            pending.append(Pending(key, notice, *timers[key]))
        # An alert about a host that was out of sight has the key of its need, which stands for it once it is in sight.
        in_sight = {need.id for need, _, is_in_sight in needs if is_in_sight}
        relayed = (
            (key, Notice(each.agent, each.headline, each.detail, link=each.link))
            for key, each in alerts.items()
            if key not in in_sight
        )
        for key, notice in (*relayed, *warnings):
            timers[key] = self._timers.get(key) or _Timer(now, now)
            pending.append(Pending(key, notice, *timers[key]))
        self._timers = timers
        self._hastened.clear()
        return pending

    def _own_needs(
        self, snapshot: Snapshot, wall: float, kinds: Container[str]
    ) -> Iterator[tuple[Need, list[Agent], bool]]:
        """Yields each need, its agents, and whether it is known to be open still."""
        is_fresh = not snapshot.is_overdue(wall, self.settings.poll_interval)
        for need, agents in snapshot.needs(kinds):
            # One server that hangs makes the snapshot stale, but what it says of the other servers still holds.
            is_hung = all(snapshot.servers.get(agent.place.socket) == "hung" for agent in agents)
            yield need, agents, is_fresh and not is_hung


def next_batch(unsent: Sequence[Pending], now: float) -> list[Pending]:
    """Returns what is due, or nothing while a storm is still gathering."""
    due = [each for each in unsent if each.due <= now]
    if due and now - min(each.due for each in due) < _LONGEST_WAIT_SECONDS:
        near = [each for each in unsent if each.due <= now + _GATHER_SECONDS]
        if len(near) > len(due) or now - max(each.appeared for each in near) < _SETTLE_SECONDS:
            return []
    return due
