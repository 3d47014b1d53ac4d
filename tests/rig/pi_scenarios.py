"""Scripted sessions for Pi. Each is long, since starting it costs more than a turn does."""

import os
import signal
import time

from tests.rig import common_scenarios as common
from tests.rig.base import until
from tests.rig.mock_api import failure, reply, text, think, tool
from tests.rig.scenarios import NEW_FILE, held, running, turn

SCENARIOS = {}
NO_RETRY = {"x-should-retry": "false"}  # to the API's library, which would retry in silence before Pi does
CURRENCIES = ["Euros", "Dollars", "Whatever the customer's own country uses, converted at the rate of the day"]


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def at_rest(a, shown, state, note, **labels):
    a.rest(shown)
    a.mark(state, note, **labels)


@scenario
def basic(rig):
    a = rig.start()
    a.mark("idle", "fresh prompt, nothing sent yet")
    answer = text("The cart module adds up prices.\n\nIt has one function.\n\nIt ignores quantity", gate="text")
    turn(a, "Explain the cart module", reply(think(common.THOUGHT, gate="think"), answer, before="first"))
    held(a, "first", "thinking", "request sent, no first byte and no log yet")
    held(a, "think", "thinking", "reasoning")
    held(a, "text", "thinking", "answer text streaming")
    at_rest(a, "ignores quantity", "idle", "ordinary end of turn")
    calls = [rig.read_call("src/cart.py"), rig.shell_call("make build"), rig.shell_call("cd src && pytest -q")]
    calls.append(rig.shell_call("echo 'Error: no such table'; exit 2"))
    turn(a, "Build and test", *map(reply, calls), reply(text("Which table should I use?"), before="after"))
    running(a, "working", "a build runs")
    running(a, "testing", "pytest runs")
    held(a, "after", "thinking", "the model is awaited after a failed command")
    at_rest(a, "Which table", "idle", "the answer ends in a question", reason="asked")
    turn(a, "Wrap it up", reply(text("✅ Task complete. The cart totals are right now.")))
    at_rest(a, "Task complete", "complete", "final answer claims completion")
    turn(a, "Think about the schema", reply(think(common.THOUGHT, gate="never"), text("Unsent.")))
    rig.api.wait("never")
    a.keys("-l", "1. Yes, and the taxes")
    a.mark("thinking", "a draft typed during the turn", "and the taxes")
    a.keys("C-u")
    time.sleep(0.5)
    a.keys("Escape")
    at_rest(a, "aborted", "idle", "Esc while the model thought", reason="interrupted")
    turn(a, "Build it instead", reply(rig.shell_call("make build")))
    rig.wait_command()
    a.keys("Escape")
    at_rest(a, "Command aborted", "idle", "Esc while a command ran", reason="interrupted")
    (rig.home / "command.started").unlink()
    a.say("/new")
    a.mark("idle", "a new session", "New session")
    a.keys("-l", "/m")
    a.mark("idle", "slash-command suggestions open", "→")
    a.keys("C-u")
    turn(a, "Test it", reply(text("Running the suite."), rig.shell_call("pytest -q")))
    rig.wait_command()
    a.say("Then look at the orders")
    a.mark("testing", "a message is queued while pytest runs", "Steering")
    os.killpg(a.pid(), signal.SIGKILL)
    until(lambda: not a.pid(), "the client to die")
    a.mark("exited", "killed while a command ran", reason="crashed")


@scenario
def dialogs(rig):
    rig.ask_first()
    rig.add_examples("question")
    a = rig.start()
    tall = "\n".join(f"touch part{number}" for number in range(50))
    calls = [rig.risky_call("make deploy"), rig.write_call("src/discount.py", NEW_FILE), rig.risky_call(tall)]
    turn(a, "Ship the discounts", *map(reply, calls), reply(text("I left the parts alone.")))
    a.mark("waiting", "the makers' permission gate", rig.dialog, reason="permission")
    drawn = "\n".join(a.screen().rstrip().splitlines()[-19:])
    a.keys("Down")
    a.mark("waiting", "the cursor is on the second option", "→ No", reason="permission")
    a.keys("Up", "Enter")
    running(a, "working", "the approved command runs")
    a.mark("waiting", "a confirm dialog before a write", "Write this file", reason="permission")
    a.keys("Enter")
    a.mark("waiting", "a dialog that is taller than the pane", r"part49\s+Allow", reason="permission")
    a.keys("Escape")
    at_rest(a, "parts alone", "idle", "the turn went on from a refusal, having written a file", also=["complete"])
    options = [{"label": "Postgres", "description": "Needs a server"}, {"label": "SQLite"}]
    asked = [
        tool("ask", how="select", title="Which currency?", options=CURRENCIES),
        tool("ask", how="input", title="What is the shop called?"),
        tool("ask", how="editor", title="Edit the release notes", options="Discounts are here."),
        tool("ask", how="confirm", title="Publish now?", options="It goes to all customers.", timeout=600_000),
        tool("question", question="Which database?", options=options),
    ]
    turn(a, "Ask me what you need", *map(reply, asked), reply(text("I have all that I need.")))
    for note, shown, reason in (
        ("a select dialog", "→ Euros", "question"),
        ("an input dialog", "shop called", "question"),
        ("an editor dialog", "Discounts are here", "question"),
        ("a confirm dialog with a countdown", r"customers\. \(\d+s", "permission"),
        ("the makers' question tool, which draws its own dialog", r"> 1\. Postgres", "question"),
    ):
        a.mark("waiting", note, shown, reason=reason)
        a.keys("Escape")
    a.rest("all that I need")
    for number, (note, quoted) in enumerate(
        [
            ("a dialog in a code block", f"```\n{drawn}\n```"),
            ("a dialog as prose", drawn),
            ("a status line", "⠹ Working... (escape to interrupt)"),
            ("an error", 'Error: 429 {"type":"error"}\n\nThat was yesterday.'),
        ]
    ):
        turn(a, f"Show me sample {number}", reply(text(f"Quotation {number} follows.\n\n{quoted}")))
        a.mark("idle", f"the answer quotes {note}", f"Quotation {number}", settle=3)
    a.leave("/quit")
    a.mark("exited", "/quit back to the shell", reason="quit")


@scenario
def errors(rig):
    rig.configure(retry={"maxRetries": 1, "baseDelayMs": 6000})
    a = rig.start()
    turn(a, "Say hello", failure(529, "Overloaded", NO_RETRY), reply(text("Hello at last."), before="again"))
    a.mark("error", "it waits to retry", "Retrying", reason="retrying", settle=0.3)
    held(a, "again", "thinking", "the second attempt is under way")
    at_rest(a, "Hello at last", "idle", "the retry succeeded")
    for status, message, reason in (
        (429, "This request would exceed your account's rate limit. Please try again later.", "rate_limit"),
        (500, "Internal server error", "api"),
    ):
        turn(a, f"Try for {status}", *[failure(status, message, NO_RETRY)] * 2)
        a.mark("error", f"it waits to retry a {status}", "Retrying", reason="retrying", settle=0.3)
        at_rest(a, rf"Retry failed[^{{]*{status}", "error", f"it gave up after a {status}", reason=reason)
    for status, message, reason in (
        (401, "invalid x-api-key", "auth"),
        (400, "Your credit balance is too low to access the Anthropic API.", "billing"),
    ):
        turn(a, f"Try for {status}", failure(status, message, NO_RETRY))
        at_rest(a, f"Error: {status}", "error", f"a {status}, which is not retried", reason=reason)
    turn(a, "Once more", failure(529, "Overloaded", NO_RETRY))
    a.expect("Retrying")
    a.keys("Escape")
    at_rest(a, "Retry cancelled", "idle", "Esc while it waited to retry", reason="interrupted", also=["error"])
    turn(a, "Carry on", reply(text("It works again.")))
    at_rest(a, "works again", "idle", "an ordinary turn below errors")
    rig.api.push(reply(text("The shop was greeted."), before="summary"), lane="compact")
    a.say("/compact")
    held(a, "summary", "thinking", "/compact", reason="compacting")
    at_rest(a, r"(?i)compacted", "idle", "compacted")
    rig.api.push(reply(text("The shop was greeted twice."), before="automatic"), lane="compact")
    turn(a, "Read a lot", reply(text("That was long."), usage={"input_tokens": 990_000}))
    held(a, "automatic", "thinking", "it compacts by itself", reason="compacting")
    at_rest(a, r"(?i)compacted", "idle", "it has compacted by itself")


@scenario
def overlays(rig):
    """What the person opens calls for nobody."""
    a = rig.start()
    for word in ("one", "two"):
        turn(a, f"Say {word}", reply(text(f"Here is {word}.")))
        a.rest(f"Here is {word}")
    for name in ("/model", "/settings", "/resume", "/tree", "/fork", "/login"):
        a.say(name)
        a.mark("waiting", f"{name} is open", reason="dialog", settle=2.5, needs_nobody=True)
        a.keys("Escape")
        time.sleep(1)
    for name, shown in (("/session", "Session Info"), ("/name Cart work", "name set"), ("!echo mine", r"(?m)^ mine")):
        a.say(name)
        a.mark("idle", f"after {name}", shown)
    turn(a, "Think it over", reply(text("I have."), before="busy"))
    rig.api.wait("busy")
    a.say("/settings")
    a.mark("thinking", "/settings is open during a turn", "Auto-compact")
    a.keys("Escape")
    rig.api.release("busy")
    a.rest("I have")
    a.say("/fork")
    time.sleep(2)
    a.keys("Enter")
    a.mark("idle", "forked, with the prompt back in the box", r"(?i)(?:forked|branched) to")
    rig.api.push(reply(text("✅ Task complete."), before="forked"))
    a.keys("Enter")
    held(a, "forked", "thinking", "a turn in the fork")
    at_rest(a, "Task complete", "complete", "completion claim in the fork")
    a.leave("/quit")
    a.keys("clear", "Enter")
    a.launch("--continue")
    a.mark("complete", "a resumed conversation", "Task complete", also=["idle"])


@scenario
def restyled(rig):
    """The makers' extensions that change what stands around the input box, with the light theme."""
    rig.configure(theme="light", quietStartup=True, hideThinkingBlock=True, editorPaddingX=2)
    rig.ask_first()
    rig.add_examples("custom-footer", "status-line", "widget-placement")
    a = rig.start()
    for number in (1, 2):
        calls = think(common.THOUGHT, gate=f"g{number}"), rig.risky_call("pytest -q")
        turn(a, f"Test it, take {number}", reply(*calls), reply(text(f"Shall I commit take {number}?")))
        held(a, f"g{number}", "thinking", "reasoning, above a widget")
        a.mark("waiting", "the permission gate, between widgets", rig.dialog, reason="permission")
        a.keys("Enter")
        running(a, "testing", "pytest runs")
        at_rest(a, f"commit take {number}", "idle", "the tests pass, and it asks", reason="asked", also=["complete"])
        a.say("/footer")
        a.expect("footer (enabled|restored)")


@scenario
def cramped(rig):
    """For --size: one of each state."""
    rig.ask_first()
    a = rig.start()
    a.mark("idle", "fresh prompt")
    turn(
        a,
        "Test it",
        reply(think(common.THOUGHT, gate="g"), rig.risky_call("pytest -q tests/test_cart.py tests/test_orders.py")),
        reply(tool("ask", how="select", title="Which currency?", options=CURRENCIES)),
        reply(text("✅ Task complete")),
    )
    held(a, "g", "thinking", "reasoning")
    a.mark("waiting", "the makers' permission gate", rig.dialog, reason="permission")
    a.keys("Enter")
    running(a, "testing", "pytest runs")
    a.mark("waiting", "a select dialog", "Whatever the", reason="question")
    a.keys("Enter")
    at_rest(a, "Task complete", "complete", "completion claim")
    turn(a, "Once more", failure(401, "invalid x-api-key", NO_RETRY))
    at_rest(a, "Error: 401", "error", "a 401", reason="auth")


@scenario
def totals(rig):
    """The tokens are those that the API served."""
    a = rig.start()
    common.play_turns(a, common.whole_turns(rig))
    names = {
        "input": "input",
        "output": "output",
        "cache_read": "cache_read_input",
        "cache_write": "cache_creation_input",
    }
    tokens = {own: sum(each["usage"][f"{name}_tokens"] for each in rig.api.served) for own, name in names.items()}
    return {**common.WHOLE_COUNTS, "tokens_total": tokens}
