"""`resume --all` from end to end, with a real tmux and stand-in clients."""

import os
import shutil
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from panewatch.system.panes import accepts
from tests.support.exporter import PANEWATCH
from tests.support.waiting import until

FLEET_SIZE = int(os.environ.get("RESUME_FLEET", "6"))


def test_each_agent_comes_back_to_its_own_place_and_conversation(machine, home):
    tmux, exporter, account = machine.tmux, machine.exporter, home / "work account"
    shop = machine.open("shop", "builder", "--model", "opus", "Fix the cart", account=account)
    blog = machine.open("blog", "builder", cwd="blog", shell=True)
    twin = machine.open("blog", "old name", cwd="blog")
    left = machine.open("0", cwd="left")
    right = machine.open("0", cwd="right", beside=left)
    cleared, new = machine.open("shop", "cleared"), machine.open("shop", "new", prompt=None)
    exporter.start()
    machine.until_seen(*machine.clients)
    for change in (("rename-window", "-t", twin.pane, "qa #S;x"), ("move-window", "-s", twin.pane, "-t", "blog:7")):
        tmux(*change)
    tmux("set-option", "-p", "-t", right.pane, "@panewatch-name", "docs")
    before = cleared.session_id
    machine.type(cleared, "/clear")
    until(lambda: cleared.session_id != before)
    machine.type(cleared, "Something else")
    names = {"builder", "builder-2", "qa blog;x", "left", "docs", "cleared", "new"}
    until(lambda: {each["name"] for each in machine.running().values()} == names, machine.running)
    machine.until_seen(*machine.clients)
    layout, ids = machine.layout(), {each: each.session_id for each in machine.clients}
    machine.take_calls()

    exporter.stop(signal.SIGKILL)
    machine.kill_server()
    # The server that it starts inherits this, which is no agent's folder.
    exporter.env["CLAUDE_CONFIG_DIR"] = str(home / ".claude")
    exporter.start().crash_and_restart()
    plan = exporter.run("resume", "--all", "--dry-run").stdout
    assert f"CLAUDE_CONFIG_DIR='{account}' claude --resume {ids[shop]} --model opus\n" in plan, plan
    assert f"session blog, window builder of {tmux.socket}, in {blog.cwd}." in plan
    assert not Path(tmux.socket).parent.exists() and not machine.take_calls() and not exporter.ask("audit")

    with ThreadPoolExecutor() as pool:
        both = [*pool.map(lambda _: machine.resume("--all"), range(2))]
    started = {each["agent"]: each for launches in both for each in launches if each["outcome"] == "started"}
    assert started.keys() == names and {each["confirmed_by"] for each in started.values()} == {"session file"}
    assert (started["builder"]["session_id"], started["builder-2"]["session_id"]) == (ids[shop], ids[blog])
    assert machine.take_calls() == sorted(
        [
            ("shop-builder", str(account), f"--resume {ids[shop]} --model opus"),
            ("shop-new", "unset", f"--session-id {started['new']['session_id']}"),
            *((each.cwd.name, "unset", f"--resume {ids[each]}") for each in (blog, twin, left, right, cleared)),
        ]
    )
    assert machine.layout() == layout and started["new"]["session_id"] != ids[new]
    assert stat.S_IMODE(Path(tmux.socket).parent.stat().st_mode) == 0o700

    # One that is quit after it has come back is not lost any more.
    for name in ("docs", "new"):
        tmux("kill-pane", "-t", started[name]["pane"])
    until(lambda: len(machine.running()) == len(names) - 2)
    exporter.crash_and_restart()
    assert machine.resume("--all") == [] and not machine.take_calls()


def test_no_way_of_quitting_is_undone_and_a_crash_is(machine):
    tmux = machine.tmux
    stays, crashes = machine.open("a", "stays"), machine.open("a", "crashes", shell=True)
    typed, ended = machine.open("a", "typed", shell=True), machine.open("a", "ended")
    pane, window, session = machine.open("a", beside=stays), machine.open("a", "window"), machine.open("b")
    lead = ("--agent-id", "qa@team", "--team-name", "team")
    others = [machine.open("a", "teammate", *lead), machine.open("a", "script", "--print")]
    cleared_away = machine.open("a", "cleared away", shell=True)
    machine.exporter.start()
    machine.until_seen(*machine.clients)
    for client in (crashes, cleared_away):
        os.kill(client.pid, signal.SIGKILL)
    machine.exporter.until_state("cleared away", "exited", "crashed")
    tmux("kill-pane", "-t", cleared_away.pane)
    until(lambda: machine.plan() == ["crashes"])
    machine.type(typed, "/exit")
    tmux("send-keys", "-t", ended.pane, "C-d")
    for how, client in (("kill-pane", pane), ("kill-window", window), ("kill-session", session)):
        tmux(how, "-t", client.pane)
    machine.until_seen(stays, *others)
    machine.kill_server()
    plan = machine.resume("--all", "--dry-run")
    assert [each["agent"] for each in plan] == ["stays", "crashes"]
    machine.exporter.until(lambda scrape: scrape.value("panewatch_agents_resumable") == 2)


@pytest.mark.parametrize("how", ["kill-session", "kill-pane", "C-d"])
def test_closing_the_servers_last_pane_is_quitting_too(machine, how):
    clients = [machine.open("a", f"w{number}") for number in range(3 if how == "kill-session" else 1)]
    machine.exporter.start()
    machine.until_seen(*clients)
    server = psutil.Process(machine.tmux.pid)
    until(lambda: waiting_clients(machine), "the exporter to wait for the server's end")
    machine.tmux(*(["send-keys", how] if how == "C-d" else [how]))
    until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE, "the server to end as usual")
    assert machine.plan() == []
    machine.exporter.crash_and_restart()
    assert machine.plan("--earlier") == []


def waiting_clients(machine):
    processes = psutil.process_iter(["cmdline"])
    return [each for each in processes if {machine.tmux.socket, "wait-for"} <= set(each.info["cmdline"] or ())]


def test_a_killed_exporter_leaves_no_client_waiting(machine):
    client = machine.open("a")
    machine.exporter.start()
    machine.until_seen(client)
    until(lambda: waiting_clients(machine))
    assert machine.tmux("list-clients") == ""
    machine.exporter.stop(signal.SIGKILL)
    until(lambda: not waiting_clients(machine), "the waiting client to end")


def test_clients_that_end_just_before_their_server_come_back(machine):
    clients = [machine.open("a", name, shell=True) for name in ("one", "two", "quit")]
    machine.exporter.start()
    machine.until_seen(*clients)
    machine.type(clients[2], "/exit")
    for client in clients[:2]:
        os.kill(client.pid, signal.SIGTERM)
    machine.until_seen()
    machine.kill_server()
    assert machine.plan() == ["one", "two"]


def test_a_shutdown_that_empties_the_server_is_known_by_the_reboot(machine):
    clients = [machine.open("a", name) for name in ("one", "two")]
    exporter = machine.exporter.start()
    machine.until_seen(*clients)
    for client in clients:
        os.kill(client.pid, signal.SIGTERM)
    machine.until_seen()
    until(lambda: not accepts(machine.tmux.socket))
    exporter.stop()
    # To the exporter, a process table of its own is a machine that has just started.
    booted = ["unshare", "--map-current-user", "--keep-caps", "--pid", "--fork", "--kill-child", "--mount-proc"]
    exporter.command[: len(PANEWATCH)] = [*booted, *PANEWATCH]
    exporter.start()
    assert machine.plan() == ["one", "two"]


def test_what_was_quit_while_the_exporter_was_down(machine):
    stays, before_restart, typed, untold = (machine.open("a", name) for name in ("stays", "seen", "typed", "untold"))
    exporter = machine.exporter.start()
    machine.until_seen(*machine.clients)
    exporter.stop()
    machine.tmux("kill-pane", "-t", before_restart.pane)
    exporter.start()
    machine.until_seen(stays, typed, untold)
    exporter.stop()
    machine.type(typed, "/exit")
    machine.tmux("kill-pane", "-t", untold.pane)
    until(lambda: typed.has_ended)
    machine.kill_server()
    exporter.start()
    # A closed pane leaves no trace that a shutdown would not.
    assert machine.plan() == ["stays", "untold"]


def test_a_fleet_is_remembered_while_the_supervisor_is_off_until_another_is_lost(machine, home):
    exporter, mode = machine.exporter, machine.exporter.command.index("manual")
    old = machine.open("a", "old", "--model", "opus", account=home / "other")
    session_id, exporter.command[mode] = old.session_id, "off"
    exporter.start()
    machine.until_seen(old)
    machine.kill_server()
    assert "nothing is lost" in exporter.run("resume", "--all").stderr
    exporter.stop()
    exporter.command[mode] = "manual"
    exporter.start()
    assert machine.plan() == ["old"]

    Path(machine.tmux.socket).parent.mkdir(mode=0o700)
    new = machine.open("a", "new")
    assert new.pane == old.pane
    machine.until_seen(new)
    assert machine.plan() == ["old"]
    machine.kill_server()
    assert (machine.plan(), machine.plan("--earlier")) == (["new"], ["old", "new"])
    assert "Left out: 1" in exporter.run("resume", "--all", "--dry-run").stderr
    machine.take_calls()
    assert machine.resume("old")[0]["confirmed_by"] == "session file"
    assert machine.take_calls() == [("a-old", str(home / "other"), f"--resume {session_id} --model opus")]
    assert machine.plan("--earlier") == ["new"]


def test_a_failure_spoils_nothing_and_can_be_tried_again(machine, home):
    names = ("homeless", "forgotten", "refuses", "fine")
    homeless, forgotten, refuses, _ = (machine.open("a", name) for name in names)
    machine.exporter.start()
    machine.until_seen(*machine.clients)
    transcript = next(forgotten.folder.glob(f"projects/*/{forgotten.session_id}.jsonl"))
    machine.kill_server()
    shutil.rmtree(homeless.cwd)
    transcript.rename(home / "kept")
    (refuses.cwd / "refuse").touch()
    launches = machine.resume("--all", status=1)
    assert [each["outcome"] for each in launches] == ["failed", "failed", "failed", "started"]
    for launch, cause in zip(launches, ("does not exist", "The transcript", "Not logged in"), strict=False):
        assert cause in launch["note"]

    homeless.cwd.mkdir()
    (home / "kept").rename(transcript)
    (refuses.cwd / "refuse").unlink()
    assert [(each["agent"], each["outcome"]) for each in machine.resume("--all")] == [(n, "started") for n in names[:3]]
    assert machine.tmux("list-panes", "-a", "-F", "#I #W #{pane_dead}").split("\n") == [
        f"{index} {name} 0" for index, name in enumerate(names)
    ]


def test_no_prompt_or_secret_is_kept_and_permissions_are_skipped_only_on_request(machine):
    flags = ["--dangerously-skip-permissions", "PRIVATE task", "--settings", '{"env": {"KEY": "PRIVATE"}}', "--ide"]
    client = machine.open("a", "bold", *flags)
    resumed = f"claude --resume {client.session_id} --ide"
    machine.exporter.start()
    machine.until_seen(client)
    machine.kill_server()
    (careful,), (same,) = (machine.resume("--all", "--dry-run", *more) for more in ([], ["--keep-permissions"]))
    assert (careful["command"], same["command"]) == (resumed, f"{resumed} --dangerously-skip-permissions")
    assert "without --dangerously-skip-permissions" in careful["note"] and "without --settings" in careful["note"]
    assert not [file for file in machine.exporter.state_dir.glob("*.db*") if b"PRIVATE" in file.read_bytes()]


def test_a_large_fleet_starts_a_few_at_a_time(machine):
    clients = [machine.open("a", f"w{number}") for number in range(FLEET_SIZE)]
    machine.exporter.start()
    machine.until_seen(*clients)
    ids = [each.session_id for each in clients]
    machine.kill_server()
    assert [(each["outcome"], each["session_id"]) for each in machine.resume("--all")] == [("started", i) for i in ids]
    starting, most = 0, 0
    for row in machine.exporter.ask("audit?limit=1000"):
        starting += 1 if row["action"] == "opening" else -1
        most = max(most, starting)
    assert most == 4


@pytest.mark.parametrize("flags", [[], ["a", "--all"], ["--all", "--ask"], ["a", "--earlier"]])
def test_flags_that_do_not_go_together_are_refused(machine, flags):
    machine.exporter.log.touch()
    done = machine.exporter.run("resume", *flags)
    assert done.returncode == 2 and "AGENT" in done.stderr


def test_one_that_hid_its_flags_is_not_brought_back_unasked(machine, home):
    """The stand-in overwrites its command line as Pi does, before the exporter has seen it."""
    (script := home / "pi-coding-agent/dist/cli.js").parent.mkdir(parents=True)
    script.write_text("#!/usr/bin/env node\nprocess.title = 'pi'; console.log('ready'); setInterval(() => {}, 1000)")
    script.chmod(0o755)
    (home / "bin/pi").symlink_to(script)
    command = f"exec env PATH={home}/bin:{os.environ['PATH']} pi -e gate.ts"
    machine.tmux("new-session", "-d", "-s", "shop", "-c", home, command)
    until(lambda: "ready" in machine.tmux("capture-pane", "-p", "-t", "shop"), "the client")
    machine.exporter.start().until(lambda scrape: "shop" in scrape.states)
    machine.kill_server()
    (skipped,) = until(lambda: machine.resume("--all"), "its loss to be on record")
    assert (skipped["outcome"], "--keep-permissions" in skipped["note"]) == ("skipped", True)
    machine.exporter.crash_and_restart()
    assert machine.resume("--all") == [skipped]
    (planned,) = machine.resume("--all", "--dry-run", "--keep-permissions")
    assert (planned["outcome"], "without any flags that it had" in planned["note"]) == ("dry_run", True)
