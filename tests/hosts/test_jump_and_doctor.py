"""`jump` and `doctor` with an agent on another machine, through a real sshd."""

import shlex
from types import SimpleNamespace

import pytest

from tests.support.doctor import has
from tests.support.exporter import PANEWATCH, Exporter, panewatch
from tests.support.simulation import Simulation
from tests.support.sshd import Sshd
from tests.support.terminal import Terminal, attached
from tests.support.tmux import Tmux
from tests.support.waiting import free_port, until


@pytest.fixture
def far(home, monkeypatch):
    """A machine with an agent at a dialog, and a tmux socket whose name means something to a shell."""
    (folder := home / "far").mkdir()
    tmux = Tmux(folder / "it's; $far.sock")
    with Sshd(home / "sshd") as sshd, Simulation(tmux, folder) as simulation:
        try:
            monkeypatch.setenv("PATH", sshd.env["PATH"])
            simulation.start("asking").call("Bash", "make db-reset", ask=True)
            with simulation.exporter() as exporter:
                host = f"--host=build={sshd.address(exporter.state_dir)}"
                yield SimpleNamespace(sshd=sshd, tmux=tmux, exporter=exporter, host=host)
        finally:
            tmux.close()


def clients_of(tmux):
    return tmux("list-clients", "-F", "#{session_name}").split()


def test_jump_logs_in_there_and_comes_back(far, tmux, home):
    tmux.session("home")
    with Exporter(home / "near", tmux.socket, home / "claude", far.host) as near:
        until(lambda: [each["name"] for each in near.json("/api/agents") if each["needsPerson"]] == ["build/asking"])
        jump = [*PANEWATCH, "jump", "--url", near.url]

        with Terminal(home / "outside.sock", jump) as terminal:
            terminal.until_shown("make db-reset")
            terminal.press("C-b", "d")
            terminal.until_shown("exit 0")

        with attached(tmux, "home", home / "inside.sock") as person:
            person.press(f"{shlex.join(jump)} build/asking", "Enter")
            person.until_shown("make db-reset")
            assert (clients_of(far.tmux), clients_of(tmux)) == (["asking"], [])
            person.press("C-b", "d")
            until(lambda: clients_of(tmux) == ["home"])

            far.sshd.cut()
            until(lambda: near.json("/api/hosts")[0]["status"] == "away")
            refused = panewatch("jump", "--url", near.url)
            assert refused.returncode == 1 and "build is away" in refused.stderr
            panewatch("jump", "--url", near.url, "build/asking", check=True)
            person.until_shown("Press Enter to go back.")
            person.press("Enter")
            until(lambda: clients_of(tmux) == ["home"])


def test_doctor_tries_a_host_itself_or_asks_the_exporter(far, tmux, home):
    tmux.session("home")
    nowhere = f"--host=gone=ssh://far/{home}/nothing"
    alone = panewatch("doctor", "--listen", f"127.0.0.1:{free_port()}", far.host, nowhere)
    assert has(alone.stdout, "ok", "build can be reached"), alone.stdout
    assert has(alone.stdout, "fail", "gone cannot be reached.*no panewatch token") and alone.returncode == 1

    with Exporter(home / "near", tmux.socket, home / "claude", far.host, nowhere) as near:
        until(lambda: [each["status"] for each in near.json("/api/hosts")] == ["up", "away"])
        report = panewatch("doctor", "--url", near.url, "--state-dir", near.state_dir).stdout
    assert "Notifications" in report and "Notifications" in alone.stdout
    assert has(report, "ok", "build is connected, with 1 agent"), report
    assert has(report, "note", "Answering is off on build") and has(report, "fail", "gone is away")
