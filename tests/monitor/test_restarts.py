"""What must hold when the exporter comes back, and when agents change places."""

import subprocess
import time

from panewatch.model import Changed
from tests.support.claude_records import answer, api_error, as_lines, boxed, call, prompt, result, used
from tests.support.terminal import attached


def commands(count):
    return [each for _ in range(count) for each in used("Bash", command="ls")]


def has_run(count):
    return lambda agent: agent.counters and agent.counters.commands == count


def test_work_done_while_the_exporter_was_down_is_progress(watch):
    resting, busy = watch.client("resting").announce(), watch.client("busy").announce("busy")
    resting.write(prompt(), answer("Hello."))
    busy.write(prompt(), running := call("Bash", command="make"))
    watch.start(stuck_after=1).until_state("resting", "stuck", "idle")
    watch.until_state("busy", "stuck", "stalled")
    watch.stop()
    resting.write(prompt(), answer("Hello again."))
    busy.write(result(running), call("Bash", command="make"))
    snapshot = watch.start(stuck_after=1).step()
    assert (snapshot.find("resting").state, snapshot.find("busy").state) == ("idle", "working")


def test_a_restart_does_not_flicker_while_a_large_spec_is_parsed(watch):
    client = watch.client("api").announce()
    (client.cwd / "TASKS.md").write_text("- [x] A task with a good many words in it\n" * 500)
    client.write(prompt(), *used("Edit", file_path="TASKS.md", new_string="- [x] A task"), answer("There."))
    before = watch.until_state("api", "complete")
    watch.events.clear()
    watch.start().until("api", lambda agent: agent.progress)
    shown = {(event.agent.state, event.agent.since) for event in watch.events if isinstance(event, Changed)}
    assert shown == {("complete", before.since)}


def test_a_grouped_session_does_not_rename_an_agent_at_a_restart(watch, tmux):
    watch.client("work")
    watch.until_names("work")
    tmux("new-session", "-d", "-t", "work", "-s", "mobile")
    assert [*watch.start().step().agents] == ["work"]


def test_two_agents_that_swap_names_keep_their_own_time(watch, tmux):
    first, second = watch.client("a").announce("waiting"), watch.client("b").announce("busy")
    watch.until_state("b", "thinking")
    watch.stays("a", lambda agent: agent.state == "waiting", 0.5)
    name = ["set-option", "-p", "-t"]
    tmux(*name, first.pane, "@panewatch-name", "b", ";", *name, second.pane, "@panewatch-name", "a")
    for name, state, reason in (("a", "thinking", None), ("b", "waiting", "dialog")):
        spent = watch.until_state(name, state, reason).state_seconds_at(watch.hub.snapshot.clock)
        assert [each for each, seconds in spent.items() if seconds] == [state]
        assert spent[state] > 0.4


def test_a_resumed_conversation_gets_its_own_name_back(watch):
    first = watch.client("api").announce()
    others = [watch.client("api", place=["split-window"]).announce() for _ in range(2)]
    panes = {agent.place.pane: agent.name for agent in watch.until_names("api", "api-2", "api-3").agents.values()}
    for other in others:
        other.kill()
        watch.until_state(panes[other.pane], "exited", "crashed")
    resumed = watch.client("api", "--resume", others[1].session_id, cwd=first.cwd, place=["new-window"])
    assert watch.until_state("api-3", "idle").place.pane == resumed.pane
    assert watch.step().find("api-2").reason == "crashed"


def test_an_old_error_in_a_conversation_that_it_switches_to_is_history(watch):
    client = watch.client("api").announce()
    watch.until_state("api", "idle")
    client.session_id = "yesterday"
    client.write(prompt(at=time.time() - 86400), api_error("API Error: 500", at=time.time() - 86400))
    client.announce()
    assert watch.until("api", lambda agent: agent.counters and agent.counters.api_errors).state == "idle"


def test_a_client_outside_tmux_keeps_its_own_conversation(watch):
    client = watch.client("api")
    with subprocess.Popen([client.folder / "claude"], cwd=client.cwd, stdin=subprocess.PIPE):
        client.write(prompt(), *commands(3))
        watch.until("api", has_run(0))
        client.show(boxed("● Hello."))
        watch.stays("api", has_run(0), 1.5)


def test_what_one_client_showed_is_not_taken_off_the_next_ones_work(watch):
    client = watch.client("api", wrap="{0}; read again; {0}")
    client.show(boxed("● Bash(ls)", "  ⎿  a.py", "● There."))
    watch.until("api", has_run(1))
    client.kill()
    watch.until_state("api", "exited", "quit")
    client.run("")
    client.wait_for_start()
    client.announce().write(prompt(), *commands(2))
    watch.until("api", has_run(3))


def test_of_two_clients_in_one_conversation_the_busy_one_is_credited(watch):
    clients = [watch.client(name, cwd=watch.home / "shop") for name in "abc"]
    for client in clients:
        client.session_id = "shared"
        client.announce("busy" if client is clients[1] else "idle")
    clients[1].write(prompt())
    watch.until("b", has_run(0))
    clients[1].write(*commands(4))
    watch.until("b", has_run(4))


def test_a_background_agent_is_counted_after_its_conversation_is_cleared(watch):
    client = watch.client("api").announce()
    client.write(prompt(), *used("Agent", details={"isAsync": True, "agentId": "a"}), answer("It runs."))
    subagents = client.transcript.with_suffix("") / "subagents"
    watch.until("api", has_run(0))
    client.session_id = "cleared"
    client.announce()
    watch.until("api", lambda agent: agent.session_id == "cleared")
    subagents.mkdir(parents=True)
    (subagents / "agent-a.jsonl").write_text(as_lines(commands(2)))
    watch.until("api", has_run(2))


def test_the_end_of_a_background_task_starts_the_wait_anew(watch):
    client = watch.client("api").announce("shell")
    watch.start(stuck_after=1).stays("api", lambda agent: agent.state == "idle", 1.5)
    client.announce()
    assert watch.until("api", lambda agent: agent.background_tasks == 0).state == "idle"


def test_a_pane_is_watched_while_a_person_can_see_it(watch, tmux, home):
    watch.client("api")
    shell = tmux("split-window", "-P", "-F", "#{pane_id}", "-t", "api:")
    assert not watch.until("api").watched
    with attached(tmux, "api", home / "terminal.sock"):
        watch.until("api", lambda agent: agent.watched)
        tmux("resize-pane", "-Z", "-t", shell)
        watch.until("api", lambda agent: not agent.watched)


def test_a_server_that_is_no_longer_watched_has_not_died(watch, home):
    watch.client("api").announce("busy")
    watch.until_state("api", "thinking")
    assert watch.start(tmux_socket=(str(home / "other.sock"),)).until_state("api", "exited", "quit").need is None
