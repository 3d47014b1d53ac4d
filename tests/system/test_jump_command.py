"""The line that the page and the alerts give for pasting, in real terminals."""

import shlex

import pytest

from panewatch.model import Place
from tests.support.terminal import Terminal, attached
from tests.support.tmux import Tmux
from tests.support.waiting import until

SHELLS = ["sh", "bash"]


@pytest.fixture
def server(home):
    """Its socket has an awkward name, and is known to panewatch through a link."""
    (home / "it's a, $dir").mkdir()
    (home / "link $x's").symlink_to(home / "it's a, $dir")
    server = Tmux(home / "it's a, $dir/s")
    yield server
    server.close()


@pytest.fixture
def target(server, home):
    pane = server.session("agent", "cat")
    server("split-window", "-t", pane, "cat", ";", "new-window", "-t", "agent:", "cat")
    return Place(str(home / "link $x's/s"), "agent", "w", pane)


@pytest.fixture
def bystander(server, target, home):
    """Another terminal on the same server, which must stay where it is."""
    pane = server.session("other", "cat")
    with attached(server, "other", home / "bystander.sock") as terminal:
        yield
        assert shown(server)[terminal.tty] == pane


def shown(server):
    return dict(line.split() for line in server("list-clients", "-F", "#{client_tty} #{pane_id}").splitlines())


@pytest.mark.parametrize("shell", SHELLS)
def test_outside_tmux_this_terminal_attaches(server, target, bystander, home, shell):
    with Terminal(home / "terminal.sock", [shell, "-c", target.jump_command]) as terminal:
        until(lambda: shown(server).get(terminal.tty) == target.pane, lambda: terminal.screen)


def test_inside_that_server_this_terminal_moves(server, target, bystander, home):
    server.session("mine")
    with attached(server, "mine", home / "terminal.sock") as terminal:
        terminal.press(target.jump_command, "Enter")
        until(lambda: shown(server).get(terminal.tty) == target.pane, lambda: terminal.screen)
        assert len(shown(server)) == 2


def test_inside_another_server_this_pane_attaches(server, target, bystander, tmux):
    pane = tmux.session("elsewhere", shlex.join(["env", "TERM=xterm", "sh", "-c", target.jump_command]))
    tty = tmux("display-message", "-p", "-t", pane, "#{pane_tty}")
    until(lambda: shown(server).get(tty) == target.pane, lambda: tmux("capture-pane", "-p", "-t", pane))


def test_a_terminal_that_cannot_attach_is_told_so_and_moves_no_other(target, bystander, home):
    with Terminal(home / "terminal.sock", ["env", "TERM=dumb", "sh", "-c", target.jump_command]) as terminal:
        assert "terminal" in terminal.until_shown("exit 1")
