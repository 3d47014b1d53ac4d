"""Finds which of Alertmanager's alerts report a need that this exporter sees for itself."""

import re
import socket
import time
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from panewatch.config.settings import Settings
from panewatch.model import NEED_KINDS, REASONS, Agent, Snapshot, State
from panewatch.server.alerts.payload import Alert
from panewatch.server.hosts.state import FollowedHost, Hosts
from panewatch.server.notifications.host_notices import grace_seconds, outage_key
from panewatch.server.web.loopback import is_loopback

# The alerts that report needs, with the kinds that each may stand for when it has no annotation `kind`.
_KINDS_BY_ALERT = {
    "AgentWaiting": REASONS[State.WAITING],
    "AgentStuck": ("unfinished", "stalled", "looping"),
    "AgentError": ("error", "limit"),
    "UsageLimitReached": ("limit",),
    "AgentCrashed": ("crashed",),
    "AgentIdle": ("asked", "blocked"),
    "AgentComplete": ("review",),
}
# The alerts that report what a host's own status does.
_ABOUT_A_HOST = ("PanewatchDown", "PanewatchStale", "TmuxUnreachable")


class Overlap(NamedTuple):
    kinds: tuple[str, ...]  # of the needs that such an alert reports; none if it is about something else
    is_ours: bool  # it is about agents that this exporter watches
    need_ids: tuple[str, ...]  # the open needs that it reports, or the key of a host's outage


def overlap_of(alert: Alert, snapshot: Snapshot, settings: Settings, hosts: Hosts | None = None) -> Overlap:
    hosts = hosts or Hosts()
    host = hosts.followed.get(alert.labels.get("instance", ""))
    if host and (alert.host or alert.name == "PanewatchDown"):
        return _overlap_on(host, alert, settings)
    if not (kinds := _kinds_of(alert)):
        return Overlap(kinds, False, ())
    open_needs = (agent.need.id for agent in snapshot.agents.values() if agent.need)
    # An id is the same under any `instance`, and tells a need from the agent's next one.
    if (need_id := alert.annotations.get("need", "")) in open_needs:
        return Overlap(kinds, True, (need_id,))
    is_own = is_own_instance(alert.labels.get("instance", ""), settings)
    agents = _agents_of(alert, snapshot, hosts) if is_own and not need_id else []
    need_ids = {agent.need.id: None for agent in agents if agent.need and agent.need.kind in kinds}
    # A need may end while its alert is on the way, and a crashed agent then leaves the snapshot.
    is_ours = bool(agents) or (is_own and bool(snapshot.taken_at) and is_about_one_need(alert))
    return Overlap(kinds, is_ours, tuple(need_ids))


def _overlap_on(host: FollowedHost, alert: Alert, settings: Settings) -> Overlap:
    if alert.name in _ABOUT_A_HOST:
        if host.view.is_in_doubt:
            return Overlap((), True, (outage_key(host.name),))
        is_just_back = alert.name == "PanewatchDown" and time.time() - host.since < grace_seconds(settings)
        return Overlap((), is_just_back or host.status == "duplicate", ())
    if not (kinds := _kinds_of(alert)) or not is_about_one_need(alert):
        return Overlap(kinds, False, ())
    need_id, records = alert.annotations.get("need"), [agent.record for agent in host.agents.values()]
    current = (record.need for record in records if record.need and not record.out_of_date)
    need_ids = tuple({each.id: None for each in current if (each.id == need_id if need_id else each.kind in kinds)})
    if need_ids or host.status == "up":
        return Overlap(kinds, True, need_ids)
    # Prometheus may see a host that this exporter cannot.
    return Overlap(kinds, False, (need_id,) if need_id else ())


def far_need_id(alert: Alert) -> str:
    """Returns the id of the need that an alert about a followed host reports, or else nothing."""
    return alert.annotations.get("need", "") if alert.host and _kinds_of(alert) else ""


def is_about_one_need(alert: Alert) -> bool:
    """Returns whether its annotations say so. A tmux server's death is one need, though its alert gives no id."""
    return bool(alert.annotations.get("need")) or alert.annotations.get("kind") == "crashed"


def is_wanted_on_channels(alert: Alert, settings: Settings) -> bool:
    """Applies `kinds` to an alert about another host's agent, as it is applied to this host's needs."""
    kinds, reason = _kinds_of(alert), alert.annotations.get("reason")
    if alert.labels.get("severity") == "none" or (alert.name == "AgentIdle" and reason == "idle"):
        return False
    if not kinds:
        return True
    kind = "limit" if reason == "rate_limit" else reason
    return any(each in settings.notifications.kinds for each in ((kind,) if kind in kinds else kinds))


def _kinds_of(alert: Alert) -> tuple[str, ...]:
    kinds, kind = _KINDS_BY_ALERT.get(alert.name, ()), alert.annotations.get("kind", "")
    return (kind,) if kinds and kind in NEED_KINDS else kinds


def _agents_of(alert: Alert, snapshot: Snapshot, hosts: Hosts) -> list[Agent]:
    if alert.agent:
        return [agent] if (agent := snapshot.agents.get(alert.agent.casefold())) else []
    if alert.name != "UsageLimitReached":
        return [agent for agent in snapshot.agents.values() if agent.lost_server]
    # It covers every host of a job, so it is ours only if all of its agents are. Older rules count them in the summary.
    far = (agent.as_agent() for agent in hosts.agents() if not agent.record.out_of_date)
    agents = [agent for agent in (*snapshot.agents.values(), *far) if agent.need and agent.need.kind == "limit"]
    count = re.search(r"\d{1,9}", alert.annotations.get("agents") or alert.summary)
    return [] if count and int(count[0]) > len(agents) else agents


def is_own_instance(instance: str, settings: Settings) -> bool:
    """A label that cannot be placed counts as another host's, since a repeat does less harm than a silence."""
    if not instance:
        return True
    if settings.notifications.instance:
        return instance == settings.notifications.instance
    try:
        address = urlsplit(f"//{instance}")
        host, port = address.hostname or "", address.port
    except ValueError:
        return False
    # Another port on loopback is a second exporter, or a tunnel to another host.
    if port not in (None, settings.address[1]):
        return False
    name = socket.gethostname().lower()
    names = (name, name.partition(".")[0], settings.address[0].lower(), "host.docker.internal")
    interfaces = (each.address for addresses in psutil.net_if_addrs().values() for each in addresses)
    return host in names or is_loopback(host) or host in interfaces
