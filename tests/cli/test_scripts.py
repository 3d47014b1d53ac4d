"""`show`, `needs` and `wait` as a script runs them, on simulated agents in a real tmux."""

import contextlib
import json
import os
import subprocess

import pytest

from panewatch.model import Option, Question
from tests.faults.checks import FAST, no_traceback
from tests.support.exporter import PANEWATCH, panewatch
from tests.support.simulation import Simulation
from tests.support.waiting import free_port, until

HOSTILE = "\x1b]0;pwned\x07\x1b[2J\x9b\u202e"


@pytest.fixture
def simulation(tmux, home):
    with Simulation(tmux, home) as simulation:
        yield simulation


def alone(simulation):
    """The flags for a command that finds no exporter."""
    places = ["--tmux-socket", simulation.tmux.socket, "--claude-dir", str(simulation.claude_dir)]
    return ["--url", f"127.0.0.1:{free_port()}", *places]


def through(exporter):
    return ["--url", exporter.url, "--state-dir", str(exporter.state_dir)]


@contextlib.contextmanager
def waiting(*words):
    """`panewatch wait`, once it has found its agents. It says so only in a terminal."""
    terminal, its_end = os.openpty()
    with subprocess.Popen([*PANEWATCH, "wait", *words], stdout=-1, stderr=its_end, text=True) as process:
        os.close(its_end)
        try:
            with open(terminal) as notes:
                assert notes.readline().startswith("Waiting for ")
                yield process, notes
        finally:
            process.kill()


def test_needs_and_show_say_what_is_asked_with_an_exporter_or_without(simulation):
    staging, edit, extras, docs = simulation.start_many(["staging", "edit", "extras", "docs"])
    staging.prompt("Reset the test database")
    staging.call("Bash", "make db-reset ENV=staging", ask=True, description="Start afresh")
    edit.call("Edit", "tax.py", ask=True, old_string="round(x)", new_string="ceil(x)")
    extras.questions(
        Question(f"Which{HOSTILE}?", "Extras", (Option("Cache", description="Fast"), Option("Mail")), True)
    )
    docs.prompt(f"Document the webhooks{HOSTILE}")
    docs.use("Write", "hooks.md")
    docs.answer(f"Task complete.{HOSTILE}\nChanged files:\n" + "\n".join(f"- line {number}" for number in range(30)))

    def check(flags):
        listed, shown = panewatch("needs", *flags).stdout, panewatch("show", "WEBHOOKS", *flags).stdout
        assert "    Start afresh\n    Bash: make db-reset ENV=staging\n    Options:\n      - Yes\n" in listed
        assert "    -round(x)\n    +ceil(x)\n" in listed
        assert "(choose any)\n      [ ] Cache: Fast\n      [ ] Mail\n" in listed
        assert "(20 more lines; `panewatch show` has them)" in listed
        assert shown.startswith("docs: complete\nTitle: Document the webhooks")
        assert shown.endswith("    - line 29\n\nChanged files:\n    hooks.md\n")
        assert shown.count("- line 0\n") == shown.count("\nChanged files:") == 1
        assert not set("\x1b\x07\x9b\u202e") & set(listed + shown)
        detail = json.loads(panewatch("show", staging.pane.id, "--json", *flags).stdout)
        assert (detail["title"], detail["needDetail"]["options"][0]) == ("Reset the test database", "Yes")
        return listed

    assert "panewatch answer" not in check(alone(simulation))
    with simulation.exporter(*FAST) as exporter:
        exporter.until(lambda scrape: len(scrape.select("panewatch_agent_need_since_timestamp_seconds")) == 4)
        need = exporter.json("/api/agents/staging")["need"]["id"]
        assert f"panewatch answer {need} yes | no" in check(through(exporter))
        assert "Use one of: docs, staging." in panewatch("dismiss", "the", *through(exporter)).stderr
        assert panewatch("dismiss", "test data", *through(exporter)).stdout == "Dismissed: staging (permission).\n"
    no_traceback(exporter)


def test_wait_outlasts_a_restart_and_a_rename(simulation, tmux):
    worker = simulation.start("worker")
    worker.prompt()
    with simulation.exporter(*FAST) as exporter:
        exporter.until_state("worker", "thinking")
        busy = panewatch("wait", "worker", "--timeout", "0", *through(exporter))
        assert (busy.returncode, busy.stdout) == (124, "worker: thinking\n")
        with waiting("worker", "--json", *through(exporter)) as (process, notes):
            exporter.stop()
            assert "does not answer" in notes.readline()
            exporter.start()
            tmux("rename-session", "-t", "=worker", "renamed")
            exporter.until_state("renamed", "thinking")
            simulation.start("worker")
            exporter.until_state("worker", "idle")
            worker.question()
            (record,) = json.loads(process.communicate(timeout=60)[0])
        assert (process.returncode, record["name"], record["outcome"]) == (3, "renamed", "needs_person")


def test_wait_goes_on_while_a_message_is_held_back(simulation):
    worker = simulation.start("worker")
    worker.prompt()
    worker.answer("Task complete. That was the first job.")
    # The supervisor types nothing over a draft.
    worker.screen.draft = "half a thought"
    worker.publish()
    simulation.listen()
    with simulation.exporter(*FAST, "--supervisor", "manual") as exporter:
        exporter.until_state("worker", "complete")
        assert "queued" in panewatch("send", "worker", "Next job", "--wait", "0", *through(exporter)).stdout
        assert panewatch("wait", "worker", "--timeout", "0", *through(exporter)).returncode == 124
        with waiting("worker", *through(exporter)) as (process, _):
            worker.screen.draft = ""
            worker.publish()
            until(lambda: worker.busy, "the message", 90)
            worker.answer("Which job is next?")
            assert process.communicate(timeout=60)[0].startswith("worker: idle (asked), need ")


def test_wait_needs_no_exporter(simulation):
    done, slow = simulation.start_many(["done", "slow"])
    done.prompt()
    done.answer("Task complete.")
    slow.prompt()
    first = panewatch("wait", "done", "slow", "--any", *alone(simulation))
    assert (first.returncode, first.stdout) == (0, "done: complete\nslow: thinking\n")
    with waiting("done", "slow", *alone(simulation)) as (process, _):
        slow.quit()
        assert process.communicate(timeout=60)[0] == "done: complete\nslow: exited (quit)\n"
    assert process.returncode == 4


def test_a_mistake_has_a_status_of_its_own(simulation):
    for mistake in (["--until", "asleep"], ["--timeout", "nan"], ["--timeout", "-1"]):
        assert panewatch("wait", "api", *mistake).returncode == 2
    unknown = panewatch("wait", "nobody", *alone(simulation))
    assert (unknown.returncode, unknown.stderr) == (1, "panewatch: No agent is named 'nobody'. None is running.\n")
