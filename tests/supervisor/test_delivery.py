"""Messages, through a real exporter and a real tmux, to simulated agents that report every key they get."""

import os
import pty
import re
import signal
import sqlite3
import subprocess

import pytest

from tests.support.waiting import until

PASTE = re.compile(r"\x1b\[200~(.*?) \[pw:\w{8}\]\x1b\[201~\r", re.DOTALL)


def submitted(simulation, name):
    """What was pasted and entered. Nothing else may have been typed."""
    assert not PASTE.sub("", simulation.typed[name])
    return PASTE.findall(simulation.typed[name])


def test_a_message_waits_out_whatever_is_in_its_way_and_arrives_once(simulation, supervise, tmux):
    names = ["dialog", "draft", "copying", "synced", "strange", "shell", "starting", "free"]
    dialog, draft, copying, synced, strange, shell, starting, _ = simulation.start_many(names)
    planner = simulation.start("planner")
    planner.answer("@PLANNER → @FREE: this is history")
    exporter = supervise()
    dialog.call("Bash", "make", ask=True)
    tmux("send-keys", "-t", draft.pane.id, "half a thou")
    tmux("copy-mode", "-t", copying.pane.id)
    tmux("set-option", "-w", "-t", synced.pane.id, "synchronize-panes", "on")
    strange.opening(["Something that no version has drawn yet"])
    shell.crash()
    starting.quit()
    starting.restart()
    starting.opening(["Loading…"])
    until(lambda: draft.screen.draft == "half a thou")
    exporter.until_state("dialog", "waiting", "permission")

    planner.answer(f"@PLANNER → {', '.join(names)}: hello")
    exporter.until_audited("free", "message", "delivered")
    whys = {"dialog": "dialog", "draft": "draft", "copying": "copy mode", "synced": "synchronize", "shell": "exited"}
    for name in names[:-1]:
        exporter.until_audited(name, "message", "held", whys.get(name, ""))
    exporter.crash_and_restart()
    exporter.rounds_pass()
    assert exporter.scrape().value("panewatch_supervisor_queue_depth", status="queued") == 7
    assert {name: keys for name, keys in simulation.typed.items() if keys and name != "free"} == {
        "draft": "half a thou"
    }
    assert not [name for name in names[:-1] if exporter.audited(name, "key")]

    # None of these but the first changes an agent's state, so only the timer can notice.
    dialog.interrupt()
    tmux("send-keys", "-t", draft.pane.id, "C-u")
    tmux("copy-mode", "-q", "-t", copying.pane.id)
    tmux("set-option", "-w", "-t", synced.pane.id, "synchronize-panes", "off")
    strange.ready()
    shell.restart()
    shell.ready()
    starting.ready()
    exporter.until(lambda scrape: scrape.value("panewatch_supervisor_deliveries_total", outcome="delivered") == 7)
    simulation.typed["draft"] = simulation.typed["draft"].removeprefix("half a thou\x15")
    assert [submitted(simulation, name) for name in names] == [[f"@PLANNER → @{name.upper()}: hello"] for name in names]
    assert exporter.scrape().value("panewatch_supervisor_queue_depth") == 0


def on_paste(simulated, react):
    """`react` runs as soon as the agent has read a paste, which is before any Enter."""
    publish = simulated.publish

    def publish_and_react():
        if simulated.screen.draft.endswith("]"):
            simulated.publish = publish
            react()
        publish()

    simulated.publish = publish_and_react


def test_what_happens_between_the_paste_and_its_enter(simulation, supervise):
    dialog, joined, crashed, deaf = simulation.start_many(["dialog", "joined", "crashed", "deaf"])
    on_paste(dialog, lambda: dialog.call("Bash", "rm -rf x", ask=True))
    on_paste(joined, lambda: setattr(joined.screen, "draft", joined.screen.draft + " and mine"))
    on_paste(crashed, lambda: (crashed.publish(), crashed.crash()))
    deaf.prompt = lambda text: None
    exporter = supervise("[supervision]\nconfirm_within = 8")
    for name in ("dialog", "joined", "crashed", "deaf"):
        exporter.send(name, "hello")
    exporter.until_audited("dialog", "message", "held", "not showing")
    for name in ("joined", "crashed", "deaf"):
        exporter.until_audited(name, "message", "unconfirmed")
    exporter.crash_and_restart()
    exporter.rounds_pass()
    assert dialog.waiting_for and joined.screen.draft.endswith(" and mine")
    keys = {name: exporter.keys_sent(name) for name in simulation.typed}
    assert keys == {"dialog": ["paste"], "joined": ["paste"], "crashed": ["paste"], "deaf": ["paste", "Enter"]}
    assert len(exporter.escalated("undelivered")) == 3

    dialog.interrupt()
    exporter.until_audited("dialog", "message", "delivered")
    assert submitted(simulation, "dialog") == ["@ADMIN → @DIALOG: hello"]


def test_a_paste_gets_its_enter_after_a_stop_that_outlasts_confirm_within(simulation, supervise):
    builder = simulation.start("builder")
    exporter = supervise()
    on_paste(builder, exporter.process.kill)
    exporter.send("builder", "hello")
    exporter.process.wait(30)
    database = sqlite3.connect(exporter.state_dir / "supervisor.db", isolation_level=None)
    database.execute("UPDATE messages SET status_at = status_at - 300")
    database.close()
    exporter.start().until_audited("builder", "message", "delivered")
    assert (submitted(simulation, "builder"), exporter.escalated("undelivered")) == (["@ADMIN → @BUILDER: hello"], [])


@pytest.mark.parametrize(("mode", "how"), [("act", "seen"), ("manual", "found")])
def test_a_message_that_arrived_while_the_exporter_was_down_is_confirmed_and_not_repeated(
    simulation, supervise, mode, how
):
    slow, kept = simulation.start("slow"), []
    prompt, slow.prompt = slow.prompt, kept.append
    slow.think()
    exporter = supervise("[supervision]\nconfirm_within = 3", mode)
    exporter.send("slow", "hello")
    exporter.until_audited("slow", "message", "entered")
    exporter.stop(signal.SIGKILL)
    prompt(until(lambda: kept)[0])
    slow.answer()
    exporter.start().until_audited("slow", "message", "delivered", f"{how} in its transcript")
    assert submitted(simulation, "slow") == ["@ADMIN → @SLOW: hello"]


def test_an_old_message_never_reaches_a_new_agent_of_the_name(simulation, supervise):
    builder = simulation.start("builder")
    exporter = supervise("[supervision]\nexpire_after = 1")
    builder.quit()
    exporter.until_state("builder", "exited", "quit")
    assert exporter.run("send", "--wait", "60", "builder", "hello").returncode == 1
    builder.restart(resume=False)
    builder.ready()
    exporter.until_state("builder", "idle")
    exporter.rounds_pass(1)
    assert (simulation.typed["builder"], len(exporter.escalated("undelivered"))) == ("", 1)


def test_routes_escalations_and_what_is_public(simulation, supervise):
    a, b, deploy = simulation.start_many(["a", "b", "deploy"])
    exporter = supervise('[supervision]\nblocked_after = 0.5\nroutes = [{to = "deploy"}]')
    a.answer("@A → @DEPLOY: SECRET one\n@A → @DEPLOY: SECRET two\n@A → @ADMIN: SECRET key\n@A → @SECRET: hello")
    deploy.error("api")
    exporter.until(lambda scrape: scrape.value("panewatch_supervisor_escalations") == 5)
    assert "SECRET" not in exporter.scrape().text + str(exporter.json("/api/supervisor/escalations"))
    assert all("token" in exporter.json(f"/api/supervisor/{route}")["error"] for route in ("scan", "audit", "patterns"))
    report = exporter.run("scan", "--clear").stdout
    assert "@PANEWATCH → @ADMIN: [BELL] 5 things need you:" in report and "- @A → @ADMIN: SECRET key" in report
    assert (exporter.escalated("admin_message"), len(exporter.escalated("approval"))) == ([], 2)

    first, second = re.findall(r"--message (\d+)", report)
    assert exporter.run("deny", "--message", first).returncode == 0
    assert exporter.run("approve", "--message", first).returncode == 1
    assert exporter.run("approve", "--message", second).returncode == 0
    exporter.until_audited("deploy", "message", "delivered")
    assert submitted(simulation, "deploy") == ["@A → @DEPLOY: SECRET two"]

    for one, other in ((deploy, "B"), (b, "A")):
        one.answer(f"@{one.name} → @{other}: are you done?")
        exporter.until_audited(other.lower(), "message", "delivered")
    a.answer("Waiting.")
    assert until(lambda: exporter.escalated("cycle"))[0]["agents"] == ["a", "b", "deploy"]
    a.answer("@A → @B: done")
    until(lambda: not exporter.escalated("cycle"))


def test_a_watched_pane_is_left_alone_and_its_person_hears_the_bell(simulation, supervise, tmux):
    watched, other = simulation.start("watched"), simulation.start("other")
    exporter = supervise('[[supervision.allow]]\ncommand = "make"')
    terminal, device = pty.openpty()
    os.set_blocking(terminal, False)
    attach = ["tmux", "-S", tmux.socket, "attach", "-t", "watched"]
    shown = bytearray()

    def has_rung():
        try:
            shown.extend(os.read(terminal, 1 << 16))
        except BlockingIOError:
            return False
        return b"a message for you" in shown and b"\a" in shown

    with subprocess.Popen(attach, stdin=device, stdout=device, env={**os.environ, "TERM": "vt100"}) as client:
        try:
            exporter.until(lambda scrape: has_rung() or scrape.value("panewatch_agent_watched", agent="watched"))
            other.answer("@OTHER → @WATCHED: hello\n@OTHER → @ADMIN: look")
            until(has_rung)
            exporter.until_audited("watched", "message", "held", "watching")
            watched.call("Bash", "make", ask=True)
            exporter.until_state("watched", "waiting", "permission")
            exporter.rounds_pass(5)
            assert simulation.typed["watched"] == ""
        finally:
            client.kill()
            os.close(terminal)
            os.close(device)
    exporter.until_audited("watched", "message", "delivered")
    assert simulation.typed["watched"].startswith("1\x1b[200~")


def test_nothing_is_typed_that_cannot_be_recorded(simulation, supervise):
    a, _ = simulation.start_many(["a", "b"])
    exporter = supervise()
    exporter.rounds_pass(1)
    lock = sqlite3.connect(exporter.state_dir / "supervisor.db", isolation_level=None)
    lock.execute("BEGIN IMMEDIATE")
    a.answer("@A → @B: hello")
    exporter.until(lambda scrape: scrape.value("panewatch_supervisor_suspended") == 1)
    assert simulation.typed["b"] == "" and "supervisor.db" in exporter.ask("scan")["text"]
    lock.close()
    exporter.until_audited("b", "message", "delivered")
    exporter.until(lambda scrape: scrape.value("panewatch_supervisor_suspended") == 0)
    assert submitted(simulation, "b") == ["@A → @B: hello"]


def test_a_client_whose_input_is_untested_is_only_reported(simulation, supervise, tmux, home):
    (home / "rules").mkdir()
    (home / "rules/plain.toml").write_text('process = "cat"\n[rules.idle]\nstate = "idle"\npattern = "ready"')
    a = simulation.start("a")
    pane = tmux.session("plain", "echo ready; exec cat")
    exporter = supervise("", "act", "--rules-dir", home / "rules")
    exporter.until_state("plain", "idle")
    a.answer("@A → @PLAIN: hello")
    exporter.until_audited("plain", "message", "refused", "cannot type into")
    until(lambda: exporter.escalated("undelivered"))
    assert "cannot type into" in exporter.run("approve", "plain").stderr
    assert tmux("capture-pane", "-p", "-t", pane).strip() == "ready"
