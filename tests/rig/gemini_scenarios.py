"""Scripted sessions for Gemini CLI."""

import itertools
import re
import shutil
import time
from collections import Counter

from tests.rig import common_scenarios as common
from tests.rig.mock_api import failure, reply, text, think, tool
from tests.rig.scenarios import held, running, turn

SCENARIOS = dict(common.SCENARIOS)
FINISH = tool("complete_task", result={"response": "Fine."})


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def delegate(rig, task):
    """Start a subagent. Its replies come from the lane named `task`."""
    if rig.release >= (0, 39):
        return tool("invoke_agent", agent_name="generalist", prompt=task)
    return tool("generalist", request=task)


@scenario
def trust(rig):
    rig.configure(trusted=False)
    a = rig.start(ready="Do you trust")
    a.mark("waiting", "folder trust dialog at startup", reason="trust")


@scenario
def sign_in(rig):
    rig.configure(security={"auth": {}})
    a = rig.start(env={"GEMINI_API_KEY": "", "GOOGLE_GEMINI_BASE_URL": ""}, ready="authenticate")
    a.mark("waiting", "sign-in menu at startup", reason="dialog")
    a.keys("2")
    a.mark("waiting", "it asks for an API key", "Enter Gemini API Key", reason="dialog")


@scenario
def pickers(rig):
    common.pickers(rig, ["/model", "/theme", "/settings", "/resume", "/rewind"])


@scenario
def reading(rig):
    shutil.copy(rig.work / "bin/make", rig.work / "bin/grep")
    a = rig.start()
    turn(a, "Find the prices", reply(rig.read_call("src/cart.py")), reply(tool("grep_search", pattern="price")))
    running(a, "reading", "a search is under way")


@scenario
def background(rig):
    a = rig.start()
    turn(a, "Start the build", reply(rig.shell_call("make serve", is_background=True)), reply(text("It is running.")))
    a.mark("idle", "a command outlives the turn", "It is running", settle=2)


@scenario
def described(rig):
    """Some versions show a command's description in its place."""
    a = rig.start()
    turn(a, "Check it", reply(rig.shell_call("pytest -q", description="See whether it holds up")))
    running(a, "testing", "pytest runs, under a description that does not say so")


@scenario
def quiet(rig):
    """The client guesses that a silent command wants input, and says so in its title."""
    a = rig.start()
    turn(a, "Build it", reply(rig.shell_call("make build")))
    running(a, "working", "a build has printed nothing for 35 s", settle=35)


@scenario
def question(rig):
    options = [{"label": "Euro", "description": "For Europe."}, {"label": "Dollar", "description": "For the US."}]
    choice = {"header": "Currency", "question": "Which currency?", "type": "choice", "options": options}
    free = {"header": "Name", "question": "What is the shop called?", "type": "text"}
    a = rig.start()
    turn(a, "Add a checkout", reply(tool("ask_user", questions=[choice])), reply(tool("ask_user", questions=[free])))
    a.mark("waiting", "a question with options", "Which currency", reason="question")
    a.keys("Enter")
    a.mark("waiting", "a question that takes free text", "shop called", reason="question")


@scenario
def plan(rig):
    rig.ask_first()
    a = rig.start()
    turn(a, "Plan the checkout", reply(tool("enter_plan_mode", reason="It is a large change")))
    a.mark("waiting", "leave to enter plan mode", rig.dialog, reason="permission")
    log = next(rig.config.glob("tmp/*/chats/session-*"))
    plans = log.parents[1] / re.search(r'"sessionId": ?"(.*?)"', log.read_text())[1] / "plans"
    write = rig.write_call(str(plans / "checkout.md"), "# Checkout\n\n- Add it\n")
    rig.api.push(reply(write), reply(tool("exit_plan_mode", plan_filename="checkout.md")))
    a.keys("Enter")
    a.mark("waiting", "a plan awaits approval", "Ready to start", reason="plan", settle=2)


@scenario
def todos(rig):
    steps = [
        {"description": "Read the cart", "status": "completed"},
        {"description": "Fix it", "status": "in_progress"},
    ]
    a = rig.start()
    turn(a, "Fix the totals", reply(tool("write_todos", todos=steps)), reply(text("Half way."), before="g"))
    held(a, "g", "thinking", "a list with one of two tasks done")
    a.mark("idle", "the turn ended with a task open", "Half way", settle=2)
    turn(a, "Test it", reply(rig.shell_call("pytest -q")))
    rig.wait_command()
    a.keys("C-t")
    a.mark("testing", "pytest runs, with the whole list shown", settle=2)


@scenario
def mcp(rig):
    rig.ask_first_with_mcp(common.MCP_SERVER)
    a = rig.start()
    time.sleep(2)
    fetch = tool("web_fetch", prompt="Summarise https://shop.example/docs")
    turn(a, "Restock the shop", reply(rig.mcp_call()), reply(fetch))
    a.mark("waiting", "leave to call an MCP tool", rig.dialog, reason="permission")
    a.keys("Enter")
    running(a, "working", "an MCP tool runs")
    a.mark("waiting", "leave to fetch a page", rig.dialog, reason="permission")


@scenario
def errors(rig):
    rig.configure(general={"maxAttempts": 1})
    daily = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    a = rig.start()
    for number, (reason, note, script) in enumerate(
        [
            ("auth", "a bad key", failure(400, "API key not valid. Please pass a valid API key.")),
            ("api", "400", failure(400, "Request contains an unexpected field.")),
            ("context", "overflow", failure(400, "The input token count exceeds the maximum number of tokens allowed")),
        ]
    ):
        turn(a, f"Attempt {number}", {**script, "sticky": True})
        a.mark("error", f"final error: {note}", reason=reason, settle=3)
        rig.api.clear()
    turn(a, "And now", reply(text("It works again.")))
    a.mark("idle", "a good turn after the errors", "works again", settle=2)
    turn(a, "Once more", failure(429, {"message": "You exceeded your quota.", "details": [daily]}, sticky=True))
    a.mark("waiting", "the day's quota is spent: another model is offered", rig.dialog, also=["error"], reason="dialog")
    a.keys("Up")
    a.expect(r"● +\d\. Stop")
    a.keys("Enter")
    a.mark("error", "the day's quota is spent, and the offer was declined", reason="rate_limit", settle=3)


@scenario
def retries(rig):
    notice = "Attempt|taking a bit" if rig.release >= (0, 39) else r"cancel, [3-9]s"  # before that it shows none
    a = rig.start()
    turn(a, "Say hello", failure(503, "The model is overloaded.", sticky=True))
    a.mark("error", "retrying after a 503", notice, reason="retrying")
    rig.api.clear()
    a.expect("Noted", timeout=60)
    a.mark("idle", "a retry succeeded", settle=2)
    turn(a, "Once more", failure(429, "Resource exhausted. Please retry in 20s.", sticky=True))
    a.mark("error", "retrying after a 429", notice, reason="retrying")


@scenario
def looping(rig):
    rig.configure(model={"disableLoopDetection": False})
    a = rig.start()
    turn(a, "Read the cart", {**reply(rig.read_call("src/cart.py")), "sticky": True})
    a.mark("waiting", "the client suspects a loop", rig.dialog, reason="dialog")


@scenario
def compact(rig):
    a = rig.start()
    for number in range(3):
        turn(a, f"Say hello {number}", reply(text(f"Hello {number}.")))
        a.expect(f"Hello {number}")
        time.sleep(1)
    rig.api.push(reply(before="g"), lane="compact")
    a.say("/compress")
    held(a, "g", "thinking", "/compress runs", reason="compacting")
    a.mark("idle", "/compress has ended", settle=3)
    a.say("/about")
    a.mark("idle", "/about was printed in a box", settle=2)


@scenario
def subagent(rig):
    rig.ask_first()
    a = rig.start()
    rig.api.push(reply(rig.shell_call("make audit"), before="child"), reply(FINISH), lane="AUDIT-ORDERS")
    turn(a, "Audit the orders", reply(delegate(rig, "AUDIT-ORDERS")), reply(text("The audit is over.")))
    held(a, "child", "working", "a subagent thinks", settle=2)
    a.mark("waiting", "a subagent asks leave to run a command", rig.dialog, reason="permission")
    a.keys("Enter")
    running(a, "working", "a subagent runs a command")
    a.mark("idle", "the subagent has ended", "audit is over", settle=2)


@scenario
def restyled(rig):
    """The alternate screen, no footer, a title that never changes and approval of everything."""
    rig.configure(ui={"useAlternateBuffer": True, "hideFooter": True, "dynamicWindowTitle": False})
    a = rig.start("--yolo", env={"NO_COLOR": "1"})
    ask = tool("ask_user", questions=[{"header": "Ship", "question": "Ship it?", "type": "yesno"}])
    turn(a, "Test it", reply(rig.shell_call("pytest -q"), before="g"), reply(text("All done.")), reply(ask))
    held(a, "g", "thinking", "the model is awaited; restyled")
    running(a, "testing", "pytest runs; restyled")
    a.mark("complete", "completion claim; restyled", "All done", settle=2)
    a.say("Ask me")
    a.mark("waiting", "a question; restyled", "Ship it", reason="question")


@scenario
def cleared(rig):
    """The log that /clear begins holds no prompt, so the old one is still the agent's."""
    rig.configure(general={"maxAttempts": 1})
    a = rig.start()
    endings = [reply(text("Which currency should I use?")), failure(400, "Request contains an unexpected field.")]
    for script, shown in zip(endings, ("Which currency", "API Error"), strict=True):
        turn(a, "Add prices", script)
        a.expect(shown)
        time.sleep(1)
        a.pinned_transcript = max(rig.config.glob("tmp/*/chats/session-*"), key=lambda file: file.stat().st_mtime)
        a.say("/clear")
        a.mark("idle", f"/clear after: {shown}", settle=3)
    a.say("/about")
    a.mark("idle", "/about after /clear", settle=2)


@scenario
def cleared_bare(rig):
    rig.base_settings["ui"] = {"hideBanner": True, "hideTips": True}
    cleared(rig)


@scenario
def resumed(rig):
    common.resumed(rig, ["--yolo", "-p"], ["--resume", "latest"])


@scenario
def whole(rig):
    """Four turns with known totals, the last with a subagent."""
    child = [reply(think(common.THOUGHT), rig.read_call("src/orders.py")), reply(rig.shell_call("echo audited"))]
    child.append(reply(FINISH))
    last = [reply(delegate(rig, "AUDIT-ORDERS")), reply(text("✅ Task complete. Turn 4 is over."))]
    turns = [*common.whole_turns(rig), last]
    for n, item in enumerate(itertools.chain(*turns, child), 1):
        item["usage"] = {"prompt": 5100 + 101 * n, "cached": 5000 + 100 * n, "candidates": 50 + 7 * n, "thoughts": n}
    a = rig.start()
    rig.api.push(*child, lane="AUDIT-ORDERS")
    common.play_turns(a, turns)
    a.mark("complete", "end of the four-turn session")
    used = sum((Counter(each["usage"]) for each in rig.api.served), Counter())
    tokens = {"input": used["prompt"] - used["cached"], "output": used["candidates"] + used["thoughts"]}
    extra = {"turns_total": 1, "files_read_total": 1, "commands_total": 1, "thinking_blocks_total": 1}
    counts = {name: count + extra.get(name, 0) for name, count in common.WHOLE_COUNTS.items()}
    return {**counts, "tokens_total": {**tokens, "cache_read": used["cached"], "cache_write": 0}}
