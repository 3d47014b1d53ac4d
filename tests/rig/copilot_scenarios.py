"""Scripted sessions for GitHub Copilot CLI."""

import itertools
import os
import re
import signal
import time
from collections import Counter

from tests.rig import common_scenarios as common
from tests.rig.base import until
from tests.rig.common_scenarios import NEW_LINE, OLD_LINE, THOUGHT
from tests.rig.mock_api import failure, reply, text, think, tool
from tests.rig.scenarios import NEW_FILE, held, running, turn

SCENARIOS = {}
ALLOW = "--allow-all-tools"
BOX = r"─\n[❯!].*\n─|▄\n┃"


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def ended(a, shown, state, note, **options):
    a.rest(shown)
    a.mark(state, note, **options)


def asks(a, shown, note, reason="permission"):
    a.expect(shown, timeout=60)
    a.mark("waiting", note, reason=reason, settle=2)


def greet(a):
    turn(a, "Say hello", reply(text("Hello there.")))
    a.rest("Hello there")


def close(a):
    """An older version sometimes misses an Esc."""
    while not re.search(BOX, a.screen()):
        a.keys("Escape")
        time.sleep(3)


def stop(a):
    """Some versions want Esc twice."""
    cancelled = a.screen().count("cancelled by user")
    for _ in range(8):
        a.keys("Escape")
        time.sleep(0.8)
        if a.screen().count("cancelled by user") > cancelled:
            return


@scenario
def basic(rig):
    a = rig.start()
    a.mark("idle", "fresh prompt, nothing sent yet")
    answer = text("The cart module adds up prices.\n\nIt has one function.\n\nIt ignores quantity", gate="text")
    turn(a, "Explain the cart module", reply(think(THOUGHT, gate="think"), answer, before="first"))
    held(a, "first", "thinking", "request sent, no first byte yet")
    held(a, "think", "thinking", "reasoning")
    held(a, "text", "thinking", "answer text streaming")
    ended(a, "ignores quantity", "idle", "ordinary end of turn")
    turn(a, "Wrap it up", reply(text("✅ Task complete. The cart totals are right now.")))
    ended(a, "Task complete", "complete", "final answer claims completion")
    turn(a, "One more thing", reply(text("Which currency should I use?"), before="again"))
    rig.api.wait("again")
    a.keys("-l", "1. Yes (Esc to cancel)")
    a.mark("thinking", "a draft typed during a turn, below an earlier completion claim", r"1\. Yes")
    rig.api.release("again")
    ended(a, "currency", "idle", "the answer ends in a question, above a draft", reason="asked")
    a.keys("C-u")
    a.leave()
    a.mark("exited", "/exit back to the shell", reason="quit")


@scenario
def commands(rig):
    a = rig.start(ALLOW)
    calls = [rig.read_call("src/cart.py"), rig.shell_call("make build"), rig.shell_call("pytest -q")]
    calls.append(rig.shell_call("echo 'Error: no such table'; exit 2"))
    turn(a, "Build and test", *map(reply, calls), reply(text("The table is missing."), before="after"))
    running(a, "working", "a build runs", settle=2)
    running(a, "testing", "pytest runs", settle=2)
    held(a, "after", "thinking", "the model is awaited after a failed command")
    ended(a, "table is missing", "idle", "the turn went on from a failed command")
    turn(a, "Build it again", reply(rig.shell_call("make build")))
    rig.wait_command()
    time.sleep(1)
    stop(a)
    ended(a, "cancelled", "idle", "Esc while a command ran", reason="interrupted")
    turn(a, "Think about the schema", reply(think(THOUGHT, gate="never")))
    rig.api.wait("never")
    a.say("Then look at the orders")
    a.mark("thinking", "a message is queued during a turn", settle=2)
    os.killpg(a.pid(), signal.SIGKILL)
    until(lambda: not a.pid(), "the client to die")
    a.mark("exited", "killed during a turn", reason="crashed")


@scenario
def approvals(rig):
    rig.add_mcp_server(common.MCP_SERVER)
    a = rig.start("--disallow-temp-dir")
    calls = [rig.shell_call("make deploy"), rig.write_call("src/discount.py", NEW_FILE * 25)]
    calls += [rig.edit_call("src/cart.py", OLD_LINE, NEW_LINE), tool("view", path=str(rig.work / "outside/notes.txt"))]
    calls += [tool("shop-restock"), rig.shell_call(f"curl {rig.api.url}/docs")]
    turn(a, "Ship the discounts", *map(reply, calls))
    asks(a, rig.dialog, "leave to run a command")
    a.keys("1")
    running(a, "working", "the approved command runs", settle=2)
    asks(a, r"discount\.py\?", "leave to write a 50-line file")
    a.keys("1")
    asks(a, r"cart\.py\?", "leave to edit a file")
    a.keys("1")
    asks(a, "allow this", "leave to read outside the project")
    a.keys("1")
    asks(a, r"(?s)│[^\n]*restock.*1\. Yes", "leave to call an MCP tool")
    a.keys("1")
    running(a, "working", "an MCP tool runs")
    asks(a, "following URL", "leave to reach a URL")
    a.keys("1")
    asks(a, "run this command", "leave to run the command that has the URL")
    a.keys("3")
    a.expect(r"❯ 3\.")
    a.keys("-l", "Yes")
    asks(a, r"❯ 3\. Yes", "words are typed into the refusal")
    a.keys("Escape")
    ended(a, "cancelled", "idle", "the command was refused", reason="interrupted")


@scenario
def refusal(rig):
    a = rig.start()
    turn(a, "Add discounts", reply(rig.write_call("src/discount.py", NEW_FILE)))
    a.expect(rig.dialog, timeout=60)
    close(a)
    ended(a, "✗", "idle", "an edit was refused", reason="interrupted", settle=2)


@scenario
def questions(rig):
    a = rig.start()
    greet(a)
    calls = [rig.question_call("Which currency?", "Euro", "Dollar"), rig.question_call("What is the shop called?")]
    turn(a, "Add a checkout", *map(reply, calls), reply(text("That will do.")))
    asks(a, "Dollar", "a question with options", "question")
    a.keys("Enter")
    asks(a, "shop called", "a question that takes free text", "question")
    a.say("Corner Shop")
    a.rest("That will do")
    a.keys("BTab")
    time.sleep(1)
    plan = tool("exit_plan_mode", summary="- Add a checkout\n- Test it", recommendedAction="interactive")
    turn(a, "Plan the checkout", reply(plan, before="g"))
    held(a, "g", "thinking", "a turn in plan mode")
    asks(a, rig.dialog, "a plan awaits approval", "plan")


@scenario
def trust(rig):
    rig.configure(trusted=False)
    a = rig.start(ready="(?i)do you trust")
    a.mark("waiting", "folder trust dialog at startup", reason="trust", settle=2)


@scenario
def errors(rig):
    a = rig.start()
    for reason, shown, script in [
        ("api", "unexpected field", failure(400, "The request has an unexpected field")),
        ("billing", "credit balance", failure(400, "Your credit balance is too low to access the API")),
        ("auth", r"(?i)✗.*(?:401|authenticat)", failure(401, "invalid x-api-key")),
    ]:
        turn(a, f"Try the {reason} case", {**script, "sticky": True})
        ended(a, shown, "error", f"final error: {reason}", reason=reason)
        rig.api.clear()
    turn(a, "And now", reply(text("It works again.")))
    ended(a, "works again", "idle", "a good turn after the errors")


@scenario
def retries(rig):
    a = rig.start()
    turn(a, "Say hello", failure(529, "Overloaded", sticky=True))
    a.expect("Retrying|✗", timeout=90)
    if "✗" in a.screen():
        ended(a, "✗", "error", "a 529, which this version does not retry", reason="api")
        rig.api.clear()
    else:
        a.mark("error", "retrying after a 529", reason="retrying", settle=0.3)
        rig.api.clear()
        ended(a, "Noted", "idle", "a retry succeeded")
    turn(a, "Once more", failure(429, "This request would exceed your rate limit", {"retry-after": 1}, sticky=True))
    a.expect(r"(?s)Once more.*✗", timeout=240)
    ended(a, "✗", "error", "it gave up on a rate limit", reason="rate_limit")


@scenario
def subagent(rig):
    a = rig.start()
    rig.api.push(reply(rig.shell_call("make audit"), before="child"), reply(text("Fine.")), lane="AUDIT-ORDERS")
    turn(a, "Audit the orders", reply(rig.delegate_call("AUDIT-ORDERS")), reply(text("The audit is over.")))
    held(a, "child", "working", "a subagent thinks", settle=2)
    asks(a, rig.dialog, "a subagent asks leave to run a command")
    a.keys("1")
    running(a, "working", "a subagent runs a command")
    ended(a, "audit is over", "idle", "the subagent has ended")
    rig.api.push(reply(text("Fine."), before="later"), lane="AUDIT-USERS")
    turn(a, "Audit the users", reply(rig.delegate_call("AUDIT-USERS", "background")), reply(text("It is under way.")))
    a.expect("under way", timeout=60)
    held(a, "later", "working", "a subagent works in the background", settle=4)
    ended(a, "Noted", "idle", "the background subagent has reported", settle=3)


@scenario
def todos(rig):
    def sql(query):
        return reply(tool("sql", description="Track the work", query=query))

    a = rig.start(ALLOW)
    rows = "('read', 'Read the cart'), ('fix', 'Fix the cart''s total'), ('test', 'Test it')"
    steps = [
        sql(f"INSERT INTO todos (id, title) VALUES {rows}"),
        sql("UPDATE todos SET status = 'done' WHERE id = 'read'"),
    ]
    turn(a, "Fix the totals", *steps, reply(text("Part of the way."), before="g"))
    held(a, "g", "thinking", "a list with one of three tasks done")
    ended(a, "Part of the way", "idle", "the turn ended with tasks open")
    turn(a, "Serve it", reply(rig.shell_call("make serve", mode="async", initial_wait=1)), reply(text("It is up.")))
    a.expect("It is up", timeout=60)
    a.mark("idle", "a command outlives the turn", settle=4)


@scenario
def autopilot(rig):
    a = rig.start("--yolo", "--autopilot", ready=r"(?i)autopilot")
    time.sleep(5)
    done = tool("task_complete", summary="The totals are fixed, and the tests pass.")
    turn(a, "Fix the totals", reply(rig.shell_call("pytest -q")), reply(done))
    running(a, "testing", "pytest runs in autopilot", settle=2)
    ended(a, "totals are fixed", "complete", "autopilot has called the task complete", settle=3)


@scenario
def overlays(rig):
    a = rig.start()
    turn(a, "Add prices", reply(text("Prices are added.")))
    a.rest("Prices are added")
    for typed, note in [("/m", "slash-command suggestions"), ("?", "the shortcuts panel"), ("!", "shell mode")]:
        a.keys("-l", typed)
        time.sleep(3)
        if re.search(BOX, a.screen()):
            a.mark("idle", f"{note}: open")
        else:
            a.mark("waiting", f"{note}: open in the box's place", reason="dialog", needs_nobody=True)
        a.keys("Escape" if typed == "?" else "BSpace")
        time.sleep(1)
        a.keys("C-u")
    for name in ("/theme", "/resume", "/help"):
        a.say(name)
        until(lambda: not re.search(BOX, a.screen()), f"{name} to open")
        a.mark("waiting", f"the person opened {name}", reason="dialog", settle=2, needs_nobody=True)
        close(a)
    a.say("/usage")
    a.mark("idle", "/usage was printed", settle=2)
    rig.api.push(reply(text("<overview>Prices were added.</overview>"), before="g"))
    a.say("/compact")
    held(a, "g", "thinking", "/compact runs", reason="compacting", settle=2)
    a.mark("idle", "/compact has ended", "(?i)compaction compl|compacted", settle=2)
    turn(a, "Add taxes", reply(text("Which country is it for?")))
    a.rest("Which country")
    a.pinned_transcript = a.transcript()
    a.say("/new")
    time.sleep(3)
    ended(a, "", "idle", "/new after a question", settle=2)


@scenario
def quoting(rig):
    """The answers repeat what the client itself drew a moment before."""
    a = rig.start()
    turn(a, "Deploy it", reply(rig.shell_call("touch deployed"), before="g"), reply(text("It is out.")))
    rig.api.wait("g")
    a.expect(r"(?i)esc\b")
    status = next(line for line in a.screen().splitlines() if re.search(r"(?i)esc\b", line)).strip()
    rig.api.release("g")
    a.expect(rig.dialog)
    time.sleep(1)
    dialog = "\n".join(line[:100] for line in a.screen().rstrip().splitlines()[-13:])
    a.keys("1")
    a.rest("It is out")
    quotations = {"a dialog": f"```\n{dialog}\n```", "a status line": status, "an error": "✗ 429 Too many requests"}
    for number, (note, quoted) in enumerate(quotations.items()):
        turn(a, f"What did you see {number}", reply(text(f"Quotation {number}:\n\n{quoted}")))
        a.mark("idle", f"the answer quotes {note}", f"Quotation {number}", settle=5)


@scenario
def cramped(rig, env=None):
    """For --size: one of each state."""
    a = rig.start(ready=r"(?m)^ ?[❯┃]", env=env)
    a.mark("idle", "fresh prompt", settle=6)
    command = rig.shell_call("pytest -q tests/test_cart.py tests/test_orders.py")
    turn(a, "Test it", reply(command, before="g"), reply(rig.write_call("src/discount.py", NEW_FILE * 15)))
    rig.api.wait("g", timeout=60)
    rig.api.push(reply(rig.question_call("Ship it?", "Now", "Later")), reply(text("✅ Task complete")))
    held(a, "g", "thinking", "the model is awaited")
    asks(a, r"\d\. (?:Yes|No)|to navigate", "leave to run a command")
    a.keys("1")
    running(a, "testing", "pytest runs", settle=2)
    asks(a, r"\d\. (?:Yes|No)|to navigate|\d \+", "leave to write a 30-line file")
    a.keys("1")
    asks(a, "Later|Other", "a question", "question")
    a.keys("Enter")
    ended(a, "Task complete", "complete", "completion claim", settle=2)


@scenario
def restyled(rig):
    """A terminal that tells its colours, as most do when someone is attached. Newer versions also get their sidebar."""
    rig.tmux(
        "start-server", ";", "set", "-g", "exit-empty", "off", ";", "set", "-g", "window-style", "bg=#101010,fg=#eeeeee"
    )
    cramped(rig, env={"COLORTERM": "truecolor"})
    a = rig.agents[0]
    if "sidebar" not in a.screen():
        return
    a.keys("Left")
    a.mark("complete", "the sidebar is open", settle=2)
    a.keys("Right")
    time.sleep(1)
    turn(a, "Deploy it", reply(rig.shell_call("make deploy"), before="h"))
    held(a, "h", "thinking", "the model is awaited, after the sidebar was opened")
    asks(a, r"1\. Yes", "leave to run a command, after the sidebar was opened")


@scenario
def whole(rig):
    """Four turns with known totals. The client is resumed before the last, which has a subagent and is compacted."""
    child = [reply(think(THOUGHT), rig.read_call("src/orders.py")), reply(rig.shell_call("echo audited"))]
    child.append(reply(text("Fine.")))
    last = [reply(rig.delegate_call("AUDIT-ORDERS")), reply(text("Turn 4 is over."))]
    turns, summary = [*common.whole_turns(rig), last], reply(text("<overview>Four turns.</overview>"))
    for n, item in enumerate(itertools.chain(*turns, child, [summary]), 1):
        cached = {"cache_read_input_tokens": 5000 + 100 * n, "cache_creation_input_tokens": 30 * n}
        item["usage"] = {"input_tokens": 100 + n, "output_tokens": 50 + 7 * n, **cached}
    (rig.project / "tests").mkdir()
    a = rig.start(ALLOW)
    rig.api.push(*child, lane="AUDIT-ORDERS")
    for number, replies in enumerate(turns, 1):
        if replies is last:
            a.leave()
            a.keys("clear", "Enter")
            a.launch(f"--resume={a.transcript().parent.name}", ALLOW)
            a.mark("idle", "a resumed conversation", "Turn 3 is over", settle=2)
        turn(a, f"Step {number}", *replies)
        a.rest(f"Turn {number} is over")
    rig.api.push(summary)
    a.say("/compact")
    a.rest("(?i)compaction compl|compacted")
    a.leave()
    used = sum((Counter(each["usage"]) for each in rig.api.served if each["lane"] is not None), Counter())
    tokens = {"input": used["input_tokens"], "output": used["output_tokens"]}
    tokens |= {"cache_read": used["cache_read_input_tokens"], "cache_write": used["cache_creation_input_tokens"]}
    extra = {"turns_total": 1, "files_read_total": 1, "commands_total": 1, "thinking_blocks_total": 1}
    return {**{name: count + extra.get(name, 0) for name, count in common.WHOLE_COUNTS.items()}, "tokens_total": tokens}


@scenario
def headless(rig):
    rig.api.push(reply(rig.shell_call("pytest -q"), before="g"), reply(text("They pass.")))
    a = rig.start(ALLOW, "-p", "Run the tests", ready=None)
    a.headless = True
    rig.api.wait("g", timeout=90)
    held(a, "g", "thinking", "a headless run awaits the model")
    running(a, "testing", "a headless run tests")
    until(lambda: not a.pid(), "the run to end")
    a.mark("exited", "a headless run has ended", reason="quit")


@scenario
def patches(rig):
    """With a GPT model it edits by patch. This is also the API whose cached tokens an older version logs."""
    rig.use_responses_api()
    patch = f"*** Update File: src/cart.py\n@@\n-{OLD_LINE}\n+{NEW_LINE}\n*** Add File: src/tax.py\n+RATE = 0.2\n"
    calls = [tool("apply_patch", raw=f"*** Begin Patch\n{patch}*** End Patch\n"), rig.shell_call("echo checked")]
    replies = [*map(reply, calls), reply(text("Quantities count now.")), reply(text("Nothing is left."))]
    for n, item in enumerate(replies, 1):
        item["usage"] = {"input": 5100 + 101 * n, "cached": 5000 + 100 * n, "output": 50 + 7 * n, "reasoning": n}
    a = rig.start()
    turn(a, "Count quantities", *replies)
    for name in ("cart", "tax"):
        asks(a, rf"{name}\.py\?", f"leave to patch {name}.py")
        a.keys("1")
    ended(a, "count now", "complete", "the patch was applied")
    a.leave()
    a.launch(f"--resume={a.transcript().parent.name}")
    a.say("What is left")
    a.rest("Nothing is left")
    a.leave()
    used = sum((Counter(each["usage"]) for each in rig.api.served if each["lane"] is not None), Counter())
    tokens = {"input": used["input"] - used["cached"], "output": used["output"], "cache_read": used["cached"]}
    counts = {"turns_total": 2, "files_written_total": 1, "files_edited_total": 1, "commands_total": 1}
    return {**counts, "tokens_total": {**tokens, "cache_write": 0}}


@scenario
def early(rig):
    """For versions before 1.0, which draw otherwise."""
    rig.use_chat_api()
    rig.configure(trusted=False)
    a = rig.start(ready=None)
    asks(a, "Do you trust", "whether to trust the folder", reason="trust")
    a.keys("Enter")
    a.mark("idle", "fresh prompt, nothing sent yet", "to mention", settle=5)
    test = tool("bash", command="pytest -q", description="Run the tests", sessionId="1", mode="sync", initial_wait=300)
    calls = [test, rig.edit_call("src/cart.py", OLD_LINE, NEW_LINE), rig.read_call("../../../../../../etc/hostname")]
    turn(a, "Mend the cart", reply(calls[0], before="first"), *map(reply, calls[1:]))
    held(a, "first", "thinking", "request sent, no first byte yet")
    asks(a, "Do you want to run", "an early version asks leave to run a command")
    a.keys("1")
    running(a, "testing", "a test runs")
    asks(a, "Do you want to edit", "an early version asks leave to edit")
    rig.tmux("resize-window", "-t", a.pane, "-x", "56", "-y", "30")
    asks(a, "Do you want to edit", "the same, in a narrow pane")
    rig.tmux("resize-window", "-t", a.pane, "-x", "120", "-y", "40")
    time.sleep(2)
    a.keys("1")
    asks(a, "allowed list", "an early version asks to allow a folder for good")
    a.keys("Escape")
    a.mark("idle", "the call was refused", reason="interrupted", settle=5)
    rig.api.clear()
    turn(a, "One more thing", reply(text("Which currency should I use?")))
    ended(a, "Which currency", "idle", "the answer ends in a question", reason="asked")
    turn(a, "Wrap it up", reply(text("✅ Task complete. The cart totals are right now.")))
    ended(a, "Task complete", "complete", "final answer claims completion")
    turn(a, "Once more", failure(401, "Bad credentials", sticky=True))
    ended(a, "credentials|uthoriz", "error", "final error: auth", reason="auth")
