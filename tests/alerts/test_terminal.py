"""What a person with a real tmux client sees and hears."""

import os
import random
import signal
from pathlib import Path

import pytest

from panewatch.server.alerts.terminal import show
from tests.alerts.parts import Terminal, Webhook, alert
from tests.support.tmux import Tmux
from tests.support.waiting import until

NEWER_TMUX = Path(__file__).parents[2] / ".tools" / "tmux-new" / "bin" / "tmux"


@pytest.fixture
def other_tmux(home):
    server = Tmux(home / "other.sock")
    server.session("other")
    yield server
    server.close()


def test_every_terminal_is_told_once_and_no_key_is_typed_or_lost(home, tmux, other_tmux):
    tmux.session("work", f"stty raw; touch {home}/ready; cat > {home}/keys")
    tmux.session("mail")
    until((home / "ready").exists)
    with (
        Webhook(home, [tmux.socket, other_tmux.socket]) as webhook,
        Terminal(tmux, "work") as work,
        Terminal(tmux, "mail") as mail,
        Terminal(other_tmux, "other") as other,
    ):
        for each in (alert(description="It asks."), alert(), alert(status="resolved"), alert("last", severity="info")):
            webhook.send(each)
            work.until_shown("panewatch: builder is waiting for you. It asks.")
        for terminal in (work, mail, other):
            terminal.until_shown("panewatch: last is waiting for you.")
            assert terminal.bells == 1
        work.type(b"x")
        assert until(lambda: (home / "keys").read_bytes()) == b"x"


def test_a_group_is_one_message_that_leads_with_the_worst(home, tmux):
    tmux.session("work")
    with Webhook(home, [tmux.socket]) as webhook, Terminal(tmux, "work") as terminal:
        webhook.send(*(alert(f"a{number}", severity="info") for number in range(29)), alert("worst"))
        terminal.until_shown("panewatch: worst is waiting for you (and 29 more).")
        assert terminal.bells == 1


def test_control_characters_and_long_text_cannot_steer_the_terminal(home, tmux):
    tmux.session("work")
    with Webhook(home, [tmux.socket]) as webhook, Terminal(tmux, "work") as terminal:
        webhook.send(alert("a\x1b]0;title\a\x00\nb", description="long " * 20_000))
        terminal.until_shown("a\ufffd]0;title\ufffd\ufffd b is waiting for you. long long")
        assert terminal.bells == 1


@pytest.mark.parametrize("program", ["tmux", NEWER_TMUX], ids=["system", "newer"])
def test_tmuxs_own_syntax_is_shown_as_text(home, monkeypatch, program):
    if program is NEWER_TMUX:
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    texts = [f"#(touch {home}/ran) #{{pid}} #S #[fg=red] ##[x] a##b ### 100% %d %% %", "ends;", "ends\\;", "ends#"]
    pieces = ["#", "##", "[", "]", "{", "}", "(", ")", "%", "H", ",", ";", "\\", "'", '"', "$", "~", "é"]
    seeded = random.Random(1)
    texts += ["".join(seeded.choices(pieces, k=60)) for _ in range(12)]
    tmux = Tmux(home / "tmux.sock", program)
    try:
        tmux.session("work")
        with Terminal(tmux, "work") as terminal:
            for text in texts:
                show(tmux.socket, f"panewatch: {text}", bell=False)
                terminal.until_shown(f"panewatch: {text}")
    finally:
        tmux.close()
    assert not (home / "ran").exists()


def test_servers_that_hang_or_are_gone_do_not_keep_it_from_the_rest(home, tmux, other_tmux):
    tmux.session("work")
    os.kill(other_tmux.pid, signal.SIGSTOP)
    sockets = [other_tmux.socket, str(home / "gone.sock"), tmux.socket]
    with Webhook(home, sockets) as webhook, Terminal(tmux, "work") as terminal:
        assert webhook.send(alert()) == {"firing": 1}
        terminal.until_shown("builder is waiting for you")
