"""Records, with attributes, the screens on which tests/clients/test_answerers.py answers Codex and Gemini.

tests/rig/isolate.sh python -m tests.rig.record_keys > tests/clients/captures.json
"""

import json
import sys
import time
from pathlib import Path

from tests.rig.codex import CodexRig
from tests.rig.common_scenarios import MCP_SERVER
from tests.rig.gemini import GeminiRig
from tests.rig.mock_api import reply
from tests.rig.scenarios import turn

TOOLS = Path(__file__).parents[2] / ".tools"
SHOWN_HOME = "/home/developer/tmp"  # as long as the real one, so that nothing moves
TALL_COMMAND = "\n".join(f"touch part{number}" for number in range(50))
# It quotes the options of both clients.
LOOKALIKE_COMMAND = "cat > notes <<END\n› 1. Yes, proceed (y)\n2. No, stop\n● 1. Allow once\nesc to cancel\nEND"
REBOUND = '[tui.keymap.approval]\napprove = "g"\napprove_for_prefix = "1"\ndecline = "ctrl-x"\n'


def record(rig):
    captures = {}

    def keep(name, shown=""):
        agent.expect(shown)
        time.sleep(2)
        capture = rig.tmux("capture-pane", "-p", "-e", "-t", agent.pane)
        captures[name] = capture.replace(str(Path.home()), SHOWN_HOME)

    def paste(text):
        rig.tmux("set-buffer", "--", text, ";", "paste-buffer", "-p", "-r", "-t", agent.pane)

    def ask(name, *calls):
        turn(agent, "Go on", reply(*calls))
        keep(name, rig.dialog)

    def refuse():
        agent.keys("Escape")
        keep("refused", rig.prompt)

    rig.size = (80, 30)
    rig.ask_first_with_mcp(MCP_SERVER)
    agent = rig.start()
    keep("empty")
    for name, text in (("short", "Use euros "), ("folded", "Use\neuros ".ljust(1001 if rig.kind == "codex" else 501))):
        paste(text)
        keep(name)
        agent.keys("C-c")
        keep("empty", rig.prompt)
    for name, key in (("shell", "!"), ("search", "C-r")):
        agent.keys(key)
        keep(name)
        agent.keys("Escape")
        time.sleep(1)
    ask("command", rig.risky_call("make deploy"))
    agent.keys("Down")
    keep("command, cursor moved")
    refuse()
    for name, call in {
        "tall": rig.risky_call(TALL_COMMAND),
        "lookalike": rig.risky_call(LOOKALIKE_COMMAND),
        "edit": rig.edit_call("src/users.py", "USERS = {}", "USERS = []"),
    }.items():
        ask(name, call)
        refuse()
    ask("first twin", *rig.parallel_risky_calls("make deploy", "make deploy"))
    agent.keys("1")
    keep("second twin")
    agent = rig.start(size=(44, 24))
    ask("narrow mcp", rig.mcp_call(item="socks"))
    agent = rig.start()
    agent.say("/vim")
    keep("vim")
    if rig.kind == "codex":
        rig.ask_first(tables=REBOUND)
        agent = rig.start()
        ask("rebound", rig.risky_call("make deploy"))
    return captures


def main():
    recorded = {}
    for each in (CodexRig, GeminiRig):
        program = TOOLS / each.kind / "node_modules/.bin" / each.kind
        with each(program, Path.home() / each.kind, Path.home() / "tmux.sock") as rig:
            recorded[each.kind] = record(rig)
    json.dump(recorded, sys.stdout, ensure_ascii=False, indent=1)


if __name__ == "__main__":
    main()
