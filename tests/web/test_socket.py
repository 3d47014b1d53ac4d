import aiohttp
import pytest

from panewatch.model import Counters, Progress, Said
from tests.support.simulation import Simulation
from tests.support.waiting import until
from tests.web.served import Listener, agent


def bulky(number):
    """About 200 KB of message."""
    return agent("a", model="m" * 200_000, counters=Counters(files_read=number))


@pytest.mark.parametrize("path", ["/", "/ws"])
def test_a_snapshot_and_then_each_change(served, path):
    served.publish(agent("a"))
    with Listener(served.url + path) as listener:
        assert listener.next() == {"type": "snapshot", "agents": served.request("/api/agents").json}
        for changed in (
            agent("a", "waiting", "plan"),
            agent("a", "waiting", "plan", progress=Progress("todo", 0.5, 1, 1)),
            agent("a", "waiting", "plan", progress=Progress("todo", 0.5, 1, 1), counters=Counters(files_read=1)),
        ):
            served.publish(changed)
            assert listener.next() == {"type": "agent", "agent": "a", **served.request("/api/agents/a").json}
        served.publish()
        assert listener.next() == {"type": "removed", "agent": "a", "state": "waiting"}


def test_what_the_api_does_not_show_is_no_message(served):
    served.publish(agent("a"))
    with Listener(served.url) as listener:
        listener.next()
        listener.say("anything")
        served.publish(agent("a", last_activity=5, evidence=("spinner",), watched=True))
        served.hub.publish(served.hub.snapshot, [Said(agent("a"), "answer", "private", 1.0, "1")])
        served.publish(agent("a", "idle"))
        assert listener.next()["state"] == "idle"


def test_a_reader_that_stops_is_dropped_and_the_others_miss_nothing(served):
    with Listener(served.url) as stalled, Listener(served.url) as keen:
        keen.next(), stalled.next()
        assert served.metric("panewatch_websocket_clients") == 2
        for number in range(150):
            served.publish(bulky(number))
            assert keen.next()["indicators"]["filesRead"] == number
        until(lambda: served.metric("panewatch_websocket_clients") == 1, "the stalled reader to be dropped")
    until(lambda: served.metric("panewatch_websocket_clients") == 0, "the last reader to leave")


def test_publishing_does_not_wait_for_the_event_loop(served):
    with Listener(served.url) as listener:
        listener.next()
        with served.frozen():
            for number in range(50):
                served.publish(agent("a", counters=Counters(files_read=number)))
        assert [listener.next()["indicators"]["filesRead"] for _ in range(50)] == list(range(50))


def test_a_thousand_agents_may_all_change_at_once(served):
    names = [f"agent-{number}" for number in range(1000)]
    served.publish(*map(agent, names))
    with Listener(served.url) as listener:
        assert len(listener.next()["agents"]) == 1000
        served.publish(*(agent(name, "idle") for name in names))
        assert [listener.next()["agent"] for _ in names] == names


def test_stopping_says_goodbye_and_waits_for_no_one(served):
    with Listener(served.url) as stalled:
        stalled.next()
        for number in range(18):
            served.publish(bulky(number))
        with Listener(served.url) as keen:
            keen.next()
            served.stop()
            assert keen.frame().data == aiohttp.WSCloseCode.GOING_AWAY


def test_a_plain_request_is_told_what_this_is(served):
    reply = served.request("/ws")
    assert reply.status == 426 and "WebSocket" in reply.json["error"]


def test_a_subscriber_follows_a_real_pane_through_a_dialog_and_renames(tmux, home):
    with Simulation(tmux, home) as simulation, simulation.exporter() as exporter, Listener(exporter.url) as listener:
        assert listener.next() == {"type": "snapshot", "agents": []}
        states = {}

        def follow_until(expected):
            while states != expected:
                message = listener.next()
                if message["type"] == "removed":
                    del states[message["agent"]]
                else:
                    states[message["agent"]] = message["state"]

        simulated = simulation.start("api")
        follow_until({"api": "idle"})
        simulated.prompt()
        simulated.call("Bash", "make deploy", ask=True)
        follow_until({"api": "waiting"})
        for name in ("API", "team/api"):
            tmux("set-option", "-p", "-t", exporter.json("/api/agents/api")["pane"], "@panewatch-name", name)
            follow_until({name: "waiting"})
        assert exporter.json("/api/agents/team/api/transitions")[-1]["reason"] == "permission"
