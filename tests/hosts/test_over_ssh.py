"""Two exporters with a real sshd between them: answers, a link that is cut in mid-answer, and the way to the pane."""

import contextlib
import json
import socket
import subprocess

from playwright.sync_api import expect

from tests.notifications.listener import ask_permission
from tests.supervisor.supervised import Supervised
from tests.support.exporter import PANEWATCH
from tests.support.simulation import Simulation
from tests.support.sshd import Sshd
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.web.browser import chromium, strict_page
from tests.web.pages import PHONE, button, row


def until_host(near, status):
    until(
        lambda: near.json("/api/hosts")[0]["status"] == status, lambda: f"{status}; saw {near.json('/api/hosts')}", 90
    )


def test_an_answer_is_typed_once_by_its_own_host_whatever_becomes_of_the_link(tmux, home):
    with contextlib.ExitStack() as running:
        simulation, sshd = running.enter_context(Simulation(tmux, home)), running.enter_context(Sshd(home / "sshd"))
        for simulated in simulation.start_many(["cut", "frozen"]):
            ask_permission(simulated)
        far = Supervised(home / "far", tmux.socket, simulation.claude_dir, "", "manual")
        address = f"build={sshd.address(far.state_dir)}"
        near = Supervised(home / "near", home / "no-tmux", home / "no-client", "", "off", "--host", address)
        near.env = sshd.env
        running.enter_context(far)
        running.enter_context(near)
        cut, frozen = near.need_of("build/cut"), near.need_of("build/frozen")
        metrics = near.scrape()
        assert (metrics.value("panewatch_host_up", host="build"), metrics.states) == (1, {})

        # The agent is not yet reading its keys, so its host is still waiting to confirm when the link goes.
        command = [*PANEWATCH, "answer", "build/cut", "yes", "--json", "--url", near.url, "--state-dir", near.state_dir]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as answering:
            far.until_audited("cut", "key", "1")
            sshd.cut()
            simulation.listen()
            said = json.loads(answering.communicate(timeout=60)[0])
        assert (answering.returncode, said["outcome"]) == (3, "unknown") and "not known whether" in said["message"]
        until_host(near, "away")
        assert {(need["id"], need["outOfDate"]) for need in near.call("/api/needs")[1]} >= {(frozen["id"], True)}
        assert near.answer(cut, choice="yes") == (409, "away")
        sshd.restore()
        until(lambda: [need["id"] for need in near.call("/api/needs")[1]] == [frozen["id"]], "the truth", 90)
        until_host(near, "up")
        assert near.answer(cut, choice="yes") == (409, "answered")
        through = f"by the token, through {socket.gethostname().partition('.')[0]} for"
        assert [each["why"] for each in far.audited("cut", "key")] == [f"{through} a holder of its token"]

        # On a link that has only gone silent, this answer never arrives. That cannot be known either.
        sshd.freeze()
        assert near.answer(frozen, choice="no") == (504, "unknown")
        until(lambda: "build is hung" in near.log.read_text(), "the silence to be noticed")
        sshd.cut()
        sshd.restore()
        until_host(near, "up")
        assert not far.audited("frozen")

        jump = near.json("/api/agents/build/frozen")["jumpCommand"]
        with Terminal(home / "terminal.sock", ["env", f"PATH={sshd.env['PATH']}", "sh", "-c", jump]) as terminal:
            terminal.until_shown("make db-reset")
        assert "make db-reset" in near.call("/api/agents/build/frozen/screen")[1]["text"]

        page = running.enter_context(strict_page(running.enter_context(chromium()), viewport=PHONE))
        page.goto(f"{near.url}/#signin={near.call('/api/sign-in-links', {'': 0})[1]['code']}")
        button(row(page, "build/frozen"), "Yes, once").click()
        expect(page.locator(".receipt")).to_have_text("build/frozen: Answered. On build: frozen has your answer.")
        assert far.audited("frozen", "key")[0]["why"].startswith(f"{through} device ")
        assert dict(simulation.typed) == {"cut": "1", "frozen": "1"}
        assert not near.ask("audit")
    assert "Traceback" not in near.log.read_text() + far.log.read_text()
