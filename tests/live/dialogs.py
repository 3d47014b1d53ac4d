"""Opens each of Claude Code's dialogs on a real client, and reads what the scripted API was told in answer.

    with rig_for(home) as rig:
        agent = rig.start()
        call = ask_to_run(agent, "touch made")   # returns once the dialog is drawn
        ...                                      # answer it
        assert "doesn't want to" in result_of(agent, call)

After its scripted replies the API says "Noted.", so every turn ends by itself.
"""

import itertools
import json
import os
import re
import sys
from pathlib import Path

from tests.heavy_use.steps import ask
from tests.rig import mcp_server
from tests.rig.base import until
from tests.rig.driver import Rig
from tests.rig.mock_api import failure, reply, text, tool
from tests.rig.scenarios import bash, delegate, load

TOOLS = Path(__file__).parents[2] / ".tools"
PATIENCE = 90
DATABASE = ask("Which database should I use?", "Database", ["Postgres", "SQLite"])
EXTRAS = ask("Which extras do you want?", "Extras", ["Cache", "Queue", "Search"], multi=True)
PLAN = "# Plan\n\n1. Add discounts\n2. Write tests\n"
LEAVE_PLAN_MODE = tool("ExitPlanMode")
MCP_SERVERS = json.dumps(
    {"mcpServers": {"shop": {"command": sys.executable, "args": [mcp_server.__file__, "--with-form"]}}}
)
_numbers = itertools.count(1)


def rig_for(folder, client="claude"):
    """Makes a rig in which every dialog here can open. `client` may also be "claude-old"."""
    rig = Rig(TOOLS / client / "node_modules/.bin/claude", folder / "rig", folder / "rig.sock", path=os.environ["PATH"])
    rig.base_settings["skipWebFetchPreflight"] = True
    rig.configure()
    return rig


def open_dialog(agent, call, *before, lane=""):
    """Has the model make `call`, after the replies `before`. Returns the call's id once its dialog is drawn."""
    api, served = agent.rig.api, len(agent.rig.api.served)
    step = f"Step {next(_numbers)}"
    api.push(*before)
    api.push(reply(call, end=step if api.ends_late else None), lane=lane)
    agent.say(f"{step} please")
    if api.ends_late:
        api.wait(step, PATIENCE)
        agent.expect(r"❯ 1\. ", PATIENCE)
        api.release(step)

    def made():
        blocks = (block for message in api.served[served:] for block in message["content"])
        return next((block["id"] for block in blocks if block.get("name") == call["name"]), None)

    until(made, "the call", PATIENCE)
    agent.expect(r"❯ 1\. ", PATIENCE)
    return made()


def ask_to_run(agent, command, description="Run a command"):
    return open_dialog(agent, bash(command, description))


def ask_to_write(agent, name, content):
    return open_dialog(agent, tool("Write", file_path=str(agent.rig.project / name), content=content))


def ask_to_edit(agent, name, old, new):
    path = str(agent.rig.project / name)
    edit = tool("Edit", file_path=path, old_string=old, new_string=new)
    return open_dialog(agent, edit, reply(tool("Read", file_path=path)))


def ask_to_read_outside(agent):
    """The file says "Prices are in cents."."""
    return open_dialog(agent, tool("Read", file_path=str(agent.rig.work / "outside/notes.txt")))


def ask_to_fetch(agent):
    fetch = tool("WebFetch", url=f"{agent.rig.api.url}/docs", prompt="Summarise")
    return open_dialog(agent, fetch, *load(agent.rig, "WebFetch"))


def ask_for_mcp_tool(agent, name="confirm"):
    """The client must have been started with `--mcp-config MCP_SERVERS`. Once allowed, `confirm` shows a form."""
    return open_dialog(agent, tool(f"mcp__shop__{name}"), *load(agent.rig, f"mcp__shop__{name}"))


def ask_in_subagent(agent, command):
    lane = f"AUDIT-{next(_numbers)}-ORDERS"
    return open_dialog(agent, bash(command), reply(delegate(agent.rig, lane)), lane=lane)


def ask_questions(agent, *questions):
    return open_dialog(agent, tool("AskUserQuestion", questions=list(questions)))


def offer_plan(agent, plan=PLAN):
    """The client must be in plan mode: start it with `--permission-mode plan`."""
    api, said = agent.rig.api, f"Drafting {next(_numbers)}."
    api.push(reply(text(said)))
    agent.say(f"Plan {next(_numbers)} please")
    agent.expect(re.escape(said), PATIENCE)
    path = re.search(r"/[\w/.-]+/plans/[\w-]+\.md", json.dumps(api.last_request["messages"]))[0]
    writing = reply(tool("Write", file_path=path, content=plan))
    return open_dialog(agent, LEAVE_PLAN_MODE, *load(agent.rig, "ExitPlanMode"), writing)


def result_of(agent, call):
    """Waits for what the API is told of this call. After a bare no, it is told only with the next prompt."""
    until(lambda: call in agent.rig.api.results, "the call's result", PATIENCE)
    return agent.rig.api.results[call]


def hit_weekly_limit(agent, headers):
    """Returns once the limit's menu is drawn."""
    agent.rig.api.push(failure(429, "This request would exceed your rate limit.", headers, sticky=True))
    agent.say("Fix the cart")
    agent.expect("weekly limit", PATIENCE)
    try:
        agent.expect("Upgrade")
    except TimeoutError:
        # On a busy machine, the client leaves the menu closed about one time in twenty.
        agent.say("/rate-limit-options")
        agent.expect("Upgrade", PATIENCE)


def prompts_received(agent):
    """Returns all that the API has been sent in the user's name, in the latest conversation that it heard from."""
    messages = (agent.rig.api.last_request or {}).get("messages", [])
    contents = (message["content"] for message in messages if message["role"] == "user")
    blocks = (block for each in contents for block in ([{"text": each}] if isinstance(each, str) else each))
    return [block["text"] for block in blocks if "text" in block]


def mode_of(agent):
    """Returns the permission mode that the footer shows, such as "manual" or "plan"."""
    agent.expect(r"(?m)^ +(?:[⏸⏵]|\? for shortcuts)", PATIENCE)
    shown = re.findall(r"(?m)^ +[⏸⏵]+ (.*?)(?: mode)? on\b", agent.screen())
    return shown[-1] if shown else "manual"
