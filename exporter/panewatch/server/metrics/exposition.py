"""Renders /metrics.

prometheus-client would take half a second for a thousand agents. Most of them stand still between two scrapes, so each
agent's lines are kept until its record changes. Everything else goes through the library.
"""

import threading
import time
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics, generate_latest

from panewatch.hub import Hub
from panewatch.model import Agent, Snapshot
from panewatch.printable import printable
from panewatch.server.metrics.catalogue import AGENT_METRICS, EXPORTER_METRICS, NEED_SECONDS, STATE_SECONDS, Exporter
from panewatch.server.metrics.family import Family, FamilyCollector

_MOVING = [AGENT_METRICS.index(family) for family in (STATE_SECONDS, NEED_SECONDS)]


class Exposition:
    def __init__(self, hub: Hub, registry: CollectorRegistry, poll_interval: float) -> None:
        self._hub, self._registry, self._interval = hub, registry, poll_interval
        self._rendered: dict[str, tuple[Agent, list[bytes]]] = {}
        self._lock = threading.Lock()
        registry.register(FamilyCollector(EXPORTER_METRICS, self._exporter))
        disable_created_metrics()  # type: ignore[no-untyped-call]
        ProcessCollector(registry=registry)

    def render(self) -> Iterator[bytes]:
        """In pieces, since a whole scrape of a large fleet is several megabytes that the allocator would keep."""
        with self._lock:
            rendered = self._agent_lines(self._hub.snapshot)
        for place, family in enumerate(AGENT_METRICS):
            if samples := b"".join([lines[place] for lines in rendered]):
                yield f"# HELP {family.name} {family.help}\n# TYPE {family.name} {family.type}\n".encode()
                yield samples
        yield generate_latest(self._registry)

    def _exporter(self) -> Exporter:
        snapshot, now = self._hub.snapshot, time.time()
        return Exporter(snapshot, self._hub.jobs, snapshot.is_stale(now, self._interval), now)

    def _agent_lines(self, snapshot: Snapshot) -> list[list[bytes]]:
        """For each agent, its lines of each family."""
        before, self._rendered, clock, rendered = self._rendered, {}, snapshot.clock, []
        for key, agent in sorted(snapshot.agents.items()):
            kept, lines = before.pop(key, (None, []))
            if kept is not agent:
                lines = [b"" if place in _MOVING else _lines(each, agent) for place, each in enumerate(AGENT_METRICS)]
            self._rendered[key] = (agent, lines)
            now = replace(agent, state_seconds=agent.state_seconds_at(clock), need_seconds=agent.need_seconds_at(clock))
            rendered.append(lines := [*lines])
            for place in _MOVING:
                lines[place] = _lines(AGENT_METRICS[place], now)
        return rendered


def _lines(family: Family[Agent], agent: Agent) -> bytes:
    start = f"{family.name}{{{_labels(('agent',), (agent.name,))[1:]}"
    names = family.labels
    return "".join(
        [f"{start}{_labels(names, values)}}} {round(number, 9)}\n" for values, number in family.samples(agent)]
    ).encode()


@lru_cache(maxsize=4096)
def _labels(names: tuple[str, ...], values: tuple[str, ...]) -> str:
    escaped = (printable(value).replace("\\", "\\\\").replace('"', '\\"') for value in values)
    return "".join(f',{name}="{value}"' for name, value in zip(names, escaped, strict=True))
