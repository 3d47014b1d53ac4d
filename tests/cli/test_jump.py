import shlex

import pytest

from panewatch.model import NOWHERE, Place
from tests.support.exporter import PANEWATCH, panewatch
from tests.support.simulation import Simulation
from tests.support.terminal import Terminal, attached
from tests.support.tmux import Tmux
from tests.support.waiting import free_port, until
from tests.web.served import agent, serving


@pytest.fixture
def served(home, monkeypatch):
    with serving(home / "state") as serve:
        served = serve()
        monkeypatch.setenv("PANEWATCH_LISTEN", served.settings.listen)
        yield served


@pytest.fixture
def person(served, tmux, home):
    tmux.session("home")
    with attached(tmux, "home", home / "terminal.sock") as terminal:
        yield terminal


def seated(tmux, name, state, reason=None, **fields):
    """An agent whose pane is neither the active one of its window, nor in its session's current window."""
    pane = tmux.session(name, "cat")
    tmux("split-window", "-t", pane, "cat", ";", "new-window", "-a", "-t", f"={name}:", "cat")
    return agent(name, state, reason, place=Place(tmux.socket, name, "w", pane), **fields)


def shown(tmux, terminal):
    """The pane that the terminal's client shows."""
    clients = tmux("list-clients", "-F", "#{client_tty} #{pane_id}").splitlines()
    return dict(line.split() for line in clients).get(terminal.tty)


def until_at(tmux, terminal, wanted):
    until(lambda: shown(tmux, terminal) == wanted.place.pane, lambda: f"{wanted.name}, in\n{terminal.screen}")


def test_it_goes_to_the_most_urgent_or_the_named_and_types_nothing(served, tmux, person):
    busy, failed = seated(tmux, "Busy one", "working"), seated(tmux, "failed", "error", "auth")
    asking = seated(tmux, "asking", "waiting", "plan")
    served.publish(busy, failed, asking)
    assert panewatch("jump").stdout == "asking: waiting (plan)\n"
    assert shown(tmux, person) == asking.place.pane
    assert panewatch("jump", "BUSY ONE").returncode == 0
    assert shown(tmux, person) == busy.place.pane
    assert not any(tmux("capture-pane", "-p", "-t", each.place.pane).strip() for each in (busy, failed, asking))


def test_a_key_binding_goes_round_those_in_need(served, tmux, person):
    first, second = (seated(tmux, name, "waiting", "plan", since=since) for name, since in (("z", 1), ("a", 2)))
    served.publish(first, second, seated(tmux, "busy", "working"))
    tmux("bind-key", "j", "run-shell", f"{shlex.join(PANEWATCH)} jump --next --client '#{{client_name}}'")
    for expected in (first, second, first):
        person.press("C-b", "j")
        until_at(tmux, person, expected)
    assert "1" not in tmux("list-panes", "-a", "-F", "#{pane_in_mode}")


def test_of_two_clients_it_moves_the_one_that_it_was_typed_in(served, tmux, person, home):
    served.publish(asking := seated(tmux, "asking", "waiting", "plan"))
    other_pane = tmux.session("other")
    with attached(tmux, "other", home / "other.sock") as other:
        tmux("send-keys", "-t", "=home:", f"{shlex.join(PANEWATCH)} jump", "Enter")
        until_at(tmux, person, asking)
        assert shown(tmux, other) == other_pane


def test_it_crosses_to_another_server(served, tmux, person, home):
    second = Tmux(home / "it's; second.sock")
    try:
        served.publish(asking := seated(second, "asking", "waiting", "plan"))
        person.press(f"{shlex.join(PANEWATCH)} jump", "Enter")
        until_at(second, person, asking)
    finally:
        second.close()


def test_outside_tmux_it_attaches(served, tmux, home):
    served.publish(asking := seated(tmux, "asking", "waiting", "plan"))
    refused = panewatch("jump")
    assert refused.returncode == 1 and f"attach-session -t {asking.place.pane}" in refused.stderr
    with Terminal(home / "terminal.sock", [*PANEWATCH, "jump"]) as terminal:
        until_at(tmux, terminal, asking)


@pytest.mark.parametrize("redirection", ["", "| cat", "</dev/null"])
def test_outside_tmux_it_leaves_another_terminal_where_it_is(served, tmux, person, home, redirection):
    start = shown(tmux, person)
    served.publish(asking := seated(tmux, "asking", "waiting", "plan"))
    with Terminal(home / "outside.sock", ["sh", "-c", f"{shlex.join(PANEWATCH)} jump {redirection}"]) as terminal:
        until_at(tmux, terminal, asking)
        assert shown(tmux, person) == start


def test_it_calls_an_agent_that_merely_rests_idle(served, tmux, person):
    served.publish(seated(tmux, "resting", "stuck", "idle"))
    assert panewatch("jump", "resting").stdout == "resting: idle\n"


def test_the_pages_command_works_inside_tmux_and_outside(served, tmux, person, home):
    first, second = seated(tmux, "first", "idle"), seated(tmux, "second", "idle")
    served.publish(first, second)
    person.press(served.request("/api/agents/first").json["jumpCommand"], "Enter")
    until_at(tmux, person, first)
    person.press("C-b", "d")
    until(lambda: shown(tmux, person) is None, "the client to leave")
    with Terminal(home / "outside.sock", ["sh", "-c", served.request("/api/agents/second").json["jumpCommand"]]) as new:
        until_at(tmux, new, second)


def test_it_stays_put_when_there_is_nowhere_to_go(served, tmux, person):
    start, busy = shown(tmux, person), seated(tmux, "busy", "working")
    served.publish(busy)
    calm = panewatch("jump")
    assert (calm.returncode, calm.stdout) == (0, "No agent needs you.\n")
    assert "No agent is named 'nobody'. Use one of: busy." in panewatch("jump", "nobody").stderr
    assert "no tmux client at nowhere" in panewatch("jump", "busy", "--client", "nowhere").stderr
    served.publish(busy, age=600)
    assert "out of date" in panewatch("jump").stderr
    # Its pane's id has since gone to another session.
    served.publish(agent("gone", "exited", "crashed", place=Place(tmux.socket, "gone", "w", busy.place.pane)))
    assert "The pane of gone is gone" in panewatch("jump").stderr
    assert shown(tmux, person) == start


def test_it_needs_no_exporter(tmux, person, home):
    with Simulation(tmux, home) as simulation:
        simulation.start("resting")
        asking = simulation.start("asking")
        asking.prompt()
        asking.question()
        flags = [
            "--url",
            f"127.0.0.1:{free_port()}",
            "--tmux-socket",
            tmux.socket,
            "--claude-dir",
            simulation.claude_dir,
        ]
        assert panewatch("jump", *flags).stdout == "asking: waiting (question)\n"
        assert shown(tmux, person) == tmux("display-message", "-p", "-t", "=asking:", "#{pane_id}")


def test_a_background_session_in_no_pane_is_passed_over_or_its_command_is_given(served, tmux, person):
    hidden = agent("builder", "waiting", "plan", since=1, place=NOWHERE, open_command="claude attach 1a2b")
    served.publish(hidden, asking := seated(tmux, "asking", "waiting", "plan", since=2))
    assert panewatch("jump").returncode == 0
    assert shown(tmux, person) == asking.place.pane
    refused = panewatch("jump", "builder")
    assert (refused.returncode, refused.stderr.endswith("Open it with: claude attach 1a2b\n")) == (1, True)
