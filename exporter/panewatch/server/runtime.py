"""What a running exporter lends to each of its parts.

A part is a module with `install(app, runtime)`, which adds its routes, subscribes to the hub, registers its
`METRICS`, and ties anything that runs in the background to `app.cleanup_ctx`.
"""

import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry

from panewatch.config.load import ConfigSource, Loaded
from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.model import Transition
from panewatch.prices import PriceTable
from panewatch.server.health.heartbeat import Heartbeat
from panewatch.server.history.today import DayCost
from panewatch.server.hosts.state import Hosts
from panewatch.server.reload.status import ReloadStatus


class Reloadable(NamedTuple):
    """Where the exporter's settings came from."""

    source: ConfigSource
    loaded: Loaded  # at the start
    adjust: Callable[[Settings], Settings]  # what the command does to the settings that it has loaded


@dataclass
class Runtime:
    # Those in force. A reload replaces them, so a part that keeps a copy needs a reload listener.
    settings: Settings
    hub: Hub
    # The body of /metrics, in Prometheus's text format and in pieces. It takes CPU, so read it off the event loop.
    render_metrics: Callable[[], Iterable[bytes]]
    # An agent's recent transitions by name, oldest first. Held in memory.
    transitions: Callable[[str], Sequence[Transition]]
    # Ends the need with that id, in the next poll.
    dismiss: Callable[[str], None]
    # Notes in the next poll that the person has had the need with that id before them.
    mark_seen: Callable[[str], None]
    registry: CollectorRegistry = field(default_factory=CollectorRegistry)
    # Called on the event loop with each alert that has newly begun to fire, as Alertmanager sent it.
    alert_listeners: list[Callable[[Mapping[str, Any]], None]] = field(default_factory=list)
    heartbeat: Heartbeat = field(default_factory=Heartbeat)
    # Under `up`, whether each link between a scrape and the webhook works, as far as that is known.
    alert_links: dict[str, bool] = field(default_factory=dict)
    # Its first use may block while the list loads, so use it off the event loop.
    prices: PriceTable = field(default_factory=lambda: PriceTable({}))
    # Gives None until today's cost is known.
    today_cost: Callable[[], DayCost | None] = lambda: None
    config: Reloadable | None = None
    # Awaited after each attempt to reload the config, good or bad.
    reload_listeners: list[Callable[[ReloadStatus], Awaitable[None]]] = field(default_factory=list)
    # By this, another exporter tells that two of its hosts are one, or that one is itself.
    exporter_id: str = field(default_factory=lambda: secrets.token_hex(8))
    # Other machines' agents are never in the hub, so neither the metrics nor the supervisor can meet one.
    hosts: Hosts = field(init=False)

    def __post_init__(self) -> None:
        self.hosts = Hosts(self.settings, lambda name: name in self.hub.snapshot.agents)

    @property
    def config_file(self) -> str:
        return str(self.config.source.file) if self.config else ""
