"""Scripted sessions for OpenCode. It is slow to start, so each plays several scenes, each in a new conversation."""

import itertools
import os
import re
import signal
import time
from collections import Counter

from tests.rig import common_scenarios as common
from tests.rig.base import FAKE_KEY, until
from tests.rig.codex_api import CodexAPI
from tests.rig.common_scenarios import NEW_LINE, OLD_LINE, THOUGHT
from tests.rig.gemini_api import GeminiAPI
from tests.rig.mock_api import failure, reply, text, think, tool
from tests.rig.opencode import BUSY
from tests.rig.scenarios import NEW_FILE, turn

SCENARIOS = {}
OPTIONS = [{"label": "Euro", "description": "For Europe."}, {"label": "Dollar", "description": "For the US."}]
CURRENCY = {"header": "Currency", "question": "Which currency should the shop use?", "options": OPTIONS}
TAXES = {**CURRENCY, "header": "Taxes", "question": "Which ones are taxed?", "multiple": True}
PATCH = f"""*** Begin Patch
*** Add File: src/tax.py
+RATE = 0.2
+ROUNDED = True
*** Update File: src/cart.py
@@
-{OLD_LINE}
+{NEW_LINE}
*** End Patch"""
LONG_COMMAND = "echo " + " ".join(f"release-{number}" for number in range(24))


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def start(rig, *arguments):
    a = rig.start(*arguments, ready=None)
    a.expect(rig.prompt)
    time.sleep(2)
    return a


def play(a, *scenes):
    for scene in scenes:
        scene(a.rig, a)
        new_conversation(a)


def new_conversation(a):
    a.rest()
    a.say("/new")
    a.expect("Ask anything")


def held(a, gate, state, note, **options):
    a.rig.api.wait(gate, timeout=120)
    a.mark(state, note, settle=2, **options)
    a.rig.api.release(gate)


def running(a, state, note):
    a.rig.wait_command()
    a.mark(state, note, settle=2)
    a.rig.finish_command()


def ended(a, state, note, expect, **options):
    a.expect(expect)
    a.rest()
    a.mark(state, note, **options)


def asked(a, note, expect, reason="permission"):
    a.mark("waiting", note, expect, reason=reason, settle=1.5)


def interrupt(a):
    """It takes two presses, once the screen has caught up with the turn."""

    def has_stopped():
        a.keys("Escape")
        time.sleep(1)
        return not re.search(BUSY, a.screen())

    a.expect(BUSY)
    until(has_stopped, "the interrupt")


def kill(a, note):
    os.killpg(a.pid(), signal.SIGKILL)
    until(lambda: not a.pid(), "the client to die")
    a.mark("exited", note, reason="crashed")


def talking(rig, a):
    a.mark("idle", "fresh prompt, nothing sent yet")
    answer = text("The cart module adds up prices.\n\nIt ignores quantity", gate="text")
    turn(a, "Explain the cart module", reply(think(THOUGHT, gate="think"), answer, before="first"))
    held(a, "first", "thinking", "request sent, no first byte yet")
    held(a, "think", "thinking", "reasoning")
    held(a, "text", "thinking", "answer text streaming")
    ended(a, "idle", "ordinary end of turn", "ignores quantity")
    turn(a, "Wrap it up", reply(text("✅ Task complete. The cart totals are right now.")))
    ended(a, "complete", "final answer claims completion", "Task complete")
    turn(a, "One more thing", reply(text("Which currency should I use?"), before="again"))
    rig.api.wait("again")
    a.keys("-l", "and the taxes")
    held(a, "again", "thinking", "a draft typed during the turn", expect="and the taxes")
    a.keys("C-u")
    ended(a, "idle", "the answer ends in a question", "currency", reason="asked")
    new_conversation(a)
    a.mark("idle", "/new after a question")
    a.keys("-l", "Allow once   Allow always   Reject   esc interrupt")
    a.mark("idle", "a draft with a dialog's words", "Allow always")
    a.keys("C-u")


def commands(rig, a):
    steps = [("Read the cart", "completed"), ("Fix it", "in_progress"), ("Drop it", "cancelled")]
    todos = [{"content": words, "status": status, "priority": "high"} for words, status in steps]
    calls = [tool("todowrite", todos=todos), rig.read_call("src/cart.py"), rig.shell_call("make build")]
    calls += [rig.shell_call("pytest -q"), rig.shell_call("echo 'Error: no such table'; exit 2")]
    turn(a, "Build and test", *map(reply, calls), reply(text("The table is missing."), before="after"))
    running(a, "working", "a build runs")
    running(a, "testing", "pytest runs")
    held(a, "after", "thinking", "the model is awaited after a failed command")
    ended(a, "idle", "the turn went on from a failed command", "table is missing")


def interrupts(rig, a):
    turn(a, "Think about the schema", reply(think(THOUGHT, gate="never"), text("Unsent.")))
    rig.api.wait("never")
    interrupt(a)
    a.mark("idle", "Esc twice while the model thought", reason="interrupted", settle=2)
    turn(a, "Test it instead", reply(rig.shell_call("cd src && pytest -q")), reply(text("Seen."), before="queue"))
    rig.wait_command()
    a.say("Then look at the orders")
    a.mark("testing", "a message is queued while pytest runs", "QUEUED")
    rig.finish_command()
    held(a, "queue", "thinking", "the queued message is taken up")
    a.expect("Seen")
    a.rest()
    turn(a, "Build it", reply(rig.shell_call("make build")))
    rig.wait_command()
    interrupt(a)
    a.mark("idle", "Esc twice while a command ran", reason="interrupted", settle=2)
    (rig.home / "command.started").unlink()


def overlays(rig, a):
    turn(a, "Say hello", reply(text("Hello to you."), before="overlay"))
    rig.api.wait("overlay")
    a.keys("C-p")
    held(a, "overlay", "thinking", "the command palette over a turn", expect="Commands")
    time.sleep(2)
    a.keys("Escape")
    a.expect("Hello to you")
    time.sleep(2)
    for name, title in (("/models", "Select model"), ("/sessions", "Sessions"), ("/help", "Help")):
        a.say(name)
        a.mark("waiting", f"the person opened {name}", title, reason="dialog", settle=2)
        a.keys("Escape")
        time.sleep(2)
    a.keys("-l", "/m")
    a.mark("idle", "slash-command suggestions open", "mcp")
    a.keys("C-u")
    time.sleep(1)
    a.keys("!")
    a.mark("idle", "shell mode", "Shell")
    a.say("../bin/make clean")
    running(a, "working", "the person's own command runs")
    ended(a, "idle", "the person's own command has ended", "build finished")
    rig.api.routes["compact"] = "summar"
    rig.api.push(reply(text("The person said hello. What next?"), before="compact"), lane="compact")
    a.say("/compact")
    held(a, "compact", "thinking", "/compact runs", reason="compacting")
    ended(a, "idle", "/compact has ended", "person said hello")


def searching(rig, a):
    turn(a, "Find the prices", reply(tool("grep", pattern="price")), reply(text("None found.")))
    running(a, "reading", "a search is under way")
    a.expect("None found")


def permissions(rig, a):
    calls = [rig.risky_call("make deploy"), rig.write_call("src/discount.py", NEW_FILE * 15)]
    calls += [rig.read_call("src/cart.py"), rig.edit_call("src/cart.py", OLD_LINE, NEW_LINE)]
    calls.append(rig.risky_call("rm -r src"))
    turn(a, "Ship the discounts", *map(reply, calls))
    a.keeps_colours = True
    asked(a, "leave to run a command", rig.dialog)
    a.keys("Right")
    asked(a, "the cursor is on the second option", rig.dialog)
    a.keeps_colours = False
    a.keys("Enter")
    asked(a, "it asks whether to allow that always", "Confirm")
    a.keys("Escape")
    a.expect(rig.dialog)
    a.keys("Enter")
    running(a, "working", "the approved command runs")
    asked(a, "leave to write a 30-line file", rig.dialog)
    a.keys("C-f")
    asked(a, "the same, filling the pane", "minimize")
    a.keys("Enter")
    asked(a, "leave to edit a file", r"(?s)Permission required.*Edit \S*cart")
    a.keys("Enter")
    asked(a, "leave to delete a folder", r"(?s)Permission required.*rm -r src")
    a.keys("Escape")
    until(lambda: "Allow once" not in a.screen(), "the dialog to close")
    ended(a, "idle", "the command was refused", "╹", reason="interrupted")


def other_permissions(rig, a):
    fetch = tool("webfetch", url=f"{rig.api.url}/docs", format="text")
    turn(a, "Restock", reply(rig.read_call("../outside/notes.txt")), reply(fetch), reply(rig.mcp_call(item="tea")))
    asked(a, "leave to read outside the project", rig.dialog)
    a.keys("Enter")
    asked(a, "leave to fetch a page", r"(?s)Permission required.*/docs")
    a.keys("Enter")
    asked(a, "leave to call an MCP tool", r"(?s)Permission required.*shop_restock")
    rig.api.push(reply(rig.risky_call("touch one"), rig.risky_call("touch two")), reply(text("Stocked.")))
    a.keys("Enter")
    running(a, "working", "an MCP tool runs")
    asked(a, "the first of two commands", rig.dialog)
    a.keys("Enter")
    time.sleep(2)
    asked(a, "the second of two commands", rig.dialog)
    a.keys("Enter")
    a.expect("Stocked")


def questions(rig, a):
    one, two = tool("question", questions=[CURRENCY]), tool("question", questions=[CURRENCY, TAXES])
    turn(a, "Add a checkout", reply(one), reply(two), reply(one))
    asked(a, "a question with options", "Type your own", "question")
    a.keys("2")
    asked(a, "the first of two questions", "Taxes", "question")
    a.keys("1")
    asked(a, "a question that takes several answers", "Which ones", "question")
    a.keys("1")
    time.sleep(1)
    a.keys("Right")
    asked(a, "the answers are to be confirmed", "Review", "question")
    a.keys("Enter")
    a.expect("Type your own")
    a.keys("3")
    time.sleep(1)
    a.keys("-l", "Yen")
    asked(a, "an answer of one's own is being typed", "Yen", "question")
    a.keys("Escape")
    time.sleep(1)
    a.keys("Escape")
    ended(a, "idle", "the question was dismissed", "╹", reason="interrupted")


def subagent(rig, a):
    child = [reply(rig.shell_call("make audit"), before="child"), reply(rig.shell_call("rm audit"))]
    rig.api.push(*child, reply(text("Fine.")), lane="AUDIT-ORDERS")
    turn(a, "Audit the orders", reply(rig.delegate_call("AUDIT-ORDERS")), reply(text("The audit is over.")))
    held(a, "child", "working", "a subagent thinks")
    asked(a, "a subagent asks leave to run a command", rig.dialog)
    a.keys("Enter")
    running(a, "working", "a subagent runs a command")
    a.expect(rig.dialog)
    a.keys("Escape")
    asked(a, "a refusal of a subagent asks for words", "Reject permission")
    a.say("Leave it")
    ended(a, "idle", "the subagent has ended", "audit is over")
    a.keys("C-x", "Down")
    a.mark("idle", "the subagent's own conversation is shown", "Parent")
    a.keys("Up")
    a.expect("audit is over")


def quoting(rig, a):
    """The answers repeat what the client itself drew a moment before."""
    turn(a, "Deploy it", reply(rig.risky_call("touch deployed"), before="quote"), reply(text("It is out.")))
    rig.api.wait("quote")
    time.sleep(1)
    status = "\n".join(a.screen().rstrip().splitlines()[-4:])
    rig.api.release("quote")
    a.expect(rig.dialog)
    time.sleep(1)
    dialog = "\n".join(line[:100] for line in a.screen().rstrip().splitlines()[-9:])
    a.keys("Enter")
    a.expect("It is out")
    samples = {"a dialog in a code block": f"```\n{dialog}\n```", "a dialog as prose": dialog, "its status": status}
    for number, (note, quoted) in enumerate(samples.items()):
        a.rest()
        turn(a, f"Show me sample {number}", reply(text(f"Quotation {number} follows.\n\n{quoted}")))
        ended(a, "idle", f"the answer quotes {note}", f"Quotation {number}")


def sizes(rig, a):
    """One of each state, in a wide pane with its sidebar, in a narrow one, and in a very small one."""

    def in_each_size(state, note, **options):
        for width, height in ((170, 45), (60, 24), (36, 14)):
            a.resize(width, height)
            a.mark(state, f"{note}, at {width}x{height}", **options)
        a.resize(*rig.size)

    todos = [{"content": "Run the tests", "status": "in_progress", "priority": "high"}]
    calls = [tool("todowrite", todos=todos), rig.risky_call(f"pytest -q; {LONG_COMMAND}")]
    turn(a, "Test it", *map(reply, [*calls, tool("question", questions=[CURRENCY]), text("Shall I ship it?")]))
    a.expect(rig.dialog)
    in_each_size("waiting", "leave to run a long command", reason="permission")
    a.keys("Enter")
    rig.wait_command()
    in_each_size("testing", "pytest runs")
    rig.finish_command()
    a.expect("Type your own")
    in_each_size("waiting", "a question", reason="question")
    a.keys("1")
    a.expect("Shall I ship")
    a.rest()
    in_each_size("idle", "the answer ends in a question", reason="asked")


def restyled(rig, a):
    """A theme with no background, in which the input box has no edge, and no animations."""
    for key, search, shown in (("C-x", "lucent", "Themes"), ("C-p", "disable animations", "Commands")):
        a.keys(key, *["t"] * (key == "C-x"))
        a.expect(shown)
        a.say(search)
        time.sleep(2)
    a.mark("idle", "the welcome; restyled")
    turn(a, "Test it", reply(rig.risky_call("pytest -q"), before="restyled"), reply(text("All done.")))
    held(a, "restyled", "thinking", "the model is awaited; restyled")
    a.keeps_colours = True
    asked(a, "leave to run a command; restyled", rig.dialog)
    a.keys("C-p")
    asked(a, "the command palette over that dialog", "Commands")
    a.keeps_colours = False
    a.keys("Escape")
    time.sleep(2)
    a.keys("Enter")
    running(a, "testing", "pytest runs; restyled")
    ended(a, "complete", "completion claim; restyled", "All done")


def failures(rig, a):
    for number, (reason, script) in enumerate(
        [
            ("auth", failure(401, "invalid x-api-key")),
            ("api", failure(400, "messages.1: unexpected field")),
            ("billing", failure(400, "Your credit balance is too low to access the Anthropic API.")),
        ]
    ):
        turn(a, f"Attempt {number}", script)
        ended(a, "error", f"final error: {reason}", script["message"][:17], reason=reason)
    a.mark("error", "the same error, once its notice has gone", reason="billing", settle=6)
    turn(a, "And now", reply(text("It works again.")))
    ended(a, "idle", "a good turn after the errors", "works again")


def retries(rig, a):
    turn(a, "Say hello", failure(529, "Overloaded", {"retry-after": "6"}), reply(text("Hello at last.")))
    a.mark("error", "retrying after a 529", "retrying", reason="retrying")
    ended(a, "idle", "a retry succeeded", "Hello at last")
    limit = "This request would exceed your account's rate limit. Please try again later."
    turn(a, "Once more", failure(429, limit, {"retry-after": "3600"}))
    a.mark("error", "waiting an hour after a 429", "retrying", reason="retrying")
    a.resize(60, 24)
    a.mark("error", "the same in a narrow pane", reason="retrying")
    a.resize(*rig.size)
    interrupt(a)
    ended(a, "idle", "the wait was interrupted", "╹", reason="interrupted")


@scenario
def turns(rig):
    search = rig.work / "bin/rg"
    search.write_text('#!/bin/sh\ncase "$*" in *price*) make >/dev/null ;; esac\nexit 1\n')
    search.chmod(0o755)
    a = start(rig)
    play(a, talking, commands, interrupts, overlays, searching, failures, retries)
    a.leave()
    a.mark("exited", "/exit back to the shell", reason="quit")


@scenario
def dialogs(rig):
    server = [common.MCP_SERVER["command"], *common.MCP_SERVER["args"]]
    rig.ask_first(mcp={"shop": {"type": "local", "command": server}})
    a = start(rig)
    play(a, permissions, questions, subagent, quoting, sizes, other_permissions, restyled)
    turn(a, "Deploy it", reply(rig.risky_call("make deploy")))
    a.expect(rig.dialog)
    kill(a, "killed at a dialog")


@scenario
def early(rig):
    """For versions before 1.2, which have no database and draw otherwise. It waits for none of the client's words."""
    rig.configure(permission={"bash": "ask", "edit": "ask"})
    a = rig.start(ready=None)
    a.mark("idle", "fresh prompt, nothing sent yet", "Sonnet|sonnet", settle=5)
    calls = [
        rig.risky_call("pytest -q"),
        rig.read_call("src/cart.py"),
        rig.edit_call("src/cart.py", OLD_LINE, NEW_LINE),
    ]
    first = reply(think(THOUGHT, gate="think"), calls[0], before="first")
    turn(a, "Mend the cart", first, *map(reply, calls[1:]), reply(text("Shall I ship it?")))
    held(a, "first", "thinking", "request sent, no first byte yet")
    held(a, "think", "thinking", "reasoning")
    a.mark("waiting", "an early version asks leave to run a command", "(?i)permission", reason="permission", settle=2)
    a.keys("Enter")
    running(a, "testing", "a test runs")
    a.mark("waiting", "an early version asks leave to edit", r"(?is)i\.qty.*(?:deny|reject)", reason="permission")
    a.resize(170, 45)
    a.mark("waiting", "the same, beside the sidebar", reason="permission", settle=2)
    a.keys("Enter")
    a.mark("idle", "the answer ends in a question", "Shall I ship", reason="asked", settle=4)
    a.resize(80, 24)
    turn(a, "Yes", failure(401, "invalid x-api-key"))
    a.mark("error", "final error: auth", "invalid x-api-key", reason="auth", settle=8)
    turn(a, "Deploy it", reply(rig.risky_call("make deploy")))
    a.mark("waiting", "a dialog at 80x24", "(?i)permission", reason="permission", settle=2)
    a.keys("Escape")
    a.mark("idle", "the call was refused", reason="interrupted", settle=4)
    turn(a, "Once more", *[failure(529, "Overloaded")] * 8)
    a.mark("error", "it tries again", "(?i)retry|attempt", reason="retrying")


@scenario
def headless(rig):
    """A model with `gpt-` in its name is given the tool `apply_patch`."""
    rig.api.push(reply(rig.shell_call("pytest -q"), before="g"), reply(tool("apply_patch", patchText=PATCH)))
    rig.api.push(reply(text("They pass.")))
    a = rig.start("run", "--model", "anthropic/gpt-5", "Run the tests", ready=None)
    a.headless = True
    held(a, "g", "thinking", "a headless run awaits the model")
    running(a, "testing", "a headless run tests")
    until(lambda: not a.pid(), "the run to end")
    a.mark("exited", "a headless run has ended", reason="quit")
    a.headless = False
    (session,) = rig.rows("SELECT id FROM session")
    a.launch("--session", session["id"], "--fork", ready=None)
    a.expect(r"(?s)They pass.*╹")
    turn(a, "Go on with it", reply(text("All done.")))
    ended(a, "complete", "completion claim in a fork of that conversation", "All done")
    turn(a, "Build it", reply(rig.shell_call("make build")))
    rig.wait_command()
    time.sleep(2)
    kill(a, "killed while a command ran")


@scenario
def reasoning(rig):
    """Two turns with known totals, from providers that count reasoning in different ways."""
    google, openai = GeminiAPI(), CodexAPI()
    urls = {"google": f"{google.url}/v1beta", "openai": f"{openai.url}/v1"}
    rig.configure(provider={name: {"options": {"apiKey": FAKE_KEY, "baseURL": url}} for name, url in urls.items()})
    google.push(reply(text("Hello."), usage={"prompt": 9400, "cached": 9000, "candidates": 35, "thoughts": 10}))
    # It is empty, since this client cannot follow the text that CodexAPI streams.
    openai.push(reply(usage={"input": 720, "cached": 700, "output": 300, "reasoning": 200}))
    a = rig.start("run", "--title", "Greetings", "--model", "google/gemini-2.5-pro", "Say hello", ready=None)
    until(lambda: google.served and not a.pid(), "the first run", timeout=300)
    a.launch("run", "--continue", "--model", "openai/gpt-5", "Once more", ready=None)
    until(lambda: openai.served and not a.pid(), "the second run", timeout=300)
    google.close()
    openai.close()
    assert len(google.served) == len(openai.served) == 1
    return {"turns_total": 2, "tokens_total": {"input": 420, "output": 345, "cache_read": 9700, "cache_write": 0}}


@scenario
def whole(rig):
    """Four turns with known totals, the last with a subagent."""
    child = [reply(think(THOUGHT), rig.read_call("src/orders.py")), reply(rig.shell_call("echo audited"))]
    child.append(reply(text("Fine.")))
    last = [reply(rig.delegate_call("AUDIT-ORDERS")), reply(text("✅ Task complete. Turn 4 is over."))]
    script = [*common.whole_turns(rig), last]
    names = {"input": "input", "output": "output", "cache_read": "cache_read_input"}
    names["cache_write"] = "cache_creation_input"
    for n, item in enumerate(itertools.chain(*script, child), 1):
        figures = (100 + n, 50 + 7 * n, 5000 + 100 * n, 11 * n)
        item["usage"] = {f"{name}_tokens": figure for name, figure in zip(names.values(), figures, strict=True)}
    a = start(rig)
    rig.api.push(*child, lane="AUDIT-ORDERS")
    common.play_turns(a, script)
    a.mark("complete", "end of the four-turn session")
    used = sum((Counter(each["usage"]) for each in rig.api.served if each["lane"] is not None), Counter())
    extra = {"turns_total": 1, "files_read_total": 1, "commands_total": 1, "thinking_blocks_total": 1}
    counts = {name: count + extra.get(name, 0) for name, count in common.WHOLE_COUNTS.items()}
    return {**counts, "tokens_total": {kind: used[f"{name}_tokens"] for kind, name in names.items()}}
