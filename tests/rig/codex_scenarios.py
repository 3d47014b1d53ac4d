"""Scripted sessions for Codex CLI."""

import itertools
import json
import os
import re
import signal
import time
from collections import Counter

from tests.rig import common_scenarios as common
from tests.rig.mock_api import failure, reply, text, think, tool
from tests.rig.scenarios import held, running, turn

SCENARIOS = dict(common.SCENARIOS)
LONG_ANSWER = "The cart module adds up prices.\n\nIt has one function.\n\nIt ignores quantity"


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def delegate(rig, task):
    """Start a subagent with its parent's history. Its replies come from the lane named `task`."""
    if rig.runs_scripts:
        return tool("collaboration.spawn_agent", task_name="audit", message=task, fork_turns="all")
    return tool("spawn_agent", message=task, fork_context=True)


@scenario
def trust(rig):
    rig.configure(trusted=False, sandbox_mode=None, approval_policy=None)
    (rig.project / ".git").mkdir()
    (rig.project / ".git/HEAD").write_text("ref: refs/heads/main\n")
    a = rig.start(ready="(?i)trust")
    a.mark("waiting", "folder trust dialog at startup", reason="trust")


@scenario
def sign_in(rig):
    rig.configure(model_provider=None)
    a = rig.start(ready="Sign in")
    a.mark("waiting", "sign-in menu at startup", reason="dialog")


@scenario
def upgrade(rig):
    rig.configure(model="gpt-5.5" if rig.runs_scripts else "gpt-5.1-codex")
    a = rig.start(ready=rig.dialog)
    a.mark("waiting", "a newer model is offered at startup", reason="dialog")


@scenario
def pickers(rig):
    common.pickers(rig, ["/model", "/permissions", "/review", "/resume", "/theme"])


@scenario
def reading(rig):
    os.mkfifo(rig.project / "orders.log")
    a = rig.start()
    turn(a, "Read the log", reply(rig.read_call("src/cart.py")), reply(rig.shell_call("cat orders.log")))
    a.mark("reading", "a read is under way", r"orders\.log", settle=2)


@scenario
def background(rig):
    a = rig.start()
    turn(a, "Start the build", reply(rig.shell_call("make serve", yield_time_ms=300)), reply(text("It is running.")))
    a.mark("idle", "a command outlives the turn", "It is running", settle=2)
    turn(a, "Is it sound", reply(text("It is."), before="g"))
    held(a, "g", "thinking", "a turn while a command runs in the background")


@scenario
def polling(rig):
    """A command that outlasts its call, and that the model then waits for."""
    a = rig.start()
    turn(a, "Test it", reply(rig.shell_call("pytest -q", yield_time_ms=300)), reply(before="g"))
    rig.api.wait("g")
    session = int(re.findall(r'(?:session ID |session_id\\":)(\d+)', json.dumps(rig.api.last_request["input"]))[-1])
    rig.api.release("g")
    time.sleep(2)
    wait = rig.call("write_stdin", session_id=session, chars="", yield_time_ms=30000)
    turn(a, "Wait for it", reply(wait), reply(text("They pass.")))
    running(a, "testing", "the model waits for pytest")
    a.mark("complete", "the command that was waited for has ended", "They pass", settle=2)


@scenario
def plan(rig):
    options = [{"label": "Euro", "description": "For Europe."}, {"label": "Dollar", "description": "For the US."}]
    question = {"id": "currency", "header": "Currency", "question": "Which currency?", "options": options}
    a = rig.start()
    a.keys("BTab")
    ask = tool("message_user." * rig.runs_scripts + "request_user_input", questions=[question])
    turn(a, "Plan the checkout", reply(ask), reply(text("<proposed_plan>\n# Checkout\n\n- Add it\n</proposed_plan>")))
    a.mark("waiting", "a question with options", rig.dialog, reason="question")
    a.keys("Tab")
    a.mark("waiting", "a question, with its notes field open", reason="question")
    a.keys("Enter")
    a.mark("waiting", "a plan awaits approval", "Implement", reason="plan", settle=2)


@scenario
def aside(rig):
    """Current models can ask without stopping."""
    a = rig.start()
    ask = tool("request_user_input_async", questions=[{"title": "Which currency?", "options": ["Euro", "Dollar"]}])
    turn(a, "Add a checkout", reply(ask), reply(rig.shell_call("make build")), reply(text("It is built.")))
    running(a, "working", "a build runs while a question is on offer", also=["waiting"])
    a.mark("idle", "the turn ended with a question on offer", "It is built", also=["waiting"], settle=2)


@scenario
def todos(rig):
    steps = [{"step": "Read the cart", "status": "completed"}, {"step": "Fix totals", "status": "in_progress"}]
    rig.configure(tables="[tools.update_plan]\nenabled = true\n" * rig.runs_scripts)
    a = rig.start()
    turn(a, "Fix the totals", reply(rig.call("update_plan", plan=steps)), reply(text("Half way."), before="g"))
    held(a, "g", "thinking", "a plan with one of two steps done")
    a.mark("idle", "the turn ended with a step open", "Half way", settle=2)


@scenario
def mcp(rig):
    rig.ask_first_with_mcp(common.MCP_SERVER)
    a = rig.start()
    time.sleep(2)
    turn(a, "Restock the shop", reply(rig.mcp_call()), reply(text("Restocked.")))
    a.mark("waiting", "leave to call an MCP tool", rig.dialog, reason="permission")
    a.keys("Enter")
    running(a, "working", "an MCP tool runs")


@scenario
def errors(rig):
    resets = int(time.time()) + 7200
    limit = {"type": "usage_limit_reached", "message": "Limit reached", "plan_type": "plus", "resets_at": resets}
    a = rig.start()
    for number, (reason, note, script) in enumerate(
        [
            ("rate_limit", "usage limit", failure(429, limit)),
            ("rate_limit", "429", failure(429, "Rate limit reached for requests")),
            ("auth", "401", failure(401, "Incorrect API key provided")),
            ("billing", "no quota", reply(stop={"code": "insufficient_quota", "message": "No quota"})),
            ("api", "500", failure(500, "The server had an error")),
            ("context", "context overflow", reply(stop={"code": "context_length_exceeded", "message": "Too long"})),
        ]
    ):
        turn(a, f"Attempt {number}", {**script, "sticky": True})
        a.mark("error", f"final error: {note}", reason=reason, settle=3)
        rig.api.clear()
    turn(a, "And now", reply(text("It works again.")), reply(text("It works again.")))
    a.mark("idle", "a good turn after the errors", "works again", settle=2)


@scenario
def retries(rig):
    rig.configure(retries=20)
    a = rig.start()
    turn(a, "Say hello", failure(500, "The server had an error", sticky=True))
    a.mark("error", "retrying after a 500", "Reconnecting", reason="retrying", settle=2)
    rig.api.clear()
    a.mark("idle", "a retry succeeded", "Noted", settle=2)


@scenario
def compact(rig):
    a = rig.start()
    turn(a, "Say hello", reply(text("Hello.")))
    a.expect("Hello")
    time.sleep(1)
    turn(a, "/compact", reply(text("A greeting."), before="g"))
    held(a, "g", "thinking", "/compact runs", reason="compacting")
    a.mark("idle", "/compact has ended", settle=3)
    a.say("/status")
    if rig.runs_scripts:
        a.mark("waiting", "/status is open", "esc close", reason="dialog")
        a.keys("Escape")
        return
    a.mark("idle", "/status was printed", settle=2)
    a.keys("C-t")
    a.mark("waiting", "the transcript pager is open", also=["idle"], reason="dialog", settle=2)


@scenario
def subagent(rig):
    rig.ask_first()
    a = rig.start()
    child = reply(rig.risky_call("make audit"), before="child"), reply(text("Fine."))
    rig.api.push(*child, lane="AUDIT-ORDERS")
    turn(a, "Audit the orders", reply(delegate(rig, "AUDIT-ORDERS")), reply(text("The audit has started.")))
    held(a, "child", "working", "the turn is over, but its subagent runs", expect="has started", settle=2)
    a.mark("waiting", "a subagent asks leave to run a command", rig.dialog, reason="permission")
    a.keys("Enter")
    running(a, "working", "a subagent runs a command")
    a.mark("idle", "the subagent has ended", settle=4)


@scenario
def inline(rig):
    a = rig.start("--no-alt-screen", "--no-daemon")
    turn(a, "Test it", reply(rig.shell_call("pytest -q")), reply(text("All done.")))
    running(a, "testing", "pytest runs; no alternate screen")
    a.mark("complete", "completion claim; no alternate screen", "All done", settle=2)


@scenario
def sparkles(rig):
    """0.154 animates the box for one model, where it knows the terminal's colours."""
    rig.configure(model="gpt-6-astra")
    a = rig.start("--version", env={"COLORTERM": "truecolor"}, ready=r"\d\.\d+")
    rig.tmux("set-option", "-p", "-t", a.pane, "window-style", "fg=#dddddd,bg=#101010")
    a.launch(ready="(?i)gpt-6-astra default")
    a.mark("idle", "fresh prompt among dots")
    turn(a, "Add prices", reply(text("Which currency should I use?"), before="g"))
    held(a, "g", "thinking", "the model is awaited among dots", settle=2)
    a.mark("idle", "a question above dots", "currency", reason="asked", settle=2)
    a.keys("-l", "the one that the shop has now")
    a.mark("idle", "a draft among dots", reason="asked", settle=2)


@scenario
def rebound(rig):
    """The interrupt key is a chord, and then there is none. With animations off, the title tells nothing."""
    for number, key in enumerate(['"ctrl-x ctrl-q"' if rig.runs_scripts else '"ctrl-f12"', "[]"]):
        rig.configure(tables=f"[tui]\nanimations = false\n[tui.keymap.chat]\ninterrupt_turn = {key}\n")
        a = rig.start()
        turn(a, "Explain the cart", reply(text(LONG_ANSWER, gate=f"text {number}"), before=f"first {number}"))
        held(a, f"first {number}", "thinking", f"the model is awaited; the interrupt key is {key}")
        held(a, f"text {number}", "thinking", f"an answer streams; the interrupt key is {key}", settle=2)
        a.expect("ignores quantity")
    a.mark("idle", "the answer has ended", settle=2)


@scenario
def unanimated(rig):
    rig.configure(tables="[tui]\nanimations = false\n")
    a = rig.start(*["--no-daemon"] * rig.runs_scripts)
    turn(a, "Explain the cart", reply(text(LONG_ANSWER, gate="never")))
    rig.api.wait("never")
    a.mark("thinking", "an answer streams under a still title", settle=2)
    a.say("/new")
    a.mark("thinking", "/new is refused while it streams", "disabled")
    os.killpg(a.pid(), signal.SIGKILL)
    common.until(lambda: not a.pid(), "the client to die")
    a.keys("C-c")
    a.keys("reset", "Enter")
    time.sleep(2)
    a.launch("resume", "--last", *["--no-daemon"] * rig.runs_scripts)
    a.mark("idle", "resumed after a crash in mid-turn", reason="interrupted", settle=2)
    turn(a, "Once more", reply(text(LONG_ANSWER, gate="again")))
    rig.api.wait("again")
    time.sleep(2)
    a.keys("C-c")  # 0.120 ignores Esc while an answer streams
    a.mark("idle", "interrupted while an answer streamed", reason="interrupted", settle=3)


@scenario
def refused(rig):
    a = rig.start()
    for code, message in [
        ("invalid_prompt", "Invalid prompt: we have limited access to this content."),
        ("bio_policy", "We cannot help with that."),
        ("cyber_policy", "This may be a risk."),
    ]:
        turn(a, f"Try {code}", reply(stop={"code": code, "message": message}))
        a.mark("error", f"the API refuses with {code}", reason="api", settle=3)
    turn(a, "Try again", reply(stop={"code": "misalignment_policy_violation", "message": "Stopped."}))
    a.mark("waiting", "the chat is stopped, and a new one is offered", rig.dialog, reason="dialog")


@scenario
def cleared(rig):
    """No log is begun until the next prompt, so the old one is still the agent's."""
    a = rig.start()
    turn(a, "Add prices", reply(text("Which currency should I use?")))
    a.expect("Which currency")
    time.sleep(1)
    a.say("/new")
    a.mark("idle", "/new after a question", settle=3)
    turn(a, "Add taxes", failure(401, "Incorrect API key provided", sticky=True))
    a.expect("Incorrect")
    time.sleep(1)
    a.say("/clear")
    a.mark("idle", "/clear after an error", settle=3)
    a.say("/fast")
    a.mark("idle", "a notice after /clear", settle=2)


@scenario
def tiers(rig):
    """Each note ends in the tiers that the conversation's requests asked the API for."""

    def ask(number, *first, command=None):
        turn(a, f"Look at part {number}", *first, reply(text(f"Part {number} is small.")))
        if command:
            rig.api.wait(str(number))
            a.say(command)
            time.sleep(1)
            rig.api.release(str(number))
        a.expect(f"Part {number} is small")
        time.sleep(2)

    def mark_and_leave(note):
        asked = [each["tier"] for each in rig.api.served if each["lane"] is not None]
        a.mark("idle", f"{note}: {json.dumps(asked)}")
        rig.api.served.clear()
        a.leave("/quit")

    rig.configure(model="gpt-6-sol")
    a = rig.start("--no-daemon")
    ask(1, reply(rig.shell_call("echo one"), before="1"), command="/fast")
    ask(2)
    a.leave("/quit")
    a.launch("resume", "--last", "--no-daemon")
    ask(3, reply(rig.shell_call("echo three"), before="3"), command="/fast")
    ask(4)
    mark_and_leave("the model's default, /fast in mid-turn, a resume and /fast again")
    rig.configure(service_tier="flex")
    a.launch("--no-daemon")
    rig.api.push(reply(text("Fine.")), lane="AUDIT-ORDERS")
    ask(5, reply(delegate(rig, "AUDIT-ORDERS")))
    mark_and_leave("a setting, and a subagent")


@scenario
def resumed(rig):
    a = common.resumed(rig, ["exec", "--skip-git-repo-check"], ["resume", "--last"])
    a.say("/fork")
    time.sleep(3)
    turn(a, "Try another way", reply(text("This is the other way.")))
    a.mark("idle", "a turn in a fork", "the other way", settle=2)


@scenario
def whole(rig):
    """Four turns with known totals. The subagent's log begins with a copy of its parent's."""
    child = [reply(think(common.THOUGHT), rig.read_call("src/orders.py")), reply(rig.shell_call("echo audited"))]
    child.append(reply(text("Fine.")))
    last = [reply(delegate(rig, "AUDIT-ORDERS")), reply(text("✅ Task complete. Turn 4 is over."), before="child")]
    turns = [*common.whole_turns(rig), last]
    for n, item in enumerate(itertools.chain(*turns, child), 1):
        item["usage"] = {"input": 5100 + 101 * n, "cached": 5000 + 100 * n, "output": 50 + 7 * n, "reasoning": n}
    a = rig.start()
    rig.api.push(*child, lane="AUDIT-ORDERS")
    common.play_turns(a, turns[:3])
    turn(a, "Step 4", *last)
    common.until(lambda: sum(each["lane"] == "AUDIT-ORDERS" for each in rig.api.served) == len(child), "the subagent")
    time.sleep(1)
    rig.api.release("child")
    a.expect("Turn 4 is over")
    time.sleep(3)
    used = sum((Counter(each["usage"]) for each in rig.api.served if each["lane"] is not None), Counter())
    tokens = {"input": used["input"] - used["cached"], "output": used["output"], "cache_read": used["cached"]}
    extra = {"turns_total": 1, "files_read_total": 1, "commands_total": 1, "thinking_blocks_total": 1}
    counts = {name: count + extra.get(name, 0) for name, count in common.WHOLE_COUNTS.items()}
    a.mark("idle", "end of the four-turn session", also=["complete"])
    return {**counts, "tokens_total": {**tokens, "cache_write": 0}}
