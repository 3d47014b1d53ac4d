"""What Pi has beyond tests/clients/test_recorded_clients.py."""

import json
import re
import shutil

import pytest
from msgspec.structs import replace

from panewatch.clients.answering import Unanswerable
from panewatch.clients.registry import load_clients
from panewatch.collect.screen import ScreenCollector
from panewatch.core import entries
from panewatch.core.conversation import Conversation
from panewatch.model import NOWHERE, Action, Agent, Reply, State, ToolCall
from panewatch.system.batch import Capture
from tests.clients.test_recorded_clients import explain
from tests.core.agent import PROCESS, START, SteppedAgent
from tests.support.exporter import panewatch
from tests.support.recordings import RECORDINGS, cases, screens
from tests.support.waiting import until

PI = load_clients()["pi"]
LATEST = RECORDINGS / "pi/0.73.1"
DEPLOY = ToolCall("deploy", "bash", Action.COMMAND, "rm -rf dist; make deploy", {"command": "deploy"})


def screen(name):
    return screens("pi")[LATEST / name]


def asking(text, *pending):
    request = PI.read_request(text, PI.read_screen(text, ""), pending, "/")
    return Agent(name="a", kind="pi", place=NOWHERE, state=State.WAITING, since=0, request=request, pending=pending)


def keys(text, agent, **reply):
    return [step.key for step in PI.answerer.dialog_steps(text, agent, Reply(**reply))]


def test_the_screen_alone_gives_each_state(tmp_path):
    """As behind ssh."""
    live = {tmp_path / f"{each.parent.name}-{each.name}": each for each, case in cases("pi").items() if case["pid"]}
    for copy, folder in live.items():
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("transcript*"))
    wrong = set()
    for copy, found in explain(live).items():
        case = cases("pi")[live[copy]]
        shown = PI.read_screen(screens("pi")[live[copy]], case["pane_title"])
        assert (shown.is_client, shown.is_picker) == (True, case.get("needs_nobody", False)), copy
        if (found["state"], found["reason"]) != (case["state"], case.get("reason")):
            wrong |= (
                set() if found["state"] in case.get("also", ()) else {f"{live[copy].parent.name}/{live[copy].name}"}
            )
    assert wrong == json.loads((RECORDINGS / "pi/misses.json").read_text()).keys()


def test_a_frame_that_is_half_drawn_is_doubted():
    lines = screen("dialogs-01").rstrip().split("\n")
    for end in range(1, len(lines) - 2):
        shown = PI.read_screen("\n".join(lines[:end]), "")
        assert (shown.state, shown.may_be_half_drawn) == (None, True), end


def test_a_need_and_its_request_outlast_a_redraw():
    conversation, drawn, whole = Conversation(), ScreenCollector(PI), screen("dialogs-01")
    conversation.apply(entries.Called(DEPLOY, at=START), side=False)
    agent = SteppedAgent(process=replace(PROCESS, kind="pi")).sees(conversation=conversation, log="log")

    def shown(text, seconds):
        drawn.show(Capture(text, ""))
        agent.sees(screen=drawn.screen, request=drawn.request(conversation.pending, "/")).step()
        record = agent.wait(seconds).step()
        return record.need and (record.need.id, record.request.command)

    half = whole.partition("Allow?")[0]
    first = shown(whole, 1)
    assert first[1] == DEPLOY.target
    assert [shown(half, 3), shown(whole, 1), shown(half, 6)] == [first, first, None]


def test_a_spinner_or_a_timer_is_no_progress():
    frame = screen("basic-06")
    later = re.sub("[\u2801-\u28ff]", "⠿", re.sub(r"Elapsed \S+", "Elapsed 310.2s", frame))
    first, second, third = (
        PI.read_screen(text, "").still for text in (frame, later, frame.replace("building", "built"))
    )
    assert first == second != third


def test_what_an_extension_prints_does_not_hide_the_answer(tmp_path):
    shutil.copytree(LATEST / "basic-09", tmp_path / "case")
    (tmp_path / "case/screen.txt").write_text(screen("basic-09").replace("I use?\n", "I use?\n\n 45 tokens a second\n"))
    assert explain([tmp_path / "case"])[tmp_path / "case"]["reason"] == "asked"


def test_a_request_is_the_call_that_the_dialog_quotes():
    part = ToolCall("part", "bash", Action.COMMAND, "rm -rf dist;", {"command": "part"})
    other = ToolCall("other", "bash", Action.COMMAND, "rm -rf dist; make deploy-all", {"command": "other"})
    request = asking(screen("dialogs-01"), part, other, DEPLOY).request
    assert (request.call_id, request.command) == ("deploy", DEPLOY.target)
    assert [(each.label, each.effect) for each in request.options] == [("Yes", "once"), ("No", "refuse")]
    unmatched = asking(screen("dialogs-01"), other).request
    assert (unmatched.command, DEPLOY.target in unmatched.warning) == ("", True)


def test_a_tall_dialog_can_only_be_refused_unless_the_log_gives_its_command():
    tall = "\n".join(screen("dialogs-05").split("\n")[-30:])
    call = ToolCall("tall", "bash", Action.COMMAND, "\n".join(f"touch part{number}" for number in range(50)))
    assert PI.answerer.reply_forms(asking(tall)) == ["no"]
    assert PI.answerer.reply_forms(asking(tall, call)) == ["yes", "no", "option"]


def test_the_cursor_is_moved_from_wherever_it_stands():
    on_yes, on_no = screen("dialogs-01"), screen("dialogs-02")
    agent = asking(on_yes, DEPLOY)
    assert [keys(text, agent, choice=choice) for text in (on_yes, on_no) for choice in ("yes", "no")] == [
        ["Enter"],
        ["Down", "Enter"],
        ["Up", "Enter"],
        ["Enter"],
    ]
    enter = PI.answerer.dialog_steps(on_yes, agent, Reply("no"))[-1]
    assert [enter.is_due(text) for text in (on_no, on_yes, screen("dialogs-03"))] == [True, False, False]


def test_yes_never_picks_an_option_that_is_not_known():
    agent = asking(screen("dialogs-01").replace("→ Yes", "→ Yes, always"), DEPLOY)
    assert PI.answerer.reply_forms(agent) == ["no", "option"]


@pytest.mark.parametrize(("old", "new"), [("make deploy", "make clean"), ("enter select", "ctrl+y select")])
def test_another_dialog_or_a_rebound_key_gets_no_keys(old, new):
    with pytest.raises(Unanswerable):
        keys(screen("dialogs-01").replace(old, new), asking(screen("dialogs-01"), DEPLOY), choice="yes")


def test_a_dialog_that_is_about_to_close_gets_no_keys():
    timed = screen("dialogs-10")
    (enter,) = PI.answerer.dialog_steps(timed, asking(timed), Reply("yes"))
    assert [enter.is_due(re.sub(r"\(\d+s\)", f"({left}s)", timed)) for left in (30, 2)] == [True, False]


def test_only_an_empty_box_of_a_running_client_takes_a_reply():
    assert PI.answerer.prompt_steps(screen("basic-05"), "!ls")[0].text == "\\!ls "
    for name in ("basic-15", "dialogs-01", "dialogs-08", "dialogs-16", "overlays-01"):
        with pytest.raises(Unanswerable):
            PI.answerer.prompt_steps(screen(name), "Go on")


@pytest.mark.parametrize(("api", "logged", "total"), [("google-generative-ai", 900, 950), ("google-vertex", 100, 950)])
def test_cached_tokens_are_not_also_input(api, logged, total):
    """0.49 logs Google's figure, and 0.73 takes the cache out of it."""
    usage = {"input": logged, "output": 50, "cacheRead": 800, "totalTokens": total}
    record = {"type": "message", "message": {"role": "assistant", "api": api, "usage": usage}}
    used = PI.log.read_record(json.dumps(record).encode(), {})[0]
    assert (type(used), used.input, used.cache_read) == (entries.Usage, 100, 800)


def test_refusals_and_retries_are_counted_once():
    refused, failed = explain([LATEST / "dialogs-06", LATEST / "errors-07"]).values()
    assert [refused["counters"][f"{name}_total"] for name in ("commands", "tool_errors", "lines_added")] == [1, 0, 2]
    assert failed["counters"]["api_errors_total"] == 3


def test_history_counts_what_a_fork_copied_once(home):
    (folder := home / ".pi/agent/sessions/--shop--").mkdir(parents=True)
    for name in ("overlays-10", "overlays-13"):
        shutil.copy(LATEST / name / "transcript.jsonl", folder / f"{name}.jsonl")
    report = json.loads(panewatch("report", "--by", "model", "--json").stdout)
    assert report["total"]["tokens"] == {"input": 360, "output": 135, "cache_read": 27_000, "cache_write": 900}
    found = panewatch("digest", "--since", "2020-01-01", "--until", "2100-01-01", "--json").stdout
    assert "Cart work" in found and re.search(r"pi --session [0-9a-f-]{36}", found), found


def test_another_program_of_that_name_is_no_agent(home, tmux):
    """One is a program, one a shell's script and one node's. The last is laid out as Pi's package is."""
    script = "#!/usr/bin/env node\nconsole.log('ready'); setInterval(() => {}, 1000)"
    programs = {"shell": "#!/bin/sh\necho ready; read line", "node": script, "real": script}
    for name in ("binary", *programs):
        (file := home / name / "pi").parent.mkdir()
        if name == "real":
            (target := home / "pi-coding-agent/dist/cli.js").parent.mkdir(parents=True)
            file.symlink_to(target)
        file.write_text(programs[name]) if name in programs else shutil.copy("/bin/sh", file)
        file.chmod(0o755)
        pane = tmux.session(name)
        arguments = "" if name in programs else " -c 'printf re; echo ady; read line'"
        tmux("send-keys", "-t", pane, f"{file}{arguments}", "Enter")
        until(lambda pane=pane: "ready" in tmux("capture-pane", "-p", "-t", pane), name)
    done = panewatch("explain", "--json", "real", "--tmux-socket", tmux.socket)
    assert json.loads(done.stdout)["kind"] == "pi"
    listed = panewatch("status", "--json", "--tmux-socket", tmux.socket).stdout
    assert re.findall(r'"name": ?"(\w+)"', listed) == ["real"], listed


@pytest.mark.parametrize("label", ["Skip these checks from now on", "No need to ask again"])
def test_no_never_picks_an_option_that_only_begins_as_a_refusal(label):
    text = screen("dialogs-01").replace("\n   No\n", f"\n   {label}\n   No\n")
    assert keys(text, asking(text, DEPLOY), choice="no") == ["Down", "Down", "Enter"]
    alone = screen("dialogs-01").replace("\n   No\n", f"\n   {label}\n")
    assert PI.answerer.reply_forms(asking(alone, DEPLOY)) == ["yes", "option"]


def test_a_byte_order_mark_does_not_hide_a_command():
    assert PI.answerer.prompt_steps(screen("basic-05"), "\ufeff !ls")[0].text == "\\!ls "


def test_a_share_in_an_extensions_status_is_no_shell_prompt():
    assert PI.read_screen(screen("dialogs-01").rstrip() + "\n45% of the week used", "").reason == "permission"


@pytest.mark.parametrize("said", ["Reload failed: bad.ts", "Usage: /import <path.jsonl>", "Failed to login to x: no"])
def test_the_failure_of_the_persons_own_command_is_no_error(said):
    text = screen("basic-09").replace("I use?\n", f"I use?\n\n Error: {said}\n")
    assert said in text
    assert PI.read_screen(text, "").state is State.IDLE


def test_claude_code_is_not_taken_for_it_by_a_status_line():
    drawn = [text for text in screens("claude").values() if "? for shortcuts" in text]
    assert drawn
    assert not any(PI.read_screen(text.replace("? for shortcuts", "12.5%/200k"), "").is_client for text in drawn)
