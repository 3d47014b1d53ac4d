"""Decides what to tell of other hosts: their agents' needs, and that a host is out of reach."""

from collections.abc import Container, Iterator

from panewatch.config.settings import Settings
from panewatch.model import Agent, Need
from panewatch.printable import cut
from panewatch.server.hosts.state import Hosts
from panewatch.server.notifications.message import Notice

SHORTEST_GRACE_SECONDS = 10.0


def outage_key(host: str) -> str:
    """The key of a host's outage in the history of what was sent."""
    return f"host {host}"


def grace_seconds(settings: Settings) -> float:
    """How long a host must be out of reach before that is told, and back before a next time is."""
    return max(3 * settings.notify_after, SHORTEST_GRACE_SECONDS)


def outages(hosts: Hosts) -> Iterator[tuple[str, Notice]]:
    for view in (host.view for host in hosts.followed.values()):
        if view.is_in_doubt:
            detail = f"You may not hear of its agents' needs. {cut(view.detail or '', 500)}".strip()
            yield outage_key(view.name), Notice("", f"The host {view.summary}", detail)


def far_needs(hosts: Hosts, kinds: Container[str]) -> Iterator[tuple[Need, list[Agent], bool]]:
    """Yields each need of those kinds, its agents, and whether it is known to be open still."""
    for having in hosts.needs().values():
        if not (detail := having[0].record.need_detail) or detail.kind not in kinds:
            continue
        agents = [each.as_agent() for each in having]
        if need := agents[0].need:
            yield need, agents, not all(each.record.out_of_date for each in having)
