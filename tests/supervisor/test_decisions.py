import msgspec
import pytest
from msgspec.structs import replace

from panewatch.config.supervision import Nudge, Supervision
from panewatch.model import Counters, State
from panewatch.supervisor import auto_prompts
from panewatch.supervisor.directory import Directory
from panewatch.supervisor.pane import untypable
from panewatch.supervisor.routing import Recipient, Traffic, admit
from panewatch.supervisor.scan_report import report
from panewatch.supervisor.status import Escalation
from panewatch.supervisor.waits import blockages
from tests.supervisor.builders import NOW, agent, snapshot

CONFIG = Supervision()
WORKED = Counters(turns=1)


def test_the_order_of_the_round():
    fleet = snapshot(
        agent("gone-late", State.EXITED, reason="quit", since=NOW - 5),
        agent("gone-early", State.EXITED, reason="quit", since=NOW - 50),
        agent("active", last_activity=NOW - 29),
        agent("most-active", last_activity=NOW - 1),
        agent("silent", last_activity=NOW - 31),
        agent("most-silent", last_activity=NOW - 99, watched=True),
        agent("last", window_flags=frozenset({"last"})),
        agent("bell", window_flags=frozenset({"bell", "last"})),
    )
    found = report(fleet, (), (), CONFIG, NOW)
    order = ["bell", "last", "most-silent", "silent", "most-active", "active", "gone-early", "gone-late"]
    assert [visit.agent for visit in found.visits] == order
    assert [visit.agent for visit in found.visits if visit.left_alone] == ["most-silent"]
    assert found.text == "@PANEWATCH → @ADMIN: All clear. 8 agents checked."


def test_the_report_names_each_thing_once():
    fleet = snapshot(agent("qa\x1b", State.ERROR, reason="auth"), agent("fine"), servers={"/s": "hung"})
    escalations = [Escalation(1, "", "error", (), "again", NOW), Escalation(2, "", "cycle", (), "A\ncycle.", NOW)]
    assert report(fleet, escalations, (), Supervision(name="boss"), NOW).text.splitlines() == [
        "@BOSS → @ADMIN: [BELL] 3 things need you:",
        "- The tmux server at /s does not answer.",
        "- qa\ufffd has an error (auth), for 16 min.",
        "- A cycle.",
    ]


@pytest.mark.parametrize(
    ("sender", "to", "body", "traffic", "expected"),
    [
        ("a", "B", "x" * 4000, Traffic(9, 2), ("queued", None)),
        ("a", "later", "x", Traffic(), ("queued", None)),
        ("a", "admin", "x", Traffic(), ("delivered", "admin_message")),
        ("a", "panewatch", "x", Traffic(), ("delivered", "admin_message")),
        ("a", "nobody", "x", Traffic(), ("refused", "unknown_recipient")),
        ("a", "b", "x" * 4001, Traffic(), ("refused", "undelivered")),
        ("a", "other-client", "x", Traffic(), ("refused", "undelivered")),
        ("a", "remote", "x", Traffic(), ("refused", "undelivered")),
        ("a", "b", "x", Traffic(on_route=10), ("refused", "storm")),
        ("a", "b", "x", Traffic(broadcasts=3), ("refused", "storm")),
        ("a", "deploy", "x", Traffic(), ("needs_approval", None)),
        ("lead", "deploy", "x", Traffic(), ("queued", None)),
        ("intern", "b", "x", Traffic(), ("refused", None)),
        ("ADMIN", "deploy", "x", Traffic(99), ("queued", None)),
        ("ADMIN", "b", "x", Traffic(open=2000), ("refused", "storm")),
    ],
)
def test_admission(sender, to, body, traffic, expected):
    routes = [{"from": "lead", "action": "deliver"}, {"to": "@DEP*"}, {"from": "intern", "action": "refuse"}]
    config = msgspec.convert({"routes": routes, "agents": [{"name": "later", "dir": "/"}]}, Supervision)
    fleet = snapshot(agent("b"), agent("deploy"), agent("other-client", kind="codex"), agent("remote", pid=None))
    directory = Directory(fleet, config)
    recipient = Recipient(to, directory.for_person(to).agent, is_person=directory.is_person(to))
    admission = admit(None if sender == "ADMIN" else agent(sender), recipient, body, traffic, config)
    assert (admission.status, admission.escalation) == expected


def test_cycles_and_bottlenecks():
    waits = {"a": {"b"}, "b": {"c"}, "c": {"a", "z"}, "tail": {"a"}, "x": {"y", "z"}, "y": {"x", "z"}}
    found = [(each.reason, each.agents) for each in blockages(waits, CONFIG)]
    assert found == [("cycle", ["a", "b", "c"]), ("cycle", ["x", "y"]), ("bottleneck", ["z", "c", "x", "y"])]
    assert not list(blockages({"a": {"b", "c"}, "b": {"c"}}, CONFIG))


@pytest.mark.parametrize(
    ("subject", "beneath", "wanted"),
    [
        (agent(counters=WORKED), [], True),
        (agent(state=State.STUCK, reason="unfinished", counters=WORKED), [(State.IDLE, None)], True),
        (agent(counters=Counters()), [], False),
        (agent(reason="asked", counters=WORKED), [], False),
        (agent(reason="interrupted", counters=WORKED), [], False),
        (agent(state=State.STUCK, reason="idle", counters=WORKED), [(State.IDLE, "interrupted")], False),
        (agent(state=State.STUCK, reason="unfinished", counters=WORKED), [(State.IDLE, "asked")], False),
        (agent(state=State.STUCK, reason="stalled", counters=WORKED), [], False),
        (agent(state=State.COMPLETE, counters=WORKED), [], False),
        (agent(counters=WORKED, background_tasks=1), [], False),
    ],
)
def test_who_may_be_nudged(subject, beneath, wanted):
    for state, reason in beneath:
        subject = replace(subject, underlying_state=state, underlying_reason=reason)
    assert (auto_prompts.wanted_since("nudge", subject, NOW) is not None) == wanted


@pytest.mark.parametrize(("reset", "since"), [(NOW - 5, NOW - 5), (NOW + 5, None), (None, None)])
def test_continue_waits_for_a_known_reset(reset, since):
    assert (
        auto_prompts.wanted_since("continue", agent(state=State.ERROR, reason="rate_limit", limit_reset=reset), NOW)
        == since
    )


def test_a_chore_is_spaced_and_capped():
    timed, alerted = Nudge(prompt="go", limit=2), Nudge(prompt="go", limit=2, alerts=("AgentStuck",))

    def due(chore, idle, sent=(), alerts=()):
        return auto_prompts.is_due(chore, agent(), NOW - idle, [NOW - ago for ago in sent], alerts, NOW)

    assert due(timed, 600) and due(timed, 9000, [600]) and due(alerted, 1, alerts={"AgentStuck"})
    assert not any([due(timed, 599), due(timed, 9000, [599]), due(timed, 9000, [8000, 7000])])
    assert not any([due(alerted, 9000), due(alerted, 9000, alerts={"Other"}), due(timed, 1, alerts={"AgentStuck"})])
    assert not due(alerted, 9000, [8000, 7000], {"AgentStuck"})


def test_an_agent_that_goes_on_by_itself_gets_no_prompt():
    resting = {"underlying_state": State.IDLE, "counters": Counters(turns=1)}
    limited = {"state": State.ERROR, "reason": "rate_limit", "limit_reset": NOW - 5}
    for chore, fields in (("nudge", resting), ("continue", limited)):
        assert auto_prompts.wanted_since(chore, agent(**fields), NOW) is not None
        assert auto_prompts.wanted_since(chore, agent(**fields, wakes_at=NOW - 5), NOW) is None


def test_nothing_is_typed_for_a_background_session_since_its_pane_may_show_another():
    assert untypable(agent()) is None
    assert "background" in untypable(agent(open_command="claude attach 1a2b"))
