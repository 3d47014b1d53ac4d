import os
import signal
import sqlite3

import pytest

from tests.support.claude_records import answer, boxed, call, dialog, prompt
from tests.support.tmux import Tmux

SPINNING = boxed("❯ Fix it", "✻ Clauding… (2s · thinking)")


def test_agents_are_named_by_option_then_named_window_then_session(watch, tmux):
    tmux.session("shell")
    watch.client("api")
    watch.client("api", place=["new-window", "-n", "docs"])
    split = watch.client("api", place=["split-window"])
    watch.client("editor", "claude", program="vim")
    watch.client("server", "mcp", "serve")
    snapshot = watch.until_names("api", "api-2", "docs")
    assert snapshot.find("API-2").place.pane == split.pane
    tmux("set-option", "-p", "-t", split.pane, "@panewatch-name", "review")
    watch.until_names("api", "review", "docs")


def test_with_renaming_off_everywhere_only_a_window_that_was_named_counts(watch, tmux):
    watch.client("api")
    tmux("set-option", "-g", "automatic-rename", "off")
    watch.client("api", place=["new-window", "-n", "docs"])
    watch.until_names("api", "docs")


def test_a_restart_shuffles_no_name_and_keeps_each_age(watch, tmux):
    first, second = watch.client("api"), watch.client("api", place=["split-window"])
    before = watch.until_state("api-2", "idle")
    tmux("kill-pane", "-t", first.pane)
    watch.until_state("api", "exited", "quit")
    after = watch.start().until_state("api-2", "idle")
    assert (after.place.pane, after.since) == (second.pane, before.since)
    rows = sqlite3.connect(watch.home / "agent-state.db").execute(
        "SELECT agent, session, state, progress FROM agent_state"
    )
    assert sorted(rows) == [("api", "api", "exited", 0), ("api-2", "api", "idle", 0)]


@pytest.mark.parametrize("wrap", ["exec {}", "env A=1 nice {}; true", "sh -c 'sh -c \"{}; true\"; true'; true"])
def test_a_client_is_found_under_wrappers(watch, wrap):
    client = watch.client("api", wrap=wrap)
    assert watch.until_state("api", "idle").pid == client.pid


def test_a_wrapper_of_the_same_name_gives_way_to_the_client_with_the_session_file(watch, home):
    (home / "claude").write_text('#!/bin/sh\n"$@"\nread done\n')
    client = watch.client("api", wrap=f"sh {home}/claude {{}}")
    watch.until_state("api", "idle")
    client.announce("busy")
    assert watch.until_state("api", "thinking").pid == client.pid


def test_a_session_file_finds_a_client_of_any_name_unless_it_is_a_dead_ones(watch):
    watch.client("stale", program="other").announce(procStart="1")
    watch.client("api", program="2.1.999").announce("busy")
    assert watch.until_names("api").find("api").state == "thinking"


def test_each_client_may_have_its_own_folder(watch, home):
    client = watch.client("api", wrap=f"CLAUDE_CONFIG_DIR={watch.claude_dir} {{}}").announce("busy")
    assert watch.start(claude_dir="").until_state("api", "thinking").session_id == client.session_id


def test_all_the_users_servers_are_found_though_they_start_later(watch, home):
    assert watch.start(tmux_socket=()).step().servers == {}
    (home / f"tmux-{os.getuid()}").mkdir(mode=0o700)
    servers = [Tmux(home / f"tmux-{os.getuid()}" / name) for name in ("default", "work")]
    try:
        for server in servers:
            watch.tmux = server
            watch.client("api")
        assert {agent.place.socket for agent in watch.until_names("api", "api-2").agents.values()} == {
            server.socket for server in servers
        }
    finally:
        for server in servers:
            server.close()


def test_a_headless_client_is_known_by_its_transcript_and_ends_without_a_crash(watch):
    client = watch.client("job", "-p", "Run the tests")
    watch.until_state("job", "thinking")
    client.write(prompt(), call("Bash", command="pytest"))
    watch.until_state("job", "testing")
    client.write(answer("They pass."))
    client.kill(signal.SIGTERM)
    watch.until_state("job", "exited", "quit")


def test_behind_ssh_the_screen_makes_an_agent_and_unmakes_it(watch):
    remote = watch.client("far", program="ssh")
    remote.show("dev@far:~$ cat notes\n" + dialog() + "dev@far:~$ ")
    watch.client("near")
    watch.until_names("near")
    remote.show(dialog())
    assert watch.until_state("far", "waiting", "permission").pid is None
    remote.show("dev@far:~$ ")
    watch.until_state("far", "exited", "quit")
    remote.show(SPINNING)
    watch.until_state("far", "thinking")
    remote.print("Killed\ndev@far:~$ ")
    watch.until_state("far", "exited", "crashed")


@pytest.mark.parametrize(
    ("screen", "reason"),
    [(SPINNING, "crashed"), (dialog(), "crashed"), (boxed(), "quit"), (dialog(question="Trust this folder?"), "quit")],
)
def test_with_no_session_file_the_last_state_tells_a_crash(watch, screen, reason):
    client = watch.client("api")
    client.show(screen)
    watch.until("api", lambda agent: agent.state != "idle" or screen == boxed())
    client.kill()
    watch.until_state("api", "exited", reason)


def test_a_crash_is_shown_though_the_pane_closed_and_its_name_passes_to_a_new_agent(watch, tmux):
    tmux.session("shell")
    client = watch.client("api", wrap="exec {}").announce()
    client.write(prompt(), answer("Hello."))
    watch.until("api", lambda agent: agent.counters and agent.counters.turns == 1)
    client.kill()
    watch.until_state("api", "exited", "crashed")
    successor = watch.client("API").announce()
    successor.write(prompt(), prompt(), prompt(), answer("Hello."))
    watch.until("api", lambda agent: agent.state == "idle" and agent.counters and agent.counters.turns == 3)
    watch.until_names("API")


def test_a_conversation_resumed_in_another_pane_is_the_same_agent(watch):
    first = watch.client("old").announce()
    first.write(prompt(), answer("Hello."))
    watch.until("old", lambda agent: agent.counters and agent.counters.turns == 1)
    first.kill()
    watch.until_state("old", "exited", "crashed")
    second = watch.client("new", cwd=first.cwd)
    second.session_id = first.session_id
    second.announce()
    watch.until_names("new")
    watch.until("new", lambda agent: agent.counters and agent.counters.turns == 1)


def test_a_new_client_in_the_same_pane_continues_the_agent(watch):
    client = watch.client("api", wrap="{0}; read again; {0}").announce()
    client.write(prompt(), answer("Hello."))
    watch.until("api", lambda agent: agent.counters and agent.counters.turns == 1)
    client.session_file.unlink()
    client.kill(signal.SIGTERM)
    watch.until_state("api", "exited", "quit")
    client.run("")
    client.wait_for_start()
    client.session_id = "another"
    client.announce().write(prompt(), answer("Hello."))
    watch.until("api", lambda agent: agent.state == "idle" and agent.counters and agent.counters.turns == 2)


def test_a_stopped_client_is_suspended(watch):
    client = watch.client("api").announce("busy")
    watch.until_state("api", "thinking")
    client.kill(signal.SIGSTOP)
    watch.until_state("api", "idle", "suspended")
    client.kill(signal.SIGCONT)
    watch.until_state("api", "thinking")


def test_watching_changes_nothing_in_tmux(watch, tmux):
    client = watch.client("api")
    other = tmux("new-window", "-P", "-F", "#{pane_id}", "-t", "api:")
    client.print("\a")
    layout = "#{session_attached} #{window_flags} #{pane_active} #{pane_width} #{pane_id}"
    agent = watch.until("api", lambda agent: "bell" in agent.window_flags)
    before = tmux("list-panes", "-a", "-F", layout), tmux("show-environment"), tmux("show-options", "-g")
    watch.stays("api", lambda agent: agent.state == "idle" and not agent.watched, 1)
    assert before == (tmux("list-panes", "-a", "-F", layout), tmux("show-environment"), tmux("show-options", "-g"))
    assert (agent.window_flags, agent.place.pane != other, tmux("list-clients")) == ({"bell", "last"}, True, "")
