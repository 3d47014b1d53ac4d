"""Decides what is to be told, and when. It does no I/O, and is given the time."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from panewatch.config.settings import Settings
from panewatch.model import Agent, Need, Snapshot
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
        """Makes a need due at once, because Alertmanager has reported it."""
        self._hastened.add(need_id)

    def pending(
        self,
        snapshot: Snapshot,
        alerts: Mapping[str, FiringAlert],
        wall: float,
        now: float,
        warnings: Iterable[tuple[str, Notice]] = (),
    ) -> list[Pending]:
        """Returns all that is unseen, most urgent first, whether or not it is due or has been sent."""
        after, config = self.settings.notify_after, self.settings.notifications
        is_fresh = not snapshot.is_overdue(wall, self.settings.poll_interval)
        timers, pending = {}, []
        for need, agents in snapshot.needs():
            timer = self._timers.get(need.id) or _Timer(now, now + min(max(need.since + after - wall, 0.0), after))
            timer = timers[need.id] = timer._replace(due=min(timer.due, now)) if need.id in self._hastened else timer
            if is_fresh and self._is_wanted(need, agents, snapshot):
                due = timer.due + ON_SHOW_SECONDS * any(agent.watched for agent in agents)
                notice = notice_of(need, agents, private_text=config.private_text)
                pending.append(Pending(need.id, notice, timer.appeared, due))
        relayed = (
            (key, Notice(each.agent, each.headline, each.detail, link=each.link)) for key, each in alerts.items()
        )
        for key, notice in (*relayed, *warnings):
            timers[key] = self._timers.get(key) or _Timer(now, now)
            pending.append(Pending(key, notice, *timers[key]))
        self._timers = timers
        self._hastened.clear()
        return pending

    def _is_wanted(self, need: Need, agents: Sequence[Agent], snapshot: Snapshot) -> bool:
        # One server that hangs makes the snapshot stale, but what it says of the other servers still holds.
        is_out_of_sight = all(snapshot.servers.get(agent.place.socket) == "hung" for agent in agents)
        is_seen = any(agent.need_is_seen for agent in agents)
        return need.kind in self.settings.notifications.kinds and not is_seen and not is_out_of_sight


def next_batch(unsent: Sequence[Pending], now: float) -> list[Pending]:
    """Returns what is due, or nothing while a storm is still gathering."""
    due = [each for each in unsent if each.due <= now]
    if due and now - min(each.due for each in due) < _LONGEST_WAIT_SECONDS:
        near = [each for each in unsent if each.due <= now + _GATHER_SECONDS]
        if len(near) > len(due) or now - max(each.appeared for each in near) < _SETTLE_SECONDS:
            return []
    return due
