"""A person's answers, through a real exporter and a real tmux."""

import contextlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

from panewatch.model import Option, Question
from tests.support.exporter import fetch, panewatch
from tests.support.waiting import until

RULES = '[supervision]\nallow = [{command = "pytest -q"}]\nnudge = {prompt = "go on", after = 0.1}'
STORE = Question("Which store?", "Store", (Option("Postgres"), Option("No cache")))
PARTS = Question("Which parts?", "Parts", (Option("Auth"), Option("Billing"), Option("Search")), takes_several=True)


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return [each.result() for each in [threads.submit(call) for call in calls]]


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~\r"


def prompted(text):
    """The last space keeps the client from completing the last word."""
    return pasted(f"{text} ")


def counted(exporter):
    samples = exporter.scrape().select("panewatch_supervisor_answers_total")
    return {each.labels["outcome"]: each.value for each in samples if each.value}


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_the_command_answers_each_kind_of_need(simulation, supervise):
    words = {
        "once": ["yes"],
        "trusting": ["Yes, I trust this folder"],
        "wary": ["no"],
        "refused": ["no"],
        "redirected": ["no", "use", "staging"],
        "plan": ["yes"],
        "feedback": ["add", "tests"],
        "label": ["no", "cache"],
        "free": ["--text", "Postgres"],
        "several": ["auth", "search"],
        "two": ["postgres", "Billing, Search"],
        "asking": ["yes"],
        "resting": ["now", "the\ndocs"],
    }
    names = [name for name in words if name not in ("trusting", "wary")]
    agents = dict(zip(names, simulation.start_many(names), strict=True))
    for name in ("once", "refused", "redirected"):
        agents[name].call("Bash", "make db-reset", ask=True)
    agents["plan"].plan()
    agents["feedback"].plan()
    for name, questions in {"label": [STORE], "free": [STORE], "several": [PARTS], "two": [STORE, PARTS]}.items():
        agents[name].questions(*questions)
    for name, answer in {"asking": "Shall I drop the table?", "resting": "Here is what I found."}.items():
        agents[name].prompt()
        agents[name].answer(answer)
    exporter = supervise(mode="manual")
    for name in ("trusting", "wary"):
        simulation.start(name, ready=False).trust()
    for name in list(words)[:-1]:
        exporter.need_of(name)

    assert "does not answer" in exporter.run("answer", "once", "sure").stderr
    assert "no open dialog" in exporter.run("answer", "resting", "yes").stderr
    assert not any(simulation.typed.values())
    runs = together(*(lambda name=name: exporter.run("answer", name, *words[name]) for name in words))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * len(words)
    assert runs[0].stdout == "Answered once (permission: make db-reset) with yes, once.\n"
    exactly = {"once": "1", "plan": "2", "label": "2", "asking": prompted("yes"), "resting": prompted("now the\ndocs")}
    assert {name: simulation.typed[name] for name in exactly} == exactly
    assert all(
        pasted(text) in simulation.typed[name] for name, text in (("feedback", "add tests"), ("free", "Postgres"))
    )
    assert counted(exporter) == {"answered": len(words)}
    assert [(row["kind"], row["action"], row["why"]) for row in exporter.audited("once")] == [
        ("answer", "given", "by the token"),
        ("key", "1", "by the token"),
        ("answer", "answered", "once has your answer."),
    ]
    assert exporter.audited("once")[0]["subject"] == "yes [to permission: make db-reset]"
    assert exporter.audited("refused", "dialog", "deny")[0]["subject"] == "command make db-reset"
    assert exporter.run("answer", "once", "yes").returncode == 1 and simulation.typed["once"] == "1"


def test_the_command_finds_a_dialog_that_no_poll_has_seen_and_not_one_that_was_dismissed(simulation, supervise):
    new, dismissed = simulation.start_many(["new", "dismissed"])
    dismissed.call("Bash", "make db-reset", ask=True)
    exporter = supervise("", "manual", "--poll-interval", "2")
    exporter.need_of("dismissed")
    assert exporter.run("dismiss", "dismissed").returncode == 0  # It returns just after a poll.
    new.call("Bash", "make db-reset", ask=True)
    assert exporter.run("answer", "new", "yes").returncode == 0
    assert "is not an open need" in exporter.run("answer", "dismissed", "yes").stderr
    assert (simulation.typed["new"], simulation.typed["dismissed"]) == ("1", "")


def test_a_stale_answer_types_nothing(simulation, supervise):
    closed, twin, moved, drafting, copying, interrupted = agents = simulation.start_many(
        ["closed", "twin", "moved", "drafting", "copying", "interrupted"]
    )
    for each in (closed, twin, copying):
        each.call("Bash", "make db-reset", ask=True)
    for each in (moved, drafting, interrupted):
        each.prompt()
        each.answer()
    with drafting.lock:
        drafting.screen.draft = "half a thou"
        drafting.publish()
    # Polls are so far apart that only a fresh look, and fresh records, can tell what has happened.
    exporter = supervise("", "manual", "--poll-interval", "2")
    needs = {name: exporter.need_of(name) for name in ("closed", "twin", "copying")}
    for name in ("moved", "drafting", "interrupted"):
        exporter.until_state(name, "idle")
    since = {each["name"]: each["since"] for each in exporter.json("/api/agents")}
    simulation.tmux("copy-mode", "-t", copying.pane.id)
    assert exporter.answer({**needs["closed"], "mark": "another"}, choice="yes") == (409, "changed")
    assert exporter.answer({"id": "0" * 12}, choice="yes") == (409, "gone")
    assert exporter.answer(needs["closed"], text="go ahead")[0] == exporter.answer(needs["closed"], key="1")[0] == 400
    assert fetch(f"{exporter.url}/api/needs/{needs['closed']['id']}/answer", b'{"choice": "yes"}')[0] == 401
    assert exporter.reply("drafting", "hello", since["drafting"] - 1) == (409, "changed")

    # What happens meanwhile is not in the snapshot when the exporter goes on.
    with stopped(exporter.process.pid):
        closed.interrupt()
        with twin.lock:
            twin.approve()
            twin.result()
            twin.call("Bash", "make db-reset", ask=True)
        moved.prompt("something else")
        interrupted.call("Bash", "make db-reset", ask=True)
    assert together(
        *(lambda need=need: exporter.answer(need, choice="yes") for need in needs.values()),
        *(lambda name=name: exporter.reply(name, "1", since[name]) for name in ("moved", "drafting", "interrupted")),
    ) == [(409, code) for code in ("gone", "gone", "held", "changed", "held", "changed")]
    assert not any(simulation.typed[each.name] for each in agents)

    second = until(lambda: (need := exporter.need_of("twin"))["id"] != needs["twin"]["id"] and need)
    assert (exporter.answer(second, choice="yes"), simulation.typed["twin"]) == ((200, "answered"), "1")

    need = exporter.need_of("interrupted")
    with stopped(simulation.tmux.pid):
        assert exporter.answer(need, choice="yes") == (409, "held")
    exporter.rounds_pass(1)
    assert simulation.typed["interrupted"] == ""


def test_a_double_tap_two_devices_and_a_rule_answer_once(simulation, supervise):
    tapped, _, quick, *raced = simulation.start_many(["tapped", "resting", "quick", "early", "level", "late"])
    exporter = supervise('[supervision]\nallow = [{command = "pytest -q"}]')
    phone = exporter.device_key()
    tapped.call("Bash", "make db-reset", ask=True)
    need = exporter.need_of("tapped")
    tap, other = lambda: exporter.answer(need, choice="yes"), lambda: exporter.answer(need, phone, choice="yes")
    assert sorted(together(tap, tap, other)) == [(200, "answered"), (409, "answered"), (409, "answered")]
    assert (other(), simulation.typed["tapped"]) == ((409, "answered"), "1")

    since = exporter.json("/api/agents/resting")["since"]
    replies = together(*[lambda: exporter.reply("resting", "hello", since, phone)] * 2)
    assert sorted(status for status, _ in replies) == [200, 409] and simulation.typed["resting"] == prompted("hello")
    assert exporter.audited("resting", "key", "Enter")[0]["why"].startswith("by device ")

    # Its turns are over before any poll sees them, so only its words tell a second tap from the next reply.
    quick.prompt = lambda text, prompt=quick.prompt: (prompt(text), quick.answer())
    exporter.until_state("quick", "idle")
    since = exporter.json("/api/agents/quick")["since"]
    assert [exporter.reply("quick", text, since)[0] for text in ("one", "one")] == [200, 409]
    until(lambda: exporter.reply("quick", "two", exporter.json("/api/agents/quick")["since"])[0] == 200, timeout=12)
    # A command that is run afterwards is no second tap.
    until(lambda: exporter.run("answer", "quick", "two").returncode == 0, timeout=12)
    assert simulation.typed["quick"] == prompted("one") + prompted("two") * 2

    def race(simulated, goes_after):
        """The client is slow to read, so its dialog is still there for whoever comes second."""
        simulated.pane.terminal.keys = lambda: b""
        simulated.call("Bash", "pytest -q", ask=True)
        need = exporter.need_of(simulated.name)
        until(goes_after)
        with ThreadPoolExecutor(1) as thread:
            answering = thread.submit(exporter.answer, need, choice="yes")
            exporter.until_audited(simulated.name, "key", "1")
            exporter.rounds_pass(4)
            del simulated.pane.terminal.keys
            until(lambda: simulation.typed[simulated.name])
            return answering.result()

    moments = (lambda: True, lambda: exporter.rounds_pass(2) or True, lambda: exporter.audited("late", "key"))
    results = together(*(lambda pair=pair: race(*pair) for pair in zip(raced, moments, strict=True)))
    assert [simulation.typed[each.name] for each in raced] == ["1"] * 3
    assert results[2] == (409, "answered")


def test_success_is_claimed_only_when_the_records_show_it(simulation, supervise):
    names = ["ignoring", "unread", "contrary", "halfway", "prompt"]
    ignoring, unread, contrary, halfway, prompt = simulation.start_many(names)
    # Only the end of a long log is read, and a refusal must be found there.
    contrary.bulk = 1_000_000
    for _ in range(5):
        contrary.prompt()
        contrary.answer()
    for each in (ignoring, unread, contrary, prompt):
        each.call("Bash", "make db-reset", ask=True)
    halfway.questions(STORE, PARTS)
    usual, first = ignoring.dialog.press, halfway.dialog.press
    ignoring.dialog.press = lambda key: setattr(ignoring.dialog, "press", usual)
    halfway.dialog.press = lambda key: (first(key), simulation.tmux("copy-mode", "-t", halfway.pane.id))[0]
    unread.pane.terminal.keys = lambda: b""
    contrary.approve = contrary.interrupt
    exporter = supervise(mode="manual")
    needs = {name: exporter.need_of(name) for name in names}

    def while_the_others_wait():
        exporter.until_audited("unread", "key", "1")
        return exporter.answer(needs["prompt"], choice="yes"), exporter.audited("unread", "answer", "unconfirmed")

    *runs, unhindered = together(
        *(lambda name=name: exporter.run("answer", name, "yes") for name in names[:3]),
        lambda: exporter.run("answer", "halfway", "Postgres", "Auth"),
        while_the_others_wait,
    )
    assert [run.returncode for run in runs] == [0, 3, 3, 3] and unhindered == ((200, "answered"), [])
    told = ["", "do not show it yet", "show a refusal", "stopped after 1 of"]
    assert all(words in run.stderr for words, run in zip(told, runs, strict=True)), [run.stderr for run in runs]
    assert (simulation.typed["ignoring"], simulation.typed["contrary"], simulation.typed["halfway"]) == ("11", "1", "1")
    assert counted(exporter) == {"answered": 2, "unconfirmed": 3}

    # The key still waits in the terminal, so a second would land on whatever comes next.
    exporter.crash_and_restart()
    assert exporter.need_of("unread")["id"] == needs["unread"]["id"]
    assert exporter.answer(needs["unread"], choice="yes") == (409, "answered")
    del unread.pane.terminal.keys
    assert until(lambda: simulation.typed["unread"]) == "1"


def test_manual_does_only_what_a_person_asks(simulation, supervise):
    asking, writing, idle, failed = simulation.start_many(["asking", "writing", "idle", "failed"])
    idle.prompt()
    idle.answer()
    exporter = supervise(RULES, "manual")
    asking.call("Bash", "pytest -q", ask=True)
    writing.answer("@WRITING → @IDLE: hello\n@WRITING → @ADMIN: help\n@WRITING → @NOBODY: hello")
    failed.error("api")
    exporter.need_of("asking")
    exporter.need_of("failed")
    assert exporter.run("send", "--wait=0", "asking", "later").returncode == 0
    assert exporter.ask("pending") == {"agents": ["asking"]}
    exporter.rounds_pass(6)
    assert not any(simulation.typed.values()) and {row["agent"] for row in exporter.ask("audit")} == {"asking"}
    assert exporter.json("/api/supervisor/escalations") == {"mode": "manual", "suspended": False, "escalations": []}
    assert "Denied." in exporter.run("deny", asking.pane.id).stdout
    exporter.until_audited("asking", "message", "delivered")
    assert "manual  asking: key Escape" in exporter.run("audit", asking.pane.id).stdout
    until(lambda: exporter.ask("pending") == {"agents": []})


def test_ten_escalations_are_grouped_and_can_be_dismissed_one_by_one(simulation, supervise):
    writing = simulation.start("writing")
    exporter = supervise("[supervision]\nrate_limit = 20", "dry-run")
    writing.answer("\n".join(["@WRITING → @ADMIN: No key."] * 10))
    until(lambda: len(exporter.escalated("admin_message")) == 10)
    assert exporter.reply("writing", "hello", 0) == (409, "off") and simulation.typed["writing"] == ""
    shown = exporter.ask("escalations")
    assert shown["command"] == f"panewatch scan --url {exporter.url} --clear"
    assert {(each["text"], each["canClear"]) for each in shown["escalations"]} == {("@WRITING → @ADMIN: No key.", True)}
    ids = [each["id"] for each in shown["escalations"]]
    exporter.ask("clear", {"ids": ids[3:5]})
    assert [each["id"] for each in exporter.escalated("admin_message")] == ids[:3] + ids[5:]

    *_, line, hint = exporter.run("scan").stdout.splitlines()
    assert line == "- @WRITING → @ADMIN: No key. (8 times)"
    assert panewatch(*hint.partition(": panewatch ")[2].split()).returncode == 0
    assert exporter.escalated("admin_message") == []

    exporter.stop()
    places = ("--tmux-socket", simulation.tmux.socket, "--claude-dir", simulation.claude_dir)
    elsewhere = {"PANEWATCH_LISTEN": f"127.0.0.1:{exporter.port}"}
    alone = json.loads(panewatch("scan", "--json", *places, env=elsewhere).stdout)
    assert f"No exporter answers at {exporter.url}" in alone["text"] and "All clear" not in alone["text"]
    assert (alone["missing_exporter"], len(alone["visits"])) == (exporter.url, 1)
