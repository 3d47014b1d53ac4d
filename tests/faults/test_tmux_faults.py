import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tests.faults.checks import (
    FAST,
    after_runs,
    counters_never_fall,
    no_traceback,
    one_turn,
    paused,
    still_follows,
    until_exact,
)
from tests.support.simulation import Simulation
from tests.support.tmux import Tmux
from tests.support.waiting import until


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def stopped(tmux):
    server = psutil.Process(tmux.pid)
    server.suspend()
    try:
        yield
    finally:
        server.resume()


def is_stale(scrape):
    return scrape.value("panewatch_stale") == 1 and scrape.value("panewatch_tmux_up") == 0


def test_a_stopped_server_is_reported_as_stale_and_changes_no_verdict(each_tmux):
    agent = each_tmux.start("api")
    one_turn(agent)
    agent.prompt()
    agent.question()
    with each_tmux.exporter(*FAST) as exporter, counters_never_fall(exporter):
        assert exporter.until_state("api", "waiting", "question").value("panewatch_stale") == 0
        with stopped(each_tmux.tmux):
            exporter.until(is_stale)
            assert after_runs(exporter, runs=5).states == {"api": ("waiting", "question")}
            calls = [each for each in psutil.Process(exporter.process.pid).children() if "tmux" in each.name()]
            waiting = sum("wait-for" in each.cmdline() for each in calls)
            assert waiting <= 1 and len(calls) - waiting <= 1
        exporter.until(lambda each: each.value("panewatch_tmux_up") and not each.value("panewatch_stale"))
        agent.approve()
        agent.answer()
        exporter.until_state("api", "idle")
        until_exact(exporter, agent)
    no_traceback(exporter)


def test_an_agent_that_cannot_be_seen_is_not_called_stalled(simulation):
    agent, seen = simulation.start("api"), set()
    agent.prompt()

    def thinking_until(condition):
        def check(scrape):
            agent.tick()
            seen.update(scrape.states.values())
            return condition(scrape)

        return exporter.until(check)

    with simulation.exporter(*FAST, "--stuck-after", "4") as exporter:
        thinking_until(lambda scrape: scrape.states)
        with stopped(simulation.tmux):
            thinking_until(lambda scrape: is_stale(scrape) and scrape.value("panewatch_agent_state_seconds_total") > 7)
        thinking_until(lambda scrape: scrape.value("panewatch_stale") == 0)
        history = exporter.json("/api/agents/api/transitions")
    assert seen == {("thinking", None)}
    assert {each["state"] for each in history} == {"thinking"}


def test_a_server_that_is_already_stopped_hides_no_other_and_ends_no_agent(simulation, home):
    simulation.start("frozen").question()
    with contextlib.closing(Tmux(home / "second.sock")) as second, Simulation(second, home) as others:
        lively = others.start("lively")
        with simulation.exporter(*FAST, "--tmux-socket", second.socket) as exporter:
            exporter.until_state("frozen", "waiting", "question")
            exporter.stop()
            with stopped(simulation.tmux):
                still_follows(exporter.start(), lively)
                scrape = exporter.scrape()
                assert scrape.states["frozen"] == ("waiting", "question")
                assert scrape.value("panewatch_stale") == 1
                assert scrape.value("panewatch_tmux_server_up", socket=simulation.tmux.socket) == 0
                assert scrape.value("panewatch_tmux_server_up", socket=second.socket) == 1
            scrape = exporter.until(lambda each: each.value("panewatch_stale") == 0)
            assert scrape.states == {"frozen": ("waiting", "question"), "lively": ("idle", None)}
    no_traceback(exporter)


def test_a_killed_server_ends_its_agents_and_the_next_one_is_found(each_tmux):
    first = each_tmux.start("api")
    one_turn(first)
    with each_tmux.exporter(*FAST) as exporter:
        until_exact(exporter, first)
        os.kill(each_tmux.tmux.pid, signal.SIGKILL)
        exporter.until(lambda each: each.states["api"][0] == "exited" and each.value("panewatch_tmux_up") == 0)

        second = each_tmux.start("api")
        still_follows(exporter, second)
        until_exact(exporter, second)
        assert set(exporter.scrape().states) == {"api"}
    no_traceback(exporter)


def test_a_pane_id_in_a_restarted_server_is_not_the_old_agent(each_tmux):
    old = each_tmux.start("old")
    one_turn(old)
    one_turn(old)
    with each_tmux.exporter(*FAST) as exporter, counters_never_fall(exporter):
        until_exact(exporter, old)
        with paused(exporter):
            server = psutil.Process(each_tmux.tmux.pid)
            server.kill()
            until(lambda: has_ended(server) and has_ended(old.process), "the old server to end")
            new = each_tmux.start("new")
            one_turn(new)
        assert new.pane.id == old.pane.id
        until_exact(exporter, new)
        exporter.until(lambda each: each.states.get("old", [None])[0] == "exited")
        until_exact(exporter, old)
        still_follows(exporter, new)
    no_traceback(exporter)


def test_panes_that_vanish_in_mid_batch_spoil_no_other(each_tmux, home, monkeypatch):
    agents = each_tmux.start_many([f"agent-{number}" for number in range(7)])
    doomed, survivors = agents[1:6:2], agents[::2]
    # This tmux closes a pane just before the first batch that would capture it, once that pane has been marked.
    (home / "bin").mkdir()
    (home / "doomed").mkdir()
    (home / "bin/tmux").write_text(f"""#!/bin/sh
PATH=${{PATH#*:}}
case "$*" in *source-file*) ;; *) exec tmux "$@" ;; esac
script=$(cat)
for pane in $(ls {home}/doomed); do
  if printf '%s\\n' "$script" | grep capture-pane | grep -Eq "$pane([^0-9]|$)"; then
    tmux -S {each_tmux.tmux.socket} kill-pane -t "$pane" && rm {home}/doomed/"$pane"
  fi
done
printf '%s\\n' "$script" | tmux "$@"
""")
    (home / "bin/tmux").chmod(0o755)
    with each_tmux.exporter(*FAST, env={"PATH": f"{home}/bin:{os.environ['PATH']}"}) as exporter:
        exporter.until(lambda each: list(each.states.values()) == [("idle", None)] * len(agents))
        with paused(exporter):
            for agent in agents:
                agent.prompt()
                agent.retry()  # only the screen shows this
            for agent in doomed:
                (home / "doomed" / agent.pane.id).touch()
        expected = {agent.name: "error" for agent in survivors} | {agent.name: "exited" for agent in doomed}
        exporter.until(lambda each: {name: state for name, (state, _) in each.states.items()} == expected)
        assert not list((home / "doomed").iterdir())
        assert after_runs(exporter).value("panewatch_job_errors_total") == 0
    no_traceback(exporter)


def test_a_reused_pid_does_not_bring_a_crashed_agent_back(each_tmux, home):
    own_process_table = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    command = [*own_process_table, sys.executable, "-m", "tests.faults.reused_pid", home]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
