from prometheus_client import CollectorRegistry

from panewatch.hub import Hub
from panewatch.model import Agent, Need, NeedEnded, Place, Snapshot, State
from panewatch.server.metrics.waits import Waits


def test_the_longest_wait_is_exact_counts_open_needs_and_is_kept_for_two_minutes():
    hub, registry, now = Hub(), CollectorRegistry(), 1000.0
    Waits(hub, registry, lambda: now)

    def longest(kind):
        return registry.get_sample_value("panewatch_need_longest_wait_seconds", {"kind": kind})

    place, still_open = Place("/tmux", "work", "", "%1"), Need("c", "plan", 990)
    agent = Agent(name="api", kind="claude", place=place, state=State.WAITING, since=990, need=still_open)
    # The first ended while the exporter was down, and is only now seen to have.
    ended = [
        NeedEnded(Need("a", "permission", 100), "moved_on", 137.5),
        NeedEnded(Need("b", "permission", 997), "moved_on", 1000),
    ]
    hub.publish(Snapshot(agents={"api": agent}), ended)
    assert [longest(kind) for kind in ("permission", "plan", "review")] == [37.5, 10, 0]
    assert registry.get_sample_value("panewatch_need_wait_seconds_sum", {"kind": "permission"}) == 40.5
    now += 119
    assert [longest("permission"), longest("plan")] == [37.5, 129]
    now += 2
    assert [longest("permission"), longest("plan")] == [0, 131]
