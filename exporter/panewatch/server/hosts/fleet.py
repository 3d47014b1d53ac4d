"""The lists that hold this exporter's own agents and needs together with those of other hosts."""

from collections.abc import Iterable
from typing import Any

import msgspec

from panewatch.model import NEED_KINDS, Snapshot
from panewatch.server.hosts.agents import FarAgent
from panewatch.server.hosts.state import Hosts
from panewatch.server.need_view import needs_of
from panewatch.server.view import AgentView, page_view_of, private_view_of, views_of


def all_views(snapshot: Snapshot, far: Iterable[FarAgent]) -> list[AgentView]:
    """Most urgent first."""
    return sorted([*views_of(snapshot), *(agent.view for agent in far)], key=lambda view: view.order)


def all_private_views(snapshot: Snapshot, far: Iterable[FarAgent]) -> list[dict[str, Any]]:
    return _in_order([*map(private_view_of, snapshot.agents.values()), *(agent.private_view for agent in far)])


def all_page_views(snapshot: Snapshot, far: Iterable[FarAgent]) -> list[dict[str, Any]]:
    far_views = (msgspec.to_builtins(agent.record) for agent in far)
    return _in_order([*map(page_view_of, snapshot.agents.values()), *far_views])


def all_needs(snapshot: Snapshot, hosts: Hosts) -> list[dict[str, Any]]:
    """Most urgent first, but those that may be out of date last."""
    needs = [*needs_of(snapshot), *hosts.need_views()]
    return sorted(needs, key=lambda need: (need["outOfDate"], NEED_KINDS.index(need["kind"]), need["since"]))


def _in_order(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(records, key=lambda record: msgspec.convert(record, AgentView).order)
